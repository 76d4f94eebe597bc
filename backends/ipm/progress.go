package ipm

import (
	"cmp"
	"math"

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

// refutes reports whether p, by being more nearly feasible at a far better
// objective, shows that an earlier point only seemed to be near the optimum.
func (p progress) refutes(earlier progress) bool {
	margin := 10 * earlier.worst() * max(1, math.Abs(earlier.objective.primal))
	return p.residual.primal <= earlier.residual.primal && p.objective.primal < earlier.objective.dual-margin ||
		p.residual.dual <= earlier.residual.dual && p.objective.dual > earlier.objective.primal+margin
}

func (s *solver) measureConstants() {
	p, norm := s.p, &s.constantNorm
	norm.primal = p.scale.primal * unscaledNorm(p.b, p.scale.w[len(p.q):])
	norm.dual = p.scale.dual * unscaledNorm(p.q, p.scale.w)
	raise(&norm.dual, min(dense.MaxNorm(s.source.P.Value), 1))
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

// yardstick is what a residual is measured against, given the largest constant.
func yardstick(norm float64) float64 { return min(cmp.Or(norm, 1), 1) + norm }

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
	now.residual.primal = residual.primal / (at.tau * yardstick(s.constantNorm.primal))
	now.residual.dual = residual.dual / (at.tau * yardstick(max(s.constantNorm.dual, scale.dual*unscaledNorm(at.px, scale.w)/at.tau)))

	now.ray = sides[float64]{math.Inf(1), math.Inf(1)}
	if cost.primal < 0 {
		violation := max(dense.MaxNorm(at.px), at.blockShift.primal)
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
