package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/network/internal/onnx/schema"
)

var errNotAffine = errors.New("it is not affine in the input, nor part of a supported activation")

// arithmetic evaluates the entrywise operators with two or more inputs.
func arithmetic(n *node) (*value, error) {
	name, result := n.source.GetOpType(), n.inputs[0]
	if name == "Sum" {
		name = "Add"
	}
	if name != "Pow" {
		n.requireOneType(n.inputs...)
	}
	for _, operand := range n.inputs[1:] {
		if operand == nil {
			return nil, errors.New("an input is missing")
		}
		if n.opset < 7 { // when broadcasting was asked for, and could name its axis
			n.ignore("broadcast")
			if axis := n.integer("axis", endless); axis != endless {
				operand = n.aligned(operand, axis, result.rank())
			}
		}
		result = n.binary(name, result, operand)
	}
	return result, nil
}

// aligned reshapes v so that its first axis is broadcast to the given one of so many.
func (n *node) aligned(v *value, axis, rank int) *value {
	after := rank - axis - v.rank()
	if axis < 0 || after < 0 {
		n.fail(fmt.Errorf("the shape %v does not fit at axis %d of %d", v.shape, axis, rank))
		return v
	}
	return v.reframed(v.spliced(v.rank(), v.rank(), slices.Repeat([]int{1}, after)...))
}

// must keeps an error in the node, and then returns a value that is unknown.
func (n *node) must(v *value, err error) *value {
	if err != nil {
		n.fail(err)
		return &value{frame: fixed(), unknown: err}
	}
	return v
}

func (n *node) scaled(x *value, c float64) *value {
	if c == 1 {
		return x
	}
	return n.binary("Mul", x, x.scalarLike(c))
}

// binary applies the named operator to two values, with broadcasting.
func (n *node) binary(name string, a, b *value) *value {
	if (name == "Max" || name == "Min") && a.isConstant() != b.isConstant() {
		if a.isConstant() {
			a, b = b, a
		}
		return n.limited(a, b, name == "Max")
	}
	v := n.must(n.pairwise(name, a, b))
	if v.isConstant() || v.layer == n.batchSize || !numberOf(a.kind).IsFloat() {
		return v
	}
	v.formulas = combineFormulas(name, a, b, v.frame)
	for _, f := range v.formulas {
		if known := f.asActivation(); known != nil && v.unknown != nil {
			return n.activated(f.root, *known)
		}
	}
	if (name == "Max" || name == "Min") && a.layer != nil && b.layer != nil {
		return n.limited(a, b, name == "Max")
	}
	return v
}

// pairwise is binary as far as the result is affine.
func (t *tracer) pairwise(name string, a, b *value) (*value, error) {
	f, err := broadcast(a.frame, b.frame)
	if err != nil {
		return nil, err
	}
	if name == "Add" || name == "Sub" {
		both, err := t.together(a, b)
		if err != nil {
			return nil, err
		}
		a, b = both[0], both[1]
	}
	v, err := t.allocate(f, a, b)
	if err != nil {
		return nil, err
	}
	calculate, compares := onNumbers(name)
	if compares {
		v.kind = schema.TensorProto_BOOL
	}
	if v.unknown != nil {
		return v, nil
	}
	t.sum.begin(v.layer)
	inA, inB := a.placesIn(f), b.placesIn(f)
	for k := range inA {
		x, y := a.at(inA[k]), b.at(inB[k])
		e, affine := entry{bias: calculate(x.bias, y.bias)}, true
		switch {
		case !x.varies() && !y.varies():
		case name == "Add":
			e, err = t.plus(x, y)
		case name == "Sub":
			e, err = t.plus(x, y.times(-1))
		case name == "Mul" && !y.varies():
			e = x.times(y.bias)
		case name == "Mul" && !x.varies():
			e = y.times(x.bias)
		case name == "Div" && !y.varies():
			e = entry{x.row, x.source, x.scale / y.bias, e.bias}
		case name == "Equal" && v.layer == t.batchSize && x.row == nil && x.scale > 0 && !y.varies() && y.bias <= x.bias:
			e = entry{} // a length is never -1, which exporters ask
		default:
			affine = false
		}
		if err != nil {
			return nil, err
		}
		if !affine {
			return &value{frame: f, kind: v.kind, unknown: t.mismatch(v.layer, nil, errNotAffine)}, nil
		}
		v.set(k, e)
	}
	if v.layer == t.batchSize {
		v = v.settled()
	}
	return t.rounded(v), nil
}

func (t *tracer) plus(x, y entry) (entry, error) {
	switch {
	case !x.varies():
		return entry{y.row, y.source, y.scale, x.bias + y.bias}, nil
	case !y.varies() || x.row == y.row && x.source == y.source:
		return entry{x.row, x.source, x.scale + y.scale, x.bias + y.bias}, nil
	}
	t.sum.add(x, 1)
	t.sum.add(y, 1)
	return t.sum.take(t.budget)
}

// onNumbers returns what an operator does to two numbers, and whether it is a comparison.
func onNumbers(name string) (calculate func(x, y float64) float64, compares bool) {
	switch name {
	case "Add":
		return func(x, y float64) float64 { return x + y }, false
	case "Sub":
		return func(x, y float64) float64 { return x - y }, false
	case "Mul":
		return func(x, y float64) float64 { return x * y }, false
	case "Div":
		return func(x, y float64) float64 { return x / y }, false
	case "Pow":
		return math.Pow, false
	case "Max":
		return math.Max, false
	case "Min":
		return math.Min, false
	case "Greater":
		return func(x, y float64) float64 { return truth(x > y) }, true
	case "GreaterOrEqual":
		return func(x, y float64) float64 { return truth(x >= y) }, true
	case "Less":
		return func(x, y float64) float64 { return truth(x < y) }, true
	case "LessOrEqual":
		return func(x, y float64) float64 { return truth(x <= y) }, true
	}
	return func(x, y float64) float64 { return truth(x == y) }, true
}

func where(n *node) (*value, error) {
	condition, a, b := n.inputs[0], n.inputs[1], n.inputs[2]
	n.requireOneType(a, b)
	if condition.kind != schema.TensorProto_BOOL {
		return nil, errors.New("its condition is not of type bool")
	}
	f, err := broadcast(condition.frame, a.frame, b.frame)
	if err != nil {
		return nil, err
	}
	if !condition.isConstant() {
		for _, test := range condition.formulas {
			if known := choose(test, a, b); known != nil && f.same(condition.frame) {
				return n.activated(test.root, *known), nil
			}
		}
		return &value{frame: f, kind: a.kind, unknown: cmp.Or(condition.unknown, errNotAffine)}, nil
	}
	v, err := n.allocate(f, a, b)
	if err != nil || v.unknown != nil {
		return v, err
	}
	inA, inB := a.placesIn(f), b.placesIn(f)
	for k, place := range condition.placesIn(f) {
		if condition.numbers[place] != 0 {
			v.set(k, a.at(inA[k]))
		} else {
			v.set(k, b.at(inB[k]))
		}
	}
	return v.settled(), nil
}

// functionOfConstants returns the functions that are evaluated on constants, or nil.
func functionOfConstants(name string) func(float64) float64 {
	return map[string]func(float64) float64{
		"Sqrt": math.Sqrt, "Exp": math.Exp, "Log": math.Log, "Erf": math.Erf, "Floor": math.Floor, "Ceil": math.Ceil, "Sin": math.Sin, "Cos": math.Cos,
		"Reciprocal": func(x float64) float64 { return 1 / x },
		"Not":        func(x float64) float64 { return truth(x == 0) },
	}[name]
}

func function(n *node) (*value, error) {
	x, name := n.inputs[0], n.source.GetOpType()
	if x.isConstant() {
		return n.mapped(x, functionOfConstants(name))
	}
	unknown := cmp.Or(x.unknown, n.mismatch(x.layer, nil, errNotAffine))
	return &value{frame: x.frame, kind: x.kind, unknown: unknown, formulas: gateFormulas(name, x)}, nil
}

// mapped applies a function to each entry of a constant.
func (t *tracer) mapped(x *value, f func(float64) float64) (*value, error) {
	v, err := t.allocate(x.frame, x)
	if err != nil {
		return nil, err
	}
	for k, number := range x.numbers {
		v.numbers[k] = f(number)
	}
	return t.rounded(v), nil
}

// normalize is the operator BatchNormalization.
func normalize(n *node) (*value, error) {
	n.ignore("momentum")
	spatial := n.opset >= 9 || n.flag("spatial", true)
	// Before version 14, only its outputs tell that it uses the statistics of the batch.
	if n.flag("training_mode", false) || len(n.source.GetOutput()) > 1 || n.opset < 7 && !n.flag("is_test", false) {
		return nil, errTraining
	}
	x, epsilon := n.inputs[0], n.float("epsilon", 1e-5)
	if x.batch == 1 {
		return nil, errMixesSamples
	}
	for _, parameter := range n.inputs[1:] {
		if x.rank() < 2 || spatial && !slices.Equal(parameter.shape, x.shape[1:2]) || !spatial && !slices.Equal(parameter.shape, x.shape[1:]) {
			return nil, fmt.Errorf("a parameter of shape %v does not fit a signal of shape %v", parameter.shape, x.shape)
		}
	}
	gain, variance := slices.Clone(n.numbers(1)), n.numbers(4)
	if n.err != nil {
		return nil, n.err
	}
	for k := range gain {
		gain[k] /= math.Sqrt(variance[k] + epsilon)
	}
	x = n.binary("Sub", x, n.aligned(n.inputs[3], 1, x.rank()))
	x = n.binary("Mul", x, n.aligned(x.constantLike(gain, n.inputs[1].shape...), 1, x.rank()))
	return n.binary("Add", x, n.aligned(n.inputs[2], 1, x.rank())), nil
}

// scaler is scikit-learn's (x - offset)·scale.
func scaler(n *node) (*value, error) {
	x, offset, scale := n.inputs[0], n.floats("offset"), n.floats("scale")
	if x.rank() < 1 || x.rank() > 2 || len(offset) != len(scale) || len(scale) != 1 && len(scale) != x.shape[x.rank()-1] {
		return nil, fmt.Errorf("its offset and scale do not fit the shape %v", x.shape)
	}
	x = x.as(schema.TensorProto_FLOAT)
	x = n.binary("Sub", x, x.constantLike(offset, len(offset)))
	return n.binary("Mul", x, x.constantLike(scale, len(scale))), nil
}

// imputer is scikit-learn's replacement of missing values, which leaves all numbers alone.
func imputer(n *node) (*value, error) {
	n.ignore("imputed_value_floats")
	if !math.IsNaN(n.float("replaced_value_float", 0)) {
		return nil, errNotAffine
	}
	return n.inputs[0], nil
}

// limited returns max(x, limit) as limit + relu(x - limit), or min(x, limit) likewise.
func (n *node) limited(x, limit *value, below bool) *value {
	sign := 2*truth(below) - 1
	largest := math.MaxFloat32 // which exporters write for no limit
	if x.kind == schema.TensorProto_DOUBLE {
		largest = math.MaxFloat64
	}
	binding := func(c float64) bool { return !(sign*c <= -largest) }
	switch {
	case !limit.isConstant():
	case !slices.ContainsFunc(limit.numbers, binding):
		zeros := x.constantLike(make([]float64, limit.size()))
		return n.binary("Add", x, zeros.reframed(limit.frame))
	case slices.ContainsFunc(limit.numbers, func(c float64) bool { return !binding(c) }):
		return n.must(nil, errors.New("it limits only some entries: give the others a wide finite limit"))
	}
	excess := n.activated(n.binary("Sub", x, limit), scaledActivation{ren.Activation{Kind: ren.ReLU}, sign, sign})
	return n.binary("Add", excess, limit)
}
