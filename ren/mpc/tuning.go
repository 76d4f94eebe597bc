package mpc

import "math"

// These constants decide how the method Certified spends its time. No bound's
// validity rests on them. BenchmarkTactics shows what each tactic earns.

// The schedule.
const (
	usefulGain    = 0.02 // the share of the gap that a step should close
	idleSurcharge = 4    // multiplies the work of a step that closes less, unless its tactic gave the bound
	maxBytes      = 1 << 28
)

// Cut-off rounds.
const (
	cutOffPace    = 0.9  // they pause when a round leaves more of the gap than this,
	cutOffShrink  = 0.5  // and more of the tube's width than this,
	cutOffRestart = 0.05 // and resume when the cost falls by this share of it
)

// Trials of the energy tactic.
const (
	energyDelay     = 20   // rounds
	maxEnergyWork   = 5e5  // of a round
	energyPace      = 0.97 // a trial stalls when a sweep leaves more of the tube's width than this
	briskPace       = 0.85 // and its work is spared the surcharge after one that leaves less than this
	targetSlack     = 0.1  // a trial may fall short of its target by this share of the gap that is left
	leastTargetGain = 0.3  // the share of the gap that another trial must be able to close
)

// stripRuns is the work of solving the strip relaxation, in runs of the model.
const stripRuns = 100

// Subdivision.
const (
	firstPieces  = 256 // in each stage
	piecesGrowth = 4
	maxPieces    = 1 << 14
)

// The stagewise search.
const (
	wideTube      = 1    // the logarithm of the radius of a typical neuron's interval
	firstCells    = 32   // in each stage
	reanchorShare = 0.01 // it begins afresh when the cost falls by this share
	narrowShare   = 0.5  // it narrows the tube when its gap falls to this share

	// If after its first rounds its gap is some times the planner's, it is unlikely to
	// catch up, and its work is multiplied.
	trialRounds       = 3
	trailingGap       = 3
	trailingSurcharge = 16
)

// Restarts.
const (
	restartDelay     = 20 // runs of the model
	restartSurcharge = 3  // times their work, since the first plan is usually the best
	restartsPerStep  = 4
	maxRestarts      = 400
)

// The grid.
const (
	gridDelay = 2e4
	// Once its bound is within this share of the best, the grid's work is discounted,
	// because it is then about to narrow the tube.
	gridNearLead = 0.3
	gridDiscount = 4
)

// Branching.
const (
	maxMomentWork = 3e7 // of the largest relaxation that is tried
	nodeRuns      = 100 // the work of narrowing the tubes of two nodes, in runs of the model
)

// layerWork is about what it costs to solve or enclose the implicit layer once.
func (p *planner) layerWork() float64 { return 1 + math.Pow(float64(p.NZ), 2)/100 }

// runWork is that of one run of the model.
func (p *planner) runWork() float64 { return p.layerWork() * float64(len(p.Stages)) }

// cellWork is that of enclosing and bounding one box of a stage.
func (p *planner) cellWork() float64 { return 3 + 4*p.layerWork() + math.Pow(float64(p.NS()), 3)/500 }

// cellBytes is the memory of one cell in every stage.
func (p *planner) cellBytes() int { return len(p.Stages) * 16 * (p.NZ + p.NS() + 8) }

// energyWork is that of one round of the energy tactic.
func (p *planner) energyWork() float64 {
	order := float64(p.NZ + p.NS())
	return float64(len(p.Stages)) * (20 + order*order/8 + order*order*order/500)
}

// momentWork is that of a moment relaxation with so many rows in each stage.
func (p *planner) momentWork(rows float64) float64 {
	const iterations = 35
	order := float64(p.NZ + p.NS())
	return iterations * float64(len(p.Stages)) * (20 + (rows*rows*(rows/3+4*order)+30*order*order*order)/1e4)
}

// firstMomentWork is that of one without added cuts.
func (p *planner) firstMomentWork() float64 { return p.momentWork(4 * float64(p.NZ+p.NS())) }
