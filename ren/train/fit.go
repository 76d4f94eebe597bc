package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/dataset"
	"github.com/reins/reins/ren/param"
)

// Result is a trained model, with what was chosen on the way to it.
type Result struct {
	Model *ren.Model
	// ValidationNRMSE is the RMS error on held-out samples over the standard
	// deviation, averaged over the signals. Under the one-step loss the signals
	// are the derivatives of the states. Under the other losses it is taken
	// before the last steps of training, which use every sample. A step test
	// holds nothing out, so there it is the error on all samples.
	ValidationNRMSE float64
	// LinearNRMSE is the same for the best linear model with as many states and
	// the same dead time. It is +Inf if training stopped too early to know.
	LinearNRMSE float64
	// Doubts says, in sentences, why the model should not be trusted with a plant:
	// it explains little, or the data cannot determine how an input acts.
	Doubts []string
	// Warnings says what is amiss in a model that may still be used.
	Warnings []string
	// FromRest says that the inputs change too seldom to show the plant's gain,
	// unless it was at rest before each record. So that was assumed.
	FromRest bool
	// Sacrifice is the factor by which the validation error exceeds that of a
	// model that is only well-posed, if a guarantee was demanded, and otherwise 0.
	// Well above 1, it says that the guarantee is what limits the fit.
	Sacrifice float64
	// Drifts says that long free runs lose track of the data, as
	// they do on an integrating or unstable plant.
	Drifts bool

	Loss       Loss
	Segment    int // the length of the free runs, or 0
	Structure  param.Structure
	Prior      string // on the weights: weak, light, firm, smooth, or none for a linear model
	Candidates int    // the number of models tried
	Iterations int    // the steps that this one took
	// Interrupted says that the context ended first. The model is the best so far.
	Interrupted bool
}

// Fit trains a model on d. The result depends only on d and o, unless the
// context ends first; then it is the best model so far, and has its guarantee.
// If a large problem has none yet, the error wraps that of the context.
func Fit(ctx context.Context, d *dataset.Data, o Options) (*Result, error) {
	team := parallel.NewTeam(o.Threads)
	defer team.Close()
	t, err := newTrainer(ctx, d, o, team)
	if err != nil {
		return nil, err
	}
	kinds := t.kinds()
	plan := t.plan(kinds)
	t.meter.planned, t.meter.leader = plan.raceSteps(len(kinds)*plan.restarts)+plan.finalists*plan.finalSteps, Progress{}
	field, err := t.search(ctx, kinds, plan)
	if err != nil {
		return nil, err
	}
	if field[0].score.failed() {
		return nil, cmp.Or(stopped(ctx), errors.New("every model diverged on the data; shorter segments may help"))
	}
	r := &Result{Candidates: t.tried, FromRest: t.padding > 0}
	if t.guarantee != nil && ctx.Err() == nil {
		r.Sacrifice = t.sacrifice(ctx, field[0], plan)
	}
	if !t.problem.freeRun && (t.Loss == FreeRun || t.Loss == "" && longest(t.samples.records) >= shortestSegment) {
		field[0] = t.lengthen(ctx, field[0], plan)
	}
	winner := t.finish(ctx, field, plan, r)
	r.ValidationNRMSE, r.Structure, r.Prior = winner.score.validation, winner.class.Structure, winner.prior.name
	r.Model, r.Doubts = t.export(ctx, winner), t.doubts(ctx, r)
	r.Iterations, r.Interrupted = winner.iterations, ctx.Err() != nil
	r.Warnings = t.warnings(r)
	r.Model.Lambda, err = r.Model.Multiplier()
	if err != nil {
		return nil, err
	}
	return r, r.Model.Validate()
}

// finish makes one model of the finalists, and notes in r how they were scored.
func (t *trainer) finish(ctx context.Context, field []*candidate, plan schedule, r *Result) *candidate {
	linear := t.bestLinear(ctx, field[0])
	r.LinearNRMSE = linear.score.validation
	if t.mayBeLinear && linear.score.merit() <= t.asGoodAsNeurons()*field[0].score.merit() {
		field, t.neurons = []*candidate{linear}, 0
	}
	r.Loss = t.loss()
	if r.Loss == OneStep {
		return field[0]
	}
	t.each(field, func(_ int, c *candidate) { c.polish(ctx, c.problem.withoutValidation(), c.best, plan) })
	if r.Loss == FreeRun {
		r.Segment = t.segment
		r.Drifts = t.Segment == 0 && 2*t.segment < min(longestSegment, longest(t.samples.records)) && ctx.Err() == nil
		return consensus(ctx, field, plan)
	}
	winner := field[0]
	r.Drifts = ctx.Err() == nil && winner.freeRunError() > 1
	if r.Drifts && t.neurons == 0 && t.Guarantee != WellPosed {
		winner = t.steadied(ctx, winner)
		r.LinearNRMSE = winner.score.validation
	}
	return winner
}

// finishing returns a context for work without which there is no model at all. If that
// work is brief, it is finished even after ctx has ended.
func finishing(ctx context.Context, brief bool) context.Context {
	if brief {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

// stopped returns the error for a context that has ended before there was a model, or nil.
func stopped(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return fmt.Errorf("training was stopped before it had a model: %w", ctx.Err())
}

// bestLinear returns the best linear model on the winner's problem.
func (t *trainer) bestLinear(ctx context.Context, winner *candidate) *candidate {
	if t.neurons == 0 {
		return winner
	}
	if ctx.Err() != nil {
		return &candidate{score: failedScore()}
	}
	p, steps := winner.problem, 0
	if p.freeRun {
		steps = linearSteps
	}
	k := t.linearKind(t.layout)
	c := startAt(ctx, k, t.linear.withNeurons(k, nil), p)
	c.advance(ctx, steps, 3, nil)
	return c
}

// sacrifice trains one model like the winner but without its guarantee, and
// returns the ratio of their validation errors.
func (t *trainer) sacrifice(ctx context.Context, winner *candidate, plan schedule) float64 {
	k := winner.kind
	k.class.Guarantee = nil
	plan.restarts, plan.finalSteps, plan.growthSteps, plan.wideSteps = 1, plan.finalSteps/4, 0, 0
	free, err := t.search(ctx, []kind{k}, plan)
	if err != nil || ctx.Err() != nil {
		return 0
	}
	return winner.score.validation / free[0].score.validation
}
