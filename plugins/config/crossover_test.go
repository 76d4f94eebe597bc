package config

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/clp"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
)

// pattern gives the rows of a column of A, among those of a problem with n variables.
type pattern func(random *rand.Rand, column, n int) (rows []int)

var patterns = map[string]pattern{
	// Stages of 20 variables that meet their own 10 rows and the next stage's, as in MPC.
	"staircase": func(_ *rand.Rand, column, n int) (rows []int) {
		for i := column / 20 * 10; i < min(column/20*10+20, n/2); i += 1 + column%2 {
			rows = append(rows, i)
		}
		return rows
	},
	// Arcs between random nodes, ten to a node.
	"network": func(random *rand.Rand, _, n int) []int { return []int{random.IntN(n / 10), random.IntN(n / 10)} },
	// Arcs from each node of a square grid to its four neighbours.
	"grid": func(_ *rand.Rand, column, n int) []int {
		node, nodes, side := column/4, n/4, int(math.Sqrt(float64(n/4)))
		return []int{node, (node + nodes + []int{1, -1, side, -side}[column%4]) % nodes}
	},
	// As few rows as the random network, with more entries in each column.
	"wide": func(random *rand.Rand, _, n int) []int {
		return []int{random.IntN(n / 10), random.IntN(n / 10), random.IntN(n / 10), random.IntN(n / 10)}
	},
	// No structure, so the factors fill in.
	"scattered": func(random *rand.Rand, _, n int) []int {
		return []int{random.IntN(n / 2), random.IntN(n / 2), random.IntN(n / 2), random.IntN(n / 2)}
	},
}

// standardForm draws Ax = b, x ≥ 0 with a positive cost and an interior point.
func standardForm(n int, rowsOf pattern, class conic.Class) *conic.Problem {
	random := rand.New(rand.NewPCG(1, 1))
	var a, hessian []conic.Entry
	p, interior := &conic.Problem{Cones: conic.Cones{Nonneg: n}}, make([]float64, n)
	for j := range n {
		for k, i := range rowsOf(random, j, n) {
			a = append(a, conic.Entry{Row: int32(i), Col: int32(j), Value: float64(1-k%2*2) * (0.5 + random.Float64())})
			p.Cones.Zero = max(p.Cones.Zero, i+1)
		}
		p.Q, interior[j] = append(p.Q, random.Float64()), random.Float64()
	}
	p.B = make([]float64, p.Cones.Rows())
	for _, e := range a {
		p.B[e.Row] += e.Value * interior[e.Col]
	}
	for j := range int32(n) {
		a = append(a, conic.Entry{Row: int32(p.Cones.Zero) + j, Col: j, Value: -1})
		hessian = append(hessian, conic.Entry{Row: j, Col: j, Value: 1})
	}
	if p.A = conic.NewColumns(len(p.B), n, a); class == conic.QP {
		p.P = conic.NewColumns(n, n, hessian)
	}
	return p
}

// BenchmarkCrossover is the measurement behind the default routes: a checked
// solve in a new session, in this process.
func BenchmarkCrossover(b *testing.B) {
	for _, class := range []conic.Class{conic.LP, conic.QP} {
		for _, name := range slices.Sorted(maps.Keys(patterns)) {
			sizes := []int{200, 1000, 5000}
			if class == conic.LP && (name == "network" || name == "grid") {
				sizes = append(sizes, 25_000)
			}
			for _, n := range sizes {
				p := standardForm(n, patterns[name], class)
				for _, named := range []backends.Named{{Name: "native", Backend: ipm.Backend{}}, {Name: "clp", Backend: clp.Backend{}}} {
					b.Run(fmt.Sprintf("%s/%s/%d/%s", class, name, n, named.Name), func(b *testing.B) { timeSolve(b, named.Backend, p) })
				}
			}
		}
	}
}

func timeSolve(b *testing.B, backend backends.Backend, p *conic.Problem) {
	for b.Loop() {
		session, err := backend.Open(b.Context())
		if err != nil {
			b.Skip(err)
		}
		result, err := backends.Solve(b.Context(), session, p, backends.Options{})
		if err != nil {
			b.Fatal(err)
		}
		if result.Status != conic.Optimal {
			b.Fatalf("%s: %s", result.Status, result.Reason)
		}
		_ = session.Close()
	}
}
