package ipm

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

// vectorCone is what the orthant and the second-order cone share: slacks s for
// a span of multipliers y.
type vectorCone struct {
	span
	s, t   []float64
	ds, dy [2][]float64 // by slot; dy is the whole of the direction
}

func newVectorCone(rows span) vectorCone {
	zeros := func() []float64 { return make([]float64, rows.to-rows.from) }
	return vectorCone{rows, zeros(), zeros(), [2][]float64{zeros(), zeros()}, [2][]float64{zeros(), zeros()}}
}

func (c *vectorCone) measure(at *iterate) {
	dense.Axpy(-1, c.s, c.of(at.a))
	at.complementarity += dense.Dot(c.s, c.of(at.w))
}

// finish completes a direction whose ds holds D·dy'.
func (c *vectorCone) finish(at *iterate, d *direction, g *goal) {
	ds := c.ds[d.slot]
	dense.Combine2(ds, -1, ds, -d.delta, c.s)
	if g != nil {
		dense.Axpy(1, c.t, ds)
	}
	dense.Combine2(c.dy[d.slot], 1, c.of(d.dw), d.delta, c.of(at.w))
	dense.Axpy(-1, ds, c.of(d.image))
}

func (c *vectorCone) merge(d, correction *direction, weight float64) {
	dense.Axpy(weight, c.ds[correction.slot], c.ds[d.slot])
	dense.Axpy(weight, c.dy[correction.slot], c.dy[d.slot])
}

func (c *vectorCone) advance(d *direction, by sides[move]) bool {
	by.primal.apply(c.s, c.ds[d.slot])
	return true
}

// orthant is the cone of inequalities, with D = s/y.
type orthant struct {
	vectorCone
	inverse []float64 // 1/y
}

// newOrthant starts each row on the central path, with a slack no smaller than
// its constant b.
func newOrthant(rows span, at *iterate, b []float64) *orthant {
	c := &orthant{newVectorCone(rows), make([]float64, len(b))}
	for i, y := 0, rows.of(at.w); i < len(b); i++ {
		c.s[i] = max(1, math.Abs(b[i]))
		y[i] = 1 / c.s[i]
	}
	return c
}

func (c *orthant) degree() int { return len(c.s) }

func (c *orthant) linearize(at *iterate, k *kkt, _ *linearization) {
	diagonal := c.of(k.diagonal)
	for i, y := range c.of(at.w) {
		c.inverse[i] = 1 / y
		diagonal[i] = -c.s[i] * c.inverse[i]
	}
}

func (c *orthant) aim(_ *iterate, g *goal) {
	dense.Combine2(c.t, g.sigmaMu, c.inverse, -1, c.s)
	if g.previous != nil {
		ds, dy := c.ds[g.previous.slot], c.dy[g.previous.slot]
		for i, inverse := range c.inverse {
			c.t[i] -= ds[i] * dy[i] * inverse
		}
	}
	dense.Axpy(-1, c.t, c.of(g.image))
}

func (c *orthant) complete(at *iterate, d *direction, g *goal) {
	ds := c.ds[d.slot]
	for i, dy := range c.of(d.dw) {
		ds[i] = c.s[i] * c.inverse[i] * dy
	}
	c.finish(at, d, g)
}

func (c *orthant) limit(at *iterate, d *direction, steps *sides[float64]) {
	ds, dy, longest := c.ds[d.slot], c.dy[d.slot], *steps
	for i, y := range c.of(at.w) {
		longest.primal = stepToZero(c.s[i], ds[i], longest.primal)
		longest.dual = stepToZero(y, dy[i], longest.dual)
	}
	*steps = longest
}
