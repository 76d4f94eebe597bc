package backends_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/export"
	"github.com/reins/reins/backends/ipm"
)

// leastAbove is the problem: minimise x subject to x ≥ 3.
func leastAbove() *conic.Problem {
	return &conic.Problem{
		Q: []float64{1},
		A: conic.NewColumns(1, 1, []conic.Entry{{Value: -1}}), B: []float64{-3}, Cones: conic.Cones{Nonneg: 1},
	}
}

func ExampleRouter() {
	ctx, p := context.Background(), leastAbove()

	router := &backends.Router{Routes: []backends.Route{
		{Min: backends.Size{Block: 3000}, To: backends.Named{Name: "export", Backend: export.Backend{}}},
		{Class: conic.LP, To: backends.Named{Name: "csdp", Backend: export.CSDP{Path: "not-installed"}}},
		{To: backends.Named{Name: "native", Backend: ipm.Backend{}}},
	}}
	session, err := router.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	result, err := backends.Solve(ctx, session, p, backends.Options{})
	if err := errors.Join(err, session.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s at %.4f by %s, after %s\n", result.Status, result.Objective, result.Backend, result.Fallbacks[0].Backend)
	// Output: optimal at 3.0000 by native, after csdp
}

func ExampleCrossCheck() {
	comparison, err := backends.CrossCheck(context.Background(), leastAbove(), backends.Options{},
		backends.Named{Name: "tight", Backend: ipm.Backend{}},
		backends.Named{Name: "loose", Backend: ipm.Backend{}, Defaults: backends.Options{Tolerance: 1e-5}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comparison.Agree)
	// Output: true
}
