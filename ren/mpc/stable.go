package mpc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// The reasons why a step is not stable.
const (
	noSetYet      = "the terminal set is being certified"
	stillChanging = "the references, limits or disturbances are still changing"
	noRoom        = "the terminal set does not hold about this steady state"
	endsOutside   = "the plan ends outside the terminal set"
	breaksLimit   = "the plan breaks a hard limit"
)

// keeper makes a controller with a certified terminal set keep its promise.
//
// A plan that meets the hard limits and ends in the set can be followed to its end and
// then by the set's law, for ever, and its cost falls by the stage cost at each step.
// So after such a plan, for as long as the plant does what the model predicted, the keeper
// takes a new plan only if it is as good, and otherwise the last one shifted.
type keeper struct {
	renewer
	target *target
	rest   *steadyState // has no wishes, and so makes the target exactly steady

	// The steady state and its level are those for the situation; see look.
	situation, news []float64
	rooms           []float64

	promised bool    // the last step was stable
	obliged  bool    // and nothing unforeseen has happened since
	ceiling  float64 // of the cost of the shifted plan
	shifted  *ocp.Trajectory
	stepper  *ocp.Stepper
}

func (c *Controller) newKeeper() *keeper {
	p := c.planner
	k := &keeper{target: newTarget(&c.task, p.spans), rest: newSteadyState(&c.task, p.spans, nil)}
	k.rest.problem.Enough = 1e-11
	k.follow(p.program, nil)
	return k
}

// follow makes the keeper work on a new program, which takes over the set of the old if it can.
func (k *keeper) follow(p *program, old *ending) {
	k.shifted, k.stepper, k.promised, k.situation = p.NewTrajectory(), p.NewStepper(), false, nil
	if old != nil && old.set != nil && len(old.steady[state]) == p.NX {
		p.ending.adopt(old.set)
	}
}

// locate brings the ending up to date with the task and the estimate.
func (k *keeper) locate(ctx context.Context, c *Controller) {
	p, e := c.planner, c.planner.ending
	changed := k.look(c)
	k.obliged = k.promised && !changed && c.asPredicted()
	if !k.obliged && k.collect(p.program) || changed {
		k.situation = append(k.situation[:0], k.news...)
		k.settle(c)
	}
	if !slices.Equal(k.inputReference, c.inputReference()) { // the set is about another choice of inputs
		e.level = 0
	}
	constant := p.constant()
	e.aimed = constant && e.level > 0
	if constant && !k.obliged && (e.set == nil || e.level < e.set.Level/2) {
		k.renew(ctx, c)
	}
	if c.target != nil {
		p.task.Input.Reference = k.target.input
	}
}

// look lists in k.news the figures that the steady state and its level depend on, and
// reports whether they differ from the situation: the estimates by more than rounding,
// or the task's figures at all.
func (k *keeper) look(c *Controller) (changed bool) {
	p, end := c.planner, c.task.Horizon-1
	k.news = append(append(k.news[:0], c.estimator.Load()...), c.estimator.Offset()...)
	inputs, estimates := len(p.leads), len(k.news)
	for _, row := range [...][]float64{rowAt(p.task.Disturbance, end), p.task.State.ReferenceAt(end), p.task.Output.ReferenceAt(end), c.inputReference()} {
		k.news = append(k.news, row...)
	}
	for ch := range channels {
		for i := range p.task.size(ch) {
			lo, hi := p.task.goal(ch).LimitsAt(end, i)
			k.news = append(k.news, lo, hi)
		}
	}
	return len(k.situation) != len(k.news) || !slices.Equal(k.situation[estimates:], k.news[estimates:]) ||
		!unchanged(k.situation, k.news, p.spans[input]) || !unchanged(k.situation[inputs:], k.news[inputs:], p.spans[output])
}

// unchanged reports whether the leading entries of a and b, which have these spans, differ only by rounding.
func unchanged(a, b, spans []float64) bool {
	const rounding = 1e-9
	for i, span := range spans {
		if !(math.Abs(a[i]-b[i]) <= rounding*span) {
			return false
		}
	}
	return true
}

// inputReference returns the last row of the reference that the user gave the inputs, or nil.
func (c *Controller) inputReference() []float64 {
	if c.target != nil {
		return nil
	}
	return c.planner.task.Input.ReferenceAt(math.MaxInt)
}

// asPredicted reports whether the last input was applied, and had the planned effect.
func (c *Controller) asPredicted() bool {
	p := c.planner
	return unchanged(p.X0, p.best.Points[0].Out, p.spans[state]) && unchanged(p.past[0], c.decision.Input, p.spans[input])
}

// settle finds the steady state, and the level of the set about it.
func (k *keeper) settle(c *Controller) {
	const steady = 1e-8 // the most that may be left of x₊ - x, as steadyState weighs it
	p, e := c.planner, c.planner.ending
	x, u := e.steady[state][:p.nx], e.steady[input] // of several, the one nearest the last
	if e.set == nil {
		x, u = c.estimator.State(), p.past[0][:len(p.leads)]
	}
	k.target.update(&p.task, c.estimator, x, u)
	copy(k.rest.taps, k.target.taps)
	k.rest.drift = k.target.drift
	point, miss := k.rest.find(k.target.point)
	e.level = 0
	if !k.rest.model.solve(point, k.rest.taps) {
		return
	}
	k.rest.model.sense()
	copy(e.steady[state], point[:p.nx])
	copy(e.steady[input], point[p.nx:])
	floats.AddTo(e.steady[output], k.rest.model.y, p.offset)
	for slot, source := range p.Layout.Memory {
		if source >= p.NX {
			e.steady[state][p.nx+slot] = e.steady[input][source-p.NX]
		} else {
			e.steady[state][p.nx+slot] = e.steady[state][source]
		}
	}
	k.rooms = k.rooms[:0]
	for ch := range channels {
		for i := range p.task.size(ch) {
			value := 0.0
			if ch != rate {
				value = e.steady[ch][i]
			}
			lo, hi := p.task.goal(ch).LimitsAt(c.task.Horizon-1, i)
			k.rooms = append(k.rooms, min(value-lo, hi-value))
		}
	}
	if e.set != nil && miss <= steady {
		e.level = e.set.LevelAbout(k.rest.model.evaluator.V(), k.rooms)
	}
}

// extend moves a stable plan on by one step, with the set's law as its last input. It
// returns by how many steps the plan is still to be shifted.
func (k *keeper) extend(p *planner) (age int) {
	points := p.best.Points
	if !k.promised || p.ending.set == nil {
		return 1
	}
	first := points[0] // its storage serves for the new last point
	p.followLaw(k.stepper, &first, &points[len(points)-1])
	copy(points, points[1:])
	points[len(points)-1] = first
	if k.obliged {
		k.shifted.CopyFrom(p.best)
	}
	return 0
}

// judge decides whether the step is stable, and returns "" if so and otherwise why not.
// To keep its promise it may replace the plan.
func (k *keeper) judge(c *Controller) (why string) {
	const negligible = 1e-14 // of the level
	p := c.planner
	why = k.objection(c)
	first, total := p.trueCost(p.best)
	if k.obliged && (why != "" || total > k.ceiling+negligible*p.ending.level) {
		p.local.StartShifted(k.shifted, 0)
		if ocp.Finite(p.local.Best.Cost) {
			p.best.CopyFrom(p.local.Best)
		}
		why = k.objection(c)
		first, total = p.trueCost(p.best)
	}
	k.promised, k.ceiling = why == "", total-first
	return why
}

// objection returns why the best plan is not stable, or "".
func (k *keeper) objection(c *Controller) string {
	p, e := c.planner, c.planner.ending
	switch {
	case e.level == 0 && k.running():
		return noSetYet
	case e.level == 0 && k.failure != "":
		return k.failure
	case !p.constant():
		return stillChanging
	case e.level == 0:
		return noRoom
	case !e.holds(p.best):
		return endsOutside
	case !c.guard.meetsLimits(p.best):
		return breaksLimit
	}
	return ""
}

// trueCost returns the cost of the first stage of a plan and of all, without the guard's cushions.
func (p *program) trueCost(plan *ocp.Trajectory) (first, total float64) {
	return p.costOf(plan, 1, func(t *term) bool { return !p.guarded(t) && !t.terminal }),
		p.costOf(plan, len(p.Stages), func(t *term) bool { return !p.guarded(t) })
}

// meetsLimits reports whether a plan keeps the task's hard limits, from this step on.
func (g *guard) meetsLimits(plan *ocp.Trajectory) bool {
	if slices.ContainsFunc(g.terms, func(t *term) bool { return t.limitsPlant() && g.breaks(plan, t, 0) }) {
		return false
	}
	for k := range g.Stages {
		for j, t := range g.placed[k] {
			if row := &g.Stages[k].Rows[j]; t.channel == rate && row.Kind == ocp.Hard && row.Excess(row.At(&plan.Points[k])) != 0 {
				return false
			}
		}
	}
	return true
}
