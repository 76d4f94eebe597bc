package mpc

import (
	"math"

	"github.com/reins/reins/ren/mpc/internal/cutoff"
	"github.com/reins/reins/ren/mpc/internal/reach"
)

// energy narrows a tube by rounds of [cutoff.Energy], which either close the gap or stall.
//
// The first trial is on the planner's tube. If that stalls, it tries to prove a lower
// target: the runs that cost less than that are fewer, so their tube may still shrink
// to nothing. It finds the highest such target by bisection.
type energy struct {
	trial   *trial
	stalled *trial // the one with the lowest target
}

// trial is an attempt to show that no run costs less than a target.
type trial struct {
	tube          *reach.Tube // of the runs that do
	rounds        *cutoff.Energy
	target, bound float64
	count         int     // of the rounds
	width, gap    float64 // at the start of this sweep
	brisk         bool    // the last sweep narrowed the tube much
}

func newTrial(p *planner, tube *reach.Tube, target, bound float64) *trial {
	return &trial{tube: tube, rounds: cutoff.NewEnergy(p.Problem, tube), target: target, bound: bound, width: tube.LogWidth(), gap: target - bound}
}

func (*energy) name() string             { return "energy" }
func (*energy) delay(p *planner) float64 { return energyDelay * p.energyWork() }

func (*energy) ready(p *planner) bool {
	return cutoff.Bends(p.Problem) && p.best.Feasible() && p.tube.Complete() && p.energyWork() < maxEnergyWork
}

func (t *energy) step(p *planner) (work float64, more bool) {
	if t.trial == nil && !t.begin(p) {
		return 0, false
	}
	now := t.trial
	now.target = min(now.target, p.best.Cost)
	enough := now.target - targetSlack*(p.best.Cost-now.target)
	if now.tube == p.tube {
		enough = p.best.Cost - p.allowance()
	}
	now.bound = max(now.bound, now.tube.Floor())
	now.bound = now.rounds.Round(p.deadline, p.best, now.target, now.bound, enough)
	p.raise(min(now.bound, now.target), t.name())
	now.count++
	switch {
	case max(now.bound, p.bound) >= enough:
		t.trial, p.targetProved = nil, p.targetProved || now.bound >= enough
	case now.count%cutoff.Sweep == 0:
		if now.tube == p.tube {
			p.narrowed()
		}
		if !now.advanced() {
			t.trial, t.stalled = nil, now
		}
	}
	// A trial gains only at its end, so it is spared the surcharge.
	if (now.brisk || t.stalled != nil) && p.source != t.name() {
		return p.energyWork() / idleSurcharge, true
	}
	return p.energyWork(), true
}

// begin starts the next trial, and reports whether one is worthwhile.
func (t *energy) begin(p *planner) bool {
	if t.stalled == nil {
		t.trial = newTrial(p, p.tube, p.best.Cost, p.tube.Floor())
		return true
	}
	highest := min(t.stalled.target, p.best.Cost)
	if highest-p.bound < leastTargetGain*(p.best.Cost-p.bound) {
		return false
	}
	target := min((p.bound+highest)/2, p.best.Cost-(1-targetSlack)*p.allowance())
	tube := t.stalled.tube.Below(p.deadline, target)
	t.trial = newTrial(p, tube, target, t.stalled.bound)
	return true
}

// advanced reports whether the sweep that has just ended narrowed the tube or the gap notably.
func (t *trial) advanced() bool {
	width, gap := t.width, t.gap
	t.width, t.gap = t.tube.LogWidth(), t.target-t.bound
	t.brisk = t.width < width+math.Log(briskPace)
	return t.width < width+math.Log(energyPace) || t.gap < energyPace*energyPace*gap
}
