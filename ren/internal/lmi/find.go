package lmi

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/modeling"
)

// ErrNotFound reports that a search found no point that could be proved. It is
// not a proof that there is none.
var ErrNotFound = errors.New("no witness was found")

// noise is the size below which a solver's scaled figures mean nothing.
const noise = 1e-7

// coldPasses limits the solves that look for the scale of a program. Each resolves
// sizes down to noise times the largest, so these cover units 1e30 apart.
const coldPasses = 10

// Find returns a point that [Program.Prove] accepts, as deep inside as it can.
// near is a point of a similar program, which sets the scale, or nil.
func (p *Program) Find(ctx context.Context, solver Solver, near Point) (Point, error) {
	s, passes := p.newSearch(solver), coldPasses
	if values, err := p.values(near); err == nil {
		s.values, passes = values, 2
		s.rescale(values, trusted)
		s.recruit()
	}
	return s.find(ctx, passes)
}

// FindAtAnyScale is Find for a point whose entries may differ by any factor. It
// is slow to give up on a program that is on the edge of having a point.
func (p *Program) FindAtAnyScale(ctx context.Context, solver Solver) (Point, error) {
	const passes = 4 * coldPasses
	return p.newSearch(solver).find(ctx, passes)
}

func (s *search) find(ctx context.Context, passes int) (Point, error) {
	values, err := s.centre(ctx, passes, nil)
	if err != nil {
		return nil, err
	}
	return s.program.point(values), nil
}

// centre maximises the least eigenvalue of the inequalities for a fixed total
// trace. Unlike a question of feasibility, that always has an interior. When the
// answer is lost in noise, it rescales and tries again, until the scale has settled.
//
// If further is not nil, it gives one more expression that must be positive.
func (s *search) centre(ctx context.Context, passes int, further func(*model) modeling.Scalar) ([]float64, error) {
	constant := s.program.hasConstant()
	pose := func(m *model) {
		depth := m.Scalar("level").Sub(modeling.Const(offset))
		m.require(depth)
		var trace modeling.Scalar
		order := 0
		for i, form := range m.forms {
			// A cone can be empty, and then its weights alone could make up the trace.
			if !s.program.conditions[s.working[i]].onCone {
				trace, order = trace.Add(form.Trace()), order+form.Order()
			}
		}
		if one := m.variables.At(0); constant {
			m.Require("one", one.Geq(depth))
			trace, order = trace.Add(one), order+1
		}
		if further != nil {
			m.Require("further", further(m).Geq(depth))
		}
		m.Require("trace", trace.Scale(1/float64(order)).EqualTo(1))
		m.Maximize(depth.Add(modeling.Const(offset)))
	}
	for range passes {
		values, solution, err := s.solve(ctx, constant, pose, func(solution *modeling.Solution) bool { return solution.Objective > 0 })
		if values == nil {
			return nil, cmp.Or(err, ctx.Err(), ErrNotFound)
		}
		settled := s.rescale(values, noise) > 0.1
		if one := values[One]; one > 0 {
			floats.Scale(1/one, values)
			values[One] = 1
			if s.program.prove(values) == nil {
				return values, nil
			}
		}
		if ctx.Err() != nil || solution.Status.Answered() && (settled || solution.DualObjective < -noise/3) {
			break
		}
	}
	return nil, cmp.Or(ctx.Err(), ErrNotFound)
}

func (p *Program) hasConstant() bool {
	return slices.ContainsFunc(p.conditions, func(c condition) bool {
		return slices.ContainsFunc(c.form.parts, func(p part) bool {
			return slices.ContainsFunc(p.terms, func(t Term) bool { return t.Of == One })
		})
	})
}
