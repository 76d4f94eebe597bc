package mpc

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/mat"
)

// spans holds a typical width of every entry of each channel. Tolerances and noise
// levels are shares of these, so that nothing depends on the user's units.
type spans [channels][]float64

// newSpans takes the ranges of the training data. Where the model records none, it
// goes by the numbers in the task and by the terms of the model's equations.
func newSpans(t *Task) (s spans) {
	m := t.Model
	for _, c := range []channel{input, state, output} {
		s[c] = make([]float64, t.size(c))
		for i := range s[c] {
			s[c][i] = t.statedSize(c, i)
		}
	}
	for i := range s[input] {
		s[input][i] = cmp.Or(t.recordedSpan(input, i), max(s[input][i], t.usableSize(i, s[state])), 1)
	}
	s[rate] = s[input]
	terms := func(i int, byNeuron, byState, byTap *mat.Dense) (total float64) {
		for _, weight := range byNeuron.RawRowView(i) {
			total += math.Abs(weight)
		}
		for j, weight := range byState.RawRowView(i) {
			total += math.Abs(weight) * s[state][j]
		}
		for j, tap := range m.Wiring() {
			if tap.Signal < len(s[input]) {
				total += math.Abs(byTap.At(i, j)) * s[input][tap.Signal]
			}
		}
		return total
	}
	for range 2 { // a state may be moved only by a later one
		for i := range s[state] {
			s[state][i] = cmp.Or(t.recordedSpan(state, i), max(s[state][i], m.H*terms(i, m.Wx, m.Ax, m.Bx)))
		}
	}
	for i := range s[state] {
		s[state][i] = cmp.Or(s[state][i], 1)
	}
	wy, ay, by, _ := m.OutputMap()
	for i := range s[output] {
		s[output][i] = cmp.Or(t.recordedSpan(output, i), max(s[output][i], terms(i, wy, ay, by)), 1)
	}
	return s
}

// recordedSpan returns the width of a signal's range in the training data, or 0.
func (t *Task) recordedSpan(c channel, i int) float64 {
	if known := t.signals(c); len(known.Min) > 0 {
		return max(known.Max[i]-known.Min[i], 0)
	}
	return 0
}

// statedSize returns the greatest magnitude of a signal's start and references.
func (t *Task) statedSize(c channel, i int) (size float64) {
	for _, row := range t.goal(c).Reference {
		size = max(size, math.Abs(row[i]))
	}
	if start := [channels][]float64{state: t.start(), input: t.PreviousInput}[c]; start != nil {
		size = max(size, math.Abs(start[i]))
	}
	return size
}

// usableSize returns the size of input i's limits. If it has none, or they are so far
// that they stand for none, it returns the least change that has a notable effect: one
// that moves a neuron by 1, or a state by its size. It is 0 if neither is known.
func (t *Task) usableSize(i int, stateSizes []float64) float64 {
	const far = 1e4 // notable changes
	m, effect := t.Model, 0.0
	for j, tap := range m.Wiring() {
		if tap.Signal != i {
			continue
		}
		for neuron := range m.BiasV {
			effect = max(effect, math.Abs(m.Bv.At(neuron, j)))
		}
		for n, size := range stateSizes {
			if size > 0 {
				effect = max(effect, m.H*math.Abs(m.Bx.At(n, j))/size)
			}
		}
	}
	limit := nearerEnd(t.Input.LimitsAt(0, i))
	if effect > 0 && (limit == 0 || limit*effect > far) {
		return 1 / effect
	}
	return limit
}

// nearerEnd returns the least magnitude of an end that is neither zero nor
// infinite, or 0. The other end may be a huge number that stands for no limit.
func nearerEnd(lo, hi float64) float64 {
	near, far := min(math.Abs(lo), math.Abs(hi)), max(math.Abs(lo), math.Abs(hi))
	near = cmp.Or(near, far)
	if math.IsInf(near, 0) {
		return 0
	}
	return near
}

// limitSize returns the unit in which a violation of entry i's limits is measured:
// their smallest end, or the signal's span for an end at zero. It is never so small
// that their tolerance would be lost in the signal's rounding.
func (g *Goal) limitSize(i int, span float64) float64 {
	const leastShare = 1e-6
	size := math.Inf(1)
	for step := range g.limitRows() {
		lo, hi := g.LimitsAt(step, i)
		size = min(size, cmp.Or(math.Abs(lo), span), cmp.Or(math.Abs(hi), span))
	}
	if math.IsInf(size, 1) {
		return span
	}
	return max(size, leastShare*span)
}
