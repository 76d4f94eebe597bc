package ren

import (
	"slices"

	"github.com/reins/reins/internal/dense"
)

// newtonMatrix holds the inverse of I - Wv D for a diagonal D of slopes. At the
// sizes of a REN, one vectorised inversion and a product per solve are quicker
// than triangular factors.
//
// It needs no pivoting: up to diagonal scaling, well-posedness gives the matrix
// a positive definite symmetric part, so every pivot is positive.
type newtonMatrix struct {
	columns dense.Matrix // Wv'
	inverse dense.Matrix // transposed too
	slopes  []float64    // the D in inverse
	valid   bool
}

func newNewtonMatrix(wv dense.Matrix) newtonMatrix {
	n := wv.Rows
	f := newtonMatrix{columns: dense.New(n, n), inverse: dense.New(n, n), slopes: make([]float64, n)}
	dense.Transpose(f.columns, wv)
	return f
}

// update inverts for the given slopes, unless they are those that it holds.
func (f *newtonMatrix) update(slopes []float64) {
	if f.valid && slices.Equal(f.slopes, slopes) {
		return
	}
	f.valid = true
	copy(f.slopes, slopes)
	copy(f.inverse.Data, f.columns.Data)
	for i, d := range slopes {
		dense.Scale(-d, f.inverse.Row(i))
	}
	for i := range slopes {
		f.inverse.Row(i)[i]++
	}
	dense.Invert(f.inverse)
}

// solve sets the column dst = (I - Wv D)⁻¹ b.
func (f *newtonMatrix) solve(dst, b []float64) { dense.MulVec(dense.Trans, 1, f.inverse, b, 0, dst) }

// pull sets the row dst = b (I - Wv D)⁻¹.
func (f *newtonMatrix) pull(dst, b []float64) { dense.MulVec(dense.NoTrans, 1, f.inverse, b, 0, dst) }
