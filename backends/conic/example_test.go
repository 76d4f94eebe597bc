package conic_test

import (
	"fmt"

	"github.com/reins/reins/backends/conic"
)

// Check believes the numbers and not the claim.
func ExampleCheck() {
	// Minimise x subject to x ≥ 1, which is b - Ax ≥ 0 with A = b = -1.
	p := &conic.Problem{
		Q:     []float64{1},
		A:     conic.NewColumns(1, 1, []conic.Entry{{Row: 0, Col: 0, Value: -1}}),
		B:     []float64{-1},
		Cones: conic.Cones{Nonneg: 1},
	}
	for _, x := range []float64{1, 2} {
		claim := &conic.Solution{Claim: conic.Optimal, X: []float64{x}, Y: []float64{1}}
		report := conic.Check(p, claim, 0)
		fmt.Printf("x = %v: %s, gap %.0f\n", x, report.Status, report.Gap)
	}
	// Output:
	// x = 1: optimal, gap 0
	// x = 2: unknown, gap 1
}
