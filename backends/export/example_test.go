package export_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/export"
	"github.com/reins/reins/modeling"
)

func solve(m *modeling.Model, backend backends.Backend) *modeling.Solution {
	ctx := context.Background()
	session, err := backend.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	sol, err := m.Solve(ctx, session)
	if err != nil {
		log.Fatal(err)
	}
	return sol
}

// Export a model, and later answer it with the solution that CSDP wrote.
func Example() {
	directory, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(directory)

	m := modeling.New()
	chairs, tables := m.Scalar("chairs"), m.Scalar("tables")
	m.Require("wood", chairs.Add(tables.Scale(3)).AtMost(90))
	m.Require("labour", chairs.Scale(2).Add(tables).AtMost(80))
	m.Require("signs", chairs.Nonneg(), tables.Nonneg())
	m.Maximize(chairs.Scale(30), tables.Scale(40))

	sol := solve(m, export.Backend{Directory: directory})
	fmt.Println(sol.Status, filepath.Base(sol.Result.Files[0]))

	// Elsewhere: csdp problem.dat-s problem.sol
	sol = solve(m, export.Import{File: "testdata/problem.sol"})
	fmt.Printf("%s: %.0f chairs and %.0f tables\n", sol.Status, sol.Value(chairs), sol.Value(tables))
	// Output:
	// exported problem.dat-s
	// optimal: 30 chairs and 20 tables
}
