package mpc

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/plant"
)

func withTerminal(task *Task) *Task {
	task.CertifiedTerminal = true
	return task
}

// stableRuns closes loops on the model from random starts about the steady state. Once a
// step is stable, every later one must be, no limit may break and the state must converge.
// It returns how many loops were stable from their first step.
func stableRuns(t *testing.T, task *Task, loops, steps int, spread float64) (stable int) {
	t.Helper()
	first := newController(t, withTerminal(task), Options{Method: Local})
	if err := first.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	set, rng := first.planner.ending.set, rand.New(rand.NewPCG(1, 2))
	widths, nx := set.HalfWidths(), task.size(state)
	for tries := 0; stable < loops && tries < 20*loops; tries++ {
		task.X0 = make([]float64, nx)
		for i := range task.X0 {
			task.X0[i] = set.Equilibrium[i] + spread*min(widths[i], 2)*(2*rng.Float64()-1)
		}
		c, err := NewController(task, Options{Method: Local, Seed: rng.Uint64()})
		if err != nil {
			t.Fatal(err)
		}
		c.planner.ending.adopt(set) // to save certifying it again
		c.keeper.tried = true
		ctx, stop := context.WithCancel(t.Context())
		run, err := c.Simulate(ctx, ModelPlant(task), steps, func(d *Decision) {
			if c.steps == 1 && !d.Stable {
				stop()
			}
		})
		stop()
		c.Close()
		if err != nil {
			t.Fatal(err)
		}
		if !run.Decisions[0].Stable {
			continue
		}
		stable++
		if k := slices.IndexFunc(run.Decisions, func(d Decision) bool { return !d.Stable }); k >= 0 {
			t.Fatalf("from %v, step %d is no longer stable: %s", task.X0, k, run.Decisions[k].Unproved)
		}
		for i, x := range run.States[steps] {
			if run.Violation > 0 || math.Abs(x-set.Equilibrium[i]) > 1e-3*min(widths[i], 1) {
				t.Fatalf("from %v it ends at %v, not %v, and passes a limit by %v", task.X0, run.States[steps], set.Equilibrium, run.Violation)
			}
		}
	}
	return stable
}

func TestStableLoopsKeepTheirLimitsAndConverge(t *testing.T) {
	short, limited := loadTask(t, "balance.yaml"), loadTask(t, "balance.yaml")
	short.Horizon = 2
	limited.State.Min, limited.State.Max = []float64{math.Inf(-1), -1}, []float64{3.5, 1.5}
	limited.Rate = Goal{Min: []float64{-2}, Max: []float64{1}}
	for _, task := range []*Task{loadTask(t, "balance.yaml"), short, limited, delayedBalance(t)} {
		if stable := stableRuns(t, task, 10, 300, 1); stable < 10 {
			t.Errorf("only %d starts were stable", stable)
		}
	}
}

// delayedBalance has a motor that acts after 2 steps, and in part after 3.
func delayedBalance(t *testing.T) *Task {
	task := loadTask(t, "balance.yaml")
	m := task.Model
	for _, b := range []**mat.Dense{&m.Bx, &m.Bv} {
		var split mat.Dense
		split.Mul(*b, mat.NewDense(1, 2, []float64{0.75, 0.25}))
		*b = &split
	}
	m.Taps = []ren.Tap{{Delay: 2}, {Delay: 3}}
	return task
}

func TestAThousandStableLoops(t *testing.T) {
	corpus := os.Getenv("REINS_CORPUS")
	if corpus == "" {
		t.Skip("REINS_CORPUS is not set")
	}
	names := []string{
		"control/pendulum_tanh_8_balance", "control/pendulum_tanh_16_balance", "control/pendulum_relu_8_swing", "control/pendulum_relu_16_balance",
		"control/cartpole_tanh_16_catch", "control/cartpole_relu_32_catch", "measured/tanks_drain", "measured/cstr_grade", "measured/exch_warm", "measured/silver_track",
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			task, err := LoadTask(filepath.Join(corpus, name+".json"))
			if err != nil {
				t.Fatal(err)
			}
			if stable := stableRuns(t, task, 1000/len(names), 600, 1); stable < 1000/len(names) {
				t.Errorf("only %d starts were stable", stable)
			}
		})
	}
}

// A local solver that gives up leaves the promise to the shifted plan.
func TestTheShiftedPlanKeepsThePromise(t *testing.T) {
	task := withTerminal(loadTask(t, "balance.yaml"))
	c, model := newController(t, task, Options{Method: Local}), ModelPlant(task)
	x := slices.Clone(task.X0)
	for k := range 200 {
		d, err := c.Step(t.Context(), Measurement{State: x})
		if err != nil || !d.Stable {
			t.Fatalf("step %d: %v, %+v", k, err, d)
		}
		model.Step(x, x, d.Input)
		// From now on the solver is drawn to a point that is far outside the set.
		for _, term := range c.planner.terms {
			if term.role == tracks && term.channel == input {
				term.row.S[0] = 100
			}
		}
	}
	if math.Abs(x[0]-math.Pi) > 1e-3 {
		t.Errorf("it ends at %v", x)
	}
}

func TestAFallingPlanIsNotStable(t *testing.T) {
	task := withTerminal(loadTask(t, "balance.yaml"))
	task.X0 = []float64{2.2, -1}
	if d := simulate(t, task, Options{Method: Local}, ModelPlant(task), 1).Decisions[0]; d.Stable || d.Unproved != endsOutside {
		t.Errorf("%+v", d)
	}
	if plan, err := Plan(t.Context(), task, Options{Method: Local}); err != nil || plan.Stable {
		t.Errorf("%+v, %v", plan, err)
	}
}

func TestAPlanEndsInItsTerminalSet(t *testing.T) {
	for _, task := range []*Task{loadTask(t, "balance.yaml"), delayedBalance(t)} {
		task.X0 = []float64{2.85, 0}
		plan, err := Plan(t.Context(), withTerminal(task), Options{Gap: 0.05})
		if err != nil || !plan.Stable || plan.Status != Optimal || len(plan.Inputs) < task.Horizon || len(plan.States) != len(plan.Inputs)+1 {
			t.Errorf("%+v, %v", plan, err)
		}
	}
}

// Two motors act after 1 and after 4 steps. Replayed, the printed inputs must keep their
// limits, reach the set once the shorter dead time is over, and stay in it.
func TestAStablePlanRestsOnItsOwnInputs(t *testing.T) {
	task := withTerminal(delayedBalance(t))
	task.Model.Taps, task.Model.Inputs = []ren.Tap{{Signal: 0, Delay: 1}, {Signal: 1, Delay: 4}}, ren.Signals{}
	task.X0, task.Horizon, task.Input = []float64{2.9, 0}, 3, Goal{Weight: diagonal(0.1, 0.1), Min: []float64{-5, -5}, Max: []float64{5, 5}}
	p, err := newPlanner(task, Options{})
	if err != nil || p.certifyEnding(t.Context()) != nil {
		t.Fatal("no set", err)
	}
	defer p.close()
	plan := mustPlan(t, task, Options{Method: Local})
	if !plan.Stable || len(plan.Inputs) != 6 || len(plan.Gains) != 6 {
		t.Fatalf("%+v", plan)
	}
	run, err := Replay(task, ModelPlant(task), append(plan.Inputs, []float64{0, 0})) // the last acts too late
	if err != nil {
		t.Fatal(err)
	}
	set := p.ending.set
	end := mat.NewVecDense(2, floats.SubTo(make([]float64, 2), run.States[7], set.Equilibrium))
	if value := mat.Inner(end, set.P, end) / 2; value > set.Level || run.Violation > 0 || !floats.EqualApprox(run.States[6], plan.States[6], 1e-9) {
		t.Errorf("V is %v against %v, at %v", value, set.Level, run.States[7])
	}
}

func TestALoadIsTakenUpAndStaysStable(t *testing.T) {
	task := withTerminal(loadTask(t, "balance.yaml"))
	task.X0 = []float64{3, 0}
	pushed := Plant{X0: task.X0, Step: func(next, x, u []float64) { plant.Pendulum().Step(next, x, []float64{u[0] + 2}) }}
	run := simulate(t, task, Options{Method: Local}, pushed, 300)
	if last := run.Decisions[299]; !last.Stable || math.Abs(run.States[300][0]-math.Pi) > 2e-3 {
		t.Errorf("it ends at %v: %+v", run.States[300], last)
	}
}

func TestANewReferenceIsCertifiedBesideTheLoop(t *testing.T) {
	task := withTerminal(loadTask(t, "balance.yaml"))
	task.X0 = []float64{math.Pi, 0}
	c, model, x := newController(t, task, Options{Method: Local}), ModelPlant(task), slices.Clone(task.X0)
	step := func(reference []float64) *Decision {
		d, err := c.Step(t.Context(), Measurement{State: x, Reference: reference})
		if err != nil {
			t.Fatal(err)
		}
		model.Step(x, x, d.Input)
		return d
	}
	if d := step(nil); !d.Stable {
		t.Fatalf("%+v", d)
	}
	// A step that waited for the set would have taken it.
	if step([]float64{2.9, 0}); !c.keeper.running() {
		t.Fatal("no set is being certified")
	}
	c.keeper.result <- <-c.keeper.result // wait, and put it back
	for k := range 200 {
		if d := step(nil); !d.Stable {
			t.Fatalf("step %d: %s", k, d.Unproved)
		}
	}
	if math.Abs(x[0]-2.9) > 1e-3 || math.Abs(c.planner.ending.set.Equilibrium[0]-2.9) > 1e-3 {
		t.Errorf("it ends at %v", x)
	}
	step([]float64{math.Pi / 2, 0}) // which the motor cannot hold
	c.keeper.result <- <-c.keeper.result
	if d := step(nil); d.Stable {
		t.Errorf("%+v", d)
	}
}

func TestAStableStepDoesNotAllocate(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector, which runs the short tests, makes the kernels allocate")
	}
	task, pendulum := withTerminal(loadTask(t, "balance.yaml")), plant.Pendulum()
	c, x, ctx := newController(t, task, Options{Method: Local}), []float64{3, 0}, t.Context()
	allocations := testing.AllocsPerRun(40, func() {
		d, _ := c.Step(ctx, Measurement{State: x})
		pendulum.Step(x, x, d.Input)
	})
	if allocations > 0 || !c.decision.Stable {
		t.Errorf("%v allocations in a step: %+v", allocations, c.decision)
	}
}
