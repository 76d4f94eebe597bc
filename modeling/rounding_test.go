package modeling

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

// generator draws the rates of a Markov chain. Each column sums to zero, to rounding.
func generator(random *rand.Rand, n int, size float64) *mat.Dense {
	q := mat.NewDense(n, n, nil)
	for j := range n {
		for i := range n {
			if i != j {
				rate := size * math.Pow(10, -3*random.Float64())
				q.Set(i, j, rate)
				q.Set(j, j, q.At(j, j)-rate)
			}
		}
	}
	return q
}

func TestRoundingIsNoCoefficient(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for _, n := range []int{3, 14, 60} {
		for _, size := range []float64{1e-9, 1, 1e9} {
			m := New()
			q, ones := generator(random, n, size), slices.Repeat([]float64{1}, n)
			full := mat.NewDense(n, n, slices.Repeat([]float64{1}, n*n))
			slow := generator(random, n, 1e-4)
			for i := range n {
				slow.Set(i, i, 1+slow.At(i, i))
			}
			plain := m.Vector("x", n)
			x, X, S := plain.Shift(0.3), m.Matrix("X", n, 2), m.Symmetric("S", n)
			flow, half := x.Map(q), n/2
			var oneByOne Scalar
			for i := range n {
				oneByOne = oneByOne.Add(flow.At(i))
			}
			tenths := func(v Vec) Vec { return v.Scale(0.1).Add(v.Scale(0.2)).Sub(v.Scale(0.3)) }
			for name, v := range map[string]Vec{
				"Sum":                 flow.Sum().Vec(),
				"Dot":                 flow.Dot(ones).Vec(),
				"Map":                 flow.Map(full),
				"Add":                 oneByOne.Vec(),
				"two halves":          flow.Slice(0, half).Sum().Add(flow.Slice(half, n).Sum()).Vec(),
				"a slow chain":        x.Map(slow).Sub(x).Sum().Vec(),
				"through a matrix":    Diagonal(plain.Map(slow).Sub(plain)).Trace().Vec(),
				"tenths":              tenths(x),
				"Shift":               ConstVec([]float64{0.1}).Shift(0.2).Shift(-0.3),
				"ColSums":             X.LeftMul(q).ColSums(),
				"LeftMul":             X.LeftMul(q).LeftMul(full).Entries(),
				"slow matrix":         X.LeftMul(slow).Sub(X).ColSums(),
				"Inner":               S.LeftMul(q).Inner(full).Vec(),
				"constant matrix":     ConstMat(q).LeftMul(full).Entries(),
				"lifted":              m.Lift("s", n).Map(q).Sum().Vec(),
				"PSD":                 m.PSD("P", n).LeftMul(q).ColSums(),
				"tenths of a matrix":  S.Scale(0.1).Add(S.Scale(0.2)).Sub(S.Scale(0.3)).Triangle(),
				"tenths of constants": ConstMat(q).Scale(0.1).Add(ConstMat(q).Scale(0.2)).Sub(ConstMat(q).Scale(0.3)).Entries(),
			} {
				if slices.ContainsFunc(v.forms(), func(f form) bool { return f.constant != 0 || len(f.terms) > 0 }) {
					t.Errorf("%s, order %d, size %v: got %v, want zeros", name, n, size, v)
				}
			}
		}
	}
}

func TestRoundingLeavesNoTermOfAnLMIOrACost(t *testing.T) {
	m := New()
	S, x := m.Symmetric("S", 2), m.Vector("x", 2)
	m.Require("", S.Scale(0.1).Add(S.Scale(0.2)).Geq(S.Scale(0.3)))
	m.Minimize(x.SumSquares().Scale(0.3), x.SumSquares().Scale(-0.1), x.SumSquares().Scale(-0.2))
	c, err := m.Compile()
	if err != nil {
		t.Fatal(err)
	}
	if p := c.Problem; len(p.LMIs[0].Terms)+len(p.P.Value) > 0 {
		t.Errorf("left %v and %v", p.LMIs[0].Terms, p.P.Value)
	}
}

func TestSmallDifferencesAreKept(t *testing.T) {
	x := New().Vector("x", 2)
	if f := x.Scale(1 + 0x1p-44).Sub(x).Shift(1e13 + 1).Shift(-1e13).forms()[0]; f.constant != 1 || len(f.terms) != 1 {
		t.Errorf("got %+v", f)
	}
	// A bound on rounding that followed this oscillator would grow as 2.4^k.
	const angle, steps = 0.1, 2000
	step := mat.NewDense(2, 2, []float64{2 * math.Cos(angle), -1, 1, 0})
	for range steps {
		x = x.Map(step)
	}
	near(t, "a coefficient", x.forms()[0].terms[0].coef, math.Sin((steps+1)*angle)/math.Sin(angle), 1e-9)
}

func TestRedundantBalanceMovesNoOptimum(t *testing.T) {
	q := generator(rand.New(rand.NewPCG(8, 8)), 5, 1)
	m := New()
	x := m.Vector("x", 5)
	m.Require("", x.Between(1, 2), x.Map(q).Sum().Zero())
	m.Maximize(x.Dot([]float64{1, -1, 1, -1, 1}))
	near(t, "the optimum", solve(t, m, conic.Optimal).Objective, 4, 1e-7)
}

func TestSquareBoundsAtAnyScale(t *testing.T) {
	a := mat.NewDense(3, 2, []float64{1, 0, 0, 1, 1, 1})
	// Each model has the optimum size² times the number returned.
	models := map[string]func(m *Model, x Vec, bound Scalar, size float64) float64{
		"residual": func(m *Model, x Vec, bound Scalar, size float64) float64 {
			m.Require("bound", x.Map(a).Sub(ConstVec([]float64{size, size, -size})).SumSquares().Leq(bound))
			return 3
		},
		"close fit": func(m *Model, x Vec, bound Scalar, size float64) float64 {
			m.Require("bound", x.Map(a).Sub(ConstVec([]float64{1e3 * size, 1e3 * size, 1997 * size})).SumSquares().Leq(bound))
			return 3
		},
		"limits": func(m *Model, x Vec, bound Scalar, size float64) float64 {
			m.Require("bound", x.SumSquares().Leq(bound))
			m.Require("", x.AtLeast(size))
			return 2
		},
		"equality": func(m *Model, x Vec, bound Scalar, size float64) float64 {
			m.Require("bound", bound.Geq(x.QuadForm(mat.NewDense(2, 2, []float64{2, 1, 1, 2}))))
			m.Require("", x.Sum().EqualTo(2*size))
			return 6
		},
		"coefficients": func(m *Model, x Vec, bound Scalar, size float64) float64 {
			m.Require("bound", x.Scale(size).SumSquares().Leq(bound))
			m.Require("", x.AtLeast(1))
			return 2
		},
		"pulled": func(m *Model, x Vec, bound Scalar, size float64) float64 {
			m.Require("bound", x.SumSquares().Sub(x.Sum().Scale(2*size)).Leq(bound))
			return -2
		},
	}
	for name, build := range models {
		for _, size := range []float64{1e-9, 1e-4, 1, 1e3, 1e5, 1e8, 1e12} {
			t.Run(fmt.Sprint(name, "/", size), func(t *testing.T) {
				m := New()
				bound := m.Scalar("t")
				want := build(m, m.Vector("x", 2), bound, size)
				m.Minimize(bound)
				sol := solve(t, m, conic.Optimal)
				near(t, "the optimum", sol.Objective/size/size, want, 1e-5)
				near(t, "the dual", sol.Dual("bound")[0], 1, 1e-5)
			})
		}
	}
}

func TestSquareBoundsThatCannotHold(t *testing.T) {
	for _, size := range []float64{1e-6, 1, 1e3, 1e8} {
		m := New()
		x, bound := m.Vector("x", 2), m.Scalar("t")
		m.Require("", x.SumSquares().Leq(bound), x.AtLeast(size), bound.AtMost(1.9*size*size))
		m.Minimize(bound)
		solve(t, m, conic.Infeasible)

		m = New()
		x, bound = m.Vector("x", 2), m.Scalar("t")
		m.Require("", x.SumSquares().Leq(bound), x.AtLeast(size))
		m.Maximize(bound)
		// The only ray lies on the cone's boundary, so no verdict is demanded.
		if sol, err := m.Solve(t.Context(), nil); err != nil || sol.Status.Answered() && sol.Status != conic.Unbounded {
			t.Errorf("size %v: got %v and %v", size, sol, err)
		}
	}
}

func TestSquareBoundOfAnExactFit(t *testing.T) {
	m := New()
	x, bound := m.Vector("x", 2), m.Scalar("t")
	m.Require("", x.Sub(ConstVec([]float64{3, 4})).SumSquares().Leq(bound))
	m.Minimize(bound)
	sol := solve(t, m, conic.Optimal)
	near(t, "the optimum", sol.Objective, 0, 1e-8)
	near(t, "the distance", floats.Distance(sol.Vec(x), []float64{3, 4}, 2), 0, 1e-4)
}

func TestConvexUpToRounding(t *testing.T) {
	for _, angle := range []float64{0, 1e-6, 3e-6, 1e-3, 0.7} {
		for _, size := range []float64{1e-9, 1, 1e9} {
			cost := func(least float64) *mat.SymDense {
				q := mat.NewSymDense(2, nil)
				q.SymRankOne(q, least*size, mat.NewVecDense(2, []float64{math.Cos(angle), math.Sin(angle)}))
				q.SymRankOne(q, 20*size, mat.NewVecDense(2, []float64{-math.Sin(angle), math.Cos(angle)}))
				return q
			}
			m := New()
			x := m.Vector("x", 2)
			m.Require("", x.Between(-5, 5), x.Dot([]float64{-math.Sin(angle), math.Cos(angle)}).AtLeast(1))
			m.Minimize(x.QuadForm(cost(-2e-10)).Scale(1 / size))
			near(t, "the optimum", solve(t, m, conic.Optimal).Objective, 20, 1e-6)

			m.Minimize(x.QuadForm(cost(-2e-5)))
			if _, err := m.Compile(); err == nil || !strings.Contains(err.Error(), "not convex") {
				t.Errorf("at the angle %v: got %v", angle, err)
			}
		}
	}
}

func TestSmallUnitsDoNotHideConcavity(t *testing.T) {
	m := New()
	x, y := m.Scalar("x"), m.Scalar("y")
	m.Require("", x.AtLeast(1), y.Between(-1e7, 1e7))
	saddle := x.Square().Sub(y.Square().Scale(1e-14))
	m.Minimize(saddle)
	if _, err := m.Solve(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "not convex") {
		t.Errorf("as a cost: got %v", err)
	}
	m.Minimize(x)
	m.Require("", saddle.AtMost(0.5))
	if _, err := m.Compile(); err == nil || !strings.Contains(err.Error(), "not convex") {
		t.Errorf("as a constraint: got %v", err)
	}
}
