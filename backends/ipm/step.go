package ipm

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

const (
	longestStep = 1.1 // further than any step goes, so that a full one can be taken
	backtracks  = 8
)

// search is the direction of an iteration and how far each side can go along it.
type search struct {
	d     *direction
	steps sides[float64]
	sigma float64
}

func (s search) shorter() float64 { return min(s.steps.primal, s.steps.dual) }

// findDirection takes Mehrotra's predictor and corrector, and corrects again
// while that lengthens the step and is cheap beside a factorisation.
func (s *solver) findDirection() search {
	mu := s.at.complementarity / float64(s.degree+1)
	best := s.searchAlong(s.newton.predictor())
	reach := min(1, best.shorter())
	if tune("AV", 0) > 0 {
		reach = (min(1, best.steps.primal) + min(1, best.steps.dual)) / 2
	}
	sigma := max(math.Pow(1-reach, tune("EX", 3)), tune("SM", 1e-6))
	d := s.newton.corrector(best.d, sigma, mu)
	s.newton.refine(d, s.allowedDefect(sigma))
	best = s.searchAlong(d)
	for range s.correctors {
		if best.shorter() >= tune("CS", 0.95) {
			break
		}
		next := s.searchAlong(s.newton.corrector(best.d, sigma, mu))
		if next.shorter() < 1.01*best.shorter() {
			break
		}
		before := s.newton.refined
		s.newton.refine(next.d, s.allowedDefect(sigma))
		if best = next; s.newton.refined != before {
			best = s.searchAlong(next.d)
		}
	}
	best.sigma = sigma
	return best
}

// allowedDefect returns the error in each side's equations that does no harm:
// a fraction of the residual that is left, or of the one that will be accepted.
func (s *solver) allowedDefect(float64) sides[float64] {
	at := &s.at
	norm := func(r []float64) float64 {
		return max(tune("RF", 0.01)*math.Sqrt(dense.Dot(r, r)), tune("RT", 0.01)*s.tolerance*at.tau, 1e-15)
	}
	return sides[float64]{primal: norm(at.r[at.variables:]), dual: norm(at.r[:at.variables])}
}

// searchAlong finds the steps to the boundary.
func (s *solver) searchAlong(d *direction) search {
	s.clock.charge(directionPhase)
	longest := stepToZero(s.at.kappa, d.dkappa, stepToZero(1, d.delta, longestStep))
	steps := sides[float64]{longest, longest}
	for _, c := range s.cones {
		c.limit(&s.at, d, &steps)
	}
	s.clock.charge(stepPhase)
	return search{d: d, steps: steps}
}

// takeStep moves most of the way to the boundary, and less if that turns out
// to lie outside a cone. It returns the steps taken, which are zero on failure.
func (s *solver) takeStep(along search) sides[float64] {
	fraction := tune("FL", 0.99)
	if len(s.p.blocks) > 0 {
		fraction = tune("F0", 0.9) + tune("F1", 0.09)*min(1, along.shorter())
	}
	steps := along.steps
	if s.p.quadratic || tune("SEP", 1) == 0 {
		steps = sides[float64]{along.shorter(), along.shorter()}
	}
	steps = sides[float64]{min(1, fraction*steps.primal), min(1, fraction*steps.dual)}
	if !(steps.primal > 0 && steps.dual > 0) || math.IsNaN(dense.Dot(along.d.dw, along.d.dw)) {
		return sides[float64]{}
	}
	for range backtracks {
		if s.advance(along.d, steps) {
			return steps
		}
		steps = sides[float64]{0.8 * steps.primal, 0.8 * steps.dual}
	}
	return sides[float64]{}
}

// advance takes a step on each side, unless that leaves a cone. Each side then
// has its own τ, so the one with the larger is scaled down to the other's.
func (s *solver) advance(d *direction, steps sides[float64]) bool {
	at := &s.at
	growth := sides[float64]{1 + steps.primal*d.delta, 1 + steps.dual*d.delta}
	common := min(growth.primal, growth.dual)
	keep := sides[float64]{common / growth.primal, common / growth.dual}
	by := sides[move]{move{keep.primal, keep.primal * steps.primal}, move{keep.dual, keep.dual * steps.dual}}
	if !s.advanceCones(d, by) {
		s.backtracked++
		s.advanceCones(d, sides[move]{by.primal.back(), by.dual.back()})
		return false
	}
	copy(s.last.w, at.w)
	s.last.tau, s.last.d, s.last.by = at.tau, d, by

	dense.Combine2(at.x(), common, at.x(), by.primal.step, d.dw[:at.variables])
	dense.Combine2(at.y(), common, at.y(), by.dual.step, d.dw[at.variables:])
	at.tau *= common
	opposite := by.dual
	if growth.dual < growth.primal {
		opposite = by.primal
	}
	at.kappa = opposite.keep*at.kappa + opposite.step*d.dkappa
	return true
}

func (s *solver) advanceCones(d *direction, by sides[move]) bool {
	interior := true
	for _, c := range s.cones {
		interior = c.advance(d, by) && interior
	}
	return interior
}
