package param

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
)

// tape is a fixed sequence of matrix operations that can be evaluated, and then
// differentiated in forward or reverse mode. Every intermediate matrix has a
// place in value, and the same place in delta for its tangent or adjoint.
// Place 0 holds the constant 1.
type tape struct {
	value, delta []float64
	ops          []op
}

// slot is the place of a matrix on a tape.
type slot struct{ start, rows, cols int }

func (s slot) in(storage []float64) dense.Matrix {
	return dense.Shaped(storage[s.start:], s.rows, s.cols)
}

func (s slot) expr() expr {
	e := expr{rows: s.rows, cols: s.cols, stored: &s, terms: make([]term, 0, s.rows*s.cols)}
	for k := range s.rows * s.cols {
		e.terms = append(e.terms, term{k / s.cols, k % s.cols, s.start + k, 1})
	}
	return e
}

// op is one operation. Its derivatives are taken at the last evaluation; push
// overwrites the tangent of its result, and pull adds to the adjoints of its operands.
type op interface {
	evaluate(value []float64)
	push(value, delta []float64)
	pull(value, delta []float64)
}

func newTape() *tape { return &tape{value: []float64{1}, delta: []float64{0}} }

func (t *tape) allocate(rows, cols int) slot {
	s := slot{len(t.value), rows, cols}
	t.value = append(t.value, make([]float64, rows*cols)...)
	t.delta = append(t.delta, make([]float64, rows*cols)...)
	return s
}

// store returns a place that holds the value of e.
func (t *tape) store(e expr) slot {
	if e.stored != nil {
		return *e.stored
	}
	out := t.allocate(e.rows, e.cols)
	o := gatherOp{out: out, moves: make([]move, 0, len(e.terms))}
	for _, x := range e.terms {
		o.moves = append(o.moves, move{int32(out.start + x.row*e.cols + x.col), int32(x.place), x.coef})
	}
	t.ops = append(t.ops, o)
	return out
}

// mul returns the product of the factors.
func (t *tape) mul(first expr, rest ...expr) expr {
	for _, next := range rest {
		a, b := t.store(first), t.store(next)
		out := t.allocate(a.rows, b.cols)
		t.ops = append(t.ops, productOp{a, b, out})
		first = out.expr()
	}
	return first
}

func (t *tape) inverse(e expr) expr {
	a := t.store(e)
	out := t.allocate(a.rows, a.rows)
	t.ops = append(t.ops, inverseOp{a, out, dense.New(a.rows, a.rows)})
	return out.expr()
}

// exp applies the exponential entry by entry.
func (t *tape) exp(e expr) expr {
	a := t.store(e)
	out := t.allocate(a.rows, a.cols)
	t.ops = append(t.ops, expOp{a, out})
	return out.expr()
}

// gatherOp evaluates an affine expression.
type gatherOp struct {
	out   slot
	moves []move
}

type move struct {
	to, from int32
	coef     float64
}

func (o gatherOp) evaluate(value []float64) {
	clear(o.out.in(value).Data)
	for _, m := range o.moves {
		value[m.to] += m.coef * value[m.from]
	}
}

func (o gatherOp) push(_, delta []float64) { o.evaluate(delta) }

func (o gatherOp) pull(_, delta []float64) {
	for _, m := range o.moves {
		delta[m.from] += m.coef * delta[m.to]
	}
}

type productOp struct{ a, b, out slot }

func (o productOp) evaluate(value []float64) {
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, o.a.in(value), o.b.in(value), 0, o.out.in(value))
}

func (o productOp) push(value, delta []float64) {
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, o.a.in(delta), o.b.in(value), 0, o.out.in(delta))
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, o.a.in(value), o.b.in(delta), 1, o.out.in(delta))
}

func (o productOp) pull(value, delta []float64) {
	dense.Gemm(dense.NoTrans, dense.Trans, 1, o.out.in(delta), o.b.in(value), 1, o.a.in(delta))
	dense.Gemm(dense.Trans, dense.NoTrans, 1, o.a.in(value), o.out.in(delta), 1, o.b.in(delta))
}

type inverseOp struct {
	a, out slot
	work   dense.Matrix
}

// evaluate gives NaN for a singular matrix, which only overflow can bring about.
func (o inverseOp) evaluate(value []float64) {
	out := o.out.in(value)
	if err := out.Dense().Inverse(o.a.in(value).Dense()); errors.Is(err, mat.Condition(math.Inf(1))) {
		dense.Scale(math.NaN(), out.Data)
	}
}

func (o inverseOp) push(value, delta []float64) {
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, o.out.in(value), o.a.in(delta), 0, o.work)
	dense.Gemm(dense.NoTrans, dense.NoTrans, -1, o.work, o.out.in(value), 0, o.out.in(delta))
}

func (o inverseOp) pull(value, delta []float64) {
	dense.Gemm(dense.Trans, dense.NoTrans, 1, o.out.in(value), o.out.in(delta), 0, o.work)
	dense.Gemm(dense.NoTrans, dense.Trans, -1, o.work, o.out.in(value), 1, o.a.in(delta))
}

type expOp struct{ a, out slot }

func (o expOp) evaluate(value []float64) {
	for i, x := range o.a.in(value).Data {
		value[o.out.start+i] = math.Exp(x)
	}
}

func (o expOp) push(value, delta []float64) {
	for i, y := range o.out.in(value).Data {
		delta[o.out.start+i] = y * delta[o.a.start+i]
	}
}

func (o expOp) pull(value, delta []float64) {
	for i, y := range o.out.in(value).Data {
		delta[o.a.start+i] += y * delta[o.out.start+i]
	}
}
