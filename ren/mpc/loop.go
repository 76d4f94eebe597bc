package mpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// Plant is a system that a closed loop is simulated on.
type Plant struct {
	X0 []float64
	// Step stores the next state in next.
	Step func(next, x, u []float64)
	// Measure stores the output in y, given the input that still acts. If it is
	// nil, the state is measured, and must be the model's.
	Measure func(y, x, u []float64)
}

// ModelPlant returns the task's own model as a plant, measured by its outputs if
// it has any. Where the model cannot be evaluated, its state stays as it is.
func ModelPlant(task *Task) Plant {
	evaluator := ren.NewEvaluator(task.Model)
	plant := Plant{X0: task.start(), Step: func(next, x, u []float64) {
		if evaluator.Step(next, x, u) != nil {
			copy(next, x)
		}
	}}
	if task.Model.HasOutput() {
		plant.Measure = func(y, x, u []float64) {
			if evaluator.Solve(x, u) == nil {
				evaluator.Output(y)
			}
		}
	}
	return plant
}

// Run is the record of a closed loop.
type Run struct {
	// States are the plant's, with one row more than there are steps. Outputs are
	// nil if the state was measured.
	States, Outputs [][]float64
	Decisions       []Decision
	// Cost is the task's cost of what happened, with the run as the horizon.
	Cost float64
	// Violation is the greatest excess over a hard limit and its tolerance, as a
	// fraction of that limit.
	Violation float64
}

// Clone returns a copy that outlives the next step.
func (d *Decision) Clone() Decision {
	clone := *d
	clone.Input, clone.State = slices.Clone(d.Input), slices.Clone(d.State)
	return clone
}

// Simulate runs a new controller against a plant for the given number of steps,
// or until ctx ends. After each step it calls onStep, unless that is nil. If the
// plant's state overflows, it returns the run so far and an error.
func (c *Controller) Simulate(ctx context.Context, plant Plant, steps int, onStep func(*Decision)) (*Run, error) {
	switch {
	case steps < 1:
		return nil, errors.New("the number of steps must be positive")
	case c.steps > 0:
		return nil, errors.New("the controller has already run")
	}
	run := &Run{States: [][]float64{slices.Clone(plant.X0)}}
	var err error
	for k := 0; k < steps && (k == 0 || ctx.Err() == nil); k++ {
		x := run.States[k]
		m := Measurement{State: x}
		if plant.Measure != nil {
			m = Measurement{Output: make([]float64, c.task.size(output))}
			plant.Measure(m.Output, x, c.applied)
		}
		var d *Decision
		if d, err = c.Step(ctx, m); err != nil {
			err = fmt.Errorf("step %d: %w", k, err)
			break
		}
		if m.Output != nil {
			run.Outputs = append(run.Outputs, m.Output)
		}
		next := make([]float64, len(x))
		plant.Step(next, x, d.Input)
		run.States, run.Decisions = append(run.States, next), append(run.Decisions, d.Clone())
		if onStep != nil {
			onStep(d)
		}
	}
	if len(run.Decisions) == 0 {
		return nil, err
	}
	return run, errors.Join(err, run.price(c.task))
}

// Replay applies inputs to a plant in open loop, and prices what happens. If only
// the plant's outputs are measured, the decisions hold the states that the model predicts.
func Replay(task *Task, plant Plant, inputs [][]float64) (*Run, error) {
	if err := task.Validate(); err != nil {
		return nil, err
	}
	if len(inputs) == 0 {
		return nil, errors.New("there are no inputs to replay")
	}
	run, model := &Run{States: [][]float64{slices.Clone(plant.X0)}}, ModelPlant(task)
	known := slices.Clone(model.X0)
	for k, u := range inputs {
		x, next := run.States[k], make([]float64, len(plant.X0))
		if plant.Measure == nil {
			known = x
		}
		if err := cmp.Or(task.checkRow("the input", u, input), task.checkRow("the state", known, state)); err != nil {
			return nil, fmt.Errorf("step %d: %w", k, err)
		}
		run.Decisions = append(run.Decisions, (&Decision{Input: u, State: known}).Clone())
		if plant.Measure != nil {
			run.Outputs = append(run.Outputs, make([]float64, task.size(output)))
			plant.Measure(run.Outputs[k], x, u)
			model.Step(known, known, u)
		}
		plant.Step(next, x, u)
		run.States = append(run.States, next)
	}
	return run, run.price(*task)
}

// price sets the cost of a run. A first, a middle and a last stage serve for all its steps.
func (run *Run) price(task Task) error {
	steps := len(run.Decisions)
	task.Horizon = min(steps, 3)
	p, err := newProgram(&task)
	if err != nil {
		return err
	}
	at, stepper, excess := p.NewPoint(), p.NewStepper(), make([]float64, p.MaxRows())
	copy(at.S, p.X0)
	for k, d := range run.Decisions {
		stage := min(k, 1)
		if k == steps-1 {
			stage = task.Horizon - 1
		}
		p.aim(k - stage)
		copy(at.S, d.State)
		copy(at.S[p.NX:], d.Input)
		stepper.Evaluate(&at)
		run.overrule(&at, p, k)
		cost, violation := p.Stages[stage].PriceAt(&at, excess)
		run.Cost, run.Violation = run.Cost+cost, max(run.Violation, violation)
		for j, u := range d.Input {
			lo, hi := p.Inputs.Lo[j], p.Inputs.Hi[j]
			run.Violation = max(run.Violation, max(lo-u, u-hi)/limitSize(lo, hi))
		}
		copy(at.S[p.nx:p.NX], d.Input)
	}
	return nil
}

// overrule replaces what the model predicts at step k by what was measured.
func (run *Run) overrule(at *ocp.Point, p *program, k int) {
	if run.Outputs == nil {
		copy(at.Out[:p.nx], run.States[k+1])
	} else {
		copy(at.Out[p.NX:], run.Outputs[k])
	}
}
