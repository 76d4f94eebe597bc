// Package families draws problems of kinds that SDPLIB lacks, at any
// size, for tests and benchmarks: large and sparse, or with many constraints.
package families

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
)

// entry returns the term that puts value at (i, j) and (j, i) of a matrix.
func entry(matrix, i, j int, value float64) conic.Term {
	if i != j {
		value *= 2
	}
	return conic.Term{Index: int32(matrix), A: int32(min(i, j)), B: int32(max(i, j)), Coef: value}
}

// eachPair visits i ≤ j below n.
func eachPair(n int, visit func(i, j int)) {
	for i := range n {
		for j := i; j < n; j++ {
			visit(i, j)
		}
	}
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Network relaxes the maximum cut of a graph as sparse as a power grid: a tree of
// near neighbours, and some loops. It has at least 20 nodes.
func Network(seed uint64, nodes int) *conic.Problem {
	const longestBranch, longestLoop = 6, 12
	rng, b := rand.New(rand.NewPCG(seed, 0)), conic.Block{Order: nodes}
	joined := map[[2]int]bool{}
	join := func(i, j int) {
		if !joined[[2]int{i, j}] {
			joined[[2]int{i, j}] = true
			weight := float64(2*rng.IntN(2)-1) / 4
			b.Const = append(b.Const, entry(0, i, j, weight), entry(0, i, i, -weight), entry(0, j, j, -weight))
		}
	}
	for i := 1; i < nodes; i++ {
		join(max(0, i-1-rng.IntN(longestBranch)), i)
	}
	for _, k := range rng.Perm(nodes - longestLoop - 1)[:nodes/3] {
		i := k + longestLoop + 1
		join(i-2-rng.IntN(longestLoop-1), i)
	}
	b.Const = conic.Merge(b.Const)
	for i := range nodes {
		b.Terms = append(b.Terms, entry(i, i, i, 1))
	}
	return &conic.Problem{Q: slices.Repeat([]float64{1}, nodes), LMIs: []conic.Block{b}}
}

// Chain seeks a block-diagonal Lyapunov function for a row of coupled
// subsystems of order 5: the least trace of P ⪰ 0 with A'P + PA ⪯ -I.
func Chain(seed uint64, subsystems int) *conic.Problem {
	const size, damping, within, between = 5, 2, 0.3, 0.12
	rng, n := rand.New(rand.NewPCG(seed, 0)), subsystems*size
	p := &conic.Problem{LMIs: make([]conic.Block, 1+subsystems)}
	decay := &p.LMIs[0]
	decay.Order = n
	for i := range n {
		decay.Const = append(decay.Const, entry(0, i, i, -1))
	}
	for k := range subsystems {
		first, from, to := k*size, max(k-1, 0)*size, min(k+2, subsystems)*size
		a := dense.New(size, to-from) // the subsystem's rows of A
		for i := range size {
			for j := from; j < to; j++ {
				spread := between + (within-between)*indicator(j/size == k)
				a.Set(i, j-from, spread*rng.NormFloat64()-damping*indicator(j == first+i))
			}
		}
		storage := &p.LMIs[1+k]
		storage.Order = size
		eachPair(size, func(i, j int) {
			variable := len(p.Q)
			p.Q, storage.Terms = append(p.Q, indicator(i == j)), append(storage.Terms, entry(variable, i, j, 1))
			var terms []conic.Term
			for _, at := range slices.Compact([][2]int{{i, j}, {j, i}}) {
				for col, v := range a.Row(at[1]) {
					terms = append(terms, conic.Term{Index: int32(variable), A: int32(first + at[0]), B: int32(from + col), Coef: -2 * v})
				}
			}
			decay.Terms = append(decay.Terms, conic.Merge(terms)...)
		})
	}
	return p
}

// Quartic is the moment relaxation of a random quartic in the given number of variables.
func Quartic(seed uint64, variables int) *conic.Problem {
	rng, p := rand.New(rand.NewPCG(seed, 0)), &conic.Problem{}
	// A monomial lists its variables, from 1, with 0 for a missing factor.
	var basis [][2]int
	eachPair(variables+1, func(i, j int) { basis = append(basis, [2]int{i, j}) })
	b, moments := conic.Block{Order: len(basis), Const: []conic.Term{entry(0, 0, 0, 1)}}, map[[4]int]int{}
	eachPair(len(basis), func(i, j int) {
		if j == 0 {
			return
		}
		monomial := [4]int{basis[i][0], basis[i][1], basis[j][0], basis[j][1]}
		slices.Sort(monomial[:])
		if _, known := moments[monomial]; !known {
			moments[monomial] = len(p.Q)
			cost := indicator(monomial[0] == monomial[3])
			if monomial[0] == 0 {
				cost = rng.NormFloat64() / float64(variables)
			}
			p.Q = append(p.Q, cost)
		}
		b.Terms = append(b.Terms, entry(moments[monomial], i, j, 1))
	})
	slices.SortStableFunc(b.Terms, func(s, t conic.Term) int { return int(s.Index - t.Index) })
	p.LMIs = []conic.Block{b}
	return p
}

// Theta is the Lovász number of a random graph.
func Theta(seed uint64, nodes, edges int) *conic.Problem {
	b := conic.Block{Order: nodes}
	var pairs [][2]int
	eachPair(nodes, func(i, j int) {
		b.Const = append(b.Const, entry(0, i, j, -1))
		if i == j {
			b.Terms = append(b.Terms, entry(0, i, i, 1))
		} else {
			pairs = append(pairs, [2]int{i, j})
		}
	})
	for k, pair := range rand.New(rand.NewPCG(seed, 0)).Perm(len(pairs))[:edges] {
		b.Terms = append(b.Terms, entry(1+k, pairs[pair][0], pairs[pair][1], 0.5))
	}
	return &conic.Problem{Q: append([]float64{1}, make([]float64, edges)...), LMIs: []conic.Block{b}}
}

// Completion finds the matrix of least nuclear norm that agrees with a quarter of
// one of rank 3. As in textbooks, every unknown entry of one LMI is a variable.
func Completion(seed uint64, order int) *conic.Problem {
	const rank, seen = 3, 0.25
	rng, factors := rand.New(rand.NewPCG(seed, 0)), dense.New(2*order, rank)
	for k := range factors.Data {
		factors.Data[k] = rng.NormFloat64()
	}
	p, b := &conic.Problem{}, conic.Block{Order: 2 * order}
	eachPair(b.Order, func(i, j int) {
		if i < order && order <= j && rng.Float64() < seen {
			b.Const = append(b.Const, entry(0, i, j, dense.Dot(factors.Row(i), factors.Row(j))))
			return
		}
		b.Terms, p.Q = append(b.Terms, entry(len(p.Q), i, j, 1)), append(p.Q, indicator(i == j)/2)
	})
	p.LMIs = []conic.Block{b}
	return p
}

// Spelling says how [Correlation] writes its model.
type Spelling struct {
	PSDVariable bool // the matrix is a PSD variable, and not a symmetric one in an LMI
	Squared     bool // the distance is squared, and so a quadratic cost and not a cone
}

// Correlation finds the correlation matrix nearest to a random symmetric one.
func Correlation(seed uint64, order int, spelling Spelling) *conic.Problem {
	rng, target := rand.New(rand.NewPCG(seed, 0)), mat.NewSymDense(order, nil)
	eachPair(order, func(i, j int) { target.SetSym(i, j, max(2*rng.Float64()-1, 2*indicator(i == j)-1)) })
	m := modeling.New()
	var x modeling.Sym
	if spelling.PSDVariable {
		x = m.PSD("X", order)
	} else {
		x = m.Symmetric("X", order)
		m.Require("semidefinite", x.PSD())
	}
	m.Require("diagonal", x.Diag().EqualTo(1))
	if difference := x.Sub(modeling.ConstSym(target)); spelling.Squared {
		m.Minimize(difference.SumSquares())
	} else {
		m.Minimize(difference.Frobenius())
	}
	return compile(m)
}

func compile(m *modeling.Model) *conic.Problem {
	compiled, err := m.Compile()
	if err != nil {
		panic(err) // the models of this package are valid at every size
	}
	return compiled.Problem
}

// Clusters relaxes the k-means problem for points in three overlapping clouds.
func Clusters(seed uint64, points int) *conic.Problem {
	const clouds, apart = 3, 3
	rng, places := rand.New(rand.NewPCG(seed, 0)), mat.NewDense(clouds, points, nil)
	places.Apply(func(axis, i int, _ float64) float64 { return rng.NormFloat64() + apart*indicator(i%clouds == axis) }, places)
	m := modeling.New()
	x := m.PSD("X", points)
	m.Require("partition", x.Triangle().Nonneg(), x.Mat().RowSums().EqualTo(1), x.Trace().EqualTo(clouds))
	m.Maximize(x.Congruence(places.T()).Trace())
	return compile(m)
}

// incidence returns a random connected graph, with a row for each edge.
func incidence(rng *rand.Rand, nodes, edges int) modeling.Sparse {
	var rows, cols []int
	for edge := range edges {
		from, step := edge%nodes, 1 // a ring comes first
		if edge >= nodes {
			step += rng.IntN(nodes - 1)
		}
		rows, cols = append(rows, edge, edge), append(cols, from, (from+step)%nodes)
	}
	return modeling.NewSparse(edges, nodes, rows, cols, slices.Repeat([]float64{1, -1}, edges))
}

// Mixing shares out weight among the edges of a graph, to make diffusion on it fastest.
func Mixing(seed uint64, nodes int) *conic.Problem {
	edges, m := incidence(rand.New(rand.NewPCG(seed, 0)), nodes, 8*nodes), modeling.New()
	weights, mean := m.Vector("w", 8*nodes), mat.NewDense(1, nodes, slices.Repeat([]float64{1}, nodes))
	m.Require("budget", weights.Nonneg(), weights.Sum().EqualTo(float64(nodes)))
	m.Maximize(modeling.Products(weights, edges, edges).Add(modeling.Gram(mean)).MinEigenvalue())
	return compile(m)
}

// Flow is a linear program: the cheapest flow along the arcs of a random network.
func Flow(seed uint64, arcs int) *conic.Problem {
	rng, m := rand.New(rand.NewPCG(seed, 0)), modeling.New()
	flow, someFlow, prices := m.Vector("flow", arcs), make([]float64, arcs), make([]float64, arcs)
	for arc := range arcs {
		someFlow[arc], prices[arc] = rng.Float64(), rng.Float64()
	}
	m.Require("balance", flow.Nonneg(), flow.Sub(modeling.ConstVec(someFlow)).Map(incidence(rng, arcs/5, arcs).T()).Zero())
	m.Minimize(flow.Dot(prices))
	return compile(m)
}

// Rescaled returns a problem with LMIs and nothing else in other units: its
// variables and the rows of its blocks are in turn smaller by factor, the same,
// and larger. The optimal value does not change.
func Rescaled(p *conic.Problem, factor float64) *conic.Problem {
	unit := func(i int32) float64 { return math.Pow(factor, float64(i%3-1)) }
	scaled := &conic.Problem{}
	for j, q := range p.Q {
		scaled.Q = append(scaled.Q, q*unit(int32(j)))
	}
	for _, b := range p.Flatten().LMIs {
		for k, t := range b.Const {
			b.Const[k].Coef *= math.Sqrt(unit(t.A) * unit(t.B))
		}
		for k, t := range b.Terms {
			b.Terms[k].Coef *= math.Sqrt(unit(t.A)*unit(t.B)) * unit(t.Index)
		}
		scaled.LMIs = append(scaled.LMIs, b)
	}
	return scaled
}
