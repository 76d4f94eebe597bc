package modeling

import (
	"cmp"
	"context"
	"slices"

	"github.com/reins/reins/backends/conic"
)

// A function that is not homogeneous, such as a square or a logarithm, reaches the
// solver as a cone with a constant in it: a unit for the argument. Any positive
// unit is right, but one that is far from the argument's size magnifies the
// solver's error. So units are guessed, and a solution that shows a guess to be far
// off is found again in better ones.
const (
	unitTrials       = 4    // the most times that a point is found again
	maxMagnification = 100  // of the error, by a unit that is near enough
	leastUnit        = 1e-9 // beside the summands of an argument; anything smaller is their error
	// accuracy is the relative error of a bound on a function that needs no better unit.
	accuracy = conic.Leeway * conic.DefaultTolerance

	// Rounding hides a square whose argument is this many units, so a model that has
	// one can pass for infeasible or unbounded. Such a verdict is tried in larger units.
	unitHorizon = 1e8
	rayTrials   = 2
)

// newUnit returns the place and the value of the next unit.
func (c *compiler) newUnit(guess float64) (place int, unit float64) {
	place = len(c.units)
	if c.givenUnits != nil {
		guess = c.givenUnits[place]
	}
	c.units = append(c.units, guess)
	return place, guess
}

// inUnits compiles the model again. It returns nil if the units take a number
// past the range of a problem, or ctx has ended.
func (c *Compiled) inUnits(ctx context.Context, units []float64) *Compiled {
	if ctx.Err() != nil {
		return nil
	}
	rescaled, _ := c.source.compileSoon(ctx, c.model, units)
	return rescaled
}

// solveAgain solves another form of a model. It returns nil if that is nil or fails.
type solveAgain func(*Compiled) *Solution

// inBetterUnits returns s, or a solution of the same model in units that suit it better.
func (s *Solution) inBetterUnits(ctx context.Context, solve solveAgain) *Solution {
	if !s.isRay() {
		return s.refined(ctx, solve)
	}
	if len(s.compiled.squareBounds) == 0 {
		return s
	}
	// Too large a unit hides violations, so it takes more than a status to overturn s.
	larger := s.compiled
	for range rayTrials {
		larger = larger.inUnits(ctx, larger.largerUnits())
		if larger == nil {
			break
		}
		if s.Status == conic.Infeasible && !larger.hasPoint(solve) {
			continue
		}
		found := solve(larger)
		if found == nil {
			break
		}
		found = found.refined(ctx, solve)
		if s.Status == conic.Infeasible || found.Optimal() && found.betterUnits() == nil {
			return found
		}
	}
	return s
}

func (s *Solution) isRay() bool { return s.Status == conic.Infeasible || s.Status == conic.Unbounded }

// largerUnits returns the units with those of the square bounds moved out by unitHorizon.
func (c *Compiled) largerUnits() []float64 {
	units := slices.Clone(c.units)
	for _, b := range c.squareBounds {
		units[b.place] *= unitHorizon
	}
	return units
}

// hasPoint reports whether a point is found that meets the square bounds outright.
func (c *Compiled) hasPoint(solve solveAgain) bool {
	feasibility := *c
	feasibility.Problem = c.Problem.WithoutCost()
	s := solve(&feasibility)
	if s == nil || !s.Optimal() {
		return false
	}
	return !slices.ContainsFunc(c.squareBounds, func(b squareBound) bool {
		r, t := b.sides(s.withAddedVariables())
		return r*r > t
	})
}

// refined solves again for as long as the point asks for other units. If that
// settles nothing, it falls back on the last optimum that meets its bounds.
func (s *Solution) refined(ctx context.Context, solve solveAgain) *Solution {
	var coarse *Solution
	for trial := 0; ; trial++ {
		units := s.betterUnits()
		switch {
		case s.isRay() || s.Optimal() && units == nil:
			return s
		case s.Optimal() && s.breaksBound():
			s.Status, s.Result.Status = conic.Inaccurate, conic.Inaccurate
			s.Result.Reason = "a nonlinear function passes its bound, in its own units"
		case s.Optimal():
			coarse = s
		}
		var next *Solution
		if units != nil && trial < unitTrials {
			next = solve(s.compiled.inUnits(ctx, units))
		}
		if next == nil {
			return cmp.Or(coarse, s)
		}
		s = next
	}
}

// withAddedVariables returns a copy of s that also has values for the variables
// that compiling added.
func (s *Solution) withAddedVariables() *Solution {
	whole := *s
	whole.x = s.Result.X
	return &whole
}

// betterUnits returns the units to solve in next, or nil if there is no point or
// none needs to change.
func (s *Solution) betterUnits() []float64 {
	if s.x == nil {
		return nil
	}
	whole, units := s.withAddedVariables(), slices.Clone(s.compiled.units)
	for _, b := range s.compiled.squareBounds {
		b.improve(whole, units)
	}
	for _, sum := range s.compiled.scaledSums {
		sum.improve(whole, units)
	}
	if slices.Equal(units, s.compiled.units) {
		return nil
	}
	return units
}

func (s *Solution) breaksBound() bool {
	whole := s.withAddedVariables()
	return slices.ContainsFunc(s.compiled.squareBounds, func(b squareBound) bool { return b.isBroken(whole) }) ||
		slices.ContainsFunc(s.compiled.scaledSums, func(sum scaledSum) bool { return sum.isBroken(whole) })
}
