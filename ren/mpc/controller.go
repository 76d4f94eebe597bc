package mpc

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// DefaultDeadline is the time limit of a Controller's step for every method that proves
// a bound. The method Local stops by default after a fixed amount of work instead, which
// takes about 10 ms unless two iterations need more. The next step goes on from there.
const DefaultDeadline = time.Second

// stepBudget is that work, as the local solver counts it.
const stepBudget = 8000

// ErrNoReading is the fault of a step before the first reading that can be believed.
var ErrNoReading = errors.New("there has been no usable reading yet, so the input is held")

// ErrNothingToHold is the error of such a step if the input that the plant has is not known
// either. Any answer might then move it.
var ErrNothingToHold = errors.New("there is no usable reading yet, and no u to hold: leave the input as it is, or say what it is")

// Controller plans afresh at every step, starting from its last plan, and gives the
// first input of each. It leaves no steady error if the limits allow: it plans with the
// loads and offsets that its [Estimator] finds, and prices the inputs by their difference
// from those that hold the references, unless the task has a reference or a price for
// them. Its horizon begins where the longest dead time ends. If the task has no Input.Min or
// no Input.Max, the range of the training data stands in; an infinite limit lifts that.
//
// It is for one goroutine at a time.
type Controller struct {
	planner   *planner
	task      Task // as it was given
	options   Options
	estimator *Estimator
	target    *target // nil if there is none
	keeper    *keeper // nil unless the task has a certified terminal set
	guard     guard
	fence     fence
	watch     watch
	screens   []screen // of the inputs and the disturbances

	unknownInputs []int // those whose value before the first step nobody has told

	steps      int
	unexplored int  // random starts that earlier steps had no time for
	news       Task // the planner's task with a measurement's outlook
	taps       []float64
	decision   Decision
}

// NewController returns a controller at step 0 of the task's schedules. The options
// apply to each step, so their TimeLimit is its deadline. Call Close when done.
func NewController(task *Task, o Options) (*Controller, error) {
	if o.Method != Local {
		o.TimeLimit = cmp.Or(o.TimeLimit, DefaultDeadline)
	}
	c := &Controller{task: *task, options: o}
	c.task.inLoop = true
	if err := c.build(&c.task); err != nil {
		return nil, err
	}
	p := c.planner
	c.estimator, c.watch, c.taps = newEstimator(&c.task, p.spans), newWatch(&c.task), make([]float64, len(p.Layout.Taps))
	c.screens, c.fence = make([]screen, len(p.past[0])), newFence(task)
	for i := 0; task.PreviousInput == nil && i < len(p.leads); i++ {
		c.unknownInputs = append(c.unknownInputs, i)
	}
	if task.Input.Reference == nil {
		c.target = newTarget(task, p.spans)
	}
	if task.CertifiedTerminal {
		c.keeper = c.newKeeper()
	}
	ny := len(p.offset)
	c.decision.Input = make([]float64, len(p.leads))
	c.decision.Predicted = slices.Collect(slices.Chunk(make([]float64, len(p.Stages)*ny), ny))
	return c, nil
}

// build makes the planner for a task. An earlier one hands over what it knows of the past.
func (c *Controller) build(task *Task) error {
	p, err := newPlanner(task, c.options)
	if err != nil {
		return err
	}
	if c.options.AbsoluteGap == 0 {
		p.negligible.inputSizes = make([]float64, p.NU)
	}
	if old := c.planner; old != nil {
		p.past, p.spans = old.past, old.spans
		if c.keeper != nil {
			c.keeper.follow(p.program, old.ending)
		}
		old.close()
	}
	c.planner, c.guard = p, newGuard(p.program)
	return nil
}

// Close ends the controller's goroutines.
func (c *Controller) Close() {
	if c.keeper != nil {
		c.keeper.stop()
	}
	c.planner.close()
}

// Estimator returns the estimator that measurements go through, whose noise may be set.
func (c *Controller) Estimator() *Estimator { return c.estimator }

// Step decides the next input. An error means that the measurement does not fit the task,
// and leaves the controller as it was. After [ErrNothingToHold] it has taken in the outlook.
func (c *Controller) Step(ctx context.Context, m Measurement) (*Decision, error) {
	began := time.Now()
	if err := c.accept(&m); err != nil {
		return nil, err
	}
	p, d := c.planner, &c.decision
	if c.steps == 0 {
		_ = c.Prepare(ctx) // the decision says why there is no set
	}
	p.begin(ctx)
	c.estimate(&m)
	if !c.estimator.started && len(c.unknownInputs) > 0 {
		return nil, ErrNothingToHold
	}
	c.fence.put(&p.task, p.past[0])
	defer c.fence.lift(&p.task)
	if c.estimator.started {
		c.solve(ctx)
	} else {
		p.best.Cost, p.best.Violation = math.Inf(1), math.Inf(1)
		d.Stable, d.Unproved = false, ""
	}
	c.decide()
	d.Outside = d.Outside[:0]
	c.watch.look(&p.task, 0, rowAt(d.Predicted, 0), d.Input, func(s watched, _ float64) { d.Outside = append(d.Outside, s.name) })

	now := p.past.push()
	copy(now, d.Input)
	copy(now[len(d.Input):], rowAt(p.task.Disturbance, 0))
	p.task.advance()
	c.steps++
	d.Late, d.Elapsed = p.deadline.Passed(), time.Since(began)
	return d, nil
}

// solve makes the plan of this step, and proves what it can of it.
func (c *Controller) solve(ctx context.Context) {
	p, d := c.planner, &c.decision
	switch t := &p.task; {
	case c.keeper != nil:
		c.keeper.locate(ctx, c)
	case c.target != nil && t.Price == nil:
		t.Input.Reference = c.target.update(t, c.estimator, c.estimator.State(), p.past[0][:len(p.leads)])
	case c.target != nil:
		t.Input.Reference, c.target = nil, nil
	}
	c.plan()
	d.Fault = cmp.Or(p.prove(), p.fault)
	if c.keeper != nil {
		d.Unproved = c.keeper.judge(c)
		d.Stable = d.Unproved == ""
	}
}

// estimate brings the estimate up to the measurement, and gives it to the planner.
func (c *Controller) estimate(m *Measurement) {
	p, e, inputs := c.planner, c.estimator, len(c.planner.leads)
	measured, readings := output, m.Output
	if m.State != nil {
		measured, readings = state, m.State
	}
	c.decision.RejectedInputs = c.takeInputs(m.Input)
	if c.steps == 0 {
		copy(p.past[0][inputs:], rowAt(p.task.Disturbance, 0))
		for _, earlier := range p.past[1:] {
			copy(earlier, p.past[0])
		}
	}
	wiring := e.model.wiring
	p.past.read(c.taps, wiring)
	alive := e.started && e.predict(c.taps)
	for j, tap := range wiring { // move on to the present step, whose input is still the last
		c.taps[j] = p.past[max(tap.Delay-1, 0)][tap.Signal]
		if tap.Delay == 0 && tap.Signal >= inputs {
			c.taps[j] = p.task.Disturbance[0][tap.Signal-inputs]
		}
	}
	if !alive || !e.correct(measured, readings, c.taps) {
		c.startEstimate(measured, readings, m.Input != nil && len(c.decision.RejectedInputs) < inputs)
	}

	copy(p.X0, e.State())
	for j, tap := range wiring {
		c.taps[j] = 0
		if tap.Signal < inputs {
			c.taps[j] = e.Load()[tap.Signal]
		}
	}
	p.SetBias(c.taps, e.drift())
	if e.drift() == nil {
		copy(p.offset, e.Offset())
	}
	c.guard.setMargins(e, measured)
}

// startEstimate starts the estimator, which also guesses the inputs that are unknown:
// those that hold the plant where it is.
func (c *Controller) startEstimate(measured channel, readings []float64, toldInputs bool) {
	const plausibleLoad = 0.3 // of an input's span
	p, e, mostLoad := c.planner, c.estimator, 0.0
	if len(c.unknownInputs) > 0 && c.task.X0 == nil {
		mostLoad = math.Inf(1)
	} else if toldInputs {
		mostLoad = plausibleLoad
	}
	e.start(measured, readings, c.taps, mostLoad)
	if !e.started {
		return
	}
	for _, i := range c.unknownInputs {
		guess, usual := p.past[0][i]+e.takeLoad(i), c.inputRange(i)
		for _, earlier := range p.past {
			earlier[i] = guess
		}
		lo, hi := p.task.Input.hardLimitsAt(0, i)
		p.past[0][i] = clamp(clamp(guess, usual.min, usual.max), lo, hi)
	}
	c.unknownInputs = nil
}

// plan finds the local plan of this step, within its budget.
func (c *Controller) plan() {
	p := c.planner
	p.local.Watch(p.deadline)
	if p.options.TimeLimit == 0 {
		p.local.Budget = p.local.Work + stepBudget
	}
	c.guard.cushion(p.best, p.local.Effort())
	age := 1
	if c.keeper != nil {
		age = c.keeper.extend(p)
	}
	c.replan(age)
	cold := !ocp.Finite(p.best.Cost)
	if cold {
		c.unexplored = p.startCold()
	} else if c.unexplored > 0 {
		c.unexplored = p.exploreWhileInDoubt(c.unexplored)
	}
	newBreach := c.guard.resign(p.best)
	if (cold || newBreach) && c.guard.cushion(p.best, p.local.Effort()) {
		c.replan(0)
	}
	c.stiffen()
}

// stiffen makes the cushions firmer while the plan goes through them, if that helps.
func (c *Controller) stiffen() {
	const (
		growth  = 10
		firmest = 1000
		helpful = 0.95 // the share of the breach that may be left
	)
	p, g := c.planner, &c.guard
	for breach := g.breach(p.best); breach > 0 && g.firmness < firmest; {
		softer := g.firmness
		g.spare.CopyFrom(p.best)
		g.setFirmness(growth * softer)
		c.replan(0)
		left := g.breach(p.best)
		if left > helpful*breach || !ocp.Finite(p.best.Cost) {
			g.setFirmness(softer)
			p.aim()
			p.best.CopyFrom(g.spare)
			break
		}
		breach = left
	}
	g.resign(p.best)
}

// replan improves the plan that was made the given number of steps ago, if there is one.
func (c *Controller) replan(age int) {
	p := c.planner
	tolerance := 1e-9             // of the cost, which leaves the inputs accurate to about its square root
	if p.task.Norm != Quadratic { // the cost is as sensitive as the inputs
		tolerance = min(math.Sqrt(tolerance), p.options.Gap/10)
	}
	p.aim()
	if !ocp.Finite(p.best.Cost) {
		return
	}
	p.local.StartShifted(p.best, age)
	p.best.Cost, p.best.Violation = math.Inf(1), math.Inf(1)
	p.local.Solve(p.deadline, tolerance)
	p.keep()
}

// decide reads the decision off the plan. With no plan it holds the last input.
func (c *Controller) decide() {
	p, d, e := c.planner, &c.decision, c.estimator
	planned := ocp.Finite(p.best.Cost)
	for i, lead := range p.leads {
		wanted := p.past[0][i]
		if planned {
			wanted = p.best.Points[lead].S[p.NX+i]
		}
		d.Input[i] = p.task.allowedInput(0, i, wanted, p.past[0][i])
	}
	d.State, d.Load, d.Offset, d.Rejected = e.State(), e.Load(), e.Offset(), e.rejected
	d.Status, d.Cost, d.LowerBound, d.Gap, d.Engine = p.status(), p.best.Cost, p.lowerBound(), p.gap(), p.source
	d.Predicted, d.Threats = d.Predicted[:0], d.Threats[:0]
	switch {
	case !e.started:
		d.Fault = ErrNoReading
		return
	case !planned:
		d.Fault = p.whyNoPlan()
		return
	}
	d.Predicted = d.Predicted[:len(p.Stages)]
	for k, y := range d.Predicted {
		dense.Combine2(y, 1, p.signal(p.best, output, k), 1, p.offset)
	}
	c.guard.report(d, p.best)
	c.fence.report(d)
}
