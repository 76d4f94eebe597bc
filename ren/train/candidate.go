package train

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/param"
)

const initialDamping = 1e-2

// candidate is one model in training, which can be paused and resumed.
type candidate struct {
	kind

	problem     *problem
	free, trial *param.Free
	now         []float64 // θ, then the starts
	damping     float64

	judge      func(score) float64 // by which the best point is kept
	best       []float64
	score      score        // at best
	states     dense.Matrix // of a free run: at each sample, under best
	iterations int
	stale      int // iterations since the validation error last fell noticeably
	finished   bool
}

func newCandidate(k kind) (*candidate, error) {
	c := &candidate{kind: k, judge: score.merit, score: failedScore()}
	if k.prior.name == noPrior { // a linear model has too few weights to overfit
		c.judge = score.fit
	}
	var err error
	if c.free, err = param.NewFree(k.class); err != nil {
		return nil, err
	}
	c.trial, c.best = c.free.Clone(), c.free.Start()
	return c, nil
}

// rank orders the candidates of a race, the least first. In a tie the model with a guarantee wins.
func (c *candidate) rank() float64 {
	const unguaranteed = 1.05
	if c.score.failed() {
		return math.Inf(1)
	}
	if c.class.Guarantee == nil && !c.problem.corrected { // whose errors differ too little for such a favour
		return unguaranteed * c.prior.handicap * c.score.merit()
	}
	return c.prior.handicap * c.score.merit()
}

// startAt returns a candidate whose kind is known to admit a model, at work on p from the given weights.
func startAt(ctx context.Context, k kind, weights []float64, p *problem) *candidate {
	c, _ := newCandidate(k)
	c.imitate(ctx, weights, p.change)
	c.assign(ctx, p)
	return c
}

// weights returns the weights of the best point.
func (c *candidate) weights() []float64 { return slices.Clone(c.free.Set(c.best)) }

// model returns the best model, for standardised signals.
func (c *candidate) model() *ren.Model {
	c.free.Set(c.best)
	return c.free.Model()
}

func (c *candidate) objective(ctx context.Context, p *problem) *objective {
	const scratchEntries = 1 << 23 // bounds the shards' copies of the normal matrix
	q := min(c.free.Len(), maxDirect)
	o := &objective{runner: newRunner(ctx, p, c.class, min(maxShards, scratchEntries/(q*q))), free: c.free, trial: c.trial}
	rows, cols := c.class.Shape()
	nz := c.class.Neurons
	for i := range rows {
		for j := range cols {
			metric := 1.0
			if state := i - nz; state >= 0 && state < c.class.States {
				metric = 1 / (p.change[state] * p.change[state])
			}
			o.metric, o.penalty = append(o.metric, metric), append(o.penalty, metric*c.prior.precision(i < nz, i >= nz+c.class.States, j < nz, j == cols-1))
		}
	}
	o.centre = make([]float64, rows*cols)
	return o
}

// imitate moves the candidate to the member of its class whose weights are
// nearest to the given ones, as far as a local search finds it.
func (c *candidate) imitate(ctx context.Context, weights, change []float64) {
	if c.class.Guarantee == nil && c.class.Structure != param.Full {
		c.best = c.free.Start()
		c.free.Pull(c.best, weights) // the parameters are the weights
		return
	}
	const maxSteps, stalled, closeEnough = 60, 1e-3, 1e-8
	const neuronSlack, stateSlack = 0.3, 0.002 // the nearest member is often on the boundary
	o := c.objective(ctx, &problem{change: change})
	o.decay, o.penalty, o.centre = 1, o.metric, weights
	m := newMarquardt(o, initialDamping)
	o.evaluate(&m.now, c.free.Start())
	for range maxSteps {
		if m.step() < stalled || o.cost(&m.now) < closeEnough {
			break
		}
	}
	c.best = m.now.point
	c.free.Retreat(c.best, neuronSlack, stateSlack)
}

// assign sets the candidate to work on a problem, from its best weights.
func (c *candidate) assign(ctx context.Context, p *problem) {
	point := slices.Clone(c.best[:c.free.Len()])
	if p.freeRun {
		point = append(point, segmentStarts(ctx, c.model(), p)...)
	}
	c.resume(p, point)
}

// resume is assign with the parameters and the starts given.
func (c *candidate) resume(p *problem, point []float64) {
	c.problem, c.now, c.best, c.damping = p, point, point, initialDamping
	c.score, c.stale, c.finished = failedScore(), 0, false
}

// advance takes at most the given number of steps. The candidate is finished
// when its cost stops falling, or its validation error has not for patience steps.
func (c *candidate) advance(ctx context.Context, steps, patience int, stepped func()) {
	const noticeable, converged = 0.995, 1e-8
	if c.finished || ctx.Err() != nil {
		return
	}
	o := c.objective(ctx, c.problem)
	m := newMarquardt(o, c.damping)
	o.evaluate(&m.now, c.now)
	reference := c.judge(c.score)
	for step := 0; ; step++ {
		if c.judge(m.now.score) < c.judge(c.score) {
			c.keep(&m.now)
		}
		if step > 0 && stepped != nil {
			stepped()
		}
		if c.judge(m.now.score) < noticeable*reference {
			reference, c.stale = c.judge(m.now.score), 0
		}
		c.finished = c.finished || c.stale >= patience || math.IsInf(m.now.loss, 0)
		if c.finished || step == steps || ctx.Err() != nil {
			break
		}
		o.noise = min(m.now.loss, cmp.Or(o.achieved, m.now.loss)) / float64(o.target.Cols)
		o.decay = c.prior.leastDecay + o.noise/float64(o.samples)
		c.finished = m.step() < converged
		c.iterations++
		c.stale++
	}
	c.now, c.damping = m.now.point, m.damping
}

// keep makes e the best point.
func (c *candidate) keep(e *evaluation) {
	c.best, c.score = e.point, e.score
	if c.problem.freeRun {
		c.states = join(e.features.Slice(0, e.features.Rows, c.class.Neurons, c.class.Neurons+c.class.States))
	}
}

// run evaluates the best point on the candidate's problem.
func (c *candidate) run(ctx context.Context) evaluation {
	o := c.objective(ctx, c.problem)
	e := o.newEvaluation()
	o.evaluate(&e, c.best)
	return e
}

// polish takes a few more steps from point, on a problem that holds nothing out,
// and keeps the score from before.
func (c *candidate) polish(ctx context.Context, p *problem, point []float64, plan schedule) {
	polished := *c
	polished.resume(p, point)
	polished.advance(ctx, plan.polishSteps, plan.patience/4, nil)
	if !polished.score.failed() {
		polished.score = c.score
		*c = polished
	}
}
