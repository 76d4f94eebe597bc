package ipm

import (
	"math"
	"slices"

	"github.com/reins/reins/internal/ldl"
)

// kktPattern collects the structure of K: the positions of w, then any that
// the cones add.
type kktPattern struct {
	ldl.Pattern
	values []float64 // one per entry; those of P and A never change
}

func newKKTPattern(p *problem) *kktPattern {
	n, entries := len(p.q), len(p.p.Value)+len(p.a.Value)
	k := &kktPattern{values: make([]float64, 0, entries)}
	k.N = n + len(p.b)
	k.Negative = append(make([]bool, n, k.N), slices.Repeat([]bool{true}, len(p.b))...)
	k.Rows, k.Cols = make([]int32, 0, entries), make([]int32, 0, entries)
	for j := range n {
		rows, values := p.p.Column(j)
		for e, i := range rows {
			k.addEntry(int(i), j, values[e])
		}
		rows, values = p.a.Column(j)
		for e, i := range rows {
			k.addEntry(n+int(i), j, values[e])
		}
	}
	return k
}

func (k *kktPattern) addEntry(i, j int, value float64) {
	k.Rows, k.Cols, k.values = append(k.Rows, int32(i)), append(k.Cols, int32(j)), append(k.values, value)
}

// addColumn adds an index joined to the given rows. It returns that index, and
// the position of its first entry.
func (k *kktPattern) addColumn(rows span, negative bool) (index, entries int) {
	index, entries = k.N, len(k.values)
	k.N, k.Negative = k.N+1, append(k.Negative, negative)
	for i := rows.from; i < rows.to; i++ {
		k.addEntry(index, i, 0)
	}
	return index, entries
}

func (k *kktPattern) addClique(members []int32) int {
	k.Cliques = append(k.Cliques, members)
	return len(k.Cliques) - 1
}

// analysis is a pattern with its ordering and storage, which a session keeps.
type analysis struct {
	pattern  ldl.Pattern
	symbolic *ldl.Symbolic
	factor   *ldl.Factor // nil until needed
}

// update analyses p unless that was the last pattern too.
func (a *analysis) update(p ldl.Pattern) {
	last := a.pattern
	if a.symbolic == nil || !slices.Equal(p.Negative, last.Negative) || !slices.Equal(p.Rows, last.Rows) ||
		!slices.Equal(p.Cols, last.Cols) || !slices.EqualFunc(p.Cliques, last.Cliques, slices.Equal) {
		*a = analysis{pattern: p, symbolic: ldl.Analyze(p)}
	}
}

// kkt is the factorisation of K, regularised so that any order of pivots works.
// Refinement against the true equations removes the error that this leaves.
type kkt struct {
	*kktPattern
	factor   *ldl.Factor
	diagonal []float64 // what the cones add there

	relative                      float64
	inClique                      []bool
	assembled, floor, replacement []float64
	padded                        [2][]float64
}

func newKKT(pattern *kktPattern, a *analysis) *kkt {
	if a.factor == nil {
		a.factor = a.symbolic.New()
	}
	zeros := func() []float64 { return make([]float64, pattern.N) }
	k := &kkt{
		relative: tune("REL", 1e-15), kktPattern: pattern, factor: a.factor, inClique: make([]bool, pattern.N),
		diagonal: zeros(), assembled: zeros(), floor: zeros(), replacement: zeros(), padded: [2][]float64{zeros(), zeros()},
	}
	for _, members := range pattern.Cliques {
		for _, i := range members {
			k.inClique[i] = true
		}
	}
	return k
}

// reset empties K for the cones to fill.
func (k *kkt) reset() {
	k.factor.Reset()
	clear(k.diagonal)
}

// factorize adds the rest of K and factorises it.
func (k *kkt) factorize() int {
	k.factor.AddEntries(k.values)
	k.factor.Diagonal(k.assembled)
	abs, rel, rep, repRel := tune("ABS", 1e-9), k.relative, tune("REP", 1e-6), tune("RR", 1)
	for i, assembled := range k.assembled {
		size := math.Abs(assembled + k.diagonal[i])
		shift := rel * size
		k.replacement[i] = repRel * size
		if !k.inClique[i] || size == 0 {
			shift += abs
			k.replacement[i] += rep
		}
		if k.floor[i] = shift / 4; k.Negative[i] {
			shift = -shift
		}
		k.diagonal[i] += shift
	}
	k.factor.AddDiagonal(k.diagonal)
	replaced := k.factor.Factorize(k.floor, k.replacement)
	if replaced > 0 {
		k.relative = min(k.relative*tune("RU", 10), tune("RX", 1e-12))
	}
	return replaced
}

// solve sets u = K⁻¹·u, on the positions of w.
func (k *kkt) solve(u []float64) {
	k.factor.Solve(k.pad(0, u))
	copy(u, k.padded[0])
}

func (k *kkt) solvePair(u, v []float64) {
	k.factor.SolvePair(k.pad(0, u), k.pad(1, v))
	copy(u, k.padded[0])
	copy(v, k.padded[1])
}

func (k *kkt) pad(slot int, u []float64) []float64 {
	clear(k.padded[slot][copy(k.padded[slot], u):])
	return k.padded[slot]
}
