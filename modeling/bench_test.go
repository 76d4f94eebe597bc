package modeling

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func gaussian(random *rand.Rand, rows, cols int) *mat.Dense {
	a := mat.NewDense(rows, cols, nil)
	a.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, a)
	return a
}

// planner returns a function that builds the moment relaxation of a ReLU model
// with two states and one input.
func planner(neurons, horizon int) func() *Model {
	random, n := rand.New(rand.NewPCG(1, 1)), neurons+3
	toV, toNext := gaussian(random, neurons, n), gaussian(random, 2, n)
	bias, cost := ConstVec(gaussian(random, 1, neurons).RawRowView(0)), mat.NewDiagDense(2, []float64{10, 1})
	return func() *Model {
		m := New()
		mean := ConstVec([]float64{1, 0})
		outer := Gram(mat.NewDense(1, 2, []float64{1, 0}))
		var total Scalar
		for range horizon {
			s := m.Lift("stage", n)
			z, x, u := s.Slice(0, neurons), s.Slice(neurons, n-1), s.Slice(n-1, n)
			v := s.Map(toV).Add(bias)
			m.Require("relu", z.Nonneg(), z.Geq(v), s.Times(z, z.Sub(v)).Zero())
			m.Require("input", s.Times(u.Shift(1), u.Neg().Shift(1)).Nonneg())
			m.Require("dynamics", x.Eq(mean), s.Outer(x).Eq(outer))
			mean = s.Map(toNext).Shift(0.1)
			outer = s.Outer(mean)
			total = Sum(total, outer.Inner(cost), s.Times(u, u).Sum())
		}
		m.Minimize(total)
		return m
	}
}

// completeClass builds the copositivity conditions of every pattern of signs.
func completeClass(neurons int) *Model {
	m := New()
	multiplier := m.Symmetric("M", 2*neurons)
	for signs := range 1 << neurons {
		r := mat.NewDense(2*neurons, neurons, nil)
		for i := range neurons {
			on := float64(signs >> i & 1)
			r.Set(i, i, 2*on-1)
			r.Set(neurons+i, i, on)
		}
		n := m.Hollow("N", neurons)
		m.Require("pattern", multiplier.Congruence(r).Geq(n), n.OffDiag().Nonneg())
	}
	return m
}

func longSum(terms int) *Model {
	m := New()
	x := m.Vector("x", terms)
	var sum Scalar
	for i := range terms {
		sum = sum.Add(x.At(i * 7919 % terms).Scale(float64(i + 1)))
	}
	m.Minimize(sum)
	return m
}

func regulator(horizon int) func() *Model {
	random := rand.New(rand.NewPCG(2, 2))
	a, b, q := gaussian(random, 4, 4), gaussian(random, 4, 2), mat.NewDiagDense(4, []float64{1, 2, 3, 4})
	return func() *Model {
		m := New()
		x := ConstVec([]float64{1, 0, 0, 0})
		var cost Nonlinear
		for range horizon {
			u, next := m.Vector("u", 2), m.Vector("x", 4)
			m.Require("dynamics", next.Eq(x.Map(a).Add(u.Map(b))))
			m.Require("limits", u.Between(-1, 1))
			x, cost = next, cost.Add(next.QuadForm(q)).Add(u.SumSquares())
		}
		m.Minimize(cost)
		return m
	}
}

func BenchmarkBuildAndCompile(b *testing.B) {
	run := func(name string, build func() *Model) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := build().Compile(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	for _, size := range [][2]int{{4, 20}, {32, 20}, {32, 200}} {
		run(fmt.Sprintf("planning/%dx%d", size[0], size[1]), planner(size[0], size[1]))
	}
	run("regulator/20", regulator(20))
	run("complete/10", func() *Model { return completeClass(10) })
	for _, terms := range []int{100_000, 1_000_000} {
		run(fmt.Sprint("sum/", terms), func() *Model { return longSum(terms) })
	}
}
