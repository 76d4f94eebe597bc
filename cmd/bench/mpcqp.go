package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/problemfile"
)

// An mpcShape sizes a tracking problem with dense dynamics and limits on every
// state and input. With neurons, each stage also has the rows z ≥ 0 and z ≥ v
// of a relaxed ReLU layer.
type mpcShape struct{ states, inputs, neurons, horizon int }

func (s mpcShape) String() string {
	return fmt.Sprintf("mpc_x%d_u%d_z%d_t%d", s.states, s.inputs, s.neurons, s.horizon)
}

func runMPCQP(b *bench) error {
	race := b.newClarabelRace()
	for _, shape := range []mpcShape{
		{2, 1, 0, 10}, {4, 1, 0, 20}, {8, 2, 0, 200}, {12, 4, 0, 30}, {30, 10, 0, 50},
		{2, 1, 8, 20}, {2, 1, 16, 20}, {4, 1, 32, 20}, {4, 1, 64, 50},
	} {
		if !b.selected(shape.String()) {
			continue
		}
		path := b.scratchPath(shape.String() + ".qps")
		if err := problemfile.Write(path, shape.problem(rand.New(rand.NewPCG(1, 2)))); err != nil {
			return err
		}
		if err := race.add(shape.String(), path, nil); err != nil {
			return err
		}
	}
	race.report()
	return nil
}

// gaussian returns a random matrix whose rows have about that norm.
func gaussian(rng *rand.Rand, rows, cols int, norm float64) *mat.Dense {
	a := mat.NewDense(rows, cols, nil)
	a.Apply(func(_, _ int, _ float64) float64 { return norm / math.Sqrt(float64(cols)) * rng.NormFloat64() }, a)
	return a
}

// problem draws the QP. Its variables are (x, u, z) for each stage, and then the last state.
func (s mpcShape) problem(rng *rand.Rand) *conic.Problem {
	stage := s.states + s.inputs + s.neurons
	n := s.horizon*stage + s.states
	p := &conic.Problem{Q: make([]float64, n)}
	var entries, costs []conic.Entry
	// row adds: sign·(variable) + coefficients·(the stage from first) ≤ or = bound.
	row := func(variable int, sign float64, first int, coefficients []float64, bound float64) {
		i := int32(len(p.B))
		entries = append(entries, conic.Entry{Row: i, Col: int32(variable), Value: sign})
		for k, c := range coefficients {
			entries = append(entries, conic.Entry{Row: i, Col: int32(first + k), Value: c})
		}
		p.B = append(p.B, bound)
	}

	dynamics := gaussian(rng, s.states, stage, 0.1)
	for i := range s.states {
		dynamics.Set(i, i, dynamics.At(i, i)+0.9)
		row(i, 1, 0, nil, 2*rng.Float64()-1)
	}
	for t := range s.horizon {
		for i := range s.states {
			row((t+1)*stage+i, -1, t*stage, dynamics.RawRowView(i), 0)
		}
	}
	p.Cones.Zero = len(p.B)

	layer := gaussian(rng, stage, stage, 0.5) // its last rows give v
	for j := range n {
		weight, limit := 10.0, 5.0
		switch k := j % stage; {
		case k >= s.states+s.inputs:
			row(j, -1, 0, nil, 0)
			row(j, -1, j-k, layer.RawRowView(k), 0.1)
			continue
		case k >= s.states:
			weight, limit = 0.1, 0.5
		default:
			p.Q[j] = -weight * math.Sin(float64(k+1))
		}
		costs = append(costs, conic.Entry{Row: int32(j), Col: int32(j), Value: weight})
		row(j, 1, 0, nil, limit)
		row(j, -1, 0, nil, limit)
	}
	p.Cones.Nonneg = len(p.B) - p.Cones.Zero
	p.P, p.A = conic.NewColumns(n, n, costs), conic.NewColumns(len(p.B), n, entries)
	return p
}
