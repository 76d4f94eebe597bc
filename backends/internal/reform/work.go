package reform

import (
	"context"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/ldl"
)

// Work is counted in nanoseconds on one core of a recent desktop. These prices
// were fitted to the built-in solvers, and are right within a factor of two.
const (
	flopPrice   = 0.012 // one operation in a matrix product
	streamPrice = 0.08  // one operation in a vector kernel
	scalarPrice = 0.3   // one indexed multiply-add

	// interiorIterations is what an interior-point method usually takes.
	interiorIterations = 15
	// worthwhile is the share of the work that a rewriting must get below.
	worthwhile = 0.7
)

// load is the size of a block, or of some of its matrices.
type load struct{ order, unknowns, terms, constants int }

func (l load) plus(m load) load {
	return load{l.order + m.order, l.unknowns + m.unknowns, l.terms + m.terms, l.constants + m.constants}
}

// matrixWork is what one interior-point iteration spends on a block's own matrices.
func (l load) matrixWork() float64 {
	const perBlock, perRow, perEntry = 2500, 300, 10
	n, terms := float64(l.order), float64(l.terms)
	// Products with the slack are dense, or follow its sparse factor.
	products := min(15*flopPrice*n*n*n, flopPrice*n*n*n+20*streamPrice*n*(terms+float64(l.constants)))
	return perBlock + perRow*n + perEntry*(n*n+terms) + products
}

// schurWork is that of the rows of a Schur matrix for l's unknowns. Each meets
// half of them, and all those of later.
func (l load) schurWork(later load) float64 {
	n, m := float64(l.order), float64(l.unknowns)
	unknowns, terms := m/2+float64(later.unknowns), float64(l.terms)/2+float64(later.terms)
	factors, entries := min(float64(l.terms), m*n), min(terms, n*(n+1)/2)
	samples := min(scalarPrice*factors*entries, 2*flopPrice*max(factors, 6*m)*n*n+scalarPrice*m*entries)
	return samples + m*(streamPrice*terms+2*scalarPrice*unknowns)
}

// cliqueWork is one iteration's work on a block by itself, which leaves the
// given number of its unknowns for another block to eliminate.
func (l load) cliqueWork(passed int) float64 {
	m, rest := float64(l.unknowns), float64(passed)
	return l.matrixWork() + l.schurWork(load{}) + flopPrice*(m*m*m-rest*rest*rest)/3 + 6*scalarPrice*m*m
}

// blockWork is a block's share of an iteration, up to the assembly of its Schur
// matrix. Dense matrices come first there, so that the sparse ones do not meet them.
func blockWork(b *conic.Block) float64 {
	dense, sparse := load{order: b.Order}, load{order: b.Order}
	for terms := range conic.ByIndex(b.Terms) {
		if one := (load{unknowns: 1, terms: len(terms)}); len(terms) > b.Order {
			dense = dense.plus(one)
		} else {
			sparse = sparse.plus(one)
		}
	}
	all := load{order: b.Order, terms: len(b.Terms), constants: len(b.Const)}
	return all.matrixWork() + dense.schurWork(sparse) + sparse.schurWork(load{})
}

// interiorWork estimates the work of solving p by an interior-point method.
func interiorWork(ctx context.Context, p *conic.Problem) float64 {
	system, work := newSystem(p), 0.0
	for s := range side(2) {
		for _, b := range s.blocks(p) {
			var unknowns []int32
			for terms := range conic.ByIndex(b.Terms) {
				unknowns = append(unknowns, system.index(s, terms[0].Index))
			}
			system.Cliques = append(system.Cliques, unknowns)
			work += blockWork(&b)
		}
	}
	factor, solve := system.work(ctx)
	const solves = 4
	return interiorIterations * (work + factor + solves*solve)
}

// firstOrderWork estimates the work of preparing p for a splitting method, and
// of one of its iterations. The blocks of p have no extra atoms.
func firstOrderWork(ctx context.Context, p *conic.Problem) (setUp, iteration float64) {
	system := newSystem(p)
	for s := range side(2) {
		for _, b := range s.blocks(p) {
			// Unknowns are coupled through the entries that they share.
			system.addShared(s, &b)
			iteration += projectionWork(b.Order) + 4*scalarPrice*float64(len(b.Terms))
		}
	}
	const perEntry = 300
	setUp = perEntry * float64(len(system.Rows))
	factor, solve := system.work(ctx)
	return setUp + factor, iteration + solve
}

// projectionWork is that of an eigendecomposition, and of the passes over a
// block's entries that go with it.
func projectionWork(order int) float64 {
	const perBlock, perEntry = 500, 25
	n := float64(order)
	return perBlock + perEntry*n*n + 2.5*flopPrice*n*n*n
}

// system is the pattern of a solver's linear equations in x and y.
type system struct {
	ldl.Pattern
	variables int32
}

func newSystem(p *conic.Problem) *system {
	k := &system{Pattern: ldl.Pattern{N: len(p.Q) + len(p.B)}, variables: int32(len(p.Q))}
	entries := len(p.P.Value) + len(p.A.Value)
	k.Rows, k.Cols = make([]int32, 0, entries), make([]int32, 0, entries)
	for s, c := range [2]*conic.Columns{primal: &p.P, dual: &p.A} {
		for j := range c.Cols() {
			rows, _ := c.Column(j)
			for _, i := range rows {
				k.Rows, k.Cols = append(k.Rows, k.index(side(s), i)), append(k.Cols, int32(j))
			}
		}
	}
	return k
}

func (k *system) index(s side, unknown int32) int32 { return unknown + int32(s)*k.variables }

// addShared gives each entry of b that has several unknowns an index, joined to them.
func (k *system) addShared(s side, b *conic.Block) {
	sharing, indexOf := make(map[int]int32, min(len(b.Terms), triangle(b.Order))), map[int]int32{}
	for _, t := range b.Terms {
		sharing[entryOf(t)]++
	}
	for _, t := range b.Terms {
		entry := entryOf(t)
		if sharing[entry] == 1 {
			continue
		}
		if _, known := indexOf[entry]; !known {
			indexOf[entry] = int32(k.N)
			k.N++
		}
		k.Rows, k.Cols = append(k.Rows, indexOf[entry]), append(k.Cols, k.index(s, t.Index))
	}
}

// work returns the work of factoring the system, and of one solve. It uses the system up.
func (k *system) work(ctx context.Context) (factor, solve float64) {
	const perIndex, perLeaf = 10, 1.5 // the latter in nonzeros
	indices := float64(k.N)
	k.dropLeaves()
	nonzeros, flops := perLeaf*(indices-float64(k.N)), 0.0
	for _, node := range ldl.Eliminate(ctx, k.Pattern) {
		width := float64(len(node.Own))
		nonzeros += width * (width/2 + float64(len(node.Below)))
		flops += node.Flops()
	}
	return flopPrice*flops + 2*scalarPrice*nonzeros, perIndex*indices + scalarPrice*nonzeros
}

// dropLeaves removes the indices with at most one entry. They cause no fill, and
// are most of a model that gives each entry of a block a row.
func (k *system) dropLeaves() {
	place := make([]int32, k.N) // at first the number of entries, where a clique counts as two
	for _, indices := range slices.Concat(k.Cliques, k.Cliques, [][]int32{k.Rows, k.Cols}) {
		for _, i := range indices {
			place[i]++
		}
	}
	k.N = 0
	for i, entries := range place {
		place[i] = dropped
		if entries > 1 {
			place[i] = int32(k.N)
			k.N++
		}
	}
	rows, cols := k.Rows[:0], k.Cols[:0]
	for e, i := range k.Rows {
		if j := k.Cols[e]; place[i] != dropped && place[j] != dropped {
			rows, cols = append(rows, place[i]), append(cols, place[j])
		}
	}
	k.Rows, k.Cols = rows, cols
	for _, clique := range k.Cliques {
		for m, i := range clique {
			clique[m] = place[i]
		}
	}
}

// leastInteriorWork is a floor under [interiorWork] that needs no ordering: the unknowns
// of a block always make a dense Schur matrix.
func leastInteriorWork(p *conic.Problem) float64 {
	most := 0.0
	for _, b := range slices.Concat(p.LMIs, p.PSD) {
		most = max(most, float64(unknownsIn(&b)))
	}
	return interiorIterations * flopPrice * most * most * most / 3
}

func unknownsIn(b *conic.Block) (count int) {
	for range conic.ByIndex(b.Terms) {
		count++
	}
	return count
}
