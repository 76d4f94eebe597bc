package mpc

import (
	"math"

	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// negligible remembers a negligible cost.
type negligible struct {
	cost, of float64 // and the cost of the plan that it belongs to
	// inputSizes holds the greatest magnitude that each input has had in any plan of
	// a closed loop. Outside one it is nil.
	inputSizes []float64
}

// allowance returns how far the bound may be under the cost of an optimal plan.
func (p *planner) allowance() float64 {
	if p.options.Method != Local && p.negligible.of != p.best.Cost {
		p.negligible.cost, p.negligible.of = p.negligibleCost(), p.best.Cost
	}
	return max(p.options.Gap*math.Abs(p.best.Cost), p.options.AbsoluteGap, p.negligible.cost)
}

// negligibleCost returns the cost of differences that do not matter at the best
// plan, so that a relative gap is not demanded of a cost that is all but zero.
// Those are the rounding of every signal and, in a closed loop, a small share of
// the inputs of one step. It does not depend on any unit.
func (p *planner) negligibleCost() float64 {
	if !ocp.Finite(p.best.Cost) {
		return 0
	}
	excess, total := make([]float64, p.MaxRows()), 0.0
	doubt := ocp.Point{S: make([]float64, p.NS()), Out: make([]float64, p.NOut)}
	z := make([]float64, p.NZ)
	for k := range p.Stages {
		at := &p.best.Points[k]
		p.Model.Activation.Apply(z, at.V)
		for j, x := range at.S {
			doubt.S[j] = ball.Error(x)
			if j < p.NX {
				doubt.S[j] += doubt.Out[j]
			}
		}
		for i, constant := range p.Out.C {
			doubt.Out[i] = ball.Of(constant).AddDot(p.Out.Z.Row(i), z).AddDot(p.Out.S.Row(i), at.S).Error()
		}
		total += priceOfChange(&p.Stages[k], &doubt, excess)
	}
	sizes := p.negligible.inputSizes
	if sizes == nil {
		return total
	}
	const share = 1e-3
	clear(doubt.S)
	clear(doubt.Out)
	oneStep := 0.0
	for k := range p.Stages {
		for j, u := range p.best.Points[k].S[p.NX:] {
			sizes[j] = max(sizes[j], math.Abs(u))
			doubt.S[p.NX+j] = share * min(sizes[j], p.Stages[k].Inputs.Radius(j))
		}
		oneStep = max(oneStep, priceOfChange(&p.Stages[k], &doubt, excess))
	}
	return total + oneStep
}

// priceOfChange returns what a stage that tracks its references exactly would cost
// if each signal were off by the given amount.
func priceOfChange(stage *ocp.Stage, by *ocp.Point, excess []float64) float64 {
	for j, row := range stage.Rows {
		excess[j] = 0
		if row.Lo != row.Hi {
			continue
		}
		for i, c := range row.S {
			excess[j] += math.Abs(c) * by.S[i]
		}
		for i, c := range row.Out {
			excess[j] += math.Abs(c) * by.Out[i]
		}
	}
	cost, _ := stage.Price(excess)
	return cost
}
