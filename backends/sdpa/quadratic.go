package sdpa

import (
	"fmt"
	"slices"

	"github.com/reins/reins/backends/conic"
)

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
	// A solution of an earlier export is read against this very root.
	factor, err := conic.DenseRoot(&p.P)
	if err != nil {
		return nil, fmt.Errorf("SDPA needs the square root of the cost, so write MPS: %w", err)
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
