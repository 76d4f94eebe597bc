package ipm

import (
	"cmp"
	"context"
	"math"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/memory"
	"github.com/reins/reins/internal/dense"
)

// solver is one run of the interior-point method.
type solver struct {
	job          // whose source and units are those after the substitution
	substitution *substitution
	p            *problem

	at     iterate
	cones  []cone
	blocks *psdCones
	degree int
	newton *newton

	iterationCost  float64 // in nanoseconds, roughly
	correctorShare float64 // the cost of a corrector over that of an iteration
	correctorRest  int     // iterations before another extra one is tried
	centring       centring
	shortSteps     int // in a row, on a side that is still infeasible

	yardsticks      yardsticks
	defectTolerance float64        // the residual that refinement need not beat
	allowed         []float64      // the defect in each equation that needs no refinement
	longest         sides[float64] // the steps that the cones are shortening
	last            lastStep
	best            record
	accepted        *conic.Solution // a point that passed the check, while the run seeks more digits
	acceptedAt      int
	passed          progress // of the last point that passed the check
	iterations      int
}

// setUp presolves and analyses the problem, and allocates all that the
// iterations need if it fits in memory.
func (s *solver) setUp(ctx context.Context, how approach) error {
	kept := s.kept
	s.units = cmp.Or(how.pointUnits, s.units)
	if !how.otherUnits {
		s.substitution, s.source, s.units = substitute(s.source, s.units)
	}
	p := presolve(s.source, s.units, how)
	s.p = p
	s.clock.charge(presolvePhase)

	variables, size := len(p.q), len(p.q)+len(p.b)
	s.at = iterate{
		variables: variables, tau: 1,
		w: make([]float64, size), a: make([]float64, size), r: make([]float64, size), activity: make([]float64, size), px: make([]float64, variables),
	}
	s.best.checked, s.defectTolerance = -1, s.tolerance
	s.last.w, s.allowed = make([]float64, size), make([]float64, size)
	s.yardsticks = newYardsticks(p, s.source.OwnFloor())
	pattern := newKKTPattern(p)
	s.addVectorCones(pattern)
	s.blocks = planPSDCones(ctx, s.on, p, pattern)
	kept.update(ctx, pattern.Pattern)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := memory.Fits(s.blocks.bytes()+solutionBytes(s.source)+kept.symbolic.Bytes(s.on.Team().Size()), s.memoryLimit); err != nil {
		return err
	}
	if len(p.blocks) > 0 {
		s.blocks.start(s.at.w)
		s.cones = append(s.cones, s.blocks)
	}
	for _, c := range s.cones {
		s.degree += c.degree()
	}
	s.newton = newNewton(p, &s.at, s.cones, newKKT(s.on, pattern, kept))
	s.estimateCosts(kept.symbolic)
	s.clock.charge(analysisPhase)
	return ctx.Err()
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
	if len(p.cones.SOC) > 0 {
		rows, at, b := take(p.cones.ExpStart() - next)
		s.cones = append(s.cones, newSecondOrder(rows, at, b, p.cones.SOC, pattern))
	}
	if count := p.cones.Exp + len(p.cones.Power); count > 0 {
		rows, at, b := take(3 * count)
		s.cones = append(s.cones, newNonsymmetric(rows, at, b, p.cones, pattern))
	}
	if next < len(p.b) {
		s.cones = append(s.cones, newOrthant(take(len(p.b)-next)))
	}
}

// run iterates until the host's check accepts an answer or progress ends.
func (s *solver) run(ctx context.Context) *conic.Solution {
	if rows := s.onlyOrthant(); rows != nil {
		s.startFromLeastSquares(ctx, rows)
	}
	var steps sides[float64]
	for ; ; s.iterations++ {
		s.measure()
		now := s.assess()
		s.log.iteration(s, now, steps)
		idle := s.track(now)
		if now.disturbed && now.digits > s.tolerance {
			s.tightenDefects()
		}
		if answer := s.answer(now, s.limitsAfter(idle)); answer != nil {
			return answer
		}
		switch {
		case s.stalled(idle):
			return s.stall(now)
		case s.iterations >= s.maxIterations:
			return s.giveUp(conic.StopLimit)
		case ctx.Err() != nil:
			return s.giveUp(backends.StopFor(ctx))
		}
		s.clock.charge(checkPhase)

		if !s.newton.embedded && s.needsEmbedding(now, steps) {
			s.embed()
		}
		s.factorize(ctx)
		if ctx.Err() != nil {
			return s.giveUp(backends.StopFor(ctx))
		}
		s.newton.plainEta = s.wantedReduction(now)
		steps = s.takeStep(s.nextDirection())
		if ctx.Err() != nil {
			return s.giveUp(backends.StopFor(ctx))
		}
		if steps.primal == 0 {
			return s.stall(now)
		}
		s.clock.charge(stepPhase)
	}
}

// onlyOrthant returns the inequalities of an LP or QP, and nil for any other problem.
func (s *solver) onlyOrthant() *orthant {
	if len(s.cones) != 1 {
		return nil
	}
	rows, _ := s.cones[0].(*orthant)
	return rows
}

func (s *solver) factorize(ctx context.Context) {
	s.newton.kkt.measureUnits(&s.at, s.p.headroom)
	s.newton.kkt.adjusted = false
	for retry := true; retry && ctx.Err() == nil; {
		s.newton.assemble()
		s.clock.charge(assemblyPhase)
		retry = s.newton.kkt.factorize()
		s.clock.charge(factorPhase)
	}
}

func (s *solver) stall(now progress) *conic.Solution {
	if answer := s.answer(now, limits{point: farFromAnswer, digits: math.Inf(1), ray: 1e-4, anyRay: true}); answer != nil {
		return answer
	}
	return s.giveUp(conic.StopStalled)
}

func (s *solver) mu() float64 { return s.at.complementarity / float64(max(s.degree, 1)) }

// measure computes the residuals at the current point.
func (s *solver) measure() {
	at, p := &s.at, s.p
	clear(at.a)
	at.complementarity, at.blockMeasures = at.tau*at.kappa, blockMeasures{}
	for _, c := range s.cones {
		c.measure(at)
	}
	rx, ry := at.r[:at.variables], at.r[at.variables:]
	dense.Combine2(rx, at.tau, p.q, -1, at.a[:at.variables])
	dense.Combine2(ry, -at.tau, p.b, -1, at.a[at.variables:])
	for i, v := range at.r {
		at.activity[i] = max(math.Abs(v), math.Abs(at.a[i]))
	}
	at.addProducts(&p.a)
	if p.quadratic {
		clear(at.px)
		p.p.AddMulSym(at.px, at.x())
		for j, v := range at.px {
			rx[j] += v
			at.activity[j] += math.Abs(v)
		}
	}
}

// addProducts adds (A'y, Ax) to r, and its terms to the activities.
func (at *iterate) addProducts(a *conic.Columns) {
	y := at.y()
	ry, rowActivity := at.r[at.variables:][:len(y)], at.activity[at.variables:][:len(y)]
	index, value, k := a.Index, a.Value[:len(a.Index)], 0
	for j, x := range at.x() {
		sum, activity := 0.0, 0.0
		for end := int(a.Start[j+1]); k < end; k++ {
			i := index[k]
			down, across := value[k]*y[i], value[k]*x
			sum += down
			activity += math.Abs(down)
			ry[i] += across
			rowActivity[i] += math.Abs(across)
		}
		at.r[j] += sum
		at.activity[j] += activity
	}
}
