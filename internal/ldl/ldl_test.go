package ldl

import (
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/internal/parallel"
)

type shape struct {
	name string
	Pattern
}

func shapes() []shape {
	all := []shape{
		{"empty", Pattern{}},
		{"diagonal", Pattern{N: 5}},
		{"torus", torus(24, 30)},
		{"graph", randomGraph(seeded(1), 700, 3500)},
		{"chain", chain(8, 130, 40)},
		{"arrow", arrow(150, 3, 130)},
		{"dense", chain(1, 530, 0)},
		{"control", control(12, 9, 3)},
		{"bipartite", bipartite(seeded(1), 300, 60)},
	}
	for seed := range 60 {
		all = append(all, shape{fmt.Sprint("mixture", seed), mixture(seeded(uint64(seed)), 1+seed*seed/8)})
	}
	return all
}

func factored(t *testing.T, m sample) *Factor {
	t.Helper()
	f := Analyze(m.Pattern).New()
	for range 2 { // the second finds the storage used
		m.assemble(f)
		if !f.Cholesky() {
			t.Fatal("a pivot has the wrong sign")
		}
	}
	return f
}

func wantClose(t *testing.T, what string, got, want []float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, 1e-10) {
		t.Errorf("%s is off by %g", what, floats.Distance(got, want, math.Inf(1)))
	}
}

func column(a dense.Matrix, j int) []float64 {
	x := make([]float64, a.Rows)
	for i := range x {
		x[i] = a.At(i, j)
	}
	return x
}

func TestSolves(t *testing.T) {
	for _, c := range shapes() {
		t.Run(c.name, func(t *testing.T) {
			rng := seeded(2)
			m := newSample(rng, c.Pattern)
			f := factored(t, m)
			b := randomMatrix(rng, m.N, 101)

			x, y := column(b, 0), column(b, 100)
			f.Solve(x)
			f.Solve(y)
			wantClose(t, "Solve", m.times(x), column(b, 0))

			if m.Negative == nil {
				z := column(b, 0)
				f.SolveLower(z)
				wantClose(t, "|G⁻¹b|²", []float64{floats.Dot(z, z)}, []float64{floats.Dot(x, column(b, 0))})
				f.SolveUpper(z)
				wantClose(t, "SolveUpper", z, x)
			}

			inverse := randomMatrix(rng, m.N, m.N+3).Slice(0, m.N, 0, m.N)
			f.Inverse(inverse)
			z := make([]float64, m.N)
			for i := range z {
				z[i] = floats.Dot(inverse.Row(i), column(b, 0))
				if !slices.Equal(inverse.Row(i), column(inverse, i)) {
					t.Fatalf("row %d of the inverse differs from its column", i)
				}
			}
			wantClose(t, "Inverse", z, x)

			f.SolveMany(b)
			wantClose(t, "the first of SolveMany", column(b, 0), x)
			wantClose(t, "the last of SolveMany", column(b, 100), y)
		})
	}
}

func TestDiagonal(t *testing.T) {
	m := newSample(seeded(3), mixture(seeded(3), 90))
	f := Analyze(m.Pattern).New()
	m.assemble(f)
	got, want := make([]float64, m.N), make([]float64, m.N)
	m.each(func(i, j int32, v float64) {
		if i == j {
			want[i] += v
		}
	})
	f.Diagonal(got)
	wantClose(t, "Diagonal", got, want)
}

func TestCliqueRowsInParallel(t *testing.T) {
	m := newSample(seeded(8), mixture(seeded(8), 200))
	s := Analyze(m.Pattern)
	want, got := s.New(), s.New()
	m.assemble(want)
	team := parallel.NewTeam(0)
	defer team.Close()
	got.AddEntries(m.entries)
	got.AddDiagonal(m.diagonal)
	for c, values := range m.cliques {
		team.For(values.Rows, func(_, i int) { got.AddCliqueRow(c, i, values.Row(i)[i:]) })
	}
	if len(m.cliques) == 0 || !slices.Equal(got.values, want.values) {
		t.Errorf("%d cliques assembled in parallel differ", len(m.cliques))
	}
}

func TestBadPivots(t *testing.T) {
	for _, c := range shapes()[1:20] {
		for _, bad := range []float64{-1e6, math.NaN()} {
			m := newSample(seeded(4), c.Pattern)
			i := m.N / 2
			sign := math.Copysign(1, m.diagonal[i])
			m.diagonal[i] = sign * bad
			f := Analyze(m.Pattern).New()
			m.assemble(f)
			if f.Cholesky() {
				t.Errorf("%s: Cholesky accepted a diagonal of %g", c.name, bad)
			}
			replacement := make([]float64, m.N)
			replacement[i] = 1e9
			m.assemble(f)
			replaced := f.Factorize(make([]float64, m.N), replacement)
			if replaced != 1 || f.reciprocal[i] != sign/1e9 || floats.HasNaN(f.reciprocal) {
				t.Errorf("%s: replaced %d pivots and left %g, want 1 and %g", c.name, replaced, 1/f.reciprocal[i], sign*1e9)
			}
		}
	}
}

func TestOrderAvoidsFill(t *testing.T) {
	star := Pattern{N: 2000}
	tree := Pattern{N: 2000}
	for i := 1; i < 2000; i++ {
		star.connect(0, i)
		tree.connect(i, (i-1)/2)
	}
	for _, c := range []struct {
		shape
		most int
	}{
		{shape{"star", star}, 3999},
		{shape{"tree", tree}, 3999},
		{shape{"chain", chain(200, 100, 30)}, 200 * 5050},
		{shape{"arrow", arrow(3000, 4, 200)}, 3000 * 4 * 230},
		{shape{"torus", torus(60, 60)}, 130000}, // a band has 430,000
	} {
		if got := Analyze(c.Pattern).Nonzeros(); got > c.most {
			t.Errorf("%s: %d nonzeros, want at most %d", c.name, got, c.most)
		}
	}
}

func TestDenseCliqueKeepsItsOrderInHalfASquare(t *testing.T) {
	const n = 10000
	s := Analyze(chain(1, n, 0))
	if !slices.IsSorted(s.order) {
		t.Error("the indices were reordered")
	}
	if s.Nonzeros() != n*(n+1)/2 || s.size > n*n*52/100 || s.Bytes(1) < 8*int64(s.size) {
		t.Errorf("%d nonzeros take %d values and %d bytes", s.Nonzeros(), s.size, s.Bytes(1))
	}
	if ratio := s.Flops() / (n * n * n / 3.0); math.Abs(ratio-1) > 1e-3 {
		t.Errorf("Flops is %g times n³/3", ratio)
	}
}

// cycle returns a function that uses every numeric method, and where it leaves its results.
func cycle(m sample, team *parallel.Team) (run func(), results []dense.Matrix) {
	f := Analyze(m.Pattern).New()
	f.RunOn(dense.With(team))
	rhs := randomMatrix(seeded(5), m.N, 200)
	many, inverse, pair := dense.New(m.N, 200), dense.New(m.N, m.N), dense.New(2, m.N)
	return func() {
		m.assemble(f)
		f.Cholesky()
		many.CopyFrom(rhs)
		f.SolveMany(many)
		f.Inverse(inverse)
		copy(pair.Data, rhs.Data)
		f.Solve(pair.Row(0))
		f.Solve(pair.Row(1))
	}, []dense.Matrix{many, inverse, pair}
}

func TestThreadsDoNotChangeResults(t *testing.T) {
	team := parallel.NewTeam(0)
	defer team.Close()
	for _, c := range shapes()[2:9] {
		m := newSample(seeded(6), c.Pattern)
		run, want := cycle(m, team)
		run()
		run, got := cycle(m, nil)
		run()
		for k := range want {
			if !slices.Equal(got[k].Data, want[k].Data) {
				t.Errorf("%s: result %d depends on the number of threads", c.name, k)
			}
		}
	}
}

func TestNoAllocation(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector, which runs the short tests, makes the kernels allocate")
	}
	// The kernels' pooled storage is emptied by a collection, and grows when workers first overlap.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	for _, c := range shapes()[2:9] {
		run, _ := cycle(newSample(seeded(7), c.Pattern), nil)
		if n := testing.AllocsPerRun(1, run); n > 0 {
			t.Errorf("%s: %v allocations", c.name, n)
		}
	}
}
