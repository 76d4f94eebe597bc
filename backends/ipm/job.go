package ipm

import (
	"cmp"
	"context"
	"slices"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// job is one problem, which may take several runs.
type job struct {
	source  *conic.Problem
	units   *conic.Units
	checker *conic.Checker

	tolerance     float64
	maxIterations int // that are left
	memoryLimit   int64

	kept  *analysis
	on    dense.Runner // stops with the solve
	log   logger
	clock *clock
}

// approach is how a run begins.
type approach struct {
	roomy bool // from outside the solution, and not in the embedding
	// A problem can be equilibrated from its own units or from [conic.Units].
	// This asks for the one that is less likely to suit it.
	otherUnits bool
	pointUnits *conic.Units // if not nil, those of an earlier run's point, which replace both
}

// approaches returns the runs to make, for as long as they stall.
func (j *job) approaches() []approach {
	if len(j.source.LMIs)+len(j.source.PSD) == 0 {
		return []approach{{}, {otherUnits: true}}
	}
	return []approach{{roomy: true}, {}, {roomy: true, otherUnits: true}}
}

const (
	mostRefits  = 2   // runs in the units of an earlier point
	leastChange = 1e3 // in some unit, that is worth such a run
)

// outcome is what a run found.
type outcome struct {
	*conic.Solution
	error float64 // by the check, or zero if it passed
	doubt float64 // in the objective of a point that passed
	final bool    // whether no other run could add to it
}

func (o outcome) beats(other outcome) bool {
	return cmp.Or(cmp.Compare(o.error, other.error), cmp.Compare(o.doubt, other.doubt)) < 0
}

// solve returns the first answer that passes the check with all its digits, or else the best of any run.
func (j *job) solve(ctx context.Context) (*conic.Solution, error) {
	best := outcome{Solution: &conic.Solution{Claim: conic.Unknown}}
	queue, iterations, refits := j.approaches(), 0, 0
	for tried := 0; len(queue) > 0; tried++ {
		how, run := queue[0], &solver{job: *j}
		err := run.setUp(ctx, how)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return nil, err
		}
		run.log.header(run, j.kept)
		found := run.outcome(run.run(ctx))
		if tried > 0 && found.Stop == conic.StopLimit {
			found.Stop = conic.StopStalled // as did the run that had all the iterations
		}
		iterations += run.iterations
		j.maxIterations -= run.iterations
		if tried == 0 || found.beats(best) {
			best = found
		}
		polished := how.pointUnits != nil && found.Stop == conic.StopConverged // a zero has no digits to find
		if found.final || polished || j.maxIterations < run.iterations/2 || !run.deservesAnother(best.error) {
			break
		}
		queue = queue[1:]
		if best.Stop == conic.StopConverged { // only better units can bring more digits
			queue = nil
		}
		if units, change := j.checker.UnitsAt(found.Solution, cmp.Or(how.pointUnits, j.units)); change > leastChange && refits < mostRefits {
			queue = slices.Insert(queue, 0, approach{roomy: true, pointUnits: units})
			refits++
		}
	}
	if ctx.Err() != nil && best.Stop != conic.StopConverged {
		best.Stop = backends.StopFor(ctx)
	}
	best.Iterations = iterations
	return best.Solution, nil
}

// outcome rates the solution that the run ended with.
func (s *solver) outcome(solution *conic.Solution) outcome {
	switch {
	case solution.Stop != conic.StopConverged:
		return outcome{Solution: solution, error: s.best.checkedError(), final: solution.Stop != conic.StopStalled}
	case solution.Claim == conic.Optimal:
		return outcome{Solution: solution, doubt: s.passed.doubt, final: s.passed.digits <= conic.Leeway*s.tolerance}
	}
	return outcome{Solution: solution, final: true}
}

// deservesAnother reports whether a run that fell short should be followed by another:
// when the best point is far off, or a run is cheap.
func (s *solver) deservesAnother(leastError float64) bool {
	const farOff, cheapIteration = 1e-3, 3e5
	cheap := s.iterationCost < cheapIteration || len(s.p.blocks) == 0
	return leastError > max(farOff, s.tolerance) || cheap
}
