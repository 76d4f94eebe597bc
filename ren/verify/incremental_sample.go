package verify

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
)

// largestEigenvalue returns the greatest size of an eigenvalue of a, or NaN.
func largestEigenvalue(a mat.Matrix, size func(complex128) float64) float64 {
	var eigen mat.Eigen
	best := math.NaN()
	if eigen.Factorize(a, mat.EigenNone) {
		for _, value := range eigen.Values(nil) {
			best = larger(best, size(value))
		}
	}
	return best
}

// sampleMonotonicity returns a μ below which μΛ ≻ (ΛW + W'Λ)/2 has no solution.
// A bound is never negative, so neither is this.
func sampleMonotonicity(w *mat.Dense) float64 {
	best := larger(0, largestEigenvalue(w, func(z complex128) float64 { return real(z) }))
	for i := range w.RawMatrix().Rows {
		best = max(best, w.At(i, i))
	}
	return best
}

// draw returns n signals from their range in training, if that is known.
func draw(signals ren.Signals, n int, rng *rand.Rand) []float64 {
	x := gaussian(rng, n)
	if len(signals.Min) == 0 || len(signals.Max) == 0 {
		floats.Scale(4*rng.Float64(), x)
		return x
	}
	for i := range x {
		x[i] = signals.Min[i] + rng.Float64()*(signals.Max[i]-signals.Min[i])
	}
	return x
}

// sampleExpansion returns the largest spectral radius of ∂x₊/∂x at random
// points. No norm can show a smaller rate.
func sampleExpansion(m *ren.Model, rng *rand.Rand) float64 {
	s, best := newSimulator(m), math.NaN()
	a, b := dense.New(s.nx, s.nx), dense.New(s.nx, s.nu)
	for range horizon {
		if s.Solve(draw(m.States, s.nx, rng), draw(m.Inputs, s.nu, rng)) == nil {
			s.StateJacobians(a.Data, b.Data)
			best = larger(best, largestEigenvalue(a.Dense(), cmplx.Abs))
		}
	}
	return best
}

// sampleShortfall returns the largest -Σ supply / Σ|Δu|² found for small changes
// to runs with a constant input. The supply is a form in [Δy; Δu].
func sampleShortfall(m *ren.Model, supply *mat.Dense, steps int, rng *rand.Rand) float64 {
	const runs, rounds = 6, 30
	s, best := newSimulator(m), math.NaN()
	weights := dense.FromMat(supply)
	dense.Symmetrize(weights)
	ports, weighted := make([]float64, s.ny+s.nu), make([]float64, s.ny+s.nu)
	for range runs {
		_, l, err := s.run(draw(m.States, s.nx, rng), slices.Repeat(draw(m.Inputs, s.nu, rng), steps))
		if err != nil {
			continue
		}
		least, _ := dense.NewLanczos(steps*s.nu, rounds).Least(func(dst, u []float64) {
			y := l.forward(u)
			for k := range steps {
				copy(ports, y[k*s.ny:][:s.ny])
				copy(ports[s.ny:], u[k*s.nu:])
				dense.MulVec(dense.NoTrans, 1, weights, ports, 0, weighted)
				copy(y[k*s.ny:], weighted[:s.ny])
				copy(dst[k*s.nu:], weighted[s.ny:])
			}
			floats.Add(dst, l.adjoint(y))
		}, 1e-4)
		best = larger(best, -least)
	}
	return best
}
