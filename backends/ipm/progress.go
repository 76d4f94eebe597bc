package ipm

import (
	"cmp"
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

const (
	notableProgress = 0.6
	farFromAnswer   = 1e-2
	patience        = 8 // idle iterations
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
	raise(&norm.dual, min(maxNorm(s.source.P.Value), 1))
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

// answer returns a point or ray that conic.Check accepts, if there is one with
// an error of at most limit. A point comes first.
func (s *solver) answer(now progress, limit float64) *conic.Solution {
	// A loose tolerance asks for a rough optimum, never for a rough proof.
	rayLimit := limit * min(1, conic.DefaultTolerance/s.tolerance)
	for _, try := range [...]struct {
		claim conic.Status
		near  bool
		point func(*solver) point
	}{
		{conic.Optimal, s.best.error <= limit && s.best.checked != s.best.iteration, (*solver).bestPoint},
		{conic.Infeasible, now.ray.dual <= rayLimit, (*solver).current},
		{conic.Unbounded, now.ray.primal <= rayLimit, (*solver).current},
	} {
		if !try.near {
			continue
		}
		solution := s.postsolve(try.point(s), try.claim)
		if conic.Check(s.source, solution, s.tolerance).Status == try.claim {
			solution.Stop = conic.StopConverged
			return solution
		}
		if try.claim == conic.Optimal {
			s.best.checked = s.best.iteration
		}
	}
	return nil
}

// giveUp returns the best point, with no claim about it.
func (s *solver) giveUp(stop conic.Stop) *conic.Solution {
	solution := s.postsolve(s.bestPoint(), conic.Unknown)
	solution.Stop = stop
	return solution
}

func (s *solver) bestPoint() point {
	if s.best.iteration == s.iterations {
		return s.current()
	}
	return s.best.saved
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

// record is the point with the least error. It is copied only when a step
// leads to a worse one, which most runs never see.
type record struct {
	progress
	error     float64
	iteration int
	saved     point
	checked   int // the last iteration whose point failed the check

	marks    [2]float64 // the error as a point and as a ray, when each last fell notably
	embedded float64    // the same for the error in the embedding's own equations
	moved    int        // when that last fell
	improved int        // the last iteration that made progress
}

// track records the best point, and returns the number of iterations since the
// last real progress. Far from any answer, every iteration counts as progress.
func (s *solver) track(now progress) (idle int) {
	best := &s.best
	fresh := s.iterations == 0 || now.refutes(best.progress)
	if fresh || now.worst() < best.error {
		best.progress, best.error, best.iteration = now, now.worst(), s.iterations
	} else if best.iteration == s.iterations-1 {
		s.savePrevious()
	}
	ray := min(now.ray.primal, now.ray.dual)
	for kind, value := range [...]float64{now.worst(), ray} {
		if fresh || value < notableProgress*best.marks[kind] {
			best.marks[kind], best.improved = value, s.iterations
		}
	}
	if min(best.error, ray) > farFromAnswer {
		best.improved = s.iterations
	}
	if embedded := max(s.mu(), maxNorm(s.at.r)); s.iterations == 0 || embedded < notableProgress*best.embedded {
		best.embedded, best.moved = embedded, s.iterations
	}
	return s.iterations - best.improved
}

// stalled reports whether to stop after so many idle iterations. Errors rise
// for a while on the way to a very large solution, so the run goes on while the
// embedding's own equations keep converging.
func (s *solver) stalled(idle int) bool {
	travelling := s.newton.embedded && s.iterations-s.best.moved < 2 && s.best.error > conic.Leeway*s.tolerance
	return idle >= patience && !travelling || s.degree > 0 && !(s.at.complementarity > 1e-40)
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
