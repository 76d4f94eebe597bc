package mpc

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
)

// adder returns the model x₊ = x + unit·u.
func adder(unit float64) *ren.Model {
	m := leaky(ren.ReLU)
	m.Wx.Zero()
	m.Ax.Zero()
	m.Bx.Set(0, 0, unit)
	return m
}

func TestLimitsHoldInAnyUnit(t *testing.T) {
	for _, unit := range []float64{1e-20, 1e-10, 1, 1e10} {
		for _, limit := range []float64{0, 1} {
			task := &Task{
				Model: adder(unit), X0: []float64{(limit - 1) * unit}, Horizon: 2,
				State: Goal{Weight: diagonal(1 / (unit * unit)), Reference: Schedule{{(limit + 8) * unit}}, Max: []float64{limit * unit}},
				Input: Goal{Weight: diagonal(0.001), Min: []float64{-1}, Max: []float64{10}},
			}
			if r := mustPlan(t, task, Options{}); r.Status != Optimal || math.Abs(r.Cost-104.5005) > 1e-4 {
				t.Errorf("limit %v in units of %v: %s at cost %v", limit, unit, r.Status, r.Cost)
			}
			task.X0[0] = (limit + 7) * unit
			if r := mustPlan(t, task, Options{}); r.Status != Infeasible {
				t.Errorf("limit %v in units of %v, out of reach: %s", limit, unit, r.Status)
			}
		}
	}
}

func TestOutputThatNoInputReachesIsSpared(t *testing.T) {
	// The output reads one neuron, and the input drives only the other.
	m := &ren.Model{
		Activation: ren.Activation{Kind: ren.ReLU}, H: 1,
		Wx: mat.NewDense(1, 2, []float64{0, 1}), Ax: mat.NewDense(1, 1, nil), Bx: mat.NewDense(1, 1, []float64{-1}), BiasX: []float64{0},
		Wv: mat.NewDense(2, 2, nil), Av: mat.NewDense(2, 1, []float64{1, 0}), Bv: mat.NewDense(2, 1, []float64{0, 0.1}), BiasV: []float64{0, 0},
		Wy: mat.NewDense(1, 2, []float64{1, 0}), Ay: mat.NewDense(1, 1, nil), By: mat.NewDense(1, 1, nil), BiasY: []float64{0},
	}
	task := &Task{
		Model: m, X0: []float64{2}, Horizon: 3, Output: Goal{Weight: diagonal(1), Max: []float64{1}},
		Input: Goal{Weight: diagonal(0.1), Min: []float64{-5}, Max: []float64{5}},
	}
	if r := mustPlan(t, task, Options{}); r.Status != Optimal {
		t.Errorf("status %s", r.Status)
	}
	m.Wv.Set(0, 1, 0.01)
	if r := mustPlan(t, task, Options{}); r.Status != Infeasible {
		t.Errorf("once the input reaches the output, the status is %s", r.Status)
	}
}

func TestInputSlowsDownForALaterLimit(t *testing.T) {
	task := &Task{
		Model: adder(1), X0: []float64{0}, Horizon: 6, PreviousInput: []float64{3},
		State: Goal{Weight: diagonal(1), Reference: Schedule{{100}}},
		Input: Goal{MaxByStep: Schedule{{9}, {9}, {9}, {9}, {1}}},
		Rate:  Goal{Weight: diagonal(0.01), Min: []float64{-1}, Max: []float64{1}},
	}
	r := mustPlan(t, task, Options{})
	if inputs := slices.Concat(r.Inputs...); r.Status != Optimal || !floats.EqualApprox(inputs, []float64{4, 4, 3, 2, 1, 1}, 1e-6) {
		t.Errorf("%s: %v", r.Status, inputs)
	}
}

func TestViolationIsMadeLeast(t *testing.T) {
	// The state needs three steps to get under its limit, and its reference pulls it up.
	task := &Task{
		Model: adder(1), X0: []float64{4}, Horizon: 6,
		State: Goal{Weight: diagonal(1), Reference: Schedule{{50}}, Max: []float64{1}},
		Input: Goal{Weight: diagonal(1), Min: []float64{-1}, Max: []float64{1}},
	}
	r := mustPlan(t, task, Options{Method: Local})
	if states := slices.Concat(r.States...); r.Status != Unknown || !floats.EqualApprox(states, []float64{4, 3, 2, 1, 1, 1, 1}, 1e-3) {
		t.Errorf("%s: %v", r.Status, states)
	}
}

func TestGainsHoldAnUnstablePlan(t *testing.T) {
	for _, rate := range []mat.Matrix{nil, diagonal(0.5)} {
		task := loadTask(t, "balance.yaml")
		task.Rate.Weight = rate
		if r := mustPlan(t, task, Options{Method: Local}); r.NeedsFeedback {
			t.Error("a short plan needs no feedback")
		}
		task.Horizon, task.X0 = 300, []float64{3, 0}
		r := mustPlan(t, task, Options{Method: Local})
		x, evaluator := []float64{3 + 1e-6, 0}, ren.NewEvaluator(task.Model)
		for k, u := range r.Inputs {
			correction := floats.Dot(r.Gains[k][0], floats.SubTo(make([]float64, 2), x, r.States[k]))
			if err := evaluator.Step(x, x, []float64{min(max(u[0]+correction, -5), 5)}); err != nil {
				t.Fatal(err)
			}
		}
		if !r.NeedsFeedback || !floats.EqualApprox(x, r.States[300], 1e-6) {
			t.Errorf("ends at %v for %v; needs feedback: %v", x, r.States[300], r.NeedsFeedback)
		}
	}
}

func TestGainsHoldAnUnstablePlanThroughDeadTime(t *testing.T) {
	tasks := []*Task{delayedBalance(t)}
	for _, delay := range []int{1, 5} {
		task := loadTask(t, "balance.yaml")
		task.Model.Taps = []ren.Tap{{Delay: delay}}
		tasks = append(tasks, task)
	}
	for _, task := range tasks {
		task.Horizon, task.X0 = 80, []float64{3.1, 0}
		r := mustPlan(t, task, Options{Method: Local})
		x, model := []float64{3.1 + 1e-4, 0}, ModelPlant(task)
		for k, u := range r.Inputs {
			correction := floats.Dot(r.Gains[k][0], floats.SubTo(make([]float64, 2), x, r.States[k]))
			model.Step(x, x, []float64{clamp(u[0]+correction, -5, 5)})
		}
		if !floats.EqualApprox(x, r.States[80], 1e-4) {
			t.Errorf("with taps %v it ends at %v for %v", task.Model.Taps, x, r.States[80])
		}
	}
}

func TestStoppedPlanGivesUpALongRun(t *testing.T) {
	skipIfShort(t)
	const neurons = 400
	d, task := newDice(1), leakyTask(ren.Tanh)
	m := task.Model
	m.Wx, m.Wv, m.Av, m.Bv = d.matrix(1, neurons, 0.1), d.matrix(neurons, neurons, 0.01), d.matrix(neurons, 1, 1), d.matrix(neurons, 1, 1)
	m.BiasV, m.Lambda, task.Horizon = d.vector(neurons, 1), slices.Repeat([]float64{1}, neurons), MaxHorizon
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if r, err := Plan(ctx, task, Options{Method: Local}); !errors.Is(err, ErrStopped) && (err != nil || len(r.Inputs) != MaxHorizon) {
		t.Errorf("got %v", err)
	}
}

func TestStepStopsAtItsBudget(t *testing.T) {
	task := loadTask(t, "swing.yaml")
	c := newController(t, task, Options{Method: Local})
	if _, err := c.Step(t.Context(), Measurement{State: task.X0}); err != nil {
		t.Fatal(err)
	}
	if work := c.planner.local.Work; work > 1.5*stepBudget || c.unexplored == 0 {
		t.Errorf("the first step did %v of work, and left %d starts", work, c.unexplored)
	}
}
