package ipm_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
)

// square requires x[0] ≥ x[1]², as tools write it.
func (p *program) square() *conic.Problem {
	p.row(terms{0: -1}, 1)
	p.row(terms{0: -1}, -1)
	p.row(terms{1: -2}, 0)
	p.Cones.SOC = []int{3}
	return p.done()
}

// boundedNorm requires the same, by a bound on a new variable that stands for a norm.
func (p *program) boundedNorm() *conic.Problem {
	norm := len(p.Q)
	p.Q = append(p.Q, 0)
	p.atMost(terms{norm: 1, 0: -1}, 1)
	p.row(terms{norm: -1}, 0)
	p.row(terms{0: -1}, -1)
	p.row(terms{1: -2}, 0)
	p.Cones.SOC = []int{3}
	return p.done()
}

// exponential requires x[0] ≥ exp(x[1]).
func (p *program) exponential() *conic.Problem {
	p.row(terms{1: -1}, 0)
	p.row(nil, 1)
	p.row(terms{0: -1}, 0)
	p.Cones.Exp = 1
	return p.done()
}

func TestLopsidedCones(t *testing.T) {
	for exponent := -15; exponent <= 15; exponent += 3 {
		size := math.Pow10(exponent)
		for name, curve := range map[string]struct {
			require  func(*program) *conic.Problem
			argument float64 // at which it has that size
		}{
			"square":      {(*program).square, math.Sqrt(size)},
			"norm":        {(*program).boundedNorm, math.Sqrt(size)},
			"exponential": {(*program).exponential, math.Log(size)},
		} {
			wantInAnyUnits(t, fmt.Sprint("least ", name, " ", size), func() *conic.Problem {
				p := newProgram(1, 0)
				p.atMost(terms{1: -1}, -curve.argument)
				return curve.require(p)
			}, conic.Optimal, size)
			wantInAnyUnits(t, fmt.Sprint("most argument of ", name, " ", size), func() *conic.Problem {
				p := newProgram(0, -1)
				p.atMost(terms{0: 1}, size)
				return curve.require(p)
			}, conic.Optimal, -curve.argument)
			wantInAnyUnits(t, fmt.Sprint("too small a ", name, " ", size), func() *conic.Problem {
				p := newProgram(1, 0)
				p.atMost(terms{1: -1}, -curve.argument)
				p.atMost(terms{0: 1}, size/2)
				return curve.require(p)
			}, conic.Infeasible, 0)
		}
		wantInAnyUnits(t, fmt.Sprint("too small a perspective ", size), func() *conic.Problem {
			p := newProgram(0, 0, 0)
			p.equal(terms{1: 1}, 3)
			p.atMost(terms{0: -1}, -3*math.Log(size))
			p.atMost(terms{2: 1}, 2.7*size)
			for j := range 3 {
				p.row(terms{j: -1}, 0)
			}
			p.Cones.Exp = 1
			return p.done()
		}, conic.Infeasible, 0)
		for share, status := range map[float64]conic.Status{0.5: conic.Infeasible, 2: conic.Unbounded} {
			wantInAnyUnits(t, fmt.Sprint("a ray beside a square ", size, " ", share), func() *conic.Problem {
				p := newProgram(0, 0, -1)
				p.atMost(terms{1: -1}, -math.Sqrt(size))
				p.atMost(terms{0: 1}, share*size)
				return p.square()
			}, status, 0)
		}
		wantInAnyUnits(t, fmt.Sprint("reciprocal ", size), func() *conic.Problem {
			p := newProgram(1, 0)
			p.atMost(terms{1: 1}, 1/size)
			p.row(terms{0: -1, 1: -1}, 0)
			p.row(terms{0: -1, 1: 1}, 0)
			p.row(nil, 2)
			p.Cones.SOC = []int{3}
			return p.done()
		}, conic.Optimal, size)
	}
}

// The first solve passes the check at a false point, and the limit may end any later one.
func TestALimitLeavesNoFalseOptimum(t *testing.T) {
	for limit := 1; limit < 40; limit++ {
		for _, size := range []float64{1e-12, 1e-9, 1e9, 1e12} {
			for _, share := range []float64{0.9, 1.1} {
				p := newProgram(0, 0)
				p.atMost(terms{1: -1}, -math.Sqrt(size))
				p.atMost(terms{0: 1}, share*size)
				r := solve(t, p.square(), backends.Options{MaxIterations: limit})
				if r.Status == conic.Optimal && r.X[0] < 0.999*size {
					t.Errorf("%d iterations: %g is optimal where at least %g is needed", limit, r.X[0], size)
				}
			}
		}
	}
}

func TestCheckLooksInsideASquare(t *testing.T) {
	p := newProgram(0, 0)
	p.atMost(terms{1: -1}, -1e6)
	p.atMost(terms{0: 1}, 0.9e12)
	problem := p.square()
	for bound, status := range map[float64]conic.Status{0.9e12: conic.Unknown, 1.1e12: conic.Optimal} {
		problem.B[1] = bound
		point := &conic.Solution{X: []float64{bound, 1e6}, Y: make([]float64, len(problem.B))}
		if r := backends.Check(problem, point, 0); r.Status != status {
			t.Errorf("%g as the square of 1e6 is %s", bound, r.Status)
		}
	}
}

// Beside the exponents, the budget is so small that it looks like noise.
func TestATinyBudgetOfExponentials(t *testing.T) {
	for n := 2; n <= 5; n++ {
		for exponent := -30.0; exponent < -15; exponent += 1.5 {
			for share, status := range map[float64]conic.Status{0.9: conic.Infeasible, 1.1: conic.Optimal} {
				wantInAnyUnits(t, fmt.Sprint(share, " of ", n, " times exp ", exponent), func() *conic.Problem {
					p, exponents, values := newProgram(make([]float64, 2*n)...), terms{}, terms{}
					for i := range n {
						exponents[i], values[n+i] = -1, 1
					}
					p.atMost(exponents, -float64(n)*exponent)
					p.atMost(values, share*float64(n)*math.Exp(exponent))
					for i := range n {
						p.row(terms{i: -1}, 0)
						p.row(nil, 1)
						p.row(terms{n + i: -1}, 0)
					}
					p.Cones.Exp = n
					return p.done()
				}, status, 0)
			}
		}
	}
}

// The infimum 0 is not attained, so every point violates the cone or is not yet the best.
func TestAnExponentialTendsToZero(t *testing.T) {
	for n := 1; n <= 8; n++ {
		p := newProgram(slices.Concat(slices.Repeat([]float64{1}, n), make([]float64, n))...)
		for i := range n {
			p.row(terms{n + i: -1}, 0)
			p.row(nil, 1)
			p.row(terms{i: -1}, 0)
		}
		p.Cones.Exp = n
		if r := solve(t, p.done(), backends.Options{}); r.Status != conic.Optimal || math.Abs(r.Objective) > 1e-8 {
			t.Errorf("%d terms: got %s %g", n, r.Status, r.Objective)
		}
	}
}

// Where rounding lets them, the multipliers of a balanced problem pass the check of the given one.
func TestBalancedMultipliersAreRestored(t *testing.T) {
	for name, require := range map[string]func(*program) *conic.Problem{
		"square": (*program).square, "norm": (*program).boundedNorm, "exponential": (*program).exponential,
	} {
		p := newProgram(1, 0)
		p.atMost(terms{1: -1}, map[string]float64{"square": -3e4, "norm": -3e4, "exponential": 33}[name])
		r := solve(t, require(p), backends.Options{})
		slopes := slices.Clone(p.Q)
		p.A.AddMulTrans(slopes, r.Y)
		if r.Status != conic.Optimal || math.Abs(slopes[0]) > 1e-5 || math.Abs(slopes[1]) > 1e-5*r.Y[0] {
			t.Errorf("%s: %s, and the multipliers leave the slopes %v", name, r.Status, slopes)
		}
		if name == "norm" && (math.Abs(r.X[2]/r.X[0]-1) > 1e-6 || math.Abs(slopes[2]) > 1e-9*r.Y[1]) {
			t.Errorf("the norm is %g with slope %g at a square of %g", r.X[2], slopes[2], r.X[0])
		}
	}
}

func TestInfeasibleWithoutACertificateIsUnknown(t *testing.T) {
	exponential := newProgram(0, 0)
	exponential.atMost(terms{0: 1}, 0)
	norm := newProgram(0) // |(x, 1)| ≤ x
	norm.row(terms{0: -1}, 0)
	norm.row(terms{0: -1}, 0)
	norm.row(nil, 1)
	norm.Cones.SOC = []int{3}
	for _, p := range []*conic.Problem{exponential.exponential(), norm.done()} {
		if r := solve(t, p, backends.Options{}); r.Status != conic.Unknown {
			t.Errorf("got %s for %+v", r.Status, p.Cones)
		}
	}
}

// The block forces x[0] = x[1], so a ray that proves nothing could hide a false one in its rounding.
func TestFlatBlockWithAFarOptimum(t *testing.T) {
	for _, size := range []float64{1e6, 1e12, 1e15} {
		solveInAnyUnits(t, fmt.Sprint("flat block ", size), func() *conic.Problem {
			p := newProgram(1, 0, 0)
			p.atMost(terms{0: -1}, -size)
			p.atMost(terms{1: -1}, 1)
			p.LMIs = []conic.Block{{Order: 3, Const: []conic.Term{{A: 2, B: 2, Coef: 1}}, Terms: []conic.Term{
				{Coef: 1}, {A: 1, B: 1, Coef: -1}, {Index: 1, Coef: -1}, {Index: 1, A: 1, B: 1, Coef: 1},
				{Index: 2, B: 2, Coef: 2}, {Index: 2, A: 1, B: 2, Coef: 2},
			}}}
			return p.done()
		}, conic.Optimal, size)
	}
}

// Uneven gains, and bounds that say nothing of the solution's size.
func TestDrawnChains(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 4))
		links, sense, far := 5+r.IntN(100), float64(1-2*r.IntN(2)), math.Pow10(r.IntN(7))
		gain, x := math.Pow(10, (24*r.Float64()-12)/float64(links)), []float64{1}
		for k := range links {
			x = append(x, x[k]*gain*math.Exp((r.Float64()-0.5)/2))
		}
		wantInAnyUnits(t, fmt.Sprint("chain ", seed), func() *conic.Problem {
			p := newProgram(make([]float64, links+1)...)
			p.Q[links] = sense
			p.atMost(terms{0: -sense}, -sense)
			for k := range links {
				p.atMost(terms{k: sense * x[k+1] / x[k], k + 1: -sense}, 0)
				p.atMost(terms{k + 1: 1}, 2*far*slices.Max(x))
				p.atMost(terms{k + 1: -1}, float64(seed%2))
			}
			return p.done()
		}, conic.Optimal, sense*x[links])
	}
}

// The prices of a layered network with gains: each node's is at most the cheapest way to supply it.
func TestDeepNetworksWithGains(t *testing.T) {
	const width = 3
	for seed := range uint64(12) {
		r, depth := rand.New(rand.NewPCG(seed, 5)), 25+5*int(seed)
		prices := slices.Concat(make([]float64, width), slices.Repeat([]float64{math.Inf(1)}, width*depth))
		var arcs []terms
		var costs []float64
		for to := width; to < len(prices); to++ {
			for k := range width {
				from, gain, cost := (to/width-1)*width+k, math.Pow(10, 3*r.Float64()-1.5), 0.1+r.Float64()
				arcs, costs = append(arcs, terms{to: gain, from: -1}), append(costs, cost)
				prices[to] = min(prices[to], (prices[from]+cost)/gain)
			}
		}
		last := len(prices) - 1
		wantInAnyUnits(t, fmt.Sprint("network ", seed), func() *conic.Problem {
			p := newProgram(make([]float64, len(prices))...)
			p.Q[last] = -1
			for source := range width {
				p.equal(terms{source: 1}, 0)
			}
			for k, arc := range arcs {
				p.atMost(arc, costs[k])
			}
			return p.done()
		}, conic.Optimal, -prices[last])
	}
}

// The limits on x contradict each other, on a scale far below that of the cone beside them.
func TestTinyLimitsBesideANorm(t *testing.T) {
	for _, size := range []float64{1e-8, 1e-10, 1e-12} {
		solveInAnyUnits(t, fmt.Sprint("limits of ", size), func() *conic.Problem {
			p := newProgram(0, 0, 1)
			p.atMost(terms{0: -1}, -size)
			p.atMost(terms{1: -1}, -size)
			p.atMost(terms{0: 1, 1: 1}, 1.8*size)
			p.row(terms{2: -1}, 0)
			p.row(terms{0: 1}, 0.7)
			p.row(terms{1: 1}, -1.3)
			p.Cones.SOC = []int{3}
			return p.done()
		}, conic.Infeasible, 0)
	}
}
