package conic

import (
	"errors"
	"math"

	"github.com/reins/reins/internal/ldl"
)

const (
	// convexSlack is how far below zero an eigenvalue of a matrix with unit
	// diagonal may lie: data printed to nine digits is still convex.
	convexSlack = 1e-8
	// mostNoise is the share of a cost's largest diagonal entry by which an
	// eigenvalue may be negative, as that of a computed matrix often is.
	mostNoise = 1e-10
	// leastNoise is the smallest such share that is told from zero.
	leastNoise = 1e-17
)

// ErrNotConvex is the fault of a quadratic cost that curves downwards.
var ErrNotConvex = errors.New("the quadratic cost is not convex: its matrix has a negative eigenvalue")

// IsConvex reports whether a symmetric matrix, given by its lower triangle, is
// semidefinite up to the rounding of each entry. No change of units alters that.
func IsConvex(lower *Columns) bool {
	diagonal, radius := discs(lower)
	dominant := true
	for j, d := range diagonal {
		if d < 0 || d == 0 && radius[j] > 0 {
			return false
		}
		dominant = dominant && d >= radius[j]
		diagonal[j] = convexSlack * d
		if d == 0 {
			diagonal[j] = 1 // lets an empty row through the factorization
		}
	}
	if dominant {
		return true
	}
	factor := assemble(lower)
	factor.AddDiagonal(diagonal)
	return factor.Cholesky()
}

// concavity returns about the least that the diagonal of a cost must gain for
// [IsConvex] to hold, or nil if it holds already. It fails if that is more than noise.
func concavity(lower *Columns) ([]float64, error) {
	if IsConvex(lower) {
		return nil, nil
	}
	diagonal, radius := discs(lower)
	largest := 0.0
	for _, d := range diagonal {
		largest = max(largest, d)
	}
	var least []float64
	for share := mostNoise; share > leastNoise; share /= 10 {
		gains := make([]float64, len(diagonal))
		for j, d := range diagonal {
			// IsConvex allows for a share of d, and a dominant entry needs nothing.
			gains[j] = max(0, min(share*largest-convexSlack*d, radius[j]-d))
		}
		raised := lower.PlusDiagonal(gains)
		if !IsConvex(&raised) {
			break
		}
		least = gains
	}
	if least == nil {
		return nil, ErrNotConvex
	}
	return least, nil
}

// PlusDiagonal returns the square matrix c with the given numbers added to its diagonal.
func (c *Columns) PlusDiagonal(diagonal []float64) Columns {
	entries := c.Entries()
	for j, d := range diagonal {
		entries = append(entries, Entry{Row: int32(j), Col: int32(j), Value: d})
	}
	return NewColumns(c.Rows, c.Rows, entries)
}

// discs returns the diagonal of a symmetric matrix, and for each row the sum of
// the sizes of its other entries.
func discs(lower *Columns) (diagonal, radius []float64) {
	diagonal, radius = make([]float64, lower.Cols()), make([]float64, lower.Cols())
	for j := range diagonal {
		rows, values := lower.Column(j)
		for k, i := range rows {
			if int(i) == j {
				diagonal[j] = values[k]
				continue
			}
			radius[i] += math.Abs(values[k])
			radius[j] += math.Abs(values[k])
		}
	}
	return diagonal, radius
}

// assemble returns a symmetric matrix, ready to be factored.
func assemble(lower *Columns) *ldl.Factor {
	pattern := ldl.Pattern{N: lower.Cols(), Rows: lower.Index, Cols: make([]int32, len(lower.Index))}
	for j := range int32(pattern.N) {
		for k := lower.Start[j]; k < lower.Start[j+1]; k++ {
			pattern.Cols[k] = j
		}
	}
	factor := ldl.Analyze(pattern).New()
	factor.AddEntries(lower.Value)
	return factor
}
