package conic

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

// rounding is the relative error that a long floating-point sum may carry.
const rounding = 1e-13

// psdDeficit returns the least t among 0, first, 10·first, ... for which
// a + t·diag(weights) is positive definite, up to rounding. The symmetric a
// is workspace, and is restored.
func psdDeficit(a dense.Matrix, weights []float64, first float64) float64 {
	diagonal := make([]float64, a.Rows)
	for i := range diagonal {
		diagonal[i] = a.At(i, i)
	}
	for t := 0.0; t < math.MaxFloat64; t = max(10*t, first, 1/MaxMagnitude) {
		for i, d := range diagonal {
			a.Set(i, i, d+rounding*math.Abs(d)+t*weights[i]+1/MaxMagnitude)
		}
		definite := dense.Cholesky(a)
		for i, d := range diagonal {
			a.Set(i, i, d)
		}
		dense.TransposeInPlace(a)
		dense.Mirror(a)
		if definite {
			return t
		}
	}
	return math.Inf(1)
}

// shiftIntoCone adds to the symmetric x a multiple of the identity that makes
// it PSD, and nothing if it already is.
func shiftIntoCone(x dense.Matrix) {
	ones := make([]float64, x.Rows)
	for i := range ones {
		ones[i] = 1
	}
	if shift := psdDeficit(x, ones, rounding*largest(x.Data)); shift > 0 {
		for i := range ones {
			x.Set(i, i, x.At(i, i)+shift)
		}
	}
}
