package trial

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/mpc"
	"github.com/reins/reins/ren/plant"
	"github.com/reins/reins/ren/train"
)

// Train returns the model that default training makes of a rig's log.
func Train(ctx context.Context, rig *plant.Rig, seed uint64, threads int) (*ren.Model, error) {
	fit, err := train.Fit(ctx, dataset.Log(rig, seed), train.Options{Seed: 1, Threads: threads})
	if err != nil {
		return nil, err
	}
	return fit.Model, nil
}

// newTask returns a rig's task on a model, with the first reference.
func newTask(rig *plant.Rig, model *ren.Model) *mpc.Task {
	task := &mpc.Task{
		Model: model, Horizon: rig.Horizon, Output: mpc.Goal{Max: rig.YMax},
		Input: mpc.Goal{Min: rig.UMin, Max: rig.UMax}, Rate: mpc.Goal{Weight: mat.NewDiagDense(len(rig.Jdu), rig.Jdu)},
	}
	if rig.Jy != nil {
		task.Output.Weight, task.Output.Reference = mat.NewDiagDense(len(rig.Jy), rig.Jy), mpc.Schedule{rig.Reference(0)}
	}
	return task
}

// Record is what happened in a closed loop, with a row for each step.
type Record struct {
	Outputs, References, Inputs [][]float64   // the outputs are the true ones
	Slowest                     time.Duration // of the controller's steps
}

// MeanError returns the mean distance of the outputs from their references.
func (r *Record) MeanError() (mean float64) {
	for k, y := range r.Outputs {
		mean += floats.Distance(y, r.References[k], 1) / float64(len(y)*len(r.Outputs))
	}
	return mean
}

// Offset returns the greatest mean error of an output over the last 100 steps.
func (r *Record) Offset() (offset float64) {
	const steps = 100
	for i := range r.Outputs[0] {
		errors := r.errors(i, len(r.Outputs)-steps)
		offset = max(offset, math.Abs(floats.Sum(errors))/steps)
	}
	return offset
}

// errors returns by how much output i exceeds its reference, from a step on.
func (r *Record) errors(i, from int) []float64 {
	return floats.SubTo(make([]float64, len(r.Outputs)-from), column(r.Outputs[from:], i), column(r.References[from:], i))
}

func column(rows [][]float64, i int) (values []float64) {
	for _, row := range rows {
		values = append(values, row[i])
	}
	return values
}

// control is a controller: it answers a measurement with an input.
type control func(m *mpc.Measurement) ([]float64, error)

func pidOf(rig *plant.Rig) control {
	pid := rig.PID()
	return func(m *mpc.Measurement) ([]float64, error) { return pid(m.Output, m.OutputReference), nil }
}

func mpcOf(ctx context.Context, c *mpc.Controller) control {
	return func(m *mpc.Measurement) ([]float64, error) {
		d, err := c.Step(ctx, *m)
		if err != nil {
			return nil, err
		}
		return slices.Clone(d.Input), cmp.Or(ctx.Err(), d.Fault)
	}
}

// loop is a rig in closed loop.
type loop struct {
	Record
	rig     *plant.Run
	applied []float64
}

func newLoop(rig *plant.Rig, seed uint64) *loop {
	const unlikeTheLog = 100
	return &loop{rig: rig.Start(seed + unlikeTheLog), applied: rig.U0}
}

// run takes some steps under a controller.
func (l *loop) run(c control, steps int) (err error) {
	for range steps {
		m := mpc.Measurement{Output: l.rig.Measure(), Input: l.applied, OutputReference: l.rig.Reference(l.rig.Step)}
		m.Outlook.Disturbance = l.rig.Forecast(l.rig.Horizon)
		began := time.Now()
		l.applied, err = c(&m)
		if err != nil {
			return err
		}
		l.Slowest = max(l.Slowest, time.Since(began))
		l.Outputs, l.References, l.Inputs = append(l.Outputs, l.rig.Truth()), append(l.References, m.OutputReference), append(l.Inputs, l.applied)
		l.rig.Advance(l.applied)
	}
	return nil
}

// Compare runs a rig's job, with its upset, under reins with the given model and under its PID.
func Compare(ctx context.Context, rig *plant.Rig, model *ren.Model, seed uint64) (ours, pid *Record, err error) {
	controller, err := mpc.NewController(newTask(rig, model), mpc.Options{Method: mpc.Local})
	if err != nil {
		return nil, nil, err
	}
	defer controller.Close()
	mine, theirs := newLoop(rig, seed), newLoop(rig, seed)
	mine.rig.Upsets, theirs.rig.Upsets = true, true
	return &mine.Record, &theirs.Record, cmp.Or(mine.run(mpcOf(ctx, controller), rig.Steps), theirs.run(pidOf(rig), rig.Steps))
}
