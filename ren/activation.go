package ren

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/reins/reins/internal/dense"
)

// ActivationKind is a family of activations.
type ActivationKind int

// The activations that a model can have. The zero value is none of them.
const (
	ReLU ActivationKind = iota + 1
	LeakyReLU
	Tanh
	Sigmoid
)

// defaultLeak is the slope of a leaky ReLU that is named without one.
const defaultLeak = 0.01

// Activation is a nondecreasing scalar function σ with slopes of at most 1. Its
// text form is relu, tanh, sigmoid, leaky_relu, or leaky_relu:0.2 with a slope.
type Activation struct {
	Kind ActivationKind
	Leak float64 // the slope of a LeakyReLU below zero, in [0, 1); otherwise 0
}

// ParseActivation reads the text form of an activation.
func ParseActivation(text string) (Activation, error) {
	name, slope, hasSlope := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	var a Activation
	switch name {
	case "relu":
		a.Kind = ReLU
	case "leaky_relu", "leaky-relu", "leakyrelu", "leaky":
		a = Activation{LeakyReLU, defaultLeak}
	case "tanh":
		a.Kind = Tanh
	case "sigmoid":
		a.Kind = Sigmoid
	}
	var err error
	if hasSlope {
		a.Leak, err = strconv.ParseFloat(slope, 64)
	}
	if err != nil || !a.valid() {
		return Activation{}, fmt.Errorf("unknown activation %q: use relu, tanh, sigmoid, leaky_relu, or leaky_relu:SLOPE with a slope in [0, 1)", text)
	}
	return a, nil
}

func (a Activation) valid() bool {
	if a.Kind == LeakyReLU {
		return a.Leak >= 0 && a.Leak < 1
	}
	return a.Kind >= ReLU && a.Kind <= Sigmoid && a.Leak == 0
}

// String returns the text form of a.
func (a Activation) String() string {
	switch a.Kind {
	case ReLU:
		return "relu"
	case LeakyReLU:
		return fmt.Sprint("leaky_relu:", a.Leak)
	case Tanh:
		return "tanh"
	case Sigmoid:
		return "sigmoid"
	}
	return "none"
}

// MarshalText implements encoding.TextMarshaler.
func (a Activation) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Activation) UnmarshalText(text []byte) (err error) {
	*a, err = ParseActivation(string(text))
	return err
}

// PiecewiseLinear reports whether a is a ReLU, leaky or not.
func (a Activation) PiecewiseLinear() bool { return a.Kind == ReLU || a.Kind == LeakyReLU }

// Value returns σ(v).
func (a Activation) Value(v float64) float64 {
	switch {
	case a.Kind == Tanh:
		return math.Tanh(v)
	case a.Kind == Sigmoid:
		return 1 / (1 + math.Exp(-v))
	case a.Leak == 0:
		return max(v, 0)
	}
	return max(v, a.Leak*v)
}

// Derivative returns σ'(v). At the kink of a ReLU it is the slope to the left.
func (a Activation) Derivative(v float64) float64 {
	slope := [1]float64{a.Value(v)}
	a.slopesAt(slope[:], slope[:])
	return slope[0]
}

// slopesAt sets slopes = σ'(v), given z = σ(v).
func (a Activation) slopesAt(slopes, z []float64) {
	slopes = slopes[:len(z)]
	switch a.Kind {
	case Tanh:
		for i, x := range z {
			slopes[i] = 1 - x*x
		}
	case Sigmoid:
		for i, x := range z {
			slopes[i] = x * (1 - x)
		}
	default:
		sides := [2]float64{a.Leak, 1}
		for i, x := range z {
			side := 0
			if x > 0 {
				side = 1
			}
			slopes[i] = sides[side]
		}
	}
}

// Slopes returns the least and the greatest slope of a chord of σ within
// [lo, hi]. The ends may be infinite.
func (a Activation) Slopes(lo, hi float64) (least, greatest float64) {
	if !a.PiecewiseLinear() {
		return a.Derivative(max(-lo, hi)), a.Derivative(max(lo, -hi, 0))
	}
	switch {
	case lo >= 0:
		return 1, 1
	case hi <= 0:
		return a.Leak, a.Leak
	}
	return a.Leak, 1
}

// MaxSlope returns β, the greatest slope of σ: 1/4 for the sigmoid, otherwise 1.
func (a Activation) MaxSlope() float64 {
	_, greatest := a.Slopes(math.Inf(-1), math.Inf(1))
	return greatest
}

// Range returns the infimum and the supremum of σ, which may be infinite.
func (a Activation) Range() (lo, hi float64) { return a.Value(math.Inf(-1)), a.Value(math.Inf(1)) }

// Apply sets z = σ(v) entry by entry; z may be v.
func (a Activation) Apply(z, v []float64) {
	switch a.Kind {
	case Tanh:
		dense.Tanh(z, v)
	case Sigmoid:
		for i, x := range v {
			z[i] = x / 2
		}
		dense.Tanh(z, z)
		for i, t := range z {
			z[i] = (1 + t) / 2
		}
	default:
		for i, x := range v {
			z[i] = max(x, a.Leak*x)
		}
	}
}
