package onnx

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/reins/reins/ren/network/internal/array"
	"github.com/reins/reins/ren/network/internal/onnx/schema"
)

func matMul(n *node) (*value, error) {
	a, b := n.inputs[0], n.inputs[1]
	n.requireOneType(a, b)
	if a.rank() == 0 || b.rank() == 0 {
		return nil, fmt.Errorf("the shapes %v and %v cannot be multiplied", a.shape, b.shape)
	}
	isRow, isColumn := a.rank() == 1, b.rank() == 1
	if isRow {
		a = a.reframed(a.padded(2))
	}
	if isColumn {
		b = b.reframed(b.spliced(1, 1, 1))
	}
	v, err := n.product(a, b, false)
	if err != nil {
		return nil, err
	}
	f := v.frame
	if isRow {
		f = f.spliced(f.rank()-2, f.rank()-1)
	}
	if isColumn {
		f = f.spliced(f.rank()-1, f.rank())
	}
	return v.reframed(f), nil
}

func gemm(n *node) (*value, error) {
	a, b := n.inputs[0], n.inputs[1]
	n.requireOneType(n.inputs...)
	n.ignore("broadcast")
	alpha, beta, transposeA, transposeB := n.float("alpha", 1), n.float("beta", 1), n.flag("transA", false), n.flag("transB", false)
	switch {
	case a.rank() == 1:
		a = a.reframed(a.padded(2))
	case a.rank() > 2 && n.opset < 11 && !transposeA: // as MATLAB and Caffe2 wrote dense layers
		a = n.must(flattened(a, 1))
	}
	if a.rank() != 2 || b.rank() != 2 {
		return nil, fmt.Errorf("it multiplies matrices, and has the shapes %v and %v", a.shape, b.shape)
	}
	if transposeA {
		a = n.must(n.permuted(a, 1, 0))
	}
	if n.err != nil {
		return nil, n.err
	}
	product := n.scaled(n.must(n.product(a, b, transposeB)), alpha)
	c := n.input(2)
	if c == nil {
		return product, nil
	}
	sum := n.binary("Add", product, n.scaled(c, beta))
	if !slices.Equal(sum.shape, product.shape) {
		return nil, fmt.Errorf("a bias of shape %v does not fit a product of shape %v", c.shape, product.shape)
	}
	return sum, nil
}

// linearRegressor is scikit-learn's linear model, with a row of coefficients for each target.
func linearRegressor(n *node) (*value, error) {
	x, targets := n.inputs[0], n.integer("targets", 1)
	weights, biases := n.floats("coefficients"), n.floats("intercepts")
	if x.rank() != 2 || targets < 1 || len(weights) != targets*x.shape[1] || len(biases) != targets || n.text("post_transform", "NONE") != "NONE" {
		return nil, fmt.Errorf("it has a post_transform, or coefficients and intercepts that do not fit the shape %v", x.shape)
	}
	x = x.as(schema.TensorProto_FLOAT)
	product := n.must(n.product(x, x.constantLike(weights, targets, x.shape[1]), true))
	return n.binary("Add", product, x.constantLike(biases, targets)), nil
}

// product multiplies the matrices in the last two axes of a and b, or b transposed.
func (t *tracer) product(a, b *value, transposed bool) (*value, error) {
	// Without the axis that is summed, a is a column and b a row, and they broadcast.
	summedA, summedB := a.rank()-1, b.rank()-2
	if transposed {
		summedB++
	}
	terms := a.shape[summedA]
	switch {
	case a.batch == summedA && b.batch == noBatch:
		return nil, t.onlyBatch(b.shape[summedB], terms)
	case b.batch == summedB && a.batch == noBatch:
		return nil, t.onlyBatch(terms, b.shape[summedB])
	case a.batch == summedA || b.batch == summedB:
		return nil, errMixesSamples
	case terms != b.shape[summedB]:
		return nil, fmt.Errorf("the shapes %v and %v cannot be multiplied", a.shape, b.shape)
	}
	column, row := a.spliced(summedA, summedA+1, 1), b.spliced(summedB, summedB+1).spliced(b.rank()-2, b.rank()-2, 1)
	f, err := broadcast(column, row)
	if err != nil {
		return nil, err
	}
	signal, weights := a, b
	if a.isConstant() {
		signal, weights = b, a
	}
	if !weights.isConstant() {
		return &value{frame: f, kind: a.kind, unknown: cmp.Or(a.unknown, b.unknown, errNotAffine)}, nil
	}
	if err := t.budget.Store(f.size()); err != nil { // for the places
		return nil, err
	}
	inA, inB, width := column.placesIn(f), row.placesIn(f), row.shape[row.rank()-1]
	return t.combine(signal, f, func(k int, sum *accumulator) {
		inSignal, signalStep := inA[k]*terms, 1
		inWeights, weightStep := inB[k]/width*width*terms+inB[k]%width, width
		if transposed {
			inWeights, weightStep = inB[k]*terms, 1
		}
		if a.isConstant() {
			inSignal, signalStep, inWeights, weightStep = inWeights, weightStep, inSignal, signalStep
		}
		for j := range terms {
			sum.add(signal.at(inSignal+j*signalStep), weights.numbers[inWeights+j*weightStep])
		}
	})
}

func reduce(n *node) (*value, error) {
	x, name := n.inputs[0], n.source.GetOpType()
	since := 18
	if name == "ReduceSum" {
		since = 13
	}
	axes, keep := n.list("axes", 1, since), n.flag("keepdims", true)
	if n.flag("noop_with_empty_axes", false) && len(axes) == 0 {
		if name == "ReduceL2" {
			return nil, errEmptyAxes
		}
		return x, nil
	}
	if len(axes) == 0 {
		axes = indicesOf(x.rank(), 0, endless, 1)
	}
	return n.reduced(name, x, axes, keep)
}

func globalAveragePool(n *node) (*value, error) {
	x := n.inputs[0]
	return n.reduced("ReduceMean", x, indicesOf(x.rank(), 2, endless, 1), true)
}

// reduced applies the named reduction along some axes, and may keep them with length 1.
func (n *node) reduced(name string, x *value, axes []int, keep bool) (*value, error) {
	marks, err := marked(axes, x.rank())
	if err != nil {
		return nil, err
	}
	if x.batch != noBatch && marks[x.batch] {
		return nil, errMixesSamples
	}
	f, outer, inner := x.frame, slices.Clone(x.shape), slices.Clone(x.shape)
	for axis, mark := range slices.Backward(marks) {
		switch {
		case !mark:
			inner[axis] = 1
		case keep:
			f, outer[axis] = f.spliced(axis, axis+1, 1), 1
		default:
			f, outer[axis] = f.spliced(axis, axis+1), 1
		}
	}
	if err := n.budget.Store(size(outer) + size(inner)); err != nil { // for the places
		return nil, err
	}
	starts, offsets := array.Offsets(outer, array.Strides(x.shape)), array.Offsets(inner, array.Strides(x.shape))
	if name == "ReduceProd" {
		return n.multiplied(x, f, starts, offsets), nil
	}
	weight := 1.0
	if name == "ReduceMean" {
		weight /= float64(len(offsets))
	}
	if name == "ReduceL2" {
		x = n.binary("Mul", x, x)
	}
	v, err := n.combine(x, f, func(k int, sum *accumulator) {
		for _, offset := range offsets {
			sum.add(x.at(starts[k]+offset), weight)
		}
	})
	if err == nil && name == "ReduceL2" && v.isConstant() {
		return n.mapped(v, math.Sqrt)
	}
	return v, err
}

// multiplied returns, for each start, the product of the entries of x at the offsets from it.
func (n *node) multiplied(x *value, f frame, starts, offsets []int) *value {
	product := n.must(n.pick(x.scalarLike(1), f, func() []int { return make([]int, f.size()) }))
	for _, offset := range offsets {
		if product.unknown != nil {
			break
		}
		factor := n.must(n.pick(x, f, func() (places []int) {
			for _, start := range starts {
				places = append(places, start+offset)
			}
			return places
		}))
		product = n.must(n.pairwise("Mul", product, factor))
	}
	return product
}
