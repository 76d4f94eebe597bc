package admm_test

import (
	"context"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/admm"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/modeling/families"
)

func TestConformance(t *testing.T) { backendtest.Run(t, admm.Backend{}, backendtest.Config{}) }

func TestDrawnProblems(t *testing.T) {
	for _, shape := range []backendtest.Shape{
		{Variables: 20, Equalities: 4, Inequalities: 60},
		{Variables: 6, Equalities: 4, Inequalities: 4, SOC: []int{3}, LMIs: []int{3}, PSD: []int{3, 2}, Quadratic: true},
	} {
		for seed := range uint64(15) {
			for _, draw := range []func(uint64, backendtest.Shape) backendtest.Case{backendtest.Feasible, backendtest.Infeasible, backendtest.Unbounded} {
				if _, err := (backendtest.Config{}).Solve(t.Context(), backendtest.Open(t, admm.Backend{}), draw(seed, shape)); err != nil {
					t.Error(err)
				}
			}
		}
	}
}

func solve(t *testing.T, session backends.Session, p *conic.Problem, o backends.Options) *backends.Result {
	t.Helper()
	result, err := backends.Solve(t.Context(), session, p, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestFamiliesAgreeWithTheInteriorPointMethod(t *testing.T) {
	problems := map[string]*conic.Problem{
		"quartic": families.Quartic(1, 5), "theta": families.Theta(1, 40, 300),
		"completion": families.Completion(1, 12), "network": families.Network(1, 120),
	}
	for name, spelling := range map[string]families.Spelling{"correlation": {PSDVariable: true}, "squared correlation": {Squared: true}} {
		problems[name] = families.Correlation(1, 20, spelling)
	}
	for name, p := range problems {
		t.Run(name, func(t *testing.T) {
			comparison := backendtest.Agree(t, p, backends.Named{Name: "admm", Backend: admm.Backend{}}, backends.Named{Name: "native", Backend: ipm.Backend{}})
			if ours := comparison.Outcomes[0].Result; ours == nil || ours.Status != conic.Optimal {
				t.Errorf("got %+v", comparison.Outcomes[0])
			}
		})
	}
}

func TestUnitsChangeNeitherTheAnswerNorTheEffort(t *testing.T) {
	p := families.Quartic(2, 5)
	plain := solve(t, backendtest.Open(t, admm.Backend{}), p, backends.Options{})
	scaled := solve(t, backendtest.Open(t, admm.Backend{}), families.Rescaled(p, 1e9), backends.Options{})
	if scaled.Status != conic.Optimal || math.Abs(scaled.Objective/plain.Objective-1) > 1e-5 || scaled.Iterations > 2*plain.Iterations {
		t.Errorf("%s %g in %d iterations, but %g in %d in plain units", scaled.Status, scaled.Objective, scaled.Iterations, plain.Objective, plain.Iterations)
	}
}

func TestASessionStartsFromItsLastOptimum(t *testing.T) {
	shape := backendtest.Shape{Variables: 6, Equalities: 4, Inequalities: 4, SOC: []int{3}, LMIs: []int{3}, PSD: []int{3, 2}}
	for _, p := range []*conic.Problem{families.Theta(1, 50, 500), backendtest.Feasible(1, shape).Problem} {
		session := backendtest.Open(t, admm.Backend{})
		cold := solve(t, session, p, backends.Options{})
		near := *p
		near.Q = slices.Clone(p.Q)
		near.Q[1] += 1e-6
		if warm := solve(t, session, &near, backends.Options{}); warm.Status != conic.Optimal || 3*warm.Iterations > 2*cold.Iterations {
			t.Errorf("%s in %d iterations, after %d from cold", warm.Status, warm.Iterations, cold.Iterations)
		}
	}
}

func TestAStartInOtherUnitsIsNotUsed(t *testing.T) {
	p, session := families.Quartic(1, 4).Flatten(), backendtest.Open(t, admm.Backend{})
	cold := solve(t, session, families.Rescaled(p, 1e9), backends.Options{})
	if next := solve(t, session, p, backends.Options{}); cold.Status != conic.Optimal || next.Status != conic.Optimal || next.Iterations > 2*cold.Iterations {
		t.Errorf("%s in %d iterations, after %s in %d", next.Status, next.Iterations, cold.Status, cold.Iterations)
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	for _, p := range []*conic.Problem{families.Theta(1, 210, 2000), families.Chain(1, 40)} {
		o := backends.Options{MaxIterations: 12}
		one, three := solve(t, backendtest.Open(t, admm.Backend{Threads: 1}), p, o), solve(t, backendtest.Open(t, admm.Backend{Threads: 3}), p, o)
		if len(one.X) == 0 || !reflect.DeepEqual(one.X, three.X) {
			t.Error("the iterates differ")
		}
	}
}

// cancelling ends a context at the given line of the log.
type cancelling struct {
	lines  int
	cancel context.CancelFunc
}

func (c *cancelling) Write(line []byte) (int, error) {
	if c.lines--; c.lines == 0 {
		c.cancel()
	}
	return len(line), nil
}

func TestCancellationKeepsTheBestIterate(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := backends.Solve(ctx, backendtest.Open(t, admm.Backend{}), families.Theta(1, 40, 300), backends.Options{Log: &cancelling{6, cancel}})
	if err != nil {
		t.Fatal(err)
	}
	if result.Stop != conic.StopCancelled || !(result.Gap < 0.1) {
		t.Errorf("it stopped as %q with gap %g", result.Stop, result.Gap)
	}
}

func TestAProblemBeyondTheMemoryIsRefused(t *testing.T) {
	huge := &conic.Problem{Q: []float64{1}, LMIs: []conic.Block{{Order: conic.MaxOrder, Terms: []conic.Term{{Coef: 1}}}}}
	for limit, p := range map[int64]*conic.Problem{1e5: families.Theta(1, 40, 300), 1e15: huge} {
		_, err := backendtest.Open(t, admm.Backend{MemoryLimit: limit}).Solve(t.Context(), p, backends.Options{})
		if err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("got %v", err)
		}
	}
}
