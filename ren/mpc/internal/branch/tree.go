// Package branch bounds a plan's cost by branch and bound, with a moment
// relaxation at each node.
//
// A relaxation that falls short does so by mixing runs that lie apart. The tree
// splits the state or input, at any stage, on whose spread the solution leans most.
// A mixture must then choose a side, so a few splits can part the distant runs of
// a task such as a swing-up, however long its horizon.
package branch

import (
	"cmp"
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/cutoff"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
	"github.com/reins/reins/ren/mpc/internal/relax"
)

// Solver solves a relaxation on a backend.
type Solver func(*relax.Relaxation) (relax.Answer, error)

// Tree bounds the contenders in a tube, more closely with each step.
type Tree struct {
	// Energy makes it narrow the parts of a node by a [cutoff.Energy] too, which about
	// doubles their work. The problem must be one that [cutoff.Bends].
	Energy bool

	problem *ocp.Problem
	root    *reach.Tube
	tube    *reach.Tube // of the node in hand
	cutoff  *cutoff.Cutoff
	open    []*node // the lowest first
}

// node is the contenders whose points and neurons are in given boxes.
type node struct {
	s, v  []ball.Box // by stage
	bound float64
	// means are the points of its relaxation, and split says where to divide it.
	means   dense.Matrix
	split   relax.Split
	cuts    []relax.Cut // for its parts
	touched float64     // the cost of the last plan whose cuts it was given
	whole   bool        // it gains more from those cuts alone than from a split
}

// New returns a tree of one node over a tube, which may go on narrowing.
func New(p *ocp.Problem, tube *reach.Tube) *Tree {
	own := tube.Sibling()
	t := &Tree{problem: p, root: tube, tube: own, cutoff: cutoff.New(p, own)}
	t.open = []*node{newNode(tube, tube.Floor())}
	t.open[0].whole = true
	return t
}

func newNode(tube *reach.Tube, bound float64) *node {
	n := &node{bound: bound, touched: math.Inf(1), split: relax.Split{Stage: -1}}
	for _, section := range tube.Sections {
		n.s, n.v = append(n.s, section.S.Clone()), append(n.v, section.V.Clone())
	}
	return n
}

// Bound returns a lower bound on the contenders.
func (t *Tree) Bound() float64 {
	if len(t.open) == 0 {
		return math.Inf(1)
	}
	return t.open[0].bound
}

// Nodes returns the number that may still hold a contender.
func (t *Tree) Nodes() int { return len(t.open) }

// Lowest returns the points of the lowest node's relaxation, which may be near a
// better plan. It has no rows if there are none.
func (t *Tree) Lowest() dense.Matrix {
	if len(t.open) == 0 {
		return dense.Matrix{}
	}
	return t.open[0].means
}

// Step divides the lowest node, or gives it more cuts. It reports whether another
// step could gain anything.
func (t *Tree) Step(deadline ocp.Deadline, best *ocp.Trajectory, solve Solver) (more bool, err error) {
	parent := t.open[0]
	sides := [][2]float64{{math.Inf(-1), parent.split.At}, {parent.split.At, math.Inf(1)}}
	if parent.whole {
		sides = [][2]float64{{math.Inf(-1), math.Inf(1)}}
	}
	var children []*node
	for _, side := range sides {
		if !t.load(parent, side[0], side[1]) {
			continue
		}
		child, err := t.examine(deadline, best, parent, solve)
		if err != nil {
			return false, err
		}
		children = append(children, child)
	}
	t.open = slices.DeleteFunc(append(t.open[1:], children...), func(n *node) bool { return n.bound >= best.Ceiling() })
	slices.SortStableFunc(t.open, func(a, b *node) int { return cmp.Compare(a.bound, b.bound) })
	return len(t.open) > 0 && (t.open[0].whole || t.open[0].split.Stage >= 0), nil
}

// load sets t.tube to the part of a node that is within [lo, hi] at its split, and
// reports whether anything is left.
func (t *Tree) load(n *node, lo, hi float64) bool {
	t.tube.Reset()
	for k, section := range t.tube.Sections {
		section.S.CopyFrom(n.s[k])
		section.V.CopyFrom(n.v[k])
		if k == n.split.Stage {
			section.S.Narrow(n.split.Entry, lo, hi)
		}
		if !section.S.Intersect(t.root.Sections[k].S) || !section.V.Intersect(t.root.Sections[k].V) {
			return false
		}
	}
	return true
}

// narrow narrows t.tube by the means that are cheap beside a relaxation, and returns its bound.
func (t *Tree) narrow(deadline ocp.Deadline, best *ocp.Trajectory) float64 {
	const (
		cutOffRounds = 3
		pieces       = 64
	)
	ceiling, bound := best.Ceiling(), t.tube.Floor()
	for round := 0; round < cutOffRounds && bound < ceiling; round++ {
		t.tube.Retrace()
		if round == 1 && t.tube.Complete() {
			t.tube.Subdivide(deadline, ceiling, pieces)
		}
		if best.Feasible() && t.tube.Steps > 0 && !t.tube.Empty {
			bound = t.cutoff.Round(deadline, best, ceiling, bound, ceiling)
		}
		bound = max(bound, t.tube.Floor())
	}
	if !t.Energy || !best.Feasible() {
		return bound
	}
	energy := cutoff.NewEnergy(t.problem, t.tube)
	for round := 0; round < cutoff.Sweep && bound < ceiling && t.tube.Complete(); round++ {
		bound = energy.Round(deadline, best, ceiling, bound, ceiling)
	}
	return bound
}

// examine returns the node of t.tube.
func (t *Tree) examine(deadline ocp.Deadline, best *ocp.Trajectory, parent *node, solve Solver) (*node, error) {
	const (
		newPlan = 0.01 // a plan adds cuts of its own if it saves this share on the last
		cutPace = 0.7  // a node stays whole while its cuts leave less of its gap than this
	)
	ceiling := best.Ceiling()
	t.tube.Narrow(deadline, ceiling, nil)
	bound := t.tube.Floor()
	if !parent.whole { // the root is as narrow as the tube that it came from
		bound = t.narrow(deadline, best)
	}
	n := newNode(t.tube, max(bound, parent.bound))
	if n.bound >= ceiling || deadline.Passed() {
		return n, nil
	}
	cuts := parent.cuts
	n.touched = parent.touched
	if n.touched-best.Cost > newPlan*t.problem.Size(best.Cost) {
		cuts, n.touched = slices.Concat(cuts, relax.Touching(best)), best.Cost
	}
	r := relax.Moment(relax.Scope{Problem: t.problem, Tube: t.tube, Ceiling: ceiling, Deadline: deadline}, cuts)
	answer, err := solve(r)
	if err != nil || answer.Result == nil {
		return n, err
	}
	n.bound = max(n.bound, answer.Bound)
	if n.bound < ceiling && !deadline.Passed() {
		n.whole = parent.whole && ceiling-n.bound < cutPace*(ceiling-parent.bound)
		n.cuts = r.NextCuts()
		n.means, n.split = r.Blame()
	}
	return n, nil
}
