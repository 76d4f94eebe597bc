package mpc

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// program is a task in the form that the methods work on. Its start, its schedules
// and its offsets can be changed without allocating.
//
// Dead time adds stages and no states: stage k chooses the value of input i that
// first acts there, which is the task's step k - leads[i]. Only a second, later tap
// of an input needs a memory. The entries of u after the inputs are the taps of the
// measured disturbances.
type program struct {
	*ocp.Problem
	task   Task
	spans  spans
	nx     int       // of the model
	steps  int       // for which the task's goals hold
	leads  []int     // by input
	known  []ren.Tap // the disturbances' taps
	past   past
	terms  []*term
	placed [][]*term // the term of each row, by stage
	ending *ending   // nil unless the task has a certified terminal set

	// A Controller sets these, by output.
	offset    []float64 // is added to the model's output
	margins   []float64 // by which hard limits are moved inwards
	cushions  []float64 // if positive, the weight that makes those limits soft
	returning []side    // beyond which limit it is, where no input can help that at once
}

// past holds the inputs and disturbances of earlier steps, the latest first.
type past [][]float64

// newPast returns a past in which the signals have long been as given.
func newPast(m *ren.Model, signals []float64) past {
	h := make(past, m.LongestDelay()+1)
	for age := range h {
		h[age] = slices.Clone(signals)
	}
	return h
}

// push makes room for a later step, and returns its row.
func (h past) push() []float64 {
	oldest := h[len(h)-1]
	copy(h[1:], h)
	h[0] = oldest
	return oldest
}

// read sets taps to what the model reads at the latest step.
func (h past) read(taps []float64, wiring []ren.Tap) {
	for j, tap := range wiring {
		taps[j] = h[tap.Delay][tap.Signal]
	}
}

// heldSignals returns the inputs and disturbances before a task's first step.
func (t *Task) heldSignals() []float64 {
	disturbances := make([]float64, t.disturbanceAxis().Size)
	copy(disturbances, rowAt(t.Disturbance, 0))
	return slices.Concat(t.previousInput(), disturbances)
}

// maxSize limits stages × states², to which the memory of a plan is proportional.
const maxSize = 100_000_000

// newProgram returns the program of a valid task.
func newProgram(task *Task) (*program, error) {
	lambda, err := task.Model.Multiplier()
	if err != nil {
		return nil, err
	}
	ny := task.size(output)
	p := &program{
		task: *task, spans: newSpans(task), nx: task.size(state), steps: task.Horizon, leads: task.leads(),
		past:   newPast(task.Model, task.heldSignals()),
		offset: make([]float64, ny), margins: make([]float64, ny), cushions: make([]float64, ny), returning: make([]side, ny),
	}
	stages := task.Horizon + slices.Max(p.leads)
	if task.inLoop || task.CertifiedTerminal {
		p.steps += task.longestDeadTime()
		stages = p.steps
	}
	layout := p.layOut()
	if states := p.nx + len(layout.Memory); stages*states*states > maxSize {
		return nil, fmt.Errorf("%d steps with %d states, of which %d remember inputs, are too many (steps × states² may be %d): shorten the horizon",
			stages, states, len(layout.Memory), maxSize)
	}
	p.Problem = ocp.New(task.Model, lambda, layout)
	p.Spans = slices.Concat(p.spans[input], slices.Repeat([]float64{1}, len(p.known)))
	copy(p.X0, task.start())
	p.addStages(stages)
	p.aim()
	return p, nil
}

// leads returns the shortest dead time of each input. Inputs that a cost couples
// must be chosen at one stage, so they share the shortest of all.
func (t *Task) leads() []int {
	leads := slices.Repeat([]int{math.MaxInt}, t.size(input))
	for _, tap := range t.Model.Wiring() {
		if tap.Signal < len(leads) {
			leads[tap.Signal] = min(leads[tap.Signal], tap.Delay)
		}
	}
	if t.Norm == MaxNorm || !isDiagonal(t.Input.Weight) || !isDiagonal(t.Rate.Weight) {
		return slices.Repeat([]int{slices.Min(leads)}, len(leads))
	}
	return leads
}

func (t *Task) longestDeadTime() (longest int) {
	for _, tap := range t.Model.Taps {
		if tap.Signal < t.size(input) {
			longest = max(longest, tap.Delay)
		}
	}
	return longest
}

// layOut gives each input as much memory as its taps and its rate need.
func (p *program) layOut() ocp.Layout {
	t, inputs, wiring := &p.task, len(p.leads), p.task.Model.Wiring()
	depths := make([]int, inputs)
	if !t.Rate.empty() || t.ControlHorizon > 0 {
		depths = slices.Repeat([]int{1}, inputs)
	}
	for _, tap := range wiring {
		if tap.Signal < inputs {
			depths[tap.Signal] = max(depths[tap.Signal], tap.Delay-p.leads[tap.Signal])
		}
	}
	firstInput := p.nx
	for _, depth := range depths {
		firstInput += depth
	}
	layout := ocp.Layout{Outputs: (t.inLoop || !t.Output.empty()) && t.Model.HasOutput(), Previous: slices.Repeat([]int{-1}, inputs)}
	for i, depth := range depths {
		for age, source := 0, firstInput+i; age < depth; age++ {
			layout.Memory = append(layout.Memory, source)
			source = p.nx + len(layout.Memory) - 1
			if age == 0 {
				layout.Previous[i] = source
			}
		}
	}
	for _, tap := range wiring {
		entry := firstInput + tap.Signal
		switch {
		case tap.Signal >= inputs:
			entry = firstInput + len(layout.Previous)
			layout.Previous, p.known = append(layout.Previous, -1), append(p.known, tap)
		case tap.Delay > p.leads[tap.Signal]:
			entry = layout.Previous[tap.Signal] + tap.Delay - p.leads[tap.Signal] - 1
		}
		layout.Taps = append(layout.Taps, entry)
	}
	return layout
}

// chosen returns the task's step whose input i is chosen at stage k, and whether
// there is one. If not, the input is already on its way or would act too late.
func (p *program) chosen(k, i int) (step int, ok bool) {
	step = k - p.leads[i]
	return step, step >= 0 && step < p.steps
}

// byStep turns the inputs of the leading stages into those of the task's leading steps.
func (p *program) byStep(byStage [][]float64) (inputs [][]float64) {
	for step := range min(p.steps, len(byStage)-slices.Max(p.leads)) {
		u := make([]float64, len(p.leads))
		for i, lead := range p.leads {
			u[i] = byStage[step+lead][i]
		}
		inputs = append(inputs, u)
	}
	return inputs
}

// signal returns the model's state or output at a step of a trajectory.
func (p *program) signal(t *ocp.Trajectory, c channel, step int) []float64 {
	switch {
	case c == output && p.Model.HasOutput():
		return t.Points[step].Out[p.NX:]
	case step == len(t.Points):
		return t.Points[step-1].Out[:p.nx]
	}
	return t.Points[step].S[:p.nx]
}

// aim brings the problem up to date with the task, the past and the offsets.
func (p *program) aim() {
	p.recall()
	p.Turnover = 0
	for _, term := range p.terms {
		p.weigh(term)
	}
	for k := range p.Stages {
		p.boxInputs(k)
		for j, term := range p.placed[k] {
			p.aimRow(k, &p.Stages[k].Rows[j], term)
		}
		for j := range p.Stages[k].Penalties {
			penalty := &p.Stages[k].Penalties[j]
			penalty.Kind = p.Stages[k].Rows[penalty.From].Kind
		}
	}
}

// recall fills the memory in the first state from the past.
func (p *program) recall() {
	i, age := 0, 0
	for slot, source := range p.Layout.Memory {
		age++
		if source >= p.NX {
			i, age = source-p.NX, 0
		}
		p.X0[p.nx+slot] = p.past[p.leads[i]+age][i]
	}
}

// boxInputs sets the limits on the inputs of stage k and on their rates.
func (p *program) boxInputs(k int) {
	t, box, rates := &p.task, p.Stages[k].Inputs, p.Stages[k].Rates
	for i := range p.leads {
		step, ok := p.chosen(k, i)
		if !ok {
			box.Lo[i] = p.past[max(-step-1, 0)][i]
			box.Hi[i] = box.Lo[i]
			continue
		}
		box.Lo[i], box.Hi[i] = t.Input.hardLimitsAt(step, i)
		rates.Lo[i], rates.Hi[i] = t.Rate.hardLimitsAt(step, i)
		if t.holds(step) {
			rates.Lo[i], rates.Hi[i] = 0, 0
		}
	}
	for n, tap := range p.known {
		i, step := len(p.leads)+n, k-tap.Delay
		if step >= 0 && len(t.Disturbance) > 0 {
			box.Lo[i] = rowAt(t.Disturbance, step)[tap.Signal-len(p.leads)]
		} else {
			box.Lo[i] = p.past[max(-step-1, 0)][tap.Signal]
		}
		box.Hi[i] = box.Lo[i]
	}
}

// holds reports whether a step is past the control horizon.
func (t *Task) holds(step int) bool { return t.ControlHorizon > 0 && step >= t.ControlHorizon }

// firstMovable returns the first step at which an input can change entry i of a
// state or an output.
func (t *Task) firstMovable(c channel, i int) int {
	first, inputs := math.MaxInt, t.size(input)
	var direct []bool
	if c == output && t.Model.HasOutput() {
		direct = feedingTaps(t.Model, i)
	}
	for j, tap := range t.Model.Wiring() {
		switch {
		case tap.Signal >= inputs:
		case direct != nil && direct[j]:
			first = min(first, tap.Delay)
		default:
			first = min(first, tap.Delay+1)
		}
	}
	return first
}

// feedingTaps reports for each tap whether it reaches an output within one step,
// directly or through a chain of neurons.
func feedingTaps(m *ren.Model, output int) []bool {
	_, taps, nz, _ := m.Dims()
	feeds, reached := make([]bool, taps), make([]bool, nz)
	var follow func(row int, byNeuron, byTap *mat.Dense)
	follow = func(row int, byNeuron, byTap *mat.Dense) {
		for j, weight := range byTap.RawRowView(row) {
			feeds[j] = feeds[j] || weight != 0
		}
		for neuron, weight := range byNeuron.RawRowView(row) {
			if weight != 0 && !reached[neuron] {
				reached[neuron] = true
				follow(neuron, m.Wv, m.Bv)
			}
		}
	}
	follow(output, m.Wy, m.By)
	return feeds
}
