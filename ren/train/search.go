package train

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/reins/reins/internal/parallel"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/param"
)

// kind is one way of making a model. The search tries each from several random starts.
type kind struct {
	class param.Class // for standardised signals
	prior prior
}

func (k kind) String() string {
	guarantee := string(WellPosed)
	if k.class.Guarantee != nil {
		guarantee = k.class.Guarantee.Name
	}
	return strings.Join([]string{k.class.Activation.String(), guarantee, k.prior.name + " prior"}, ", ")
}

// kinds lists every combination of what the options leave open.
func (t *trainer) kinds() (all []kind) {
	activations := []ren.Activation{{Kind: ren.Tanh}, {Kind: ren.ReLU}}
	if t.Activation.Kind == ren.Sigmoid {
		activations = activations[:1] // see tanhToSigmoid
	} else if t.Activation.Kind != 0 {
		activations = []ren.Activation{t.Activation}
	}
	scaled, _ := t.scaling.guarantee(t.guarantee)
	guarantees := []*ren.Guarantee{scaled}
	if scaled == nil && t.Guarantee != WellPosed && t.Structure != param.Explicit && !t.wide() && !t.expansive {
		guarantees = append(guarantees, param.Rate(1))
	}
	for _, a := range activations {
		for _, g := range guarantees {
			for _, prior := range priorsFor(a, t.problem.freeRun) {
				all = append(all, kind{t.class(a, g), prior.times(cmp.Or(t.Decay, 1))})
			}
		}
	}
	return all
}

func (t *trainer) class(a ren.Activation, g *ren.Guarantee) param.Class {
	return param.Class{
		States: t.Order, Inputs: t.samples.u.Cols, Neurons: t.Hidden, Outputs: t.samples.y.Cols,
		Activation: a, Structure: cmp.Or(t.Structure, param.Triangular), Guarantee: g,
	}
}

// wide reports whether the model has too many weights for the direct solver.
func (t *trainer) wide() bool { return len(varying(t.class(ren.Activation{}, nil))) > maxDirect }

// race trains the candidates in rounds on a part of the data, and after each
// round drops the half that validates worse. It returns the finalists, best first.
func (t *trainer) race(ctx context.Context, kinds []kind, plan schedule) ([]*candidate, error) {
	field := make([]*candidate, len(kinds)*plan.restarts)
	for i := range field {
		k := kinds[i%len(kinds)]
		if t.wide() && k.class.Guarantee == nil {
			k.class.Structure = param.Explicit // until the race is over
		}
		var err error
		if field[i], err = newCandidate(k); err != nil {
			return nil, err
		}
	}
	t.tried += len(field)
	p := t.problem.subset(plan.raceSamples)
	for round := 0; round == 0 || len(field) > plan.finalists; round++ {
		each(field, func(i int, c *candidate) {
			if round == 0 && (i == 0 || ctx.Err() == nil) {
				rng := rand.New(rand.NewPCG(t.Seed, uint64(1+i)))
				c.imitate(ctx, t.linear.withNeurons(c.kind, rng), p.change)
				c.assign(p)
			}
			if c.problem != nil {
				t.advance(ctx, c, plan.roundSteps(round), plan.patience)
			}
		})
		sortField(field)
		field = field[:plan.survivors(len(field))]
	}
	return field, nil
}

func sortField(field []*candidate) {
	slices.SortStableFunc(field, func(a, b *candidate) int { return cmp.Compare(a.rank(), b.rank()) })
}

// each runs do on every candidate. While there are few, they take turns with all the cores.
func each(field []*candidate, do func(int, *candidate)) {
	if len(field) >= parallel.Workers() {
		parallel.For(len(field), func(_, i int) { do(i, field[i]) })
		return
	}
	for i, c := range field {
		do(i, c)
	}
}

// search returns the best models of the given kinds, best first, trained on all
// but the held-out samples.
func (t *trainer) search(ctx context.Context, kinds []kind, plan schedule) ([]*candidate, error) {
	field, err := t.race(ctx, kinds, plan)
	if err != nil || ctx.Err() != nil {
		return field[:min(1, len(field))], err
	}
	if plan.growthSteps > 0 && field[0].growable() {
		field[0] = t.grow(ctx, field[0], plan)
	}
	each(field, func(i int, c *candidate) {
		if c.problem != t.problem {
			field[i] = t.carry(ctx, c, t.problem, plan.finalSteps, plan.patience)
		} else {
			t.advance(ctx, c, plan.finalSteps, plan.patience)
		}
	})
	sortField(field)
	if structure := kinds[0].class.Structure; field[0].class.Structure != structure && ctx.Err() == nil {
		narrow, k := field[0], field[0].kind
		k.class.Structure = structure
		c, err := newCandidate(k)
		if err != nil {
			return nil, err
		}
		c.iterations = narrow.iterations
		c.imitate(ctx, narrow.weights(), t.problem.change)
		if c = t.carry(ctx, c, t.problem, plan.wideSteps, plan.patience); c.score.merit() < 1.01*narrow.score.merit() {
			narrow = c
		}
		return []*candidate{narrow}, nil
	}
	return field, nil
}

// carry returns a copy of c that is trained further on another problem, or c
// itself if time is up or its model cannot be run there.
func (t *trainer) carry(ctx context.Context, c *candidate, p *problem, steps, patience int) *candidate {
	if ctx.Err() != nil {
		return c
	}
	moved := *c
	moved.assign(p)
	if t.advance(ctx, &moved, steps, patience); math.IsInf(moved.score.loss, 0) {
		return c
	}
	return &moved
}

// lengthen refines a model of measured states on ever longer free runs, for as
// long as it can follow them. That removes the bias that noise on the states
// gives to the one-step loss.
func (t *trainer) lengthen(ctx context.Context, c *candidate, plan schedule) *candidate {
	limit := min(cmp.Or(t.Segment, longestSegment), longest(t.samples.records))
	for length := min(limit, shortestSegment/3); ctx.Err() == nil; length = min(limit, 5*length) {
		p := freeRunProblem(t.samples, length)
		p.change = t.problem.change
		longer := t.carry(ctx, c, p, plan.lengthenSteps, plan.patience/2)
		follows := longer.score.loss < uselessLoss*float64(p.target.Cols) && (!c.problem.freeRun || longer.score.merit() < 3*c.score.merit())
		demanded := t.Segment > 0 || t.Loss == FreeRun && !c.problem.freeRun
		if longer == c || !follows && !demanded {
			break
		}
		if c, t.segment = longer, length; length == limit {
			break
		}
	}
	return c
}
