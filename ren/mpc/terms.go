package mpc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// role is what a term does with its signal.
type role int

const (
	tracks  role = iota // prices its difference from the reference
	limits              // keeps one entry within its limits
	stills              // keeps one input still after the control horizon
	prices              // charges for the inputs
	settles             // prices the last state by the V of a terminal set
)

// term is a part of a task that becomes a row in some stages.
type term struct {
	role     role
	channel  channel
	weights  []float64 // on the channel's entries
	entry    int       // one whose weight is not zero
	from     int       // the first step at which it counts
	terminal bool      // it concerns the last state
	row      ocp.Row   // whose coefficients all its rows share
}

// addStages places each term's rows in the stages where it counts.
func (p *program) addStages(stages int) {
	t := &p.task
	var penalties [][]*term
	for c := range channels {
		penalties = slices.Concat(penalties, p.costs(c, t.goal(c).Weight, false), p.limits(c, false))
	}
	for i := 0; t.ControlHorizon > 0 && i < len(p.leads); i++ {
		hold := p.entryTerm(stills, rate, i, false)
		hold.from = t.ControlHorizon
		penalties = append(penalties, []*term{hold})
	}
	if t.Price != nil {
		penalties = append(penalties, []*term{{role: prices, row: ocp.Row{Kind: ocp.Linear}}})
	}
	last := p.costs(state, t.terminalWeight(), true)
	if t.CertifiedTerminal {
		last = p.endingTerms()
	}
	penalties = slices.Concat(penalties, p.limits(state, true), last)
	p.terms = slices.Concat(penalties...)

	p.Stages, p.placed = make([]ocp.Stage, stages), make([][]*term, stages)
	for k := range p.Stages {
		stage := &p.Stages[k]
		stage.Inputs, stage.Rates = ball.Everything(p.NU), ball.Everything(p.NU)
		for _, penalty := range penalties {
			var rows []ocp.Row
			for _, term := range penalty {
				if !p.counts(k, term) {
					continue
				}
				row := term.row
				if term.role == prices {
					row.S = make([]float64, p.NS())
				}
				rows, p.placed[k] = append(rows, row), append(p.placed[k], term)
			}
			stage.Add(rows)
		}
	}
}

func (t *Task) terminalWeight() mat.Matrix {
	if t.Terminal != nil {
		return t.Terminal
	}
	return t.State.Weight
}

// stepOf returns the task's step that a term concerns at stage k.
func (p *program) stepOf(k int, term *term) int {
	switch {
	case term.terminal:
		return k + 1
	case term.channel == input || term.channel == rate:
		return k - p.leads[term.entry]
	}
	return k
}

// counts reports whether a term has a row in stage k.
func (p *program) counts(k int, term *term) bool {
	step := p.stepOf(k, term)
	switch {
	case term.role == prices:
		return k >= slices.Min(p.leads)
	case term.terminal:
		return step == p.steps && step >= term.from
	}
	return step >= term.from && step < p.steps
}

// costs returns the penalty on a channel's difference from its reference.
func (p *program) costs(c channel, weight mat.Matrix, terminal bool) [][]*term {
	if weight == nil {
		return nil
	}
	rows := dense.FromMat(weight)
	if p.task.Norm == Quadratic {
		rows, _ = dense.SquareRoot(rows)
	}
	var penalty []*term
	for i := range rows.Rows {
		entry := slices.IndexFunc(rows.Row(i), func(weight float64) bool { return weight != 0 })
		if entry < 0 {
			continue
		}
		cost := &term{role: tracks, channel: c, weights: rows.Row(i), entry: entry, terminal: terminal}
		cost.row.Kind = [...]ocp.Kind{ocp.Square, ocp.Sum, ocp.Peak}[p.task.Norm]
		p.setCoefficients(cost)
		penalty = append(penalty, cost)
	}
	return [][]*term{penalty}
}

// limits returns a penalty for each limit of a channel, except the hard ones on the input.
func (p *program) limits(c channel, terminal bool) (penalties [][]*term) {
	for i := range p.task.size(c) {
		if !p.task.hasLimitTerm(c, i) {
			continue
		}
		limit := p.entryTerm(limits, c, i, terminal)
		if c == state || c == output {
			limit.from = p.task.firstMovable(c, i)
		}
		penalties = append(penalties, []*term{limit})
	}
	return penalties
}

func (t *Task) hasLimitTerm(c channel, i int) bool {
	g := t.goal(c)
	return g.limited(i) && (c != input || !g.hard(i))
}

// entryTerm returns a term on one entry of a channel, which is yet to be weighed.
func (p *program) entryTerm(r role, c channel, i int, terminal bool) *term {
	t := &term{role: r, channel: c, weights: make([]float64, p.task.size(c)), entry: i, terminal: terminal}
	p.setCoefficients(t)
	return t
}

// setCoefficients makes a term's row the weighted sum of its channel's entries.
func (p *program) setCoefficients(t *term) {
	row, onOutput := &t.row, t.channel == output && p.Model.HasOutput()
	if row.S == nil {
		row.S = make([]float64, p.NS())
		if t.terminal || onOutput {
			row.Out = make([]float64, p.NOut)
		}
	}
	switch {
	case t.terminal:
		copy(row.Out, t.weights)
	case onOutput:
		copy(row.Out[p.NX:], t.weights)
	case t.channel == state || t.channel == output:
		copy(row.S, t.weights)
	default:
		copy(row.S[p.NX:], t.weights)
	}
	for i := 0; t.channel == rate && i < len(t.weights); i++ {
		row.S[p.Layout.Previous[i]] = -t.weights[i]
	}
}

// measured reports whether a channel is the one that sensors read.
func (t *Task) measured(c channel) bool { return c == output || c == state && !t.Model.HasOutput() }

// guarded reports whether a term is a hard limit on what is measured.
func (p *program) guarded(t *term) bool {
	return t.role == limits && p.task.measured(t.channel) && p.task.goal(t.channel).hard(t.entry)
}

// cushioned reports whether such a limit is kept by a quadratic cost within its margin.
func (p *program) cushioned(t *term) bool { return p.guarded(t) && p.cushions[t.entry] > 0 }

// weigh sets the kind and the scale of a limit, which change with the limit itself.
func (p *program) weigh(t *term) {
	if t.role != limits && t.role != stills {
		return
	}
	g, i := p.task.goal(t.channel), t.entry
	kind, scale := ocp.Hard, 0.0
	switch {
	case t.role == stills:
		scale = 1 / p.spans[input][i]
	case p.cushioned(t):
		kind, scale = ocp.Square, math.Sqrt(p.cushions[i])
	case g.hard(i):
		scale = 1 / g.limitSize(i, p.spans[t.channel][i])
	case p.task.Norm == Quadratic:
		kind, scale = ocp.Square, math.Sqrt(g.Soft[i])
	default:
		kind, scale = ocp.Sum, g.Soft[i]
	}
	t.weights[i], t.row.Kind, t.row.Exact = scale, kind, kind == ocp.Hard && t.channel == rate
	p.setCoefficients(t)
}

// aimRow sets the interval of a term's row in stage k.
func (p *program) aimRow(k int, row *ocp.Row, t *term) {
	g, step := p.task.goal(t.channel), p.stepOf(k, t)
	lo, hi := 0.0, 0.0
	switch t.role {
	case prices:
		p.aimPrice(k, row)
		return
	case tracks:
		lo = p.tracked(t, step)
		hi = lo
	case limits:
		lo, hi = g.LimitsAt(step, t.entry)
		if p.guarded(t) {
			margin := min(p.margins[t.entry], (hi-lo)/4)
			lo, hi = lo+margin, hi-margin
		}
		if p.cushioned(t) {
			lo, hi = p.withBackstop(t, step, lo, hi)
		}
		lo, hi = t.weights[t.entry]*lo, t.weights[t.entry]*hi
	case settles:
		lo = floats.Dot(row.Out[:p.NX], p.ending.steady[state])
		hi = lo
	case stills:
	}
	if t.channel == output {
		shift := floats.Dot(t.weights, p.offset)
		lo, hi = lo-shift, hi-shift
	}
	if t.row.Kind == ocp.Hard {
		lo, hi = lo-ocp.Tolerance, hi+ocp.Tolerance
	}
	row.Kind, row.Exact, row.Lo, row.Hi = t.row.Kind, t.row.Exact, lo, hi
}

// aimPrice writes the prices of the inputs that stage k chooses.
func (p *program) aimPrice(k int, row *ocp.Row) {
	clear(row.S)
	for i := range p.leads {
		if step, ok := p.chosen(k, i); ok {
			row.S[p.NX+i] = rowAt(p.task.Price, step)[i]
			p.Turnover += math.Abs(row.S[p.NX+i]) * p.Spans[i]
		}
	}
}

// withBackstop narrows the interval of an output that is returning from beyond a limit, so
// that passing the limit, or a reference further in, costs as much as falling short. With
// a cushion on one side only, the plan would return at full speed and brake too late.
func (p *program) withBackstop(t *term, step int, lo, hi float64) (float64, float64) {
	g, i := p.task.goal(t.channel), t.entry
	leastNow, mostNow := g.LimitsAt(t.from, i)
	floor, ceiling := min(hi, mostNow), max(lo, leastNow)
	if reference := g.ReferenceAt(step); reference != nil && g.Weight != nil && g.Weight.At(i, i) > 0 {
		floor, ceiling = min(floor, reference[i]), max(ceiling, reference[i])
	}
	switch side := p.returning[i]; {
	case side == fromAbove && ocp.Finite(mostNow):
		lo = max(lo, floor)
	case side == fromBelow && ocp.Finite(leastNow):
		hi = min(hi, ceiling)
	}
	return lo, hi
}

// tracked returns the value that a term's row has on the reference.
func (p *program) tracked(t *term, step int) float64 {
	if reference := p.reference(t.channel, step); reference != nil {
		return floats.Dot(t.weights, reference)
	}
	return 0
}
