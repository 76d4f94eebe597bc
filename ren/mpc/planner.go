package mpc

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/reins/reins/backends/builtin"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren/mpc/internal/cutoff"
	"github.com/reins/reins/ren/mpc/internal/local"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
	"github.com/reins/reins/ren/mpc/internal/stagewise"
)

// planner keeps the best plan and the best bound while a method improves them.
// A Controller reuses one for all its steps.
type planner struct {
	*program
	options Options
	team    *parallel.Team
	release func() // ends the session, if the planner opened it
	random  *rand.Rand
	local   *local.Solver
	guess   dense.Matrix // inputs to start from

	// These are made when first needed.
	tube   *reach.Tube
	cutoff *cutoff.Cutoff
	search *stagewise.Search

	negligible negligible

	began        time.Time
	deadline     ocp.Deadline
	best         *ocp.Trajectory
	bound        float64 // +Inf proves the task infeasible
	source       string  // the tactic that gave the bound
	starts       int     // random ones so far
	narrowings   int     // of the tube, by means that the cut-off rounds lack
	manyOptima   bool    // random starts have ended at different plans
	targetProved bool    // by the energy tactic, which therefore suits the task
	relaxed      [][]float64
	conic        Conic
	fault        error // of a backend that the method could do without
}

func newPlanner(task *Task, o Options) (*planner, error) {
	if err := task.Validate(); err != nil {
		return nil, err
	}
	p, err := newProgram(task)
	if err != nil {
		return nil, err
	}
	if err := o.resolve(p); err != nil {
		return nil, err
	}
	var release func()
	o.Session, release = builtin.Or(o.Session, o.Threads)
	return &planner{
		program: p, options: o, release: release, team: parallel.NewTeam(o.Threads), random: rand.New(rand.NewPCG(o.Seed, 0x6d7063)),
		local: local.New(p.Problem), guess: dense.New(len(p.Stages), p.NU), best: p.NewTrajectory(),
	}, nil
}

// close ends the planner's goroutines.
func (p *planner) close() {
	p.team.Close()
	p.release()
}

// begin starts the clock and forgets the bound. The best plan stays, but only as a guess.
func (p *planner) begin(ctx context.Context) {
	p.began, p.deadline = time.Now(), ocp.Deadline{Context: ctx}
	if p.options.TimeLimit > 0 {
		p.deadline.At = p.began.Add(p.options.TimeLimit)
	}
	p.bound, p.source, p.starts, p.relaxed, p.fault = math.Inf(-1), "", 0, nil, nil
	p.targetProved = false
}

// polish runs the local solver from where it was started, and keeps the better plan.
func (p *planner) polish() {
	const tolerance = 1e-10 // an input is accurate to about its square root
	p.local.Solve(p.deadline, tolerance)
	p.keep()
}

// keep takes the local solver's plan if it is the better.
func (p *planner) keep() {
	const notable = 1e-7
	if !p.local.Best.Better(p.best) {
		return
	}
	saving := p.best.Ceiling() - p.local.Best.Ceiling()
	p.best.CopyFrom(p.local.Best)
	if saving > notable*p.Size(p.best.Cost) {
		p.report("local")
	}
}

// raise records a lower bound on the contenders. Any other run costs more than the
// best plan or breaks a limit.
func (p *planner) raise(bound float64, source string) {
	bound = min(bound, p.best.Ceiling())
	if bound > p.bound {
		p.bound, p.source = bound, source
		p.report(source)
	}
}

func (p *planner) report(source string) {
	if p.options.Progress != nil {
		p.options.Progress(Progress{time.Since(p.began), p.best.Ceiling(), p.lowerBound(), p.gap(), source})
	}
}

func (p *planner) lowerBound() float64 { return min(p.bound, p.best.Ceiling()) }

func (p *planner) gap() float64 {
	switch {
	case !p.best.Feasible():
		return math.Inf(1)
	case p.bound >= p.best.Cost:
		return 0
	}
	return (p.best.Cost - p.bound) / math.Abs(p.best.Cost)
}

func (p *planner) status() Status {
	switch {
	case p.best.Feasible() && p.best.Cost-p.bound <= p.allowance():
		return Optimal
	case p.best.Feasible():
		return Feasible
	case math.IsInf(p.bound, 1):
		return Infeasible
	}
	return Unknown
}

// settled reports whether there is nothing left to prove.
func (p *planner) settled() bool { return p.status() == Optimal || p.status() == Infeasible }

// done reports whether to stop.
func (p *planner) done() bool { return p.settled() || p.deadline.Passed() }

// prove runs the method, once there is a first plan.
func (p *planner) prove() error {
	switch p.options.Method {
	case Local:
		return nil
	case Certified:
		return p.certify()
	}
	return p.solveRelaxation()
}

// enclose makes the tube hold the runs that could beat the best plan.
func (p *planner) enclose() {
	if p.tube == nil {
		p.tube = reach.NewTube(p.Problem, p.team)
	}
	p.tube.Reset()
	p.tube.Narrow(p.writingDeadline(), p.best.Ceiling(), nil)
}
