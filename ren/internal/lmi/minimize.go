package lmi

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/modeling"
)

const (
	// firstMargin is asked of every scaled inequality at an optimum, so that it
	// survives the solver's residual.
	firstMargin = 3e-8
	// acceptableLoss is the part of the cost that margin and inaccuracy may take.
	acceptableLoss = 2e-5
	// roughLoss is the same for one trial in a search.
	roughLoss = 1e-2
	// maxDescents limits the optimisations of one search. One is the rule; the rest
	// are for data whose units differ by many orders of magnitude.
	maxDescents = 8
	// warmPasses limits the solves for one central point of a descent.
	warmPasses = 4
)

// Minimize returns a point that [Program.Prove] accepts and that nearly minimises
// the sum of some unknowns. If ctx ends, it returns the best that it has proved.
func (p *Program) Minimize(ctx context.Context, solver Solver, cost []Unknown) (Point, error) {
	return p.MinimizeBelow(ctx, solver, cost, math.Inf(1))
}

// MinimizeBelow is Minimize for a caller who has no use for a cost at or above the
// ceiling. It gives up as soon as it sees that there is none clearly below.
func (p *Program) MinimizeBelow(ctx context.Context, solver Solver, cost []Unknown, ceiling float64) (Point, error) {
	d := descent{search: p.newSearch(solver), cost: cost, ceiling: ceiling, margin: firstMargin, loss: acceptableLoss}
	return d.result(ctx)
}

// Improve is a rougher MinimizeBelow, for a positive cost below that of a point of a similar
// program. As that sets the scale, one solve usually settles it. With nil, it is Minimize
// for a program that may well have no point, which is settled first.
func (p *Program) Improve(ctx context.Context, solver Solver, cost []Unknown, near Point) (Point, error) {
	if near == nil {
		d := descent{search: p.newSearch(solver), cost: cost, ceiling: math.Inf(1), margin: firstMargin, loss: acceptableLoss}
		inside, err := d.centre(ctx, warmPasses, nil)
		if err != nil {
			return nil, err
		}
		d.best = inside
		d.rescale(inside, trusted)
		return d.result(ctx)
	}
	values := make([]float64, len(p.nonneg))
	values[One] = 1
	for name, group := range p.groups {
		for i, unknown := range group {
			if given := near[name]; len(given) == len(group) {
				values[unknown] = given[i]
			} else if len(given) > 0 {
				values[unknown] = floats.Sum(given) / float64(len(given))
			}
		}
	}
	d := descent{search: p.newSearch(solver), cost: cost, margin: firstMargin, loss: roughLoss, trial: true}
	d.ceiling = d.total(values) - 5*acceptableLoss*math.Abs(d.total(values))
	d.rescale(values, noise*noise)
	return d.result(ctx)
}

func (d *descent) result(ctx context.Context) (Point, error) {
	err := d.run(ctx)
	if d.total(d.best) >= d.ceiling {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return d.program.point(d.best), nil
}

// descent is the state of [Program.Minimize].
type descent struct {
	*search
	cost    []Unknown
	ceiling float64
	margin  float64
	loss    float64   // that is acceptable
	best    []float64 // the cheapest proved point

	// A trial often has no point. Its solver may then take the zero point, at twice the
	// ceiling, which is far cheaper than proving that there is none.
	trial bool
}

// run optimises until the answer is both proved and accurate. After one that is
// not, it finds a central point of nearly the same cost, which shows the right
// scale and gives an unproved optimum a direction in which to retreat.
func (d *descent) run(ctx context.Context) error {
	for round := range maxDescents {
		before := d.total(d.best)
		optimum, accurate, err := d.optimise(ctx)
		if err != nil {
			return err
		}
		proved := optimum != nil && d.accept(optimum)
		if proved && accurate || ctx.Err() != nil {
			return ctx.Err()
		}
		if proved && round > 0 { // on the right scale, only the margin is left to blame
			d.margin /= 10
		} else if optimum != nil && !proved {
			d.margin *= 3
		}
		if optimum != nil && round == 0 { // this is usually enough, and saves a solve
			d.rescale(optimum, 1e-3)
			continue
		}
		inside, err := d.centre(ctx, warmPasses, d.nearBest())
		if errors.Is(err, ErrNotFound) && optimum != nil {
			continue
		} else if err != nil {
			return err
		}
		d.rescale(inside, trusted)
		d.accept(inside)
		if optimum != nil && !proved {
			d.retreat(optimum, inside)
		}
		if after := d.total(d.best); round > 1 && before-after <= d.loss*math.Abs(after) {
			break
		}
	}
	return nil
}

// total returns the cost of a point, which is infinite for nil.
func (d *descent) total(values []float64) (sum float64) {
	if values == nil {
		return math.Inf(1)
	}
	for _, unknown := range d.cost {
		sum += values[unknown]
	}
	return sum
}

// accept reports whether a point can be proved, and keeps it if it is the best.
func (d *descent) accept(values []float64) bool {
	if d.program.prove(values) != nil {
		return false
	}
	if d.total(values) < d.total(d.best) {
		d.best = values
	}
	return true
}

// scaledCost returns the cost in a model, divided by the given unit.
func (d *descent) scaledCost(m *model) (cost modeling.Scalar, unit float64) {
	for _, unknown := range d.cost {
		unit = max(unit, m.units[unknown])
	}
	for _, unknown := range d.cost {
		cost = cost.Add(m.variables.At(m.places[unknown]).Scale(m.units[unknown] / cmp.Or(unit, 1)))
	}
	return cost, unit
}

// nearBest returns what keeps a centre's cost within a tenth of the best, if any.
func (d *descent) nearBest() func(*model) modeling.Scalar {
	if d.best == nil {
		return nil
	}
	level := d.total(d.best) + math.Abs(d.total(d.best))/10
	return func(m *model) modeling.Scalar {
		cost, unit := d.scaledCost(m)
		one := m.variables.At(0).Scale(m.units[One] * level / unit)
		return one.Sub(cost).Scale(1 / max(1, math.Abs(m.units[One]*level/unit)))
	}
}

// optimise solves with the margin, and reports whether the cost is then close to
// the optimum with none. It returns nil if the solver has no point.
func (d *descent) optimise(ctx context.Context) (values []float64, accurate bool, err error) {
	var last *model
	pose := func(m *model) {
		cost, unit := d.scaledCost(m)
		share := m.variables.At(0).Scale(m.units[One]) // of the constants; 1 unless this is a trial
		if d.trial {
			m.Require("share", share.Vec().Between(0, 1))
			cost = cost.Add(modeling.Const(1).Sub(share).Scale(2 * d.ceiling / unit))
		}
		m.require(share.Scale(d.margin))
		m.Minimize(cost.Add(modeling.Const(offset)))
		last = m
	}
	// The optimum on a working set is a lower bound.
	promising := func(solution *modeling.Solution) bool {
		_, unit := d.scaledCost(last)
		return !d.accurate(last, solution) || (solution.Objective+acceptableLoss/4*math.Abs(solution.Objective))*unit < d.ceiling
	}
	values, solution, err := d.solve(ctx, d.trial, pose, promising)
	switch {
	case values == nil:
		return nil, false, err
	case !promising(solution):
		return nil, false, ErrNotFound
	}
	if d.trial {
		floats.Scale(1/values[One], values)
	}
	values[One] = 1
	return values, d.accurate(last, solution), nil
}

// accurate reports whether the margin, at its price, and the gap cost little.
func (d *descent) accurate(m *model, solution *modeling.Solution) bool {
	loss := d.margin*(1+floats.Sum(m.prices(solution))) + math.Abs(solution.Objective-solution.DualObjective)
	return solution.Status.Answered() && loss <= d.loss*math.Abs(solution.Objective)
}

// retreat moves from a point that could not be proved toward one that was, and
// accepts the first that can be.
func (d *descent) retreat(outside, inside []float64) {
	for share := 0x1p-24; share < 1; share *= 4 {
		blend := make([]float64, len(inside))
		for i, x := range outside {
			blend[i] = (1-share)*x + share*inside[i]
		}
		blend[One] = 1
		if d.accept(blend) {
			return
		}
	}
}
