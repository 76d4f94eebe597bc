// Package stage states the two inequalities that every guarantee of a REN or of a
// loop rests on: dissipation, and the well-posedness of the neurons.
//
// Model files, training and verification all take them from here.
package stage

import (
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/lmi"
)

// Stage is one step of a linear system around an activation w = φ(v). Each field
// is a signal: rows that give its entries from z = [x; w; d].
type Stage struct {
	X, W, D    ball.Mat // state, neurons and input
	Next, V, E ball.Mat // next state, arguments of the neurons, and output
}

// New returns the stage that has these rows.
func New(next, v, e ball.Mat) Stage {
	nx, m := next.Rows(), v.Rows()
	z := ball.Coordinates(nx, m, next.Cols()-nx-m)
	return Stage{z[0], z[1], z[2], next, v, e}
}

// Model is what a stage needs of a ren.Model, which this package comes before.
type Model interface {
	Dims() (nx, nu, nz, ny int)
	Weights() (weights *mat.Dense, h float64)
}

// Differences returns the stage that the difference of two runs of a model obeys.
// Its inputs are the model's taps.
func Differences(m Model) Stage {
	nx, nu, nz, ny := m.Dims()
	weights, h := m.Weights()
	all := ball.From(weights)
	rows := func(first, count int) ball.Mat {
		columns := func(from, to int) ball.Mat { return all.Slice(first, first+count, from, to) }
		return ball.Join(columns(nz, nz+nx), columns(0, nz), columns(nz+nx, nz+nx+nu))
	}
	x := ball.Coordinates(nx, nz+nu)[0]
	return New(x.Add(rows(nz, nx).Scale(ball.Exact(h))), rows(0, nz), rows(nz+nx, ny))
}

// unforced returns the stage with d = 0 and no output.
func (s Stage) unforced() Stage {
	n := s.X.Rows() + s.W.Rows()
	return New(s.Next.Slice(0, s.Next.Rows(), 0, n), s.V.Slice(0, s.V.Rows(), 0, n), ball.Zeros(0, n))
}

// Feedthrough returns the matrix by which v depends on w.
func (s Stage) Feedthrough() ball.Mat {
	nx, m := s.X.Rows(), s.W.Rows()
	return s.V.Slice(0, m, nx, nx+m)
}

// Lift returns the stage that takes that many steps at once, with w, d, v and e
// stacked oldest first.
func (s Stage) Lift(steps int) Stage {
	if steps == 1 {
		return s
	}
	m, nd := s.W.Rows(), s.D.Rows()
	z := ball.Coordinates(s.X.Rows(), steps*m, steps*nd)
	x, width := z[0], z[0].Cols()
	var v, e []ball.Mat
	for k := range steps {
		now := ball.Stack(x, z[1].Slice(k*m, (k+1)*m, 0, width), z[2].Slice(k*nd, (k+1)*nd, 0, width))
		v = append(v, s.V.Mul(now))
		e = append(e, s.E.Mul(now))
		x = s.Next.Mul(now)
	}
	return New(x, ball.Stack(v...), ball.Stack(e...))
}

// Supply returns the form [e; d]'M[e; d].
func (s Stage) Supply(m mat.Matrix) lmi.Form {
	ports := ball.Stack(s.E, s.D)
	return lmi.Dot(lmi.One, ports, ball.From(m).Mul(ports))
}

// Storage declares V(x) = x'Px with P ≻ 0, and returns factor·V(x) - V(next).
func Storage(program *lmi.Program, x, next ball.Mat, factor ball.Num) (lmi.Symmetric, lmi.Form) {
	p := program.Symmetric("P", x.Rows())
	program.Positive("storage", p.Of(ball.Identity(x.Rows())))
	return p, p.Of(x).Scale(factor).Sub(p.Of(next))
}

// Neurons requires a form to be positive for all values that the neurons of a
// stage can take.
type Neurons func(program *lmi.Program, name string, f lmi.Form, s Stage)

// Sector declares nonnegative weights T, and returns a form that is nonnegative
// whenever each w/v is between least and greatest.
func Sector(program *lmi.Program, v, w ball.Mat, least, greatest float64) lmi.Form {
	above, below := w.Sub(v.Scale(ball.Exact(least))), v.Scale(ball.Exact(greatest)).Sub(w)
	return lmi.Products(program.Nonneg("T", v.Rows()), above, below)
}

// WithSlopes describes neurons of which only the range of w/v is known.
func WithSlopes(least, greatest float64) Neurons {
	return func(program *lmi.Program, name string, f lmi.Form, s Stage) {
		program.Positive(name, f.Sub(Sector(program, s.V, s.W, least, greatest)))
	}
}

// dissipate requires V(next) < factor·V(x) + supply, for an unknown V(x) = x'Px.
func (s Stage) dissipate(program *lmi.Program, neurons Neurons, factor ball.Num, supply lmi.Form) {
	_, decrease := Storage(program, s.X, s.Next, factor)
	neurons(program, "dissipation", decrease.Add(supply), s)
}

// Decay requires V to fall by rate² per step, over that many steps, when d = 0.
func (s Stage) Decay(program *lmi.Program, neurons Neurons, rate float64, steps int) {
	factor := ball.Exact(1)
	for range 2 * steps {
		factor = factor.Mul(ball.Exact(rate))
	}
	s.unforced().Lift(steps).dissipate(program, neurons, factor, lmi.Form{})
}

// Shortfall requires V(next) < V(x) + supply + g|d|², and returns the unknown g.
// For the supply -|e|² it bounds the square of the ℓ2 gain.
func (s Stage) Shortfall(program *lmi.Program, neurons Neurons, supply lmi.Form) lmi.Unknown {
	g := program.Free("g", 1)[0]
	s.dissipate(program, neurons, ball.Exact(1), supply.Add(lmi.Square(g, s.D)))
	return g
}

// Guarantee requires what a ren.Guarantee states: dissipation at that rate, with the
// matrix of a supply on [e; d], or for runs with the same input if that is nil.
func (s Stage) Guarantee(program *lmi.Program, neurons Neurons, rate float64, supply *mat.Dense) {
	if supply == nil {
		s.Decay(program, neurons, rate, 1)
		return
	}
	s.dissipate(program, neurons, ball.Exact(rate).Mul(ball.Exact(rate)), s.Supply(supply))
}

// Gain returns the gain that a witness of [Stage.Shortfall] proves.
func Gain(witness lmi.Point) float64 { return ball.Exact(witness["g"][0]).Sqrt().Upper() }

// Witness returns the point of [Stage.Guarantee] and [WithSlopes] that a model
// stores as P and Λ. The inequality weights each neuron by 2Λ.
func Witness(p mat.Matrix, lambda []float64) lmi.Point {
	weights := make([]float64, len(lambda))
	for i, x := range lambda {
		weights[i] = 2 * x
	}
	return lmi.Point{"P": lmi.LowerTriangle(p), "T": weights}
}
