package conic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
)

// rounding is the relative error that a long floating-point sum may carry.
const rounding = 1e-13

// psdDeficit returns the least t among 0, first, 10·first, ... for which
// a + t·diag(weights) is positive definite, up to rounding. It reads and keeps
// the upper triangle of a, and works in the rest.
func psdDeficit(a dense.Matrix, weights []float64, first float64) float64 {
	// Rows with nothing off the diagonal need no factorisation.
	joined, diagonal := make([]bool, a.Rows), make([]float64, a.Rows)
	var rows []int
	for i := range a.Rows {
		for j, v := range a.Row(i)[i+1:] {
			if v != 0 {
				joined[i], joined[i+1+j] = true, true
			}
		}
		if diagonal[i] = a.At(i, i); joined[i] {
			rows = append(rows, i)
		}
	}
	definite := func(t float64) bool {
		shifted := func(i int) float64 {
			return diagonal[i] + rounding*math.Abs(diagonal[i]) + t*weights[i] + 1/MaxMagnitude
		}
		for i := range diagonal {
			if !(shifted(i) > 0) {
				return false
			}
		}
		for k, i := range rows {
			to := a.Row(k)
			for l, j := range rows[:k] {
				to[l] = a.Data[j*a.Stride+i]
			}
			to[k] = shifted(i)
		}
		return dense.Cholesky(a.Slice(0, len(rows), 0, len(rows)))
	}
	t := 0.0
	for !definite(t) && !math.IsInf(t, 1) {
		t = max(10*t, first, 1/MaxMagnitude)
	}
	for i, d := range diagonal {
		a.Set(i, i, d)
	}
	return t
}

// intoCone sets dst to x plus a multiple of the identity that makes it PSD,
// which is none if it already is.
func intoCone(dst dense.Matrix, x *mat.SymDense) {
	size := 0.0
	for i := range dst.Rows {
		copy(dst.Row(i)[i:], upperRow(x, i))
		size = max(size, math.Abs(dst.At(i, i)))
	}
	shift := psdDeficit(dst, slices.Repeat([]float64{1}, dst.Rows), rounding*size)
	for i := range dst.Rows {
		dst.Row(i)[i] += shift
	}
	dense.TransposeInPlace(dst)
	dense.Mirror(dst)
}

// workspace is storage for one matrix at a time.
type workspace []float64

func (w *workspace) matrix(order int) dense.Matrix {
	if len(*w) < order*order {
		*w = make([]float64, order*order)
	}
	return dense.Shaped(*w, order, order)
}
