// Package stagewise bounds a plan's cost by splitting the problem in time.
//
// For any functions V_k of the state, with V_0 = V_T = 0, the cost of a run is
// the sum over k of the residuals
//
//	g_k(x, u) = cost_k(x, u) + V_{k+1}(x₊) - V_k(x),
//
// so the sum of their minima is a lower bound. Each is a function of only
// nx + nu variables, however many neurons there are, and branch and bound finds
// its global minimum. That sees through neurons that cancel each other, which no
// relaxation of one neuron at a time can.
//
// The V_k are linear, and their slopes are the costates of the best plan. So the
// bound is exact wherever that plan minimises each residual.
package stagewise

import (
	"math"

	"github.com/reins/reins/ren/internal/ball"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/reach"
)

// Search bounds the contenders in a tube.
type Search struct {
	problem *ocp.Problem
	tube    *reach.Tube
	anchor  *ocp.Trajectory // gives the value functions their origins and slopes
	stages  []finding
	workers []*worker
}

// finding is what the search of one stage found about its residual.
type finding struct {
	lower, upper float64 // on the minimum
	cells        int     // examined in the last round
	final        bool    // more cells would not help

	// Finding the largest cells that can be enclosed well is most of the work, so each
	// round starts from those of the last.
	roots   []*cell
	covered bool // the roots hold every contender
}

// New returns a search in the tube.
func New(p *ocp.Problem, tube *reach.Tube) *Search {
	s := &Search{problem: p, tube: tube, anchor: p.NewTrajectory(), stages: make([]finding, len(p.Stages))}
	for _, encloser := range tube.Enclosers() {
		s.workers = append(s.workers, newWorker(s, encloser))
	}
	return s
}

// Begin forgets all that was found, and takes the value functions from a feasible plan.
func (s *Search) Begin(best *ocp.Trajectory) {
	s.anchor.CopyFrom(best)
	clear(s.stages)
}

// costate returns the slope of V_k, which is empty where that is zero.
func (s *Search) costate(k int) []float64 {
	if k == 0 || k == len(s.stages) {
		return nil
	}
	return s.anchor.Points[k].Gradient[:s.problem.NX]
}

// Report is the result of a round.
type Report struct {
	Bound   float64 // on the contenders
	Limit   float64 // the most that any search could prove
	Cells   int     // examined, in all stages
	Starved bool    // some stage ran out of cells
}

// Round searches every stage, in at most the given number of cells each. It
// stops short where that adds up to less than slack. The tube must be complete.
func (s *Search) Round(deadline ocp.Deadline, slack float64, cells int) Report {
	s.tube.Team.For(len(s.stages), func(worker, k int) {
		s.workers[worker].minimise(deadline, k, slack/float64(len(s.stages)), cells)
	})
	var r Report
	for _, found := range s.stages {
		r.Bound += ball.Down(found.lower)
		r.Limit += found.upper
		r.Cells += found.cells
		r.Starved = r.Starved || !found.final
	}
	if math.IsNaN(r.Bound) {
		r.Bound = math.Inf(-1)
	}
	return r
}

// residual returns g_k at a point whose stage costs so much.
func (s *Search) residual(k int, at *ocp.Point, cost float64) float64 {
	anchor := &s.anchor.Points[k]
	for i, slope := range s.costate(k + 1) {
		cost += slope * (at.Out[i] - anchor.Out[i])
	}
	for i, slope := range s.costate(k) {
		cost -= slope * (at.S[i] - anchor.S[i])
	}
	return cost
}
