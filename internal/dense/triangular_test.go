package dense

import (
	"math"
	"testing"
)

func (f fixture) checkSolves(n, count int) {
	for _, op := range bothOps {
		l := f.triangle(n)
		full := slowOp(op, lowerPart(l.Matrix, 0))

		b := f.matrix(n, count)
		want := slowOp(NoTrans, b.Matrix)
		b.CopyFrom(slowProduct(full, want))
		SolveLeft(op, l.Matrix, b.Matrix)
		f.expect(b, want, "left", op)

		b = f.matrix(count, n)
		want = slowOp(NoTrans, b.Matrix)
		b.CopyFrom(slowProduct(want, full))
		SolveRight(op, l.Matrix, b.Matrix)
		f.expect(b, want, "right", op)
	}
}

func TestSolveLeftAndRight(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for _, n := range orders()[:2*maxLanes+2] {
			for _, count := range orders() {
				f.checkSolves(n, count)
			}
		}
		for _, s := range [][2]int{{67, 101}, {directOrder + 7, 1}, {directOrder + 30, 31}, {2*directOrder + 11, 4*maxStrip + 1}} {
			f.checkSolves(s[0], s[1])
		}
	})
}

func TestSolveVec(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for _, n := range orders(150, 401, 790) {
			for _, op := range bothOps {
				l, x := f.triangle(n), f.vector(n)
				want := slowOp(NoTrans, x.Matrix)
				x.CopyFrom(slowProduct(want, slowOp(!op, lowerPart(l.Matrix, 0))))
				SolveVec(op, l.Matrix, x.Data)
				f.expect(x, want, op)
			}
		}
	})
}

// factored returns the lower triangle of a positive definite matrix and its factor.
func (f fixture) factored(n int) (a operand, l Matrix) {
	a, l = f.matrix(n, n), f.triangle(n).Matrix
	a.CopyFrom(lowerPart(slowGram(l), guard))
	return a, l
}

func TestCholeskyRecoversTheFactor(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, f fixture) {
		for _, n := range orders(49, 77, serialOrder, serialOrder+1, 2*serialOrder+13) {
			a, l := f.factored(n)
			if !Cholesky(a.Matrix) {
				t.Fatalf("order %d: a positive definite matrix was refused", n)
			}
			f.expect(a, l)
		}
	})
}

func TestCholeskyRefusesBadPivots(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, f fixture) {
		for _, n := range orders(serialOrder + 9)[1:] {
			for _, bad := range []float64{0, -1, math.NaN()} {
				for _, i := range []int{0, f.IntN(n), n - 1} {
					a, _ := f.factored(n)
					a.Set(i, i, bad)
					if Cholesky(a.Matrix) {
						t.Fatalf("order %d: accepted %v at diagonal entry %d", n, bad, i)
					}
				}
			}
		}
	})
}

func TestInverseFromCholesky(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for _, n := range orders(61, serialOrder+1, 2*serialOrder+5) {
			l, inverse, residual := f.triangle(n), f.matrix(n, n), f.matrix(n, n)
			poison(inverse.Matrix)
			InverseFromCholesky(l.Matrix, inverse.Matrix)
			f.expect(inverse, slowOp(Trans, inverse.Matrix), "symmetry")

			residual.CopyFrom(slowProduct(slowGram(l.Matrix), inverse.Matrix))
			for i := range n {
				residual.Set(i, i, residual.At(i, i)-1)
			}
			f.expect(residual, New(n, n), "residual")

			InverseFromCholesky(l.Matrix, l.Matrix)
			f.expect(l, inverse.Matrix, "in place")
		}
	})
}

func TestInvert(t *testing.T) {
	eachKernelSet(t, func(_ *testing.T, f fixture) {
		for _, n := range orders(49, 67, 130) {
			a, residual := f.matrix(n, n), f.matrix(n, n)
			for i := range n {
				a.Set(i, i, 1+2*math.Sqrt(float64(n)))
			}
			original := slowOp(NoTrans, a.Matrix)
			Invert(a.Matrix)
			f.expect(a, a.Matrix, "guard cells")
			residual.CopyFrom(slowProduct(original, a.Matrix))
			for i := range n {
				residual.Set(i, i, residual.At(i, i)-1)
			}
			f.expect(residual, New(n, n), "residual")
		}
	})
}
