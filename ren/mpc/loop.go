package mpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/internal/shape"
)

// Run is the record of a closed loop.
type Run struct {
	// States are the plant's, with one row more than there are steps. Outputs are
	// nil if the state was measured.
	States, Outputs [][]float64
	Decisions       []Decision // each with only the first row of Predicted
	// Cost is the task's cost of what happened, with the run as the horizon.
	Cost float64
	// Violation is the greatest excess over a hard limit and its tolerance, as a
	// fraction of that limit.
	Violation float64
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
	if plant.isModel {
		if err := c.task.checkStart(); err != nil {
			return nil, err
		}
		c.task.X0 = c.task.start()
	}
	if plant.Input != nil {
		c.task.PreviousInput = plant.Input
	}
	if err := c.Prepare(ctx); err != nil {
		return nil, err
	}
	if c.keeper != nil {
		c.keeper.patient = true
	}
	run, happened, last := &Run{States: [][]float64{slices.Clone(plant.X0)}}, c.task, c.task.previousInput()
	if plant.Disturbances != nil {
		happened.Disturbance = nil
	}
	var err error
	for k := 0; k < steps && (k == 0 || ctx.Err() == nil); k++ {
		x := run.States[k]
		m := Measurement{State: x}
		if plant.Measure != nil {
			m = Measurement{Output: make([]float64, c.task.size(output))}
			plant.Measure(m.Output, x, last)
		}
		if k == 0 {
			m.Input = plant.Input
		}
		if plant.Disturbances != nil {
			m.Outlook.Disturbance = plant.Disturbances(k)
			happened.Disturbance = append(happened.Disturbance, rowAt(m.Outlook.Disturbance, 0))
		}
		var d *Decision
		if err = checkRow("its state", x, shape.Axis{Size: len(x)}); err == nil {
			d, err = c.Step(ctx, m)
		}
		if errors.Is(err, ErrNothingToHold) {
			m.Input = last
			d, err = c.Step(ctx, m)
		}
		if err != nil {
			err = fmt.Errorf("step %d: %w", k, err)
			break
		}
		if m.Output != nil {
			run.Outputs = append(run.Outputs, m.Output)
		}
		next := make([]float64, len(x))
		plant.Step(next, x, d.Input)
		kept := *d
		kept.Predicted = kept.Predicted[:min(1, len(kept.Predicted))]
		run.States, run.Decisions = append(run.States, next), append(run.Decisions, kept.Clone())
		last = run.Decisions[k].Input
		if onStep != nil {
			onStep(d)
		}
	}
	if len(run.Decisions) == 0 {
		return nil, err
	}
	run.price(&happened)
	return run, err
}

// Replay applies inputs to a plant in open loop, and prices what happens. If only
// the plant's outputs are measured, the decisions hold the states that the model predicts.
func Replay(task *Task, plant Plant, inputs [][]float64) (*Run, error) {
	if err := task.Validate(); err != nil {
		return nil, err
	}
	if err := task.checkStart(); err != nil {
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
		if err := cmp.Or(shape.Vector("the input", u, task.axis(input)), checkRow("the state", known, task.axis(state))); err != nil {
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
	run.price(task)
	return run, nil
}
