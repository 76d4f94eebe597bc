package conic

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// MaxCoupled is the largest number of variables that [SquareRoot] lets a matrix
// tie together, directly or through others. They are factored as a dense matrix.
const MaxCoupled = 10_000

// rankTolerance is the size, beside a unit diagonal, of a pivot that is rounding error.
const rankTolerance = 1e-12

// SquareRoot returns an L of full column rank with LL' = P, given the lower
// triangle of the semidefinite P.
func SquareRoot(lower *Columns) (Columns, error) {
	var entries []Entry
	columns := int32(0)
	place := make([]int, lower.Cols())
	for _, members := range coupled(lower) {
		n := len(members)
		if n > MaxCoupled {
			return Columns{}, fmt.Errorf("it couples %d variables, and the limit is %d", n, MaxCoupled)
		}
		// A unit diagonal makes the rank independent of the variables' units.
		scale, a := make([]float64, n), make([]float64, n*n)
		for k, j := range members {
			place[j], scale[k] = k, 1
			if rows, values := lower.Column(int(j)); len(rows) > 0 && rows[0] == j && values[0] > 0 {
				scale[k] = math.Sqrt(values[0])
			}
		}
		for k, j := range members {
			rows, values := lower.Column(int(j))
			for e, i := range rows {
				a[k*n+place[i]] = values[e] / scale[k] / scale[place[i]]
			}
		}
		order := make([]int, n)
		_, rank, _ := lapack64.Pstrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: a}, order, rankTolerance, make([]float64, 2*n))
		for r := range rank {
			for k := r; k < n; k++ {
				if v := a[r*n+k]; v != 0 {
					entries = append(entries, Entry{Row: members[order[k]], Col: columns, Value: v * scale[order[k]]})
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
