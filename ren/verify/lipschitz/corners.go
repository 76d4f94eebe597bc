package lipschitz

import (
	"context"
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/verify/internal/multiplier"
)

// switches counts the slopes that vary independently.
func (c chain) switches() (count int) {
	for _, l := range c.hidden() {
		count += l.switches()
	}
	return count
}

func (l layer) switches() int {
	if l.reflects() {
		return len(l.kinks.varying())
	}
	return len(l.varying())
}

// parts writes differences as w = Linear·v + Out·S·In·v, with S diagonal in [0, 1]
// and a row for each switch.
func (l layer) parts() multiplier.Parts {
	n, s := l.w.Rows, l.slopes
	var parts multiplier.Parts
	if l.reflects() {
		parts, _ = multiplier.Split(l.reflection, n)
		s = l.kinks
		parts.Linear = parts.Linear.Add(scaledColumns(parts.Out, func(j int) float64 { return s.least[j] }).Mul(parts.In))
	} else {
		identity := ball.Identity(n)
		parts = multiplier.Parts{Linear: scaledColumns(identity, func(j int) float64 { return s.least[j] }), In: identity, Out: identity}
	}
	varying := s.varying()
	out := ball.New(n, len(varying), func(i, j int) ball.Num {
		return parts.Out.At(i, varying[j]).Mul(ball.Exact(s.greatest[varying[j]]).Sub(ball.Exact(s.least[varying[j]])))
	})
	return multiplier.Parts{Linear: parts.Linear, In: parts.In.Pick(varying...), Out: out}
}

// switchLayer maps one layer's arguments v to the next one's, base·v + out·S·in·v.
type switchLayer struct{ base, out, in dense.Matrix }

// cornerBound returns a proved bound on the norm of the Jacobian at every corner of
// the slopes. The norm is convex in each slope, so that bounds all differences, and
// it is the optimum of the complete class of incremental constraints.
func (c chain) cornerBound(ctx context.Context) (float64, error) {
	// The same products, on balls about zero, bound what rounding can do to them.
	size, drift := around(c.layers[0].weights, 1, 0), around(c.layers[0].weights, 0, 1)
	layers, host := make([]switchLayer, len(c.hidden())), ball.On(c.host)
	for k, l := range c.hidden() {
		parts, next := l.parts(), c.layers[k+1].weights
		base, out := host.Mul(next, parts.Linear), host.Mul(next, parts.Out)
		layers[k] = switchLayer{midpoints(base), midpoints(out), midpoints(parts.In)}
		apply := func(ofMid, ofRad float64, v ball.Mat) ball.Mat {
			in := around(parts.In, 1, 1).Mul(v)
			return host.Mul(around(base, ofMid, ofRad), v).Add(around(out, ofMid, ofRad).Mul(in))
		}
		rounding := 2 * ball.SumError(2*l.w.Rows+2, 1)
		size, drift = apply(1, 1, size), apply(1+rounding, 1, drift).Add(apply(rounding, 1, size))
	}
	const shared = 4 // switches that are set before the work is divided
	largest := make([]float64, 1<<min(shared, c.switches()))
	c.host.Team().For(len(largest), func(_, task int) {
		s := newCornerSearch(ctx, layers, c.layers[0].w.Cols)
		s.enter(0, c.layers[0].w, task+len(largest))
		largest[task] = s.largest
	})
	return ball.Exact(slices.Max(largest)).Add(ball.Exact(drift.Frobenius())).Upper(), ctx.Err()
}

// around returns balls about zero with the radii ofMid·|midpoint| + ofRad·radius.
func around(m ball.Mat, ofMid, ofRad float64) ball.Mat {
	return ball.New(m.Rows(), m.Cols(), func(i, j int) ball.Num {
		x := m.At(i, j)
		return ball.Exact(ofMid).Mul(ball.Num{Rad: math.Abs(x.Mid)}).Add(ball.Exact(ofRad).Mul(ball.Num{Rad: x.Rad}))
	})
}

// cornerSearch visits corners depth first.
type cornerSearch struct {
	ctx     context.Context
	layers  []switchLayer
	in      []dense.Matrix   // by layer, in·v
	sums    [][]dense.Matrix // by layer, base·v and then the sum up to each switch that is on
	gram    dense.Matrix
	largest float64 // bounds the norms of the computed Jacobians so far
}

func newCornerSearch(ctx context.Context, layers []switchLayer, inputs int) *cornerSearch {
	n := min(inputs, layers[len(layers)-1].base.Rows)
	s := &cornerSearch{ctx: ctx, layers: layers, gram: dense.New(n, n)}
	for _, l := range layers {
		sums := make([]dense.Matrix, l.in.Rows+1)
		for i := range sums {
			sums[i] = dense.New(l.base.Rows, inputs)
		}
		s.in, s.sums = append(s.in, dense.New(l.in.Rows, inputs)), append(s.sums, sums)
	}
	return s
}

// enter begins layer k, whose arguments have the Jacobian v. The bits of preset
// below its highest fix the next switches.
func (s *cornerSearch) enter(k int, v dense.Matrix, preset int) {
	if k == len(s.layers) {
		s.visit(v)
		return
	}
	if s.ctx.Err() != nil {
		return
	}
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, s.layers[k].in, v, 0, s.in[k])
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, s.layers[k].base, v, 0, s.sums[k][0])
	s.branch(k, 0, &s.sums[k][0], preset)
}

// branch tries switch i of layer k off and on.
func (s *cornerSearch) branch(k, i int, sum *dense.Matrix, preset int) {
	l := &s.layers[k]
	if i == l.in.Rows {
		s.enter(k+1, *sum, preset)
		return
	}
	if i%8 == 7 && s.ctx.Err() != nil {
		return
	}
	if preset <= 1 || preset&1 == 0 {
		s.branch(k, i+1, sum, preset>>1)
	}
	if preset <= 1 || preset&1 == 1 {
		on := &s.sums[k][i+1]
		for row := range on.Rows {
			dense.Combine2(on.Row(row), 1, sum.Row(row), l.out.At(row, i), s.in[k].Row(i))
		}
		s.branch(k, i+1, on, preset>>1)
	}
}

// visit raises s.largest to the norm of j, if need be.
func (s *cornerSearch) visit(j dense.Matrix) {
	// A Cholesky factorisation that succeeds in floating point is exact for a
	// matrix within n sums of n terms, and the Gram matrix is as accurate.
	n := j.Rows + j.Cols + 2
	doubt := ball.SumError(n, float64(8*n))
	square := s.largest * s.largest * (1 - doubt)
	if mass := norm(j.Data); mass*mass < square {
		return
	}
	dense.Syrk(j.Rows > j.Cols, -1, j, 0, s.gram)
	for i := range s.gram.Rows {
		s.gram.Set(i, i, s.gram.At(i, i)+square)
	}
	if !dense.Cholesky(s.gram) {
		s.largest = max(s.largest, negligible, ball.From(j.Dense()).Norm()*(1+4*doubt))
	}
}
