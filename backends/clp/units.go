//go:build clp

package clp

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// unitScaling restates a problem in its [conic.Units].
type unitScaling struct {
	objective     float64
	rows, columns []float64 // the factors of A
}

func newUnitScaling(units *conic.Units) *unitScaling {
	s := &unitScaling{objective: units.Objective, columns: units.X}
	for _, unit := range units.Rows {
		s.rows = append(s.rows, 1/unit)
	}
	return s
}

func (s *unitScaling) apply(p *conic.Problem) *conic.Problem {
	scaled := &conic.Problem{P: p.P, Q: slices.Clone(p.Q), A: p.A, B: slices.Clone(p.B), Cones: p.Cones}
	scaled.P.Value, scaled.A.Value = slices.Clone(p.P.Value), slices.Clone(p.A.Value)
	rescale(&scaled.P, s.columns, s.columns)
	rescale(&scaled.A, s.rows, s.columns)
	floats.Mul(scaled.Q, s.columns)
	floats.Mul(scaled.B, s.rows)
	dense.Scale(1/s.objective, scaled.P.Value)
	dense.Scale(1/s.objective, scaled.Q)
	return scaled
}

// undo returns a solution of the scaled problem in the original's units.
func (s *unitScaling) undo(scaled *conic.Solution) *conic.Solution {
	if s == nil {
		return scaled
	}
	original := &conic.Solution{Claim: scaled.Claim, X: slices.Clone(scaled.X), Y: slices.Clone(scaled.Y)}
	floats.Mul(original.X, s.columns[:len(original.X)])
	floats.Mul(original.Y, s.rows[:len(original.Y)])
	dense.Scale(s.objective, original.Y)
	return original
}

func rescale(a *conic.Columns, rows, columns []float64) {
	for j := range a.Cols() {
		index, values := a.Column(j)
		for k, i := range index {
			values[k] *= rows[i] * columns[j]
		}
	}
}
