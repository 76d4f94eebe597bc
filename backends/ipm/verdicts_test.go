package ipm_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
)

// program builds a problem row by row, in the order of the cones.
type program struct {
	conic.Problem
	entries []conic.Entry
}

type terms = map[int]float64

// row adds the row b - Σ coefs[j]·x[j].
func (p *program) row(coefs terms, b float64) {
	for j, v := range coefs {
		p.entries = append(p.entries, conic.Entry{Row: int32(len(p.B)), Col: int32(j), Value: v})
	}
	p.B = append(p.B, b)
}

func (p *program) equal(coefs terms, b float64) {
	p.row(coefs, b)
	p.Cones.Zero++
}

func (p *program) atMost(coefs terms, b float64) {
	p.row(coefs, b)
	p.Cones.Nonneg++
}

func (p *program) done() *conic.Problem {
	p.A = conic.NewColumns(len(p.B), len(p.Q), p.entries)
	return &p.Problem
}

func newProgram(costs ...float64) *program { return &program{Problem: conic.Problem{Q: costs}} }

// solveInAnyUnits allows no false answer, as written or in two drawn sets of
// units. It returns the runs that gave no full answer.
func solveInAnyUnits(t *testing.T, name string, build func() *conic.Problem, status conic.Status, objective float64) (misses []error) {
	t.Helper()
	session, random := open(t), rand.New(rand.NewPCG(1, uint64(len(name))))
	for _, decades := range []float64{0, 2, 9} {
		c := backendtest.Case{Name: name, Problem: build(), Status: status, Objective: objective}
		if err := solveInUnits(t, session, c, random, decades); err != nil {
			misses = append(misses, err)
		}
	}
	return misses
}

// wantInAnyUnits also requires the answer.
func wantInAnyUnits(t *testing.T, name string, build func() *conic.Problem, status conic.Status, objective float64) {
	t.Helper()
	for _, miss := range solveInAnyUnits(t, name, build, status, objective) {
		t.Error(miss)
	}
}

// chain is x[0] = 1 and x[k+1] ≥ gain·x[k], or ≤ where the last is maximised.
func chain(links int, gain, sense float64, bounds func(p *program, k int)) *conic.Problem {
	p := newProgram(make([]float64, links+1)...)
	p.Q[links] = sense
	p.equal(terms{0: 1}, 1)
	for k := range links {
		p.atMost(terms{k: sense * gain, k + 1: -sense}, 0)
		bounds(p, k+1)
	}
	return p.done()
}

func TestOptimaOfAnySize(t *testing.T) {
	for exponent := -12; exponent <= 12; exponent += 3 {
		size := math.Pow10(exponent)
		for name, bounds := range map[string]func(*program, int){
			"free":        func(*program, int) {},
			"nonnegative": func(p *program, k int) { p.atMost(terms{k: -1}, 0) },
			"capped":      func(p *program, k int) { p.atMost(terms{k: 1}, 10*max(size, 1)) },
			"above -1":    func(p *program, k int) { p.atMost(terms{k: -1}, 1) },
			"floored":     func(p *program, k int) { p.atMost(terms{k: -1}, -min(size, 1)/10) },
		} {
			for _, links := range []int{4, 100} {
				for _, sense := range []float64{1, -1} {
					build := func() *conic.Problem { return chain(links, math.Pow(size, 1/float64(links)), sense, bounds) }
					wantInAnyUnits(t, fmt.Sprintf("%s chain of %d to %g", name, links, sense*size), build, conic.Optimal, sense*size)
				}
			}
		}
		wantInAnyUnits(t, fmt.Sprint("Schur complement of ", size), func() *conic.Problem {
			return &conic.Problem{Q: []float64{1}, LMIs: []conic.Block{{
				Order: 2, Const: []conic.Term{{A: 0, B: 1, Coef: 2 * math.Sqrt(size)}, {A: 1, B: 1, Coef: 1}}, Terms: []conic.Term{{Coef: 1}},
			}}}
		}, conic.Optimal, size)
		wantInAnyUnits(t, fmt.Sprint("cube of ", size), func() *conic.Problem {
			p := newProgram(1)
			p.row(terms{0: -1}, 0)
			p.row(nil, 1)
			p.row(nil, math.Cbrt(size))
			p.Cones.Power = []float64{1.0 / 3}
			return p.done()
		}, conic.Optimal, size)
	}
}

// No scaling brings this optimum near: x ≥ y + 1 and x ≤ (1 + angle)·y meet at y = 1/angle.
func TestNearlyParallelRowsAreNotInfeasible(t *testing.T) {
	for bits := 10; bits <= 40; bits += 5 {
		angle := math.Ldexp(1, -bits)
		p := newProgram(0, 1)
		p.atMost(terms{0: -1, 1: 1}, -1)
		p.atMost(terms{0: 1, 1: -1 - angle}, 0)
		r := solve(t, p.done(), backends.Options{})
		right := r.Status == conic.Optimal && math.Abs(r.Objective*angle-1) < 1e-3
		if !right && (bits <= 25 || r.Status.Answered() && r.Status != conic.Inaccurate) {
			t.Errorf("angle 2^-%d: got %s %g (%s)", bits, r.Status, r.Objective, r.Reason)
		}
	}
}

// smallLP has a few small integers, so it is often degenerate, infeasible or unbounded.
func smallLP(seed uint64) *conic.Problem {
	r := rand.New(rand.NewPCG(seed, 11))
	integer := func(most int) float64 { return float64(r.IntN(2*most+1) - most) }
	p := newProgram(make([]float64, 2+r.IntN(7))...)
	coefs := func() terms {
		row := terms{}
		for range 1 + r.IntN(4) {
			row[r.IntN(len(p.Q))] = integer(4)
		}
		return row
	}
	for range r.IntN(3) {
		p.equal(coefs(), integer(3))
	}
	for range 1 + r.IntN(6) {
		p.atMost(coefs(), integer(4)+2)
	}
	for j := range p.Q {
		p.Q[j] = integer(3)
		if r.IntN(5) > 0 {
			p.atMost(terms{j: -1}, 0)
		}
		if r.IntN(3) == 0 {
			p.atMost(terms{j: 1}, 5)
		}
	}
	return p.done()
}

func TestSmallLPsInAnyUnits(t *testing.T) {
	session, seen := open(t), map[conic.Status]int{}
	for seed := range uint64(1000) {
		plain := solve(t, smallLP(seed), backends.Options{})
		seen[plain.Status]++
		// The optimum is a ratio of small integers, so what is tiny is zero.
		c := backendtest.Case{Name: fmt.Sprint("LP ", seed), Problem: smallLP(seed), Status: plain.Status, Objective: math.Round(plain.Objective*1e7) / 1e7}
		if !plain.Status.Answered() || plain.Status == conic.Inaccurate {
			t.Errorf("%s: %s (%s)", c.Name, plain.Status, plain.Reason)
		}
		if err := solveInUnits(t, session, c, rand.New(rand.NewPCG(seed, 3)), 9); err != nil {
			t.Error(err)
		}
	}
	if min(seen[conic.Optimal], seen[conic.Infeasible], seen[conic.Unbounded]) < 100 {
		t.Errorf("the statuses are uneven: %v", seen)
	}
}

// lyapunov minimises the trace of P ⪰ 0 with A'P + PA + I ⪯ 0, as two LMIs or as
// equations on two PSD variables.
func lyapunov(a mat.Matrix, variables bool) *conic.Problem {
	order, _ := a.Dims()
	n := int32(order)
	p := &conic.Problem{}
	own, decay := conic.Block{Order: order}, conic.Block{Order: order}
	for i := range n {
		for j := i; j < n; j++ {
			index, diagonal := int32(len(p.Q)+len(p.B)), 0.0
			if i == j {
				diagonal = 1
			}
			pair := []conic.Term{{Index: index, A: i, B: j, Coef: 2 - diagonal}}
			var product []conic.Term
			for k := range n {
				if variables { // entry (i, j) of A'P + PA
					product = append(product, conic.Term{Index: index, A: k, B: j, Coef: (2 - diagonal) * a.At(int(k), int(i))},
						conic.Term{Index: index, A: i, B: k, Coef: (2 - diagonal) * a.At(int(k), int(j))})
				} else { // what entry (i, j) of P adds to -A'P - PA
					product = append(product, conic.Term{Index: index, A: k, B: j, Coef: (diagonal - 2) * a.At(int(i), int(k))},
						conic.Term{Index: index, A: i, B: k, Coef: (diagonal - 2) * a.At(int(j), int(k))})
				}
			}
			if variables {
				p.B = append(p.B, -diagonal)
				own.Terms, decay.Terms = append(own.Terms, conic.Merge(product)...), append(decay.Terms, pair...)
			} else {
				p.Q = append(p.Q, diagonal)
				own.Terms, decay.Terms = append(own.Terms, pair...), append(decay.Terms, conic.Merge(product)...)
			}
		}
		if variables {
			own.Const = append(own.Const, conic.Term{A: i, B: i, Coef: 1})
		} else {
			decay.Const = append(decay.Const, conic.Term{A: i, B: i, Coef: -1})
		}
	}
	if variables {
		p.PSD, p.Cones.Zero = []conic.Block{own, decay}, len(p.B)
	} else {
		p.LMIs = []conic.Block{own, decay}
	}
	return p
}

func TestStablePlantsOfAnyGain(t *testing.T) {
	for _, variables := range []bool{false, true} {
		for exponent := range 8 {
			gain := math.Pow10(exponent)
			build := func() *conic.Problem { return lyapunov(mat.NewDense(2, 2, []float64{-1, gain, 0, -1}), variables) }
			wantInAnyUnits(t, fmt.Sprint("shear ", gain, " ", variables), build, conic.Optimal, 1+gain*gain/4)
		}
	}
}

// The certificate lives on the unstable modes alone, so it is singular.
func TestUnstablePlantsAreInfeasible(t *testing.T) {
	var misses []error
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 5))
		n := 2 + r.IntN(9)
		a := mat.NewDense(n, n, nil)
		a.Apply(func(i, j int, _ float64) float64 {
			if seed%4 == 0 && i > j {
				return 0
			}
			if seed%4 == 0 && i == j {
				return -float64((i + int(seed)) % n)
			}
			return r.NormFloat64()
		}, a)
		var eigen mat.Eigen
		eigen.Factorize(a, mat.EigenNone)
		fastest := math.Inf(-1)
		for _, value := range eigen.Values(nil) {
			fastest = max(fastest, real(value))
		}
		shift := math.Pow10(-r.IntN(4)) - fastest
		for i := range n {
			a.Set(i, i, a.At(i, i)+shift)
		}
		for _, variables := range []bool{false, true} {
			build := func() *conic.Problem { return lyapunov(a, variables) }
			misses = append(misses, solveInAnyUnits(t, fmt.Sprint("plant ", seed, " ", variables), build, conic.Infeasible, 0)...)
		}
	}
	if len(misses) > 6 { // of 144: a few barely unstable plants defeat the arithmetic
		t.Error(misses)
	}
}

// Tools write "v = a'x + b, v in a cone", which the solver substitutes away and restores.
func TestNamedExpressions(t *testing.T) {
	shape := backendtest.Shape{Variables: 8, Equalities: 2, Inequalities: 9, SOC: []int{3, 6}, Exp: 2, Power: []float64{0.4}, Quadratic: true}
	for seed := range uint64(15) {
		c := []func(uint64, backendtest.Shape) backendtest.Case{backendtest.Feasible, backendtest.Infeasible, backendtest.Unbounded}[seed%3](seed, shape)
		wantInAnyUnits(t, c.Name, func() *conic.Problem {
			p := newProgram(slices.Concat(c.Problem.Q, make([]float64, len(c.Problem.B)))...)
			n, byRows := len(c.Problem.Q), c.Problem.A.Transpose()
			for i, b := range c.Problem.B {
				row := terms{n + i: 1}
				columns, values := byRows.Column(i)
				for k, j := range columns {
					row[int(j)] = values[k]
				}
				p.row(row, b)
			}
			for i := range c.Problem.B {
				p.row(terms{n + i: -1}, 0)
			}
			p.P, p.Constant, p.Cones = conic.NewColumns(len(p.Q), len(p.Q), c.Problem.P.Entries()), c.Problem.Constant, c.Problem.Cones
			p.Cones.Zero += len(c.Problem.B)
			return p.done()
		}, c.Status, c.Objective)
	}
}

// People write x ≥ 1e-15 for x ≥ 0, which says nothing of the size of x.
func TestTinyBoundsAreNoUnits(t *testing.T) {
	for _, bound := range []float64{1e-15, -1e-15, 1e-12} {
		wantInAnyUnits(t, fmt.Sprint("bound ", bound), func() *conic.Problem {
			p := newProgram(-1, -2, -1)
			p.atMost(terms{0: 1, 1: 1, 2: 2}, 4)
			p.atMost(terms{0: 1, 1: 3, 2: 1}, 6)
			p.atMost(terms{0: -1}, 0)
			p.atMost(terms{1: -1}, -bound)
			p.atMost(terms{2: -1}, 0)
			return p.done()
		}, conic.Optimal, -5)
	}
}

func TestRayWithoutAPointIsInfeasible(t *testing.T) {
	wantInAnyUnits(t, "crossed rows beside a ray", func() *conic.Problem {
		p := newProgram(0, 0, -100)
		p.atMost(terms{0: -1, 1: -1}, -1.001)
		p.atMost(terms{0: 1, 1: 1}, 1)
		p.atMost(terms{2: -1}, 0)
		return p.done()
	}, conic.Infeasible, 0)
}
