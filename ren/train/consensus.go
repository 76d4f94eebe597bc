package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren"
)

// tied returns the candidates that validate about as well as the first, which is the best.
func tied(field []*candidate) []*candidate {
	const tolerance = 1.3
	best := field[0].rank()
	return slices.DeleteFunc(field, func(c *candidate) bool { return c.rank() > tolerance*best })
}

// consensus returns the candidate that agrees most with the others on inputs that
// none has seen. A short record leaves many models that validate alike but part
// ways beyond it, each in its own direction; the central one errs least.
func consensus(field []*candidate) *candidate {
	if len(field) < 3 {
		return field[0]
	}
	responses := make([][]float64, len(field))
	for i, c := range field {
		responses[i] = c.probe()
	}
	central, least := field[0], math.Inf(1)
	for i, c := range field {
		var distances []float64
		for _, other := range responses {
			if responses[i] != nil && other != nil {
				distances = append(distances, floats.Distance(responses[i], other, 2))
			}
		}
		// The farthest quarter is left out, so that a wild model has no vote.
		slices.Sort(distances)
		if sum := floats.Sum(distances[:len(distances)-len(distances)/4]); responses[i] != nil && sum < least {
			central, least = c, sum
		}
	}
	return central
}

// probe returns the outputs of the best model when each segment's inputs are
// played backwards and a quarter larger, or nil if it diverges.
func (c *candidate) probe() []float64 {
	const enlargement = 1.25
	p, e, nx := c.problem, ren.NewEvaluator(c.model()), c.class.States
	y, u := dense.New(p.u.Rows, c.class.Outputs), make([]float64, p.u.Cols)
	for i, s := range p.spans {
		x := slices.Clone(c.best[c.free.Len()+i*nx:][:nx])
		for k := s.to - 1; k >= s.from; k-- {
			if e.Step(x, x, floats.ScaleTo(u, enlargement, p.u.Row(k))) != nil {
				return nil
			}
			e.Output(y.Row(k))
		}
	}
	return y.Data
}
