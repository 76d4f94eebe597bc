package local

import (
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// policy is the rule u = ū + length·step + gain·(x - x̄) around a trajectory,
// with the workspace of the Riccati recursion that finds it.
type policy struct {
	problem *ocp.Problem
	limits  *limits
	steps   dense.Matrix
	gains   []dense.Matrix // with a row for each input
	copies  []span         // the memory, in runs
	read    []int          // the entries of a point that the model reads

	slope, gradient    []float64    // of the cost to go by x, and of the stage by s
	curvature, hessian dense.Matrix // likewise
	spare              dense.Matrix // takes turns with the Hessian
	// dynamics has the columns of the model's Jacobian that are read. product is the
	// curvature times that, and core is the part of the Hessian that passes through it alone.
	dynamics, product, core dense.Matrix
	qp                      *ocp.BoxQP // knows which inputs of the stage are held
	follows                 []bool     // those held by their rate, which move with their last value
}

// span is a run of states that take over consecutive entries of the point.
type span struct{ from, to, length int }

func newPolicy(p *ocp.Problem) *policy {
	ns := p.NS()
	c := &policy{
		problem: p, limits: newLimits(p), steps: dense.New(len(p.Stages), p.NU),
		slope: make([]float64, p.NX), gradient: make([]float64, ns),
		curvature: dense.New(p.NX, p.NX), hessian: dense.New(ns, ns), spare: dense.New(ns, ns),
		qp: ocp.NewBoxQP(p.NU), follows: make([]bool, p.NU),
	}
	for entry := range ns {
		if entry < p.ModelStates() || slices.Contains(p.Layout.Taps, entry) {
			c.read = append(c.read, entry)
		}
	}
	read := len(c.read)
	c.dynamics, c.product, c.core = dense.New(p.ModelStates(), read), dense.New(p.NX, read), dense.New(read, read)
	for range p.Stages {
		c.gains = append(c.gains, dense.New(p.NU, p.NX))
	}
	for i, entry := range p.Layout.Memory {
		if i > 0 && entry == p.Layout.Memory[i-1]+1 {
			c.copies[len(c.copies)-1].length++
		} else {
			c.copies = append(c.copies, span{entry, p.ModelStates() + i, 1})
		}
	}
	return c
}

// shift makes the gains those of a plan that begins a step later, and forgets the steps.
func (c *policy) shift() {
	c.steps.Zero()
	if last := len(c.gains) - 1; last > 0 {
		spare := c.gains[0]
		copy(c.gains, c.gains[1:])
		spare.CopyFrom(c.gains[last])
		c.gains[last] = spare
	}
}

func (c *policy) clear() {
	c.steps.Zero()
	for _, gain := range c.gains {
		gain.Zero()
	}
}

// apply sets the input in s from its state.
func (c *policy) apply(k int, s, around []float64, length float64) {
	nx := c.problem.NX
	for i, step := range c.steps.Row(k) {
		u := around[nx+i] + length*step
		for j, gain := range c.gains[k].Row(i) {
			u += gain * (s[j] - around[j])
		}
		s[nx+i] = u
	}
	c.limits.enforce(k, s)
}

// pullSlope sets the gradient to that of the cost to go after a stage. Like the
// functions below it spends no products on the memory, which is only copied.
func (c *policy) pullSlope(at *ocp.Point) {
	n := c.problem.ModelStates()
	clear(c.gradient)
	for i, slope := range c.slope[:n] {
		row := at.Jacobian.Row(i)
		for _, entry := range c.read {
			c.gradient[entry] += slope * row[entry]
		}
	}
	for i, entry := range c.problem.Layout.Memory {
		c.gradient[entry] += c.slope[n+i]
	}
}

// pullCurvature sets the Hessian to that of the cost to go after a stage.
func (c *policy) pullCurvature(at *ocp.Point) {
	n, memory := c.problem.ModelStates(), c.problem.Layout.Memory
	for i := range n {
		compact, full := c.dynamics.Row(i), at.Jacobian.Row(i)
		for a, entry := range c.read {
			compact[a] = full[entry]
		}
	}
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, c.curvature.Slice(0, c.problem.NX, 0, n), c.dynamics, 0, c.product)
	dense.Gemm(dense.Trans, dense.NoTrans, 1, c.dynamics, c.product.Slice(0, n, 0, len(c.read)), 0, c.core)

	c.hessian, c.spare = c.spare, c.hessian // the curvature is a part of the last Hessian
	clear(c.hessian.Data)
	h, ns := c.hessian.Data, len(at.S)
	for i, entry := range memory {
		for _, run := range c.copies {
			copy(h[entry*ns+run.from:][:run.length], c.curvature.Row(n + i)[run.to:])
		}
	}
	for i, entry := range memory {
		for a, x := range c.product.Row(n + i) {
			h[entry*ns+c.read[a]] += x
			h[c.read[a]*ns+entry] += x
		}
	}
	for a, row := range c.read {
		for b, column := range c.read { // from one triangle, or an unstable model would let the two drift apart
			h[row*ns+column] += c.core.At(max(a, b), min(a, b))
		}
	}
}

// push sets the change of the next state from a change of the point.
func (c *policy) push(next []float64, at *ocp.Point, change []float64) {
	n := c.problem.ModelStates()
	for i := range n {
		row, sum := at.Jacobian.Row(i), 0.0
		for _, entry := range c.read {
			sum += row[entry] * change[entry]
		}
		next[i] = sum
	}
	for i, entry := range c.problem.Layout.Memory {
		next[n+i] = change[entry]
	}
}

// addSquare adds weight·vv' to the Hessian.
func (c *policy) addSquare(weight float64, v []float64) {
	for i, x := range v {
		if weight*x != 0 {
			dense.Axpy(weight*x, v, c.hessian.Row(i))
		}
	}
}

func (c *policy) byInput() dense.Matrix {
	return c.hessian.Slice(c.problem.NX, len(c.gradient), c.problem.NX, len(c.gradient))
}

// eliminate sets the gains of stage k and the curvature of the cost to go from it,
// once qp and follows say which inputs are held.
func (c *policy) eliminate(k int) {
	nx, ns, gain := c.problem.NX, len(c.gradient), c.gains[k]
	for i, follows := range c.follows {
		if previous := c.problem.Layout.Previous[i]; follows { // substitute the last value for the input
			dense.Axpy(1, c.hessian.Row(nx+i), c.hessian.Row(previous))
			for j := range ns {
				c.hessian.Row(j)[previous] += c.hessian.At(j, nx+i)
			}
		}
	}
	gain.CopyFrom(c.hessian.Slice(nx, ns, 0, nx))
	c.curvature = c.hessian.Slice(0, nx, 0, nx)
	c.qp.Eliminate(gain, c.curvature)
	for i, follows := range c.follows {
		if follows {
			gain.Set(i, c.problem.Layout.Previous[i], 1)
		}
	}
}

// eliminateSlope sets the slope of the cost to go from stage k, whose gains are set.
func (c *policy) eliminateSlope(k int) {
	copy(c.slope, c.gradient)
	for i, byInput := range c.gradient[c.problem.NX:] {
		dense.Axpy(byInput, c.gains[k].Row(i), c.slope)
	}
}
