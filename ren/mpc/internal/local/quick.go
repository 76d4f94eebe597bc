package local

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// quick finds a policy by one Riccati recursion, with a small box QP at each stage.
// It is blind to Hard rows, and takes a parabola for each norm.
type quick struct {
	*policy
	room ocp.Box // for the step of one stage
	row  []float64
}

func newQuick(c *policy) *quick {
	return &quick{policy: c, room: ball.Everything(c.problem.NU), row: make([]float64, c.problem.NS())}
}

// settings are those of one linearised problem.
type settings struct {
	scale   float64 // the cost of a typical stage
	damping float64
	// forFeedback gives every row some curvature, so that the gains steer its signal back.
	forFeedback bool
}

// stiffness returns the curvature that damps input i where the cost is flat or linear.
func (m settings) stiffness(l *limits, k, i int, u float64) float64 {
	size := l.size(k, i, u)
	return (1e-3*m.damping + 1e-12) * m.scale / (size * size)
}

// improve sets the policy that is best for the local model around t, and returns
// the saving that the model promises. It also sets t's slopes and gradients, which
// feedback keeps accurate where the adjoint of an unstable model would not be.
// It asks goOn after each stage.
func (q *quick) improve(t *ocp.Trajectory, m settings, goOn func() bool) (saving float64, ok bool) {
	nx := q.problem.NX
	clear(q.slope)
	q.curvature.Zero()
	for k := len(t.Points) - 1; k >= 0; k-- {
		at := &t.Points[k]
		for i := 0; m.forFeedback && k+1 < len(t.Points) && i < nx; i++ { // the points need not be a run
			dense.Axpy(at.Out[i]-t.Points[k+1].S[i], q.curvature.Row(i), q.slope)
		}
		q.pullSlope(at)
		q.pullCurvature(at)
		q.addPenalties(&q.problem.Stages[k], at, t.Slopes[k], m)
		stageSaving, ok := q.chooseStep(k, at.S, m)
		if !ok || !goOn() {
			return 0, false
		}
		saving += stageSaving
		copy(at.Gradient[nx:], q.gradient[nx:])
		q.takeStep(k)
		for i, follows := range q.follows {
			if follows {
				setRateSlope(&q.problem.Stages[k], t.Slopes[k], nx+i, -q.gradient[nx+i])
				at.Gradient[nx+i] = 0
			}
		}
		q.eliminate(k)
		q.eliminateSlope(k)
		copy(at.Gradient, q.slope)
	}
	return saving, ocp.Finite(saving)
}

// addPenalties adds the derivatives of a stage's cost, and sets the slopes of its rows.
func (q *quick) addPenalties(stage *ocp.Stage, at *ocp.Point, slopes []float64, m settings) {
	for _, penalty := range stage.Penalties {
		peak := penalty.From
		for j := penalty.From; j < penalty.To; j++ {
			slopes[j] = stage.Rows[j].Excess(stage.Rows[j].At(at))
			if math.Abs(slopes[j]) > math.Abs(slopes[peak]) {
				peak = j
			}
		}
		for j := penalty.From; j < penalty.To; j++ {
			row, curvature := &stage.Rows[j], 0.0
			excess := slopes[j]
			switch row.Kind {
			case ocp.Square:
				if excess != 0 || row.Quadratic() {
					curvature = 1
				}
			case ocp.Hard:
				slopes[j] = 0
				if m.forFeedback && !row.Exact {
					curvature = m.scale
				}
			case ocp.Linear:
				slopes[j], curvature = 1, 1/max(math.Abs(excess), m.scale)
			default:
				slopes[j], curvature = 0, 1/max(math.Abs(excess), m.scale)
				if excess != 0 && (row.Kind == ocp.Sum || j == peak) {
					slopes[j] = math.Copysign(1, excess)
				}
			}
			if curvature > 0 {
				row.Gradient(q.row, at)
				dense.Axpy(slopes[j], q.row, q.gradient)
				q.addSquare(curvature, q.row)
			}
		}
	}
}

// chooseStep minimises the model of stage k over its input, with the state as it is.
func (q *quick) chooseStep(k int, s []float64, m settings) (saving float64, ok bool) {
	nx, byInput, step := q.problem.NX, q.byInput(), q.steps.Row(k)
	for i, u := range s[nx:] {
		lo, hi := q.limits.at(k, i, s)
		q.room.Lo[i], q.room.Hi[i] = lo-u, hi-u
		byInput.Row(i)[i] += (m.damping+1e-12)*byInput.At(i, i) + m.stiffness(q.limits, k, i, u)
	}
	if !q.qp.Solve(byInput, q.gradient[nx:], q.room) {
		return 0, false
	}
	copy(step, q.qp.X)
	for i, u := range s[nx:] {
		saving -= step[i] * (q.gradient[nx+i] + dense.Dot(byInput.Row(i), step)/2)
		atBox := step[i] == q.limits.boxes[k].Lo[i]-u || step[i] == q.limits.boxes[k].Hi[i]-u
		q.follows[i] = q.limits.onRates && q.qp.Held(i) && (!atBox || q.limits.tied(k, i))
	}
	return saving, true
}

// takeStep moves the gradient of stage k to the end of its step.
func (q *quick) takeStep(k int) {
	for i, step := range q.steps.Row(k) {
		dense.Axpy(step, q.hessian.Row(q.problem.NX+i), q.gradient)
	}
}
