package ldl

import (
	"math"
	"math/rand/v2"

	"github.com/reins/reins/internal/dense"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

func interval(lo, hi int) []int32 {
	var s []int32
	for i := lo; i < hi; i++ {
		s = append(s, int32(i))
	}
	return s
}

func (p *Pattern) connect(i, j int) {
	p.Rows, p.Cols = append(p.Rows, int32(i)), append(p.Cols, int32(j))
}

func randomGraph(rng *rand.Rand, n, edges int) Pattern {
	p := Pattern{N: n}
	for range edges {
		p.connect(rng.IntN(n), rng.IntN(n))
	}
	return p
}

func torus(rows, cols int) Pattern {
	p := Pattern{N: rows * cols}
	for i := range rows {
		for j := range cols {
			p.connect(i*cols+j, i*cols+(j+1)%cols)
			p.connect(i*cols+j, (i+1)%rows*cols+j)
		}
	}
	return p
}

func chain(cliques, size, overlap int) Pattern {
	p := Pattern{N: cliques*(size-overlap) + overlap}
	for c := range cliques {
		p.Cliques = append(p.Cliques, interval(c*(size-overlap), c*(size-overlap)+size))
	}
	return p
}

// arrow has cliques that share the first indices.
func arrow(cliques, own, shared int) Pattern {
	p := Pattern{N: shared + cliques*own}
	for c := range cliques {
		p.Cliques = append(p.Cliques, append(interval(0, shared), interval(shared+c*own, shared+(c+1)*own)...))
	}
	return p
}

// control is the KKT pattern of a linear-quadratic control problem with bounds on every variable.
func control(horizon, states, inputs int) Pattern {
	stage := states + inputs
	n := horizon * stage
	p := Pattern{N: n}
	for t := range horizon {
		for i := range states {
			p.connect(p.N, t*stage+inputs+i)
			for j := max(0, t*stage-states); j < t*stage+inputs; j++ {
				p.connect(p.N, j)
			}
			p.N++
		}
	}
	for j := range 2 * n {
		p.connect(p.N, j/2)
		p.N++
	}
	p.Negative = make([]bool, p.N)
	for i := n; i < p.N; i++ {
		p.Negative[i] = true
	}
	return p
}

// bipartite joins each of many rows to most of a few columns.
func bipartite(rng *rand.Rand, rows, cols int) Pattern {
	p := Pattern{N: rows + cols}
	for i := range rows {
		for j := range cols {
			if rng.IntN(8) > 0 {
				p.connect(cols+i, j)
			}
		}
	}
	return p
}

// mixture has entries, shuffled cliques, full rows and pivots of both signs.
func mixture(rng *rand.Rand, n int) Pattern {
	p := randomGraph(rng, n, rng.IntN(3*n))
	for range rng.IntN(6) {
		var members []int32
		for _, i := range rng.Perm(n)[:rng.IntN(n/2+2)] {
			members = append(members, int32(i))
		}
		p.Cliques = append(p.Cliques, members)
	}
	for range rng.IntN(3) {
		full := rng.IntN(n)
		for j := range n {
			p.connect(full, j)
		}
	}
	p.Negative = make([]bool, n)
	for i := range p.Negative {
		p.Negative[i] = rng.IntN(2) == 0
	}
	return p
}

// sample is a random matrix on a pattern whose dominant diagonal has the pattern's signs.
type sample struct {
	Pattern
	entries  []float64
	cliques  []dense.Matrix
	diagonal []float64
}

func newSample(rng *rand.Rand, p Pattern) sample {
	m := sample{Pattern: p, diagonal: make([]float64, p.N)}
	for range p.Rows {
		m.entries = append(m.entries, rng.NormFloat64())
	}
	for _, members := range p.Cliques {
		m.cliques = append(m.cliques, randomMatrix(rng, len(members), len(members)))
	}
	sums := make([]float64, p.N)
	m.each(func(i, j int32, v float64) {
		sums[i] += math.Abs(v)
		sums[j] += math.Abs(v)
	})
	for i, sum := range sums {
		m.diagonal[i] = sum + 0.1
		if p.Negative != nil && p.Negative[i] {
			m.diagonal[i] *= -1
		}
	}
	return m
}

func randomMatrix(rng *rand.Rand, rows, cols int) dense.Matrix {
	a := dense.New(rows, cols)
	for k := range a.Data {
		a.Data[k] = 2*rng.Float64() - 1
	}
	return a
}

// each visits the terms of one triangle.
func (m sample) each(visit func(i, j int32, v float64)) {
	for k, v := range m.entries {
		visit(m.Rows[k], m.Cols[k], v)
	}
	for c, members := range m.Cliques {
		for a, i := range members {
			for b := a; b < len(members); b++ {
				visit(i, members[b], m.cliques[c].At(a, b))
			}
		}
	}
	for i, v := range m.diagonal {
		visit(int32(i), int32(i), v)
	}
}

func (m sample) assemble(f *Factor) {
	f.Reset()
	f.AddEntries(m.entries)
	f.AddDiagonal(m.diagonal)
	for c, values := range m.cliques {
		for i := range values.Rows {
			f.AddCliqueRow(c, i, values.Row(i)[i:])
		}
	}
}

func (m sample) times(x []float64) []float64 {
	y := make([]float64, m.N)
	m.each(func(i, j int32, v float64) {
		y[i] += v * x[j]
		if i != j {
			y[j] += v * x[i]
		}
	})
	return y
}
