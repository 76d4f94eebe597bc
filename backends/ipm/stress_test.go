package ipm_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/backendtest"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
)

var seeds = flag.Int("seeds", 600, "")
var only = flag.Int("only", -1, "")
var spreadF = flag.Float64("spread", 0, "")

func drawShape(r *rand.Rand) backendtest.Shape {
	s := backendtest.Shape{Variables: 2 + r.IntN(20), Quadratic: r.IntN(3) == 0, Factored: r.IntN(2) == 0}
	s.Equalities, s.Inequalities = r.IntN(s.Variables), s.Variables+1+r.IntN(20)
	sizes := func() (all []int) {
		for range r.IntN(2) * (1 + r.IntN(3)) {
			all = append(all, 2+r.IntN(9))
		}
		return all
	}
	s.SOC, s.LMIs, s.PSD = sizes(), sizes(), sizes()
	return s
}

// rescale changes the units of every variable, row and block index by up to
// the given number of decades, and returns the factor on the objective.
func rescale(p *conic.Problem, r *rand.Rand, decades float64) float64 {
	draw := func(n int) []float64 {
		factors := make([]float64, n)
		for i := range factors {
			factors[i] = math.Pow(10, decades*(2*r.Float64()-1))
		}
		return factors
	}
	columns, rows, cost := draw(len(p.Q)), draw(len(p.B)), draw(1)[0]
	next := p.Cones.Zero + p.Cones.Nonneg
	for _, size := range p.Cones.SOC {
		for i := range size {
			rows[next+i] = rows[next]
		}
		next += size
	}
	scale := func(c *conic.Columns, left, right []float64, factor float64) {
		for j := range c.Cols() {
			index, values := c.Column(j)
			for k, i := range index {
				values[k] *= factor * left[i] * right[j]
			}
		}
	}
	scale(&p.A, rows, columns, 1)
	scale(&p.P, columns, columns, cost)
	for j := range p.Q {
		p.Q[j] *= cost * columns[j]
	}
	for i := range p.B {
		p.B[i] *= rows[i]
	}
	p.Constant *= cost
	blocks := func(all []conic.Block, matrices []float64, constant float64) {
		for k := range all {
			b := &all[k]
			units, atoms := draw(b.Order), draw(b.Atoms.Cols())
			scale(&b.Atoms, units, atoms, 1)
			for _, a := range atoms {
				units = append(units, 1/a)
			}
			for i, t := range b.Const {
				b.Const[i].Coef *= constant * units[t.A] * units[t.B]
			}
			for i, t := range b.Terms {
				b.Terms[i].Coef *= matrices[t.Index] * units[t.A] * units[t.B]
			}
		}
	}
	blocks(p.LMIs, columns, 1)
	blocks(p.PSD, rows, cost)
	return cost
}

func TestStress(t *testing.T) {
	for _, decades := range []float64{0, 1, 2, 3, 4} {
		fails, its, wrong := [3][]int{}, [3]int{}, []int{}
		for seed := range *seeds {
			if *only >= 0 && (seed != *only || decades != *spreadF) {
				continue
			}
			r := rand.New(rand.NewPCG(uint64(seed), 7))
			c := []func(uint64, backendtest.Shape) backendtest.Case{backendtest.Feasible, backendtest.Infeasible, backendtest.Unbounded}[seed%3](uint64(seed), drawShape(r))
			c.Objective *= rescale(c.Problem, r, decades)
			s, _ := ipm.Backend{}.Open(t.Context())
			o := backends.Options{}
			if *only >= 0 {
				o.Log = os.Stdout
			}
			res, err := backends.Solve(t.Context(), s, c.Problem, o)
			if err != nil {
				t.Fatal(err)
			}
			if *only >= 0 {
				fmt.Println(res.Report, c.Objective, c.Status)
			}
			its[seed%3] += res.Iterations
			if res.Status == conic.Unknown || res.Status == conic.Inaccurate {
				fails[seed%3] = append(fails[seed%3], seed)
			} else if res.Status != c.Status || c.Status == conic.Optimal && math.Abs(res.Objective-c.Objective) > 1e-6*max(1, math.Abs(c.Objective)) {
				wrong = append(wrong, seed)
			}
		}
		fmt.Println(decades, its, "fails", fails, "wrong", wrong)
	}
}
