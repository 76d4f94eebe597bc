package ipm

import (
	"math"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// progress rates a point against the yardsticks. These cheap measures decide
// when to ask conic.Check, which alone decides the outcome.
type progress struct {
	objective sides[float64]
	residual  sides[float64] // over the yardsticks
	gap       float64        // relative to the objectives, or to its yardstick
	floor     float64        // that yardstick
	doubt     float64        // the gap, or what the residuals may add to it
	disturbed bool           // whether residuals within the tolerance are most of it
	digits    float64        // the doubt relative to the objectives, even very small ones
	ray       sides[float64] // the error of the side's variables as a ray
}

func (p progress) worst() float64 {
	worst := max(p.residual.primal, p.residual.dual, p.gap)
	if math.IsNaN(worst) {
		return math.Inf(1)
	}
	return worst
}

// rank orders points by their worst error and, within the tolerance, by the
// doubt in their objective.
func (p progress) rank(tolerance float64) float64 {
	if p.worst() > tolerance {
		return p.worst()
	}
	return tolerance * min(p.doubt/conic.MaxMagnitude, 1)
}

// refutes reports whether p, by being more nearly feasible at a far better
// objective, shows that an earlier point only seemed to be near the optimum.
func (p progress) refutes(earlier progress) bool {
	margin := 10 * earlier.worst() * max(earlier.floor, math.Abs(earlier.objective.primal))
	return p.residual.primal <= earlier.residual.primal && p.objective.primal < earlier.objective.dual-margin ||
		p.residual.dual <= earlier.residual.dual && p.objective.dual > earlier.objective.primal+margin
}

// finestObjective returns the size down to which the solver seeks an optimum to
// the full relative tolerance, although the check would take it for zero. An
// optimum that is plainly not zero is sought down to the rounding of its terms.
func (s *solver) finestObjective(floor, terms float64, nonzero bool) float64 {
	const tinyIteration = 2e4 // nanoseconds
	share := 1e-4             // of the objective's unit
	switch {
	case !s.p.priced:
		return floor
	case nonzero && (len(s.p.blocks) == 0 || s.iterationCost < tinyIteration):
		share = 0
	case s.iterationCost < tinyIteration:
		share = 1e-12
	case s.source.Class() == conic.LP: // its last iterations gain many digits each
		share = 1e-8
	}
	return min(floor, max(share*s.yardsticks.objective, 1e-7*(terms+math.Abs(s.source.Constant))))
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
	size := min(math.Abs(now.objective.primal), math.Abs(now.objective.dual))
	now.floor = s.yardsticks.objective / 100
	terms := units * (at.costTerms(p.q)/at.tau + quadratic)
	if p.priced {
		now.floor = conic.ObjectiveFloor(s.yardsticks.objective, terms)
	}
	now.gap = gap / max(now.floor, size)
	disturbance := at.disturbance()
	now.doubt = max(gap, units*disturbance/(at.tau*at.tau))
	now.digits = now.doubt / max(s.finestObjective(now.floor, terms, size > 10*now.doubt), size)

	residual := s.yardsticks.update(at)
	now.residual.primal = max(residual.primal, at.blockResidual.primal/at.tau)
	now.residual.dual = max(residual.dual, at.blockResidual.dual/at.tau)
	now.disturbed = disturbance > at.complementarity && max(now.residual.primal, now.residual.dual) < s.tolerance

	now.ray = sides[float64]{math.Inf(1), math.Inf(1)}
	if cost.primal < 0 {
		violation := max(dense.MaxNorm(at.px), at.blockShift.primal)
		for i, b := range p.b {
			raise(&violation, at.r[v+i]+at.tau*b)
		}
		now.ray.primal = rayError(violation, -cost.primal, max(dense.MaxNorm(at.x()), at.blockSize.primal))
	}
	if cost.dual < 0 {
		violation := at.blockShift.dual
		for j, q := range p.q {
			raise(&violation, at.r[j]-at.px[j]-at.tau*q)
		}
		now.ray.dual = rayError(violation, -cost.dual, max(dense.MaxNorm(at.y()), at.blockSize.dual))
	}
	return now
}

// rayError measures a ray's violation against its descent or, within reason, its
// size: a problem that is barely infeasible has a small descent at best.
func rayError(violation, descent, size float64) float64 {
	const mostSize = 1e3 // times the descent
	return max(violation/max(descent, min(size, mostSize*descent)), rounding)
}
