package relax

import (
	"cmp"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
)

// kinks holds the nonnegative factors p and q of a block's ReLUs.
type kinks struct {
	w       modeling.Lifted
	factors modeling.Vec
	rows    [][]float64 // the same, as coefficients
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
		n := len(block.rows[0])
		moments := dense.FromMat(r.solution.Sym(block.w.Matrix())).Slice(0, n, 0, n)
		mapped := make([]float64, n)
		var violated []pair
		for a, row := range block.rows {
			dense.MulVec(dense.NoTrans, 1, moments, row, 0, mapped)
			for b := range a {
				if product := dense.Dot(mapped, block.rows[b]); product < -worthAdding {
					violated = append(violated, pair{a, b, product})
				}
			}
		}
		slices.SortStableFunc(violated, func(x, y pair) int { return cmp.Compare(x.product, y.product) })
		var first, second []int
		for _, cut := range violated[:min(len(violated), len(block.rows))] {
			first, second = append(first, cut.a), append(second, cut.b)
		}
		if added += len(first); len(first) > 0 {
			r.model.Require("products", block.w.Times(block.factors.Pick(first...), block.factors.Pick(second...)).Nonneg())
		}
	}
	return added
}
