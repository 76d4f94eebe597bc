package verify

import (
	"github.com/reins/reins/ren/ball"
	"github.com/reins/reins/ren/lmi"
)

// stage is one step of a linear system around an activation w = φ(v). Each field
// is a signal: rows that give its entries from z = [x; w; d].
type stage struct {
	x, w, d    ball.Mat // state, neurons and input
	next, v, e ball.Mat // next state, arguments of the neurons, and output
}

// newStage returns the stage with nx states and m neurons that has these rows.
func newStage(next, v, e ball.Mat) stage {
	nx, m := next.Rows(), v.Rows()
	z := ball.Coordinates(nx, m, next.Cols()-nx-m)
	return stage{z[0], z[1], z[2], next, v, e}
}

// unforced returns the stage with d = 0 and no output.
func (s stage) unforced() stage {
	n := s.x.Rows() + s.w.Rows()
	return newStage(s.next.Slice(0, s.next.Rows(), 0, n), s.v.Slice(0, s.v.Rows(), 0, n), ball.Zeros(0, n))
}

// feedthrough returns the matrix by which v depends on w.
func (s stage) feedthrough() ball.Mat {
	nx, m := s.x.Rows(), s.w.Rows()
	return s.v.Slice(0, m, nx, nx+m)
}

// lift returns the stage that takes that many steps at once, with w, d, v and e
// stacked oldest first.
func (s stage) lift(steps int) stage {
	m, nd := s.w.Rows(), s.d.Rows()
	z := ball.Coordinates(s.x.Rows(), steps*m, steps*nd)
	x, width := z[0], z[0].Cols()
	var v, e []ball.Mat
	for k := range steps {
		now := ball.Stack(x, z[1].Slice(k*m, (k+1)*m, 0, width), z[2].Slice(k*nd, (k+1)*nd, 0, width))
		x, v, e = s.next.Mul(now), append(v, s.v.Mul(now)), append(e, s.e.Mul(now))
	}
	return newStage(x, ball.Stack(v...), ball.Stack(e...))
}

// storage declares V(x) = x'Px with P ≻ 0, and returns factor·V(x) - V(next).
func storage(program *lmi.Program, x, next ball.Mat, factor ball.Num) (lmi.Symmetric, lmi.Form) {
	p := program.Symmetric("P", x.Rows())
	program.Positive("storage", p.Of(ball.Identity(x.Rows())))
	return p, p.Of(x).Scale(factor).Sub(p.Of(next))
}

// multiplier declares a form that is nonnegative on the neurons of a stage.
type multiplier func(program *lmi.Program, v, w ball.Mat) lmi.Form

// decay returns the inequalities that prove V(next) < rate^(2·steps)·V(x) when d = 0.
func (s stage) decay(neurons multiplier, rate float64, steps int) *lmi.Program {
	s = s.unforced().lift(steps)
	factor := ball.Exact(1)
	for range 2 * steps {
		factor = factor.Mul(ball.Exact(rate))
	}
	program := lmi.New()
	_, decrease := storage(program, s.x, s.next, factor)
	program.Positive("decay", decrease.Sub(neurons(program, s.v, s.w)))
	return program
}

// dissipation returns the inequalities that prove V(next) < V(x) + supply + g|d|²,
// and the unknown g.
func (s stage) dissipation(neurons multiplier, supply lmi.Form) (*lmi.Program, lmi.Unknown) {
	program := lmi.New()
	g := program.Free("g", 1)[0]
	_, decrease := storage(program, s.x, s.next, ball.Exact(1))
	program.Positive("dissipation", decrease.Add(supply).Add(lmi.Square(g, s.d)).Sub(neurons(program, s.v, s.w)))
	return program, g
}

// gainSupply is the supply -|e|², for which g bounds the square of the ℓ2 gain.
func (s stage) gainSupply() lmi.Form { return lmi.Form{}.Sub(lmi.Square(lmi.One, s.e)) }

// gainOf returns the gain that the witness of a dissipation inequality proves.
func gainOf(witness lmi.Point) float64 { return ball.Exact(witness["g"][0]).Sqrt().Upper() }
