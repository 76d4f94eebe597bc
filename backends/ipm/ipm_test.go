package ipm_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
)

func open(t *testing.T) backends.Session { return backendtest.Open(t, ipm.Backend{}) }

func solve(t *testing.T, p *conic.Problem, o backends.Options) *backends.Result {
	t.Helper()
	result, err := backends.Solve(t.Context(), open(t), p, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantOptimum(t *testing.T, p *conic.Problem, want float64) {
	t.Helper()
	if r := solve(t, p, backends.Options{}); r.Status != conic.Optimal || math.Abs(r.Objective-want) > 1e-6*max(1, math.Abs(want)) {
		t.Errorf("got %s %v (%s), want optimal %v", r.Status, r.Objective, r.Reason, want)
	}
}

func TestConformance(t *testing.T) { backendtest.Run(t, ipm.Backend{}, backendtest.Config{}) }

// cycleCut returns the max-cut relaxation of an odd cycle, as an LMI, with its value.
func cycleCut(n int32) (*conic.Problem, float64) {
	p := &conic.Problem{LMIs: []conic.Block{{Order: int(n)}}}
	b := &p.LMIs[0]
	for i := range n {
		p.Q = append(p.Q, 1)
		b.Terms = append(b.Terms, conic.Term{Index: i, A: i, B: i, Coef: 1})
		b.Const = append(b.Const, conic.Term{A: i, B: i, Coef: -0.5}, conic.Term{A: i, B: (i + 1) % n, Coef: 0.5})
	}
	return p, float64(n) / 2 * (1 + math.Cos(math.Pi/float64(n)))
}

// Each structure takes its own route through the solver.
func TestStructures(t *testing.T) {
	t.Run("sparse slack", func(t *testing.T) {
		p, want := cycleCut(201)
		wantOptimum(t, p, want)
	})
	t.Run("a dense matrix of rank one, and no interior", func(t *testing.T) {
		// Asking for a balanced cut costs an odd cycle nothing: its optimum sums to zero.
		p, want := cycleCut(101)
		b := &p.LMIs[0]
		p.Q = append(p.Q, 0)
		for i := range int32(b.Order) {
			for j := range int32(b.Order) {
				b.Terms = append(b.Terms, conic.Term{Index: int32(b.Order), A: i, B: j, Coef: 1})
			}
		}
		wantOptimum(t, p, want)
	})
	t.Run("a block that falls apart", func(t *testing.T) {
		p, want := cycleCut(7)
		b := &p.LMIs[0]
		b.Order += 2 // one row that asks for x0 ≥ -5, and an empty one
		b.Const = append(b.Const, conic.Term{A: 8, B: 8, Coef: 5})
		b.Terms = append([]conic.Term{{A: 8, B: 8, Coef: 1}}, b.Terms...)
		wantOptimum(t, p, want)
	})
	t.Run("a product for each edge of a graph", func(t *testing.T) {
		// The least sum of weights with Laplacian + 11' ⪰ I on a complete graph gives each edge 1/n.
		const n = 9
		p := &conic.Problem{LMIs: []conic.Block{{Order: n, Atoms: conic.Columns{Rows: n}}}}
		b := &p.LMIs[0]
		for i := range int32(n) {
			for j := range i {
				atom := int32(n + len(p.Q))
				b.Atoms.Append([]int32{j, i}, []float64{1, -1})
				b.Const = append(b.Const, conic.Term{A: j, B: i, Coef: 2})
				b.Terms = append(b.Terms, conic.Term{Index: int32(len(p.Q)), A: atom, B: atom, Coef: 1})
				p.Q = append(p.Q, 1)
			}
		}
		wantOptimum(t, p, (n-1)/2.0)
	})
	t.Run("a diagonal PSD variable", func(t *testing.T) {
		wantOptimum(t, &conic.Problem{B: []float64{4}, Cones: conic.Cones{Zero: 1}, PSD: []conic.Block{{
			Order: 2, Const: []conic.Term{{A: 0, B: 0, Coef: 3}, {A: 1, B: 1, Coef: 1}},
			Terms: []conic.Term{{A: 0, B: 0, Coef: 1}, {A: 1, B: 1, Coef: 2}},
		}}}, 2)
	})
	for name, shape := range map[string]backendtest.Shape{
		"dense matrices in batches": {Variables: 40, LMIs: []int{12, 15}},
		"a large factored block":    {Variables: 30, Inequalities: 5, LMIs: []int{90}, Factored: true},
		"many blocks":               {Equalities: 20, PSD: []int{3, 4, 5, 6, 7, 8, 9, 3, 4, 5, 6, 7, 8, 9}, Factored: true},
		"a long cone":               {Variables: 20, Equalities: 3, SOC: []int{300}, Quadratic: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := backendtest.Feasible(3, shape)
			wantOptimum(t, c.Problem, c.Objective)
			wantOptimum(t, c.Problem.Flatten(), c.Objective)
		})
	}
}

// Least squares whose residual is a billionth of its data.
func TestEquationsAloneAreSolvedExactly(t *testing.T) {
	entries := []conic.Entry{{Row: 0, Col: 0, Value: 1}, {Row: 1, Col: 0, Value: 1}, {Row: 0, Col: 1, Value: -1}, {Row: 1, Col: 2, Value: -1}}
	p := &conic.Problem{
		P: conic.NewColumns(3, 3, []conic.Entry{{Row: 1, Col: 1, Value: 1}, {Row: 2, Col: 2, Value: 1}}), Q: make([]float64, 3),
		A: conic.NewColumns(2, 3, entries), B: []float64{1e9 - 1, 1e9 + 1}, Cones: conic.Cones{Zero: 2},
	}
	if r := solve(t, p, backends.Options{}); r.Status != conic.Optimal || math.Abs(r.X[0]-1e9) > 1e-5 {
		t.Errorf("got %s at %v", r.Status, r.X)
	}
	p.A = conic.NewColumns(2, 3, entries[:2])
	p.B = []float64{1, 2}
	if r := solve(t, p, backends.Options{}); r.Status != conic.Infeasible {
		t.Errorf("equations that disagree: got %s", r.Status)
	}
}

// The optimum of this LP lies a million times further out than its data suggest.
func TestFollowsAFarOptimum(t *testing.T) {
	entries := []conic.Entry{{Row: 0, Col: 0, Value: -1}, {Row: 0, Col: 1, Value: 1}, {Row: 1, Col: 0, Value: 1}, {Row: 1, Col: 1, Value: -1 + 1e-6}}
	p := &conic.Problem{Q: []float64{0, -1e-6}, A: conic.NewColumns(2, 2, entries), B: []float64{0, 1}, Cones: conic.Cones{Nonneg: 2}}
	wantOptimum(t, p, -1)
}

func TestLimitsReturnTheBestIterate(t *testing.T) {
	p, _ := cycleCut(31)
	full := solve(t, p, backends.Options{})
	early := solve(t, p, backends.Options{MaxIterations: full.Iterations - 2})
	if early.Stop != conic.StopLimit || early.Iterations != full.Iterations-2 || !(early.Gap < 1e-2) {
		t.Errorf("stopped by %s after %d iterations with gap %v", early.Stop, early.Iterations, early.Gap)
	}
	if late := solve(t, p, backends.Options{TimeLimit: time.Nanosecond}); late.Stop != conic.StopLimit || late.Status != conic.Unknown {
		t.Errorf("out of time: stopped by %s, status %s", late.Stop, late.Status)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	lines := 0
	cancelled, err := backends.Solve(ctx, open(t), p, backends.Options{Log: writerFunc(func() {
		if lines++; lines == 7 { // two lines of heading, then iterations 0 to 4
			cancel()
		}
	})})
	if err != nil || cancelled.Stop != conic.StopCancelled || cancelled.Iterations != 4 || cancelled.X == nil {
		t.Errorf("cancelled: %v, %+v", err, cancelled.Solution)
	}
}

func TestStopsAroundTheSetUp(t *testing.T) {
	p, _ := cycleCut(1001)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	solution, err := open(t).Solve(ctx, p, backends.Options{Log: writerFunc(cancel)})
	if err != nil || solution.Stop != conic.StopCancelled || solution.Iterations != 0 {
		t.Errorf("cancelled after the set-up: got %v and %+v", err, solution.Stop)
	}
	solution, err = open(t).Solve(ctx, p, backends.Options{})
	if err != nil || solution.Stop != conic.StopCancelled || solution.X != nil {
		t.Errorf("cancelled before the set-up: got %v and %+v", err, solution.Stop)
	}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestRefusesWhatCannotFit(t *testing.T) {
	p, _ := cycleCut(conic.MaxOrder - 1)
	for _, backend := range []ipm.Backend{{}, {MemoryLimit: 1 << 30}} {
		session, _ := backend.Open(t.Context())
		if _, err := backends.Solve(t.Context(), session, p, backends.Options{}); err == nil || !strings.Contains(err.Error(), "needs about") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRefusesTooManyRowsBeforeAnalysingThem(t *testing.T) {
	const rows = 100_000
	p := &conic.Problem{Q: []float64{0}, B: make([]float64, rows), Cones: conic.Cones{Nonneg: rows}}
	session := backendtest.Open(t, ipm.Backend{MemoryLimit: 20 << 20})
	if _, err := session.Solve(t.Context(), p, backends.Options{}); err == nil || !strings.Contains(err.Error(), "needs about") {
		t.Errorf("got %v", err)
	}
}

func TestIterationsDoNotAllocate(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector allocates")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection empties the kernels' pools
	sparse, _ := cycleCut(151)
	mixed := backendtest.Feasible(1, backendtest.Shape{
		Variables: 20, Equalities: 3, Inequalities: 25, SOC: []int{5}, LMIs: []int{8, 70}, PSD: []int{6}, Quadratic: true, Factored: true,
	})
	for _, p := range []*conic.Problem{sparse, mixed.Problem} {
		session := open(t)
		count := func(iterations int) float64 {
			return testing.AllocsPerRun(5, func() {
				if _, err := session.Solve(t.Context(), p, backends.Options{MaxIterations: iterations, Tolerance: 1e-14}); err != nil {
					t.Fatal(err)
				}
			})
		}
		if few, more := count(2), count(12); more >= few+10 { // a few buffers are made on first use
			t.Errorf("2 iterations allocate %v times and 12 allocate %v times", few, more)
		}
	}
}

func TestAnswerDoesNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	sparse, _ := cycleCut(401)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range sparse.Q {
		sparse.Q[i] += random.Float64()
	}
	dense := backendtest.Feasible(1, backendtest.Shape{Variables: 200, Inequalities: 20, LMIs: []int{130, 20, 20, 20, 20}, Factored: true})
	for _, p := range []*conic.Problem{sparse, dense.Problem} {
		answers := map[string]bool{}
		for _, threads := range []int{1, 2, 5} {
			r, err := backends.Solve(t.Context(), backendtest.Open(t, ipm.Backend{Threads: threads}), p, backends.Options{MaxIterations: 5})
			if err != nil {
				t.Fatal(err)
			}
			answers[fmt.Sprintf("%x %x", r.X, r.DualObjective)] = true
		}
		if len(answers) != 1 {
			t.Error("the iterates differ between numbers of threads")
		}
	}
}
