package backends_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
)

func TestSolveFlattensOnlyWhenItMust(t *testing.T) {
	for _, factored := range []bool{true, false} {
		session := &fake{features: &conic.Features{LMI: true, PSDVariable: true, Factored: factored, Solves: true}}
		result, err := backends.Solve(t.Context(), session, factoredSDP(), backends.Options{})
		if err != nil || result.Status != conic.Optimal || session.problems[0].Needs().Factored != factored {
			t.Errorf("factored %v: got %+v and %v", factored, result, err)
		}
	}
}

func TestSolveKeepsBadProblemsFromTheBackend(t *testing.T) {
	session := linearOnly()
	_, err := backends.Solve(t.Context(), session, factoredSDP(), backends.Options{})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "linear matrix inequalities or semidefinite variables") {
		t.Errorf("an SDP gave %v", err)
	}
	if _, err := backends.Solve(t.Context(), session, &conic.Problem{Q: []float64{math.NaN()}}, backends.Options{}); err == nil {
		t.Error("NaN was accepted")
	}
	for _, o := range []backends.Options{{Tolerance: -1}, {Tolerance: math.NaN()}, {Tolerance: 1}, {MaxIterations: -1}} {
		if _, err := backends.Solve(t.Context(), session, lp(), o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
	if len(session.problems) > 0 {
		t.Error("the backend was called")
	}
}

func TestLiesAreCaught(t *testing.T) {
	for name, lie := range map[string]func(*conic.Solution){
		"a wrong point":       func(s *conic.Solution) { s.X[0]++ },
		"wrong multipliers":   func(s *conic.Solution) { floats.Scale(2, s.Y) },
		"a wrong matrix":      func(s *conic.Solution) { s.Z[0].ScaleSym(-1, s.Z[0]) },
		"no multipliers":      func(s *conic.Solution) { s.Y, s.Z = nil, nil },
		"a missing matrix":    func(s *conic.Solution) { s.PSD[0] = nil },
		"a short point":       func(s *conic.Solution) { s.X = s.X[1:] },
		"NaN":                 func(s *conic.Solution) { s.X[1] = math.NaN() },
		"false infeasibility": func(s *conic.Solution) { s.Claim = conic.Infeasible },
		"false unboundedness": func(s *conic.Solution) { s.Claim = conic.Unbounded },
		"false export":        func(s *conic.Solution) { s.Stop = conic.StopExported },
	} {
		result, err := backends.Solve(t.Context(), &fake{alter: lie}, factoredSDP(), backends.Options{})
		if !errors.Is(err, backends.ErrFailed) && (result.Status != conic.Unknown || result.Reason == "") {
			t.Errorf("%s passed as %s", name, result.Status)
		}
		comparison, err := backends.CrossCheck(t.Context(), factoredSDP(), backends.Options{},
			named("honest", &fake{}), named("liar", &fake{alter: lie}), named("also honest", &fake{}))
		if err != nil || comparison.Agree || !strings.HasPrefix(comparison.Reason, "liar: ") {
			t.Errorf("%s: the cross-check gave %+v and %v", name, comparison, err)
		}
	}
}
