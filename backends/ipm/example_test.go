package ipm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
)

// The largest eigenvalue of C = [2 1; 1 2] is the least x with xI - C ⪰ 0.
func Example() {
	p := &conic.Problem{Q: []float64{1}, LMIs: []conic.Block{{
		Order: 2,
		Const: []conic.Term{{A: 0, B: 0, Coef: -2}, {A: 0, B: 1, Coef: -2}, {A: 1, B: 1, Coef: -2}},
		Terms: []conic.Term{{A: 0, B: 0, Coef: 1}, {A: 1, B: 1, Coef: 1}},
	}}}
	ctx := context.Background()
	session, err := ipm.Backend{}.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	result, err := backends.Solve(ctx, session, p, backends.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %.4f\n", result.Status, result.Objective)
	// Output: optimal 3.0000
}
