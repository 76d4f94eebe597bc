package onnx

import "slices"

// together returns the values with all their signals in the outputs of one layer, so
// that they can be added or joined. This is how a graph with skip connections and
// parallel branches becomes a chain: branches are put one after another, and each
// layer passes on what a later one needs.
func (t *tracer) together(values ...*value) ([]*value, error) {
	var last *layer
	for _, v := range values {
		switch {
		case v.unknown != nil || v.layer == t.batchSize:
			return values, nil // for allocate to report
		case last == nil:
			last = v.layer
		case v.layer != nil && v.layer != last:
			later, err := t.inSeries(last, v.layer)
			if err != nil {
				return nil, err
			}
			last = later
		}
	}
	values = slices.Clone(values)
	for k, v := range values {
		if v.isConstant() || v.layer == last {
			continue
		}
		entries, err := t.carry(v.entries, v.layer, last)
		if err != nil {
			return nil, err
		}
		values[k] = &value{frame: v.frame, kind: v.kind, layer: last, entries: entries}
	}
	return values, nil
}

// inSeries returns the later of two layers. If they are on different branches, it first
// moves that of b to follow a. No layer's outputs change by that.
func (t *tracer) inSeries(a, b *layer) (*layer, error) {
	leadsToA := map[*layer]bool{}
	for l := a; l != nil; l = l.before {
		leadsToA[l] = true
	}
	const lookUpWork = 64
	if err := t.budget.Work(lookUpWork * len(leadsToA)); err != nil || leadsToA[b] {
		return a, err
	}
	fork := b
	for !leadsToA[fork.before] {
		fork = fork.before
	}
	arguments, err := t.carry(fork.arguments, fork.before, a)
	if err != nil {
		return nil, err
	}
	fork.before, fork.arguments, fork.places = a, arguments, nil
	return b, nil
}

// carry rewrites entries of one layer in the outputs of a later one. The layers between
// pass on the entries or, if they are fewer, the outputs that these are made of.
func (t *tracer) carry(entries []entry, from, to *layer) ([]entry, error) {
	if from == to {
		return entries, nil
	}
	if len(entries) > from.width {
		return t.carryOutputs(entries, from, to)
	}
	entries, err := t.carry(entries, from, to.before)
	if err != nil {
		return nil, err
	}
	carried := make([]entry, len(entries))
	for k, e := range entries {
		carried[k] = to.pass(e)
	}
	const passedSize = 16 // numbers
	return carried, t.budget.Store(passedSize * len(entries))
}

func (t *tracer) carryOutputs(entries []entry, from, to *layer) ([]entry, error) {
	outputs, err := t.carry(outputsFrom(0, from.width), from, to)
	t.sum.begin(to)
	carried, weights := make([]entry, len(entries)), make([]float64, len(outputs))
	for k := 0; k < len(entries) && err == nil; k++ {
		clear(weights)
		entries[k].addTo(weights, 1)
		for j, output := range outputs {
			t.sum.add(output, weights[j])
		}
		carried[k], err = t.sum.take(t.budget)
		carried[k].bias = entries[k].bias
	}
	return carried, err
}

// pass returns an entry of the layer before as one of l, which gains an output if need be.
func (l *layer) pass(e entry) entry {
	if !e.varies() {
		return entry{bias: e.bias}
	}
	if l.places == nil {
		l.places = map[entry]int{}
	}
	plain := entry{row: e.row, source: e.source, scale: 1}
	place, passed := l.places[plain]
	if !passed {
		place = l.width
		l.places[plain], l.arguments = place, append(l.arguments, plain)
		l.width++
		l.passed++
	}
	return entry{source: place, scale: e.scale, bias: e.bias}
}
