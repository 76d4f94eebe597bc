package mpc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/shape"
	"github.com/reins/reins/ren"
)

// MaxHorizon is the longest horizon that a task may have.
const MaxHorizon = 10_000

// Task is a control problem: steer a model from X0 for Horizon steps, at least
// cost and within limits. Errors name its fields by their keys in a task file.
type Task struct {
	Model   *ren.Model
	X0      []float64 // if nil, the model's InitialState
	Horizon int
	Norm    Norm

	// State applies to x₀ … x_T, and the others to steps 0 … T-1. Rate is the change
	// u_k - u_{k-1}. Limits spare the first states and outputs, which no input can change.
	State, Output, Input, Rate Goal

	Terminal mat.Matrix // if set, replaces State.Weight on x_T
	// CertifiedTerminal makes the cost of the last state the V of [terminal.Certify], and takes
	// the other costs about its steady state. A Controller's steps can then be [Decision.Stable].
	// The horizon begins where the longest dead time ends.
	CertifiedTerminal bool
	// PreviousInput is u₋₁, and has been held for longer than any dead time. If nil,
	// it is the input nearest to zero within the limits.
	PreviousInput []float64

	Disturbance    Schedule // the measured disturbances, if the model has any
	Price          Schedule // adds price·u to the cost of each step
	ControlHorizon int      // if positive, only that many inputs are chosen and the last is held

	Noise Noise    // overrides what a Controller's estimator takes from the model
	Files []string // that LoadTask read

	inLoop bool // it is a Controller's, whose horizon begins where the longest dead time ends
}

// Schedule is a signal over time: one row, or a row for each step from the present
// one on. The last row is held.
type Schedule = [][]float64

// rowAt returns the row of a schedule at a step, or nil if it has none.
func rowAt(rows Schedule, step int) []float64 {
	if len(rows) == 0 {
		return nil
	}
	return rows[min(step, len(rows)-1)]
}

// Goal is what a task asks of one signal. Every field is optional.
type Goal struct {
	// Weight prices the difference from the reference. It must be symmetric and
	// positive semidefinite.
	Weight    mat.Matrix
	Reference Schedule // if nil, it is zero
	// Min and Max are limits, whose entries may be infinite.
	Min, Max []float64
	// MinByStep and MaxByStep, if set, replace them by limits that vary in time.
	MinByStep, MaxByStep Schedule
	// Soft makes the limits soft: exceeding them by d costs ½ Soft·d² under the
	// Quadratic norm and Soft·d under the others. An infinite entry stays hard.
	Soft []float64
}

// ReferenceAt returns the reference at a step, or nil if there is none.
func (g *Goal) ReferenceAt(step int) []float64 { return rowAt(g.Reference, step) }

// LimitsAt returns the limits of entry i at a step, which may be infinite.
func (g *Goal) LimitsAt(step, i int) (lo, hi float64) {
	end := func(rows Schedule, row []float64, missing int) float64 {
		switch {
		case len(rows) > 0:
			return rowAt(rows, step)[i]
		case row != nil:
			return row[i]
		}
		return math.Inf(missing)
	}
	return end(g.MinByStep, g.Min, -1), end(g.MaxByStep, g.Max, 1)
}

// limitRows returns the number of steps after which the limits stay as they are.
func (g *Goal) limitRows() int { return max(1, len(g.MinByStep), len(g.MaxByStep)) }

// limited reports whether entry i has a limit at some step.
func (g *Goal) limited(i int) bool {
	for step := range g.limitRows() {
		if lo, hi := g.LimitsAt(step, i); !math.IsInf(lo, -1) || !math.IsInf(hi, 1) {
			return true
		}
	}
	return false
}

// hard reports whether the limits of entry i are not soft.
func (g *Goal) hard(i int) bool { return g.Soft == nil || math.IsInf(g.Soft[i], 1) }

// hardLimitsAt is LimitsAt with soft limits left out.
func (g *Goal) hardLimitsAt(step, i int) (lo, hi float64) {
	if !g.hard(i) {
		return math.Inf(-1), math.Inf(1)
	}
	return g.LimitsAt(step, i)
}

func (g *Goal) hasLimits() bool {
	return g.Min != nil || g.Max != nil || g.MinByStep != nil || g.MaxByStep != nil
}

func (g *Goal) empty() bool { return g.Weight == nil && !g.hasLimits() }

// Norm is how a weight J prices a difference d.
type Norm int

// The norms.
const (
	Quadratic Norm = iota // ½ d'Jd
	OneNorm               // |Jd|₁
	MaxNorm               // |Jd|∞
)

// channel is one of the signals that a task has a goal for.
type channel int

const (
	state channel = iota
	output
	input
	rate
	channels
)

// keys are the names that a task file has for the parts of a goal.
type keys struct{ counted, weight, reference, signal string }

func (c channel) keys() keys {
	return [channels]keys{
		{"states", "Jx", "reference", "x"},
		{"outputs", "Jy", "output_reference", "y"},
		{"inputs", "Ju", "input_reference", "u"},
		{"inputs", "Jdu", "the reference of the rate", "du"},
	}[c]
}

func (t *Task) goal(c channel) *Goal {
	return [channels]*Goal{&t.State, &t.Output, &t.Input, &t.Rate}[c]
}

func (t *Task) size(c channel) int {
	nx, taps, _, ny := t.Model.Dims()
	inputs := taps - len(t.Model.Disturbances.Names)
	if t.Model.Taps != nil {
		inputs, _ = t.Model.SignalCounts()
	}
	return [channels]int{nx, ny, inputs, inputs}[c]
}

func (t *Task) axis(c channel) shape.Axis {
	return shape.Axis{Size: t.size(c), Counts: c.keys().counted}
}

func (t *Task) disturbanceAxis() shape.Axis {
	return shape.Axis{Size: len(t.Model.Disturbances.Names), Counts: "disturbances"}
}

// signals returns what the model has recorded of a channel.
func (t *Task) signals(c channel) *ren.Signals {
	switch {
	case c == input || c == rate:
		return &t.Model.Inputs
	case c == output && t.Model.HasOutput():
		return &t.Model.Outputs
	}
	return &t.Model.States
}

func (t *Task) start() []float64 {
	if t.X0 == nil {
		return t.Model.InitialState
	}
	return t.X0
}

func (t *Task) previousInput() []float64 {
	if t.PreviousInput != nil {
		return slices.Clone(t.PreviousInput)
	}
	u := make([]float64, t.size(input))
	for i := range u {
		lo, hi := t.Input.hardLimitsAt(0, i)
		u[i] = clamp(0, lo, hi)
	}
	return u
}

// allowedInput returns the value of input i that is nearest to u within its hard limits at a
// step and, as far as those allow, within those on its change from the last.
func (t *Task) allowedInput(step, i int, u, last float64) float64 {
	fall, rise := t.Rate.hardLimitsAt(step, i)
	lo, hi := t.Input.hardLimitsAt(step, i)
	return clamp(clamp(u, last+fall, last+rise), lo, hi)
}

func clamp(x, lo, hi float64) float64 { return min(max(x, lo), hi) }

// advance moves every schedule on by one step.
func (t *Task) advance() {
	drop := func(rows *Schedule) {
		if len(*rows) > 1 {
			*rows = (*rows)[1:]
		}
	}
	for c := range channels {
		g := t.goal(c)
		drop(&g.Reference)
		drop(&g.MinByStep)
		drop(&g.MaxByStep)
	}
	drop(&t.Disturbance)
	drop(&t.Price)
}
