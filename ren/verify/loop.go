package verify

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/ren/ball"
	"github.com/reins/reins/ren/network"
	"github.com/reins/reins/ren/qc"
)

// Loop is a linear system in feedback with an activation that has no bias:
//
//	x₊ = A x  + B1 w  + B2 d
//	v  = C1 x + D11 w + D12 d,   w = φ(v)
//	e  = C2 x + D21 w + D22 d
//
// A, B1 and C1 are required. Any other matrix that is left out is zero.
type Loop struct {
	Activation network.Activation `json:"activation"`

	A   Matrix `json:"A"`
	B1  Matrix `json:"B1"`
	B2  Matrix `json:"B2,omitempty"`
	C1  Matrix `json:"C1"`
	C2  Matrix `json:"C2,omitempty"`
	D11 Matrix `json:"D11,omitempty"`
	D12 Matrix `json:"D12,omitempty"`
	D21 Matrix `json:"D21,omitempty"`
	D22 Matrix `json:"D22,omitempty"`
}

// maxStates limits the order of a storage function, whose entries are unknowns.
const maxStates = 120

func (l *Loop) dims() (nx, m, nd, ne int) {
	return len(l.A), len(l.C1), cmp.Or(columns(l.B2), columns(l.D12), columns(l.D22)), cmp.Or(len(l.C2), len(l.D21), len(l.D22))
}

// Validate checks the activation and the shapes.
func (l *Loop) Validate() error {
	nx, m, nd, ne := l.dims()
	switch {
	case nx == 0 || m == 0:
		return errors.New("a loop needs the matrices A, B1 and C1")
	case nx > maxStates:
		return fmt.Errorf("the loop has %d states, and the limit is %d", nx, maxStates)
	case l.Activation.Kind == network.Linear:
		return errors.New("a loop needs an activation: relu, leaky_relu:SLOPE, maxmin, householder or tanh")
	case l.Activation.Kind == network.Sigmoid:
		return errors.New("the sigmoid is not zero at zero, so this loop has no equilibrium there; write it with tanh")
	}
	return cmp.Or(
		l.A.Check("A", nx, nx), l.C1.Check("C1", m, nx), l.B1.Check("B1", nx, m), checkOptional(l.B2, "B2", nx, nd),
		checkOptional(l.D11, "D11", m, m), checkOptional(l.D12, "D12", m, nd), checkOptional(l.C2, "C2", ne, nx),
		checkOptional(l.D21, "D21", ne, m), checkOptional(l.D22, "D22", ne, nd), l.Activation.Validate(m))
}

// stage returns the loop, with B1 multiplied by alpha, around plain ReLUs or tanh.
func (l *Loop) stage(alpha float64) (stage, error) {
	nx, m, nd, ne := l.dims()
	s := newStage(
		ball.Join(enclose(l.A, nx, nx), enclose(l.B1, nx, m).Scale(ball.Exact(alpha)), enclose(l.B2, nx, nd)),
		ball.Join(enclose(l.C1, m, nx), enclose(l.D11, m, m), enclose(l.D12, m, nd)),
		ball.Join(enclose(l.C2, ne, nx), enclose(l.D21, ne, m), enclose(l.D22, ne, nd)))
	parts, ok := qc.Split(l.Activation, m)
	if !ok || l.Activation.Kind == network.ReLU {
		return s, nil
	}
	// Solve w = Linear·v + Out·r for w, in terms of [x; r; d] with r the ReLUs.
	inverse, ok := ball.Identity(m).Sub(parts.Linear.Mul(s.feedthrough())).Inverse()
	if !ok {
		return stage{}, errIllPosed
	}
	z := ball.Coordinates(nx, parts.In.Rows(), nd)
	open := s.v.Mul(ball.Stack(z[0], ball.Zeros(m, z[0].Cols()), z[2]))
	old := ball.Stack(z[0], inverse.Mul(parts.Linear.Mul(open).Add(parts.Out.Mul(z[1]))), z[2])
	return newStage(s.next.Mul(old), parts.In.Mul(s.v.Mul(old)), s.e.Mul(old)), nil
}

// classLimits returns the most neurons, after lifting, for which a class is the
// default and for which it is accepted. A solve then takes seconds, or minutes
// and a few gigabytes.
func classLimits(class qc.Class) (comfortable, most int) {
	switch class {
	case qc.ClassComplete:
		return 10, 13
	case qc.ClassTriples:
		return 14, 24
	case qc.ClassReLU:
		return 32, 64
	case qc.ClassDHD:
		return 48, 90
	}
	return 2000, 2000
}

// class returns the named class, or the default for "", if it suits the loop
// lifted over that many steps.
func (l *Loop) class(method string, steps int) (qc.Class, error) {
	_, m, nd, ne := l.dims()
	if l.Activation.Kind == network.Householder {
		m /= len(l.Activation.H)
	}
	_, limit := classLimits(qc.ClassSector)
	if most := limit / max(m, nd, ne); steps < 1 || steps > most {
		return "", fmt.Errorf("the lift is %d, but must be from 1 to %d: the limit is %d neurons, inputs or outputs after lifting", steps, most, limit)
	}
	classes := qc.Classes()
	if l.Activation.Kind == network.Tanh {
		classes = classes[:2]
	}
	var names []string
	var byDefault, nextBest qc.Class
	for _, class := range classes {
		names = append(names, string(class))
		comfortable, most := classLimits(class)
		if m*steps <= comfortable {
			byDefault = class
		}
		if m*steps <= most {
			nextBest = class
		}
	}
	class := cmp.Or(qc.Class(method), byDefault)
	if !slices.Contains(classes, class) {
		return "", fmt.Errorf("with %v, %w", l.Activation, checkMethod(method, names...))
	}
	if _, most := classLimits(class); m*steps > most {
		return "", fmt.Errorf("the %s class takes at most %d neurons, and there are %d after lifting; the next best that fits is %s", class, most, m*steps, nextBest)
	}
	return class, nil
}
