package backends

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/stoppable"
)

// Result is a solution with the host's verdict on it.
type Result struct {
	*conic.Solution
	conic.Report
	Backend   string     // the name of the backend that answered, where known
	Fallbacks []Fallback // the others that a [Router] tried, in order
}

// Solve validates p, solves it on session and checks the answer on the host.
// It is the way to solve a problem whose status will be believed.
//
// The session gets the form of p that is cheapest for its [conic.Method]. If it
// lacks products they are multiplied out, and if it lacks LMIs or PSD variables
// they are written as each other. Any other missing feature is an error that
// matches [errors.ErrUnsupported].
func Solve(ctx context.Context, session Session, p *conic.Problem, o Options) (*Result, error) {
	if session == nil { // this package cannot import a solver, since they all import it
		return nil, errors.New("backends.Solve needs a session; builtin.Or gives one of the built-in solvers")
	}
	start := time.Now()
	concavity, err := validate(ctx, p, o)
	if err != nil {
		return Stopped(err)
	}
	result, err := solveNearlyConvex(ctx, session, p, concavity, o.Since(start))
	if err == nil && !o.Partial {
		result.Complete()
	}
	return result, err
}

func solveValid(ctx context.Context, session Session, p *conic.Problem, o Options) (*Result, error) {
	if o.TimeLimit < 0 {
		o.TimeLimit = time.Nanosecond // the time until a deadline that has passed
	}
	if routed, ok := session.(*routedSession); ok {
		return routed.route(ctx, p, o) // which checks each answer as it comes
	}
	start := time.Now()
	result, err := solveBalanced(ctx, session, p, o)
	if err != nil || result.Ray == nil || result.Status != conic.Unknown {
		return result, err
	}
	return seekFeasiblePoint(ctx, session, p, o.Since(start), result)
}

// seekFeasiblePoint settles a problem that has an improving ray, by solving it
// without its objective: it is unbounded if it has a point, and else infeasible.
func seekFeasiblePoint(ctx context.Context, session Session, p *conic.Problem, o Options, ray *Result) (*Result, error) {
	o.Tolerance = min(o.Tolerance, conic.DefaultTolerance)
	found, err := solveBalanced(ctx, session, p.WithoutCost(), o)
	if err != nil {
		return nil, err
	}
	iterations, seconds := ray.Iterations+found.Iterations, ray.Seconds+found.Seconds
	if found.Status == conic.Optimal {
		ray.Status, ray.Reason = conic.Unbounded, ""
	}
	if found.Status != conic.Infeasible {
		ray.Point, ray.Stop = found.Solution, found.Stop
		found = ray
	}
	found.Iterations, found.Seconds = iterations, seconds
	return found, nil
}

// ask returns the word of a backend that takes p.
func ask(ctx context.Context, session Session, p *conic.Problem, o Options) (*conic.Solution, error) {
	features, given, start := session.Features(), p, time.Now()
	o = o.findUnits(ctx, p)
	o.units.await()
	if p.Needs().Factored && !features.Factored {
		given = p.Flatten()
	}
	o.unitsOf = given
	asked := time.Now()
	solution, err := session.Solve(ctx, given, o.Since(start))
	if err != nil {
		return nil, err
	}
	if solution == nil {
		return nil, fmt.Errorf("%w: it returned no solution and no error", ErrFailed)
	}
	if features.Solves && solution.Stop == conic.StopExported {
		return nil, fmt.Errorf("%w: it claims to solve, and reports an export", ErrFailed)
	}
	if solution.Seconds == 0 { // the backend keeps no time
		solution.Seconds = time.Since(asked).Seconds()
	}
	solution.Seconds += o.units.seconds // the units serve the backend too
	return solution, nil
}

// checked returns the verdict on a solve that began at start.
func checked(ctx context.Context, p *conic.Problem, s *conic.Solution, o Options, start time.Time) *Result {
	ctx, release := o.Since(start).Limit(ctx)
	defer release()
	// The best iterate of all but a very large problem still gets its verdict.
	extended, cancel := stoppable.Linger(ctx)
	defer cancel()

	report := conic.NewChecker(extended, p, o.Units(ctx, p)).Check(s, o.Tolerance)
	s = cmp.Or(report.Ray, s)
	if extended.Err() != nil && report.Status == conic.Unknown {
		s.Stop = StopFor(ctx)
	}
	if report.Status == conic.Unknown && len(s.X)+len(s.Y)+len(s.PSD)+len(s.Z) == 0 {
		report.Reason = "the backend returned no point"
	}
	return &Result{Solution: s, Report: report}
}

// Stopped returns the result of a solve that never began, if err is that of a
// context. It passes on any other error.
func Stopped(err error) (*Result, error) {
	s := &conic.Solution{Stop: conic.StopCancelled}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		s.Stop = conic.StopLimit
	case !errors.Is(err, context.Canceled):
		return nil, err
	}
	result := &Result{Solution: s, Report: conic.Check(&conic.Problem{}, nil, 0)}
	result.Reason = "it was stopped before the solver began"
	return result, nil
}

// StopFor returns the reason to give for stopping once ctx has ended.
func StopFor(ctx context.Context) conic.Stop {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return conic.StopLimit
	}
	return conic.StopCancelled
}

// Since returns o with what is left of a time limit that began at start.
func (o Options) Since(start time.Time) Options {
	if o.TimeLimit > 0 {
		o.TimeLimit = max(o.TimeLimit-time.Since(start), time.Nanosecond)
	}
	return o
}

// settled reports whether no other backend could do better.
func (r *Result) settled() bool {
	return r.Status.Answered() && r.Status != conic.Inaccurate
}

// shortfall says why r is not settled.
func (r *Result) shortfall() string {
	for _, remark := range []string{r.Reason, r.Detail} {
		if remark != "" {
			return fmt.Sprintf("%s: %s", r.Status, remark)
		}
	}
	return fmt.Sprintf("%s: %s after %d iterations", r.Status, r.Stop, r.Iterations)
}
