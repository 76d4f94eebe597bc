package train

import (
	"context"
	"math"
	"slices"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/param"
)

// The filtered loss says little about a slow pole: a noisy log of a ball on a beam
// fits one at 1.03 about as well as one at 0.98. The first makes every long
// prediction blow up. So a model keeps an instability only if the data insists on it.

// steadied returns a linear candidate of the filtered loss or, if its free runs
// blow up, a contracting one that runs better and predicts nearly as well.
func (t *trainer) steadied(ctx context.Context, c *candidate) *candidate {
	const (
		blownUp   = 5   // times the deviation of the data
		tolerated = 1.1 // a factor on the filtered error
	)
	drift := c.freeRunError()
	if drift < blownUp {
		return c
	}
	start, fitted := draft{t.layout, c}.linearModel(), c.run(ctx).training
	p := *c.problem
	p.change = start.change
	best := c
	for _, rate := range []float64{0.999, 0.995, 0.99, 0.98, 0.97, 0.95} {
		// A guarantee leaves no neuron idle, but this prior makes it nearly so.
		k := kind{c.class, plainPrior(noPrior, 1e9, 1)}
		k.class.Structure, k.class.Guarantee = param.Triangular, param.Rate(rate)
		stable := startAt(ctx, k, start.tamed(math.Log(rate)).withNeurons(k, nil), &p)
		stable.advance(ctx, 2*linearSteps, 5, nil)
		loss := stable.score.training / fitted
		if !(loss <= tolerated) {
			break
		}
		if e := stable.freeRunError(); e < drift {
			stable.score.validation = loss * c.score.validation
			best, drift = stable, e
		}
		if drift <= 1 {
			break
		}
	}
	return best
}

// freeRunError returns the RMS error of a filtered candidate's runs without their correction.
func (c *candidate) freeRunError() float64 {
	m, p := c.model(), c.problem
	removeCorrection(m, c.class.StateInputs)
	e, y := ren.NewEvaluator(m), make([]float64, p.target.Cols)
	var squares, count float64
	for _, s := range p.spans {
		x := slices.Clone(c.states.Row(s.from))
		for k := s.from; k < s.to; k++ {
			if e.Step(x, x, p.u.Row(k)) != nil {
				return math.Inf(1)
			}
			e.Output(y)
			for j, trust := range p.trust.Row(k) {
				miss := y[j] - p.target.At(k, j)
				squares, count = squares+trust*miss*miss, count+trust
			}
		}
	}
	return math.Sqrt(squares / count)
}
