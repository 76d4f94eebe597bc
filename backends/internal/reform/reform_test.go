package reform_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/reform"
	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/modeling/families"
)

// narrowed is the built-in solver with some features hidden. It counts its solves.
type narrowed struct {
	backends.Session
	narrow func(*conic.Features)
	solves int
}

func (n narrowed) Open(ctx context.Context) (s backends.Session, err error) {
	n.Session, err = ipm.Backend{}.Open(ctx)
	return &n, err
}

func (n *narrowed) Features() conic.Features {
	features := n.Session.Features()
	n.narrow(&features)
	return features
}

func (n *narrowed) Solve(ctx context.Context, p *conic.Problem, o backends.Options) (*conic.Solution, error) {
	if err := errors.Join(p.Validate(), n.Features().Admit("it", p)); err != nil {
		return nil, fmt.Errorf("the host sent a bad problem: %s", err.Error())
	}
	n.solves++
	return n.Session.Solve(ctx, p, o)
}

func asIs(*conic.Features)        {}
func asWritten(f *conic.Features) { f.Method = "" }
func onlyLMIs(f *conic.Features)  { f.PSDVariable, f.Method = false, "" }
func onlyPSD(f *conic.Features)   { f.LMI, f.Method = false, "" }

func TestABackendWithOneKindOfBlockPassesTheWholeSuite(t *testing.T) {
	for name, narrow := range map[string]func(*conic.Features){"LMIs": onlyLMIs, "PSD variables": onlyPSD} {
		t.Run(name, func(t *testing.T) {
			for _, c := range backendtest.Cases() {
				session := backendtest.Open(t, narrowed{narrow: narrow})
				if c.Problem.Class() != conic.SDP && session.Features().Admit("it", c.Problem) != nil {
					continue
				}
				if _, err := (backendtest.Config{}).Solve(t.Context(), session, c); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func interiorForm(p *conic.Problem) *reform.Form {
	form, _ := reform.Choose(context.Background(), p).For(conic.Features{LMI: true, PSDVariable: true, Solves: true, Method: conic.InteriorPoint})
	return form
}

// solveOnce fails the test if the first form that the host tried was not enough.
func solveOnce(t *testing.T, narrow func(*conic.Features), p *conic.Problem, o backends.Options) *backends.Result {
	t.Helper()
	session := backendtest.Open(t, narrowed{narrow: narrow}).(*narrowed)
	result, err := backends.Solve(t.Context(), session, p, o)
	if err != nil {
		t.Fatal(err)
	}
	if session.solves > 1 && result.Status != conic.Unbounded {
		t.Errorf("it took %d solves", session.solves)
	}
	return result
}

// mirrored returns the dual of a problem with LMIs alone, which has PSD variables alone.
func mirrored(p *conic.Problem) *conic.Problem {
	return &conic.Problem{B: p.Q, Cones: conic.Cones{Zero: len(p.Q)}, PSD: p.LMIs}
}

// withBounds adds an inequality on the first unknown that does not bind, so that
// new equalities must go in among the rows.
func withBounds(p *conic.Problem) *conic.Problem {
	bounded := *p
	bounded.B, bounded.Cones.Nonneg, bounded.PSD = append(slices.Clone(p.B), 1e3), 1, slices.Clone(p.PSD)
	bounded.PSD[0].Terms = append(slices.Clone(p.PSD[0].Terms), conic.Term{Index: int32(len(p.B)), Coef: 1})
	return &bounded
}

// banded is the least Σ x with Σ xi·ai·ai' + Σ xi·(ai·e' + e·ai')/20 ⪰ I, for short
// atoms ai and a unit vector e that makes the pattern an arrow.
func banded(order int) *conic.Problem {
	const width = 4
	rng, b := rand.New(rand.NewPCG(1, 1)), conic.Block{Order: order, Atoms: conic.Columns{Rows: order}}
	for i := range int32(order) {
		var rows []int32
		var values []float64
		for j := i; j < min(i+width, int32(order)); j++ {
			rows, values = append(rows, j), append(values, 0.2*rng.NormFloat64())
		}
		values[0] = 1
		b.Atoms.Append(rows, values)
		atom := int32(order) + i
		b.Const = append(b.Const, conic.Term{A: i, B: i, Coef: -1})
		b.Terms = append(b.Terms, conic.Term{Index: i, A: atom, B: atom, Coef: 1}, conic.Term{Index: i, A: atom, B: 0, Coef: 0.1})
	}
	return &conic.Problem{Q: slices.Repeat([]float64{1}, order), LMIs: []conic.Block{b}}
}

func TestCheaperFormsGiveTheSameAnswer(t *testing.T) {
	const cut, toPSD, toLMI = "cut into", "as PSD variables", "as LMIs"
	for name, c := range map[string]struct {
		p    *conic.Problem
		step string
	}{
		"network":           {families.Network(1, 200), cut},
		"rescaled network":  {families.Rescaled(families.Network(1, 200), 1e9), cut},
		"network's dual":    {withBounds(mirrored(families.Network(2, 200))), cut},
		"chain":             {families.Chain(1, 24), cut},
		"rescaled chain":    {families.Rescaled(families.Chain(2, 24), 1e9), cut},
		"factored arrow":    {banded(200), cut},
		"completion":        {families.Completion(1, 14), toPSD},
		"rescaled":          {families.Rescaled(families.Completion(2, 14), 1e9), toPSD},
		"completion's dual": {withBounds(mirrored(families.Completion(1, 14))), toLMI},
	} {
		t.Run(name, func(t *testing.T) {
			before := fmt.Sprint(*c.p)
			form := interiorForm(c.p)
			if steps := strings.Join(form.Steps(), "; "); !strings.Contains(steps, c.step) {
				t.Fatalf("the steps are %q, without %q", steps, c.step)
			}
			if form.Problem.Needs().Factored != c.p.Needs().Factored {
				t.Error("products were multiplied out")
			}
			want := solveOnce(t, asWritten, c.p, backends.Options{})
			for _, narrow := range []func(*conic.Features){asIs, onlyLMIs, onlyPSD} {
				got := solveOnce(t, narrow, c.p, backends.Options{})
				if got.Status != conic.Optimal || math.Abs(got.Objective/want.Objective-1) > 1e-6 {
					t.Errorf("got %s %.9g (%s), want %.9g", got.Status, got.Objective, got.Reason, want.Objective)
				}
				if report := conic.Check(c.p, got.Solution, 0); got.PartialZ != nil || got.PartialPSD != nil || report.Status != conic.Optimal {
					t.Errorf("the completed solution is %s: %s", report.Status, report.Reason)
				}
			}
			if fmt.Sprint(*c.p) != before {
				t.Error("the problem was modified")
			}
		})
	}
}

func TestCertificatesMapBack(t *testing.T) {
	// No point has a negative trace, and without a cost on it the first variable runs away.
	infeasible, unbounded := families.Network(1, 200), families.Network(1, 200)
	infeasible.B, infeasible.Cones.Nonneg = []float64{-100}, 1
	infeasible.A = conic.Columns{Rows: 1}
	for range infeasible.Q {
		infeasible.A.Append([]int32{0}, []float64{1})
	}
	unbounded.Q[0] = -1
	free := families.Completion(1, 14)
	free.Q[0] = -1
	for _, c := range []struct {
		p    *conic.Problem
		want conic.Status
	}{{infeasible, conic.Infeasible}, {unbounded, conic.Unbounded}, {mirrored(unbounded), conic.Infeasible}, {free, conic.Unbounded}, {mirrored(free), conic.Infeasible}} {
		if interiorForm(c.p).Steps() == nil {
			t.Error("the problem is not rewritten")
		}
		if got := solveOnce(t, asIs, c.p, backends.Options{Partial: true}); got.Status != c.want {
			t.Errorf("got %s (%s), want %s", got.Status, got.Reason, c.want)
		}
	}
}

func TestNoStepHoldsTheWholeMatrix(t *testing.T) {
	const order = 4000
	p := families.Network(1, order)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := solveOnce(t, asIs, p, backends.Options{Partial: true})
	runtime.ReadMemStats(&after)
	if result.Status != conic.Optimal || result.Z[0] != nil || result.PartialZ[0].Order() != order {
		t.Fatalf("got %s (%s), or no partial multiplier", result.Status, result.Reason)
	}
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 8*order*order {
		t.Errorf("the solve allocated %d bytes in all", bytes)
	}
}

func TestWhatIsCheapAsWrittenIsLeftAlone(t *testing.T) {
	for name, p := range map[string]*conic.Problem{
		"theta": families.Theta(1, 60, 300), "quartic": families.Quartic(1, 9), "small network": families.Network(1, 30),
		"dense": backendtest.Feasible(1, backendtest.Shape{Variables: 20, LMIs: []int{60}, Factored: true}).Problem,
	} {
		if form := interiorForm(p); form.Problem != p {
			t.Errorf("%s: %v", name, form.Steps())
		}
	}
}

func TestRestoreTakesAnySolution(t *testing.T) {
	for _, p := range []*conic.Problem{families.Network(1, 200), families.Completion(1, 14)} {
		form := interiorForm(p)
		good := solveOnce(t, asWritten, form.Problem, backends.Options{})
		for _, spoil := range []func(s *conic.Solution){
			func(s *conic.Solution) { *s = conic.Solution{} },
			func(s *conic.Solution) { s.X, s.Y = append(s.X, 1), append(s.Y, 1) },
			func(s *conic.Solution) { s.Z, s.PSD = append(s.Z, nil)[1:], append(s.PSD, nil)[1:] },
			func(s *conic.Solution) { slices.Concat(s.Z, s.PSD)[0].SetSym(0, 0, math.NaN()) },
		} {
			bad := *good.Solution
			spoil(&bad)
			if report := conic.Check(p, form.Restore(&bad), 0); report.Status != conic.Unknown {
				t.Errorf("a spoilt solution is %s", report.Status)
			}
		}
	}
}

func TestChoicesDoNotDependOnUnits(t *testing.T) {
	for _, p := range []*conic.Problem{families.Chain(1, 24), families.Completion(1, 30), families.Quartic(1, 9)} {
		p = p.Flatten()
		scaled := families.Rescaled(p, 1e9)
		if !reflect.DeepEqual(interiorForm(p).Steps(), interiorForm(scaled).Steps()) ||
			reform.Choose(t.Context(), p).Advantage() != reform.Choose(t.Context(), scaled).Advantage() {
			t.Errorf("%v in plain units, and %v in others", interiorForm(p).Steps(), interiorForm(scaled).Steps())
		}
	}
}
