package mpc

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// Status says what is known about a plan.
type Status string

// The statuses.
const (
	Optimal    Status = "optimal"    // the plan meets the hard limits, and is proved to be within the gap
	Feasible   Status = "feasible"   // the plan meets the hard limits
	Infeasible Status = "infeasible" // it is proved that no plan does
	Unknown    Status = "unknown"    // none was found that does; the plan is the nearest
)

// Result is a plan, with a bound on how much cheaper any other could be. All of
// it concerns the model, and says nothing of how far the plant differs.
type Result struct {
	Status Status
	// Inputs and Outputs have a row for each step, and States one more. They are
	// nil if the task is infeasible, and Outputs also if the model has y = x. With a
	// certified terminal set and dead times that differ, there are that many more steps.
	Inputs, States, Outputs [][]float64
	// Gains has a matrix for each step, with a row for each input. The policy
	// u = Inputs[k] + Gains[k](x - States[k]), clipped to the limits, keeps a run near the
	// plan. With a long dead time, the state alone is not enough to hold an unstable model.
	Gains [][][]float64
	// NeedsFeedback reports that the model magnifies rounding so much that Inputs
	// alone will not reproduce the plan on another computer.
	NeedsFeedback bool
	// Stable reports that the plan meets the hard limits and ends in the task's certified
	// terminal set, whose law then keeps them and brings the model to its steady state.
	Stable bool
	// Cost is that of Inputs run through the model. No plan that meets the hard
	// limits costs less than LowerBound, which is -Inf for the method Local.
	// Gap is (Cost - LowerBound)/|Cost|.
	Cost, LowerBound, Gap float64
	// Engine names the method or tactic that gave the bound, if there is one.
	Engine string
	// RelaxedInputs are those of the relaxation that a method other than Local and
	// Certified solves, before any local solve.
	RelaxedInputs [][]float64

	Conic    Conic
	Warnings []string // such as that the plan leaves the range of the training data
	Elapsed  time.Duration
}

// Conic sums up the conic solves behind a plan.
type Conic struct {
	// These describe the last one. The status is the host's verdict, and the
	// objective is the backend's, which unlike LowerBound is not proved.
	Backend   string
	Status    conic.Status
	Objective float64

	Iterations        int
	Building, Solving time.Duration // writing the relaxations; inside the backend
}

func (c *Conic) add(result *backends.Result) {
	c.Backend, c.Status, c.Objective = result.Backend, result.Status, result.Objective
	c.Iterations += result.Iterations
	c.Solving += time.Duration(result.Seconds * float64(time.Second))
}

// Plan finds a plan for the task and bounds the cost of the best one. When ctx
// ends or the time limit passes it returns what it has, which is still valid.
// An infeasible task is not an error.
func Plan(ctx context.Context, task *Task, o Options) (*Result, error) {
	p, err := newPlanner(task, o)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if err := task.checkStart(); err != nil {
		return nil, err
	}
	if err := p.certifyEnding(ctx); err != nil {
		return nil, err
	}
	p.begin(ctx)
	p.startCold()
	if err := p.prove(); err != nil {
		return nil, err
	}
	var gains []dense.Matrix
	if ocp.Finite(p.best.Cost) {
		gains = p.local.Gains(p.best, p.leads, p.spans[state])
		p.local.Replay(p.best)
	}
	if !ocp.Finite(p.best.Cost) && p.status() != Infeasible {
		return nil, p.whyNoPlan()
	}
	return p.result(gains), nil
}

// These errors report that there is no plan at all.
var (
	ErrDiverged = errors.New("every run of the model from this state overflowed")
	ErrStopped  = errors.New("planning was stopped before the model had run once to the horizon")
)

func (p *planner) whyNoPlan() error {
	if p.deadline.Passed() {
		return ErrStopped
	}
	return ErrDiverged
}

// needsFeedback reports whether a change of the best plan's inputs in their last digits
// changes its cost.
func (p *planner) needsFeedback() bool {
	const nudge, notable = 1e-12, 1e-6
	if p.deadline.Context.Err() != nil {
		return false
	}
	inputs := p.inputsOf(p.best)
	for i := range inputs.Data {
		inputs.Data[i] *= 1 - nudge*p.random.Float64()
	}
	p.local.Start(inputs)
	change := math.Abs(p.local.Best.Cost - p.best.Cost)
	return change > notable*max(p.Size(p.best.Cost), notable*p.local.Effort()) && (ocp.Finite(change) || !p.deadline.Passed())
}

func (p *planner) result(gains []dense.Matrix) *Result {
	r := &Result{
		Status: p.status(), Cost: math.Inf(1), LowerBound: p.lowerBound(), Gap: p.gap(), Engine: p.source,
		RelaxedInputs: p.byStep(p.relaxed), Conic: p.conic,
	}
	if p.fault != nil {
		r.Warnings = append(r.Warnings, p.fault.Error())
	}
	if r.Status != Infeasible {
		r.NeedsFeedback = p.needsFeedback()
		r.Stable = p.ending != nil && p.ending.aimed && p.best.Feasible() && p.ending.holds(p.best)
		p.describe(r, gains)
	}
	r.Elapsed = time.Since(p.began)
	return r
}

// describe fills in the best plan.
func (p *planner) describe(r *Result, gains []dense.Matrix) {
	points := p.best.Points
	if p.ending != nil {
		points = p.withLawUntilAllAreChosen(points)
	}
	var byStage [][]float64
	for _, at := range points {
		byStage = append(byStage, at.S[p.NX:])
	}
	r.Cost, r.Inputs, r.States = p.best.Cost, p.byStep(byStage), [][]float64{slices.Clone(p.X0[:p.nx])}
	for k := range r.Inputs {
		r.States = append(r.States, slices.Clone(points[k].Out[:p.nx]))
		r.Gains = append(r.Gains, slices.Collect(slices.Chunk(gains[k].Data, p.nx)))
	}
	if p.Model.HasOutput() {
		r.Outputs = p.outputs(r)
	}
	r.Warnings = append(r.Warnings, p.task.extrapolation(r)...)
}

// outputs returns those of the best plan, which it holds only if the task has a goal for them.
func (p *planner) outputs(r *Result) (outputs [][]float64) {
	model := newReplica(&p.task)
	for k, u := range r.Inputs {
		y := make([]float64, len(p.offset))
		if p.Layout.Outputs {
			copy(y, p.signal(p.best, output, k))
		} else {
			model.evaluator.WarmStart(p.best.Points[k].V)
			model.measure(y, r.States[k], u)
			model.advance()
		}
		outputs = append(outputs, y)
	}
	return outputs
}
