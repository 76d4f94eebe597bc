package backends

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/memory"
	"github.com/reins/reins/backends/internal/reform"
)

// admit is [conic.Features.Admit] for a backend under the host, which can write
// LMIs as PSD variables and the reverse.
func admit(features conic.Features, p *conic.Problem) error {
	if features.Solves && (features.LMI || features.PSDVariable) {
		features.LMI, features.PSDVariable = true, true
	}
	return features.Admit("the backend", p)
}

// solveInBestForm gives a backend the form of p that suits it, and checks the
// answer against p.
func solveInBestForm(ctx context.Context, session Session, p *conic.Problem, o Options) (*Result, error) {
	features, start := session.Features(), time.Now()
	if err := admit(features, p); err != nil {
		return nil, err
	}
	o = o.findUnits(ctx, p)
	defer o.units.await()
	choosing, release := o.Limit(ctx)
	defer release()
	forms := o.forms
	if forms == nil || forms.Source() != p {
		forms = reform.Choose(choosing, p)
	}
	form, err := forms.For(features)
	if err != nil {
		return nil, err
	}
	best, err := solveForm(ctx, session, p, form, 1, o.Since(start))
	if err != nil {
		return nil, err
	}

	// Errors can grow on the way back, and a degenerate problem can lose its last digits.
	retry := func(form *reform.Form, tightening float64) {
		if next, err := solveForm(ctx, session, p, form, tightening, o.Since(start)); err == nil {
			best = betterOf(best, next)
		}
	}
	const tighter = 0.01
	if form.Problem != p && best.fellShort() && best.Stop == conic.StopConverged && choosing.Err() == nil {
		retry(form, tighter)
	}
	if best.fellShort() && choosing.Err() == nil {
		if plain := forms.Instead(features); plain != nil {
			retry(plain, 1)
		}
	}
	return best, nil
}

// fellShort reports whether a backend did all that it could, and that was not enough.
func (r *Result) fellShort() bool {
	return !r.settled() && r.Ray == nil && (r.Stop == conic.StopConverged || r.Stop == conic.StopStalled)
}

// betterOf returns the more useful of two results, or the second if it is settled, with the effort of both.
func betterOf(first, second *Result) *Result {
	better := first
	if second.Ray != nil || second.settled() || compareAttempts(attempt{result: second}, attempt{result: first}) > 0 {
		better = second
	}
	better.Iterations, better.Seconds = first.Iterations+second.Iterations, first.Seconds+second.Seconds
	return better
}

// solveForm solves a form of p to the tolerance times tightening, and checks the answer against p.
func solveForm(ctx context.Context, session Session, p *conic.Problem, form *reform.Form, tightening float64, o Options) (*Result, error) {
	if form.Problem != p && !o.Partial {
		if err := memory.Fits(matrixBytes(p), 0); err != nil {
			return nil, fmt.Errorf("to return its matrices whole, %w", err)
		}
	}
	if o.Log != nil {
		for _, step := range form.Steps() {
			fmt.Fprintln(o.Log, step)
		}
	}
	start, asked := time.Now(), o
	if tightening != 1 {
		asked.Tolerance = tightening * cmp.Or(o.Tolerance, conic.DefaultTolerance)
	}
	solution, err := ask(ctx, session, form.Problem, asked)
	if err != nil {
		return nil, err
	}
	if form.Problem != p && (solution.Claim == conic.Infeasible || solution.Claim == conic.Unbounded) {
		// The check can take the noise out of a ray only while its matrices are whole.
		solution = checked(ctx, form.Problem, solution, o, start).Solution
	}
	return checked(ctx, p, form.Restore(solution), o, start), nil
}

// matrixBytes returns the size of the matrices in a whole solution of p.
func matrixBytes(p *conic.Problem) (bytes int64) {
	for _, b := range slices.Concat(p.LMIs, p.PSD) {
		bytes += 8 * int64(b.Order) * int64(b.Order)
	}
	return bytes
}
