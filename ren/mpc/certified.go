package mpc

import (
	"fmt"
	"math"
	"slices"

	"github.com/reins/reins/backends"
)

// tactic is one way to close the gap, which goes on in steps.
//
// Work is in about microseconds. It is counted and not timed, so that a run which
// ends before its time limit is repeatable.
type tactic interface {
	// name is what the progress and the result call the tactic.
	name() string
	// delay returns the work that every other tactic gets before this one begins.
	delay(p *planner) float64
	// ready reports whether a step could gain anything now.
	ready(p *planner) bool
	// step returns the work that it did apart from local solves, and whether there can be another.
	step(p *planner) (work float64, more bool)
}

// newTactics returns every tactic, ready to begin. The earlier wins a tie.
func newTactics() []tactic {
	return []tactic{&cutOffs{bound: math.Inf(-1)}, strips{}, &stageSearch{anchorCost: math.Inf(1)}, &energy{}, &subdivision{}, restarts{}, &dynamicProgram{}, &branching{}}
}

// certify raises the bound by every means.
func (p *planner) certify() error {
	obliged := p.obliged()
	if p.Turnover == 0 {
		p.raise(0, byIntervals)
	}
	if p.done() && !obliged {
		return nil
	}
	p.enclose()
	p.raise(p.tube.Floor(), byIntervals)
	if obliged {
		if err := p.oblige(); err != nil {
			return err
		}
	}
	p.schedule(newTactics(), math.Inf(1))
	return nil
}

// oblige gives the moment relaxation to those who asked for a conic problem, since
// the tactics may well close the gap without one.
func (p *planner) oblige() error {
	r := p.moment()
	if err := p.export(r); err != nil {
		return err
	}
	name := backends.Demanded(p.options.Session)
	if name == "" {
		return nil
	}
	if _, err := p.solve(r, string(Moment)); err != nil {
		return fmt.Errorf("backend %s was given the moment relaxation, a semidefinite program: %w", name, err)
	}
	return nil
}

// turn is a tactic with the work that it has been charged.
type turn struct {
	tactic
	charged float64
}

// schedule gives the next step to the tactic that has been charged least, until the
// gap is closed or that much work is done. It returns the work.
func (p *planner) schedule(tactics []tactic, limit float64) (total float64) {
	var turns []*turn
	for _, t := range tactics {
		turns = append(turns, &turn{t, t.delay(p)})
	}
	for !p.done() && total < limit {
		var next *turn
		for _, t := range turns {
			if t.ready(p) && (next == nil || t.charged < next.charged) {
				next = t
			}
		}
		if next == nil {
			break
		}
		before, solving := p.best.Ceiling()-p.bound, p.local.Work
		work, more := next.step(p)
		work += p.local.Work - solving
		total += work
		useful := p.best.Ceiling()-p.bound < (1-usefulGain)*before
		if !useful && p.source != next.name() {
			work *= idleSurcharge
		}
		next.charged += work
		if !more {
			turns = slices.DeleteFunc(turns, func(t *turn) bool { return t == next })
		}
	}
	return total
}
