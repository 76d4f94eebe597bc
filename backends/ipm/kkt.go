package ipm

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/ldl"
)

// regularization is what is added to each diagonal entry of K, away from zero.
// The relative part covers the rounding in a Schur matrix. The absolute part
// makes any order of pivots stable where the two signs meet, and an index that
// meets only its own sign does without it.
type regularization struct{ absolute, relative float64 }

var (
	initial   = regularization{absolute: 1e-9, relative: 4e-15}
	strongest = regularization{absolute: 1e-4, relative: 1e-7}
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
	exposed    []float64 // 1 at an index that needs the absolute part, else 0
	units      []float64 // of the absolute part, by index
	indefinite bool      // whether the two signs meet at all
	adjusted   bool      // whether the absolute part has changed in this iteration

	added, assembled, floor, replacement, work []float64
}

func newKKT(on dense.Runner, pattern *kktPattern, a *analysis) *kkt {
	if a.factor == nil {
		a.factor = a.symbolic.New()
	}
	a.factor.RunOn(on)
	zeros := func() []float64 { return make([]float64, pattern.N) }
	k := &kkt{
		kktPattern: pattern, factor: a.factor, diagonal: make([]float64, len(pattern.index)),
		strength: initial, exposed: filled(pattern.N, 1),
		units: zeros(), added: zeros(), assembled: zeros(), floor: zeros(), replacement: zeros(), work: zeros(),
	}
	for _, members := range pattern.Cliques {
		for _, i := range members {
			k.exposed[i] = 0
		}
	}
	for e, i := range pattern.Rows {
		if j := pattern.Cols[e]; pattern.Negative[i] != pattern.Negative[j] {
			k.exposed[i], k.exposed[j], k.indefinite = 1, 1, true
		}
	}
	return k
}

// measureUnits gives each index its own unit of regularisation: the size of its
// equation over that of its unknown. So the regularisation disturbs each equation
// in proportion, however unevenly the iterate has grown, and the units at the two
// ends of an entry still multiply to about its square.
func (k *kkt) measureUnits(at *iterate, headroom sides[float64]) {
	least := sides[float64]{at.tau / headroom.primal, at.tau / headroom.dual}
	if len(k.Cliques) == 0 { // w is all of the iterate, and a side may have shrunk as a whole
		const most = 1e-6
		least.primal = min(max(dense.MaxNorm(at.x()), most*at.tau), least.primal)
		least.dual = min(max(dense.MaxNorm(at.y()), most*at.tau), least.dual)
	}
	for i, position := range k.kept {
		equation, unknown := least.dual, least.primal
		if k.Negative[i] {
			equation, unknown = unknown, equation
		}
		k.units[i] = k.exposed[i] * max(at.activity[position], equation) / max(math.Abs(at.w[position]), unknown)
	}
}

// reset empties K for the cones to fill.
func (k *kkt) reset() {
	k.factor.Reset()
	clear(k.diagonal)
	copy(k.values[k.firstMixed:], k.unmixed)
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
		unit, sign := k.units[i], 1.0
		if k.Negative[i] {
			sign = -1
		}
		shift := k.strength.relative*size + k.strength.absolute*unit + leastPivot
		k.floor[i], k.replacement[i] = shift/4, size+unit+leastPivot
		k.added[i] += sign * shift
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

// solve sets u = K⁻¹·u, by position in w. It eliminates the bounds first. Since
// factorize, their entries of diagonal hold reciprocals.
func (k *kkt) solve(u []float64) {
	reduced := k.work
	k.mix(u)
	clear(reduced[len(k.kept):])
	for i, position := range k.kept {
		reduced[i] = u[position]
	}
	for _, b := range k.bounds {
		reduced[b.variable] -= b.coef * k.diagonal[b.row] * u[b.row]
	}

	k.factor.Solve(reduced)

	for i, position := range k.kept {
		u[position] = reduced[i]
	}
	for _, b := range k.bounds {
		u[b.row] = (u[b.row] - b.coef*u[b.variable]) * k.diagonal[b.row]
	}
	k.unmix(u)
}
