package backends

import (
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
	balance := reform.NewBalance(p, o.Tolerance)
	last, found, err := solveAndLevel(ctx, session, balance, o)
	if err != nil {
		return nil, err
	}
	best, doubt := last, found.Doubt
	for round := 0; round < mostBalancings && found.Tilted && last.hasLastPoint(o); round++ {
		if last != best && best.Status.Answered() && found.Violation == 0 {
			break // the tilts only made it harder
		}
		last, found, err = solveAndLevel(ctx, session, balance, o.Since(start))
		if err != nil {
			return best, nil
		}
		if best = betterOf(best, last); best == last {
			doubt = found.Doubt
		}
	}
	if cutShort := last.Stop == conic.StopLimit || last.Stop == conic.StopCancelled; cutShort && doubt > 0 {
		best.Stop = last.Stop
		best.demote(&best.Gap, doubt, "it was stopped while a lopsided cone left the point in doubt")
	}
	return best, nil
}

// solveAndLevel solves the balanced problem, and tilts its cones to suit the point.
// The solution is one of the source.
func solveAndLevel(ctx context.Context, session Session, balance *reform.Balance, o Options) (*Result, reform.Finding, error) {
	result, err := solveInBestForm(ctx, session, balance.Problem, o)
	if err != nil {
		return nil, reform.Finding{}, err
	}
	restored := balance.Restore(result.Solution)
	found := balance.Level(result.Solution, &result.Report)
	if restored != result.Solution {
		result.Solution, result.Rows = restored, nil
	}
	if result.Ray != nil {
		result.Ray = restored
	}
	result.heedViolation(found)
	return result, found, nil
}

// Check returns the verdict on a solution of the valid problem p that was found elsewhere.
// Like [Solve], it adds to [conic.Check] a look inside squares and exponentials of extreme size.
func Check(p *conic.Problem, s *conic.Solution, tolerance float64) *Result {
	result := &Result{Solution: s, Report: conic.Check(p, s, tolerance)}
	result.heedViolation(reform.NewBalance(p, tolerance).Level(s, &result.Report))
	return result
}

func (r *Result) heedViolation(found reform.Finding) {
	if found.Violation > 0 {
		r.demote(&r.PrimalError, found.Violation, "a lopsided cone is violated; the problem may be infeasible without a certificate")
	}
}

// demote raises one of the errors of r to a size that the check could not see, and that is
// too large for an optimum.
func (r *Result) demote(measure *float64, size float64, reason string) {
	*measure = max(*measure, size)
	if !r.hasPoint() {
		return
	}
	r.Status, r.Reason = conic.Inaccurate, reason
	if size > conic.InaccurateError {
		r.Status = conic.Unknown
	}
}

// hasLastPoint reports whether the backend ended at a point that it cannot improve.
func (r *Result) hasLastPoint(o Options) bool {
	gaveWay := r.Stop == conic.StopStalled && o.Budget > 0 // to a cheaper backend
	return r.Ray == nil && !gaveWay && (r.Stop == conic.StopConverged || r.Stop == conic.StopStalled)
}
