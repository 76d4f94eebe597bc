package ball

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func rat(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

func holds(x Num, exact *big.Rat) bool {
	distance := new(big.Rat).Sub(exact, rat(x.Mid))
	return distance.Abs(distance).Cmp(rat(x.Rad)) <= 0
}

// wide draws numbers of very different sizes, some near underflow.
func wide(rng *rand.Rand) float64 {
	exponents := []int{0, 0, 0, 30, -30, 200, -470, -600, -1060}
	return math.Ldexp(rng.NormFloat64(), exponents[rng.IntN(len(exponents))])
}

func gaussian(rng *rand.Rand, rows, cols int) Mat {
	return New(rows, cols, func(int, int) Num { return Exact(rng.NormFloat64()) })
}

func TestNumHoldsTheExactResult(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		a, b, c := wide(rng), wide(rng), wide(rng)
		x := Exact(a).Mul(Exact(b)).Sub(Exact(c))
		exact := new(big.Rat).Sub(new(big.Rat).Mul(rat(a), rat(b)), rat(c))
		if !holds(x, exact) {
			t.Fatalf("%g·%g - %g is outside %v", a, b, c, x)
		}
		if q := Exact(b).Div(x); q.Rad < math.Inf(1) && !holds(q, new(big.Rat).Quo(rat(b), exact)) {
			t.Fatalf("%g/%v is outside %v", b, x, q)
		}
		root := rat(Exact(math.Abs(a)).Sqrt().Upper())
		if root.Mul(root, root).Cmp(rat(math.Abs(a))) < 0 {
			t.Fatalf("the root of %g is too small", a)
		}
	}
}

func TestProductHoldsTheExactResult(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	const n = 6
	for range 20 {
		draw := func(int, int) Num { return Exact(wide(rng)) }
		a, b, c := New(n, n, draw), New(n, n, draw), gaussian(rng, n, 1)
		got := a.Mul(b).Mul(c)
		for i := range n {
			exact := new(big.Rat)
			for j := range n {
				for k := range n {
					term := new(big.Rat).Mul(rat(a.At(i, j).Mid), rat(b.At(j, k).Mid))
					exact.Add(exact, term.Mul(term, rat(c.At(k, 0).Mid)))
				}
			}
			if !holds(got.At(i, 0), exact) {
				t.Fatalf("entry %d is outside %v", i, got.At(i, 0))
			}
		}
	}
}

// A Gram matrix of too few integer rows is exactly singular, yet a plain
// Cholesky factorisation often runs to the end on it.
func TestSingularMatricesAreNeverDefinite(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	fooled := 0
	for trial := range 300 {
		n := 2 + trial%12
		b := New(n-1, n, func(int, int) Num { return Exact(float64(rng.IntN(2001) - 1000)) })
		gram := From(b.T().Mul(b).Mid())
		if gram.PositiveDefinite() {
			t.Fatalf("a singular matrix of order %d passed", n)
		}
		if new(mat.Cholesky).Factorize(mat.NewSymDense(n, gram.mid.Data)) {
			fooled++
		}
		if !gram.Add(Identity(n).Scale(Exact(1e-4))).PositiveDefinite() {
			t.Fatalf("a relative margin of 1e-11 was not enough at order %d", n)
		}
	}
	if fooled == 0 {
		t.Error("no matrix fooled the plain factorisation, so the test shows nothing")
	}
}

func TestDefinitenessHeedsRadiiAndNotScale(t *testing.T) {
	pair := func(scale float64, off Num) Mat {
		diagonal := []float64{scale, 1 / scale}
		return New(2, 2, func(i, j int) Num {
			if i == j {
				return Exact(diagonal[i])
			}
			return off
		})
	}
	if !pair(1e40, Num{0.9, 0.01}).PositiveDefinite() {
		t.Error("scaling hid a definite matrix")
	}
	for _, off := range []Num{{0.9, 0.11}, {math.NaN(), 0}, {0, math.Inf(1)}, {0, math.NaN()}, {math.Inf(1), 0}} {
		if pair(1, off).PositiveDefinite() {
			t.Errorf("passed with %v off the diagonal", off)
		}
	}
}

func TestNormIsATightUpperBound(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, m := range []Mat{gaussian(rng, 1, 5), gaussian(rng, 7, 3), gaussian(rng, 40, 90), gaussian(rng, 310, 320), Identity(9), Identity(301), Zeros(3, 3)} {
		var svd mat.SVD
		svd.Factorize(m.Mid(), mat.SVDNone)
		if got, want := m.Norm(), svd.Values(nil)[0]; got < want || got > want*(1+1e-9) {
			t.Errorf("norm %v, want just above %v", got, want)
		}
	}
}

func TestInverseHoldsTheExactResult(t *testing.T) {
	m := From(mat.NewDense(2, 2, []float64{3, 1, 1, 5}))
	inverse, ok := m.Inverse()
	if !ok || !holds(inverse.At(0, 1), big.NewRat(-1, 14)) || inverse.At(0, 1).Rad > 1e-14 {
		t.Errorf("got %v, %v", inverse.At(0, 1), ok)
	}
	if _, ok := From(mat.NewDense(2, 2, []float64{3, 1, 6, 2})).Inverse(); ok {
		t.Error("inverted a singular matrix")
	}
	inverse, _ = From(mat.NewDense(3, 3, []float64{1, 0, 0, 2, 1, 0, 1, 3, 1})).Inverse()
	if !holds(inverse.At(2, 0), rat(5)) || inverse.At(0, 2) != (Num{}) {
		t.Errorf("triangular inverse has corners %v and %v", inverse.At(2, 0), inverse.At(0, 2))
	}
}

// BB' - I has the eigenvalue -1 exactly when the whole numbers B have fewer columns
// than rows. A computed eigenvalue is above that about half the time.
func TestLeastEigenvalueIsNeverTooHigh(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for n := 2; n < 40; n++ {
		b := New(n, n-1, func(int, int) Num { return Exact(float64(random.IntN(2001) - 1000)) })
		for _, unit := range []float64{0x1p-100, 1, 0x1p100} {
			m := From(b.Mul(b.T()).Sub(Identity(n)).Mid()).Scale(Exact(unit))
			if least := m.LeastEigenvalue() / unit; least > -1 || least < -1.01 {
				t.Errorf("order %d in units of %v: %v", n, unit, least)
			}
		}
	}
}
