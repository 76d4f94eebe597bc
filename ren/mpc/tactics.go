package mpc

import (
	"fmt"
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/branch"
	"github.com/reins/reins/ren/mpc/internal/cutoff"
	"github.com/reins/reins/ren/mpc/internal/grid"
	"github.com/reins/reins/ren/mpc/internal/relax"
	"github.com/reins/reins/ren/mpc/internal/stagewise"
)

// byIntervals names the bound that the tube gives by itself.
const byIntervals = "intervals"

// cutOffs narrows the tube for as long as that pays, and again after the cost
// falls or another tactic has narrowed it.
type cutOffs struct {
	bound      float64 // its own
	paused     bool
	resumeAt   float64 // the cost that ends the pause
	narrowings int     // of the tube, when the pause began
}

func (*cutOffs) name() string           { return "cut-off" }
func (*cutOffs) delay(*planner) float64 { return 0 }

func (t *cutOffs) ready(p *planner) bool {
	return p.best.Feasible() && p.tube.Steps > 0 && (!t.paused || p.best.Cost < t.resumeAt || t.narrowings < p.narrowings)
}

func (t *cutOffs) step(p *planner) (work float64, more bool) {
	if p.cutoff == nil {
		p.cutoff = cutoff.New(p.Problem, p.tube)
	}
	t.bound = max(t.bound, p.tube.Floor())
	gap, width := p.best.Cost-t.bound, p.tube.LogWidth()
	t.bound = p.cutoff.Round(p.deadline, p.best, p.best.Cost, t.bound, p.best.Cost-p.allowance())
	p.raise(t.bound, t.name())
	left := p.best.Cost - t.bound
	t.paused = false
	if left < cutOffPace*gap || p.done() {
		return 0, true // the others gain from waiting for it
	}
	// Inputs whose limits are far are held back only by the states that they lead to.
	p.tube.Retrace()
	p.tube.Narrow(p.deadline, p.best.Cost, nil)
	p.raise(p.tube.Floor(), byIntervals)
	t.paused = !(p.tube.LogWidth() < width+math.Log(cutOffShrink))
	if t.paused {
		t.resumeAt, t.narrowings = p.best.Cost-cutOffRestart*left, p.narrowings
		p.follow(p.cutoff.Inputs)
	}
	return 0, true
}

// strips solves the strip relaxation on the backend. The cut-off rounds do that more
// quickly, but only from a plan that meets the limits and has the right multipliers.
// This finds such a plan of a model that is nearly linear, or proves that there is none.
type strips struct{}

func (strips) name() string           { return string(Linear) }
func (strips) delay(*planner) float64 { return 0 }

func (strips) ready(p *planner) bool {
	return p.canSolve() && p.tube.Steps > 0 && (!p.best.Feasible() || p.convex())
}

func (t strips) step(p *planner) (work float64, more bool) {
	_, err := p.solve(relax.Strips(p.scope()), t.name())
	p.noteFault(err)
	return stripRuns * p.runWork(), false
}

// subdivision narrows the tube by enclosing it piece by piece, in ever more pieces.
type subdivision struct{ pieces int }

func (*subdivision) name() string           { return "subdivision" }
func (*subdivision) delay(*planner) float64 { return 1 }
func (*subdivision) ready(p *planner) bool  { return p.tube.Complete() }

func (t *subdivision) step(p *planner) (work float64, more bool) {
	t.pieces = max(firstPieces, piecesGrowth*t.pieces)
	enclosed, enough := p.tube.Subdivide(p.deadline, p.best.Ceiling(), t.pieces)
	p.narrowed()
	return float64(enclosed) * p.cellWork(), !enough && t.pieces < maxPieces
}

// stageSearch searches each stage, and narrows the tube by what it finds. It goes on
// while more cells or the narrower tube may help, and afresh from a better plan.
type stageSearch struct {
	anchorCost    float64 // of the plan that it began from
	cells, rounds int
	narrowedAt    float64 // its gap when it last narrowed the tube
	exhausted     bool
}

func (*stageSearch) name() string { return "stagewise" }

// delay lets subdivision go first in a wide tube, whose cells would all be too large.
func (*stageSearch) delay(p *planner) float64 {
	if p.tube.LogWidth() > wideTube {
		return 2
	}
	return 0
}

func (t *stageSearch) ready(p *planner) bool {
	return p.best.Feasible() && p.tube.Complete() && (!t.exhausted || t.outdated(p))
}

// outdated reports whether the best plan is notably better than the one that it began from.
func (t *stageSearch) outdated(p *planner) bool {
	return t.anchorCost-p.best.Cost > reanchorShare*p.Size(p.best.Cost)
}

func (t *stageSearch) step(p *planner) (work float64, more bool) {
	if p.search == nil {
		p.search = stagewise.New(p.Problem, p.tube)
	}
	if t.outdated(p) {
		p.search.Begin(p.best)
		t.anchorCost, t.cells, t.narrowedAt = p.best.Cost, max(t.cells, firstCells), p.Size(p.best.Cost)
	}
	r := p.search.Round(p.deadline, p.allowance()/2, t.cells)
	p.raise(r.Bound, t.name())
	cells, gap := r.Cells, p.best.Cost-r.Bound
	narrows := gap < narrowShare*t.narrowedAt && !p.done()
	if narrows {
		cells += p.search.Narrow(p.deadline, p.best.Cost, r.Bound, t.cells)
		p.narrowed()
		t.narrowedAt = gap
	}
	starved := r.Starved && r.Limit-r.Bound > gap/2
	if starved {
		t.cells *= 2
	}
	t.exhausted = !starved && !narrows
	t.rounds++
	work = float64(cells) * p.cellWork()
	if t.rounds > trialRounds && gap > trailingGap*(p.best.Cost-p.bound) {
		work *= trailingSurcharge
	}
	return work, t.cells*p.cellBytes() < maxBytes
}

// restarts looks for a better plan from random inputs.
type restarts struct{}

func (restarts) name() string             { return "restarts" }
func (restarts) delay(p *planner) float64 { return restartDelay * p.runWork() }
func (restarts) ready(*planner) bool      { return true }

func (restarts) step(p *planner) (work float64, more bool) {
	before := p.local.Work
	p.explore(restartsPerStep)
	return restartSurcharge * (p.local.Work - before), p.starts < maxRestarts
}

// dynamicProgram refines a grid over the states, if they are few.
type dynamicProgram struct{ grid *grid.Grid }

func (*dynamicProgram) name() string           { return "grid" }
func (*dynamicProgram) delay(*planner) float64 { return gridDelay }
func (*dynamicProgram) ready(p *planner) bool  { return grid.Fits(p.Problem) && p.tube.Complete() }

func (t *dynamicProgram) step(p *planner) (work float64, more bool) {
	if t.grid == nil {
		t.grid = grid.New(p.Problem, p.tube)
	}
	patches, uses := t.grid.Size()
	bound, more := t.grid.Round(p.deadline, p.best)
	p.raise(bound, t.name())
	p.narrowed()
	p.follow(t.grid.Inputs)
	work = float64(uses) + float64(patches)*p.layerWork()
	if p.bound-bound < gridNearLead*p.Size(p.bound) {
		work /= gridDiscount
	}
	return work, more
}

// branching solves the moment relaxation, adds the cuts that it violates, and then
// divides the tube.
type branching struct{ tree *branch.Tree }

func (*branching) name() string             { return string(Moment) }
func (*branching) delay(p *planner) float64 { return p.firstMomentWork() }

func (*branching) ready(p *planner) bool {
	return p.canSolve() && p.firstMomentWork() < maxMomentWork && p.tube.Steps > 0
}

func (t *branching) step(p *planner) (work float64, more bool) {
	if t.tree == nil {
		t.tree = branch.New(p.Problem, p.tube)
	}
	work = nodeRuns * p.runWork()
	t.tree.Energy = p.targetProved
	if t.tree.Energy {
		work += 2 * cutoff.Sweep * p.energyWork()
	}
	more, err := t.tree.Step(p.deadline, p.best, func(r *relax.Relaxation) (relax.Answer, error) {
		answer, err := p.ask(r)
		work += p.momentWork(float64(answer.Rows) / float64(len(p.Stages)))
		return answer, err
	})
	p.noteFault(err)
	p.raise(t.tree.Bound(), t.name())
	if points := t.tree.Lowest(); points.Rows == len(p.Stages) && !p.done() {
		p.local.StartNear(points)
		p.polish()
	}
	return work, more && t.tree.Nodes()*p.cellBytes() < maxBytes
}

// follow looks for a better plan from the inputs that a tactic suggests.
func (p *planner) follow(inputs dense.Matrix) {
	if !p.done() {
		p.local.Start(inputs)
		p.polish()
	}
}

// narrowed notes that a tactic has narrowed the tube.
func (p *planner) narrowed() {
	p.narrowings++
	p.raise(p.tube.Floor(), byIntervals)
}

// noteFault records the failure of a backend, which is then left alone.
func (p *planner) noteFault(err error) {
	if err != nil {
		p.fault = fmt.Errorf("the bound was found without the backend: %w", err)
	}
}

// canSolve reports whether the backend has not failed in this plan.
func (p *planner) canSolve() bool { return p.fault == nil }
