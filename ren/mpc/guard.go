package mpc

import (
	"math"
	"slices"

	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// guard keeps a plant that is not quite its model within the hard limits on what is
// measured. It moves each limit inwards by a margin for the error of the predictions,
// and makes that margin a cushion: a quadratic cost, which is as soft as it can be while
// the plan stays within the real limit. A wall would turn every bit of noise into a
// large move, since the first steps of a plan can hardly be changed.
type guard struct {
	*program
	firmness float64         // multiplies the weight of the cushions
	unit     float64         // the cost of using a whole margin for one step, at a firmness of 1
	forced   []float64       // by output: how far the last plan had to pass its limit
	spare    *ocp.Trajectory // the plan before a trial of firmer cushions
	movable  []int           // by output: the first step that an input can change
}

// side says from where an output is returning to its limits.
type side int

const (
	inside side = iota
	fromBelow
	fromAbove
)

// leastMargin is a share of the span. A limit with a narrower margin is a wall, until it is broken.
const leastMargin = 1e-3

func newGuard(p *program) guard {
	g := guard{program: p, firmness: 1, spare: p.NewTrajectory(), forced: make([]float64, len(p.margins))}
	for i := range p.margins {
		g.movable = append(g.movable, p.task.firstMovable(output, i))
	}
	return g
}

// setMargins takes the larger of the errors that training and the loop itself have seen.
func (g *guard) setMargins(e *Estimator, measured channel) {
	const deviations = 3
	for i := range g.margins {
		miss := 0.0
		if g.task.measured(measured) {
			miss = math.Sqrt(e.sensors[measured][i].spread)
		}
		if noise := g.Model.Noise; noise != nil && noise.Ahead != nil {
			rows, _ := noise.Ahead.Dims()
			miss = max(miss, noise.Ahead.At(min(g.movable[i], rows-1), i))
		}
		if g.Model.Noise != nil || e.Noise.Sensor != nil {
			deviation, _ := e.deviation(output, i)
			miss = max(miss, deviation)
		}
		g.margins[i] = deviations * miss
	}
}

// cushion weighs the cushions against the last plan, if there is one, and against the
// cost of moving the inputs over their spans. It reports whether there is any.
func (g *guard) cushion(last *ocp.Trajectory, effort float64) bool {
	const (
		stages      = 2 // using a whole margin for one step costs as much as so many
		effortShare = 0.002
		relaxation  = 0.95 // of the firmness, per step
	)
	stageCost := 0.0
	if ocp.Finite(last.Cost) {
		stageCost = g.costOf(last, len(g.Stages), func(t *term) bool { return t.role == tracks || t.role == prices }) / float64(len(g.Stages))
	}
	g.unit = stages * max(stageCost, effortShare*effort)
	g.setFirmness(max(1, relaxation*g.firmness))
	return slices.ContainsFunc(g.terms, g.cushioned)
}

// setFirmness sets the weights of the cushions. Where a limit is broken beyond help they
// are softer, so that a faint and doubtful effect of some input is not worth a wild move.
func (g *guard) setFirmness(firmness float64) {
	g.firmness = firmness
	for i, margin := range g.margins {
		g.cushions[i] = 0
		if least := leastMargin * g.spans[output][i]; margin > least || g.returning[i] != inside {
			margin = max(margin, least)
			g.margins[i] = margin
			g.cushions[i] = firmness * g.unit / (margin * (margin + g.forced[i]))
		}
	}
}

// breach returns by how many margins a plan goes through its cushions, summed over its steps.
// An output that is returning counts only at the last. Firmness would hardly hasten it,
// and would ask for violent moves, for which the model is least to be trusted.
func (g *guard) breach(plan *ocp.Trajectory) (total float64) {
	for _, t := range g.terms {
		if t.terminal || !g.cushioned(t) || !ocp.Finite(plan.Cost) {
			continue
		}
		from := t.from
		if g.returning[t.entry] != inside {
			from = g.stepsOf(t.channel) - 1
		}
		sum, _ := g.breachOf(plan, t, from)
		total += sum / g.margins[t.entry]
	}
	return total
}

// breachOf returns the sum and the greatest of a plan's excesses over the limits of a term.
func (g *guard) breachOf(plan *ocp.Trajectory, t *term, from int) (sum, most float64) {
	for step := from; step < g.stepsOf(t.channel); step++ {
		below, above := g.excesses(plan, t, step)
		excess := max(0, below, above)
		sum, most = sum+excess, max(most, excess)
	}
	return sum, most
}

// resign takes a plan's breaches as beyond help, and reports whether one is new.
func (g *guard) resign(plan *ocp.Trajectory) (news bool) {
	for _, t := range g.terms {
		if t.terminal || !g.guarded(t) || !ocp.Finite(plan.Cost) || t.from >= g.stepsOf(t.channel) {
			continue
		}
		i, now := t.entry, inside
		notable := leastMargin * g.spans[output][i]
		if below, above := g.excesses(plan, t, t.from); below > notable {
			now = fromBelow
		} else if above > notable {
			now = fromAbove
		}
		_, most := g.breachOf(plan, t, t.from)
		news = news || now != inside && now != g.returning[i] || g.cushioned(t) && most > 2*(g.forced[i]+g.margins[i])
		g.forced[i], g.returning[i] = most, now
	}
	return news
}

// stepsOf returns for how many steps a plan holds the state or the output.
func (g *guard) stepsOf(c channel) int {
	if c == state {
		return len(g.Stages) + 1
	}
	return len(g.Stages)
}

// excesses returns how far a plan is past each limit of a term at a step.
func (g *guard) excesses(plan *ocp.Trajectory, t *term, step int) (below, above float64) {
	value := g.signal(plan, t.channel, step)[t.entry]
	if t.channel == output {
		value += g.offset[t.entry]
	}
	lo, hi := g.task.goal(t.channel).LimitsAt(step, t.entry)
	return lo - value, value - hi
}

// breaks reports whether a plan passes a hard limit of a term, from a step on.
func (g *guard) breaks(plan *ocp.Trajectory, t *term, from int) bool {
	_, most := g.breachOf(plan, t, from)
	return g.task.goal(t.channel).hard(t.entry) && most > g.tolerance(t)
}

func (g *guard) tolerance(t *term) float64 {
	return 2 * ocp.Tolerance * g.task.goal(t.channel).limitSize(t.entry, g.spans[t.channel][t.entry])
}

// addThreats lists the limits of a term that a plan comes near.
func (g *guard) addThreats(d *Decision, plan *ocp.Trajectory, t *term) {
	const nearShare = 1e-6 // of the span
	near := nearShare * g.spans[t.channel][t.entry]
	if g.task.measured(t.channel) {
		near += 1.1 * g.margins[t.entry]
	}
	for end, name := range [...][2]string{state: {"x_min", "x_max"}, output: {"y_min", "y_max"}}[t.channel] {
		threat := Threat{name, t.entry, -1, math.Inf(-1)}
		for step := range g.stepsOf(t.channel) {
			below, above := g.excesses(plan, t, step)
			threat.Excess = max(threat.Excess, [...]float64{below, above}[end])
			if threat.Step < 0 && threat.Excess > -near {
				threat.Step = step
			}
		}
		if threat.Step >= 0 {
			d.Threats = append(d.Threats, threat)
		}
	}
}

// report lists the threatened limits, and makes the status speak of the real limits
// instead of those that the planner was given.
func (g *guard) report(d *Decision, plan *ocp.Trajectory) {
	broken, moved := false, false
	for _, t := range g.terms {
		if t.limitsPlant() {
			g.addThreats(d, plan, t)
			broken = broken || g.breaks(plan, t, t.from)
			moved = moved || g.guarded(t) && g.margins[t.entry] > g.tolerance(t)
		}
	}
	switch {
	case !moved:
	case broken:
		d.Status = Unknown
	case d.Status != Optimal:
		d.Status = Feasible
	}
}

// limitsPlant reports whether a term is the limit of a state or an output at all steps.
func (t *term) limitsPlant() bool {
	return t.role == limits && !t.terminal && (t.channel == state || t.channel == output)
}

// costOf returns what the terms that count charge in the first stages of a plan.
func (p *program) costOf(plan *ocp.Trajectory, stages int, counts func(*term) bool) (total float64) {
	for k := range stages {
		for j, t := range p.placed[k] {
			if row := &p.Stages[k].Rows[j]; counts(t) {
				total += row.Cost(row.At(&plan.Points[k]))
			}
		}
	}
	return total
}
