package stagewise

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// model bounds the residual of a stage on a cell from below.
//
// With o = (s, out) less the anchor's, the residual is the quadratic
// constant + linear'o + ½ o'quadratic·o plus the penalties on the other rows. On
// the cell, o = centre + slopes·ξ + errors·e with ξ and e in their unit boxes.
// What is left when e = 0 is a small quadratic program in ξ, and the errors are
// charged at their worst.
type model struct {
	problem *ocp.Problem
	stage   *ocp.Stage
	anchor  *ocp.Point

	constant  float64
	linear    []float64
	quadratic dense.Matrix

	form           *enclosure.Form
	centre, spread []float64 // spread bounds the error in each entry of out
	slopes, errors dense.Matrix
	sides          sides

	product, hessian, factor       dense.Matrix
	pull, gradient, shift, working []float64
	exposure, byError              []float64 // the loss from a unit error in out, and the slope by e
	qp                             *ocp.BoxQP
	unit                           ball.Box
}

func newModel(p *ocp.Problem) model {
	ns, n := p.NS(), p.NS()+p.NOut
	vector := func(n int) []float64 { return make([]float64, n) }
	return model{
		problem: p, linear: vector(n), quadratic: dense.New(n, n),
		centre: vector(n), spread: vector(p.NOut), slopes: dense.New(n, ns), sides: newSides(p),
		product: dense.New(n, ns), hessian: dense.New(ns, ns), factor: dense.New(ns, ns),
		pull: vector(n), gradient: vector(ns), shift: vector(ns), working: vector(n),
		exposure: vector(p.NOut), byError: vector(p.NZ), qp: ocp.NewBoxQP(ns), unit: ball.Cube(ns, 1),
	}
}

// setStage sets the quadratic part of the residual of stage k.
func (m *model) setStage(s *Search, k int) {
	ns := m.problem.NS()
	m.stage, m.anchor, m.constant = &m.problem.Stages[k], &s.anchor.Points[k], 0
	clear(m.linear)
	m.quadratic.Zero()
	for j := range m.stage.Rows {
		row := &m.stage.Rows[j]
		if row.Kind == ocp.Linear {
			m.constant += row.At(m.anchor)
			dense.Axpy(1, row.S, m.linear[:ns])
		}
		if !row.Quadratic() {
			continue
		}
		clear(m.working)
		copy(m.working, row.S)
		copy(m.working[ns:], row.Out)
		excess := row.At(m.anchor) - row.Lo
		m.constant += excess * excess / 2
		dense.Axpy(excess, m.working, m.linear)
		for i, c := range m.working {
			dense.Axpy(c, m.working, m.quadratic.Row(i))
		}
	}
	for i, slope := range s.costate(k) {
		m.linear[i] -= slope
	}
	for i, slope := range s.costate(k + 1) {
		m.linear[ns+i] += slope
	}
}

// setCell takes a form that holds on the cell. It reports whether the cell can
// meet the hard limits and keep out in the given box.
func (m *model) setCell(c *cell, form *enclosure.Form, out ball.Box) bool {
	ns := m.problem.NS()
	m.form, m.errors = form, form.Out.Slice(0, form.Out.Rows, 1+ns, form.Out.Cols-1)
	m.byError = m.byError[:m.errors.Cols]
	for j := range ns {
		m.centre[j] = c.s.Mid(j) - m.anchor.S[j]
		m.slopes.Set(j, j, c.s.Radius(j))
	}
	for i := range m.spread {
		centre, slop := enclosure.Affine(form.Out.Row(i)).Restrict(m.slopes.Row(ns+i), c.s)
		m.centre[ns+i], m.spread[i] = centre-m.anchor.Out[i], slop
		slop += ball.Spread(m.slopes.Row(ns + i))
		if centre+slop < out.Lo[i] || centre-slop > out.Hi[i] {
			return false
		}
	}
	return m.sides.set(m.stage, c, form)
}

// minimise returns a lower bound on the residual in the cell, and an estimate of
// its least value, which is at the ξ in m.qp.X.
func (m *model) minimise() (bound, estimate float64) {
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, m.quadratic, m.slopes, 0, m.product)
	dense.Gemm(dense.Trans, dense.NoTrans, 1, m.slopes, m.product, 0, m.hessian)
	copy(m.pull, m.linear)
	dense.MulVec(dense.NoTrans, 1, m.quadratic, m.centre, 1, m.pull)
	dense.MulVec(dense.Trans, 1, m.slopes, m.pull, 0, m.gradient)
	estimate = m.constant + (dense.Dot(m.linear, m.centre)+dense.Dot(m.pull, m.centre))/2
	if !m.convexify() {
		return math.Inf(-1), math.Inf(1)
	}
	lines, loss := m.sides.dualise(m.factor, m.gradient)
	if !m.qp.Solve(m.hessian, m.gradient, m.unit) {
		return math.Inf(-1), math.Inf(1)
	}
	// A convex function lies above its tangent at any point, so the bound does
	// not depend on how well the program was solved.
	for j, xi := range m.qp.X {
		bent := dense.Dot(m.hessian.Row(j), m.qp.X)
		slope := m.gradient[j] + bent
		estimate += xi * (m.gradient[j] + bent/2 - m.shift[j]*xi/2)
		loss += m.shift[j]*(1-xi*xi)/2 + slope*xi + math.Abs(slope)
	}
	estimate += lines
	return ball.Of(-loss).Add(-m.errorLoss()).AddWithin(estimate, m.magnitude()).Lower(), estimate
}

// convexify adds Σ shift (ξ² - 1)/2 ≤ 0 to the program, with shifts that make its
// Hessian positive definite, and factorises that.
func (m *model) convexify() bool {
	scale, least := m.working[:len(m.shift)], 1e-7*ball.Spread(m.gradient)+1e-100
	for j := range scale {
		scale[j] = ball.Spread(m.hessian.Row(j))
	}
	clear(m.shift)
	// The last share makes the Hessian diagonally dominant.
	for _, share := range [...]float64{1e-9, 0.002, 0.01, 0.04, 0.15, 0.4, 1.001} {
		for j := range scale {
			m.hessian.Row(j)[j] += share*scale[j] + least - m.shift[j]
			m.shift[j] = share*scale[j] + least
		}
		m.factor.CopyFrom(m.hessian)
		if dense.Cholesky(m.factor) {
			return true
		}
	}
	return false
}

// errorLoss bounds how far the errors can lower the quadratic: by its slope at
// the minimiser, by the change of that slope across the cell, and by its curvature.
func (m *model) errorLoss() (loss float64) {
	ns := m.problem.NS()
	slope := m.pull[ns:]
	for i := range slope {
		m.exposure[i] = 0
		for j, c := range m.product.Row(ns + i) {
			slope[i] += c * m.qp.X[j]
			m.exposure[i] += math.Abs(c) * (1 + math.Abs(m.qp.X[j]))
		}
		for j, c := range m.quadratic.Row(ns + i)[ns:] {
			m.exposure[i] += math.Abs(c) * m.spread[j] / 2
		}
		loss += m.exposure[i]*m.spread[i] + math.Abs(slope[i])*enclosure.Affine(m.form.Out.Row(i)).Slop()
	}
	dense.MulVec(dense.Trans, 1, m.errors, slope, 0, m.byError)
	return loss + ball.Spread(m.byError)
}

// magnitude bounds the slopes of the quadratic times the size of what was
// rounded in forming o.
func (m *model) magnitude() float64 {
	ns, extent := m.problem.NS(), m.working
	for i := range extent {
		extent[i] = math.Abs(m.centre[i]) + ball.Spread(m.slopes.Row(i))
	}
	total := math.Abs(m.constant)
	for i := range extent {
		slope, size := math.Abs(m.linear[i]), extent[i]
		for j, c := range m.quadratic.Row(i) {
			slope += math.Abs(c) * extent[j]
		}
		if i < ns {
			size += math.Abs(m.anchor.S[i])
		} else {
			size += math.Abs(m.anchor.Out[i-ns])
		}
		total += slope * size
	}
	return total
}

// choose says how to split the cell: by the sign of a neuron, or else across a
// side of its box. Both are -1 if it is too small to split.
func (m *model) choose(c *cell, whole ball.Box) (neuron, side int) {
	const fewKinks = 6
	ns := m.problem.NS()
	blame, worst, total := m.working[:ns], 0.0, 0.0
	for j, xi := range m.qp.X {
		blame[j] = m.shift[j] * (1 - xi*xi) / 2
	}
	neuron = -1
	for e, i := range m.form.Loose {
		loss := math.Abs(m.byError[e]) + m.sides.lossFrom(e)
		for o, exposure := range m.exposure {
			loss += exposure * math.Abs(m.errors.At(o, e))
		}
		total += loss
		if loss > worst {
			neuron, worst = i, loss
		}
		for j, w := range m.form.V.Row(i)[1 : 1+ns] {
			m.gradient[j] = math.Abs(w) * c.s.Radius(j)
		}
		dense.Axpy(loss/(ball.Spread(m.gradient)+1e-100), m.gradient, blame)
	}
	kinked := m.problem.Model.Activation.PiecewiseLinear()
	if kinked && neuron >= 0 && len(m.form.Loose) <= fewKinks && 2*total > ball.Spread(blame) && c.v.Lo[neuron] < 0 && c.v.Hi[neuron] > 0 {
		return neuron, -1
	}
	// Sides that nothing blames are still split in the end, for the sake of the limits.
	unexplained := 1e-3*ball.Spread(blame) + m.sides.shortfall(m.qp.X) + 1e-100
	side, worst = -1, 0
	for j := range blame {
		score := blame[j] + unexplained*c.s.Radius(j)/whole.Radius(j)
		if c.s.Radius(j) > 1e-10*c.s.Magnitude(j) && score > worst {
			side, worst = j, score
		}
	}
	return -1, side
}
