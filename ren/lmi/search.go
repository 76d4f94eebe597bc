package lmi

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/modeling"
)

// ErrNotFound reports that a search found no point that could be proved. It is
// not a proof that there is none.
var ErrNotFound = errors.New("no witness was found")

const (
	// passes is how often a search is rescaled around its last point and repeated.
	passes = 4
	// noise is the size below which a solver's scaled figures mean nothing.
	noise = 1e-7
	// firstMargin is asked of every scaled inequality at an optimum, so that it
	// survives the solver's residual.
	firstMargin = 2e-8
	// acceptableLoss is the part of the cost that margin and inaccuracy may take.
	acceptableLoss = 2e-5
)

// Find returns a point that [Program.Prove] accepts, as deep inside as it can.
// near is a point of a similar program, which sets the scale, or nil.
func (p *Program) Find(ctx context.Context, solver Solver, near Point) (Point, error) {
	s := p.uniformScaling()
	if values, err := p.values(near); err == nil {
		s = s.moved(p.sizes(values), 1e-60)
	}
	values, err := p.find(ctx, solver, s)
	if err != nil {
		return nil, err
	}
	return p.point(values), nil
}

// find maximises the least eigenvalue of the inequalities for a fixed total
// trace. Unlike a question of feasibility, that always has an interior.
func (p *Program) find(ctx context.Context, solver Solver, s scaling) ([]float64, error) {
	constant := p.hasConstant()
	for range passes {
		m := p.newModel(s, constant)
		depth := m.Scalar("depth")
		m.require(depth)
		var trace modeling.Scalar
		order := 0
		for _, form := range m.forms {
			trace, order = trace.Add(form.Trace()), order+form.Order()
		}
		if constant {
			m.Require("one", m.unknowns.At(int(One)).Geq(depth))
			trace = trace.Add(m.unknowns.At(int(One)))
		}
		m.Require("trace", trace.Scale(1/float64(order)).EqualTo(1))
		m.Maximize(depth)
		values, solution, err := m.solve(ctx, solver)
		if values == nil {
			return nil, cmp.Or(err, ctx.Err(), ErrNotFound)
		}
		s = s.moved(p.sizes(values), noise)
		if one := values[One]; one > 0 {
			floats.Scale(1/one, values)
			values[One] = 1
			if p.prove(values) == nil {
				return values, nil
			}
		}
		if ctx.Err() != nil || solution.Status.Answered() && solution.DualObjective < -noise {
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

// Minimize returns a point that [Program.Prove] accepts and that nearly minimises
// the sum of some unknowns. If ctx ends, it returns the best that it has proved.
func (p *Program) Minimize(ctx context.Context, solver Solver, cost []Unknown) (Point, error) {
	d := descent{program: p, solver: solver, cost: cost, scaling: p.uniformScaling(), margin: firstMargin}
	var err error
	for pass, done := 0, false; pass < passes && !done && err == nil; pass++ {
		done, err = d.step(ctx)
		err = cmp.Or(err, ctx.Err())
	}
	if err == nil {
		err = d.repair(ctx)
	}
	if d.proved == nil {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return p.point(d.proved), nil
}

// descent is the state of [Program.Minimize].
type descent struct {
	program *Program
	solver  Solver
	cost    []Unknown
	scaling scaling
	margin  float64

	proved   []float64 // the cheapest proved point
	unproved []float64 // the last optimum, if it could not be proved
}

func (d *descent) total(values []float64) (sum float64) {
	for _, unknown := range d.cost {
		sum += values[unknown]
	}
	return sum
}

// accept reports whether the values can be proved, and keeps them if they are the best.
func (d *descent) accept(values []float64) bool {
	if d.program.prove(values) != nil {
		return false
	}
	if d.proved == nil || d.total(values) < d.total(d.proved) {
		d.proved = values
	}
	return true
}

// step solves once, and reports whether that settled the matter.
func (d *descent) step(ctx context.Context) (done bool, err error) {
	p := d.program
	m := p.newModel(d.scaling, false)
	m.require(modeling.Const(d.margin))
	weights := make([]float64, len(m.units))
	for _, unknown := range d.cost {
		weights[unknown] = m.units[unknown]
	}
	floats.Scale(1/floats.Max(weights), weights)
	m.Minimize(m.unknowns.Dot(weights))
	values, solution, err := m.solve(ctx, d.solver)
	if err != nil {
		return false, err
	}
	if values == nil {
		// Bad scaling can pass for infeasibility, so look for any point at all.
		if d.proved != nil || solution.Status == conic.Unbounded {
			return true, nil
		}
		if d.proved, err = p.find(ctx, d.solver, d.scaling); err == nil {
			d.scaling = d.scaling.moved(p.sizes(d.proved), 1e-60)
		}
		return false, err
	}
	d.scaling, d.unproved = d.scaling.moved(p.sizes(values), 1e-5), nil
	if !d.accept(values) {
		d.unproved = values
		d.margin *= 4
		return false, nil
	}
	return solution.Status.Answered() && d.loss(solution) <= acceptableLoss*math.Abs(solution.Objective), nil
}

// loss estimates how far the scaled cost is above the optimum with no margin.
func (d *descent) loss(solution *modeling.Solution) float64 {
	price := 1 + floats.Sum(solution.Dual("scalars"))
	for _, z := range solution.Result.Z {
		price += mat.Trace(z)
	}
	return d.margin*price + math.Abs(solution.Objective-solution.DualObjective)
}

// repair moves an optimum that could not be proved toward a proved point, until it can.
func (d *descent) repair(ctx context.Context) (err error) {
	if d.unproved == nil {
		return nil
	}
	inside, err := d.program.find(ctx, d.solver, d.scaling)
	if err != nil {
		return err
	}
	for share := 0x1p-30; share <= 1; share *= 2 {
		blend := make([]float64, len(inside))
		for i, x := range d.unproved {
			blend[i] = (1-share)*x + share*inside[i]
		}
		if blend[One] = 1; d.accept(blend) {
			break
		}
	}
	return nil
}
