package ipm

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/ldl"
)

const rounding = 2e-16

// The least σ. Blocks need to stay well centred, except while the start is
// still shrinking onto the problem.
const (
	leastSigma          = 1e-10
	leastBlockSigma     = 0.02
	leastShrinkingSigma = 1e-4
	shrinkingError      = 100
)

const (
	mostCorrectors = 5    // after Mehrotra's
	smallRemainder = 0.03 // of the errors, which no corrector tries to improve on
	nearlyFullStep = 0.9
	sigmaCut       = 0.3 // how much further a corrector aims after such a step
)

// search is a direction and how far each side can go along it.
type search struct {
	d     *direction
	steps sides[float64]
	sigma float64
}

func (s search) shorter() float64 { return min(s.steps.primal, s.steps.dual) }

// remaining estimates the fraction of the errors that the step leaves.
func (s search) remaining() float64 {
	const fraction = 1 - smallRemainder
	return 1 - (1-s.sigma)*(min(1, fraction*s.steps.primal)+min(1, fraction*s.steps.dual))/2
}

// findDirection takes Mehrotra's predictor and corrector.
func (s *solver) findDirection() search {
	s.allowDefects()
	predicted := s.searchAlong(s.newton.predictor(), 0)
	missed := 1 - (min(1, predicted.steps.primal)+min(1, predicted.steps.dual))/2
	sigma := max(missed*missed, s.leastSigma())
	d := s.newton.corrector(predicted.d, sigma, s.mu())
	s.newton.refine(d, s.allowed)
	best := s.correctAgain(s.searchAlong(d, sigma))
	if rows := s.onlyOrthant(); rows != nil {
		return s.recentre(best, rows)
	}
	return best
}

// findCentring returns the direction to the central path at the same μ.
func (s *solver) findCentring() search {
	s.allowDefects()
	s.newton.predictor() // which finds what every direction shares
	d := s.newton.corrector(nil, 1, s.mu())
	s.newton.refine(d, s.allowed)
	return s.searchAlong(d, 0)
}

func (s *solver) leastSigma() float64 {
	switch {
	case len(s.p.blocks) == 0:
		return leastSigma
	case s.best.error > shrinkingError:
		return leastShrinkingSigma
	}
	return leastBlockSigma
}

// correctAgain corrects the corrector for as long as the gain is worth the
// time. Each pass solves the nonlinear equations of the central path a little
// better with the same factorisation, and aims further along the path once a
// full step is near. After a pass that fails, dear ones rest for a while.
func (s *solver) correctAgain(best search) search {
	if s.correctorRest > 0 {
		s.correctorRest--
		return best
	}
	share := s.correctorShare
	for pass := range mostCorrectors {
		left, sigma := best.remaining(), best.sigma
		if left < max(share/2, smallRemainder) || s.on.Stopped() {
			break
		}
		if best.shorter() >= nearlyFullStep {
			sigma = max(sigmaCut*sigma, s.leastSigma())
		}
		next := s.searchAlong(s.newton.corrector(best.d, sigma, s.mu()), sigma)
		if !(next.remaining() < left) {
			if pass == 0 {
				s.correctorRest = int(12 * share)
			}
			break
		}
		if best = next; s.newton.refine(best.d, s.allowed) {
			best = s.searchAlong(best.d, sigma)
		}
		if best.remaining() > math.Pow(left, 1+share/2) {
			break
		}
	}
	return best
}

// estimateCosts counts operations and never reads a clock, so that the iterates
// are the same on every run.
func (s *solver) estimateCosts(k *ldl.Symbolic) {
	nonzeros := float64(k.Nonzeros())
	corrector := 2*scalarCost*float64(len(s.p.a.Value)+len(s.p.p.Value)+8*len(s.at.w)) + 8*streamFlopCost*nonzeros
	rest := 1.5*gemmFlopCost*k.Flops() + 4*scalarCost*nonzeros
	const perNonsymmetric, perItsCorrector = 500, 40
	curved := float64(s.p.cones.Exp + len(s.p.cones.Power))
	rest, corrector = rest+perNonsymmetric*curved, corrector+perItsCorrector*curved
	for _, b := range s.blocks.blocks {
		corrector += b.directionCost()
		rest += b.cost() - 2*b.directionCost()
	}
	s.iterationCost = rest + 2*corrector
	s.correctorShare = corrector / s.iterationCost
}

// tightenDefects is for when residuals within the tolerance still stand in the
// way of an answer.
func (s *solver) tightenDefects() {
	const factor, most = 0.1, 1e-5
	s.defectTolerance = max(factor*s.defectTolerance, most*s.tolerance)
}

// allowDefects sets the error in each equation that does no harm: a fraction of
// the residual that is left, or of the one that will be accepted, both in the
// solver's units and against the yardsticks.
func (s *solver) allowDefects() {
	const scaledFraction, unscaledFraction = 0.1, 0.3
	at, p := &s.at, s.p
	if len(s.cones) == 0 { // one step solves such a problem, so it may as well be exact
		for i := range s.allowed {
			s.allowed[i] = rounding * at.tau
		}
		return
	}
	tolerance := max(s.defectTolerance, 10*rounding)
	accepted := tolerance * at.tau
	allow := func(of span, headroom, residual float64) {
		r, units, dst := of.of(at.r), of.of(s.yardsticks.rows), of.of(s.allowed)
		scaled := scaledFraction * max(math.Sqrt(dense.Dot(r, r)), accepted/headroom)
		unscaled := unscaledFraction * max(residual, tolerance)
		for i, unit := range units {
			allowed := unscaled * unit
			if allowed > scaled {
				allowed = scaled
			}
			dst[i] = allowed
		}
	}
	allow(span{0, at.variables}, p.headroom.dual, s.yardsticks.dual.worst)
	allow(span{at.variables, len(at.r)}, p.headroom.primal, s.yardsticks.primal.worst)
}
