package backendtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
)

// Config says what a backend is held to.
type Config struct {
	// Tolerance is asked of the backend and used to check it. The default is
	// [conic.DefaultTolerance]. Objectives must be right to 100 times it.
	Tolerance float64
	// AllowInaccurate accepts [conic.Inaccurate] with the right objective.
	AllowInaccurate bool
}

// Run tests that a backend answers every one of [Cases] that is within its
// features, and keeps the contract of [backends.Session]. The other cases are
// skipped by name.
func Run(t *testing.T, backend backends.Backend, config Config) {
	pristine := Cases()
	for i, c := range Cases() {
		t.Run(c.Name, func(t *testing.T) {
			_, err := config.Solve(t.Context(), Open(t, backend), c)
			report(t, err)
			if !reflect.DeepEqual(c.Problem, pristine[i].Problem) {
				t.Error("the backend modified the problem")
			}
		})
	}
	t.Run("session/reuse", func(t *testing.T) { report(t, config.reuse(t.Context(), Open(t, backend), 0)) })
	t.Run("session/concurrency", func(t *testing.T) { config.testConcurrency(t, backend) })
	t.Run("session/stopping early", func(t *testing.T) { config.testStoppingEarly(t, Open(t, backend)) })
}

// Solve solves c on session, and returns an error unless the host upholds the
// known answer.
func (config Config) Solve(ctx context.Context, session backends.Session, c Case) (*backends.Result, error) {
	result, err := backends.Solve(ctx, session, c.Problem, backends.Options{Tolerance: config.Tolerance})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	status := result.Status
	if config.AllowInaccurate && status == conic.Inaccurate {
		status = conic.Optimal
	}
	if status != c.Status {
		return nil, fmt.Errorf("%s: got %s, want %s (%s after %d iterations; claim %s; %s %s)",
			c.Name, status, c.Status, result.Stop, result.Iterations, result.Claim, result.Reason, result.Detail)
	}
	allowed := 100 * cmp.Or(config.Tolerance, conic.DefaultTolerance) * max(1, math.Abs(c.Objective))
	if status == conic.Optimal && !(math.Abs(result.Objective-c.Objective) <= allowed) {
		return nil, fmt.Errorf("%s: got the objective %.12g, want %.12g", c.Name, result.Objective, c.Objective)
	}
	return result, nil
}

// Agree fails the test unless [backends.CrossCheck] finds that the backends
// agree on p.
func Agree(t testing.TB, p *conic.Problem, candidates ...backends.Named) *backends.Comparison {
	t.Helper()
	comparison, err := backends.CrossCheck(t.Context(), p, backends.Options{}, candidates...)
	if err != nil {
		t.Fatal(err)
	}
	if !comparison.Agree {
		t.Errorf("the backends do not agree: %s", comparison.Reason)
	}
	return comparison
}

// Open returns a session that closes with the test.
func Open(t testing.TB, backend backends.Backend) backends.Session {
	t.Helper()
	session, err := backend.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Errorf("closing the session: %v", err)
		}
	})
	return session
}

func report(t *testing.T, err error) {
	t.Helper()
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		t.Skip(err)
	case err != nil:
		t.Error(err)
	}
}

// reuse solves problems of one pattern and of changing patterns on one
// session, and then checks that the solutions are still intact.
func (config Config) reuse(ctx context.Context, session backends.Session, seed uint64) error {
	solved := map[*conic.Problem]*backends.Result{}
	for _, named := range shapes() {
		for _, c := range []Case{Feasible(seed+2, named.Shape), Infeasible(seed+3, named.Shape), Feasible(seed+4, named.Shape)} {
			result, err := config.Solve(ctx, session, c)
			if errors.Is(err, errors.ErrUnsupported) {
				break
			}
			if err != nil {
				return err
			}
			solved[c.Problem] = result
		}
	}
	for p, result := range solved {
		if conic.Check(p, result.Solution, config.Tolerance).Status != result.Status {
			return errors.New("a later solve overwrote a solution")
		}
	}
	return nil
}

func (config Config) testConcurrency(t *testing.T, backend backends.Backend) {
	var group sync.WaitGroup
	for seed := range uint64(3) {
		session := Open(t, backend)
		group.Go(func() { report(t, config.reuse(t.Context(), session, seed)) })
	}
	group.Wait()
}

// testStoppingEarly requires that a cancellation or limit is no error, is given
// as the reason for an unanswered problem, and leaves the session usable.
func (config Config) testStoppingEarly(t *testing.T, session backends.Session) {
	c := Feasible(1, Shape{Variables: 20, Inequalities: 60})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, early := range []struct {
		name    string
		ctx     context.Context
		options backends.Options
		stop    conic.Stop
	}{
		{"cancelled", cancelled, backends.Options{}, conic.StopCancelled},
		{"one iteration", t.Context(), backends.Options{MaxIterations: 1}, conic.StopLimit},
		{"no time", t.Context(), backends.Options{TimeLimit: 1}, conic.StopLimit},
	} {
		result, err := backends.Solve(early.ctx, session, c.Problem, early.options)
		if err != nil {
			report(t, fmt.Errorf("%s: %w", early.name, err))
		} else if !result.Status.Answered() && result.Stop != early.stop {
			t.Errorf("%s: the backend stopped as %q, want %q", early.name, result.Stop, early.stop)
		}
	}
	_, err := config.Solve(t.Context(), session, c)
	report(t, err)
}
