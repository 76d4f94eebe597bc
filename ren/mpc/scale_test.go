package mpc

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/ren/mpc/internal/relax"
)

// inUnits returns a pendulum's task with its two states, its input and its cost
// multiplied by the given factors.
func inUnits(t *testing.T, name string, x [2]float64, u, cost float64) *Task {
	task := loadTask(t, name)
	m := task.Model
	scale := func(w *mat.Dense, by func(i, j int) float64) {
		w.Apply(func(i, j int, entry float64) float64 { return entry * by(i, j) }, w)
	}
	scale(m.Wx, func(i, _ int) float64 { return x[i] })
	scale(m.Ax, func(i, j int) float64 { return x[i] / x[j] })
	scale(m.Bx, func(i, _ int) float64 { return x[i] / u })
	scale(m.Av, func(_, j int) float64 { return 1 / x[j] })
	scale(m.Bv, func(_, _ int) float64 { return 1 / u })
	for _, state := range [][]float64{m.BiasX, task.X0, task.State.Reference[0]} {
		floats.Mul(state, x[:])
	}
	task.Input.Min[0], task.Input.Max[0] = -5*u, 5*u
	task.State.Weight, task.Input.Weight = diagonal(10*cost/(x[0]*x[0]), cost/(x[1]*x[1])), diagonal(0.1*cost/(u*u))
	return task
}

func TestBoundsDoNotDependOnUnits(t *testing.T) {
	for _, method := range []Method{Certified, Moment, Linear} {
		for _, name := range []string{"balance.yaml", "simulated/pendulum_relu_8_settle.json"} {
			want := mustPlan(t, loadTask(t, name), Options{Method: method})
			for _, f := range [][4]float64{{1, 1, 1, 1e-22}, {1, 1, 1, 1e22}, {1e9, 1e-9, 1e9, 1}, {1e-9, 1e9, 1e-9, 1e-9}, {1e18, 1e18, 1e18, 1}} {
				got := mustPlan(t, inUnits(t, name, [2]float64{f[0], f[1]}, f[2], f[3]), Options{Method: method})
				if got.Status != want.Status || !(math.Abs(got.LowerBound/f[3]-want.LowerBound) < 1e-3*want.Cost) {
					t.Errorf("%s of %s in units %v: %s with bound %v, not %s with %v", method, name, f, got.Status, got.LowerBound/f[3], want.Status, want.LowerBound)
				}
			}
		}
	}
}

// moveOrigin adds a number to every state of a task that has no outputs.
func moveOrigin(task *Task, by float64) {
	m := task.Model
	for _, states := range slices.Concat(task.State.Reference, Schedule{task.X0, task.State.Min, task.State.Max}) {
		floats.AddConst(by, states)
	}
	for i := range m.BiasX {
		m.BiasX[i] -= by * floats.Sum(m.Ax.RawRowView(i))
	}
	for i := range m.BiasV {
		m.BiasV[i] -= by * floats.Sum(m.Av.RawRowView(i))
	}
}

// The moment relaxation is written about the tube's centre, where the rounding of
// large states is no longer small beside its terms.
func TestMomentBoundCoversTheRoundingOfAFarOrigin(t *testing.T) {
	for seed := range 60 {
		d := newDice(seed)
		task := d.task(activations()[seed%4])
		task.Model.Wy, task.Model.Ay, task.Model.By, task.Model.BiasY, task.Output = nil, nil, nil, nil, Goal{}
		task.State = Goal{Weight: d.weight(len(task.X0), 1), Reference: Schedule{d.vector(len(task.X0), 1)}}
		near := mustPlan(t, task, Options{Method: Local})
		if near.Status != Feasible {
			continue
		}
		moveOrigin(task, 1e10)
		p, _ := planWith(t, func(string) bool { return false }, task, 1e-9, 0)
		answer, err := relax.Moment(p.scope(), nil).Solve(t.Context(), openSession(t), backends.Options{})
		if err != nil || answer.Bound > near.Cost {
			t.Errorf("seed %d: the bound %v is above the cost %v of a plan: %v", seed, answer.Bound, near.Cost, err)
		}
	}
}

// A gap is not closed by being small.
func TestTinyCostsAreNotOptimalForNothing(t *testing.T) {
	task := inUnits(t, "swing.yaml", [2]float64{1, 1}, 1, 1e-22)
	if r := mustPlan(t, task, Options{Method: Linear}); r.Status != Feasible {
		t.Errorf("a plan is %s with gap %v", r.Status, r.Gap)
	}
	c, err := NewController(task, Options{Method: Linear})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if d, err := c.Step(t.Context(), Measurement{State: task.X0}); err != nil || d.Status != Feasible {
		t.Errorf("a step is %+v: %v", d, err)
	}
}
