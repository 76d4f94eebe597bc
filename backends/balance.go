package backends

import (
	"cmp"
	"context"
	"time"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/reform"
)

// mostBalancings limits the solves that follow the first.
const mostBalancings = 3

// solveBalanced solves p, and solves it again for as long as the point is in doubt because
// of a lopsided cone. The verdict is then that on the equivalent [reform.Balance].
func solveBalanced(ctx context.Context, session Session, p *conic.Problem, o Options) (*Result, error) {
	start := time.Now()
	best, err := solveInBestForm(ctx, session, p, o)
	if err != nil {
		return nil, err
	}
	balance := reform.NewBalance(p, conic.Leeway*cmp.Or(o.Tolerance, conic.DefaultTolerance))
	last, helped := *best, true
	for round := 0; last.hasLastPoint(o); round++ {
		if !balance.Level(last.Solution, &last.Report) || !helped || round == mostBalancings {
			if balance.Hopeless && last.Status.Answered() {
				best.Status, best.Reason = conic.Unknown, "a cone is violated in any units; the problem may be infeasible without a certificate"
			}
			break
		}
		next, err := solveInBestForm(ctx, session, balance.Problem, o.Since(start))
		if err != nil {
			break
		}
		last = *next
		next.Solution, next.Rows = balance.Restore(next.Solution), nil
		if next.Ray != nil {
			next.Ray = next.Solution
		}
		best = betterOf(best, next)
		helped = best == next || !best.Status.Answered()
	}
	return best, nil
}

// hasLastPoint reports whether the backend ended at a point that it cannot improve.
func (r *Result) hasLastPoint(o Options) bool {
	gaveWay := r.Stop == conic.StopStalled && o.Budget > 0 // to a cheaper backend
	return r.Ray == nil && !gaveWay && (r.Stop == conic.StopConverged || r.Stop == conic.StopStalled)
}
