package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/ren"
)

// scaledActivation is the function outer·σ(inner·v).
type scaledActivation struct {
	ren.Activation
	inner, outer float64
}

func unscaled(a ren.Activation) scaledActivation { return scaledActivation{a, 1, 1} }

// kinked returns the function with the given slopes below and above zero.
func kinked(below, above float64) scaledActivation {
	if below == above {
		return scaledActivation{inner: 1, outer: above}
	}
	return unscaled(ren.Kinked(below, above))
}

// activated applies an activation to x, which closes a layer if x is a signal.
func (n *node) activated(x *value, a scaledActivation) *value {
	if err := a.Validate(1); err != nil {
		return n.must(nil, err)
	}
	if x.isConstant() {
		return n.must(n.mapped(x, func(v float64) float64 { return a.outer * a.Value(a.inner*v) }))
	}
	x = n.scaled(x, a.inner)
	if a.Kind == ren.Linear {
		return n.scaled(x, a.outer)
	}
	if x.isConstant() { // after a scale of zero
		return n.activated(x, scaledActivation{a.Activation, 1, a.outer})
	}
	v := n.must(n.allocate(x.frame, x))
	if v.unknown != nil {
		return v
	}
	v.layer = &layer{before: x.layer, arguments: slices.Clip(x.entries), activation: a.Activation, width: len(x.entries)}
	for k := range v.entries {
		v.entries[k] = entry{source: k, scale: a.outer}
	}
	return n.rounded(v)
}

// activation evaluates the activations that have an operator of their own.
func activation(n *node) (*value, error) {
	x, name := n.inputs[0], n.source.GetOpType()
	a := unscaled(ren.Activation{})
	switch name {
	case "Neg":
		return n.scaled(x, -1), nil
	case "Relu":
		a.Kind = ren.ReLU
	case "LeakyRelu":
		a = kinked(n.float("alpha", 0.01), 1)
	case "Abs":
		a = kinked(-1, 1)
	case "Tanh":
		a.Kind = ren.Tanh
	case "Sigmoid":
		a.Kind = ren.Sigmoid
	case "Softplus":
		a.Kind = ren.Softplus
	case "Elu":
		a.Kind, a.Leak = ren.ELU, n.float("alpha", 1)
	case "Selu":
		alpha, gamma := float32(1.67326319217681884765625), float32(1.05070102214813232421875)
		if n.opset < 6 {
			alpha, gamma = 1.6732, 1.0507
		}
		a.Kind, a.Leak, a.outer = ren.ELU, n.float("alpha", alpha), n.float("gamma", gamma)
	case "Celu":
		alpha := n.float("alpha", 1)
		if !(alpha > 0) {
			return nil, errors.New("its alpha must be positive")
		}
		a = scaledActivation{ren.Activation{Kind: ren.ELU, Leak: 1}, 1 / alpha, alpha}
	case "Swish":
		alpha := n.float("alpha", 1)
		a = scaledActivation{ren.Activation{Kind: ren.SiLU}, alpha, 1 / alpha}
	case "Gelu":
		form := n.text("approximate", "none")
		a.Kind = map[string]ren.ActivationKind{"none": ren.GELU, "tanh": ren.GELUTanh}[form]
		if a.Kind == ren.Linear {
			return nil, fmt.Errorf("its approximation %q is unknown", form)
		}
	}
	v := n.activated(x, a)
	if all := gateFormulas(name, x); all != nil && !v.isConstant() {
		v.formulas = all
	}
	return v, nil
}

// parametricReLU is the operator PRelu. Where the slopes differ, it is
// x + (1 - slope)·relu(-x).
func parametricReLU(n *node) (*value, error) {
	x, slope := n.inputs[0], n.inputs[1]
	if !slope.isConstant() {
		return nil, cmp.Or(slope.unknown, errNotAffine)
	}
	if n.opset < 7 && slope.size() > 1 && x.rank() > 2 {
		return nil, errors.New("before version 7 of the operators, the axis of its slopes is not defined")
	}
	f, err := broadcast(x.frame, slope.frame)
	if err != nil || !f.same(x.frame) {
		return nil, cmp.Or(err, fmt.Errorf("slopes of shape %v do not fit a signal of shape %v", slope.shape, x.shape))
	}
	if only, uniform := slope.uniform(); uniform {
		return n.activated(x, kinked(only, 1)), nil
	}
	below := n.activated(x, scaledActivation{ren.Activation{Kind: ren.ReLU}, -1, 1})
	return n.binary("Add", x, n.binary("Sub", below, n.binary("Mul", below, slope))), nil
}

// clip takes a layer of ReLUs for each limit.
func clip(n *node) (*value, error) {
	x := n.inputs[0]
	n.requireOneType(n.inputs...)
	for k, side := range []struct{ attribute, operator string }{{"min", "Max"}, {"max", "Min"}} {
		var limit *value
		if n.opset < 11 {
			n.refuseInputsFrom(1)
			if n.has(side.attribute) {
				limit = x.scalarLike(n.float(side.attribute, 0))
			}
		} else if n.input(1+k) != nil {
			limit = x.scalarLike(n.scalar(1+k, 0))
		}
		if limit != nil {
			x = n.binary(side.operator, x, limit)
		}
	}
	return x, nil
}

func hardSigmoid(n *node) (*value, error) {
	x := n.scaled(n.inputs[0], n.float("alpha", 0.2))
	x = n.binary("Add", x, x.scalarLike(n.float("beta", 0.5)))
	x = n.binary("Max", x, x.scalarLike(0))
	return n.binary("Min", x, x.scalarLike(1)), nil
}
