package mpc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
)

// target finds the input that holds the references in spite of what the estimator has
// seen. A cost on u itself would trade some of the tracking for a smaller input.
// Where many inputs hold the references, the target is the cheapest of them.
type target struct {
	*steadyState
	point []float64
	input Schedule
	miss  float64 // of the last search that began afresh
}

// newTarget returns the target of a task, or nil if its inputs need none or are
// meant to be traded against the tracking.
func newTarget(task *Task, spans spans) *target {
	const thrift = 1e-3 // the strength of the wish for a cheap input
	tracked := scaledWishes(task, spans, 1, state, output)
	if !task.CertifiedTerminal && (task.Input.Weight == nil || len(tracked) == 0) {
		return nil
	}
	nx, inputs := task.size(state), task.size(input)
	if inputs > 1 && !task.CertifiedTerminal { // a terminal set comes with its cheapest input
		tracked = append(tracked, scaledWishes(task, spans, thrift, input)...)
	}
	t := &target{steadyState: newSteadyState(task, spans, tracked), point: make([]float64, nx+inputs), input: Schedule{make([]float64, inputs)}}
	t.problem.MaxSteps = 8
	t.problem.Min, t.problem.Max = slices.Repeat([]float64{math.Inf(-1)}, nx+inputs), slices.Repeat([]float64{math.Inf(1)}, nx+inputs)
	return t
}

// scaledWishes returns the quadratic costs of some channels as wishes, of which the
// strongest has the given strength.
func scaledWishes(task *Task, spans spans, strength float64, of ...channel) (wishes []wish) {
	strongest := 0.0
	for _, c := range of {
		if task.goal(c).Weight == nil {
			continue
		}
		root, _ := dense.SquareRoot(dense.FromMat(task.goal(c).Weight))
		for i := range root.Rows {
			wishes = append(wishes, wish{channel: c, weights: root.Row(i)})
			strongest = max(strongest, floats.Norm(floats.MulTo(make([]float64, root.Cols), root.Row(i), spans[c]), 2))
		}
	}
	for _, w := range wishes {
		floats.Scale(strength/strongest, w.weights)
	}
	return wishes
}

// update returns the steady input for the end of the horizon. The search begins at x and
// last, such as the estimate and the last input, which at a steady state of the loop need no correction.
func (t *target) update(task *Task, e *Estimator, x, last []float64) Schedule {
	nx, end, load := len(e.State()), task.Horizon-1, e.Load()
	t.drift = e.drift()
	for j, tap := range t.model.wiring {
		if tap.Signal < len(load) {
			t.taps[j] = load[tap.Signal]
		} else {
			t.taps[j] = rowAt(task.Disturbance, end)[tap.Signal-len(load)]
		}
	}
	for n := range t.wishes {
		w := &t.wishes[n]
		w.value = 0
		if reference := task.goal(w.channel).ReferenceAt(end); reference != nil && w.channel != input {
			w.value = dense.Dot(w.weights, reference)
		}
		if w.channel == output && t.drift == nil {
			w.value -= dense.Dot(w.weights, e.Offset())
		}
	}
	for i := range load {
		t.problem.Min[nx+i], t.problem.Max[nx+i] = task.Input.hardLimitsAt(end, i)
	}
	// A search for references that are out of reach is slow, so it goes on from the last
	// for as long as they stay about as far.
	const outOfReach, alike = 0.03, 0.1
	if t.miss > outOfReach && math.Abs(t.search()/t.miss-1) < alike {
		return t.input
	}
	copy(t.point, x)
	copy(t.point[nx:], last)
	for i, reference := range task.State.ReferenceAt(end) {
		if task.State.Weight != nil && task.State.Weight.At(i, i) > 0 {
			t.point[i] = reference
		}
	}
	t.miss = t.search()
	return t.input
}

// search moves the target from its point to the best one nearby, and returns how far that misses.
func (t *target) search() (miss float64) {
	point, miss := t.find(t.point)
	copy(t.point, point)
	copy(t.input[0], point[len(t.spans):])
	return miss
}
