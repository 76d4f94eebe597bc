// Lyapunov finds a function x'Px that shows x⁺ = Ax to decay like 0.9ᵏ.
package main

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/modeling"
)

func main() {
	A, rho := mat.NewDense(2, 2, []float64{0.5, 1, 0, 0.8}), 0.9

	m := modeling.New()
	P := m.Symmetric("P", 2)
	m.Require("storage", P.Geq(modeling.Identity(2)))
	m.Require("decay", P.Congruence(A).Leq(P.Scale(rho*rho)))
	m.Minimize(P.Trace())

	ctx := context.Background()
	session, err := ipm.Backend{}.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	sol, err := m.Solve(ctx, session)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s\n%.2f\n", sol.Status, mat.Formatted(sol.Sym(P)))
}
