package conic

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/ldl"
)

// SparseRoot is [SquareRoot] by a sparse factorization, which has no limit on
// size and keeps L sparse. That cannot choose its pivots by size, so a singular
// matrix that it fails to reproduce goes to SquareRoot after all.
func SparseRoot(lower *Columns) (Columns, error) {
	const (
		negligiblePivot = 1e-12 // beside a unit diagonal
		droppedPivot    = 1e100 // replaces such a one, so that its column changes no other
	)
	n := lower.Cols()
	if len(lower.Value) == 0 {
		return Columns{Rows: n}, nil
	}
	size := make([]float64, n)
	entries := lower.Entries()
	for _, e := range entries {
		if e.Row == e.Col {
			size[e.Row] = math.Sqrt(e.Value)
		}
	}
	unit := *lower
	unit.Value = make([]float64, len(entries))
	pattern := ldl.Pattern{N: n, Rows: lower.Index, Cols: make([]int32, len(entries))}
	for k, e := range entries {
		pattern.Cols[k] = e.Col
		if e.Value != 0 {
			unit.Value[k] = e.Value / size[e.Row] / size[e.Col]
		}
	}
	factor := ldl.Analyze(pattern).New()
	factor.AddEntries(unit.Value)
	factor.Factorize(slices.Repeat([]float64{negligiblePivot}, n), slices.Repeat([]float64{droppedPivot}, n))

	entries = entries[:0]
	rank, kept := 0, false
	factor.EachRootEntry(func(row, column int32, value float64) {
		if row == column {
			kept = value < 2 // no true pivot is above 1
			if kept {
				rank++
			}
		}
		if kept {
			entries = append(entries, Entry{Row: row, Col: int32(rank - 1), Value: value})
		}
	})
	root := NewColumns(n, rank, entries)
	if !isRoot(&root, &unit) {
		return SquareRoot(lower)
	}
	for k, i := range root.Index {
		root.Value[k] *= size[i]
	}
	return root, nil
}

// isRoot compares LL' with a matrix of unit diagonal, on a random vector.
func isRoot(root, lower *Columns) bool {
	const allowedError = 1e-11
	random := rand.New(rand.NewPCG(1, 1))
	x, difference, inner := make([]float64, root.Rows), make([]float64, root.Rows), make([]float64, root.Cols())
	for i := range x {
		x[i] = random.NormFloat64()
	}
	root.AddMulTrans(inner, x)
	dense.Scale(-1, inner)
	root.AddMul(difference, inner)
	lower.AddMulSym(difference, x)
	return dense.MaxNorm(difference) <= allowedError
}
