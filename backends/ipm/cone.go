package ipm

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

// cone is the solver's view of a family of constraints. It holds their slacks
// and any multipliers that are not part of w, and its own share of each of the
// two directions. The symbols are those of the package comment.
type cone interface {
	// degree is the cone's share of ν.
	degree() int
	// measure adds the cone's share of a, and of the sums, at the current point.
	measure(at *iterate)
	// linearize adds the cone's scaling to K, and its share of lin.
	linearize(at *iterate, k *kkt, lin *linearization)
	// aim adds the cone's share of a(T, t) and <T, R> to the goal.
	aim(at *iterate, g *goal)
	// complete finds the cone's share of d from dw', δ and ω, and adds a(dX, ds)
	// and <dX, R> to it. A nil goal stands for T = 0 and t = 0.
	complete(at *iterate, d *direction, g *goal)
	// merge adds weight times the cone's share of correction to that of d.
	merge(d, correction *direction, weight float64)
	// limit shortens each side's step along d to the boundary of the cone.
	limit(at *iterate, d *direction, steps *sides[float64])
	// advance moves the cone's variables, and reports whether they are interior.
	advance(d *direction, by sides[move]) bool
}

// sides holds a value for the primal variables, which are x, s, the slacks of
// LMIs and the PSD variables, and one for the dual variables.
type sides[T any] struct{ primal, dual T }

// move takes a variable v to keep·v + step·dv.
type move struct{ keep, step float64 }

func (m move) of(v, dv float64) float64 { return m.keep*v + m.step*dv }

func (m move) apply(v, dv []float64) { dense.Combine2(v, m.keep, v, m.step, dv) }

// back returns the move that undoes m.
func (m move) back() move { return move{1 / m.keep, -m.step / m.keep} }

// iterate is the part of the current point that lies outside the cones, and
// what is measured there.
type iterate struct {
	variables  int
	w          []float64 // x, then y
	tau, kappa float64

	a, r            []float64
	activity        []float64 // the sum of the absolute values of what each entry of r adds up
	px              []float64 // P·x
	complementarity float64   // (ν+1)μ
	blockMeasures
}

// blockMeasures are what the blocks of each side amount to.
type blockMeasures struct {
	blockCost     sides[float64] // Σ<Const, X> over PSD variables, and over LMIs
	blockResidual sides[float64] // the largest θ over its yardstick
	blockSize     sides[float64] // the largest trace of any X
	blockShift    sides[float64] // the largest norm of any S - Σi wi Fi
}

func (at *iterate) x() []float64 { return at.w[:at.variables] }
func (at *iterate) y() []float64 { return at.w[at.variables:] }

// costTerms returns the sum of the sizes of the linear objective's terms.
func (at *iterate) costTerms(q []float64) float64 {
	sum := math.Abs(at.blockCost.primal)
	for j, x := range at.x() {
		sum += math.Abs(q[j] * x)
	}
	return sum
}

// disturbance is how far the residuals outside the blocks move the gap.
func (at *iterate) disturbance() float64 {
	return math.Abs(dense.Dot(at.r[:at.variables], at.x())) + math.Abs(dense.Dot(at.r[at.variables:], at.y()))
}

// linearization holds what the blocks' residuals add to the Newton equations.
type linearization struct {
	image    []float64 // a(X R S⁻¹, 0)
	xr, rxrs float64   // Σ<X, R> and Σ<R, X R S⁻¹>
}

// goal is the right-hand side of the complementarity equations.
type goal struct {
	sigmaMu  float64
	previous *direction // whose second-order term is removed; nil for none

	image []float64 // a(T, t)
	tr    float64   // Σ<T, R>
}

// direction is a Newton direction, or a correction to one.
type direction struct {
	slot         int       // where the cones keep their shares
	dw           []float64 // dw'
	delta, omega float64
	dkappa       float64
	secondOrder  float64 // the sum of the second-order terms in its goal

	image []float64 // a(dX, ds)
	dxr   float64   // Σ<dX, R>
}

// span is a range of positions in w.
type span struct{ from, to int }

func (s span) of(w []float64) []float64 { return w[s.from:s.to] }
