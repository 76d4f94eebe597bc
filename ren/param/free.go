package param

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
)

// Free is a smooth map from unconstrained parameters θ onto a class. It holds a
// current θ, and serves one goroutine at a time. Weights are in the order that
// Class.Shape describes.
type Free struct {
	class                    Class
	tape                     *tape
	parameters               []int     // their places on the tape
	scales                   []float64 // the tape holds each parameter times its scale
	start                    []float64
	weights, lambda, storage slot
	factor                   factor
}

// NewFree returns the free parametrisation of a class, at its Start. It refuses,
// with the reason, a supply rate that admits no model.
func NewFree(c Class) (*Free, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	g := c.grades()
	b := &builder{Class: g.apply(c), tape: newTape(), grades: g}
	f := &Free{class: c, tape: b.tape}
	if c.Guarantee == nil {
		f.weights = b.store(b.wellPosed())
	} else {
		weights, lambda, storage, err := b.guaranteed()
		if err != nil {
			return nil, err
		}
		weights, lambda, storage = g.undo(weights, lambda, storage)
		f.weights, f.lambda, f.storage = b.store(weights), b.store(lambda), b.store(storage)
	}
	f.parameters, f.scales, f.factor = b.parameters, b.scales, b.factor
	for i, place := range f.parameters {
		f.start = append(f.start, b.value[place]/f.scales[i])
	}
	f.Set(f.start)
	return f, nil
}

// Clone returns a parametrisation with a θ of its own. It shares f's workspace, and so its goroutine.
func (f *Free) Clone() *Free {
	clone := *f
	clone.tape = &tape{value: slices.Clone(f.tape.value), delta: slices.Clone(f.tape.delta), ops: f.tape.ops}
	return &clone
}

// Len returns the number of parameters.
func (f *Free) Len() int { return len(f.parameters) }

// Start returns a θ well inside the class, with Wv = 0.
func (f *Free) Start() []float64 { return slices.Clone(f.start) }

// Set makes theta current and returns its weights, which are valid until the next Set.
func (f *Free) Set(theta []float64) []float64 {
	for i, place := range f.parameters {
		f.tape.value[place] = f.scales[i] * theta[i]
	}
	for _, o := range f.tape.ops {
		o.evaluate(f.tape.value)
	}
	return f.weights.in(f.tape.value).Data
}

// Model returns the current model, with step 1 and the certificate of its guarantee.
func (f *Free) Model() *ren.Model {
	m := f.class.Model(f.weights.in(f.tape.value).Data)
	if f.class.Guarantee == nil {
		return m
	}
	lambda := f.lambda.in(f.tape.value)
	for i := range f.class.Neurons {
		m.Lambda = append(m.Lambda, lambda.At(i, i))
	}
	g := *f.class.Guarantee
	g.P = mat.DenseCopyOf(f.storage.in(f.tape.value).Dense())
	dense.Symmetrize(dense.Matrix(g.P.RawMatrix()))
	m.Guarantee = &g
	return m
}

// Push returns the derivative of the weights along a direction in θ. The result
// is valid until the next Push or Pull.
func (f *Free) Push(direction []float64) []float64 {
	t := f.tape
	clear(t.delta)
	for i, place := range f.parameters {
		t.delta[place] = f.scales[i] * direction[i]
	}
	for _, o := range t.ops {
		o.push(t.value, t.delta)
	}
	return f.weights.in(t.delta).Data
}

// Pull stores in dst the gradient in θ of a function whose gradient in the weights is given.
func (f *Free) Pull(dst, gradient []float64) {
	t := f.tape
	clear(t.delta)
	copy(f.weights.in(t.delta).Data, gradient)
	for _, o := range slices.Backward(t.ops) {
		o.pull(t.value, t.delta)
	}
	for i, place := range f.parameters {
		dst[i] = f.scales[i] * t.delta[place]
	}
}
