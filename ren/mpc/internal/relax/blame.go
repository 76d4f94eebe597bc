package relax

import (
	"maps"
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
)

// Split is a place to divide a tube: entry Entry of the point of a stage, at a value.
// Stage is negative if there is none.
type Split struct {
	Stage, Entry int
	At           float64
}

// require adds a constraint whose rows belong to the given loose neurons. Its
// multipliers count towards their prices.
func (b *block) require(name string, rows modeling.Constraint, owners ...int) {
	b.model.Require(name, rows)
	b.own(name, owners)
}

// own notes the loose neurons that the latest rows of a name belong to.
func (b *block) own(name string, owners []int) {
	for _, e := range owners {
		b.owners[name] = append(b.owners[name], &b.prices[e])
	}
}

// Blame returns the mean points of the last solution of a moment relaxation, and
// the split that it is likely to suffer from most. That is across the entry whose
// spread moves the neurons that have the dearest constraints.
func (r *Relaxation) Blame() (means dense.Matrix, split Split) {
	const leastPart = 0.3 // of the interval, on either side
	for _, name := range slices.Sorted(maps.Keys(r.owners)) {
		for i, multiplier := range r.solution.Dual(name) {
			*r.owners[name][i] += math.Abs(multiplier)
		}
	}
	ns := r.Problem.NS()
	means, split = dense.New(len(r.blocks), ns), Split{Stage: -1}
	worst := 0.0
	for k, b := range r.blocks {
		point := affine(b.point, b.w.Vec)
		copy(means.Row(k), r.solution.Vec(point))
		squares := r.solution.Vec(b.w.Times(point, point))
		for j, mean := range means.Row(k) {
			deviation, blame := math.Sqrt(max(squares[j]-mean*mean, 0)), 0.0
			for e, i := range b.section.Form.Loose {
				share := math.Abs(b.section.Form.V.At(i, 1+j)) * deviation / b.section.V.Radius(i)
				blame += b.prices[e] * share * share
			}
			if box := b.section.S; blame > worst && box.Lo[j] < box.Hi[j] {
				margin := leastPart * 2 * box.Radius(j)
				worst, split = blame, Split{k, j, min(max(mean, box.Lo[j]+margin), box.Hi[j]-margin)}
			}
		}
	}
	return means, split
}
