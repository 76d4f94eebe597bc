package ipm

import (
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

const (
	notableProgress = 0.6
	farFromAnswer   = 1e-2
	patience        = 8 // idle iterations
)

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
	if embedded := max(s.mu(), dense.MaxNorm(s.at.r)); s.iterations == 0 || embedded < notableProgress*best.embedded {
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
