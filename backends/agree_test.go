package backends_test

import (
	"math/rand/v2"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/clp"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/export"
	"github.com/reins/reins/backends/ipm"
)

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
