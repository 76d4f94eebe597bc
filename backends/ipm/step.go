package ipm

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

const longestStep = 1.1 // further than any step goes, so that a full one can be taken

// searchAlong finds the steps to the boundary.
func (s *solver) searchAlong(d *direction, sigma float64) search {
	s.clock.charge(directionPhase)
	longest := stepToZero(s.at.kappa, d.dkappa, stepToZero(1, d.delta, longestStep))
	s.longest = sides[float64]{longest, longest}
	for _, c := range s.cones {
		c.limit(&s.at, d, &s.longest)
	}
	s.clock.charge(stepPhase)
	return search{d, s.longest, sigma}
}

// takeStep moves most of the way to the boundary, and less if that turns out
// to lie outside a cone. It returns the steps taken, which are zero on failure.
func (s *solver) takeStep(along search) sides[float64] {
	fraction, steps := s.stepFraction(along), along.steps
	if s.p.quadratic { // P ties x to the dual equations
		steps = sides[float64]{along.shorter(), along.shorter()}
	}
	steps = sides[float64]{min(1, fraction*steps.primal), min(1, fraction*steps.dual)}
	if !(steps.primal > 0 && steps.dual > 0) || math.IsNaN(dense.Dot(along.d.dw, along.d.dw)) || s.on.Stopped() {
		return sides[float64]{}
	}
	// An estimate of the boundary is seldom far out, so the cuts start small and grow.
	for _, kept := range [...]float64{1, 0.93, 0.8, 0.6, 0.4, 0.2} {
		cut := sides[float64]{kept * steps.primal, kept * steps.dual}
		if s.advance(along.d, cut) {
			return cut
		}
	}
	return sides[float64]{}
}

// stepFraction returns how much of the way to the boundary to go. It keeps
// further off after a short step, and nothing goes nearer than σ aims.
func (s *solver) stepFraction(along search) float64 {
	const usual, cautious, boldest = 0.99, 0.85, 0.999
	switch {
	case along.shorter() <= usual:
		return cautious + (usual-cautious)*along.shorter()
	case len(s.p.blocks) == 0:
		return max(usual, 1-along.sigma)
	}
	return min(max(usual, 1-along.sigma), boldest)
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
	at.kappa = opposite.of(at.kappa, d.dkappa)
	return true
}

func (s *solver) advanceCones(d *direction, by sides[move]) bool {
	interior := true
	for _, c := range s.cones {
		interior = c.advance(d, by) && interior
	}
	return interior
}
