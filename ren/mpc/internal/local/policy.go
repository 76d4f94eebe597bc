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
	read    []int          // the entries of a point that the model reads, or all if there are few others

	slope, gradient    []float64    // of the cost to go by x, and of the stage by s
	curvature, hessian dense.Matrix // likewise
	spare              dense.Matrix // takes turns with the Hessian
	// dynamics has the columns of the model's Jacobian that are read, and product is the
	// curvature times that. For core see passThrough.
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
		if entry < p.ModelStates() || len(p.Layout.Memory) <= p.ModelStates() || slices.Contains(p.Layout.Taps, entry) {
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
	dense.MulVec(dense.Trans, 1, at.Jacobian.Slice(0, n, 0, len(at.S)), c.slope[:n], 0, c.gradient)
	for i, entry := range c.problem.Layout.Memory {
		c.gradient[entry] += c.slope[n+i]
	}
}

// pullCurvature sets the Hessian to that of the cost to go after a stage.
func (c *policy) pullCurvature(at *ocp.Point) {
	n, ns, memory := c.problem.ModelStates(), len(at.S), c.problem.Layout.Memory
	c.hessian, c.spare = c.spare, c.hessian // the curvature is a part of the last Hessian
	h, dynamics := c.hessian.Data, at.Jacobian.Slice(0, n, 0, ns)
	if len(c.read) == ns {
		c.passThrough(c.hessian, dynamics)
		for i, entry := range memory {
			for j, other := range memory {
				h[entry*ns+other] += c.curvature.At(n+i, n+j)
			}
		}
	} else {
		c.pullLongMemory(dynamics)
	}
	for i, entry := range memory {
		for a, x := range c.product.Row(n + i) {
			h[entry*ns+c.read[a]] += x
			h[c.read[a]*ns+entry] += x
		}
	}
}

// pullLongMemory is the part of pullCurvature that joins the model with itself and the memory
// with itself, when the model reads only a few entries of that.
func (c *policy) pullLongMemory(dynamics dense.Matrix) {
	n, ns, h := dynamics.Rows, dynamics.Cols, c.hessian.Data
	for i := range n {
		for a, entry := range c.read {
			c.dynamics.Set(i, a, dynamics.At(i, entry))
		}
	}
	c.passThrough(c.core, c.dynamics)
	clear(h)
	for i, entry := range c.problem.Layout.Memory {
		for _, run := range c.copies {
			copy(h[entry*ns+run.from:][:run.length], c.curvature.Row(n + i)[run.to:])
		}
	}
	for a, row := range c.read {
		for b, x := range c.core.Row(a) {
			h[row*ns+c.read[b]] += x
		}
	}
}

// passThrough sets the product, and core to the part of the Hessian that comes by the model alone.
func (c *policy) passThrough(core, dynamics dense.Matrix) {
	n := dynamics.Rows
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, c.curvature.Slice(0, c.problem.NX, 0, n), dynamics, 0, c.product)
	dense.Gemm(dense.Trans, dense.NoTrans, 1, dynamics, c.product.Slice(0, n, 0, dynamics.Cols), 0, core)
	dense.Mirror(core) // or an unstable model would let the two triangles drift apart
}

// push sets the change of the next state from a change of the point.
func (c *policy) push(next []float64, at *ocp.Point, change []float64) {
	n := c.problem.ModelStates()
	dense.MulVec(dense.NoTrans, 1, at.Jacobian.Slice(0, n, 0, len(change)), change, 0, next[:n])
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
