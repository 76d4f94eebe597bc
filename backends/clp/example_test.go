//go:build clp

package clp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/clp"
	"github.com/reins/reins/backends/problemfile"
)

func Example() {
	p, err := problemfile.Read("../../testdata/problems/workshop.mps")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	session, err := clp.Backend{}.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	result, err := backends.Solve(ctx, session, p, backends.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %.0f at %.0f\n", result.Status, p.Shown(result.Objective), result.X)
	// Output: optimal: 1600 at [30 20]
}
