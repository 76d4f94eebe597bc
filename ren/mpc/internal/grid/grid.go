// Package grid bounds a plan's cost by dynamic programming over cells of the
// state space, for problems with few states.
//
// A backward pass gives every cell, at every stage, an affine function that lies
// under the cost to go. A forward pass then drops whatever no contender passes
// through, and the rest is halved. Unlike a convex relaxation this cannot mix distant
// runs, so it narrows the tube to one of several quite different families of them.
package grid

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/internal/enclosure"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
)

// The most states and inputs that a grid can have.
const (
	maxStates = 3
	maxInputs = 2
	maxPoint  = maxStates + maxInputs
)

// Fits reports whether a problem is small enough for a grid.
func Fits(p *ocp.Problem) bool { return p.NX <= maxStates && p.NU <= maxInputs }

// place numbers a box of the grid along each side. A cell has no numbers for the inputs.
type place [maxPoint]int32

// Grid bounds the contenders in a tube, more closely with each round.
type Grid struct {
	// Inputs are those that the last round's value functions recommend.
	Inputs dense.Matrix

	problem   *ocp.Problem
	tube      *reach.Tube
	enclosers []*enclosure.Encloser
	stepper   *ocp.Stepper

	origin, width [maxPoint]float64
	rounding      [maxPoint]float64 // covers that of a coordinate
	halvings      [maxPoint]int
	cells         []cell
	cellAt        map[place]int32
	patches       patches
	live          [][]int32 // by stage, the cells' patches that a contender may use, in order
	values        [][]value // by stage, for the cells of the live patches
	loss          [maxStates]float64
	ending        ending
}

// cell is a box of states.
type cell struct {
	place  place
	centre [maxStates]float64
}

// New returns a coarse grid over a complete tube.
func New(p *ocp.Problem, tube *reach.Tube) *Grid {
	const (
		firstHalvings = 3
		leastWidth    = 1e-9 // of the magnitude
	)
	steps := len(p.Stages)
	g := &Grid{
		Inputs: dense.New(steps, p.NU), problem: p, tube: tube,
		enclosers: tube.Enclosers(), stepper: p.NewStepper(),
		cells: make([]cell, 1), patches: newPatches(p, 1), live: make([][]int32, steps), values: make([][]value, steps),
	}
	hull := ball.Nothing(p.NS())
	for k, section := range tube.Sections {
		hull.Cover(section.S)
		g.live[k] = []int32{0}
	}
	for j := range hull.Lo {
		// The padding gives a fixed state a width, and keeps contenders off the rim.
		pad := leastWidth*hull.Magnitude(j) + 1e-100
		g.origin[j], g.width[j] = hull.Lo[j]-pad, hull.Hi[j]-hull.Lo[j]+2*pad
		g.rounding[j] = ball.Error(hull.Magnitude(j))
	}
	for side := range firstHalvings * p.NX {
		g.halve(side % p.NX)
	}
	return g
}

// Size returns the number of patches, and of their uses over all stages.
func (g *Grid) Size() (patches, uses int) {
	for _, live := range g.live {
		uses += len(live)
	}
	return len(g.patches.list), uses
}

// Round returns a lower bound on the contenders. It narrows the tube and refines the
// grid for the next round. It reports false if there can be none, for lack of time
// or memory.
func (g *Grid) Round(deadline ocp.Deadline, best *ocp.Trajectory) (bound float64, more bool) {
	const (
		maxBytes = 1 << 28 // before the last refinement
		endLoss  = 0.02    // the share of the gap that dropping the last stages may lose for good
	)
	ceiling := best.Ceiling()
	if !g.enclose(deadline) || !g.connect(deadline) {
		return math.Inf(-1), false
	}
	bound, ok := g.backward(deadline)
	if !ok {
		return math.Inf(-1), false
	}
	if bound >= ceiling {
		return bound, false
	}
	g.recommend(best)
	if ceiling-bound < g.problem.Size(ceiling)/2 {
		g.shorten(best, endLoss*(ceiling-bound))
	}
	if !g.prune(deadline, ball.Up(ceiling)-bound) {
		return bound, false
	}
	clear(g.values)
	g.narrow(deadline, ceiling)
	if patches, uses := g.Size(); patches*8*(g.patches.stride+20)+uses*32 > maxBytes {
		return bound, false
	}
	return bound, g.refine()
}

// narrow cuts the tube down to the patches that a contender may use.
func (g *Grid) narrow(deadline ocp.Deadline, ceiling float64) {
	ns := g.problem.NS()
	for k, live := range g.live {
		hull, box := ball.Nothing(ns), ball.Everything(ns)
		for _, n := range live {
			g.box(box, g.patches.list[n].place)
			hull.Cover(box)
		}
		for j, rounding := range g.rounding[:ns] {
			g.tube.Empty = g.tube.Empty || !g.tube.Sections[k].S.Narrow(j, hull.Lo[j]-rounding, hull.Hi[j]+rounding)
		}
	}
	g.tube.Narrow(deadline, ceiling, nil)
}

// refine halves the side of the cells that loses most, and each side of the
// inputs that moves the next state by more than about a cell.
func (g *Grid) refine() bool {
	const (
		maxHalvings = 28
		maxLead     = 4
		maxSweep    = 2
	)
	p := g.problem
	worst, coarsest := 0, 0
	for i := range p.NX {
		if g.loss[i] > g.loss[worst] {
			worst = i
		}
		if g.halvings[i] < g.halvings[coarsest] {
			coarsest = i
		}
	}
	if g.halvings[worst] >= g.halvings[coarsest]+maxLead {
		worst = coarsest
	}
	for j := p.NX; j < p.NS(); j++ {
		if g.halvings[j] < maxHalvings && (g.sweepOf(j) > maxSweep || g.halvings[j]+2*maxLead < g.halvings[worst]) {
			g.halve(j)
			return true
		}
	}
	g.halve(worst)
	return g.halvings[worst] < maxHalvings
}

// box sets dst to the box at a place.
func (g *Grid) box(dst ball.Box, at place) {
	for j := range dst.Lo {
		dst.Lo[j] = g.origin[j] + float64(at[j])*g.width[j]
		dst.Hi[j] = g.origin[j] + float64(at[j]+1)*g.width[j]
	}
}

// index returns the number along side j of the box that holds x.
func (g *Grid) index(j int, x float64) int32 {
	return int32(min(max(math.Floor((x-g.origin[j])/g.width[j]), -1), 1<<30))
}

// cellOf returns the cell that holds a state.
func (g *Grid) cellOf(x []float64) (c int32, ok bool) {
	var at place
	for i := range g.problem.NX {
		at[i] = g.index(i, x[i])
	}
	c, ok = g.cellAt[at]
	return c, ok
}
