package param

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/modeling"
	"github.com/reins/reins/ren"
)

func openSession(t *testing.T) backends.Session {
	t.Helper()
	session, err := ipm.Backend{}.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestFreeModelsLieInTheConvexSet(t *testing.T) {
	rng, session := rand.New(rand.NewPCG(3, 1)), openSession(t)
	for _, c := range classes() {
		f := newFree(t, c)
		f.Set(floats.AddTo(f.Start(), f.Start(), normal(rng, f.Len(), 0.2)))
		m := f.Model()
		p, found, err := Locate(t.Context(), session, m, c.Guarantee)
		if err != nil || !found {
			t.Errorf("%s: found %v, %v", describe(c), found, err)
			continue
		}
		if recovered := p.Model(1); recovered.Validate() != nil || !mat.EqualApprox(explicitOf(recovered), explicitOf(m), 1e-8) {
			t.Errorf("%s: the recovered model differs or is invalid: %v", describe(c), recovered.Validate())
		}
	}
}

func TestProjectionHasTheGuaranteeAndBeatsOtherMembers(t *testing.T) {
	rng, session := rand.New(rand.NewPCG(4, 1)), openSession(t)
	for _, c := range classes() {
		if c.Structure != Full {
			continue
		}
		rows, cols := c.Shape()
		m := c.Model(normal(rng, rows*cols, 1))
		m.H = 0.5
		m.Wv.Set(0, 0, 5)
		if _, found, err := Locate(t.Context(), session, m, c.Guarantee); found || err != nil {
			t.Fatalf("%s: an ill-posed model: found %v, %v", describe(c), found, err)
		}
		projected, err := Project(t.Context(), session, m, c.Guarantee)
		if err != nil {
			t.Fatalf("%s: %v", describe(c), err)
		}
		if c.Guarantee != nil {
			checkRuns(t, rng, projected)
		}
		var moved mat.Dense
		moved.Sub(explicitOf(projected), explicitOf(m))
		if inside, _ := interiorPoint(c); mat.Norm(&moved, 2) > 0.9*inside.distance(explicitOf(m)) {
			t.Errorf("%s: moved by %g, and the start is at %g", describe(c), mat.Norm(&moved, 2), inside.distance(explicitOf(m)))
		}
	}
}

func TestProjectionOfAScalarPole(t *testing.T) {
	c := Class{States: 1, Inputs: 1, Neurons: 1, Activation: ren.Activation{Kind: ren.Tanh}}
	m := c.Model([]float64{0, 0, 0, 0 /**/, 0, 0.5, 1, 2}) // x₊ = 1.5 x + u + 2
	projected, err := Project(t.Context(), openSession(t), m, Rate(0.9))
	if err != nil {
		t.Fatal(err)
	}
	if pole := 1 + projected.Ax.At(0, 0); math.Abs(pole-0.9) > 1e-3 || math.Abs(projected.Bx.At(0, 0)-1) > 1e-3 || projected.BiasX[0] != 2 {
		t.Errorf("pole %g, Bx %g, bx %g", pole, projected.Bx.At(0, 0), projected.BiasX[0])
	}
}

func TestAnyObjectiveOverTheSetGivesAMember(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 1))
	c := Class{States: 2, Inputs: 1, Neurons: 3, Outputs: 1, Activation: ren.Activation{Kind: ren.ReLU}, Structure: Full, Guarantee: Lipschitz(2, 1, 1)}
	problem := modeling.New()
	v := NewConvex(problem, c)
	problem.Minimize(v.Weights.Sub(modeling.ConstMat(mat.NewDense(6, 6, normal(rng, 36, 1)))).SumSquares(), v.E.SumSquares(), v.Lambda.SumSquares())
	solution, err := problem.Solve(t.Context(), openSession(t))
	if err != nil || !solution.Optimal() {
		t.Fatal(solution, err)
	}
	checkRuns(t, rng, v.Point(solution).Model(0.1))
}
