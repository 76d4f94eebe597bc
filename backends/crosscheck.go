package backends

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/reins/reins/backends/conic"
)

// spread is how many times their errors two objectives may differ by: a
// residual moves the objective in proportion to its multiplier.
const spread = 10

// Comparison is the outcome of a [CrossCheck].
type Comparison struct {
	Agree    bool
	Reason   string    // why not
	Outcomes []Outcome // one per backend, in the order given
}

// Outcome is one backend's part in a comparison.
type Outcome struct {
	Backend string
	Result  *Result // nil when Err is set
	Err     error
	Skipped bool // the backend lacks a feature or only exports, as Err says
}

// CrossCheck solves p on each backend in turn, and compares the statuses and
// objectives that the host establishes; never the points, which need not be
// unique. The backends agree when at least two take the problem, and all that
// do answer it alike. An error means that p is not valid or that ctx ended.
func CrossCheck(ctx context.Context, p *conic.Problem, o Options, candidates ...Named) (*Comparison, error) {
	concavity, err := validate(ctx, p, o)
	if err != nil {
		return nil, err
	}
	var comparison Comparison
	tolerance := 0.0
	for _, candidate := range candidates {
		options := o.or(candidate.Defaults)
		result, err := solveOnce(ctx, candidate.Backend, p, concavity, options)
		if ctx.Err() != nil || errors.Is(err, conic.ErrNotConvex) {
			return nil, cmp.Or(ctx.Err(), err)
		}
		if err == nil {
			result.Backend = candidate.Name
			tolerance = max(tolerance, cmp.Or(options.Tolerance, conic.DefaultTolerance))
		}
		skipped := errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errOnlyExports)
		comparison.Outcomes = append(comparison.Outcomes, Outcome{candidate.Name, result, err, skipped})
	}
	ctx, release := o.Limit(ctx)
	defer release()
	comparison.Reason = disagreement(p, comparison.Outcomes, tolerance, conic.UnitsOf(ctx, p).Objective)
	comparison.Agree = comparison.Reason == ""
	return &comparison, nil
}

var errOnlyExports = errors.New("the backend only exports")

func solveOnce(ctx context.Context, backend Backend, p *conic.Problem, concavity []float64, o Options) (*Result, error) {
	session, err := backend.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }()
	if !session.Features().Solves {
		return nil, errOnlyExports
	}
	return solveNearlyConvex(ctx, session, p, concavity, o)
}

// disagreement returns the first reason why the outcomes do not agree, or "".
// The unit is that of the objective.
func disagreement(p *conic.Problem, outcomes []Outcome, tolerance, unit float64) string {
	var answers []*Result
	for _, outcome := range outcomes {
		switch {
		case outcome.Skipped:
			continue
		case outcome.Err != nil:
			return fmt.Sprintf("%s: %v", outcome.Backend, outcome.Err)
		case !outcome.Result.Status.Answered():
			return fmt.Sprintf("%s: %s", outcome.Backend, outcome.Result.shortfall())
		}
		for _, earlier := range answers {
			if reason := conflict(p, earlier, outcome.Result, tolerance, unit); reason != "" {
				return reason
			}
		}
		answers = append(answers, outcome.Result)
	}
	if len(answers) < 2 {
		return "fewer than two backends take this problem, so there is nothing to compare"
	}
	return ""
}

// conflict compares two answers.
func conflict(p *conic.Problem, a, b *Result, tolerance, unit float64) string {
	if a.Status != b.Status && (!a.hasPoint() || !b.hasPoint()) {
		return fmt.Sprintf("%s finds it %s and %s finds it %s", a.Backend, a.Status, b.Backend, b.Status)
	}
	allowed := spread * max(conic.Leeway*tolerance, a.PrimalError, a.DualError, a.Gap, b.PrimalError, b.DualError, b.Gap)
	scale := max(conic.ObjectiveFloor(unit, unit), math.Abs(a.Objective), math.Abs(b.Objective))
	if a.hasPoint() && math.Abs(a.Objective-b.Objective) > allowed*scale {
		return fmt.Sprintf("the objective is %.10g by %s and %.10g by %s",
			p.Shown(a.Objective), a.Backend, p.Shown(b.Objective), b.Backend)
	}
	return ""
}
