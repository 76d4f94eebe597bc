package backends_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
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
