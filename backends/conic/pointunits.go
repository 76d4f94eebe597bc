package conic

import "math"

// UnitsAt returns the units nearest to the given ones in which no part of the point s
// is above 1, and the largest factor by which they differ. Data only suggest the
// size of a solution, so a solver that fell short can start again from these.
func (c *Checker) UnitsAt(s *Solution, from *Units) (units *Units, change float64) {
	if s.fits(c.problem) != nil || s.PartialPSD != nil || s.PartialZ != nil {
		return from, 1
	}
	primal, dual := c.primal(s, point), c.dual(s, point)
	units = &Units{X: make([]float64, len(from.X)), Rows: make([]float64, len(from.Rows)), LMIs: like(from.LMIs), PSD: like(from.PSD)}

	// Each unit serves a quantity and, through the objective's, the one that it multiplies.
	each := func(visit func(unit *float64, old, size, partner float64)) {
		for j, x := range s.X {
			visit(&units.X[j], from.X[j], math.Abs(x), dual.rows.activity[j])
		}
		for i, y := range s.Y {
			visit(&units.Rows[i], from.Rows[i], primal.rows.activity[i], math.Abs(y))
		}
		for k, in := range primal.inequalities {
			for i, old := range from.LMIs[k] {
				visit(&units.LMIs[k][i], old, in.varying[i]+in.fixed[i], math.Abs(s.Z[k].At(i, i)))
			}
		}
		for k, in := range dual.inequalities {
			for i, old := range from.PSD[k] {
				visit(&units.PSD[k][i], old, in.varying[i]+in.fixed[i], math.Abs(s.PSD[k].At(i, i)))
			}
		}
	}
	each(func(_ *float64, _, size, partner float64) { units.Objective = max(units.Objective, size*partner) })
	if !(units.Objective > 1/MaxMagnitude && units.Objective < MaxMagnitude) {
		return from, 1
	}
	change = 1
	each(func(unit *float64, old, size, partner float64) {
		*unit = min(max(old, size), units.Objective/partner)
		change = max(change, *unit/old, old / *unit)
	})
	for one := range c.problem.Cones.each() {
		one.shareUnits(one.of(units.Rows))
	}
	return units, max(change, units.Objective/from.Objective, from.Objective/units.Objective)
}

// shareUnits adjusts the units of a cone's rows so that dividing by them keeps the cone.
func (c cone) shareUnits(units []float64) {
	if c.kind == power {
		units[2] = geometricMean(units[0], units[1], c.alpha)
		return
	}
	for i := range units {
		units[i] = units[0]
	}
}

// like returns zeros in the shape of a.
func like(a [][]float64) [][]float64 {
	zeros := make([][]float64, len(a))
	for k := range a {
		zeros[k] = make([]float64, len(a[k]))
	}
	return zeros
}
