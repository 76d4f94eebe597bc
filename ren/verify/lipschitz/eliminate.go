package lipschitz

import (
	"errors"
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
)

// multipliers holds t for each neuron of each hidden layer.
type multipliers [][]float64

// front is what elimination has established of the input h of a layer: h'Mh ≤ |x|².
type front struct {
	chain chain
	next  int          // the layer
	m     dense.Matrix // its lower triangle
	size  []float64    // of the terms that gave its diagonal

	// caution is the multiple of a proof's margin that is kept. A search keeps
	// more, so that its result is proved whatever the machine's rounding.
	caution float64
}

const searching, proving = 2, 1

func (c chain) start(caution float64) front {
	return front{c, 0, dense.Identity(c.inputs()), slices.Repeat([]float64{1}, c.inputs()), caution}
}

// margin is the share of each diagonal entry that the proof for layer k needs to spare.
func (c chain) margin(k int, caution float64) float64 {
	n := float64(c.layers[k].w.Rows + c.layers[k].w.Cols + 4)
	return caution * 3e-15 * n * n
}

// reach returns R such that the arguments of the next layer lie in {Rx}. With multipliers
// t, it first adds their term in those arguments alone, which is zero for ReLU.
func (f front) reach(t []float64) (dense.Matrix, bool) {
	l, host := f.chain.layers[f.next], f.chain.host
	a, r, margin := clone(f.m), clone(l.w), f.chain.margin(f.next, f.caution)
	sizes := slices.Clone(f.size)
	for _, sign := range []float64{1, -1} {
		var rows []float64
		for i, ti := range t {
			if weight := sign * ti * l.least[i] * l.greatest[i]; weight > 0 {
				rows = append(rows, l.w.Row(i)...)
				row := rows[len(rows)-l.w.Cols:]
				dense.Scale(math.Sqrt(weight), row)
				for j, x := range row {
					sizes[j] += x * x
				}
			}
		}
		if rows != nil {
			host.Syrk(dense.Trans, sign, dense.Shaped(rows, len(rows)/l.w.Cols, l.w.Cols), 1, a)
		}
	}
	for i, size := range sizes {
		a.Set(i, i, a.At(i, i)-margin*size)
	}
	if !host.Cholesky(a) {
		return r, false
	}
	host.SolveRight(dense.Trans, a, r)
	return r, !host.Stopped()
}

// past eliminates the input of the next layer, and reports false if the multipliers are not feasible.
func (f front) past(t []float64) (front, bool) {
	r, ok := f.reach(t)
	if !ok {
		return f, false
	}
	after := front{f.chain, f.next + 1, dense.New(r.Rows, r.Rows), t, f.caution}
	for i, ti := range t {
		dense.Scale(f.chain.layers[f.next].centre(i)*ti, r.Row(i))
		after.m.Set(i, i, ti*(1-f.chain.margin(f.next, f.caution)))
	}
	f.chain.host.Syrk(dense.NoTrans, -1, r, 1, after.m)
	return after, true
}

func clone(a dense.Matrix) dense.Matrix {
	b := dense.New(a.Rows, a.Cols)
	b.CopyFrom(a)
	return b
}

// squaredNorm estimates the square of the spectral norm.
func (c chain) squaredNorm(a dense.Matrix) float64 {
	const small = 256 // an order that takes no time, and so needs no way to stop
	n := min(a.Rows, a.Cols)
	gram := dense.New(n, n)
	c.host.Syrk(a.Rows > a.Cols, -1, a, 0, gram)
	if n <= small {
		dense.Mirror(gram)
		return -dense.LeastEigenvalue(gram)
	}
	var spectrum dense.Spectrum
	if !spectrum.Reduce(c.host, gram) {
		return math.NaN()
	}
	values, _ := spectrum.Pairs(c.host, 0, 1)
	return -values[0]
}

// bound returns the least L that the multipliers prove, or +Inf.
func (c chain) bound(t multipliers) float64 {
	if c.shallow() {
		return c.shallowBound(t[0])
	}
	f := c.start(searching)
	for k := range c.hidden() {
		after, ok := f.past(t[k])
		if !ok {
			return math.Inf(1)
		}
		f = after
	}
	return f.bound()
}

// bound is that of a front before the output layer.
func (f front) bound() float64 {
	if r, ok := f.reach(nil); ok {
		if bound := math.Sqrt(f.chain.squaredNorm(r) * (1 + f.chain.margin(f.next, f.caution))); bound >= 0 {
			return max(bound, negligible)
		}
	}
	return math.Inf(1)
}

// negligible stands for a bound of zero, which no multipliers can prove.
const negligible = 1e-140

// proveWith splits the inequality into one for each layer, in its input and its
// values, and proves each. The fronts that join them cancel in the sum, so it
// does not matter how accurately they were computed.
func (c chain) proveWith(t multipliers, bound float64) error {
	if c.shallow() {
		return c.proveShallow(t[0], bound)
	}
	const smallOrder = 1500 // a larger inequality fills the cores, and much memory, alone
	before, host, team := c.start(proving), ball.On(c.host), c.host.Team()
	var waiting []func() bool
	for k, l := range c.layers {
		var after front
		var weights []float64
		if k < len(t) {
			var ok bool
			if after, ok = before.past(t[k]); !ok {
				return errNotProved
			}
			weights = t[k]
		} else {
			// The output is a layer with slopes in [0, 2], multipliers 1/L² and nothing
			// after it: its worst case is w = y, which leaves |y|²/L².
			weight := max(ball.Exact(1).Div(ball.Exact(bound)).Div(ball.Exact(bound)).Upper(), 0x1p-1000)
			l.slopes, after.m = uniformSlopes(l.w.Rows, 0, 2), dense.New(l.w.Rows, l.w.Rows)
			weights = slices.Repeat([]float64{weight}, l.w.Rows)
		}
		known := before.m
		waiting = append(waiting, func() bool { return host.PositiveDefinite(l.inequality(host, known, after.m, weights)) })
		if len(waiting) == team.Size() || k == len(t) || l.w.Rows+l.w.Cols > smallOrder {
			proved := make([]bool, len(waiting))
			team.For(len(waiting), func(_, i int) { proved[i] = waiting[i]() })
			if slices.Contains(proved, false) {
				return errNotProved
			}
			waiting = nil
		}
		before = after
	}
	return nil
}

var errNotProved = errors.New("the multipliers do not prove the bound")

// inequality returns a matrix whose quadratic form in (h, w) is a multiple of
// h'·before·h - w'·after·w - Σ t (w - αv)(βv - w), where v = Wh.
func (l layer) inequality(host ball.Host, before, after dense.Matrix, t []float64) ball.Mat {
	n := l.w.Cols
	// A power of two brings the multipliers of a deep network into the range of balls.
	_, exponent := math.Frexp(slices.Max(t))
	unit := math.Ldexp(1, -exponent)
	scaled := func(x float64) ball.Num { return ball.Exact(unit * x) }
	weighted := l.weights.ScaleRows(func(i int) ball.Num { return scaled(t[i]) })
	var curvature ball.Mat
	sums, products := make([]ball.Num, len(t)), make([]ball.Num, len(t))
	for i := range t {
		least, greatest := ball.Exact(l.least[i]), ball.Exact(l.greatest[i])
		sums[i], products[i] = least.Add(greatest), least.Mul(greatest)
	}
	if slices.ContainsFunc(products, func(p ball.Num) bool { return p != ball.Num{} }) {
		curvature = host.Mul(l.weights.T(), weighted.ScaleRows(func(i int) ball.Num { return products[i] }))
	}
	return ball.New(n+l.w.Rows, n+l.w.Rows, func(i, j int) ball.Num {
		high, low := max(i, j), min(i, j)
		switch {
		case high < n && curvature.Rows() > 0:
			return scaled(before.At(high, low)).Add(curvature.At(i, j))
		case high < n:
			return scaled(before.At(high, low))
		case i < n:
			return ball.Num{}
		case j < n:
			return sums[i-n].Neg().Mul(weighted.At(i-n, j))
		case i == j:
			return scaled(t[i-n]).Sub(scaled(after.At(i-n, j-n)))
		}
		return scaled(-after.At(high-n, low-n))
	})
}

// candidate is a set of multipliers with the bound that they prove.
type candidate struct {
	t        multipliers
	bound    float64
	bySolver bool
}

func (a candidate) better(b candidate) candidate {
	if b.bound < a.bound || a.t == nil {
		return b
	}
	return a
}
