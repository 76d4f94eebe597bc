package ipm

import (
	"math"

	"github.com/reins/reins/internal/ldl"
)

// regularization is what is added to each diagonal entry of K, away from zero.
// The relative part covers the rounding in a Schur matrix. The absolute part
// makes any order of pivots stable where the two signs meet, and an index that
// meets only its own sign does without it.
type regularization struct{ absolute, relative float64 }

var (
	initial   = regularization{absolute: 1e-9, relative: 4e-15}
	strongest = regularization{absolute: 1e-4, relative: 1e-11}
)

const (
	weakestAbsolute = 1e-15
	leastPivot      = 1e-100 // of an index with nothing on it
)

// kkt is the regularised factorisation of K. Refinement against the true
// equations removes the error that the regularisation leaves.
type kkt struct {
	*kktPattern
	factor   *ldl.Factor
	diagonal []float64 // what the cones add there, by position in w

	strength   regularization
	units      []float64 // of the absolute regularisation, by index
	indefinite bool      // whether the two signs meet at all
	adjusted   bool      // whether the absolute part has changed in this iteration

	added, assembled, floor, replacement []float64
	work                                 [2][]float64
}

func newKKT(pattern *kktPattern, a *analysis, headroom sides[float64]) *kkt {
	if a.factor == nil {
		a.factor = a.symbolic.New()
	}
	zeros := func() []float64 { return make([]float64, pattern.N) }
	k := &kkt{
		kktPattern: pattern, factor: a.factor, diagonal: make([]float64, len(pattern.index)),
		strength: initial, units: filled(pattern.N, 1),
		added: zeros(), assembled: zeros(), floor: zeros(), replacement: zeros(), work: [2][]float64{zeros(), zeros()},
	}
	for _, members := range pattern.Cliques {
		for _, i := range members {
			k.units[i] = 0
		}
	}
	for e, i := range pattern.Rows {
		if j := pattern.Cols[e]; pattern.Negative[i] != pattern.Negative[j] {
			k.units[i], k.units[j], k.indefinite = 1, 1, true
		}
	}
	// The solution's own scale lies below that of the start by the headroom.
	ratio := headroom.primal / headroom.dual
	for i, negative := range pattern.Negative {
		if negative {
			k.units[i] /= ratio
		} else {
			k.units[i] *= ratio
		}
	}
	return k
}

// reset empties K for the cones to fill.
func (k *kkt) reset() {
	k.factor.Reset()
	clear(k.diagonal)
}

// factorize adds the rest of K and factorises it. If rounding gives a pivot the
// wrong sign it asks for another try with stronger regularisation. At the
// strongest, such a pivot is replaced by a large one, which drops its direction.
func (k *kkt) factorize() (retry bool) {
	clear(k.added[len(k.kept):])
	for i, position := range k.kept {
		k.added[i] = k.diagonal[position]
	}
	for _, b := range k.bounds {
		k.diagonal[b.row] = 1 / k.diagonal[b.row]
		k.added[b.variable] -= b.coef * b.coef * k.diagonal[b.row]
	}
	k.factor.AddEntries(k.values)
	k.factor.Diagonal(k.assembled)
	for i, assembled := range k.assembled {
		size := math.Abs(assembled + k.added[i])
		shift := k.strength.relative*size + k.strength.absolute*k.units[i] + leastPivot
		k.floor[i], k.replacement[i] = shift/4, size+k.units[i]+leastPivot
		if k.Negative[i] {
			shift = -shift
		}
		k.added[i] += shift
	}
	k.factor.AddDiagonal(k.added)
	return k.factor.Factorize(k.floor, k.replacement) > 0 && k.strengthen()
}

// strengthen raises the regularisation, and reports whether it could.
func (k *kkt) strengthen() (raised bool) {
	if k.strength.relative < strongest.relative {
		k.strength.relative, raised = 10*k.strength.relative, true
	}
	if k.indefinite && k.strength.absolute < strongest.absolute {
		k.strength.absolute, k.adjusted, raised = 10*k.strength.absolute, true, true
	}
	return raised
}

// weaken lowers the absolute regularisation after refinement has failed to undo it.
func (k *kkt) weaken() {
	if !k.adjusted {
		k.strength.absolute, k.adjusted = max(k.strength.absolute/10, weakestAbsolute), true
	}
}

// solve sets u = K⁻¹·u, by position in w.
func (k *kkt) solve(u []float64) {
	k.factor.Solve(k.reduce(k.work[0], u))
	k.expand(u, k.work[0])
}

func (k *kkt) solvePair(u, v []float64) {
	k.factor.SolvePair(k.reduce(k.work[0], u), k.reduce(k.work[1], v))
	k.expand(u, k.work[0])
	k.expand(v, k.work[1])
}

// reduce eliminates the bounds from a right-hand side. Since factorize, their
// entries of diagonal hold reciprocals.
func (k *kkt) reduce(dst, u []float64) []float64 {
	clear(dst[len(k.kept):])
	for i, position := range k.kept {
		dst[i] = u[position]
	}
	for _, b := range k.bounds {
		dst[b.variable] -= b.coef * k.diagonal[b.row] * u[b.row]
	}
	return dst
}

func (k *kkt) expand(u, solution []float64) {
	for i, position := range k.kept {
		u[position] = solution[i]
	}
	for _, b := range k.bounds {
		u[b.row] = (u[b.row] - b.coef*u[b.variable]) * k.diagonal[b.row]
	}
}
