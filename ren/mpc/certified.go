package mpc

import (
	"fmt"
	"math"
	"slices"

	"github.com/reins/reins/ren/mpc/internal/branch"
	"github.com/reins/reins/ren/mpc/internal/grid"
	"github.com/reins/reins/ren/mpc/internal/reach"
	"github.com/reins/reins/ren/mpc/internal/relax"
	"github.com/reins/reins/ren/mpc/internal/stagewise"
)

// tactic is one way to close the gap, which goes on in steps.
type tactic struct {
	ready func() bool
	// step returns its work, in about microseconds. It is counted and not timed,
	// so that a run which ends before its time limit is repeatable.
	step  func() (work float64, more bool)
	spent float64 // begins as the work of the first step
}

// certify gives the next step to the tactic that has had least work, until the
// gap is closed. A step that gains little is charged extra.
func (p *planner) certify() error {
	const (
		worthwhile = 0.02 // of the gap
		surcharge  = 4
	)
	if p.raise(0, "intervals"); p.done() && p.options.Export == nil {
		return nil
	}
	p.enclose()
	p.raise(p.tube.Floor(), "intervals")
	if p.options.Export != nil {
		if err := p.export(p.moment()); err != nil {
			return err
		}
	}
	tactics := []*tactic{p.cutOffs(), p.stageSearch(), p.subdivisions(), p.restarts(), p.dynamicProgram(), p.moments(), p.branching()}
	for !p.done() {
		var next *tactic
		for _, t := range tactics {
			if t.ready() && (next == nil || t.spent < next.spent) {
				next = t
			}
		}
		if next == nil {
			break
		}
		cost, bound := p.best.Ceiling(), p.bound
		work, more := next.step()
		if !(p.best.Ceiling()-p.bound < (1-worthwhile)*(cost-bound)) {
			work *= surcharge
		}
		if next.spent += work; !more {
			tactics = slices.DeleteFunc(tactics, func(t *tactic) bool { return t == next })
		}
	}
	return nil
}

// layerWork is about what it costs to solve or enclose the implicit layer once.
func (p *planner) layerWork() float64 { return 1 + math.Pow(float64(p.NZ), 2)/100 }

// cellWork is about what it costs to enclose and bound one box of a stage.
func (p *planner) cellWork() float64 { return 3 + 4*p.layerWork() }

// hasRival reports whether there is a plan to beat and a tube to search.
func (p *planner) hasRival() bool { return p.best.Feasible() && p.tube.Complete() }

// cutOffs narrows the tube for as long as that pays, and again after the cost
// falls or another tactic has narrowed it.
func (p *planner) cutOffs() *tactic {
	stalledAt, narrowings, own := math.Inf(1), p.narrowings, p.bound
	return &tactic{
		ready: func() bool {
			return p.best.Feasible() && p.tube.Steps > 0 && (p.best.Cost < stalledAt || narrowings < p.narrowings)
		},
		step: func() (float64, bool) {
			if p.cutoff == nil {
				p.cutoff = reach.NewCutoff(p.Problem, p.tube)
			}
			before := p.best.Cost - own
			own, stalledAt, narrowings = p.cutoff.Round(p.deadline, p.best, p.best.Cost, own), math.Inf(1), p.narrowings
			p.raise(own, "cut-off")
			if left := p.best.Cost - own; !(left < 0.9*before) && !p.done() {
				stalledAt = p.best.Cost - 0.05*left
				p.local.Start(p.cutoff.Inputs)
				p.polish()
			}
			return 0, true // the others gain from waiting for it
		},
	}
}

// narrowed notes that a tactic has narrowed the tube.
func (p *planner) narrowed() {
	p.narrowings++
	p.raise(p.tube.Floor(), "intervals")
}

// subdivisions narrows the tube by enclosing it piece by piece, in ever more pieces.
func (p *planner) subdivisions() *tactic {
	const maxPieces = 1 << 14
	pieces := 256
	return &tactic{spent: 1, ready: p.tube.Complete, step: func() (float64, bool) {
		enclosed, enough := p.tube.Subdivide(p.deadline, p.best.Ceiling(), pieces)
		p.narrowed()
		pieces *= 4
		return 4 * float64(enclosed) * p.cellWork(), !enough && pieces <= maxPieces
	}}
}

// stageSearch searches each stage, with more cells when it runs out of them and
// with new value functions when these cannot close the gap.
func (p *planner) stageSearch() *tactic {
	const maxBytes = 1 << 28
	cells, anchoredAt, narrowedAt := 32, math.Inf(1), math.Inf(1)
	return &tactic{ready: p.hasRival, step: func() (work float64, more bool) {
		if p.search == nil {
			p.search = stagewise.New(p.Problem, p.tube)
		}
		if p.best.Cost < 0.99*anchoredAt {
			p.search.Begin(p.best)
			anchoredAt = p.best.Cost
		}
		slack := p.allowance() / 2
		r := p.search.Round(p.deadline, p.best, slack, cells)
		p.raise(r.Bound, "stagewise")
		work = float64(r.Cells) * p.cellWork()
		gap := p.best.Cost - r.Bound
		if gap < 0.5*min(narrowedAt, p.best.Cost) && !p.done() {
			work += float64(p.search.Narrow(p.deadline, p.best.Cost, r.Bound, cells)) * p.cellWork()
			p.narrowed()
			narrowedAt = gap
		}
		switch {
		case p.done():
		case r.Starved && r.Limit-r.Bound > gap/2:
			cells *= 2
			return work, cells*len(p.Stages)*16*(p.NZ+p.NS()+8) < maxBytes
		case !p.canSolve():
			return work, false
		default:
			p.refit(max(p.best.Cost-p.bound, slack))
			work += 10 * math.Pow(float64(p.NX+1), 3.5) * float64(len(p.Stages))
		}
		return work, true
	}}
}

func (p *planner) refit(gap float64) {
	ctx, cancel := p.context()
	defer cancel()
	fit, err := p.search.Refit(ctx, p.options.Session, gap)
	if !p.carryOn(p.unlessLate(err)) || err != nil {
		return
	}
	p.conic.add(fit.Result)
	p.local.StartNear(fit.Points)
	p.polish()
}

// carryOn notes the failure of a backend, and reports whether there was none.
func (p *planner) carryOn(err error) bool {
	if err != nil {
		p.fault = fmt.Errorf("the bound was found without the backend: %w", err)
	}
	return err == nil
}

// canSolve reports whether there is a backend that has not failed in this plan.
func (p *planner) canSolve() bool { return p.options.Session != nil && p.fault == nil }

// restarts looks for a better plan from random inputs.
func (p *planner) restarts() *tactic {
	const maxStarts = 400
	runWork := p.layerWork() * float64(len(p.Stages))
	return &tactic{spent: 20 * runWork, ready: func() bool { return true }, step: func() (float64, bool) {
		before := p.local.Runs
		p.explore(4)
		return float64(p.local.Runs-before) * runWork, p.starts < maxStarts
	}}
}

// dynamicProgram refines a grid over the states, if they are few.
func (p *planner) dynamicProgram() *tactic {
	var g *grid.Grid
	return &tactic{
		spent: 2e4,
		ready: func() bool { return grid.Fits(p.Problem) && p.tube.Complete() },
		step: func() (float64, bool) {
			if g == nil {
				g = grid.New(p.Problem, p.tube)
			}
			patches, uses := g.Size()
			bound, more := g.Round(p.deadline, p.best.Ceiling())
			if p.raise(bound, "grid"); !p.done() {
				p.local.Start(g.Inputs)
				p.polish()
			}
			work := float64(uses) + float64(patches)*p.layerWork()
			if bound > 0.7*p.bound {
				work /= 8 // once it is near the lead, it alone is sure to go on gaining
			}
			return work, more
		},
	}
}

// moments solves the moment relaxation on the narrowed tube, adds the cuts that
// its solution violates, and starts afresh when the tube has had reason to shrink.
func (p *planner) moments() *tactic {
	const (
		maxWork    = 3e7
		iterations = 35
	)
	var r *relax.Relaxation
	steps, order := float64(len(p.Stages)), float64(p.NZ+p.NS())
	workFor := func(rows float64) float64 { // per stage
		return iterations * steps * (20 + (rows*rows*(rows/3+4*order)+30*order*order*order)/1e4)
	}
	work := workFor(4 * order)
	own, builtAt, narrowings, stalled := 0.0, math.Inf(1), 0, false
	shrunk := func() bool { return p.best.Ceiling() < 0.95*builtAt || narrowings < p.narrowings }
	return &tactic{
		spent: work,
		ready: func() bool { return p.canSolve() && work < maxWork && p.tube.Steps > 0 && (!stalled || shrunk()) },
		step: func() (float64, bool) {
			if r == nil || shrunk() {
				r, own, builtAt, narrowings = p.moment(), 0, p.best.Ceiling(), p.narrowings
			}
			answer, err := p.solve(r, "moment")
			// Go on only at a pace that would soon overtake the other tactics.
			gain := answer.Bound - own
			own = answer.Bound
			stalled = !p.carryOn(err) || p.done() || !(own+3*gain > p.bound+0.1*(p.best.Cost-p.bound)) || r.AddCuts() == 0
			return 2 * workFor(float64(answer.Rows)/steps), true // the next round is larger
		},
	}
}

// branching splits the inputs. It gets a smaller share the more of them there are.
func (p *planner) branching() *tactic {
	const maxNumbers = 1 << 23 // in the boxes of the open nodes
	var tree *branch.Tree
	inputs := len(p.Stages) * p.NU
	nodeWork := float64(len(p.Stages)) * 20 * p.layerWork() * math.Pow(float64(inputs)/6, 2)
	return &tactic{spent: 16 * nodeWork, ready: p.tube.Complete, step: func() (float64, bool) {
		if tree == nil {
			tree = branch.New(p.Problem, p.tube)
		}
		bound, nodes := tree.Round(p.deadline, p.best.Ceiling())
		if p.raise(bound, "branching"); !p.done() {
			p.local.Start(tree.Inputs)
			p.polish()
		}
		return float64(nodes) * nodeWork, tree.Open()*(inputs+10) < maxNumbers
	}}
}
