package dense

import (
	"math"
	"slices"
	"testing"
)

// spectra give eigenvalue i of n from a uniform draw u.
var spectra = map[string]func(i, n int, u float64) float64{
	"uniform":       func(_, _ int, u float64) float64 { return 2*u - 1 },
	"zero":          func(_, _ int, _ float64) float64 { return 0 },
	"identity":      func(_, _ int, _ float64) float64 { return 3 },
	"two values":    func(i, _ int, _ float64) float64 { return float64(i%2) - 0.25 },
	"tight cluster": func(i, n int, u float64) float64 { return -1 + u*math.Pow(1e-9, float64(1-2*i/n)) },
	"graded":        func(_, _ int, u float64) float64 { return math.Pow(10, -14*u) },
	"one outlier":   func(i, _ int, u float64) float64 { return 1e-3*u - float64(1-min(i, 1)) },
	"huge":          func(_, _ int, u float64) float64 { return 1e200 * (u - 0.5) },
	"tiny":          func(_, _ int, u float64) float64 { return 1e-200 * (u - 0.5) },
}

// symmetric returns a matrix with the named spectrum, mixed by some random reflections.
func (f fixture) symmetric(spectrum string, n, reflections int) (a operand, least, norm float64) {
	values := make([]float64, n)
	a = f.matrix(n, n)
	a.Zero()
	for i := range values {
		values[i] = spectra[spectrum](i, n, f.Float64())
		a.Set(i, i, values[i])
	}
	for range reflections {
		v := f.vector(n).Data
		weight := 2 / dotPortable(v, v)
		for range 2 {
			for i := range n {
				combinePortable(a.Row(i), -weight*dotPortable(a.Row(i), v), v, 1, a.Row(i))
			}
			a.CopyFrom(slowOp(Trans, a.Matrix))
		}
	}
	Mirror(a.Matrix)
	return a, slices.Min(values), max(slices.Max(values), -slices.Min(values))
}

func TestLeastEigenvalue(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, _ fixture) {
		for spectrum := range spectra {
			f := newFixture(t)
			for _, n := range orders(101)[1:] {
				for _, reflections := range []int{0, 1, 5} {
					a, want, norm := f.symmetric(spectrum, n, reflections)
					if got := LeastEigenvalue(a.Matrix); !(math.Abs(got-want) <= 1e-13*norm) {
						t.Fatalf("%s, order %d: got %v, want %v", spectrum, n, got, want)
					}
					a.Zero()
					f.expect(a, New(n, n), "guard cells")
				}
			}
		}
	})
}

func TestEigenvaluesOfNonFiniteMatricesAreNaN(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		for n := 1; n < 7; n++ {
			a, _, _ := newFixture(t).symmetric("uniform", n, 2)
			a.Set(n/2, n/2, bad)
			estimate, _ := NewLanczos(n, n).Least(multiplyBy(a.Matrix), 1e-6)
			if got := LeastEigenvalue(a.Matrix); !math.IsNaN(got) || !math.IsNaN(estimate) {
				t.Errorf("order %d with %v: got %v, and %v by Lanczos", n, bad, got, estimate)
			}
		}
	}
}

func multiplyBy(a Matrix) func(dst, src []float64) {
	return func(dst, src []float64) { MulVec(NoTrans, 1, a, src, 0, dst) }
}

func TestLanczosBracketsTheLeastEigenvalue(t *testing.T) {
	for _, spectrum := range []string{"uniform", "zero", "identity", "two values", "tight cluster", "one outlier"} {
		f := newFixture(t)
		for _, n := range []int{1, 2, 3, 10, 150} {
			a, want, _ := f.symmetric(spectrum, n, 5)
			lanczos := NewLanczos(n, n)
			for _, tol := range []float64{1e-4, 1e-11} {
				estimate, bound := lanczos.Least(multiplyBy(a.Matrix), tol)
				if !(bound <= 3*tol && want <= estimate+1e-13 && want >= estimate-max(bound, tol)) {
					t.Errorf("%s, order %d, tolerance %v: got %v ± %v, want %v", spectrum, n, tol, estimate, bound, want)
				}
			}
		}
	}
}

func TestLanczosKeepsToItsSteps(t *testing.T) {
	a, want, _ := newFixture(t).symmetric("uniform", 100, 5)
	steps := 0
	estimate, bound := NewLanczos(100, 7).Least(func(dst, src []float64) {
		steps++
		multiplyBy(a.Matrix)(dst, src)
	}, 0)
	if steps != 7 || estimate < want || !(bound > 0) {
		t.Errorf("%d steps gave %v ± %v for %v", steps, estimate, bound, want)
	}
}
