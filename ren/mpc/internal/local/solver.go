package local

import (
	"math"
	"time"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// Solver holds one plan and improves it, on one goroutine.
type Solver struct {
	// Best is the best trajectory met since the last start.
	Best *ocp.Trajectory
	// Work counts all that was done so far, in about microseconds. Once it is past
	// Budget, a solve stops after its first steps.
	Work, Budget float64

	problem    *ocp.Problem
	stepper    *ocp.Stepper
	now, trial *ocp.Trajectory
	policy     *policy
	quick      *quick
	careful    *careful // nil if the problem never needs it
	excess     []float64
	descent    descent
	steered    float64 // the cost of the plan that the policy was last found for, or NaN

	runWork, passWork float64 // of a stage
	deadline          ocp.Deadline
	unwatched         float64   // the work since the deadline was last looked at
	overdueSince      time.Time // when it was first seen to have passed
}

// New returns a solver for p, whose start, boxes and rows may change between solves.
func New(p *ocp.Problem) *Solver {
	nz, ns, n := float64(p.NZ), float64(p.NS()), float64(p.ModelStates())
	s := &Solver{
		Best: p.NewTrajectory(), Budget: math.Inf(1), steered: math.NaN(),
		problem: p, stepper: p.NewStepper(), now: p.NewTrajectory(), trial: p.NewTrajectory(),
		policy: newPolicy(p), excess: make([]float64, p.MaxRows()),
		runWork: 0.4 + ns*n/100 + nz*nz*(1+nz/100)/100, passWork: 0.5 + ns/20 + ns*ns*(2+n)/8000,
	}
	s.quick = newQuick(s.policy)
	return s
}

// Watch makes the starts and the replay give up soon after a deadline, which matters
// where one run of the model takes long. A start that gives up has no finite cost.
func (s *Solver) Watch(deadline ocp.Deadline) { s.deadline, s.overdueSince = deadline, time.Time{} }

// abandon counts some work, and reports whether the deadline is long past.
func (s *Solver) abandon(work float64) bool {
	const (
		interval = 2000
		grace    = 200 * time.Millisecond // in which a late step still follows its last plan
	)
	s.Work, s.unwatched = s.Work+work, s.unwatched+work
	if s.overdueSince.IsZero() {
		if s.unwatched < interval || s.deadline.Context == nil {
			return false
		}
		s.unwatched = 0
		if !s.deadline.Passed() {
			return false
		}
		s.overdueSince = time.Now()
	}
	return time.Since(s.overdueSince) > grace
}

// Start begins from the given inputs, one row for each stage.
func (s *Solver) Start(inputs dense.Matrix) {
	s.forget()
	for k := range s.now.Points {
		copy(s.now.Points[k].S[s.problem.NX:], inputs.Row(k))
	}
	s.begin(0)
}

// StartNear begins from the run that is best for the model linearised at the
// given points (x, u), one row for each stage, which need not be a run themselves.
// Its feedback keeps an unstable model near them over a long horizon.
func (s *Solver) StartNear(points dense.Matrix) {
	s.forget()
	for k := 0; k < len(s.now.Points) && !s.abandon(s.runWork); k++ {
		at := &s.now.Points[k]
		copy(at.S, points.Row(k))
		s.policy.limits.enforce(k, at.S)
		if s.stepper.Evaluate(at) {
			s.stepper.Differentiate(at)
		}
	}
	s.stabilise(s.price(s.now))
	s.begin(1)
}

// StartShifted begins from a plan that was made the given number of steps ago.
func (s *Solver) StartShifted(last *ocp.Trajectory, steps int) {
	s.policy.limits.update()
	for k := range s.now.Points {
		s.now.Points[k].CopyFrom(&last.Points[min(k+steps, len(last.Points)-1)])
	}
	if steps == 1 && s.steered == last.Cost {
		s.policy.shift()
	} else {
		s.stabilise(last.Cost)
	}
	s.begin(0)
}

// stabilise finds a policy around s.now, whose cost is about as given.
func (s *Solver) stabilise(cost float64) {
	if _, ok := s.pass(s.now, settings{scale: s.scale(cost), forFeedback: true}); !ok {
		s.policy.clear()
	}
}

// pass finds a policy around t in the quick way.
func (s *Solver) pass(t *ocp.Trajectory, m settings) (saving float64, ok bool) {
	return s.quick.improve(t, m, s.goOn)
}

func (s *Solver) forget() {
	s.stepper.Reset()
	s.policy.clear()
	s.policy.limits.update()
	for k := range s.now.Points {
		clear(s.now.Points[k].V)
	}
}

// begin makes the first run, by following the policy around s.now.
func (s *Solver) begin(length float64) {
	s.steered = math.NaN()
	s.run(length, true)
	s.now, s.trial = s.trial, s.now
	s.Best.CopyFrom(s.now)
}

// Replay sets t to its own run by a fresh evaluator, to the last digit. An
// unstable model magnifies the rounding by which a warm-started run differs, so
// the inputs are corrected by feedback on the way. If it is abandoned, t stays.
func (s *Solver) Replay(t *ocp.Trajectory) {
	s.forget()
	s.now.CopyFrom(t)
	s.stabilise(t.Cost)
	if s.run(0, false) || !s.abandon(0) {
		t.CopyFrom(s.trial)
	}
}

// goOn counts a stage of a Riccati recursion, and reports whether there is time for more.
func (s *Solver) goOn() bool { return !s.abandon(s.passWork) }

// run sets s.trial to the run that follows the policy around s.now, and reports
// whether it stayed finite. Only a warm run has Jacobians.
func (s *Solver) run(length float64, warm bool) bool {
	p, t := s.problem, s.trial
	x := p.X0
	for k := range t.Points {
		at, around := &t.Points[k], &s.now.Points[k]
		copy(at.S, x)
		s.policy.apply(k, at.S, around.S, length)
		if warm {
			s.stepper.WarmStart(around.V)
		}
		if s.abandon(s.runWork) || !s.stepper.Evaluate(at) {
			t.Cost, t.Violation = math.Inf(1), math.Inf(1)
			return false
		}
		if warm {
			s.stepper.Differentiate(at)
		}
		x = at.Out[:p.NX]
	}
	return ocp.Finite(s.price(t))
}

// price sets and returns the cost of t.
func (s *Solver) price(t *ocp.Trajectory) float64 {
	t.Cost, t.Violation = 0, 0
	for k := range t.Points {
		cost, violation := s.problem.Stages[k].PriceAt(&t.Points[k], s.excess)
		t.Cost, t.Violation = t.Cost+cost, t.Violation+violation
	}
	if !ocp.Finite(t.Cost + t.Violation) {
		t.Cost, t.Violation = math.Inf(1), math.Inf(1)
	}
	return t.Cost
}

// scale returns the cost of a typical stage of a plan with the given cost.
func (s *Solver) scale(cost float64) float64 {
	const leastShare = 1e-12
	if !ocp.Finite(cost) {
		cost = 0
	}
	if scale := max(s.problem.Size(cost)/float64(len(s.problem.Stages)), leastShare*s.Effort()); scale > 0 {
		return scale
	}
	return 1
}

// Effort returns what the last stage charges for moving the inputs over their spans.
// It is a unit of cost for a plan that costs nothing.
func (s *Solver) Effort() (cost float64) {
	p := s.problem
	for _, row := range p.Stages[len(p.Stages)-1].Rows {
		reach := 0.0
		for i, span := range p.Spans {
			reach += math.Abs(row.S[p.NX+i]) * span
		}
		if row.Kind == ocp.Square {
			cost += reach * reach / 2
		} else if row.Kind != ocp.Hard {
			cost += reach
		}
	}
	return cost
}
