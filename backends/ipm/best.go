package ipm

import (
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

const (
	notableProgress = 0.6
	farFromAnswer   = 1e-2
	farthest        = 1e-20 // τ over the iterate, beyond which no solution is sought
	mostFailures    = 12    // of the check
	patience        = 8     // idle iterations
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
	error      float64
	iteration  int
	saved      point
	checked    int     // the last iteration whose point failed the check
	checkError float64 // its error there
	failures   int     // of the check, at any point

	marks    [2]float64 // the error as a point and as a ray, when each last fell notably
	embedded float64    // the same for the error in the embedding's own equations
	moved    int        // when that last fell
	improved int        // the last iteration that made progress
}

// checkedError returns the error of the best point, by the check if that has seen it.
func (r *record) checkedError() float64 {
	if r.checked == r.iteration {
		return r.checkError
	}
	return r.error
}

// track records the best point, and returns the number of iterations since the
// last real progress. Far from any answer, every iteration counts as progress.
func (s *solver) track(now progress) (idle int) {
	best := &s.best
	// A centred point has better variables, even at a slightly larger error.
	centred := s.centring.active && s.centring.final && now.worst() <= max(best.error, 3*s.tolerance)
	fresh := s.iterations == 0 || centred || now.refutes(best.progress)
	rank := now.rank(s.tolerance)
	if fresh || rank < best.rank(s.tolerance) {
		best.progress, best.error, best.iteration = now, now.worst(), s.iterations
	} else if best.iteration == s.iterations-1 {
		s.savePrevious()
	}
	ray := min(now.ray.primal, now.ray.dual)
	for kind, value := range [...]float64{rank, ray} {
		if fresh || value < notableProgress*best.marks[kind] {
			best.marks[kind], best.improved = value, s.iterations
		}
	}
	if min(best.error, ray) > farFromAnswer || s.centring.active {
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
	pause := 2
	if s.onlyOrthant() != nil { // which can crawl for long without losing digits
		pause = patience
	}
	travelling := s.newton.embedded && s.iterations-s.best.moved < pause && s.best.error > conic.Leeway*s.tolerance &&
		s.at.tau > farthest*dense.MaxNorm(s.at.w)
	overflowing := s.degree > 0 && !(s.at.complementarity > 1e-80 && s.at.complementarity < 1e40)
	// A run that is still far off leaves half of the iterations to another start.
	lost := s.iterations >= defaultMaxIterations/2 && s.best.checkedError() > farFromAnswer
	return idle >= patience && !travelling || lost || overflowing || s.best.failures >= mostFailures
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

// giveUp returns a point that has passed the check, or else the best, with no claim about it.
func (s *solver) giveUp(stop conic.Stop) *conic.Solution {
	if s.accepted != nil {
		s.accepted.Stop = conic.StopConverged
		return s.accepted
	}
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
