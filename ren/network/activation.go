package network

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/files"
	"github.com/reins/reins/ren"
)

// Kind is a family of activations.
type Kind string

// The families. The zero Kind is no activation at all.
const (
	Linear      Kind = ""
	ReLU        Kind = "relu"
	Leaky       Kind = "leaky"
	Tanh        Kind = "tanh"
	Sigmoid     Kind = "sigmoid"
	Householder Kind = "householder"
)

// Activation is the function w = φ(v) that follows a layer's affine map.
//
// A Householder activation acts on consecutive blocks of len(H) entries: it
// leaves a block with H'v ≥ 0 alone, and reflects any other in the plane H'v = 0.
//
// In a file it is a name (relu, tanh, sigmoid, leaky_relu:0.2, maxmin, linear)
// or an object such as {"type": "leaky", "alpha": 0.2, "beta": 1}.
type Activation struct {
	Kind  Kind      `json:"type"`
	Alpha float64   `json:"alpha,omitzero"` // the slope of Leaky below zero
	Beta  float64   `json:"beta,omitzero"`  // and above
	H     []float64 `json:"h,omitzero"`     // the normal of Householder, of any length but zero
}

// MaxMin returns the activation that sorts each pair, the greater first.
func MaxMin() Activation { return Activation{Kind: Householder, H: []float64{1, -1}} }

// ParseActivation reads the name of an activation.
func ParseActivation(name string) (Activation, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "linear", "identity":
		return Activation{}, nil
	case "maxmin":
		return MaxMin(), nil
	case "householder":
		return Activation{Kind: Householder}, nil
	}
	scalar, err := ren.ParseActivation(name)
	if err != nil {
		return Activation{}, fmt.Errorf("unknown activation %q: use relu, leaky_relu:SLOPE, tanh, sigmoid, maxmin, householder or linear", name)
	}
	return FromScalar(scalar), nil
}

// FromScalar returns the activation that applies a to each entry.
func FromScalar(a ren.Activation) Activation {
	if a.Kind == ren.LeakyReLU {
		return Activation{Kind: Leaky, Alpha: a.Leak, Beta: 1}
	}
	return Activation{Kind: Kind(a.String())}
}

// Scalar returns a as the activation of a REN, if it is one.
func (a Activation) Scalar() (ren.Activation, bool) {
	switch a.Kind {
	case ReLU:
		return ren.Activation{Kind: ren.ReLU}, true
	case Tanh:
		return ren.Activation{Kind: ren.Tanh}, true
	case Sigmoid:
		return ren.Activation{Kind: ren.Sigmoid}, true
	}
	return ren.Activation{Kind: ren.LeakyReLU, Leak: a.Alpha}, a.Kind == Leaky && a.Beta == 1 && a.Alpha >= 0 && a.Alpha < 1
}

// String returns the name of a's family.
func (a Activation) String() string { return cmp.Or(string(a.Kind), "linear") }

// MarshalJSON writes a name if that says everything, and otherwise an object.
func (a Activation) MarshalJSON() ([]byte, error) {
	if a.Kind != Leaky && a.Kind != Householder {
		return json.Marshal(a.String())
	}
	type plain Activation
	return json.Marshal(plain(a))
}

// UnmarshalJSON reads a name or an object.
func (a *Activation) UnmarshalJSON(text []byte) error {
	var object struct {
		Type  string       `json:"type"`
		Alpha *float64     `json:"alpha"`
		Beta  *float64     `json:"beta"`
		H     files.Vector `json:"h"`
	}
	isObject := json.Unmarshal(text, &object.Type) != nil
	if isObject {
		if err := files.Unmarshal(text, &object); err != nil {
			return err
		}
	}
	parsed, err := ParseActivation(object.Type)
	if err != nil {
		return err
	}
	if object.Alpha != nil {
		parsed.Alpha = *object.Alpha
	} else if isObject && parsed.Kind == Leaky && !strings.Contains(object.Type, ":") {
		return errors.New("a leaky activation needs alpha, its slope below zero")
	}
	if object.Beta != nil {
		parsed.Beta = *object.Beta
	}
	if object.H != nil {
		parsed.H = object.H
	}
	*a = parsed
	return a.Validate(0)
}

// Validate checks that a is an activation for a layer of the given width.
func (a Activation) Validate(width int) error {
	length := floats.Norm(a.H, 2)
	switch {
	case a.Kind != Leaky && (a.Alpha != 0 || a.Beta != 0), a.Kind != Householder && a.H != nil:
		return fmt.Errorf("a %v activation has a parameter of another type: alpha and beta belong to leaky, and h to householder", a)
	case a.Kind == Leaky && (a.Alpha == a.Beta || !finite(a.Alpha-a.Beta)):
		return errors.New("a leaky activation needs two different finite slopes, alpha and beta")
	case a.Kind == Householder && (length == 0 || !finite(length)):
		return errors.New("a householder activation needs a finite vector h that is not zero")
	case a.Kind == Householder && width%len(a.H) != 0:
		return fmt.Errorf("the activation takes blocks of %d neurons, but there are %d", len(a.H), width)
	}
	switch a.Kind {
	case Linear, ReLU, Leaky, Tanh, Sigmoid, Householder:
		return nil
	}
	return fmt.Errorf("unknown activation %q", a.Kind)
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// Slopes returns the least and the greatest slope of an activation that acts
// entry by entry. It reports false for Householder, which does not.
func (a Activation) Slopes() (least, greatest float64, ok bool) {
	switch a.Kind {
	case Linear:
		return 1, 1, true
	case Leaky:
		return min(a.Alpha, a.Beta), max(a.Alpha, a.Beta), true
	case Householder:
		return 0, 0, false
	}
	scalar, _ := a.Scalar()
	return 0, scalar.MaxSlope(), true
}

// Apply sets w = φ(v); w may be v.
func (a Activation) Apply(w, v []float64) {
	if scalar, ok := a.Scalar(); ok {
		scalar.Apply(w, v)
		return
	}
	copy(w, v)
	a.Differentiate(w, v) // the others are positively homogeneous
}

// Differentiate multiplies g by the Jacobian of φ at v, which is symmetric; g may be v.
func (a Activation) Differentiate(g, v []float64) {
	switch a.Kind {
	case Linear:
	case Leaky:
		for i, x := range v {
			if x > 0 {
				g[i] *= a.Beta
			} else {
				g[i] *= a.Alpha
			}
		}
	case Householder:
		for i, n := 0, len(a.H); i < len(v); i += n {
			if floats.Dot(a.H, v[i:i+n]) < 0 {
				floats.AddScaled(g[i:i+n], -2*floats.Dot(a.H, g[i:i+n])/floats.Dot(a.H, a.H), a.H)
			}
		}
	default:
		scalar, _ := a.Scalar()
		for i, x := range v {
			g[i] *= scalar.Derivative(x)
		}
	}
}
