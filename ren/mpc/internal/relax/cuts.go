package relax

import (
	"cmp"
	"slices"

	"github.com/reins/reins/modeling"
)

// kinks holds the nonnegative factors p and q of a block's ReLUs.
type kinks struct {
	w       modeling.Lifted
	factors modeling.Vec
}

// AddCuts requires the products of two factors, of different neurons, that the
// last solution makes most negative to be nonnegative. It returns how many it added.
func (r *Relaxation) AddCuts() (added int) {
	const worthAdding = 1e-4
	type pair struct {
		a, b    int
		product float64
	}
	r.compiled = nil
	for _, block := range r.kinks {
		products := r.solution.Sym(block.w.Outer(block.factors))
		var violated []pair
		for a := range block.factors.Len() {
			for b := range a {
				if products.At(a, b) < -worthAdding {
					violated = append(violated, pair{a, b, products.At(a, b)})
				}
			}
		}
		slices.SortStableFunc(violated, func(x, y pair) int { return cmp.Compare(x.product, y.product) })
		var first, second []int
		for _, cut := range violated[:min(len(violated), block.factors.Len())] {
			first, second = append(first, cut.a), append(second, cut.b)
		}
		if added += len(first); len(first) > 0 {
			r.model.Require("products", block.w.Times(block.factors.Pick(first...), block.factors.Pick(second...)).Nonneg())
		}
	}
	return added
}
