package modeling

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
)

func solve(t *testing.T, m *Model, want conic.Status) *Solution {
	t.Helper()
	session, err := ipm.Backend{}.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	sol, err := m.Solve(t.Context(), session)
	if err != nil {
		t.Fatal(err)
	}
	if sol.Status != want {
		t.Fatalf("want %s:\n%v\n%v", want, sol, m)
	}
	return sol
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*max(1, math.Abs(want))) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// convexFunctions lists one function of each kind of a vector of length 3.
func convexFunctions() map[string]func(x Vec) Nonlinear {
	q := mat.NewDense(3, 3, []float64{2, 1, 0, -0.5, 1, 0.3, 0, 0.3, 1})
	square := func(x Vec) Mat { return x.Pick(0, 1, 2, 0).Reshape(2, 2) }
	return map[string]func(Vec) Nonlinear{
		"squares":   Vec.SumSquares,
		"quadform":  func(x Vec) Nonlinear { return x.Shift(0.1).QuadForm(q) },
		"products":  func(x Vec) Nonlinear { return x.SumSquares().Sub(x.At(0).Mul(x.At(1).Shift(0.2))) },
		"less":      func(x Vec) Nonlinear { return x.SumSquares().Sub(x.Sum().Square().Scale(0.2)).Add(x.At(2)) },
		"norm1":     Vec.Norm1,
		"norm2":     func(x Vec) Nonlinear { return x.Norm2().Scale(3) },
		"norminf":   Vec.NormInf,
		"mixed":     func(x Vec) Nonlinear { return x.Norm2().Add(x.At(0).Abs()).Add(x.SumSquares()).Sub(x.Min()) },
		"frobenius": func(x Vec) Nonlinear { return square(x).PlusTranspose().Frobenius().Add(square(x).Frobenius()) },
		"spectral":  func(x Vec) Nonlinear { return square(x).SpectralNorm() },
	}
}

// sources lists the kinds of variable that a vector of length 3 can be taken from.
func sources() map[string]func(m *Model) Vec {
	return map[string]func(*Model) Vec{
		"free":   func(m *Model) Vec { return m.Vector("x", 3) },
		"lifted": func(m *Model) Vec { s := m.Lift("s", 3); m.Require("", s.Matrix().Trace().AtMost(99)); return s.Vec },
		"psd":    func(m *Model) Vec { x := m.PSD("X", 3); m.Require("", x.Diag().EqualTo(9)); return x.OffDiag() },
		"psd in an LMI": func(m *Model) Vec {
			x := m.PSD("X", 3)
			m.Require("", x.Leq(Identity(3).Scale(99)))
			return x.Congruence(mat.NewDense(3, 3, []float64{1, 0.1, 0, 0, 1, 0.1, 0.1, 0, 1})).OffDiag()
		},
	}
}

func TestDualsAreSensitivities(t *testing.T) {
	for name, f := range convexFunctions() {
		reference := math.NaN()
		for source, declare := range sources() {
			t.Run(name+"/"+source, func(t *testing.T) {
				at := func(limit, level float64) *Solution {
					m := New()
					x := declare(m)
					m.Require("ball", f(x).AtMost(limit))
					m.Require("plane", x.At(0).Sub(x.At(2)).EqualTo(level))
					m.Maximize(x.Dot([]float64{1, 2, 3.5}))
					sol := solve(t, m, conic.Optimal)
					near(t, "the function", sol.Value(f(x)), limit, 1e-6)
					return sol
				}
				const h = 1e-3
				sol := at(2, 0.1)
				near(t, "the slack", sol.Slack("ball")[0], 0, 1e-6)
				near(t, "the inequality's dual", sol.Dual("ball")[0], (at(2+h, 0.1).Objective-at(2-h, 0.1).Objective)/(2*h), 5e-3)
				near(t, "the equality's dual", sol.Dual("plane")[0], (at(2, 0.1+h).Objective-at(2, 0.1-h).Objective)/(2*h), 5e-3)
				if math.IsNaN(reference) {
					reference = sol.Objective
				}
				near(t, "the optimum", sol.Objective, reference, 1e-6)
			})
		}
	}
}

func TestObjectivesAreMinimised(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for name, f := range convexFunctions() {
		for source, declare := range sources() {
			t.Run(name+"/"+source, func(t *testing.T) {
				m := New()
				x := declare(m)
				m.Require("plane", x.Dot([]float64{1, 2, 3}).EqualTo(4))
				m.Maximize(f(x).Neg(), Const(7))
				sol := solve(t, m, conic.Optimal)
				near(t, "the objective", sol.Objective, 7-sol.Value(f(x)), 1e-6)
				for range 50 {
					a, b := 0.05*random.NormFloat64(), 0.05*random.NormFloat64()
					moved := x.Add(ConstVec([]float64{-2*a - 3*b, a, b}))
					if gain := sol.Value(f(x)) - sol.Value(f(moved)); gain > 1e-6 {
						t.Fatalf("a nearby point is better by %v", gain)
					}
				}
			})
		}
	}
}

func TestLeastSquaresWithLongRows(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	a, b := gaussian(random, 90, longForm+8), gaussian(random, 90, 1)
	var want mat.Dense
	if err := want.Solve(a, b); err != nil {
		t.Fatal(err)
	}
	m := New()
	x := m.Vector("x", longForm+8)
	m.Minimize(x.Map(a).Sub(ConstVec(b.RawMatrix().Data)).SumSquares())
	if got := solve(t, m, conic.Optimal).Vec(x); !floats.EqualApprox(got, want.RawMatrix().Data, 1e-6) {
		t.Errorf("got %v, want %v", got, want.RawMatrix().Data)
	}
}

func TestEllipsoidInMixedUnits(t *testing.T) {
	m := New()
	x := m.Vector("x", 2)
	m.Require("ellipsoid", x.QuadForm(mat.NewSymDense(2, []float64{1e8, 0.5, 0.5, 1e-8})).AtMost(1))
	m.Maximize(x.At(1).Scale(1e-4))
	near(t, "the reach", solve(t, m, conic.Optimal).Objective, math.Sqrt(4.0/3), 1e-6)
}

func TestMatrixDualsSatisfyStationarity(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	root, a := gaussian(random, 4, 4), gaussian(random, 4, 2)
	c, target := times(root, root.T()), mat.NewSymDense(2, []float64{2, 1, 1, 3})
	for _, inLMI := range []bool{false, true} {
		m := New()
		x := m.PSD("X", 4)
		m.Require("match", x.Congruence(a).Eq(ConstSym(target)))
		m.Require("cap", x.Slice(0, 2).Leq(Identity(2).Scale(0.05)))
		if inLMI {
			m.Require("idle", x.Leq(Identity(4).Scale(1e3)))
		}
		m.Minimize(x.Inner(c))
		sol := solve(t, m, conic.Optimal)
		if got := len(sol.Problem.PSD) == 0; got != inLMI {
			t.Errorf("inLMI = %v gives %d PSD variables", inLMI, len(sol.Problem.PSD))
		}
		corner := mat.NewDense(4, 2, []float64{1, 0, 0, 1, 0, 0, 0, 0})
		want := plus(plus(c, 1, times(a, sol.DualSym("match"), a.T())), 1, times(corner, sol.DualSym("cap"), corner.T()))
		if !mat.EqualApprox(sol.DualSlack(x), want, 1e-5) {
			t.Errorf("the dual slack is\n%v\nwant\n%v", mat.Formatted(sol.DualSlack(x)), mat.Formatted(want))
		}
		if name, amount := sol.WorstViolation(); amount > 1e-6 {
			t.Errorf("%s is violated by %v", name, amount)
		}
		if sol.DualSlack(x.Scale(2)) != nil || sol.Dual("missing") != nil || len(sol.Dual("cap")) != 4 {
			t.Error("a dual is returned for what has none, or has the wrong length")
		}
	}
}

func TestInfiniteLimitsKeepTheirPlaces(t *testing.T) {
	m, inf := New(), math.Inf(1)
	x := m.Vector("x", 3)
	m.Require("box", x.Within([]float64{-inf, 1, -math.MaxFloat64}, []float64{2, inf, 3}))
	m.Require("box", x.Norm2().AtMost(inf), SecondOrderCone(Const(10), x))
	m.Maximize(x.Dot([]float64{1, -2, 3}))
	if got := solve(t, m, conic.Optimal).Dual("box"); !floats.EqualApprox(got, []float64{0, 2, 0, 1, 0, 3, 0, 0, 0, 0, 0}, 1e-6) {
		t.Errorf("the duals are %v", got)
	}
}

func TestSummary(t *testing.T) {
	m := New()
	x := m.Vector("x", 2)
	m.Require("floor", x.AtLeast(1))
	m.Minimize(x.SumSquares())
	got := compile(t, m).Read(&conic.Solution{
		Stop: conic.StopConverged, Claim: conic.Optimal, X: []float64{1, 1}, Y: []float64{2, 2}, Iterations: 5, Seconds: 0.25,
	}, 0).String()
	want := `status     optimal
objective  2 (dual 2)
errors     primal 0.0e+00, dual 0.0e+00, gap 0.0e+00
problem    QP: 2 variables, 2 rows, 0 LMIs, 0 PSD variables
solver     converged after 5 iterations, 0.25 s`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestModelsWithoutAnOptimum(t *testing.T) {
	m := New()
	x := m.Scalar("x")
	m.Maximize(x)
	if sol := solve(t, m, conic.Unbounded); !math.IsInf(sol.Objective, 1) || !math.IsNaN(sol.Value(x)) {
		t.Errorf("objective %v at %v", sol.Objective, sol.Value(x))
	}
	m.Require("low", x.AtLeast(2))
	m.Require("high", x.AtMost(3))
	first := solve(t, m, conic.Optimal)
	m.Require("late", x.Add(m.Scalar("y").Scale(0)).AtMost(1))
	sol := solve(t, m, conic.Infeasible)
	if !math.IsInf(sol.Objective, -1) || !math.IsNaN(sol.Value(x)) || !(sol.Dual("low")[0] > 0 && sol.Dual("late")[0] > 0) {
		t.Errorf("objective %v, certificate %v and %v", sol.Objective, sol.Dual("low"), sol.Dual("late"))
	}
	near(t, "the earlier solution", first.Value(x), 3, 1e-6)
	for _, unknown := range []Scalar{m.Scalar("later"), New().Scalar("foreign"), m.PSD("Later", 2).Trace(), x.Vec().At(1)} {
		if value := first.Value(unknown); !math.IsNaN(value) {
			t.Errorf("%v has the value %v", unknown, value)
		}
	}
}

// Multiplied out, these costs are differences of numbers near 1e12.
func TestTargetsFarFromZero(t *testing.T) {
	target := ConstVec([]float64{1e6 + 0.1, -2e6 + 0.3})
	q := mat.NewSymDense(2, []float64{2, 1, 1, 1})
	for want, cost := range map[float64]func(Vec) Nonlinear{
		0.25:  Vec.SumSquares,
		0.125: func(e Vec) Nonlinear { return e.QuadForm(q) },
	} {
		m := New()
		miss := m.Vector("x", 2).Sub(target)
		m.Require("beyond", miss.At(1).AtLeast(0.5))
		m.Minimize(cost(miss))
		sol := solve(t, m, conic.Optimal)
		near(t, "the objective", sol.Objective, want, 1e-6)
		near(t, "the cost of the point", sol.Value(cost(miss)), want, 1e-6)
	}
}

func TestConflictIsIrreducible(t *testing.T) {
	session, _ := ipm.Backend{}.Open(t.Context())
	defer session.Close()
	m := New()
	X := m.PSD("X", 12)
	m.Maximize(X.Trace())
	for i := range 12 {
		m.Require(strconv.Itoa(i), X.At(i, i).AtMost(1))
	}
	for _, want := range [][]string{nil, {"3", "10", "coupling"}} {
		if got, err := m.Conflict(t.Context(), session); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
		m.Require("coupling", X.At(3, 10).EqualTo(2))
	}
}
