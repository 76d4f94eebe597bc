package conic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/reins/reins/internal/dense"
)

// maxCoupled is the largest number of variables that are factored as one dense matrix.
const maxCoupled = 10_000

// SquareRoot returns a sparse L of full column rank with LL' = P, given the lower
// triangle of P. It fails unless P [IsConvex].
//
// A sparse factorization cannot choose its pivots by size. A singular P that it
// fails to reproduce is factored densely, and may tie together 10,000 variables at most.
func SquareRoot(lower *Columns) (Columns, error) {
	const (
		negligiblePivot = 1e-12 // beside a unit diagonal
		droppedPivot    = 1e100 // replaces such a one, so that its column changes no other
	)
	n := lower.Cols()
	if len(lower.Value) == 0 {
		return Columns{Rows: n}, nil
	}
	if !IsConvex(lower) {
		return Columns{}, ErrNotConvex
	}
	diagonal, _ := discs(lower)
	entries := lower.Entries()
	unit := *lower
	unit.Value = make([]float64, len(entries))
	for k, e := range entries {
		if e.Value != 0 {
			unit.Value[k] = e.Value / math.Sqrt(diagonal[e.Row]) / math.Sqrt(diagonal[e.Col])
		}
	}
	factor := assemble(&unit)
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
		return DenseRoot(lower)
	}
	for k, i := range root.Index {
		root.Value[k] *= math.Sqrt(diagonal[i])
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

// DenseRoot is [SquareRoot] by a dense factorization with pivoting, of each group
// of coupled variables.
func DenseRoot(lower *Columns) (Columns, error) {
	if !IsConvex(lower) {
		return Columns{}, ErrNotConvex
	}
	var entries []Entry
	columns := int32(0)
	place := make([]int, lower.Cols())
	for _, members := range coupled(lower) {
		n := len(members)
		if n > maxCoupled {
			return Columns{}, fmt.Errorf("it couples %d variables, and the limit is %d", n, maxCoupled)
		}
		for k, j := range members {
			place[j] = k
		}
		upper := dense.New(n, n)
		for k, j := range members {
			rows, values := lower.Column(int(j))
			for e, i := range rows {
				upper.Set(k, place[i], values[e])
			}
		}
		root, _ := dense.SquareRoot(upper)
		for r := range root.Rows {
			for k, v := range root.Row(r) {
				if v != 0 {
					entries = append(entries, Entry{Row: members[k], Col: columns, Value: v})
				}
			}
			columns++
		}
	}
	return NewColumns(lower.Cols(), int(columns), entries), nil
}

// coupled returns the connected components of a symmetric matrix, each sorted.
func coupled(lower *Columns) (components [][]int32) {
	upper := lower.Transpose()
	seen := make([]bool, lower.Cols())
	for j := range seen {
		if seen[j] {
			continue
		}
		seen[j] = true
		members := []int32{int32(j)}
		for k := 0; k < len(members); k++ {
			for _, half := range []*Columns{lower, &upper} {
				neighbours, _ := half.Column(int(members[k]))
				for _, i := range neighbours {
					if !seen[i] {
						seen[i], members = true, append(members, i)
					}
				}
			}
		}
		slices.Sort(members)
		components = append(components, members)
	}
	return components
}
