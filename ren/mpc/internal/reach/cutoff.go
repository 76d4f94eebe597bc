package reach

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// Cutoff bounds the cost on the strip relaxation of a tube, and narrows the tube
// to the runs that could still beat the best plan.
//
// In the tube's forms a run is affine in w = (ũ, e), which lies in the unit box.
// For any weights τ ≥ 0, adding Σ τ (w² - 1)/2 to the cost can only lower it,
// and leaves an unconstrained linear-quadratic problem. One Riccati recursion
// gives its minimum L and its Hessian H, so that a run costs at least
// L + ½|w - ŵ|²_H. The best weights make L the optimum of the strip relaxation.
// Every contender therefore lies in an ellipsoid, whose shadow on each stage is
// found by propagating a covariance.
//
// Penalties that are not quadratic enter by their tangents at a run (x̄, ū).
type Cutoff struct {
	// Inputs are those of the relaxation's minimiser.
	Inputs dense.Matrix

	problem   *ocp.Problem
	tube      *Tube
	stages    []cutoffStage
	shadows   []Set
	influence float64 // the sum over all e of the root of its curvature

	value, moments              dense.Matrix // by a = (1, x - x̄)
	signal, product, joint, all []float64
}

// cutoffStage is a stage in the variables y = (1, x - x̄, u - ū, e).
type cutoffStage struct {
	ellipsoid
	weights  []float64    // τ, by u and e
	dynamics dense.Matrix // the next a, by y
	hessian  dense.Matrix // its last rows come to hold L⁻¹H_wa and L, for H_ww = LL'
}

// ellipsoid is the set of centre + radius·shape^½·η with |η| ≤ 1.
type ellipsoid struct {
	centre []float64
	shape  dense.Matrix
	radius float64
}

// Range implements [Set].
func (e *ellipsoid) Range(c []float64) (lo, hi float64) {
	var centre, size, square, deviation float64
	for i, ci := range c {
		centre, size = centre+ci*e.centre[i], size+math.Abs(ci*e.centre[i])
		square += ci * dense.Dot(e.shape.Row(i), c)
		deviation += ci * ci * e.shape.At(i, i)
	}
	const conditioning = 1e-6 // allowed for in the covariances
	slop := e.radius*math.Sqrt(max(square, 0)+conditioning*math.Abs(deviation)) + ocp.Rounding*size
	if !ocp.Finite(centre + slop) {
		return math.Inf(-1), math.Inf(1)
	}
	return centre - slop, centre + slop
}

// NewCutoff returns a cut-off for the tube.
func NewCutoff(p *ocp.Problem, tube *Tube) *Cutoff {
	na, most := 1+p.NX, 1+p.NS()+p.NZ
	return &Cutoff{
		Inputs: dense.New(len(p.Stages), p.NU), problem: p, tube: tube,
		stages: make([]cutoffStage, len(p.Stages)), shadows: make([]Set, len(p.Stages)),
		value: dense.New(na, na), moments: dense.New(na, na),
		product: make([]float64, na*most), joint: make([]float64, most*most), all: make([]float64, most*na),
	}
}

// Round returns a lower bound on the contenders under a finite ceiling, given one
// that is already known, and narrows the tube. The nearer the given run is to the
// best, the better its tangents.
func (c *Cutoff) Round(deadline ocp.Deadline, around *ocp.Trajectory, ceiling, known float64) float64 {
	const (
		reweighings = 4
		// reserve is the share of the gap that is spent on least weights. Without
		// them an e that hardly affects the cost would be unbounded in the ellipsoid.
		reserve = 0.3
	)
	steps := c.tube.Steps
	c.prepare(around, ceiling-known)
	bound := math.Inf(-1)
	for range reweighings {
		var ok bool
		if bound, ok = c.backward(around, reserve*(ceiling-known)); !ok || deadline.Passed() {
			return known
		}
		if known = max(known, bound); known >= ceiling {
			return known
		}
		c.forward(around)
	}
	clear(c.shadows)
	for k := range steps {
		c.stages[k].radius = math.Sqrt(2 * (ceiling*(1+ocp.Rounding) - bound))
		c.shadows[k] = &c.stages[k].ellipsoid
	}
	c.tube.Narrow(deadline, ceiling, c.shadows)
	return max(known, c.tube.Floor())
}

// prepare sets the dynamics of each stage and first weights.
func (c *Cutoff) prepare(around *ocp.Trajectory, gap float64) {
	p := c.problem
	c.influence = math.Inf(1)
	for k := range c.tube.Steps {
		stage, form, at := &c.stages[k], &c.tube.Sections[k].Form, &around.Points[k]
		n := form.Out.Cols
		if cap(stage.weights) < n {
			stage.ellipsoid = ellipsoid{centre: make([]float64, p.NS()), shape: dense.New(p.NS(), p.NS())}
			stage.weights, stage.dynamics, stage.hessian = make([]float64, n), dense.New(1+p.NX, n), dense.New(n, n)
		}
		stage.dynamics, stage.hessian = dense.Shaped(stage.dynamics.Data, 1+p.NX, n), dense.Shaped(stage.hessian.Data, n, n)
		stage.weights = stage.weights[:n-1-p.NX]
		for j := range stage.weights {
			stage.weights[j] = gap / float64(len(stage.weights)*c.tube.Steps)
			if j < p.NU { // the multiplier of a limit that the run is at
				_, radius := c.scaling(k, j, at)
				stage.weights[j] = math.Abs(at.Gradient[p.NX+j]) * radius
			}
		}
		clear(stage.dynamics.Row(0))
		stage.dynamics.Set(0, 0, 1)
		for i := range p.NX {
			row := stage.dynamics.Row(1 + i)
			copy(row, form.Out.Row(i))
			row[0] += dense.Dot(row[1:1+p.NS()], at.S) - at.Out[i]
		}
	}
}

// scaling returns the centre and half-width of variable j of w, as a part of y.
func (c *Cutoff) scaling(k, j int, at *ocp.Point) (centre, radius float64) {
	if j >= c.problem.NU {
		return 0, 1
	}
	box, i := c.tube.Sections[k].S, c.problem.NX+j
	return box.Mid(i) - at.S[i], box.Radius(i) + 1e-9*box.Magnitude(i) + 1e-30
}

// backward minimises the Lagrangian. Its weights on e are raised to a total of
// at least reserve, in proportion to their influence.
func (c *Cutoff) backward(around *ocp.Trajectory, reserve float64) (bound float64, ok bool) {
	p, na := c.problem, 1+c.problem.NX
	c.value.Zero()
	influence, magnitude := 1e-100, 0.0
	for k := c.tube.Steps - 1; k >= 0; k-- {
		stage, at := &c.stages[k], &around.Points[k]
		h, n := stage.hessian, stage.hessian.Rows
		product := dense.Shaped(c.product, na, n)
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, c.value, stage.dynamics, 0, product)
		dense.Gemm(dense.Trans, dense.NoTrans, 1, stage.dynamics, product, 0, h)
		c.addCost(k, at, around.Slopes[k], h)
		for j := range stage.weights {
			least := 1e-3 * reserve / float64(len(stage.weights)*c.tube.Steps)
			if own := math.Sqrt(max(h.At(na+j, na+j), 0)); j >= p.NU {
				influence, least = influence+own, least+reserve*own/c.influence
			}
			stage.weights[j] = max(stage.weights[j], least)
			centre, radius := c.scaling(k, j, at)
			curvature := stage.weights[j] / (radius * radius)
			h.Row(na + j)[na+j] += curvature
			h.Row(na + j)[0] -= curvature * centre
			h.Row(0)[0] += curvature*centre*centre - stage.weights[j]
		}
		magnitude += c.magnitude(k, at, h)
		factor, coupling := h.Slice(na, n, na, n), h.Slice(na, n, 0, na)
		if !dense.Cholesky(factor) {
			return 0, false
		}
		dense.SolveLeft(dense.NoTrans, factor, coupling)
		c.value.CopyFrom(h.Slice(0, na, 0, na))
		dense.Syrk(dense.Trans, -1, coupling, 1, c.value)
		dense.Mirror(c.value)
		magnitude += math.Abs(c.value.At(0, 0))
	}
	c.influence = influence
	bound = c.value.At(0, 0)/2 - ocp.Rounding*magnitude
	return bound, ocp.Finite(bound)
}

// addCost adds twice the cost of stage k, or its tangent, to the lower triangle of h.
func (c *Cutoff) addCost(k int, at *ocp.Point, slopes []float64, h dense.Matrix) {
	stage, form := &c.problem.Stages[k], &c.tube.Sections[k].Form
	for j := range stage.Rows {
		row := &stage.Rows[j]
		c.signal = form.Signal(c.signal, row)
		t := c.signal
		t[0] += dense.Dot(t[1:1+len(at.S)], at.S)
		if row.Quadratic() {
			t[0] -= row.Lo
			for i, x := range t {
				if x != 0 {
					dense.Axpy(x, t[:i+1], h.Row(i)[:i+1])
				}
			}
			continue
		}
		h.Row(0)[0] += 2 * row.Minorant(slopes[j], t[0])
		for i := 1; i < len(t); i++ {
			h.Row(i)[0] += slopes[j] * t[i]
		}
	}
}

// magnitude returns the greatest Σ|h_ij y_i y_j| in the tube. Rounding changes
// the quadratic form by a small multiple of the unit roundoff times this.
func (c *Cutoff) magnitude(k int, at *ocp.Point, h dense.Matrix) float64 {
	box := c.tube.Sections[k].S
	linear, root := math.Abs(h.At(0, 0)), 0.0
	for i := 1; i < h.Rows; i++ {
		size := 1.0
		if i <= len(at.S) {
			size = max(box.Hi[i-1]-at.S[i-1], at.S[i-1]-box.Lo[i-1])
		}
		linear += 2 * math.Abs(h.At(i, 0)) * size
		root += math.Sqrt(math.Abs(h.At(i, i))) * size
	}
	return linear + root*root
}

// forward finds the minimiser and the ellipsoids, and moves each weight to the
// value that would be best if the others stayed. It keeps the mean of a in the
// first row of c.moments, and its covariance in the others.
func (c *Cutoff) forward(around *ocp.Trajectory) {
	p, na, ns := c.problem, 1+c.problem.NX, c.problem.NS()
	mean, covariance := c.moments.Row(0), c.moments.Slice(1, na, 1, na)
	c.moments.Zero()
	mean[0] = 1
	for k := range c.tube.Steps {
		stage, at := &c.stages[k], &around.Points[k]
		n := stage.hessian.Rows
		factor, coupling := stage.hessian.Slice(na, n, na, n), stage.hessian.Slice(na, n, 0, na)
		dense.SolveLeft(dense.Trans, factor, coupling)
		policy := dense.Shaped(c.all, n, na) // y by a
		policy.Zero()
		for i := range n {
			if i < na {
				policy.Set(i, i, 1)
			} else {
				dense.Axpy(-1, coupling.Row(i-na), policy.Row(i))
			}
		}
		c.signal = append(c.signal[:0], make([]float64, n)...)
		y, joint, product := c.signal, dense.Shaped(c.joint, n, n), dense.Shaped(c.product, p.NX, n)
		dense.MulVec(dense.NoTrans, 1, policy, mean, 0, y)
		joint.Zero()
		dense.InverseFromCholesky(factor, joint.Slice(na, n, na, n))
		byState := policy.Slice(0, n, 1, na)
		dense.Gemm(dense.NoTrans, dense.Trans, 1, covariance, byState, 0, product)
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, byState, product, 1, joint)
		for i := range n {
			joint.Row(i)[i] *= 1 + ocp.Rounding // variances that cancel leave their rounding
		}

		dense.Combine2(stage.centre, 1, at.S, 1, y[1:1+ns])
		stage.shape.CopyFrom(joint.Slice(1, 1+ns, 1, 1+ns))
		copy(c.Inputs.Row(k), stage.centre[p.NX:])
		for j := range stage.weights {
			centre, radius := c.scaling(k, j, at)
			stage.weights[j] += (math.Abs(y[na+j]-centre) - radius) * radius / joint.At(na+j, na+j)
		}

		dense.MulVec(dense.NoTrans, 1, stage.dynamics, y, 0, mean)
		next := stage.dynamics.Slice(1, na, 0, n)
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, next, joint, 0, product)
		dense.Gemm(dense.NoTrans, dense.Trans, 1, product, next, 0, covariance)
	}
}
