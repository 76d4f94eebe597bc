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

// remaining estimates the fraction of the errors that the step leaves.
func (s search) remaining() float64 {
	const fraction = 0.97
	return 1 - (1-s.sigma)*(min(1, fraction*s.steps.primal)+min(1, fraction*s.steps.dual))/2
}

// findDirection takes Mehrotra's predictor and corrector. It then corrects the
// corrector, for as long as the gain is worth more than the time: each pass
// solves the nonlinear equations of the central path a little better with the
// same factorisation, and aims further along the path once a full step is near.
func (s *solver) findDirection() search {
	mu, allowed := s.mu(), s.allowedDefect()
	best := s.searchAlong(s.newton.predictor(), 0)
	missed := 1 - (min(1, best.steps.primal)+min(1, best.steps.dual))/2
	sigma := max(math.Pow(missed, tune("EX", 2)), s.leastSigma)
	if s.best.error > tune("FAR", 100) {
		sigma = max(missed*missed, 1e-4)
	}
	d := s.newton.corrector(best.d, sigma, mu)
	s.newton.refine(d, allowed)
	best = s.searchAlong(d, sigma)

	share := min(s.correctorShare*tune("CW", 0.5), 0.5)
	for range int(tune("NC", 5)) {
		left := best.remaining()
		if left < max(share, tune("RM", 0.03)) {
			break
		}
		if best.shorter() >= tune("CS", 0.9) {
			sigma = max(sigma*tune("SD", 0.3), s.leastSigma)
		}
		next := s.searchAlong(s.newton.corrector(best.d, sigma, mu), sigma)
		if !(next.remaining() < left) {
			break
		}
		if best = next; s.newton.refine(best.d, allowed) {
			best = s.searchAlong(best.d, sigma)
		}
		if best.remaining() > math.Pow(left, 1+share*tune("CG", 0.5)) {
			break
		}
	}
	return best
}

// allowedDefect returns the error in each equation that does no harm: a fraction
// of the residual that is left, or of the one that will be accepted, in the
// solver's units and in the original's.
func (s *solver) allowedDefect() []float64 {
	at, p := &s.at, s.p
	allow := func(of span, headroom, scale, constantNorm float64) {
		r, units, dst := of.of(at.r), of.of(p.scale.w), of.of(s.allowed)
		accepted := tune("RT", 0.1) * s.tolerance * at.tau
		scaled := max(tune("RF", 0.1)*math.Sqrt(dense.Dot(r, r)), accepted/headroom)
		unscaled := max(tune("RU2", 0.3)*unscaledNorm(r, units), 3*accepted*yardstick(constantNorm)/scale)
		for i, unit := range units {
			dst[i] = max(min(scaled, unscaled*unit), 1e-16*at.tau/headroom)
		}
	}
	allow(span{0, at.variables}, p.headroom.dual, p.scale.dual, s.constantNorm.dual)
	allow(span{at.variables, len(at.r)}, p.headroom.primal, p.scale.primal, s.constantNorm.primal)
	return s.allowed
}

// searchAlong finds the steps to the boundary.
func (s *solver) searchAlong(d *direction, sigma float64) search {
	s.clock.charge(directionPhase)
	longest := stepToZero(s.at.kappa, d.dkappa, stepToZero(1, d.delta, longestStep))
	steps := sides[float64]{longest, longest}
	for _, c := range s.cones {
		c.limit(&s.at, d, &steps)
	}
	s.clock.charge(stepPhase)
	return search{d, steps, sigma}
}

// takeStep moves most of the way to the boundary, and less if that turns out
// to lie outside a cone. It returns the steps taken, which are zero on failure.
func (s *solver) takeStep(along search) sides[float64] {
	fraction := max(tune("FL", 0.99), 1-along.sigma)
	if len(s.p.blocks) > 0 {
		fraction = tune("F0", 0.85) + tune("F1", 0.14)*min(1, along.shorter())
		if along.sigma < 0.01 && along.shorter() > 0.99 {
			fraction = 1 - max(along.sigma, tune("FF", 1e-3))
		}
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
