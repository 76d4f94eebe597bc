package admm

import (
	"context"
	"math"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// run is one solve.
type run struct {
	*splitting
	checker       *conic.Checker
	tolerance     float64
	maxIterations int
	budget        int // see [backends.Options]
	log           logger

	best      record
	nextCheck float64   // the error at which to ask the checker again
	history   []float64 // the best error at each iteration
	balancer  balancer
	rays      *splitting // nil until one is sought
	nextRay   int
	nextLine  int // of the log
}

// record is an iterate that outlasts changes of scale.
type record struct {
	error          float64 // the residual over the state
	w, multipliers []float64
	size           [2]float64
}

// iterations counts every projection onto the cones, since those are the work.
func (r *run) iterations() int {
	if r.rays == nil {
		return r.evaluations
	}
	return r.evaluations + r.rays.evaluations
}

// solve iterates until the host's check accepts an answer or progress ends.
func (r *run) solve(ctx context.Context) *conic.Solution {
	const firstCheck = 1000 // tolerances
	r.best.error, r.nextCheck = math.Inf(1), firstCheck*r.tolerance
	r.best.multipliers, r.balancer = make([]float64, len(r.u)), newBalancer(r.cones)
	r.log.header(r)
	for {
		if ctx.Err() != nil {
			return r.giveUp(backends.StopFor(ctx))
		}
		now := r.track()
		r.log.iteration(r, now)
		if answer := r.optimum(); answer != nil {
			return answer
		}
		if math.IsNaN(now) || r.stalled() {
			return r.giveUp(conic.StopStalled)
		}
		if r.iterations() >= r.maxIterations {
			return r.giveUp(conic.StopLimit)
		}
		if answer := r.certificate(ctx); answer != nil {
			return answer
		}
		r.rebalance()
		r.step()
	}
}

// track returns the error of the present iterate, and keeps that if it is the best.
func (r *run) track() float64 {
	now := r.relativeError()
	if now < r.best.error {
		r.best.error, r.best.size, r.best.w = now, r.size, append(r.best.w[:0], r.w...)
		dense.Combine2(r.best.multipliers, 1, r.slack, -1, r.u)
	}
	for len(r.history) <= r.iterations() {
		r.history = append(r.history, r.best.error)
	}
	return now
}

// stalled reports whether the error has stopped falling, or falls too slowly for the budget.
func (r *run) stalled() bool {
	const patience, leastTrial = 3000, 100 // iterations
	done := r.iterations()
	if done > patience && !(r.best.error < r.history[(done-patience)/2]/2) {
		return true
	}
	if r.budget == 0 || done < min(max(leastTrial, r.budget/8), r.budget) {
		return false
	}
	// Suppose that the error goes on falling as it has since the first quarter of the
	// run. A shorter view would mistake a passing plateau for the end.
	rate := math.Log(r.history[done/4]/r.best.error) / float64(done-done/4)
	needed := math.Log(r.best.error/r.goal()) / rate
	return done >= r.budget || float64(done)+needed > 2*float64(r.budget)
}

func (r *run) bestSolution() *conic.Solution {
	scaled := *r.program
	scaled.size = r.best.size
	return scaled.solution(conic.Unknown, r.best.w, r.best.multipliers)
}

// goal returns the error to stop at. Every digit costs about as much as the
// last, so that is half of what the check allows, unless digits are cheap.
func (r *run) goal() float64 {
	const fewCoordinates = 1000
	if len(r.u) < fewCoordinates {
		return 5 * r.tolerance
	}
	return conic.Leeway / 2 * r.tolerance
}

// optimum returns the best iterate if it is time to check that, and it passes.
func (r *run) optimum() *conic.Solution {
	if !(r.best.error < r.nextCheck) {
		return nil
	}
	s := r.bestSolution()
	report := r.checker.Check(s, r.tolerance)
	r.log.check(&report)
	// A matrix inequality's error comes in steps of ten, of which the goal is one.
	excess := report.WorstError() / (1.01 * r.goal())
	if report.Status == conic.Optimal && excess <= 1 {
		s.Claim, s.Stop = conic.Optimal, conic.StopConverged
		return s
	}
	// So the goal may be ten times nearer than it seems. That is worth a check of its
	// own only if a digit takes many iterations, since a check costs about two.
	perDigit := float64(r.iterations()) / -math.Log10(r.best.error)
	hope := min(max(perDigit/2, 1), 10)
	r.nextCheck = r.best.error * min(max(hope/excess, 0.01), 0.6)
	return nil
}

// giveUp returns the best iterate.
func (r *run) giveUp(stop conic.Stop) *conic.Solution {
	if r.best.w == nil {
		return &conic.Solution{Claim: conic.Unknown, Stop: stop}
	}
	s := r.bestSolution()
	s.Stop = stop
	return s
}
