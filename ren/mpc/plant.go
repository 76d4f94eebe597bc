package mpc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/plant"
)

// Plant is a system that a closed loop is simulated on.
type Plant struct {
	X0 []float64
	// Step stores the next state in next.
	Step func(next, x, u []float64)
	// Measure stores the output in y, given the input that still acts. If it is
	// nil, the state is measured, and must be the model's.
	Measure func(y, x, u []float64)

	// Input, if set, is what the plant has been held at.
	Input []float64
	// Disturbances, if set, returns the measured disturbances at a step, with their
	// forecast if there is one. Otherwise they are the task's.
	Disturbances func(step int) Schedule

	// StateNames are set if the states are not the model's.
	StateNames []string

	isModel bool // so its state is known to be the task's start
}

// ModelPlant returns the task's own model as a plant, measured by its outputs if
// it has any. Where the model cannot be evaluated, its state stays as it is. The
// plant remembers its inputs and moves along the task's disturbances, so it is for one run.
func ModelPlant(task *Task) Plant {
	model := newReplica(task)
	plant := Plant{X0: task.start(), Step: model.step, isModel: true}
	if task.Model.HasOutput() {
		plant.Measure = model.measure
	}
	return plant
}

// NamedPlant wires a task's model to the plant of package plant that has the given name,
// or to itself if that is "model". The seed is for the noise of a rig.
func NamedPlant(task *Task, name string, seed uint64) (Plant, error) {
	if name == "model" {
		return ModelPlant(task), task.checkStart()
	}
	if rig, ok := plant.RigByName(name); ok {
		return rigPlant(task, rig, seed)
	}
	reference, err := plant.ByName(name)
	if err != nil {
		return Plant{}, fmt.Errorf("unknown plant %q: use model, pendulum, cartpole, %s", name, strings.Join(plant.RigNames(), ", "))
	}
	return ReferencePlant(task, reference)
}

// ReferencePlant wires a task's model to a reference plant. The outputs of a model that
// has any are the plant's states of the same names, and the plant then starts at zero.
func ReferencePlant(task *Task, reference plant.Plant) (Plant, error) {
	m, nx, inputs := task.Model, task.size(state), task.size(input)
	system := Plant{X0: task.start(), Step: reference.Step}
	if inputs != len(reference.Inputs) || !m.HasOutput() && nx != len(reference.States) {
		return system, fmt.Errorf("the model has %d states and %d inputs, but the %s has %d and %d",
			nx, inputs, reference.Name, len(reference.States), len(reference.Inputs))
	}
	if err := checkStep(m, reference.Name, reference.H); err != nil || !m.HasOutput() {
		return system, cmp.Or(err, task.checkStart())
	}
	var measured []int
	for _, name := range m.Outputs.Names {
		measured = append(measured, slices.Index(reference.States, name))
	}
	if len(measured) != task.size(output) || slices.Contains(measured, -1) {
		return system, fmt.Errorf("the model's outputs must be named after states of the %s: %s", reference.Name, strings.Join(reference.States, ", "))
	}
	system.X0, system.StateNames = make([]float64, len(reference.States)), reference.States
	system.Measure = func(y, x, _ []float64) {
		for i, j := range measured {
			y[i] = x[j]
		}
	}
	return system, nil
}

// rigPlant wires a task's model to a rig, for one run with the rig's noise and upset.
func rigPlant(task *Task, rig *plant.Rig, seed uint64) (Plant, error) {
	inputs, outputs, disturbances := task.size(input), task.size(output), task.disturbanceAxis().Size
	if inputs != len(rig.Inputs) || outputs != len(rig.Outputs) || disturbances != 0 && disturbances != len(rig.Disturbances) {
		return Plant{}, fmt.Errorf("the model has %d inputs, %d outputs and %d disturbances, but the %s rig has %d, %d and %d",
			inputs, outputs, disturbances, rig.Name, len(rig.Inputs), len(rig.Outputs), len(rig.Disturbances))
	}
	run := rig.Start(seed)
	run.Upsets = true
	system := Plant{
		X0: rig.X0, Input: rig.U0, StateNames: rig.States,
		Step: func(next, x, u []float64) {
			copy(run.X, x)
			run.Advance(u)
			copy(next, run.X)
		},
		Measure: func(y, x, _ []float64) {
			copy(run.X, x)
			copy(y, run.Measure())
		},
	}
	if disturbances > 0 {
		system.Disturbances = func(int) Schedule { return run.Forecast(task.Horizon) }
	}
	return system, checkStep(task.Model, rig.Name, rig.H)
}

func checkStep(m *ren.Model, name string, step float64) error {
	if !dataset.SameStep(m.H, step) {
		return fmt.Errorf("the model's step is %g, but the %s's is %g", m.H, name, step)
	}
	return nil
}

// replica runs a task's model step by step, through its dead times.
type replica struct {
	evaluator    *ren.Evaluator
	wiring       []ren.Tap
	disturbances Schedule
	steps        int
	past         past // begins with the present step
	taps         []float64
}

func newReplica(task *Task) *replica {
	wiring := task.Model.Wiring()
	return &replica{
		evaluator: ren.NewEvaluator(task.Model), wiring: wiring, disturbances: task.Disturbance,
		past: newPast(task.Model, task.heldSignals()), taps: make([]float64, len(wiring)),
	}
}

// solve evaluates the present step, and reports whether it could.
func (r *replica) solve(x, u []float64) bool {
	copy(r.past[0], u)
	copy(r.past[0][len(u):], rowAt(r.disturbances, r.steps))
	r.past.read(r.taps, r.wiring)
	return r.evaluator.Solve(x, r.taps) == nil
}

func (r *replica) measure(y, x, u []float64) {
	if r.solve(x, u) {
		r.evaluator.Output(y)
	}
}

func (r *replica) step(next, x, u []float64) {
	copy(next, x)
	if r.solve(x, u) {
		r.evaluator.Next(next)
	}
	r.advance()
}

func (r *replica) advance() {
	r.past.push()
	r.steps++
}
