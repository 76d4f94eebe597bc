package dense

import (
	"math"
	"math/big"
	"testing"
)

func TestVectorOperations(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, f fixture) {
		for _, n := range orders(1001) {
			x, y, dst := f.vector(n), f.vector(n), f.vector(n)
			if got, want := Dot(x.Data, y.Data), slowProduct(x.Matrix, slowOp(Trans, y.Matrix)).Data[0]; !(math.Abs(got-want) < 1e-12) {
				t.Fatalf("length %d: Dot = %v, want %v", n, got, want)
			}
			want := slowBlend(2, x.Matrix, -3, y.Matrix)
			Combine2(dst.Data, 2, x.Data, -3, y.Data)
			f.expect(dst, want, "Combine2")
			Scale(-3, y.Data)
			Axpy(2, x.Data, y.Data)
			f.expect(y, want, "Scale and Axpy")
		}
	})
}

func (f fixture) checkMulVec(rows, cols int) {
	for _, op := range bothOps {
		a, x, y, beta := f.shaped(op, rows, cols), f.vector(cols), f.vector(rows), float64(f.IntN(3))
		if beta == 0 {
			poison(y.Matrix)
		}
		want := slowBlend(-2, slowProduct(x.Matrix, slowOp(!op, a.Matrix)), beta, y.Matrix)
		MulVec(op, -2, a.Matrix, x.Data, beta, y.Data)
		f.expect(y, want, cols, op, beta)
	}
}

func TestMulVec(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for rows := range 9*maxLanes + 2 {
			for cols := range 19 {
				f.checkMulVec(rows, cols)
			}
		}
		f.checkMulVec(333, 301)
		f.checkMulVec(3, 30000)
	})
}

func (f fixture) checkMulSymVec(n int) {
	a, x, y := f.triangle(n), f.vector(n), f.vector(n)
	poison(y.Matrix)
	Runner{}.MulSymVec(a.Matrix, x.Data, y.Data)
	f.expect(y, slowProduct(x.Matrix, fill(New(n, n), func(i, j int) float64 { return a.At(max(i, j), min(i, j)) })))
}

func TestMulSymVec(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for _, n := range orders(256, 371, 803) {
			f.checkMulSymVec(n)
		}
	})
}

func TestAddRows(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for n := range 17*maxLanes + 2 {
			b, dst := f.matrix(7, n+f.IntN(2)), f.vector(n)
			index := make([]int32, f.IntN(12))
			coef, want := f.vector(len(index)).Data, slowOp(NoTrans, dst.Matrix)
			for k := range index {
				index[k] = f.Int32N(7)
				fill(want, func(_, j int) float64 { return want.At(0, j) + coef[k]*b.At(int(index[k]), j) })
			}
			AddRows(dst.Data, index, coef, b.Matrix)
			f.expect(dst, want)
		}
	})
}

// exactTanh sums the series of m = expm1(2|x|) in extended precision and returns ±m/(m+2).
func exactTanh(x float64) float64 {
	number := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(128) }
	m, term, y := number(0), number(1), number(2*math.Abs(x))
	for k := 1.0; k < 30+8*math.Abs(x); k++ {
		m.Add(m, term.Quo(term.Mul(term, y), number(k)))
	}
	quotient, _ := m.Quo(m, number(0).Add(m, number(2))).Float64()
	return math.Copysign(quotient, x)
}

func TestTanhIsAccurate(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, f fixture) {
		for _, n := range orders(4000) {
			x, y := f.vector(n), f.vector(n)
			fill(x.Matrix, func(_, j int) float64 { return x.Data[j] * []float64{1e-9, 0.3, 1, 4, 22}[j%5] })
			Tanh(y.Data, x.Data)
			for i, v := range x.Data {
				want := exactTanh(v)
				if ulp := math.Abs(want - math.Nextafter(want, 0)); !(math.Abs(y.Data[i]-want) <= 3*ulp) {
					t.Fatalf("tanh(%v) = %v, want %v", v, y.Data[i], want)
				}
			}
			Tanh(x.Data, x.Data)
			f.expect(x, y.Matrix, "in place")
		}
	})
}

func TestTanhOfSpecialValues(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, _ fixture) {
		x := []float64{0, math.Copysign(0, -1), 5e-324, -1e-300, 20, -800, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
		y := make([]float64, len(x))
		Tanh(y, x)
		for i, v := range x {
			if want := math.Tanh(v); math.Float64bits(y[i]) != math.Float64bits(want) && (!math.IsNaN(want) || !math.IsNaN(y[i])) {
				t.Errorf("tanh(%v) = %v, want %v", v, y[i], want)
			}
		}
	})
}

func TestMaxNorm(t *testing.T) {
	if got := MaxNorm([]float64{1, -3, 2}); got != 3 || MaxNorm(nil) != 0 {
		t.Errorf("got %v", got)
	}
	if got := MaxNorm([]float64{1, math.NaN(), 2}); !math.IsNaN(got) {
		t.Errorf("got %v beside a NaN", got)
	}
}
