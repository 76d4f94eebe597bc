package lipschitz

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/modeling"
)

// optimal solves LipSDP, with a multiplier for each neuron or one for each layer.
func (s *search) optimal(ctx context.Context, c chain, byLayer bool) (candidate, error) {
	acceptableGap := 5e-5
	if c.narrow {
		acceptableGap = 2e-2 // most of a smaller gap is rounding, which a solver shares
	}
	if s.always {
		return s.solve(ctx, c, c.roughly(byLayer), byLayer)
	}
	climbed, floor := c.penalty(ctx, s.Log, byLayer)
	if climbed.bound <= (1+acceptableGap)*floor || math.IsInf(climbed.bound, 1) || ctx.Err() != nil {
		return climbed, nil
	}
	solved, err := s.solve(ctx, c, climbed, byLayer)
	if err != nil && ctx.Err() != nil {
		return climbed, nil
	}
	return climbed.better(solved), err
}

// climbBriefly returns an ascent that has reached about the right sizes.
func (c chain) climbBriefly(byLayer bool) *ascent {
	a := c.newAscent(8, byLayer)
	for range 6 {
		a.sweep()
	}
	return a
}

// roughly returns multipliers and a bound of about the optimal sizes.
func (c chain) roughly(byLayer bool) candidate {
	a := c.climbBriefly(byLayer)
	if t := a.multipliers(); c.admits(t) == nil {
		return candidate{t: t, bound: a.gain}
	}
	return c.fast()
}

// solve hands LipSDP to the session, in the units of a rough solution.
func (s *search) solve(ctx context.Context, c chain, units candidate, byLayer bool) (candidate, error) {
	if math.IsInf(units.bound, 1) {
		return units, nil
	}
	m, square, relative := c.model(units, byLayer)
	s.solved = true
	solution, err := s.Solve(ctx, m)
	if err != nil {
		return candidate{}, err
	}
	t := make(multipliers, len(relative))
	for k := range t {
		t[k] = solution.Vec(relative[k])
		for i, x := range t[k] {
			t[k][i] = max(x/solution.Value(square), 1e-12) * units.t[k][i]
		}
		if floats.HasNaN(t[k]) {
			return candidate{bound: math.Inf(1)}, nil
		}
	}
	found := c.repaired(t, 1e-8, (1+targetGap)*units.bound*math.Sqrt(solution.Value(square)))
	found.bySolver = true
	return found, nil
}

// model writes LipSDP in units that make rough multipliers and their bound 1, and
// with them the diagonal of the matrix. The weight of |x|² is the objective, and
// stands for the square of the bound.
func (c chain) model(units candidate, byLayer bool) (m *modeling.Model, square modeling.Scalar, t []modeling.Vec) {
	m = modeling.New()
	m.Name = "lipschitz"
	square = m.Scalar("square")
	order := c.inputs() + c.neurons()
	first, scale := 0, slices.Repeat([]float64{1}, c.inputs()) // of the layer's input
	arguments := func(l layer, unit func(i int) float64) *mat.Dense {
		v := mat.NewDense(l.w.Rows, order, nil)
		for i := range l.w.Rows {
			row := v.RawRowView(i)[first:][:l.w.Cols]
			floats.Scale(unit(i), floats.DivTo(row, l.w.Row(i), scale))
		}
		return v
	}
	form := modeling.Diagonal(modeling.Stack(square.Repeat(c.inputs()), modeling.Const(0).Repeat(c.neurons())))
	for k, l := range c.hidden() {
		next := make([]float64, l.w.Rows)
		for i := range next {
			next[i] = math.Sqrt(units.t[k][i])
		}
		v := arguments(l, func(i int) float64 { return next[i] })
		first, scale = first+l.w.Cols, next

		above, below := mat.DenseCopyOf(v), v // w - αv and βv - w
		shared := make([]int, l.w.Rows)
		for i := range shared {
			floats.Scale(-l.least[i], above.RawRowView(i))
			floats.Scale(l.greatest[i], below.RawRowView(i))
			above.Set(i, first+i, 1)
			below.Set(i, first+i, -1)
			if !byLayer {
				shared[i] = i / l.block
			}
		}
		free := m.Vector(fmt.Sprint("t", k+1), shared[len(shared)-1]+1)
		m.Require("multipliers", free.Nonneg())
		t = append(t, free.Pick(shared...))
		form = form.Sub(modeling.Products(t[k], above, below))
	}
	m.Require("gain", form.Geq(modeling.Gram(arguments(c.output(), func(int) float64 { return 1 / units.bound }))))
	m.Minimize(square)
	return m, square, t
}
