package stability

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/stage"
	"github.com/reins/reins/ren/verify/internal/given"
	"github.com/reins/reins/ren/verify/internal/multiplier"
	"github.com/reins/reins/ren/verify/proof"
)

// Loop is a linear system in feedback with an activation that has no bias:
//
//	x₊ = A x  + B1 w  + B2 d
//	v  = C1 x + D11 w + D12 d,   w = φ(v)
//	e  = C2 x + D21 w + D22 d
//
// A, B1 and C1 are required. Any other matrix that is left out is zero.
type Loop struct {
	Activation ren.Activation `json:"activation"`

	A   proof.Matrix `json:"A"`
	B1  proof.Matrix `json:"B1"`
	B2  proof.Matrix `json:"B2,omitempty"`
	C1  proof.Matrix `json:"C1"`
	C2  proof.Matrix `json:"C2,omitempty"`
	D11 proof.Matrix `json:"D11,omitempty"`
	D12 proof.Matrix `json:"D12,omitempty"`
	D21 proof.Matrix `json:"D21,omitempty"`
	D22 proof.Matrix `json:"D22,omitempty"`
}

func (l *Loop) dims() (nx, m, nd, ne int) {
	return len(l.A), len(l.C1), cmp.Or(given.Columns(l.B2), given.Columns(l.D12), given.Columns(l.D22)), cmp.Or(len(l.C2), len(l.D21), len(l.D22))
}

// Validate checks the activation and the shapes.
func (l *Loop) Validate() error {
	nx, m, nd, ne := l.dims()
	switch {
	case nx == 0 || m == 0:
		return errors.New("a loop needs the matrices A, B1 and C1")
	case l.Activation.Kind == ren.Sigmoid:
		return errors.New("the sigmoid is not zero at zero, so this loop has no equilibrium there; write it with tanh")
	case !slices.Contains([]ren.ActivationKind{ren.ReLU, ren.LeakyReLU, ren.TwoSlopes, ren.Householder, ren.Tanh}, l.Activation.Kind):
		return errors.New("a loop needs an activation: relu, leaky_relu:SLOPE, maxmin, householder or tanh")
	}
	return cmp.Or(
		given.States(nx), l.A.Check("A", nx, nx), l.C1.Check("C1", m, nx), l.B1.Check("B1", nx, m), given.Optional(l.B2, "B2", nx, nd),
		given.Optional(l.D11, "D11", m, m), given.Optional(l.D12, "D12", m, nd), given.Optional(l.C2, "C2", ne, nx),
		given.Optional(l.D21, "D21", ne, m), given.Optional(l.D22, "D22", ne, nd), l.Activation.Validate(m))
}

// stage returns the loop, with B1 multiplied by alpha, around plain ReLUs or tanh.
func (l *Loop) stage(alpha float64) stage.Stage {
	nx, m, nd, ne := l.dims()
	s := stage.New(
		ball.Join(given.Matrix(l.A, nx, nx), given.Matrix(l.B1, nx, m).Scale(ball.Exact(alpha)), given.Matrix(l.B2, nx, nd)),
		ball.Join(given.Matrix(l.C1, m, nx), given.Matrix(l.D11, m, m), given.Matrix(l.D12, m, nd)),
		ball.Join(given.Matrix(l.C2, ne, nx), given.Matrix(l.D21, ne, m), given.Matrix(l.D22, ne, nd)))
	parts, ok := multiplier.Split(l.Activation, m)
	if !ok || l.Activation.Kind == ren.ReLU {
		return s
	}
	// Solve w = Linear·v + Out·r for w, in terms of [x; r; d] with r the ReLUs.
	// With no inverse the radii are infinite, and the stage is not proved well-posed.
	inverse, _ := ball.Identity(m).Sub(parts.Linear.Mul(s.Feedthrough())).Inverse()
	z := ball.Coordinates(nx, parts.In.Rows(), nd)
	open := s.V.Mul(ball.Stack(z[0], ball.Zeros(m, z[0].Cols()), z[2]))
	old := ball.Stack(z[0], inverse.Mul(parts.Linear.Mul(open).Add(parts.Out.Mul(z[1]))), z[2])
	return stage.New(s.Next.Mul(old), parts.In.Mul(s.V.Mul(old)), s.E.Mul(old))
}

// maxLifted limits the neurons, the inputs and the outputs after lifting.
const maxLifted = 2000

// effort is how much work a class may take.
type effort int

const (
	moment  effort = iota // little enough to repeat throughout a bisection
	seconds               // the default for one solve
	minutes               // the most that is accepted, with a few gigabytes
)

// fits reports whether a class can be used with that effort on m neurons, with
// nx states and so many inputs and outputs, all after lifting.
func fits(class Class, e effort, m, nx, ports int) bool {
	switch class {
	case Complete: // each of the 2^m patterns has its own copy of the system
		return m <= [...]int{10, 12, 14}[e] && nx <= [...]int{12, 20, 40}[e] && (nx+ports)*(nx+ports)<<m <= [...]int{2e6, 1e7, 1e8}[e]
	case Triples:
		return m <= [...]int{8, 16, 24}[e]
	case ReLU:
		return m <= [...]int{24, 40, 64}[e]
	case DHD:
		return m <= [...]int{36, 56, 90}[e]
	}
	return true
}

// class returns the named class if it suits the loop lifted over that many steps.
// For "" it returns the largest that fits the effort.
func (l *Loop) class(method Class, steps int, byDefault effort) (Class, error) {
	nx, m, nd, ne := l.dims()
	m /= l.Activation.Block()
	if max(m, nd, ne) > maxLifted {
		return "", fmt.Errorf("the loop has %d neurons, %d inputs and %d outputs, and the limit on each is %d", m, nd, ne, maxLifted)
	}
	if most := maxLifted / max(m, nd, ne); steps < 1 || steps > most {
		return "", fmt.Errorf("the lift is %d, but at most %d keeps the neurons, inputs and outputs within the limit of %d", steps, most, maxLifted)
	}
	classes := Classes()
	if l.Activation.Kind == ren.Tanh {
		classes = classes[:2]
	}
	largest := func(e effort) (best Class) {
		for _, class := range classes {
			if fits(class, e, m*steps, nx, (nd+ne)*steps) {
				best = class
			}
		}
		return best
	}
	class := cmp.Or(method, largest(byDefault))
	if err := given.Method(class, classes...); err != nil {
		return "", fmt.Errorf("with %v, %w", l.Activation, err)
	}
	if !fits(class, minutes, m*steps, nx, (nd+ne)*steps) {
		return "", fmt.Errorf("the %s class is too large for %d neurons after lifting and %d states; the next best is --method %s", class, m*steps, nx, largest(minutes))
	}
	return class, nil
}
