package mpc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/verify/proof"
	"github.com/reins/reins/ren/verify/terminal"
)

// TerminalProblem returns what [terminal.Certify] needs of a valid task. Of whatever
// varies in time it takes the last row, and it counts soft limits as hard.
func (t *Task) TerminalProblem() (*terminal.Problem, error) {
	if err := t.checkTerminalCost(); err != nil {
		return nil, err
	}
	const last = math.MaxInt
	goal := func(c channel) terminal.Goal {
		g := t.goal(c)
		final := terminal.Goal{Weight: proof.Rows(g.Weight), Reference: slices.Clone(g.ReferenceAt(last))}
		for i := 0; i < t.size(c) && !g.empty(); i++ {
			lo, hi := g.LimitsAt(last, i)
			final.Min, final.Max = append(final.Min, lo), append(final.Max, hi)
		}
		return final
	}
	return &terminal.Problem{
		Model: t.Model, State: goal(state), Output: goal(output), Input: goal(input), Rate: goal(rate),
		Leads: t.leads(), Disturbance: slices.Clone(rowAt(t.Disturbance, last)), NearState: slices.Clone(t.start()), NearInput: t.previousInput(),
	}, nil
}

func (t *Task) checkTerminalCost() error {
	switch {
	case t.Norm != Quadratic:
		return errors.New("a terminal set needs norm 2: no quadratic V can fall by a cost in another norm")
	case len(t.Price) > 0:
		return errors.New("a terminal set needs a cost that is least at the steady state, so it does not go with u_price")
	}
	return nil
}

// checkCertifiedTerminal reports what does not go with a certified terminal set.
func (t *Task) checkCertifiedTerminal() error {
	switch {
	case !t.CertifiedTerminal:
		return nil
	case t.Terminal != nil:
		return errors.New("terminal: certified sets the cost of the last state, so leave out Jf")
	case t.ControlHorizon > 0:
		return errors.New("terminal: certified needs every input of the plan to be free, so leave out control_horizon")
	}
	return t.checkTerminalCost()
}

// ErrNoTerminalSet reports that a task asks for a certified terminal set, and none was found.
var ErrNoTerminalSet = errors.New("no terminal set was certified")

// certifyTerminal returns the set of a problem, or why there is none.
func certifyTerminal(ctx context.Context, session backends.Session, problem *terminal.Problem, threads int) (*terminal.Set, error) {
	r, err := terminal.Certify(ctx, session, problem, proof.Settings{Threads: threads})
	switch {
	case err != nil:
		return nil, err
	case !r.Certified:
		return nil, fmt.Errorf("%w: %s", ErrNoTerminalSet, r.Reason)
	}
	return r.Set, nil
}

// ending is where a program with a certified terminal set is to end: near a steady state,
// at the cost V about it.
type ending struct {
	set   *terminal.Set // nil until one is certified
	terms []*term       // whose squares add up to 2V
	// steady holds the steady value of each channel but the rate. That of the state
	// includes the memory, and that of the output the offset.
	steady [rate][]float64
	// aimed says that the steady values replace the task's references, so that the stage
	// cost is the one that V falls by.
	aimed bool
	level float64 // of the set about this steady state
}

// endingTerms makes the program's ending, and returns its penalty. Until there is a set,
// that prices the last state like the others.
func (p *program) endingTerms() [][]*term {
	e := &ending{}
	e.steady = [rate][]float64{make([]float64, p.NX), make([]float64, p.task.size(output)), make([]float64, len(p.leads))}
	for range p.NX {
		row := ocp.Row{Kind: ocp.Square, S: make([]float64, p.NS()), Out: make([]float64, p.NOut)}
		e.terms = append(e.terms, &term{role: settles, channel: state, terminal: true, row: row})
	}
	if weight := p.task.State.Weight; weight != nil {
		e.weigh(weight)
	}
	p.ending = e
	return [][]*term{e.terms}
}

func (e *ending) weigh(weight mat.Matrix) {
	root, _ := dense.SquareRoot(dense.FromMat(weight))
	for i, t := range e.terms {
		clear(t.row.Out)
		if i < root.Rows {
			copy(t.row.Out, root.Row(i))
		}
	}
}

// adopt takes a set, about its own steady state.
func (e *ending) adopt(set *terminal.Set) {
	e.set, e.level, e.aimed = set, set.Level, true
	e.weigh(set.P)
	copy(e.steady[state], set.Equilibrium)
	copy(e.steady[output], set.Output)
	copy(e.steady[input], set.Input)
}

// holds reports whether a plan ends inside the set.
func (e *ending) holds(plan *ocp.Trajectory) bool {
	if e.set == nil || !ocp.Finite(plan.Cost) {
		return false
	}
	last, value := plan.Points[len(plan.Points)-1].Out, 0.0
	for i, x := range e.steady[state] {
		for j, y := range e.steady[state] {
			value += (last[i] - x) * e.set.P.At(i, j) * (last[j] - y) / 2
		}
	}
	return value <= e.level && e.level > 0
}

// followLaw sets next to the stage after last, with the set's law as its input. That is
// within the limits wherever the set holds, and is clipped to them elsewhere.
func (p *program) followLaw(stepper *ocp.Stepper, next, last *ocp.Point) {
	e := p.ending
	stepper.WarmStart(last.V)
	copy(next.S, last.S)
	copy(next.S, last.Out[:p.NX])
	for i, u := range e.steady[input] {
		for j, gain := range e.set.K.RawRowView(i) {
			u += gain * (next.S[j] - e.steady[state][j])
		}
		next.S[p.NX+i] = p.task.allowedInput(p.steps, i, u, last.S[p.NX+i])
	}
	if stepper.Evaluate(next) {
		stepper.Differentiate(next)
	}
}

// withLawUntilAllAreChosen returns the points of a plan, followed by some under the set's law.
// An input with a short dead time is chosen for more steps than one with a long one, and
// the plan's cost and end rest on all of them. In those steps the other inputs follow the law.
func (p *program) withLawUntilAllAreChosen(points []ocp.Point) []ocp.Point {
	stepper := p.NewStepper()
	for range slices.Max(p.leads) - slices.Min(p.leads) {
		next := p.NewPoint()
		p.followLaw(stepper, &next, &points[len(points)-1])
		points = append(slices.Clip(points), next)
	}
	return points
}

// reference returns what a channel is to track at a step, or nil for zero.
func (p *program) reference(c channel, step int) []float64 {
	if e := p.ending; e != nil && e.aimed && c != rate {
		return e.steady[c][:p.task.size(c)]
	}
	return p.task.goal(c).ReferenceAt(step)
}

// constant reports whether the task's references, limits and disturbances stay as they are,
// and the disturbances have been so for as long as their dead time.
func (p *program) constant() bool {
	holds := func(rows Schedule) bool {
		return !slices.ContainsFunc(rows, func(row []float64) bool { return !slices.Equal(row, rows[0]) })
	}
	for c := range channels {
		if g := p.task.goal(c); !holds(g.Reference) || !holds(g.MinByStep) || !holds(g.MaxByStep) {
			return false
		}
	}
	for _, tap := range p.known {
		now := p.task.Disturbance[0][tap.Signal-len(p.leads)]
		if slices.ContainsFunc(p.past[:tap.Delay], func(row []float64) bool { return row[tap.Signal] != now }) {
			return false
		}
	}
	return holds(p.task.Disturbance)
}

// certifyEnding gives a single plan its terminal set, if the task asks for one.
func (p *planner) certifyEnding(ctx context.Context) error {
	if p.ending == nil {
		return nil
	}
	problem, err := p.task.TerminalProblem()
	if err != nil {
		return err
	}
	set, err := certifyTerminal(ctx, p.options.Session, problem, p.options.Threads)
	if err != nil {
		return err
	}
	p.ending.adopt(set)
	p.ending.aimed = p.constant()
	p.aim()
	return nil
}
