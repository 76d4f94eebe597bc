// Package cutoff bounds a plan's cost by a Lagrangian that a Riccati recursion
// minimises, and narrows the tube to the runs that could still beat the best plan.
//
// In the tube's forms a run is affine in w, the inputs and the neurons' errors,
// each scaled to [-1, 1]. For any weights τ ≥ 0, adding Σ τ(w² - 1)/2 to the cost
// can only lower it, and leaves an unconstrained linear-quadratic problem. One
// recursion gives its minimum L and its Hessian H, so that a run costs at least
// L + ½|w - ŵ|²_H. The best weights make L the optimum of the strip relaxation.
// Every contender therefore lies in an ellipsoid, whose shadow on each stage is
// found by propagating a covariance. The shadows narrow the tube, which narrows
// the strips, which raises L.
//
// Penalties that are not quadratic enter by their tangents at the plan.
//
// An [Energy] adds constraints to the Lagrangian that are tighter near the plan.
package cutoff

import (
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
)

const (
	reweighings = 4 // in a round
	// reserve is the share of the gap that is spent on least weights. Without
	// them an e that hardly affects the cost would be unbounded in the ellipsoid.
	reserve = 0.3
)

// Cutoff bounds the contenders in a tube.
type Cutoff struct {
	// Inputs are those of the Lagrangian's last minimiser.
	Inputs dense.Matrix

	problem *ocp.Problem
	tube    *reach.Tube
	around  *ocp.Trajectory
	stages  []stage // one for each bounded section
	shadows []enclosure.Set

	indefinite bool    // the stages may have bends, so that the value need not be convex
	probe      float64 // see addBends

	value, covariance    dense.Matrix // by a = (1, x - x̄), and of x
	mean, point          []float64    // of a, and of y
	signal               enclosure.Affine
	product, joint, work []float64
}

// stage is one step in the variables y = (1, x - x̄, w), for the plan's state x̄.
type stage struct {
	section *reach.Section
	origin  []float64 // the point s at y = (1, 0, 0)
	scales  []float64 // of s by y
	extent  []float64 // bounds the magnitude of y

	dynamics, rows dense.Matrix // the next a, and the signals of the stage's rows, by y
	slops          []float64    // bound the rounding in each next state
	loss           float64      // bounds what the rounding in the rows can take from the cost

	weights []float64 // τ

	// Only an Energy sets these.
	before    []float64 // the weights of the last pass that was accepted
	inputs    []input
	bends     []bend
	arguments dense.Matrix // the d of each bend, by y

	hessian dense.Matrix // its last rows come to hold L⁻¹H_wa and L, for H_ww = LL'
	shadow  ball.Ellipsoid
}

// New returns a cut-off for the tube.
func New(p *ocp.Problem, tube *reach.Tube) *Cutoff {
	na, most := 1+p.NX, 1+p.NS()+p.NZ
	vector := func(n int) []float64 { return make([]float64, n) }
	return &Cutoff{
		Inputs: dense.New(len(p.Stages), p.NU), problem: p, tube: tube,
		stages: make([]stage, 0, len(p.Stages)), shadows: make([]enclosure.Set, len(p.Stages)),
		value: dense.New(na, na), covariance: dense.New(p.NX, p.NX), mean: vector(na), point: vector(most),
		product: vector(na * most), joint: vector(most * most), work: vector(most),
	}
}

// Round returns a lower bound on the contenders under a finite ceiling, given one
// that is already known, and narrows the tube unless that bound is enough. The nearer
// the given run is to the best, the better its tangents.
func (c *Cutoff) Round(deadline ocp.Deadline, around *ocp.Trajectory, ceiling, known, enough float64) float64 {
	if !c.prepare(deadline, around) {
		return known
	}
	c.guessWeights(ceiling - known)
	floor := newWeightFloor(c)
	for range reweighings {
		floor.begin(reserve * (ceiling - known))
		bound := c.backward(deadline, &floor)
		known = max(known, bound)
		if !ocp.Finite(bound) || known >= min(enough, ceiling) {
			return known
		}
		proved := c.forward(deadline, ceiling-bound, (*stage).reweigh)
		if !proved {
			return known
		}
	}
	return max(known, c.narrow(deadline, ceiling))
}

// narrow cuts the tube down to the shadows, and returns its floor.
func (c *Cutoff) narrow(deadline ocp.Deadline, ceiling float64) float64 {
	clear(c.shadows)
	for k := range c.stages {
		c.shadows[k] = &c.stages[k].shadow
	}
	c.tube.Narrow(deadline, ceiling, c.shadows)
	return c.tube.Floor()
}

// guessWeights shares the gap among the errors, and gives each input the
// multiplier of a limit that the plan is at.
func (c *Cutoff) guessWeights(gap float64) {
	p := c.problem
	for k := range c.stages {
		s := &c.stages[k]
		for j := range s.weights {
			s.weights[j] = gap / float64(len(s.weights)*len(c.stages))
			if j < p.NU {
				s.weights[j] = math.Abs(c.around.Points[k].Gradient[p.NX+j]) * s.scales[p.NX+j]
			}
		}
	}
}

// weightFloor raises the weights on e to a total of at least reserve, in
// proportion to the influence of each: the root of its curvature.
type weightFloor struct {
	problem                   *ocp.Problem
	steps                     int
	reserve, influence, total float64 // total is the influence of all e in the last pass
}

func newWeightFloor(c *Cutoff) weightFloor {
	return weightFloor{problem: c.problem, steps: len(c.stages), influence: math.Inf(1)}
}

func (f *weightFloor) begin(reserve float64) {
	f.reserve, f.total, f.influence = reserve, f.influence, 0
}

func (f *weightFloor) raise(s *stage) {
	const evenShare = 1e-3
	first := s.hessian.Rows - len(s.weights)
	for j := range s.weights {
		least := evenShare * f.reserve / float64(len(s.weights)*f.steps)
		if own := math.Sqrt(s.hessian.At(first+j, first+j)); j >= f.problem.NU && own > 0 {
			f.influence += own
			least += f.reserve * own / max(f.total, own)
		}
		s.weights[j] = max(s.weights[j], least)
	}
}

// reweigh moves each weight to the value that would be best if the others stayed.
// A negative one would make the bound false.
func (s *stage) reweigh(y []float64, joint dense.Matrix) {
	first := len(y) - len(s.weights)
	for j, w := range y[first:] {
		s.weights[j] = max(s.weights[j]+(math.Abs(w)-1)/joint.At(first+j, first+j), 0)
	}
}

// prepare writes each bounded section in the variables y. It reports whether there was time.
func (c *Cutoff) prepare(deadline ocp.Deadline, around *ocp.Trajectory) bool {
	p := c.problem
	c.around, c.stages = around, c.stages[:c.tube.Steps]
	for k := range c.stages {
		if deadline.Passed() {
			return false
		}
		s, at := &c.stages[k], &around.Points[k]
		s.section = &c.tube.Sections[k]
		s.resize(p, len(p.Stages[k].Rows))
		box, form := s.section.S, &s.section.Form
		for j := range s.origin {
			s.origin[j], s.scales[j] = at.S[j], 1
			if j < p.NX {
				s.extent[1+j] = max(box.Hi[j]-at.S[j], at.S[j]-box.Lo[j])
			} else {
				s.origin[j], s.scales[j] = box.Around(j)
			}
		}
		clear(s.dynamics.Row(0))
		s.dynamics.Set(0, 0, 1)
		for i := range p.NX {
			s.slops[i] = s.rewrite(s.dynamics.Row(1+i), form.Out.Row(i), at.Out[i])
		}
		s.loss = 0
		for j := range p.Stages[k].Rows {
			row, t := &p.Stages[k].Rows[j], s.rows.Row(j)
			c.signal = form.Signal(c.signal, row.S, row.Out)
			slop, slope := s.rewrite(t, c.signal, 0), math.Abs(c.slope(k, j))
			if row.Quadratic() {
				slope += math.Abs(t[0]-row.Lo) + s.spread(t)
			}
			s.loss += slope * slop
		}
	}
	return true
}

// resize makes room for the section's form.
func (s *stage) resize(p *ocp.Problem, rows int) {
	ns, n := p.NS(), 1+p.NS()+len(s.section.Form.Loose)
	if cap(s.extent) < n {
		s.origin, s.scales, s.slops = make([]float64, ns), make([]float64, ns), make([]float64, p.NX)
		s.shadow = ball.Ellipsoid{Centre: make([]float64, ns), Shape: dense.New(ns, ns)}
		s.extent, s.weights = slices.Repeat([]float64{1}, n), make([]float64, n)
		s.dynamics, s.rows, s.hessian = dense.New(1+p.NX, n), dense.New(rows, n), dense.New(n, n)
	}
	s.extent, s.weights = s.extent[:n], s.weights[:n-1-p.NX]
	s.dynamics, s.rows, s.hessian = dense.Shaped(s.dynamics.Data, 1+p.NX, n), dense.Shaped(s.rows.Data, rows, n), dense.Shaped(s.hessian.Data, n, n)
}

// rewrite sets dst to a signal less an offset, by y, and returns its slop.
func (s *stage) rewrite(dst []float64, signal enclosure.Affine, offset float64) (slop float64) {
	copy(dst, signal.Coefficients())
	centre := ball.Of(dst[0]).Add(-offset).AddDot(s.origin, dst[1:])
	dst[0] = centre.Value()
	for j, scale := range s.scales {
		dst[1+j] *= scale
	}
	return signal.Slop() + centre.Error()
}

// spread returns how far a signal by y can be from its constant.
func (s *stage) spread(signal []float64) (total float64) {
	for i := 1; i < len(signal); i++ {
		total += math.Abs(signal[i]) * s.extent[i]
	}
	return total
}
