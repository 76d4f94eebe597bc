package modeling

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

func TestPlanningModelStaysFactored(t *testing.T) {
	const neurons = 32
	build := planner(neurons, 5)
	p := compile(t, build()).Problem
	if len(p.Q) > 0 || len(p.LMIs) > 0 || len(p.PSD) != 5 {
		t.Fatalf("%d free variables, %d LMIs and %d PSD variables", len(p.Q), len(p.LMIs), len(p.PSD))
	}
	for _, block := range p.PSD {
		if got := block.Atoms.Cols(); got != neurons+4 { // z - v, 1 ± u and the next state
			t.Errorf("%d atoms, want %d", got, neurons+4)
		}
		for terms := range conic.ByIndex(block.Terms) {
			if len(terms) != 1 {
				t.Errorf("row %d has %d terms in one block", terms[0].Index, len(terms))
			}
		}
	}
	if !reflect.DeepEqual(p, compile(t, build()).Problem) {
		t.Error("compiling is not deterministic")
	}
}

func TestLMIsShareAtoms(t *testing.T) {
	const n = 6
	a := gaussian(rand.New(rand.NewPCG(1, 2)), n, n)
	var scaled mat.Dense
	scaled.Scale(-0.3, a)
	m := New()
	P, weights := m.Symmetric("P", n), m.Vector("weights", n)
	m.Require("lmi", P.Congruence(a).Add(Products(weights, &scaled, mat.NewDiagDense(n, []float64{1, 2, 3, 4, 5, 6}))).NSD())
	lmi := compile(t, m).Problem.LMIs[0]
	if lmi.Atoms.Cols() != n || len(lmi.Terms) != triangle(n)+n {
		t.Errorf("%d atoms and %d terms, want %d and %d", lmi.Atoms.Cols(), len(lmi.Terms), n, triangle(n)+n)
	}
	if compile(t, completeClass(4)).Problem.Needs().Factored {
		t.Error("multiples of unit vectors have become atoms")
	}
}

func TestDiagonalOfProductHasOneTermPerRow(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	m := New()
	m.Require("diag", m.PSD("M", 9).LeftMul(gaussian(random, 5, 9)).RightMul(gaussian(random, 9, 5)).Diag().Zero())
	if block := compile(t, m).Problem.PSD[0]; len(block.Terms) != 5 || block.Atoms.Cols() != 10 {
		t.Errorf("%d terms and %d atoms", len(block.Terms), block.Atoms.Cols())
	}
}

// Each of these would take 2^200 steps if shared sums were walked again.
func TestRecursionsDoNotBlowUp(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	m := New()
	x, P := m.Vector("x", 2), m.Symmetric("P", 2)
	v, s, want := x, P, mat.NewDense(2, 2, []float64{1, 2, 2, 3})
	for range 200 {
		a := gaussian(random, 2, 2)
		a.Scale(0.1, a)
		v = v.Add(v).Scale(0.5)
		s, want = s.Add(s.Congruence(a)), plus(want, 1, times(a.T(), want, a))
	}
	sol := compile(t, m).Read(&conic.Solution{X: []float64{7, 8, 1, 2, 3}}, 0)
	near(t, "v", sol.Vec(v)[1], 8, 0)
	wantMatrix(t, "s", sol.Sym(s), want)
}

func TestLargeProductsMatchDenseAlgebra(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	a, b := gaussian(random, 20, 30), gaussian(random, 30, 15)
	sol := compile(t, New()).Read(nil, 0)
	wantMatrix(t, "the congruence", sol.Sym(Gram(a).Congruence(b)), times(b.T(), a.T(), a, b))
}

func TestLongSumAllocatesLinearly(t *testing.T) {
	work := func(terms int) float64 { return testing.AllocsPerRun(1, func() { compile(t, longSum(terms)) }) }
	if short, long := work(2_000), work(20_000); long > 11*short {
		t.Errorf("%v allocations, and %v for ten times the terms", short, long)
	}
	if q := compile(t, longSum(20_000)).Problem.Q; q[7919] != 2 {
		t.Errorf("the second term has the coefficient %v", q[7919])
	}
}

func TestExpressionsCopyTheirData(t *testing.T) {
	m, a, c := New(), mat.NewDense(1, 1, []float64{2}), []float64{3}
	x := m.Vector("x", 1)
	e := x.Map(a).Add(ConstVec(c))
	a.Set(0, 0, 9)
	c[0] = 9
	_ = e.Add(x).Shift(1).String()
	if got := e.String(); got != "(2 x[0] + 3)" {
		t.Errorf("got %s", got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	nan, two := math.NaN(), mat.NewDense(2, 2, []float64{1, 2, 2, 1})
	type variables struct {
		x Vec
		P Sym
		s Lifted
	}
	for _, c := range []struct {
		want  string
		build func(v variables) Constraint
	}{
		{"lengths 3 and 2", func(v variables) Constraint { return v.x.Add(v.s.Vec).Scale(2).Sum().Nonneg() }},
		{"At(3)", func(v variables) Constraint { return v.x.At(3).Square().AtMost(1) }},
		{"Slice(2, 9)", func(v variables) Constraint { return Diagonal(v.x.Slice(2, 9)).PSD() }},
		{"Within", func(v variables) Constraint { return v.x.Within(nil, []float64{1}) }},
		{"Congruence", func(v variables) Constraint { return v.P.Congruence(two).Trace().Zero() }},
		{"nil matrix", func(v variables) Constraint { return v.P.Congruence((*mat.SymDense)(nil)).PSD() }},
		{"nil Function", func(v variables) Constraint { return v.x.Sum().Leq(nil) }},
		{"Geq of 3×3 and 2×2", func(v variables) Constraint { return v.P.Geq(Identity(2)) }},
		{"Products", func(v variables) Constraint { return Products(v.x, two, two).PSD() }},
		{"block at (1, 1)", func(v variables) Constraint { return SymBlocks(Row{v.P, v.x}, Row{v.P}).PSD() }},
		{"diagonal block 0", func(v variables) Constraint { return SymBlocks(Row{v.P.Mat()}).PSD() }},
		{"size is unknown", func(v variables) Constraint { return Blocks(Row{v.P, nil}).Entries().Zero() }},
		{"not affine", func(v variables) Constraint { return v.s.Outer(v.x).PSD() }},
		{"not affine", func(v variables) Constraint { return v.s.Times(v.s.Times(v.s.Vec, v.s.Vec), v.s.Vec).Zero() }},
		{"another model", func(variables) Constraint { return New().Vector("y", 3).Zero() }},
		{"another model", func(v variables) Constraint { return v.P.Leq(New().Symmetric("Q", 3)) }},
		{"NaN", func(v variables) Constraint { return v.x.AtMost(nan) }},
		{"NaN", func(v variables) Constraint { return v.x.Dot([]float64{1, nan, 1}).Zero() }},
		{"NaN", func(v variables) Constraint { return v.x.Map(mat.NewDense(1, 3, []float64{0, 0, nan})).Zero() }},
		{"NaN", func(v variables) Constraint { return Diagonal(v.x.Shift(nan)).PSD() }},
		{"NaN", func(v variables) Constraint { return v.x.Shift(nan).Norm1().AtMost(1) }},
		{"NaN", func(v variables) Constraint { return v.x.Scale(1e80).Scale(1e80).Zero() }},
		{"NaN", func(v variables) Constraint { return v.x.Shift(nan).Exp().AtMost(1) }},
		{"NaN", func(v variables) Constraint { return ExpCone(Const(nan), v.x.At(0), v.x.At(1)) }},
		{"exponent 0", func(v variables) Constraint { return v.x.Pow(0).AtMost(1) }},
		{"exponent 1", func(v variables) Constraint { return PowerCone(v.x.At(0), v.x.At(1), v.x.At(2), 1) }},
		{"p = 0.5", func(v variables) Constraint { return v.P.Mat().RowNorms(0.5).AtMost(1) }},
		{"threshold -1", func(v variables) Constraint { return v.x.Huber(-1).Sum().AtMost(1) }},
		{"Leq of vectors of lengths 3 and 2", func(v variables) Constraint { return v.x.Exp().Leq(v.s.Vec) }},
		{"RelativeEntropy", func(v variables) Constraint { return v.x.RelativeEntropy(v.s.Vec).AtMost(1) }},
		{"another model", func(v variables) Constraint { return v.x.Log().Geq(New().Vector("y", 3)) }},
		{"MulElem of 3×3 and 2×2", func(v variables) Constraint { return v.P.Mat().MulElem(two).Entries().Zero() }},
		{"entry (0, 3)", func(v variables) Constraint {
			return v.x.Map(NewSparse(1, 3, []int{0}, []int{3}, []float64{1}).T()).Zero()
		}},
		{"infinite limit", func(v variables) Constraint { return v.x.AtLeast(math.Inf(1)) }},
		{"not convex", func(v variables) Constraint { return v.x.Norm2().AtLeast(1) }},
		{"not convex", func(v variables) Constraint { return v.x.SumSquares().AtLeast(1) }},
		{"not convex", func(v variables) Constraint { return v.s.QuadForm(two).AtMost(1) }},
		{"not convex", func(v variables) Constraint { return v.x.At(0).Mul(v.x.At(1)).AtMost(1) }},
	} {
		m := New()
		m.Require("rule", c.build(variables{m.Vector("x", 3), m.Symmetric("P", 3), m.Lift("s", 2)}))
		_, err := m.Compile()
		if err == nil || !strings.HasPrefix(err.Error(), `constraint "rule": `) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q under the name", err, c.want)
		}
	}
	m := New()
	m.Maximize(m.Vector("x", 2).SumSquares())
	if _, err := m.Compile(); err == nil || !strings.HasPrefix(err.Error(), "objective: makes a problem that is not convex") {
		t.Errorf("got %v", err)
	}
	for _, n := range []int{-1, 1 << 40} {
		m := New()
		m.Require("", m.Symmetric("P", n).PSD(), m.Lift("s", n).Matrix().PSD())
		if _, err := m.Compile(); err == nil || !strings.HasPrefix(err.Error(), `variable "P"`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestNamesAreUniqueAndCoverTheProblem(t *testing.T) {
	m := New()
	x, y := m.Vector("x", 2), m.Vector("x", 1)
	m.Require("a", x.Nonneg(), x.Sum().EqualTo(1))
	m.Require("a#2", y.Nonneg())
	m.Minimize(x.NormInf())
	names := compile(t, m).Problem.Names
	got := fmt.Sprint(names.Variables, names.Rows)
	if want := "[{x 0 2} {x#2 2 1} {objective 3 1}] [{a 0 1} {a#2 1 2} {a#2#2 3 1} {objective 4 4}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPrinting(t *testing.T) {
	m := New()
	m.Name = "sample"
	x, P, N, s := m.Vector("x", 10), m.Symmetric("P", 3), m.Hollow("N", 3), m.Lift("s", 2)
	m.Require("sum", x.Sum().EqualTo(1))
	m.Require("signs", x.Nonneg())
	m.Require("entries", Stack(P.At(2, 1), N.At(2, 1), N.At(0, 1)).AtMost(-2))
	m.Require("lmi", P.Geq(N))
	m.Require("moment", s.Times(s.Vec, s.Vec).Sum().Leq(s.At(1)))
	m.Minimize(x.Slice(0, 2).Norm2().Scale(3), x.At(0).Neg().Shift(-0.5))
	want := `sample
minimize
  3 norm2(x[0], x[1]) - x[0] - 0.5
subject to
  sum:     x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7] … (2 more) = 1
  signs:   x[0] ≥ 0
           x[1] ≥ 0
           x[2] ≥ 0
           x[3] ≥ 0
           … (6 more)
  entries: P[1,2] ≤ -2
           N[1,2] ≤ -2
           N[0,1] ≤ -2
  lmi:     [3×3 in P, N] ⪰ 0
  moment:  -s[1] + s[0,0] + s[1,1] ≤ 0
over
  x: vector of 10
  P: symmetric 3×3
  N: hollow symmetric 3×3
  s: lifted vector of 2`
	if got := m.String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCompilingGivesUpWhenStopped(t *testing.T) {
	// Each copy of the constraint has 45,000 terms, so the whole would take minutes.
	m := New()
	P := m.Symmetric("P", 300)
	m.Require("", slices.Repeat([]Constraint{P.PSD()}, 100_000)...)
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.CompileContext(stopped); !errors.Is(err, context.Canceled) {
		t.Errorf("compiling: got %v", err)
	}
	m.Options.TimeLimit = time.Millisecond
	sol := solve(t, m, conic.Unknown)
	if sol.Result.Stop != conic.StopLimit || !math.IsNaN(sol.Value(P.Trace())) || sol.Dual("") != nil {
		t.Errorf("solving: got %v", sol)
	}
}

func TestWideLeastSquaresKeepTheCostDiagonal(t *testing.T) {
	const rows = 40
	m := New()
	x := m.Vector("x", rows+4)
	var residual Vec
	for k := range 5 {
		residual = residual.Add(x.Slice(k, k+rows))
	}
	m.Require("", x.AtMost(1))
	m.Minimize(residual.Shift(-7).SumSquares())
	sol := solve(t, m, conic.Optimal)
	near(t, "the optimum", sol.Objective, 4*rows, 1e-4)
	if entries := len(sol.Problem.P.Value); entries != rows {
		t.Errorf("P has %d entries", entries)
	}
}
