package mpc

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// randomStarts is their number in a method whose bound leaves the plan in doubt.
const randomStarts = 16

// startCold finds a first plan: by feedback about the start, by feedback about a
// straight line to the reference, and from resting inputs. Local has no bound to
// guide it further, so it adds random starts. It returns how many of those are left.
func (p *planner) startCold() (unexplored int) {
	p.best.Cost, p.best.Violation = math.Inf(1), math.Inf(1)
	p.local.Watch(p.deadline)
	for k := range p.Stages {
		clear(p.guess.Row(k))
		copy(p.guess.Row(k), p.past[0][:len(p.leads)])
	}
	p.local.Start(p.guess)
	p.keep() // in case time runs out

	points := dense.New(len(p.Stages), p.NS())
	for _, travel := range []float64{0, 1} {
		if p.deadline.Passed() || travel > 0 && (p.task.State.Reference == nil || p.convex()) {
			break
		}
		for k := range p.Stages {
			point := points.Row(k)
			copy(point, p.X0)
			copy(point[p.NX:], p.guess.Row(k))
			if share := min(2*float64(k)/float64(len(p.Stages)), 1); travel > 0 {
				dense.Combine2(point[:p.nx], 1-share, point[:p.nx], share, p.task.State.ReferenceAt(k))
			}
		}
		p.local.StartNear(points)
		p.polish()
	}
	if p.convex() && p.best.Feasible() || p.deadline.Passed() {
		return 0
	}
	p.local.Start(p.guess)
	p.polish()
	if p.options.Method != Local {
		return 0
	}
	return p.exploreWhileInDoubt(randomStarts)
}

// convex reports whether every local optimum is the best plan.
func (p *planner) convex() bool { return p.Model.IsLinear() }

// exploreWhileInDoubt makes random starts, of which the given number are left, as far
// as the budget goes. It returns how many are left then, which is none if the first
// few all came back to the best plan.
func (p *planner) exploreWhileInDoubt(left int) int {
	const (
		convincing = 3
		sameCost   = 1e-6
	)
	for ; left > 0 && p.local.Work < p.local.Budget && !p.deadline.Passed(); left-- {
		before := p.best.Ceiling()
		p.explore(1)
		finished := p.local.Work < p.local.Budget
		if left == randomStarts {
			p.manyOptima = false
		}
		p.manyOptima = p.manyOptima || finished && !(math.Abs(p.local.Best.Ceiling()-before) <= sameCost*p.Size(before))
		if !p.manyOptima && randomStarts-left+1 >= convincing {
			return 0
		}
	}
	return left
}

// explore makes the given number of random starts. Most are swings of the inputs
// from one limit to the other, which find distant plans. The rest are changes to
// the best plan, which get past the kinks of a ReLU model.
func (p *planner) explore(starts int) {
	for ; starts > 0 && !p.deadline.Passed(); starts-- {
		p.starts++
		if p.starts%4 == 0 {
			p.perturb(p.inputsOf(p.best), 0.3*math.Pow(0.03, p.random.Float64()))
		} else {
			p.swing()
		}
		p.local.Start(p.guess)
		p.polish()
	}
}

// inputsOf sets p.guess to the inputs of a trajectory, and returns it.
func (p *planner) inputsOf(t *ocp.Trajectory) dense.Matrix {
	for k, at := range t.Points {
		copy(p.guess.Row(k), at.S[p.NX:])
	}
	return p.guess
}

// usualRange returns the interval that random values of an input are drawn from:
// its limits, but no more than well beyond what the data and the best plan use.
func (p *planner) usualRange(j int) (centre, radius float64) {
	size := 1.0
	for _, at := range p.best.Points {
		size = max(size, math.Abs(at.S[p.NX+j]))
	}
	if known := p.Model.Inputs; len(known.Min) > 0 {
		size = max(size, -known.Min[j], known.Max[j])
	}
	lo, hi := p.task.Input.hardLimitsAt(0, j)
	lo, hi = max(lo, -4*size), min(hi, 4*size)
	return (lo + hi) / 2, (hi - lo) / 2
}

// swing sets p.guess to clipped sine waves of random phase, with up to four periods.
func (p *planner) swing() {
	for j := range p.leads {
		centre, radius := p.usualRange(j)
		phase, turn := 2*math.Pi*p.random.Float64(), 8*math.Pi*math.Pow(p.random.Float64(), 1.5)/float64(len(p.Stages))
		for k := range p.Stages {
			p.guess.Set(k, j, centre+radius*min(max(3*math.Sin(phase+turn*float64(k)), -1), 1))
		}
	}
}

// perturb adds noise to inputs, as a share of their usual range.
func (p *planner) perturb(inputs dense.Matrix, share float64) {
	for j := range p.leads {
		_, radius := p.usualRange(j)
		for k := range p.Stages {
			inputs.Row(k)[j] += share * radius * p.random.NormFloat64()
		}
	}
}

// startFrom starts the local solver from inputs for the leading stages, and the
// best plan's for the rest.
func (p *planner) startFrom(inputs [][]float64) {
	p.inputsOf(p.best)
	for k, u := range inputs {
		copy(p.guess.Row(k), u)
	}
	p.local.Start(p.guess)
}
