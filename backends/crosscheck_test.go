package backends_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/clp"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/export"
	"github.com/reins/reins/backends/ipm"
)

func TestCrossCheckVerdicts(t *testing.T) {
	// With x ≤ 0 and x ≥ 1, and a free y that costs, either certificate is true.
	both := &conic.Problem{
		Q: []float64{0, 1}, B: []float64{0, -1}, Cones: conic.Cones{Nonneg: 2},
		A: conic.NewColumns(2, 2, []conic.Entry{{Row: 0, Value: 1}, {Row: 1, Value: -1}}),
	}
	answering := func(s conic.Solution) *fake { return &fake{alter: func(answer *conic.Solution) { *answer = s }} }
	infeasible := answering(conic.Solution{Claim: conic.Infeasible, Y: []float64{1, 1}})
	unbounded := answering(conic.Solution{Claim: conic.Unbounded, X: []float64{0, -1}})

	for name, c := range map[string]struct {
		problem *conic.Problem
		router  *backends.Router
		reason  string
	}{
		"alike":             {lp(), chain(&fake{}, exporter(), sloppy()), ""},
		"both certificates": {both, chain(infeasible, unbounded), ""},
		"alone":             {factoredSDP(), chain(&fake{}, linearOnly(), exporter()), "fewer than two"},
		"one fails":         {lp(), chain(&fake{}, &fake{}, broken()), "c: backend failed"},
		"one is missing":    {lp(), chain(&fake{}, &fake{missing: true}), "b: not installed"},
	} {
		var candidates []backends.Named
		for _, route := range c.router.Routes {
			candidates = append(candidates, route.To)
		}
		comparison, err := backends.CrossCheck(t.Context(), c.problem, backends.Options{}, candidates...)
		if err != nil || comparison.Agree != (c.reason == "") || !strings.HasPrefix(comparison.Reason, c.reason) {
			t.Errorf("%s: got %+v and %v", name, comparison, err)
		}
	}
}

// randomShape draws a shape of the class for which problems have an interior.
func randomShape(random *rand.Rand, class conic.Class) backendtest.Shape {
	between := func(low, high int) int { return low + random.IntN(high-low+1) }
	s := backendtest.Shape{Variables: between(2, 12), Quadratic: class == conic.QP}
	s.Equalities = random.IntN(s.Variables / 2)
	s.Inequalities = s.Variables + between(1, 10)
	switch class {
	case conic.SOCP:
		s.SOC = []int{between(2, 6), between(2, 6)}
	case conic.SDP:
		s.LMIs, s.PSD, s.Factored = []int{between(2, 6)}, []int{between(2, 4)}, random.IntN(2) == 0
	}
	return s
}

// The known answer pins the first backend, and agreement the others.
func TestRealBackendsAgreeOnDrawnProblems(t *testing.T) {
	native := backends.Named{Name: "native", Backend: ipm.Backend{}}
	for _, other := range []backends.Named{
		{Name: "clp", Backend: clp.Backend{}},
		{Name: "csdp", Backend: export.CSDP{}},
		{Name: "sdpa", Backend: export.SDPA{}},
	} {
		t.Run(other.Name, func(t *testing.T) {
			features, err := backends.Probe(t.Context(), other.Backend)
			if err != nil {
				t.Skip(err)
			}
			t.Parallel()
			classes := []conic.Class{conic.LP, conic.QP}
			if features.LMI {
				classes = append(classes, conic.SOCP, conic.SDP)
			}
			session, _ := native.Backend.Open(t.Context())
			for seed := range uint64(24) {
				shape := randomShape(rand.New(rand.NewPCG(seed, 1)), classes[int(seed)%len(classes)])
				for _, c := range []backendtest.Case{
					backendtest.Feasible(seed, shape), backendtest.Infeasible(seed, shape), backendtest.Unbounded(seed, shape),
				} {
					t.Run(c.Name, func(t *testing.T) {
						if _, err := (backendtest.Config{}).Solve(t.Context(), session, c); err != nil {
							t.Error(err)
						}
						backendtest.Agree(t, c.Problem, native, other)
					})
				}
			}
		})
	}
}
