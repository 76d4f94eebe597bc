package sdpa

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/reins/reins/backends/conic"
)

// MaxCoupled is the largest number of variables that a quadratic cost may tie
// together, directly or through others. They are factored as a dense matrix.
const MaxCoupled = 10_000

// squaresPerCone trades the number of added variables against the order of the
// added blocks.
const squaresPerCone = 16

// linearCost returns p with its quadratic cost moved into second-order cones.
// With P = LL', each group w of entries of L'x gets a variable t that bounds
// ½|w|², by (t+½, t-½, w) in a cone. The new variables and rows come last.
func linearCost(p *conic.Problem) (*conic.Problem, error) {
	if len(p.P.Value) == 0 {
		return p, nil
	}
	factor, err := squareRoot(&p.P)
	if err != nil {
		return nil, err
	}
	linear := *p
	linear.P = conic.Columns{}
	linear.Q, linear.B, linear.Cones.SOC = slices.Clone(p.Q), slices.Clone(p.B), slices.Clone(p.Cones.SOC)
	entries := p.A.Entries()
	for first := 0; first < factor.Cols(); first += squaresPerCone {
		t, row := int32(len(linear.Q)), int32(len(linear.B))
		entries = append(entries, conic.Entry{Row: row, Col: t, Value: -1}, conic.Entry{Row: row + 1, Col: t, Value: -1})
		linear.Q, linear.B = append(linear.Q, 1), append(linear.B, 0.5, -0.5)
		for j := first; j < min(first+squaresPerCone, factor.Cols()); j++ {
			variables, values := factor.Column(j)
			for k, v := range variables {
				entries = append(entries, conic.Entry{Row: int32(len(linear.B)), Col: v, Value: -values[k]})
			}
			linear.B = append(linear.B, 0)
		}
		linear.Cones.SOC = append(linear.Cones.SOC, len(linear.B)-int(row))
	}
	linear.A = conic.NewColumns(len(linear.B), len(linear.Q), entries)
	return &linear, nil
}

// squareRoot returns an L of full column rank with LL' = P, given the lower
// triangle of the semidefinite P.
func squareRoot(lower *conic.Columns) (conic.Columns, error) {
	var entries []conic.Entry
	columns := int32(0)
	place := make([]int, lower.Cols())
	for _, members := range coupled(lower) {
		n := len(members)
		if n > MaxCoupled {
			return conic.Columns{}, fmt.Errorf("the quadratic cost couples %d variables, and the limit for SDPA is %d; write MPS", n, MaxCoupled)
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
		_, rank, _ := lapack64.Pstrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: a}, order, cancellation, make([]float64, 2*n))
		for r := range rank {
			for k := r; k < n; k++ {
				if v := a[r*n+k]; v != 0 {
					entries = append(entries, conic.Entry{Row: members[order[k]], Col: columns, Value: v * scale[order[k]]})
				}
			}
			columns++
		}
	}
	return conic.NewColumns(lower.Cols(), int(columns), entries), nil
}

// coupled returns the connected components of a symmetric matrix, each sorted.
func coupled(lower *conic.Columns) (components [][]int32) {
	upper := lower.Transpose()
	seen := make([]bool, lower.Cols())
	for j := range seen {
		if seen[j] {
			continue
		}
		seen[j] = true
		members := []int32{int32(j)}
		for k := 0; k < len(members); k++ {
			for _, half := range []*conic.Columns{lower, &upper} {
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
