package ren

import (
	"slices"

	"github.com/reins/reins/internal/dense"
)

// newtonMatrix is the LU factorisation of I - Wv D for a diagonal D of slopes.
//
// It needs no pivoting: up to diagonal scaling, well-posedness gives the matrix
// a positive definite symmetric part, so every pivot is positive.
type newtonMatrix struct {
	wv     dense.Matrix
	lu     dense.Matrix // L below the diagonal, U above it, reciprocal pivots on it
	slopes []float64    // the D in lu
	valid  bool
}

func newNewtonMatrix(wv dense.Matrix) newtonMatrix {
	return newtonMatrix{wv: wv, lu: dense.New(wv.Rows, wv.Rows), slopes: make([]float64, wv.Rows)}
}

// factor factorises for the given slopes, unless they are those that it holds.
func (f *newtonMatrix) factor(slopes []float64) {
	if f.valid && slices.Equal(f.slopes, slopes) {
		return
	}
	f.valid = true
	copy(f.slopes, slopes)
	for i := range slopes {
		row, weights := f.lu.Row(i)[:len(slopes)], f.wv.Row(i)[:len(slopes)]
		for j, d := range slopes {
			row[j] = -weights[j] * d
		}
		row[i]++
	}
	for k := range slopes {
		pivotRow := f.lu.Row(k)
		if slopes[k] == 0 { // column k is that of the identity
			continue
		}
		pivotRow[k] = 1 / pivotRow[k]
		for i := k + 1; i < len(slopes); i++ {
			row := f.lu.Row(i)
			row[k] *= pivotRow[k]
			dense.Axpy(-row[k], pivotRow[k+1:], row[k+1:])
		}
	}
}

// solve sets b = (I - Wv D)⁻¹ b.
func (f *newtonMatrix) solve(b []float64) {
	for i := range b {
		b[i] -= dense.Dot(f.lu.Row(i)[:i], b[:i])
	}
	for i := len(b) - 1; i >= 0; i-- {
		row := f.lu.Row(i)
		b[i] = (b[i] - dense.Dot(row[i+1:], b[i+1:])) * row[i]
	}
}

// solveTransposed sets b = (I - Wv D)⁻ᵀ b.
func (f *newtonMatrix) solveTransposed(b []float64) {
	for i := range b {
		row := f.lu.Row(i)
		b[i] *= row[i]
		dense.Axpy(-b[i], row[i+1:], b[i+1:])
	}
	for i := len(b) - 1; i > 0; i-- {
		dense.Axpy(-b[i], f.lu.Row(i)[:i], b[:i])
	}
}
