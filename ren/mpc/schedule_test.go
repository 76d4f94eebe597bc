package mpc

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/ren"
)

// scheduledTask returns a random task with some mix of dead times, disturbances,
// prices, moving limits and a control horizon.
func (d dice) scheduledTask(act ren.Activation) *Task {
	t := d.task(act)
	nx, nu, nz, ny := t.Model.Dims()
	var taps []ren.Tap
	for i := range nu {
		taps = append(taps, ren.Tap{Signal: i, Delay: d.IntN(2)})
		if d.chance(0.3) {
			taps = append(taps, ren.Tap{Signal: i, Delay: 2 + d.IntN(2)})
		}
	}
	m := t.Model
	if d.chance(0.5) {
		taps, m.Disturbances.Names = append(taps, ren.Tap{Signal: nu, Delay: d.IntN(2)}), []string{"d"}
		t.Disturbance = Schedule{d.vector(1, 0.5), d.vector(1, 0.5)}
	}
	m.Taps, m.Bx, m.Bv = taps, d.matrix(nx, len(taps), 1), d.matrix(nz, len(taps), 1.5)
	if m.HasOutput() {
		m.By = d.matrix(ny, len(taps), 0.3)
	}
	if d.chance(0.5) {
		t.Input.Weight, t.Rate.Weight = mat.NewDiagDense(nu, slices.Repeat([]float64{0.1}, nu)), nil
	}
	if d.chance(0.5) {
		t.Price = Schedule{d.vector(nu, 3), d.vector(nu, 3), d.vector(nu, 3)}
	}
	if d.chance(0.3) {
		t.ControlHorizon = 1 + d.IntN(t.Horizon)
	}
	for k := 0; k < t.Horizon && d.chance(0.7); k++ {
		t.Input.MaxByStep = append(t.Input.MaxByStep, slices.Repeat([]float64{d.Float64()}, nu))
		t.Output.MinByStep = append(t.Output.MinByStep, slices.Repeat([]float64{[]float64{math.Inf(-1), -2}[d.IntN(2)]}, ny))
	}
	return t
}

func TestScheduledPlansArePricedAndBoundedTruly(t *testing.T) {
	for seed := range 40 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			task := newDice(seed).scheduledTask(activations()[seed%4])
			j, least := newJudge(task), math.Inf(1)
			if plans := j.exhaust(2000); len(plans) > 0 {
				least, _ = j.price(plans[0])
			}
			for _, method := range []Method{Certified, Linear, Moment} {
				r := mustPlan(t, task, Options{Method: method, Gap: 0.05, TimeLimit: time.Second, Session: openSession(t)})
				if r.LowerBound > least+1e-12*math.Abs(least) || r.Status == Unknown && !math.IsInf(least, 1) {
					t.Errorf("%s: %s with bound %v, and a plan costs %v", method, r.Status, r.LowerBound, least)
				}
				if r.Status != Optimal && r.Status != Feasible {
					continue
				}
				cost, violation := j.price(r.Inputs)
				if math.Abs(cost-r.Cost) > 1e-9*(1+math.Abs(cost)) || violation > 1e-8 || len(r.States) != task.Horizon+1 {
					t.Errorf("%s: claims to cost %v, and costs %v with violation %v", method, r.Cost, cost, violation)
				}
				if run, err := Replay(task, ModelPlant(task), r.Inputs); err != nil || math.Abs(run.Cost-cost) > 1e-9*(1+math.Abs(cost)) {
					t.Errorf("%s: replayed as %+v, not %v: %v", method, run, cost, err)
				}
			}
		})
	}
}

func TestPriceOfAnInputWithNoLimit(t *testing.T) {
	// ½·2(u - 1)² + 6u is least at u = -2, where it is -3.
	task := &Task{
		Model: leaky(ren.Tanh), X0: []float64{0}, Horizon: 3, Price: Schedule{{6}},
		Input: Goal{Weight: diagonal(2), Reference: Schedule{{1}}},
	}
	if r := mustPlan(t, task, Options{}); r.Status != Optimal || math.Abs(r.Cost+9) > 1e-9 || math.Abs(r.Inputs[2][0]+2) > 1e-6 {
		t.Errorf("%s: %v costs %v", r.Status, r.Inputs, r.Cost)
	}
}

func TestPlansDoNotDependOnFarLimitsOrFaintWeights(t *testing.T) {
	within := func(limit float64) Goal { return Goal{Min: []float64{-limit}, Max: []float64{limit}} }
	tracking := Goal{Weight: diagonal(1), Reference: Schedule{{1}}}
	for _, kind := range []ren.ActivationKind{ren.Tanh, ren.ReLU} {
		for _, goal := range []Goal{tracking, within(2)} {
			task := &Task{Model: leaky(kind), X0: []float64{-1}, Horizon: 3, Price: Schedule{{0.3}}, State: goal, Input: within(100)}
			want := mustPlan(t, task, Options{TimeLimit: time.Minute})
			for _, task.Input = range []Goal{within(1e9), within(1e15), within(1e30), {Weight: diagonal(1e-9)}, {Weight: diagonal(1e-20)}} {
				r := mustPlan(t, task, Options{TimeLimit: time.Minute})
				cost, violation := newJudge(task).price(r.Inputs)
				if r.Status != Optimal || r.LowerBound > want.Cost+1e-6 || math.Abs(cost-r.Cost) > 1e-9 || violation > 1e-8 || math.Abs(cost/want.Cost-1) > DefaultGap {
					t.Errorf("%+v: %s between %v and %v, with violation %v, where near limits give %v", task.Input, r.Status, r.LowerBound, r.Cost, violation, want.Cost)
				}
			}
		}
	}
}
