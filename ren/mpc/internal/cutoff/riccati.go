package cutoff

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// backward returns the minimum of the Lagrangian, or -Inf if rounding defeats it or time runs out.
// Unless the floor is nil, it raises the weights.
func (c *Cutoff) backward(deadline ocp.Deadline, floor *weightFloor) float64 {
	na := 1 + c.problem.NX
	c.value.Zero()
	bound := ball.Of(c.tube.FloorFrom(len(c.stages)))
	for k := len(c.stages) - 1; k >= 0; k-- {
		s := &c.stages[k]
		h, n := s.hessian, s.hessian.Rows
		bound = bound.Add(-s.loss).Add(-c.slopLoss(k))
		product := dense.Shaped(c.product, na, n)
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, c.value, s.dynamics, 0, product)
		dense.Gemm(dense.Trans, dense.NoTrans, 1, s.dynamics, product, 0, h)
		c.addCost(k)
		bound = bound.Add(-s.addBends(c.probe))
		if floor != nil {
			floor.raise(s)
		}
		for j, weight := range s.weights {
			h.Row(na + j)[na+j] += weight
			h.Row(0)[0] -= weight
		}
		bound = bound.AddWithin(0, s.magnitude())
		factor, coupling := h.Slice(na, n, na, n), h.Slice(na, n, 0, na)
		if c.late(deadline, k) || !dense.Cholesky(factor) {
			return math.Inf(-1)
		}
		dense.SolveLeft(dense.NoTrans, factor, coupling)
		if c.indefinite {
			bound = bound.AddWithin(0, c.cancelled(s, coupling))
		}
		c.value.CopyFrom(h.Slice(0, na, 0, na))
		dense.Syrk(dense.Trans, -1, coupling, 1, c.value)
		dense.Mirror(c.value)
		bound = bound.AddWithin(0, math.Abs(c.value.At(0, 0)))
	}
	if lower := bound.Add(c.value.At(0, 0) / 2).Lower(); ocp.Finite(lower) {
		return lower
	}
	return math.Inf(-1)
}

// late looks at the clock at every stage that is large, and otherwise now and then.
func (c *Cutoff) late(deadline ocp.Deadline, k int) bool {
	const small = 64
	return (k%small == 0 || len(c.point) > small) && deadline.Passed()
}

// addCost adds twice the cost of stage k, or its tangent, to the lower triangle of its Hessian.
func (c *Cutoff) addCost(k int) {
	s, rows := &c.stages[k], c.problem.Stages[k].Rows
	h := s.hessian
	for j := range rows {
		row, t := &rows[j], s.rows.Row(j)
		if row.Quadratic() {
			difference := c.work[:len(t)]
			copy(difference, t)
			difference[0] -= row.Lo
			for i, x := range difference {
				if x != 0 {
					dense.Axpy(x, difference[:i+1], h.Row(i)[:i+1])
				}
			}
			continue
		}
		slope := c.slope(k, j)
		if slope == 0 {
			continue
		}
		h.Row(0)[0] += 2 * row.Minorant(slope, t[0])
		for i := 1; i < len(t); i++ {
			h.Row(i)[0] += slope * t[i]
		}
	}
}

// slope returns that of the line which stands for row j of stage k, if that is not quadratic.
func (c *Cutoff) slope(k, j int) float64 {
	if c.problem.Stages[k].Rows[j].Kind == ocp.Linear {
		return 1 // even if the run has no multipliers
	}
	return c.around.Slopes[k][j]
}

// slopLoss bounds how much the slops of stage k can lower c.value, the cost after it.
func (c *Cutoff) slopLoss(k int) (loss float64) {
	if k+1 == len(c.stages) {
		return 0
	}
	slops, extent := c.stages[k].slops, c.stages[k+1].extent
	for i, slop := range slops {
		row := c.value.Row(1 + i)
		slope := math.Abs(row[0])
		for j, curvature := range row[1:] {
			slope += math.Abs(curvature) * (extent[1+j] + slops[j])
		}
		loss += slope * slop
	}
	return loss
}

// magnitude returns the greatest Σ|h_ij y_i y_j| in the tube, for a Hessian that is
// semidefinite after its first row. Rounding changes the form in proportion to this.
func (s *stage) magnitude() float64 {
	h := s.hessian
	linear, root := math.Abs(h.At(0, 0)), 0.0
	for i := 1; i < h.Rows; i++ {
		linear += 2 * math.Abs(h.At(i, 0)) * s.extent[i]
		root += math.Sqrt(math.Abs(h.At(i, i))) * s.extent[i]
	}
	return linear + root*root
}

// cancelled returns the magnitude of the terms that magnitude overlooks when the value
// is not convex: those of the value after the stage, and of what is eliminated in it.
func (c *Cutoff) cancelled(s *stage, coupling dense.Matrix) (total float64) {
	sizes := c.work[:c.value.Rows]
	for i := range sizes {
		sizes[i] = math.Abs(s.dynamics.At(i, 0)) + s.spread(s.dynamics.Row(i))
	}
	for i, size := range sizes {
		for j, entry := range c.value.Row(i) {
			total += math.Abs(entry) * size * sizes[j]
		}
	}
	for i := range coupling.Rows {
		size := math.Abs(coupling.At(i, 0)) + s.spread(coupling.Row(i))
		total += size * size
	}
	return total
}

// visitor is given the centre and the shape of the ellipsoid in the y of a stage.
type visitor func(s *stage, y []float64, joint dense.Matrix)

// forward follows a backward pass. It finds the minimiser, and the shadows of the
// runs whose Lagrangian is within the gap of its minimum. It reports whether those
// are proved, and shows each stage to visit.
func (c *Cutoff) forward(deadline ocp.Deadline, gap float64, visit visitor) bool {
	// The slops of the dynamics count as further variables, with this share of the ellipsoid.
	const slopShare = 1e-4
	p, na := c.problem, 1+c.problem.NX
	radius, bySlop := ball.Up(math.Sqrt(2*gap*(1+slopShare))), float64(p.NX*len(c.stages))/(2*gap*slopShare)
	c.covariance.Zero()
	clear(c.mean)
	c.mean[0] = 1
	for k := range c.stages {
		s := &c.stages[k]
		n := s.hessian.Rows
		y, joint, product := c.point[:n], dense.Shaped(c.joint, n, n), dense.Shaped(c.product, p.NX, n)
		if c.late(deadline, k) || !c.condition(s, y, joint) {
			return false
		}
		s.shadow.Radius = radius
		for i, scale := range s.scales {
			s.shadow.Centre[i] = s.origin[i] + scale*y[1+i]
			for j, other := range s.scales {
				s.shadow.Shape.Set(i, j, scale*other*joint.At(1+i, 1+j))
			}
		}
		copy(c.Inputs.Row(k), s.shadow.Centre[p.NX:])
		visit(s, y, joint)

		next := s.dynamics.Slice(1, na, 0, n)
		dense.Gemm(dense.NoTrans, dense.NoTrans, 1, next, joint, 0, product)
		dense.Gemm(dense.NoTrans, dense.Trans, 1, product, next, 0, c.covariance)
		dense.Mirror(c.covariance) // or its skew part grows from stage to stage, and no margin covers that
		ball.CoverProduct(c.covariance, next, joint, c.work)
		for i, slop := range s.slops {
			mean := ball.Sum{}.AddDot(next.Row(i), y)
			c.mean[1+i] = mean.Value()
			slop += mean.Error()
			c.covariance.Row(i)[i] += slop * slop * bySlop
		}
	}
	return true
}

// condition extends the mean and the covariance of a stage's state to those of y.
func (c *Cutoff) condition(s *stage, y []float64, joint dense.Matrix) bool {
	n, na := len(y), len(c.mean)
	factor, coupling := s.hessian.Slice(na, n, na, n), s.hessian.Slice(na, n, 0, na)
	dense.SolveLeft(dense.Trans, factor, coupling) // the best w is -coupling·a
	copy(y, c.mean)
	dense.MulVec(dense.NoTrans, -1, coupling, c.mean, 0, y[na:])

	gain, own, cross := coupling.Slice(0, n-na, 1, na), joint.Slice(na, n, na, n), joint.Slice(na, n, 1, na)
	joint.Zero()
	if !ball.CoverInverse(factor, own, c.work) {
		return false
	}
	joint.Slice(1, na, 1, na).CopyFrom(c.covariance)
	dense.Gemm(dense.NoTrans, dense.NoTrans, -1, gain, c.covariance, 0, cross)
	dense.Gemm(dense.NoTrans, dense.Trans, -1, cross, gain, 1, own)
	dense.Transpose(joint.Slice(1, na, na, n), cross)
	dense.Mirror(own)
	ball.CoverProduct(own, gain, c.covariance, c.work)
	return true
}
