// Package dense holds the hot dense kernels, on row-major matrices.
package dense

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

func (m Matrix) op(t Op) (rows, cols, rs, cs int) {
	if t == Trans {
		return m.Cols, m.Rows, 1, m.Stride
	}
	return m.Rows, m.Cols, m.Stride, 1
}

func gemm(lower bool, ta, tb Op, alpha float64, a, b Matrix, beta float64, c Matrix) {
	m, k, ar, ac := a.op(ta)
	kb, n, br, bc := b.op(tb)
	if k != kb || m != c.Rows || n != c.Cols {
		panic(errShape)
	}
	for i := range m {
		for j := range n {
			if lower && j > i {
				break
			}
			s := 0.0
			for p := range k {
				s += a.Data[i*ar+p*ac] * b.Data[p*br+j*bc]
			}
			s *= alpha
			if beta != 0 {
				s += beta * c.At(i, j)
			}
			c.Set(i, j, s)
		}
	}
}

// Gemm sets c = alpha·op(a)·op(b) + beta·c. With beta zero, c is not read.
func Gemm(ta, tb Op, alpha float64, a, b Matrix, beta float64, c Matrix) {
	gemm(false, ta, tb, alpha, a, b, beta, c)
}

// GemmLower is Gemm on the entries j <= i of c alone.
func GemmLower(ta, tb Op, alpha float64, a, b Matrix, beta float64, c Matrix) {
	gemm(true, ta, tb, alpha, a, b, beta, c)
}

// Syrk sets the lower triangle of c to that of alpha·op(a)·op(a)' + beta·c.
func Syrk(t Op, alpha float64, a Matrix, beta float64, c Matrix) {
	gemm(true, t, !t, alpha, a, a, beta, c)
}

// SolveLeft sets b = op(l)⁻¹·b for lower triangular l.
func SolveLeft(t Op, l, b Matrix) {
	if t == NoTrans {
		for i := range l.Rows {
			for k := range i {
				Axpy(-l.At(i, k), b.Row(k), b.Row(i))
			}
			Scale(1/l.At(i, i), b.Row(i))
		}
		return
	}
	for i := l.Rows - 1; i >= 0; i-- {
		Scale(1/l.At(i, i), b.Row(i))
		for k := range i {
			Axpy(-l.At(i, k), b.Row(i), b.Row(k))
		}
	}
}

// SolveRight sets b = b·op(l)⁻¹ for lower triangular l.
func SolveRight(t Op, l, b Matrix) {
	for i := range b.Rows {
		SolveVec(!t, l, b.Row(i))
	}
}

// SolveVec sets x = op(l)⁻¹·x for lower triangular l.
func SolveVec(t Op, l Matrix, x []float64) {
	if t == NoTrans {
		for i := range x {
			x[i] = (x[i] - Dot(l.Row(i)[:i], x[:i])) / l.At(i, i)
		}
		return
	}
	for i := len(x) - 1; i >= 0; i-- {
		x[i] /= l.At(i, i)
		Axpy(-x[i], l.Row(i)[:i], x[:i])
	}
}

// Cholesky overwrites the lower triangle of a with L, where a = LL', and reports success.
func Cholesky(a Matrix) bool {
	for i := range a.Rows {
		row := a.Row(i)[:i]
		SolveVec(NoTrans, a, row)
		d := a.At(i, i) - Dot(row, row)
		if !(d > 0) {
			return false
		}
		a.Set(i, i, math.Sqrt(d))
	}
	return true
}

// InverseFromCholesky sets dst, which may be l, to the full symmetric (LL')⁻¹.
func InverseFromCholesky(l, dst Matrix) {
	w := New(l.Rows, l.Rows)
	for i := range l.Rows {
		w.Set(i, i, 1)
	}
	SolveLeft(NoTrans, l, w)
	Syrk(Trans, 1, w, 0, dst)
	Mirror(dst)
}

// Mirror copies the lower triangle of a to the upper.
func Mirror(a Matrix) {
	for i := range a.Rows {
		for j := range i {
			a.Set(j, i, a.At(i, j))
		}
	}
}

// Transpose sets dst = src'.
func Transpose(dst, src Matrix) {
	for i := range src.Rows {
		for j, v := range src.Row(i) {
			dst.Set(j, i, v)
		}
	}
}

// TransposeInPlace sets the square matrix a to a'.
func TransposeInPlace(a Matrix) {
	for i := range a.Rows {
		for j := range i {
			u, v := a.At(i, j), a.At(j, i)
			a.Set(i, j, v)
			a.Set(j, i, u)
		}
	}
}

// Symmetrize sets a = (a+a')/2.
func Symmetrize(a Matrix) { AddSymmetrized(a, 0, 1, a) }

// AddSymmetrized sets dst = beta·dst + alpha·(a+a')/2.
func AddSymmetrized(dst Matrix, beta, alpha float64, a Matrix) {
	for i := range a.Rows {
		for j := range i + 1 {
			u := alpha / 2 * (a.At(i, j) + a.At(j, i))
			v := u
			if beta != 0 {
				u, v = u+beta*dst.At(i, j), v+beta*dst.At(j, i)
			}
			dst.Set(i, j, u)
			dst.Set(j, i, v)
		}
	}
}

// Dot returns x'y.
func Dot(x, y []float64) (s float64) {
	for i, v := range x {
		s += v * y[i]
	}
	return s
}

// Axpy adds alpha·x to y.
func Axpy(alpha float64, x, y []float64) {
	for i, v := range x {
		y[i] += alpha * v
	}
}

// Scale multiplies x by alpha.
func Scale(alpha float64, x []float64) {
	for i := range x {
		x[i] *= alpha
	}
}

// Combine2 sets dst = alpha·x + beta·y; dst may be x or y.
func Combine2(dst []float64, alpha float64, x []float64, beta float64, y []float64) {
	for i := range dst {
		dst[i] = alpha*x[i] + beta*y[i]
	}
}

// MulVec sets y = alpha·op(a)·x + beta·y. With beta zero, y is not read.
func MulVec(t Op, alpha float64, a Matrix, x []float64, beta float64, y []float64) {
	Gemm(t, NoTrans, alpha, a, Matrix{len(x), 1, x, 1}, beta, Matrix{len(y), 1, y, 1})
}

// AddRows adds Σk coef[k]·b.Row(index[k])[:len(dst)] to dst.
func AddRows(dst []float64, index []int32, coef []float64, b Matrix) {
	for k, i := range index {
		Axpy(coef[k], b.Row(int(i))[:len(dst)], dst)
	}
}

// LeastEigenvalue returns the least eigenvalue of the full symmetric a, which it destroys.
func LeastEigenvalue(a Matrix) float64 {
	s := mat.NewSymDense(a.Rows, FromMat(a.Dense()).Data)
	var e mat.EigenSym
	if !e.Factorize(s, false) {
		return math.NaN()
	}
	return e.Values(nil)[0]
}

// Lanczos estimates the least eigenvalue of a symmetric operator.
type Lanczos struct{ n int }

// NewLanczos returns workspace for operators of order n.
func NewLanczos(n, _ int) *Lanczos { return &Lanczos{n} }

// Least returns an estimate from above and a bound on its distance to an eigenvalue.
func (l *Lanczos) Least(apply func(dst, src []float64), _ float64) (estimate, residualBound float64) {
	a, unit := New(l.n, l.n), make([]float64, l.n)
	for i := range unit {
		clear(unit)
		unit[i] = 1
		apply(a.Row(i), unit)
	}
	return LeastEigenvalue(a), 0
}

// Tanh sets dst[i] = tanh(src[i]); dst may be src.
func Tanh(dst, src []float64) {
	for i, v := range src {
		dst[i] = math.Tanh(v)
	}
}
