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
// a + t·diag(weights) is positive definite, up to rounding. It reads the upper
// triangle of a.
func psdDeficit(a dense.Matrix, weights []float64, first float64) float64 {
	// Rows with nothing off the diagonal need no factorisation.
	joined := make([]bool, a.Rows)
	for i := range a.Rows {
		for j, v := range a.Row(i)[i+1:] {
			if v != 0 {
				joined[i], joined[i+1+j] = true, true
			}
		}
	}
	var rows []int // backwards, which turns the upper triangle into a lower one
	for i, yes := range slices.Backward(joined) {
		if yes {
			rows = append(rows, i)
		}
	}
	work := dense.New(len(rows), len(rows))
	definite := func(t float64) bool {
		shifted := func(i int) float64 {
			return a.At(i, i) + rounding*math.Abs(a.At(i, i)) + t*weights[i] + 1/MaxMagnitude
		}
		for i := range a.Rows {
			if !(shifted(i) > 0) {
				return false
			}
		}
		for k, i := range rows {
			from, to := a.Row(i), work.Row(k)
			for l, j := range rows[:k] {
				to[l] = from[j]
			}
			to[k] = shifted(i)
		}
		return dense.Cholesky(work)
	}
	t := 0.0
	for !definite(t) && !math.IsInf(t, 1) {
		t = max(10*t, first, 1/MaxMagnitude)
	}
	return t
}

// intoCone returns x plus a multiple of the identity that makes it PSD, which
// is none if it already is. Only the upper triangle is set unless full is true.
func intoCone(x *mat.SymDense, full bool) dense.Matrix {
	raw := x.RawSymmetric()
	upper := dense.Matrix{Rows: raw.N, Cols: raw.N, Stride: raw.Stride, Data: raw.Data}
	size := 0.0
	for i := range raw.N {
		size = max(size, math.Abs(upper.At(i, i)))
	}
	shift := psdDeficit(upper, slices.Repeat([]float64{1}, raw.N), rounding*size)
	if shift == 0 && !full {
		return upper
	}
	shifted := dense.New(raw.N, raw.N)
	dense.Transpose(shifted, upper)
	dense.Mirror(shifted)
	for i := range raw.N {
		shifted.Row(i)[i] += shift
	}
	return shifted
}
