package ipm

import (
	"fmt"
	"io"
	"time"

	"github.com/reins/reins/backends/conic"
)

type phase int

const (
	presolvePhase phase = iota
	analysisPhase
	assemblyPhase
	factorPhase
	directionPhase
	stepPhase
	checkPhase
	phases
)

func (p phase) String() string {
	return [phases]string{"presolve", "analysis", "assembly", "factorisation", "directions", "step lengths", "checks"}[p]
}

// clock divides the time of a run among its phases.
type clock struct {
	byPhase     bool
	start, mark time.Time
	spent       [phases]time.Duration
}

func startClock(byPhase bool) clock {
	now := time.Now()
	return clock{start: now, mark: now, byPhase: byPhase}
}

// charge gives p the time since the last call.
func (c *clock) charge(p phase) {
	if !c.byPhase {
		return
	}
	now := time.Now()
	c.spent[p] += now.Sub(c.mark)
	c.mark = now
}

// logger prints the iteration table, unless it has no writer.
type logger struct{ w io.Writer }

func (l logger) header(s *solver, a *analysis) {
	if l.w == nil {
		return
	}
	largest := 0
	for _, b := range s.p.blocks {
		largest = max(largest, b.Order)
	}
	fmt.Fprintf(l.w, "after presolve: %d variables, %d rows, %d blocks of order up to %d; %d nonzeros in the factor\n",
		len(s.p.q), len(s.p.b), len(s.p.blocks), largest, a.symbolic.Nonzeros())
	fmt.Fprintf(l.w, "%4s %15s %15s %8s %8s %8s %8s %8s %6s %6s %8s\n",
		"iter", "primal cost", "dual cost", "gap", "p.resid", "d.resid", "k/t", "mu", "p.step", "d.step", "seconds")
}

func (l logger) iteration(s *solver, now progress, steps sides[float64]) {
	if l.w == nil {
		return
	}
	fmt.Fprintf(l.w, "%4d %+15.8e %+15.8e %8.1e %8.1e %8.1e %8.1e %8.1e %6.3f %6.3f %8.3f\n",
		s.iterations, s.source.Shown(now.objective.primal), s.source.Shown(now.objective.dual),
		now.gap, now.residual.primal, now.residual.dual, s.at.kappa/s.at.tau, s.mu(),
		steps.primal, steps.dual, time.Since(s.clock.start).Seconds())
}

func (l logger) footer(c *clock, solution *conic.Solution) {
	if l.w == nil {
		return
	}
	fmt.Fprintf(l.w, "%s after %d iterations and %.3f s:\n", solution.Stop, solution.Iterations, solution.Seconds)
	for p := range phases {
		fmt.Fprintf(l.w, "  %-14s %8.3f s %3.0f%%\n", p, c.spent[p].Seconds(), 100*c.spent[p].Seconds()/solution.Seconds)
	}
}
