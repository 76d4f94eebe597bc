package ipm

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// progress rates a point in the original's units. These cheap measures decide
// when to ask conic.Check, which alone decides the outcome.
type progress struct {
	objective sides[float64]
	residual  sides[float64] // relative to the largest constant
	gap       float64        // relative to the objectives
	ray       sides[float64] // the error of the side's variables as a ray
}

func (p progress) worst() float64 {
	worst := max(p.residual.primal, p.residual.dual, p.gap)
	if math.IsNaN(worst) {
		return math.Inf(1)
	}
	return worst
}

func (s *solver) measureConstants() {
	p, norm := s.p, &s.constantNorm
	norm.primal = p.scale.primal * unscaledNorm(p.b, p.scale.w[len(p.q):])
	norm.dual = p.scale.dual * unscaledNorm(p.q, p.scale.w)
	for _, t := range []struct {
		blocks []conic.Block
		norm   *float64
	}{{s.source.LMIs, &norm.primal}, {s.source.PSD, &norm.dual}} {
		for i := range t.blocks {
			for _, term := range t.blocks[i].Const {
				raise(t.norm, term.Coef)
			}
		}
	}
}

func (s *solver) assess() progress {
	at, p, scale := &s.at, s.p, &s.p.scale
	v, units := at.variables, scale.primal*scale.dual
	quadratic := dense.Dot(at.x(), at.px) / (2 * at.tau * at.tau)
	cost := sides[float64]{dense.Dot(p.q, at.x()) + at.blockCost.primal, dense.Dot(p.b, at.y()) + at.blockCost.dual}

	var now progress
	now.objective.primal = s.source.Constant + units*(cost.primal/at.tau+quadratic)
	now.objective.dual = s.source.Constant - units*(cost.dual/at.tau+quadratic)
	gap := max(math.Abs(now.objective.primal-now.objective.dual), units*(at.complementarity/at.tau-at.kappa)/at.tau)
	now.gap = gap / max(min(1, units), min(math.Abs(now.objective.primal), math.Abs(now.objective.dual)))

	residual := sides[float64]{
		max(scale.primal*unscaledNorm(at.r[v:], scale.w[v:]), at.blockResidual.primal),
		max(scale.dual*unscaledNorm(at.r[:v], scale.w), at.blockResidual.dual),
	}
	now.residual.primal = residual.primal / (at.tau * (1 + s.constantNorm.primal))
	now.residual.dual = residual.dual / (at.tau * (1 + max(s.constantNorm.dual, scale.dual*unscaledNorm(at.px, scale.w)/at.tau)))

	now.ray = sides[float64]{math.Inf(1), math.Inf(1)}
	if cost.primal < 0 {
		violation := max(maxNorm(at.px), at.blockShift.primal)
		for i, b := range p.b {
			raise(&violation, at.r[v+i]+at.tau*b)
		}
		now.ray.primal = violation / -cost.primal
	}
	if cost.dual < 0 {
		violation := at.blockShift.dual
		for j, q := range p.q {
			raise(&violation, at.r[j]-at.px[j]-at.tau*q)
		}
		now.ray.dual = violation / -cost.dual
	}
	return now
}

// answer returns the current point or ray, if conic.Check accepts it.
func (s *solver) answer(now progress) *conic.Solution {
	switch rayTolerance := min(s.tolerance, conic.DefaultTolerance); {
	case now.worst() <= s.tolerance:
		return s.checked(s.current(), conic.Optimal)
	case now.ray.dual <= rayTolerance:
		if answer := s.checked(s.current(), conic.Infeasible); answer != nil || now.ray.primal > rayTolerance {
			return answer
		}
		fallthrough
	case now.ray.primal <= rayTolerance:
		return s.checked(s.current(), conic.Unbounded)
	}
	return nil
}

func (s *solver) checked(at point, claim conic.Status) *conic.Solution {
	solution := s.postsolve(at, claim)
	if conic.Check(s.source, solution, s.tolerance).Status != claim {
		return nil
	}
	solution.Stop = conic.StopConverged
	return solution
}

// giveUp returns the best that can be had from the points so far.
func (s *solver) giveUp(stop conic.Stop) *conic.Solution {
	best := s.best.saved
	if s.best.iteration == s.iterations {
		best = s.current()
	}
	if s.best.error <= conic.Leeway*s.tolerance {
		if answer := s.checked(best, conic.Optimal); answer != nil {
			return answer
		}
	}
	if s.best.merit < s.best.error && stop == conic.StopStalled {
		for _, claim := range []conic.Status{conic.Infeasible, conic.Unbounded} {
			if answer := s.checked(s.current(), claim); answer != nil {
				return answer
			}
		}
	}
	solution := s.postsolve(best, conic.Unknown)
	solution.Stop = stop
	return solution
}

// point is what a solution is made from.
type point struct {
	w           []float64
	tau         float64
	multipliers []dense.Matrix
}

func (s *solver) current() point { return point{s.at.w, s.at.tau, s.blocks.multipliers()} }

// lastStep is enough to recover the point before the current one.
type lastStep struct {
	w   []float64
	tau float64
	d   *direction
	by  sides[move]
}

// bestPoint is the point with the least error. It is copied only when a step
// leads to a worse one, which most runs never see.
type bestPoint struct {
	error     float64
	iteration int
	saved     point

	merit    float64 // the least error of any kind of answer
	improved int     // when that last fell notably
}

// track records the best point, and reports whether progress has ended.
func (s *solver) track(now progress) (stalled bool) {
	best := &s.best
	if s.iterations == 0 || now.worst() < best.error {
		best.error, best.iteration = now.worst(), s.iterations
	} else if best.iteration == s.iterations-1 {
		s.savePrevious()
	}
	merit := min(now.worst(), now.ray.primal, now.ray.dual)
	if s.iterations == 0 || merit < tune("PI", 0.6)*best.merit || best.merit > 1e-2 {
		best.merit, best.improved = merit, s.iterations
	}
	patience := int(tune("PAT", 8))
	if best.error <= conic.Leeway*s.tolerance*tune("PL", 0.3) {
		patience = int(tune("PN", 1))
	}
	return s.iterations-best.improved >= patience || !(s.at.complementarity > 1e-40)
}

func (s *solver) savePrevious() {
	saved := &s.best.saved
	if saved.w == nil {
		saved.w = slices.Clone(s.last.w)
		for _, b := range s.blocks.blocks {
			saved.multipliers = append(saved.multipliers, dense.New(b.Order, b.Order))
		}
	}
	copy(saved.w, s.last.w)
	saved.tau = s.last.tau
	for k, b := range s.blocks.blocks {
		_, by := roles(b.block, &s.last.by)
		back := by.back()
		dense.Combine2(saved.multipliers[k].Data, back.keep, b.x.matrix.Data, back.step, b.op.top(b.shares[s.last.d.slot].dx).Data)
	}
}
