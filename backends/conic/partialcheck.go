package conic

import (
	"math"

	"github.com/reins/reins/internal/ldl"
)

// This file is the check's work on large sparse blocks, in memory that grows with
// their cliques and not with the square of their order.

// eachProduct visits the products of an entry of one of t's atoms with an entry
// of the other. Half of value, times t.Coef, is in (i, j) and half in (j, i).
func (b *Block) eachProduct(t Term, visit func(i, j int32, value float64)) {
	if int(max(t.A, t.B)) < b.Order {
		visit(t.A, t.B, 1)
		return
	}
	entries := func(atom int32) ([]int32, []float64) {
		if int(atom) < b.Order {
			return []int32{atom}, []float64{1}
		}
		return b.Atoms.Column(int(atom) - b.Order)
	}
	rowsA, valuesA := entries(t.A)
	rowsB, valuesB := entries(t.B)
	for k, i := range rowsA {
		for l, j := range rowsB {
			visit(i, j, valuesA[k]*valuesB[l])
		}
	}
}

// inner returns the inner product of t's matrix with m, or NaN if that needs an
// entry that is not known.
func (m *Partial) inner(b *Block, t Term) float64 {
	sum := 0.0
	b.eachProduct(t, func(i, j int32, value float64) {
		entry, known := m.At(int(i), int(j))
		if !known {
			entry = math.NaN()
		}
		sum += value * entry
	})
	return t.Coef * sum
}

// covers reports whether m has the order of b, and every entry that b touches.
func (m *Partial) covers(b *Block) bool {
	if m.Order() != b.Order {
		return false
	}
	for _, terms := range [][]Term{b.Const, b.Terms} {
		for _, t := range terms {
			if math.IsNaN(m.inner(b, t)) {
				return false
			}
		}
	}
	return true
}

// isSparse reports whether the block's matrices have so few entries that a sparse
// factorisation is less work than a dense one.
func (b *Block) isSparse() bool {
	const leastOrder, operationsPerProduct = 200, 8000
	if b.Order < leastOrder {
		return false
	}
	n := float64(b.Order)
	return float64(b.FlatTerms(b.Const)+b.FlatTerms(b.Terms)) < min(n*n/4, n*n*n/operationsPerProduct)
}

// FlatTerms bounds how many terms some terms of b become when they are multiplied out.
func (b *Block) FlatTerms(terms []Term) (count int) {
	if b.Atoms.Cols() == 0 {
		return len(terms)
	}
	length := func(atom int32) int {
		if j := int(atom) - b.Order; j >= 0 {
			return int(b.Atoms.Start[j+1] - b.Atoms.Start[j])
		}
		return 1
	}
	for _, t := range terms {
		count += length(t.A) * length(t.B)
	}
	return count
}

// sparseDeficit is slackDeficit by a sparse factorisation.
func (w *workspace) sparseDeficit(b *Block, constant float64, weights, yardsticks []float64, first float64) float64 {
	pattern, diagonal := ldl.Pattern{N: b.Order}, make([]float64, b.Order)
	var values []float64
	places := map[uint64]int32{} // of the entries among values
	add := func(t Term, weight float64) {
		b.eachProduct(t, func(i, j int32, value float64) {
			if yardsticks[i] == 0 || yardsticks[j] == 0 {
				return
			}
			if i == j {
				diagonal[i] += weight * t.Coef * value
				return
			}
			key := uint64(max(i, j))<<32 | uint64(min(i, j))
			place, known := places[key]
			if !known {
				place, places[key] = int32(len(values)), int32(len(values))
				pattern.Rows, pattern.Cols, values = append(pattern.Rows, i), append(pattern.Cols, j), append(values, 0)
			}
			values[place] += weight * t.Coef * value / 2
		})
	}
	for _, t := range b.Const {
		add(t, constant)
	}
	for _, t := range b.Terms {
		add(t, weights[t.Index])
	}
	factor, shifted := ldl.Analyze(pattern).New(), make([]float64, b.Order)
	factor.RunOn(w.on)
	return w.leastShift(first, func(t float64) bool {
		for i, d := range diagonal {
			shifted[i] = withMargin(d, rounding) + t*yardsticks[i]
		}
		factor.Reset()
		factor.AddEntries(values)
		factor.AddDiagonal(shifted)
		return factor.Cholesky() && !w.on.Stopped()
	})
}
