package train

import (
	"context"
	"math/rand/v2"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/param"
)

// pilot fits a small smooth model to a one-step problem, and returns its
// derivative in (x, u) at some of the samples: a row for each, holding a matrix
// with a row for each target. It returns the model's loss too.
func (t *trainer) pilot(ctx context.Context) (slopes dense.Matrix, loss float64) {
	const samples, neurons, steps = 800, 12, 12
	k := kind{t.class(t.layout, ren.Activation{Kind: ren.Tanh}, nil), plainPrior("", 1, 1)}
	k.class.Neurons, k.class.Structure = neurons, param.Explicit
	p := t.problem.subset(samples)
	pilot := startAt(ctx, k, t.linear.withNeurons(k, rand.New(rand.NewPCG(t.Seed, 0))), p)
	pilot.advance(ctx, steps, steps, nil)

	o, e := pilot.objective(ctx, p), pilot.run(ctx)
	if e.failed() {
		return dense.Matrix{}, 0
	}
	o.linearise(&e)
	slopes = dense.New(p.target.Rows, p.target.Cols*t.linear.visited.Cols)
	o.differentiateResults(slopes, e.weights)
	return slopes, pilot.score.loss
}

// clearGrowth is the growth in a step, as a logarithm, above which a plant is clearly unstable.
const clearGrowth = 0.01

// expansive reports whether the dynamics are clearly unstable at a good share of
// the pilot's samples, which no nonexpansive model could follow.
func (l linearModel) expansive(slopes dense.Matrix) bool {
	const checked = 100
	unstable := 0
	for i := range checked {
		local := linearModel{weights: reshape(slopes.Row(i*slopes.Rows/checked), l.visited.Cols), change: l.change}
		if local.growth() > clearGrowth {
			unstable++
		}
	}
	return unstable > checked/5
}

// bendsOf overwrites the pilot's slopes with their departures from the mean, and
// returns them as directions in (x, u), one per row.
//
// A neuron that starts along them is of use at once. That matters most to a ReLU,
// which turns slowly because only the samples near its kink feel it turn.
func bendsOf(slopes dense.Matrix, scale []float64) dense.Matrix {
	dimension, centre := slopes.Cols/len(scale), unitsOf(slopes)
	for j := range centre.deviation {
		centre.deviation[j] = 1 / scale[j/dimension]
	}
	centre.standardise(slopes)
	return reshape(slopes.Data, dimension)
}
