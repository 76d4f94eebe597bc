package ipm

import (
	"context"
	"errors"
	"math"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/ldl"
)

// solver is one run of the interior-point method.
type solver struct {
	source        *conic.Problem
	p             *problem
	tolerance     float64
	maxIterations int
	log           logger
	clock         *clock

	at     iterate
	cones  []cone
	blocks *psdCones
	degree int
	newton *newton

	iterationCost  float64 // in nanoseconds, roughly
	correctorShare float64 // the cost of a corrector over that of an iteration
	leastSigma     float64
	shortSteps     int // in a row, on a side that is still infeasible

	constantNorm sides[float64] // of b and the LMIs' constants, and of the costs, unscaled
	allowed      []float64
	last         lastStep
	best         record
	iterations   int
	backtracked  int
}

// setUp presolves and analyses the problem, and allocates all that the
// iterations need if it fits in memory.
func (s *solver) setUp(kept *analysis, roomy bool, memoryLimit int64) error {
	p := presolve(s.source, roomy)
	s.p = p
	s.clock.charge(presolvePhase)

	variables, size := len(p.q), len(p.q)+len(p.b)
	s.at = iterate{
		variables: variables, tau: 1,
		w: make([]float64, size), a: make([]float64, size), r: make([]float64, size), px: make([]float64, variables),
	}
	s.best.checked = -1
	s.last.w, s.allowed = make([]float64, size), make([]float64, size)
	s.measureConstants()
	pattern := newKKTPattern(p)
	s.addVectorCones(pattern)
	s.blocks = planPSDCones(p, pattern)
	kept.update(pattern.Pattern)
	if err := fitsInMemory(s.blocks.bytes()+solutionBytes(s.source)+kept.symbolic.Bytes(), memoryLimit); err != nil {
		return err
	}
	if len(p.blocks) > 0 {
		s.blocks.start(s.at.w)
		s.cones = append(s.cones, s.blocks)
	}
	for _, c := range s.cones {
		s.degree += c.degree()
	}
	s.newton = newNewton(p, &s.at, s.cones, newKKT(pattern, kept, p.headroom))
	s.estimateCosts(kept.symbolic)
	if s.leastSigma = tune("SL", 1e-10); len(p.blocks) > 0 {
		s.leastSigma = tune("SM", 0.02)
	}
	if !p.roomy {
		s.embed()
	}
	s.clock.charge(analysisPhase)
	return nil
}

func (s *solver) addVectorCones(pattern *kktPattern) {
	p, next := s.p, s.p.cones.Zero
	take := func(size int) (span, *iterate, []float64) {
		next += size
		return span{len(p.q) + next - size, len(p.q) + next}, &s.at, p.b[next-size : next]
	}
	if p.cones.Nonneg > 0 {
		s.cones = append(s.cones, newOrthant(take(p.cones.Nonneg)))
	}
	for _, size := range p.cones.SOC {
		rows, at, b := take(size)
		s.cones = append(s.cones, newSecondOrder(rows, at, b, pattern))
	}
	if next < len(p.b) {
		s.cones = append(s.cones, newOrthant(take(len(p.b)-next)))
	}
}

// run iterates until the host's check accepts an answer or progress ends.
func (s *solver) run(ctx context.Context) *conic.Solution {
	var steps sides[float64]
	var sigma float64
	for ; ; s.iterations++ {
		s.measure()
		now := s.assess()
		s.log.iteration(s, now, steps, sigma)
		// Once progress slows, settle for what the check would accept.
		idle, limit := s.track(now), s.tolerance
		if idle > 0 {
			limit *= conic.Leeway * tune("PL", 0.3)
		}
		if answer := s.answer(now, limit); answer != nil {
			return answer
		}
		switch {
		case s.stalled(idle):
			return s.stall(now)
		case s.iterations >= s.maxIterations:
			return s.giveUp(conic.StopLimit)
		case ctx.Err() != nil:
			return s.giveUp(stopFor(ctx))
		}
		s.clock.charge(checkPhase)

		if s.labouring(now, steps) {
			s.embed()
		}
		s.newton.kkt.strengthened = false
		for retry := true; retry && ctx.Err() == nil; {
			s.newton.assemble()
			s.clock.charge(assemblyPhase)
			retry = s.newton.kkt.factorize()
			s.clock.charge(factorPhase)
		}
		if ctx.Err() != nil {
			return s.giveUp(stopFor(ctx))
		}
		s.newton.plainEta = s.wantedReduction(now)
		along := s.findDirection()
		if tune("DBG", 0) > 0 {
			println(along.steps.primal, along.steps.dual, s.newton.kkt.replaced, s.newton.plainEta)
		}
		if steps, sigma = s.takeStep(along), along.sigma; steps.primal == 0 {
			return s.stall(now)
		}
		s.clock.charge(stepPhase)
	}
}

func (s *solver) stall(now progress) *conic.Solution {
	if answer := s.answer(now, conic.Leeway*s.tolerance); answer != nil {
		return answer
	}
	return s.giveUp(conic.StopStalled)
}

// labouring reports whether the plain method has long failed to make a side
// feasible, as it does when the start is too small or there is no solution.
func (s *solver) labouring(now progress, steps sides[float64]) bool {
	short := func(step, residual float64) bool { return step < tune("SS", 0.3) && residual > tune("SR", 1e-5) }
	if s.shortSteps++; !short(steps.primal, now.residual.primal) && !short(steps.dual, now.residual.dual) || s.iterations == 0 {
		s.shortSteps = 0
	}
	return !s.newton.embedded && s.shortSteps >= int(tune("SN", 3))
}

// wantedReduction returns the fraction of the residuals that the plain method
// should remove. It spares what is within the tolerance and does not disturb the
// gap: where a side has no interior, removing that would drive the iterates
// into the boundary faster than the arithmetic can follow.
func (s *solver) wantedReduction(now progress) float64 {
	at, v := &s.at, s.at.variables
	disturbance := math.Abs(dense.Dot(at.r[:v], at.x())) + math.Abs(dense.Dot(at.r[v:], at.y())) + math.Abs(s.newton.lin.xr)
	residual := max(now.residual.primal, now.residual.dual)
	residual = max(residual, tune("HS", 1)*max(maxNorm(at.r[v:])*s.p.headroom.primal, maxNorm(at.r[:v])*s.p.headroom.dual))
	if s.best.checked >= 0 {
		return 1
	}
	return 1 - min(1, tune("HK", 0.5)*s.tolerance/residual, tune("HD", 0.1)*at.complementarity/disturbance)
}

// embed frees τ, and centres κ.
func (s *solver) embed() {
	s.newton.embedded = true
	s.at.kappa = 1
	if s.iterations > 0 {
		mu := s.at.complementarity / float64(s.degree)
		s.at.kappa = mu / s.at.tau
		s.at.complementarity += mu
	}
	s.degree++
}

func (s *solver) mu() float64 { return s.at.complementarity / float64(s.degree) }

// estimateCosts compares operation counts, never clocks, so that the
// iterates are the same on every run.
func (s *solver) estimateCosts(k *ldl.Symbolic) {
	nonzeros := float64(k.Nonzeros())
	corrector := 2*scalarCost*float64(len(s.p.a.Value)+len(s.p.p.Value)+8*len(s.at.w)) + 8*streamFlopCost*nonzeros
	rest := 1.5*gemmFlopCost*k.Flops() + 4*scalarCost*nonzeros
	for _, b := range s.blocks.blocks {
		corrector += b.directionCost()
		rest += b.cost() - 2*b.directionCost()
	}
	s.iterationCost = rest + 2*corrector
	s.correctorShare = corrector / s.iterationCost
}

func stopFor(ctx context.Context) conic.Stop {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return conic.StopLimit
	}
	return conic.StopCancelled
}

// measure computes the residuals at the current point.
func (s *solver) measure() {
	at, p := &s.at, s.p
	clear(at.a)
	at.complementarity, at.blockCost, at.blockResidual, at.blockShift = at.tau*at.kappa, sides[float64]{}, sides[float64]{}, sides[float64]{}
	for _, c := range s.cones {
		c.measure(at)
	}
	rx, ry := at.r[:at.variables], at.r[at.variables:]
	dense.Combine2(rx, at.tau, p.q, -1, at.a[:at.variables])
	dense.Combine2(ry, -at.tau, p.b, -1, at.a[at.variables:])
	p.a.AddMulTrans(rx, at.y())
	p.a.AddMul(ry, at.x())
	if p.quadratic {
		clear(at.px)
		p.p.AddMulSym(at.px, at.x())
		dense.Axpy(1, at.px, rx)
	}
}
