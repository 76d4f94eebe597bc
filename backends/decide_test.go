package backends_test

import (
	"math"
	"strings"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/admm"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/modeling/families"
)

// wagering tries the first-order solver on problems with the given advantage.
func wagering(least int) *backends.Router {
	return &backends.Router{Routes: []backends.Route{
		{Min: backends.Size{Advantage: least}, To: backends.Named{Name: "admm", Backend: admm.Backend{}}},
		{To: backends.Named{Name: "native", Backend: ipm.Backend{}}},
	}}
}

func TestOnlyCrowdedBlocksHaveAnAdvantage(t *testing.T) {
	correlation := families.Correlation(1, 50, families.Spelling{PSDVariable: true})
	for name, c := range map[string]struct {
		p    *conic.Problem
		want bool
	}{
		"quartic": {families.Quartic(1, 12), true}, "dense theta": {families.Theta(1, 120, 4000), true}, "correlation": {correlation, true},
		"sparse theta": {families.Theta(1, 200, 700), false}, "small quartic": {families.Quartic(1, 6), false},
		"network": {families.Network(1, 2000), false}, "chain": {families.Chain(1, 200), false},
		"completion, cheap once rewritten": {families.Completion(1, 50), false}, "LP": {lp(), false},
	} {
		if advantage := backends.SizeOf(c.p).Advantage; (advantage >= admm.LeastAdvantage) != c.want {
			t.Errorf("%s has the advantage %d", name, advantage)
		}
	}
}

func TestAWagerOnTheFirstOrderSolver(t *testing.T) {
	p := families.Theta(1, 50, 800)
	advantage := backends.SizeOf(p).Advantage
	for name, c := range map[string]struct {
		options backends.Options
		backend string
		tried   int
	}{
		"is won": {backends.Options{}, "admm", 0},
		"is lost for the want of digits, and handed over": {backends.Options{Tolerance: 1e-15}, "", 1},
		"is not made within a few iterations":             {backends.Options{MaxIterations: 50}, "native", 0},
	} {
		result, err := solve(t.Context(), wagering(advantage), p, c.options)
		if err != nil {
			t.Fatal(err)
		}
		if c.backend != "" && (result.Backend != c.backend || result.Status != conic.Optimal) || len(result.Fallbacks) != c.tried {
			t.Errorf("%s: %s by %s after %v", name, result.Status, result.Backend, result.Fallbacks)
		}
	}
}

// Forcing a weighted trace of the multiplier to zero leaves almost no feasible point, which a
// first-order method cannot overcome.
func TestAStalledWagerIsHandedOverEarly(t *testing.T) {
	p := families.Theta(1, 60, 1200)
	b, cornered := &p.LMIs[0], int32(len(p.Q))
	p.Q = append(p.Q, 0)
	for i := range int32(b.Order) {
		b.Terms = append(b.Terms, conic.Term{Index: cornered, A: i, B: i, Coef: math.Pow(0.3, float64(i))})
	}
	const advantage = 600
	alone, err := solve(t.Context(), admm.Backend{}, p, backends.Options{Budget: advantage})
	if err != nil {
		t.Fatal(err)
	}
	if alone.Stop != conic.StopStalled || alone.Iterations >= advantage {
		t.Errorf("it stopped as %s after %d of %d iterations", alone.Stop, alone.Iterations, advantage)
	}
}

// On these problems the error rests for dozens of iterations before it falls again.
func TestAWagerOutlastsAPlateau(t *testing.T) {
	for seed := range uint64(4) {
		result, err := solve(t.Context(), wagering(admm.LeastAdvantage), families.Clusters(seed, 46), backends.Options{})
		if err != nil || result.Backend != "admm" || result.Status != conic.Optimal {
			t.Errorf("seed %d: got %+v and %v", seed, result, err)
		}
	}
}

func TestExplainNamesTheFormAndTheWork(t *testing.T) {
	decisions := wagering(admm.LeastAdvantage).Explain(t.Context(), families.Network(1, 1000))
	if d := decisions[0]; d.Obstacle != "advantage 0 < 250" {
		t.Errorf("the first route gives %+v", d)
	}
	if d := decisions[1]; len(d.Steps) != 1 || !strings.Contains(d.Steps[0], "order up to 1000 cut into") || !(d.Seconds > 0) {
		t.Errorf("the second route gives %+v", d)
	}
}

func TestAShortfallOnARewrittenProblemIsRetried(t *testing.T) {
	p := families.Network(1, 200)
	for solves, spoilt := range map[int]func(backends.Options) bool{
		2: func(o backends.Options) bool { return o.Tolerance == 0 }, // until the tolerance is tightened
		3: func(backends.Options) bool { return true },               // until the problem is sent as written
	} {
		backend := &fake{features: &conic.Features{LMI: true, PSDVariable: true, Solves: true, Method: conic.InteriorPoint}}
		backend.alter = func(s *conic.Solution) {
			if len(s.X) > len(p.Q) && spoilt(backend.options) {
				s.X[0]--
			}
		}
		result, err := backends.Solve(t.Context(), backend, p, backends.Options{})
		if err != nil || result.Status != conic.Optimal || len(backend.problems) != solves {
			t.Errorf("got %+v and %v from %d solves, want %d", result, err, len(backend.problems), solves)
		}
	}
}
