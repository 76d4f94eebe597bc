package lipschitz

import (
	"context"
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
)

// greedy chooses the multipliers of one layer after another, each from the matrix
// R whose range holds that layer's arguments.
func (c chain) greedy(choose func(k int, reach dense.Matrix) ([]float64, error)) (candidate, error) {
	f, t := c.start(searching), make(multipliers, len(c.hidden()))
	for k := range c.hidden() {
		reach, ok := f.reach(nil)
		if !ok {
			return candidate{bound: math.Inf(1)}, nil
		}
		chosen, err := choose(k, reach)
		if err != nil {
			return candidate{}, err
		}
		t[k] = chosen
		if c.shallow() {
			return candidate{t: t, bound: c.bound(t)}, nil
		}
		f, ok = f.past(chosen)
		if !ok {
			return candidate{bound: math.Inf(1)}, nil
		}
	}
	return candidate{t: t, bound: f.bound()}, nil
}

// fast is ECLipsE-Fast, for any slopes.
func (c chain) fast() candidate {
	found, _ := c.greedy(func(k int, reach dense.Matrix) ([]float64, error) { return c.uniform(k, reach), nil })
	return found
}

// uniform returns the multipliers of layer k, equal but for the radii of their
// slopes, that give the smallest ball around the layer's values.
func (c chain) uniform(k int, reach dense.Matrix) []float64 {
	l, weighted := c.layers[k], clone(reach)
	for i := range weighted.Rows {
		slope := max(l.steepest(i), l.radius(i)*(1+1e-6)) // symmetric slopes would be on the boundary
		dense.Scale(math.Sqrt(slope), weighted.Row(i))
	}
	square, t := max(c.squaredNorm(weighted), negligible*negligible), make([]float64, l.w.Rows)
	for i := range t {
		t[i] = 1 / (l.radius(i) * square)
	}
	return t
}

// eclipse is ECLipsE: each layer's multipliers are the best for the network that
// ends with the next matrix.
func (s *search) eclipse(ctx context.Context, c chain) (candidate, error) {
	bySolver := false
	best, err := c.greedy(func(k int, reach dense.Matrix) ([]float64, error) {
		pair := c
		pair.layers = []layer{c.layers[k].with(ball.From(reach.Dense())), linearLayer(c.layers[k+1].weights)}
		found, err := s.optimal(ctx, pair.narrowed(), false)
		if err != nil || math.IsInf(found.bound, 1) {
			return c.uniform(k, reach), err
		}
		bySolver = bySolver || found.bySolver
		return found.t.tilted(1e-6)[0], nil // the optimum can leave the next front singular
	})
	best.bySolver = bySolver
	return best, err
}
