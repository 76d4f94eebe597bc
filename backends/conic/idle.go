package conic

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/disjoint"
)

// Two opposite inequalities, or a free variable written as a difference, give a ray that
// meets its constraints and costs nothing. Any multiple of that can be added to a false
// ray, until its violations are lost in the rounding of the sum. So a ray is
// believed only without such idle parts.

// unseen is the share of a row's activity below which a term could hide in its error.
const unseen = 1000 * rounding

// cancelOpposites takes from the multipliers of opposite inequalities what they have in common.
func (p *Problem) cancelOpposites(y []float64) {
	hashes, latest := p.rowHashes(), map[int64]int{}
	for i := p.Cones.Zero; i < p.Cones.Zero+p.Cones.Nonneg; i++ {
		if y[i] <= 0 {
			continue
		}
		if opposite, found := latest[-hashes[i]]; found {
			common := min(y[i], y[opposite])
			y[i], y[opposite] = y[i]-common, y[opposite]-common
		}
		latest[hashes[i]] = i
	}
}

// rowHashes returns a hash of each row, which changes sign with the row.
func (p *Problem) rowHashes() []int64 {
	type entry struct {
		place [3]int
		size  float64
	}
	hashes, seed := make([]int64, len(p.B)), maphash.MakeSeed()
	add := func(row int, place [3]int, v float64) {
		hashes[row] += int64(cmp.Compare(v, 0)) * int64(maphash.Comparable(seed, entry{place, math.Abs(v)}))
	}
	const constants, variables = -2, -1 // the places before those of the blocks
	for i, b := range p.B {
		add(i, [3]int{constants}, b)
	}
	eachEntry(&p.A, func(i, j int, v float64) { add(i, [3]int{variables, j}, v) })
	for k, b := range p.PSD {
		for _, t := range b.Terms {
			add(int(t.Index), [3]int{k, int(t.A), int(t.B)}, t.Coef)
		}
	}
	return hashes
}

// parts groups the weights, and after them the matrices and the rows, by the terms that
// can be seen in a row.
func (r *candidate) parts(s *side) disjoint.Sets {
	firstRow := len(r.weights) + len(s.blocks)
	parts := disjoint.New(firstRow + len(s.units))
	joinIfSeen := func(member, row int, size float64) {
		if math.Abs(size) > unseen*s.rows.activity[row] {
			parts.Join(int32(member), int32(firstRow+row))
		}
	}
	s.eachCoefficient(func(i, j int, v float64) { joinIfSeen(j, i, v*r.weights[j]) })
	for k, b := range s.blocks {
		for _, t := range b.Terms {
			joinIfSeen(len(r.weights)+k, int(t.Index), t.Coef*s.lengths[k][t.A]*s.lengths[k][t.B])
		}
	}
	for _, in := range s.inequalities {
		for _, t := range in.Terms {
			parts.Join(t.Index, in.Terms[0].Index)
		}
	}
	firstInCones := 0
	if r.claim == Unbounded {
		firstInCones = firstRow
	}
	for one := range r.problem.Cones.each() {
		for i := one.from + 1; i < one.to; i++ {
			parts.Join(int32(firstInCones+i), int32(firstInCones+one.from))
		}
	}
	return parts
}

// dropIdle keeps the part of r that descends most, which must be a ray by itself, and sets
// the others to zero. It reports whether there was any.
func (r *candidate) dropIdle(s *side) (dropped bool) {
	parts, prices := r.parts(s), r.problem.B
	if r.claim == Unbounded {
		prices = r.problem.Q
	}
	partOf := func(member int) int { return int(parts.Find(int32(member))) }
	costs := make([]float64, len(parts))
	for j, w := range r.weights {
		costs[partOf(j)] += prices[j] * w
	}
	for k, cost := range s.blockCosts {
		costs[partOf(len(r.weights)+k)] += cost
	}
	steepest := floats.MinIdx(costs)
	idle := func(member int) bool { return partOf(member) != steepest }
	for j, w := range r.weights {
		if w != 0 && idle(j) {
			r.weights[j], dropped = 0, true
		}
	}
	for k, b := range s.blocks {
		if partialAt(r.partials, k) == nil && dense.MaxNorm(s.lengths[k]) > 0 && idle(len(r.weights)+k) {
			r.matrices = slices.Clone(r.matrices)
			r.matrices[k], dropped = mat.NewSymDense(b.Order, nil), true
		}
	}
	return dropped
}

// exposedError returns the error of r, given its measurement. If that would pass, it
// is the error without the idle parts, and they are dropped.
func (r *candidate) exposedError(s *side) (*side, float64) {
	err := s.rayError()
	for err <= CertificateTolerance && r.dropIdle(s) {
		s = r.measure()
		err = s.rayError()
	}
	return s, err
}
