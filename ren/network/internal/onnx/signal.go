package onnx

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/network/internal/array"
)

// layer is a closed layer, or the input if it has none before it.
type layer struct {
	before     *layer
	arguments  []entry // in the outputs of the layer before
	activation ren.Activation
	width      int

	passed int           // the last outputs, which skip the activation
	places map[entry]int // of the arguments that are passed
}

func (l *layer) first() *layer {
	for l.before != nil {
		l = l.before
	}
	return l
}

// entry is scale·r + bias, where r is a row times the outputs of a layer or, with
// no row, just one output. So entrywise operators and layouts copy no weights.
type entry struct {
	row         *row
	source      int
	scale, bias float64
}

// row is a row of weights. With no sources it has one for every output that its layer had.
type row struct {
	sources []int32
	weights []float64
}

func (e entry) varies() bool { return e.scale != 0 }

func (e entry) times(c float64) entry { return entry{e.row, e.source, c * e.scale, c * e.bias} }

// addTo adds weight times the linear part of e to a full row.
func (e entry) addTo(full []float64, weight float64) {
	switch {
	case !e.varies():
	case e.row == nil:
		full[e.source] += weight * e.scale
	case e.row.sources == nil:
		dense.Axpy(weight*e.scale, e.row.weights, full[:len(e.row.weights)])
	default:
		for k, source := range e.row.sources {
			full[source] += weight * e.scale * e.row.weights[k]
		}
	}
}

// outputsFrom returns n consecutive outputs of a layer.
func outputsFrom(first, n int) []entry {
	entries := make([]entry, n)
	for k := range entries {
		entries[k] = entry{source: first + k, scale: 1}
	}
	return entries
}

// accumulator sums weighted entries of one layer.
type accumulator struct {
	full    []float64
	bias    float64
	touched []int32 // where full may be nonzero, with repeats, unless it is crowded
	crowded bool
	work    int
}

// begin prepares for entries of l, which is nil for constants.
func (a *accumulator) begin(l *layer) {
	if l != nil && len(a.full) != l.width {
		a.full = make([]float64, l.width)
	}
}

func (a *accumulator) add(e entry, weight float64) {
	a.bias += weight * e.bias
	a.work++
	if !e.varies() || weight == 0 {
		return
	}
	e.addTo(a.full, weight)
	if e.row != nil {
		a.work += len(e.row.weights)
	}
	switch {
	case a.crowded:
	case e.row == nil:
		a.touched = append(a.touched, int32(e.source))
	case e.row.sources == nil:
		a.crowded = true
	default:
		a.touched = append(a.touched, e.row.sources...)
	}
	a.crowded = a.crowded || len(a.touched) > len(a.full)/2
}

// take returns the sum, and starts another.
func (a *accumulator) take(budget *array.Budget) (entry, error) {
	e := entry{bias: a.bias}
	var r row
	if a.crowded {
		r.weights = slices.Clone(a.full)
		clear(a.full)
	} else {
		for _, source := range a.touched {
			if a.full[source] != 0 {
				r.sources, r.weights = append(r.sources, source), append(r.weights, a.full[source])
				a.full[source] = 0
			}
		}
	}
	err := budget.Work(a.work)
	if len(r.weights) > 0 && err == nil {
		const overhead = 6 // numbers that a row takes when empty
		e.row, e.scale = &r, 1
		err = budget.Store(overhead + cap(r.weights) + cap(r.sources)/2)
	}
	*a = accumulator{full: a.full, touched: a.touched[:0]}
	return e, err
}

// combine returns a linear function of x. For each entry of the result, terms
// adds up the entries of x that give it.
func (t *tracer) combine(x *value, f frame, terms func(k int, sum *accumulator)) (*value, error) {
	v, err := t.allocate(f, x)
	if err != nil || v.unknown != nil {
		return v, err
	}
	t.sum.begin(v.layer)
	for k := range f.size() {
		terms(k, &t.sum)
		e, err := t.sum.take(t.budget)
		if err != nil {
			return nil, err
		}
		v.set(k, e)
	}
	return t.rounded(v), nil
}

// layers writes out the layers that give the signal y.
func (t *tracer) layers(y *value) ([]Layer, error) {
	last := y.layer
	if last.before == nil || !slices.Equal(y.entries, outputsFrom(0, last.width)) {
		last = &layer{before: last, arguments: y.entries, width: len(y.entries)}
	}
	var chain []*layer
	for l := last; l.before != nil; l = l.before {
		weights := l.width
		if !l.entrywise() {
			weights *= l.before.width
		}
		if err := t.budget.Weights(weights); err != nil {
			return nil, err
		}
		chain = append(chain, l)
	}
	var layers []Layer
	for _, l := range slices.Backward(chain) {
		layers = append(layers, l.written())
	}
	return layers, nil
}

// entrywise reports whether each neuron reads only the one before it in its place.
func (l *layer) entrywise() bool {
	for k, e := range l.arguments {
		if e.varies() && (e.row != nil || e.source != k) {
			return false
		}
	}
	return l.width == l.before.width
}

func (l *layer) written() Layer {
	bias, scales := make([]float64, l.width), make([]float64, l.width)
	for k, e := range l.arguments {
		bias[k], scales[k] = e.bias, e.scale
	}
	if l.entrywise() {
		return Layer{mat.NewDiagDense(l.width, scales), bias, l.activation, l.passed}
	}
	w := mat.NewDense(l.width, l.before.width, nil)
	for k, e := range l.arguments {
		e.addTo(w.RawRowView(k), 1)
	}
	return Layer{w, bias, l.activation, l.passed}
}
