package local

import (
	"math"

	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// descent is the state of one solve.
type descent struct {
	careful   bool    // the quick way will not do
	bounded   bool    // there are inequalities that only the careful way is sure to get right
	damping   float64 // shortens the steps
	hardPrice float64 // of a unit of violation, in the linearised problem
	weight    float64 // of a unit of violation, when runs are compared
	saving    float64 // that the last step promised
}

// Solve improves the plan until a step would save less than the given share of
// its cost, or until the deadline or the end of the budget.
func (s *Solver) Solve(deadline ocp.Deadline, tolerance float64) {
	const (
		maxSteps   = 200
		sureSteps  = 2 // are taken whatever the budget
		maxDamping = 1e4
		nearTie    = 1e-7
	)
	if !ocp.Finite(s.now.Cost) {
		return
	}
	d := &s.descent
	s.classify()
	for step := range maxSteps {
		if deadline.Passed() || step >= sureSteps && s.Work > s.Budget {
			break
		}
		needed, ok := s.propose(deadline, tolerance)
		if ok && !needed {
			if !d.careful {
				s.steered = s.now.Cost
			}
			break
		}
		length := 0.0
		if ok {
			length = s.search()
		}
		if !d.careful && d.bounded && (length < 0.3 || s.trial.Violation > s.now.Violation) {
			d.careful = true
			continue
		}
		if length == 0 && d.damping >= maxDamping*d.reach() {
			break
		}
		d.adapt(length)
		if length == 0 {
			continue
		}
		s.now, s.trial = s.trial, s.now
		if s.now.Better(s.Best) {
			s.Best.CopyFrom(s.now)
		}
	}
	// The last iterate has the best multipliers, so it wins a near tie.
	if s.now.Violation <= s.Best.Violation*(1+nearTie) && (!s.now.Feasible() || s.now.Cost <= s.Best.Cost+nearTie*s.problem.Size(s.Best.Cost)) {
		s.Best.CopyFrom(s.now)
	} else {
		s.steered = math.NaN()
		s.pass(s.Best, settings{scale: s.scale(s.Best.Cost)})
	}
}

// classify chooses the way to begin.
func (s *Solver) classify() {
	d := &s.descent
	*d = descent{bounded: s.policy.limits.onRates, saving: math.Inf(1)}
	for k := range s.problem.Stages {
		for j := range s.problem.Stages[k].Rows {
			row := &s.problem.Stages[k].Rows[j]
			d.bounded = d.bounded || !row.Quadratic()
			d.careful = d.careful || row.Kind == ocp.Sum || row.Kind == ocp.Peak || row.Kind == ocp.Linear
		}
	}
	d.careful = d.careful || !s.now.Feasible()
	if d.bounded && s.careful == nil {
		s.careful = newCareful(s.policy)
	}
}

// reach returns how much further the damping may grow, since the careful way
// applies only its part that does not depend on the curvature.
func (d *descent) reach() float64 {
	if d.careful {
		return 1e3
	}
	return 1
}

// adapt changes the damping after a line search that found the given length, or none.
func (d *descent) adapt(length float64) {
	switch {
	case length == 0:
		d.damping = max(30*d.damping, d.reach()/10, 1)
	case length == 1:
		d.damping /= 8
	case d.careful:
		d.damping = max(2*d.damping/length, 1)
	case length < 0.1:
		d.damping = max(4*d.damping, 0.01)
	}
}

// propose sets the policy for the next step, and reports whether that is worth taking.
func (s *Solver) propose(deadline ocp.Deadline, tolerance float64) (needed, ok bool) {
	const (
		steepness     = 1e7  // of a hard limit, against the cost of a stage
		bestTolerance = 1e-9 // that the interior-point method reaches
		negligible    = 1e-8 // of a stage's cost, for a plan that costs next to nothing
	)
	d := &s.descent
	m := settings{scale: s.scale(s.now.Cost), damping: d.damping}
	enough := max(tolerance*s.problem.Size(s.now.Cost), negligible*s.scale(0))
	if !d.careful {
		d.saving, ok = s.pass(s.now, m)
		return d.saving > enough, ok
	}
	enough = max(enough, bestTolerance*s.problem.Size(s.now.Cost))
	if !s.now.Feasible() { // mending a violation may cost far more than the plan does now
		m.scale = max(m.scale, 1e-3*s.Effort(), d.weight*s.now.Violation/float64(len(s.now.Points)))
		enough = max(enough, bestTolerance*m.scale)
	}
	if d.hardPrice == 0 {
		d.hardPrice = steepness * max(m.scale, s.Effort())
	}
	s.careful.hardPrice = d.hardPrice
	gap := clamp(d.saving/float64(len(s.now.Points)), 1e-4*m.scale, 0.1*m.scale)
	promised, ok := s.careful.improve(s.now, m, gap, enough, func() bool {
		return !s.abandon(3*s.passWork*float64(len(s.now.Points))) && !deadline.Passed()
	})
	if !ok {
		return false, false
	}
	d.weight = min(max(2*promised.steepest, (d.weight+2*promised.steepest)/2), d.hardPrice)
	d.saving = promised.saving + d.weight*(promised.before-promised.left)
	mends := !s.now.Feasible() && promised.left < promised.before/2
	return d.saving > enough+bestTolerance*d.weight*promised.left || mends, true
}

// search looks along the policy for a run that saves a fair share of what the
// local model promises. It returns a length of 0 if there is none.
func (s *Solver) search() (length float64) {
	merit := s.merit(s.now)
	for length = 1; length > 1e-3; length /= 3 {
		if !s.run(length, true) {
			continue
		}
		mended := length == 1 && s.trial.Feasible() && !s.now.Feasible() && !s.Best.Feasible()
		if mended || s.merit(s.trial) < merit-0.05*length*s.descent.saving {
			return length
		}
	}
	return 0
}

// merit returns the cost of t, with a charge for missing the aim of its hard limits.
func (s *Solver) merit(t *ocp.Trajectory) float64 {
	if s.descent.weight == 0 {
		return t.Cost
	}
	missed := 0.0
	for k, stage := range s.problem.Stages {
		for j := range stage.Rows {
			if row := &stage.Rows[j]; row.Kind == ocp.Hard && !row.Exact {
				lo, hi := aim(row)
				value := row.At(&t.Points[k])
				missed += max(0, lo-value, value-hi)
			}
		}
	}
	return t.Cost + s.descent.weight*missed
}
