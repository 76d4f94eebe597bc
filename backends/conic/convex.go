package conic

import (
	"errors"
	"fmt"
	"math"

	"github.com/reins/reins/internal/ldl"
)

// convexSlack is how far below zero an eigenvalue of a quadratic cost with
// unit diagonal may lie: data printed to nine digits is still convex.
const convexSlack = 1e-8

var errNotConvex = errors.New("it is not convex: its matrix has a negative eigenvalue")

// validateConvex checks that p is the lower triangle of a PSD matrix.
func validateConvex(p *Columns) error {
	n := p.Cols()
	diagonal, radius := make([]float64, n), make([]float64, n)
	entries := p.Entries()
	for _, e := range entries {
		switch {
		case e.Row < e.Col:
			return fmt.Errorf("row %d, column %d lies above the diagonal", e.Row, e.Col)
		case e.Row == e.Col:
			diagonal[e.Row] = e.Value
		default:
			radius[e.Row] += math.Abs(e.Value)
			radius[e.Col] += math.Abs(e.Value)
		}
	}
	dominant := true
	for j, d := range diagonal {
		if d < 0 || d == 0 && radius[j] > 0 {
			return errNotConvex
		}
		dominant = dominant && d >= radius[j]
		if diagonal[j] = convexSlack * d; d == 0 {
			diagonal[j] = 1
		}
	}
	if dominant {
		return nil
	}
	pattern := ldl.Pattern{N: n, Rows: p.Index, Cols: make([]int32, len(entries))}
	for k, e := range entries {
		pattern.Cols[k] = e.Col
	}
	factor := ldl.Analyze(pattern).New()
	factor.AddEntries(p.Value)
	factor.AddDiagonal(diagonal)
	if !factor.Cholesky() {
		return errNotConvex
	}
	return nil
}
