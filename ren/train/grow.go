package train

import (
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/param"
)

// Steps move a kink only a little way, so a ReLU model keeps much of the layout
// that it starts with. This file lays the neurons out one at a time instead, each
// where the model so far errs most.

// firstNeurons is the size from which a model is grown.
const firstNeurons = 6

// growable reports whether a model like c can be grown. A guarantee ties all the
// weights together, and only a one-step error says where a neuron would help.
func (c *candidate) growable() bool {
	class := c.class
	return class.Activation.PiecewiseLinear() && class.Structure == param.Triangular && class.Guarantee == nil &&
		class.Neurons > firstNeurons && !c.problem.freeRun
}

// grow returns a model of the kind of rival that is grown from a few neurons, or
// rival if that is better or time is up.
func (t *trainer) grow(ctx context.Context, rival *candidate, plan schedule) *candidate {
	const greatestDamping = 1e-4 // a stall is over once there is a new neuron
	rng, k := rand.New(rand.NewPCG(t.Seed, 0)), rival.kind
	k.class.Neurons = firstNeurons
	c := startAt(ctx, k, t.linear.withNeurons(k, rng), t.problem)
	t.advance(ctx, c, 2*plan.growthSteps, plan.patience)
	for k.class.Neurons < t.neurons {
		e := c.run(ctx)
		if ctx.Err() != nil || e.score == failedScore() {
			return rival
		}
		k.class.Neurons++
		smaller := c
		c = startAt(ctx, k, t.withNewNeuron(smaller, e, rng), t.problem)
		c.damping, c.iterations = min(smaller.damping, greatestDamping), smaller.iterations
		steps := 1
		if n := k.class.Neurons; n == t.neurons || n%max(2, n/10) == 0 { // more rarely as steps get dearer
			steps = plan.growthSteps
		}
		t.advance(ctx, c, steps, plan.patience)
	}
	if rival.score.merit() < c.score.merit() {
		return rival
	}
	return c
}

// withNewNeuron returns the weights of e with one more neuron, which as yet feeds
// nothing. Of many proposals it is the one that explains most of the residual,
// beyond what the present neurons can.
func (t *trainer) withNewNeuron(c *candidate, e evaluation, rng *rand.Rand) []float64 {
	const (
		proposals, samples = 192, 2000
		ridge              = 1e-9
		leastVariance      = 1e-4 // a proposal with less of its own is nearly a copy
	)
	n := min(samples, e.features.Rows)
	w, features, residual := reshape(e.weights, e.features.Cols), rowRange(e.features, 0, n), rowRange(e.residual, 0, n)
	for k, held := range c.problem.heldOut[:n] {
		if held {
			clear(residual.Row(k))
		}
	}
	spread := unitsOf(product(dense.NoTrans, dense.Trans, features, rowRange(w, 0, c.class.Neurons))).deviation
	pool, places := dense.New(proposals, w.Cols), make([]int, proposals)
	for i := range places {
		row := pool.Row(i)
		if parents := i % 3; parents > 0 {
			places[i] = combine(row, w, spread, parents, rng)
		} else {
			t.linear.orient(row[len(spread):w.Cols-1], c.prior.spread, rng)
		}
		row[w.Cols-1] -= dense.Dot(row, features.Row(rng.IntN(n))) // the kink is at a sample
	}

	z := product(dense.NoTrans, dense.Trans, features, pool)
	c.class.Activation.Apply(z.Data, z.Data)
	dense.Gemm(dense.NoTrans, dense.Trans, -1, features, regress(z, features, ridge), 1, z)
	overlap, explained := product(dense.Trans, dense.NoTrans, z, residual), make([]float64, proposals)
	for i, d := range unitsOf(z).deviation {
		explained[i] = dense.Dot(overlap.Row(i), overlap.Row(i)) / (d*d + leastVariance)
	}
	best := floats.MaxIdx(explained)
	place := places[best]
	rows := reshape(slices.Insert(e.weights, place*w.Cols, pool.Row(best)...), w.Cols)
	return join(rows.Slice(0, rows.Rows, 0, place), dense.New(rows.Rows, 1), rows.Slice(0, rows.Rows, place, w.Cols)).Data
}

// combine adds to row the arguments v of some neurons, each over its spread and
// with a random sign, and returns the first place after them all. Half are folded
// to v - 2z = -|v|, on which one new neuron makes two kinks.
func combine(row []float64, w dense.Matrix, spread []float64, parents int, rng *rand.Rand) (place int) {
	const size = 0.7
	for range parents {
		i := rng.IntN(len(spread))
		factor := size * float64(2*rng.IntN(2)-1) / spread[i]
		dense.Axpy(factor, w.Row(i), row)
		row[i] -= 2 * factor * float64(rng.IntN(2))
		place = max(place, i+1)
	}
	return place
}
