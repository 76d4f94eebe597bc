package local

import (
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// Gains returns for each stage a feedback from the model's state to the inputs, which keeps
// a run near t. Row i is for the value of input i that acts leads[i] stages later, and spans
// weigh the states. The gains are zero if time runs out.
func (s *Solver) Gains(t *ocp.Trajectory, leads []int, spans []float64) []dense.Matrix {
	gains := make([]dense.Matrix, len(t.Points))
	for k := range gains {
		gains[k] = dense.New(len(leads), len(spans))
	}
	if !s.steer(t) {
		return gains
	}
	// An input that acts later answers to the error that the present one will have grown into.
	n, carried := len(spans), make([]float64, len(spans))
	for k, gain := range gains {
		for i, lead := range leads {
			if k+lead >= len(gains) || s.abandon(float64(lead*n*n)/1000) {
				continue
			}
			copy(gain.Row(i), s.policy.gains[k+lead].Row(i))
			for _, at := range slices.Backward(t.Points[k : k+lead]) {
				dense.MulVec(dense.Trans, 1, at.Jacobian.Slice(0, n, 0, n), gain.Row(i), 0, carried)
				copy(gain.Row(i), carried)
			}
		}
	}
	if slices.Max(leads) > 0 || len(s.problem.Layout.Memory) > len(leads) {
		share := s.bestShare(t, gains, leads, spans)
		for _, gain := range gains {
			dense.Scale(share, gain.Data)
		}
	}
	return gains
}

// steer sets the policy's gains to act on the model's state alone, with the memory taken
// as fixed. An input that is at a limit of its box gets none.
func (s *Solver) steer(t *ocp.Trajectory) bool {
	const near = 1e-9
	q, m := s.quick, settings{scale: s.scale(t.Cost), damping: 1e-3, forFeedback: true}
	n, nx := q.problem.ModelStates(), q.problem.NX
	held, slopes := make([]bool, q.problem.NU), make([]float64, q.problem.MaxRows())
	q.curvature.Zero()
	clear(q.follows)
	for k := len(t.Points) - 1; k >= 0; k-- {
		at, box := &t.Points[k], q.limits.boxes[k]
		q.pullCurvature(at)
		q.addPenalties(&q.problem.Stages[k], at, slopes, m)
		for i, u := range at.S[nx:] {
			held[i] = min(u-box.Lo[i], box.Hi[i]-u) <= near*q.limits.size(k, i, u)
			q.hessian.Row(nx + i)[nx+i] += m.stiffness(q.limits, k, i, u)
		}
		if !q.qp.Hold(q.byInput(), held) || !s.goOn() {
			return false
		}
		q.eliminate(k)
		q.curvature.Slice(n, nx, 0, nx).Zero()
		q.curvature.Slice(0, n, n, nx).Zero()
	}
	return true
}

// bestShare returns the share of the gains that keeps a run nearest to t. The state does not
// show the corrections that are still on their way, so the whole gains would repeat them.
func (s *Solver) bestShare(t *ocp.Trajectory, gains []dense.Matrix, leads []int, spans []float64) (best float64) {
	const ratio, smallest = 0.8, 0.01
	least := s.straying(t, gains, 0, leads, spans)
	for share := 1.0; share > smallest && !s.abandon(s.runWork*float64(len(gains))); share *= ratio {
		if straying := s.straying(t, gains, share, leads, spans); straying < least || math.IsNaN(least) {
			best, least = share, straying
		}
	}
	return best
}

// straying measures how slowly an error of the first state dies out under a share of the
// gains, in the model linearised about t. It sums the logarithm of the error over the stages.
func (s *Solver) straying(t *ocp.Trajectory, gains []dense.Matrix, share float64, leads []int, spans []float64) (total float64) {
	const gone = 1e-20 // a squared error, in spans
	change, next := make([]float64, s.problem.NS()), make([]float64, s.problem.NX)
	for j, span := range spans {
		change[j] = span * math.Sin(float64(j+1)) // a direction with no pattern
	}
	sent := dense.New(len(gains)+slices.Max(leads), s.problem.NU) // by the stage at which they act
	for k, gain := range gains {
		for i, lead := range leads {
			sent.Set(k+lead, i, share*dense.Dot(gain.Row(i), change[:len(spans)]))
		}
		copy(change[len(next):], sent.Row(k))
		s.policy.push(next, &t.Points[k], change)
		copy(change, next)
		squares := gone
		for j, span := range spans {
			squares += change[j] * change[j] / (span * span)
		}
		total += math.Log(squares)
	}
	return total
}
