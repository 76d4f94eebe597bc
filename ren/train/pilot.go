package train

import (
	"context"
	"math/rand/v2"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/param"
)

// bendDirections returns, as rows in (x, u), a sample of the directions in which
// the targets of a one-step problem depart from a linear model. They are the
// gradients, less their mean, of a small smooth model that is fitted for the purpose.
//
// A neuron that starts along them is of use at once. That matters most to a ReLU,
// which turns slowly because only the samples near its kink feel it turn.
func (t *trainer) bendDirections(ctx context.Context) dense.Matrix {
	const samples, neurons, steps = 800, 12, 12
	k := kind{t.class(ren.Activation{Kind: ren.Tanh}, nil), plainPrior("", 1, 1)}
	k.class.Neurons, k.class.Structure = neurons, param.Explicit
	p := t.problem.subset(samples)
	pilot, _ := newCandidate(k)
	pilot.imitate(ctx, t.linear.withNeurons(k, rand.New(rand.NewPCG(t.Seed, 0))), p.change)
	pilot.assign(p)
	pilot.advance(ctx, steps, steps, nil)

	o := pilot.objective(p)
	e := o.newEvaluation()
	o.evaluate(ctx, &e, pilot.best)
	o.linearise(&e)
	dimension := t.linear.visited.Cols
	drive := reshape(e.weights, e.features.Cols).Slice(0, neurons, neurons, neurons+dimension)
	gradients := product(dense.NoTrans, dense.NoTrans, reshape(o.gains.Data, neurons), drive)
	bySample := reshape(gradients.Data, len(p.scale)*dimension)
	centre := unitsOf(bySample)
	for j := range centre.deviation {
		centre.deviation[j] = 1 / p.scale[j/dimension]
	}
	centre.standardise(bySample)
	return gradients
}
