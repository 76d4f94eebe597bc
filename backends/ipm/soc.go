package ipm

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

// secondOrder is the cone {(t, v): |v| ≤ t}. With J = diag(1, -I), its scaling
// is D = W² = η²(2ww' - J), where w'Jw = 1 and W·y = W⁻¹·s = λ.
//
// D is dense, so K holds it as η²(diag(d, I) + uu' - vv') on two extra
// indices, a positive one for u and a negative one for v.
type secondOrder struct {
	vectorCone
	u, v int // where those columns begin among K's values

	eta              float64
	w, lambda        []float64
	scaledS, scaledY []float64 // workspace
}

func newSecondOrder(rows span, at *iterate, b []float64, pattern *kktPattern) *secondOrder {
	n := len(b)
	c := &secondOrder{
		vectorCone: newVectorCone(rows),
		w:          make([]float64, n), lambda: make([]float64, n), scaledS: make([]float64, n), scaledY: make([]float64, n),
	}
	c.s[0] = max(1, math.Sqrt(dense.Dot(b, b)))
	at.w[rows.from] = 1 / c.s[0]
	c.u, c.v = pattern.addColumn(rows, false), pattern.addColumn(rows, true)
	return c
}

func (c *secondOrder) degree() int { return 1 }

// determinant returns x'Jx.
func determinant(x []float64) float64 {
	norm := math.Sqrt(dense.Dot(x[1:], x[1:]))
	return (x[0] - norm) * (x[0] + norm)
}

func (c *secondOrder) linearize(at *iterate, k *kkt, _ *linearization) {
	y := c.of(at.w)
	sizeS, sizeY := math.Sqrt(determinant(c.s)), math.Sqrt(determinant(y))
	c.eta = math.Sqrt(sizeS / sizeY)
	norm := math.Sqrt(2 + 2*dense.Dot(c.s, y)/(sizeS*sizeY))
	dense.Combine2(c.w, 1/(sizeS*norm), c.s, -1/(sizeY*norm), y)
	tail := dense.Dot(c.w[1:], c.w[1:])
	c.w[0] = math.Sqrt(1 + tail)
	c.scale(c.lambda, y, 1)

	square := 1 + 2*tail
	d := 0.5 / square
	u0 := math.Sqrt(square - d)
	n := len(y)
	u, v := k.values[c.u:][:n], k.values[c.v:][:n]
	diagonal := c.of(k.diagonal)
	for i, w := range c.w {
		u[i], v[i] = c.eta*2*c.w[0]/u0*w, c.eta*math.Sqrt(2+2*d)/u0*w
		diagonal[i] = -c.eta * c.eta
	}
	u[0], v[0], diagonal[0] = c.eta*u0, 0, d*diagonal[0]
}

// scale sets dst = W·x for power 1 and W⁻¹·x for power -1; dst may be x.
func (c *secondOrder) scale(dst, x []float64, power float64) {
	eta, head, tail := c.eta, x[0], power*dense.Dot(c.w[1:], x[1:])
	if power < 0 {
		eta = 1 / eta
	}
	dense.Combine2(dst[1:], eta, x[1:], eta*power*(head+tail/(1+c.w[0])), c.w[1:])
	dst[0] = eta * (c.w[0]*head + tail)
}

// aim sets t = W(λ \ (σμe - W⁻¹ds ∘ W·dy)) - s in the cone's Jordan algebra.
func (c *secondOrder) aim(_ *iterate, g *goal) {
	t, lambda := c.t, c.lambda
	clear(t)
	if g.previous != nil {
		ds, dy := c.scaledS, c.scaledY
		c.scale(ds, c.ds[g.previous.slot], -1)
		c.scale(dy, c.dy[g.previous.slot], 1)
		dense.Combine2(t, -ds[0], dy, -dy[0], ds)
		t[0] = -dense.Dot(ds, dy)
	}
	t[0] += g.sigmaMu
	t[0] = (lambda[0]*t[0] - dense.Dot(lambda[1:], t[1:])) / determinant(lambda)
	dense.Combine2(t[1:], 1/lambda[0], t[1:], -t[0]/lambda[0], lambda[1:])
	c.scale(t, t, 1)
	dense.Axpy(-1, c.s, t)
	dense.Axpy(-1, t, c.of(g.image))
}

func (c *secondOrder) complete(at *iterate, d *direction, g *goal) {
	ds := c.ds[d.slot]
	c.scale(ds, c.of(d.dw), 1)
	c.scale(ds, ds, 1)
	c.finish(at, d, g)
}

func (c *secondOrder) limit(at *iterate, d *direction, steps *sides[float64]) {
	steps.primal = stepToBoundary(c.s, c.ds[d.slot], steps.primal)
	steps.dual = stepToBoundary(c.of(at.w), c.dy[d.slot], steps.dual)
}

// stepToBoundary maps x to the cone's identity, where the step is the inverse
// of the least eigenvalue of what dx becomes.
func stepToBoundary(x, dx []float64, limit float64) float64 {
	size := math.Sqrt(determinant(x))
	head := (x[0]*dx[0] - dense.Dot(x[1:], dx[1:])) / size
	along, tail := (head+dx[0])/(x[0]+size), 0.0
	for i := 1; i < len(x); i++ {
		v := dx[i] - along*x[i]
		tail += v * v
	}
	return stepToZero(size, head-math.Sqrt(tail), limit)
}
