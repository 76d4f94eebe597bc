package mpc

import (
	"slices"
	"testing"
	"time"

	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/mpc/internal/grid"
)

// planWith runs the method Certified with some of its tactics, until it closes the
// gap or has done the given work. It returns the planner and the work.
func planWith(t testing.TB, use func(name string) bool, task *Task, gap, limit float64) (*planner, float64) {
	p, err := newPlanner(task, Options{Gap: gap, TimeLimit: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	defer p.close()
	p.begin(t.Context())
	p.startCold()
	p.enclose()
	p.raise(p.tube.Floor(), byIntervals)
	tactics := slices.DeleteFunc(newTactics(), func(t tactic) bool { return !use(t.name()) })
	return p, p.schedule(tactics, limit)
}

// unreachable returns a linear task whose limits no plan meets, for a reason that
// intervals cannot see: the input cannot turn round quickly enough.
func unreachable() *Task {
	task := leakyTask(ren.Tanh)
	task.Model.Wx.Zero()
	task.Horizon, task.Rate.Min, task.Rate.Max = 60, []float64{-0.02}, []float64{0.02}
	task.State.MinByStep, task.State.MaxByStep = slices.Repeat(Schedule{{-5}}, 52), slices.Repeat(Schedule{{5}}, 61)
	task.State.MinByStep[50], task.State.MaxByStep[60] = []float64{0.3}, []float64{0}
	return task
}

// rugged returns a task with many local optima, and too many states for a grid.
func rugged() *Task {
	d := newDice(6)
	task := &Task{Model: d.model(ren.Activation{Kind: ren.ReLU}, 4, 1, 8), X0: d.vector(4, 1), Horizon: 15}
	task.State = Goal{Weight: diagonal(1, 1, 1, 1), Reference: Schedule{d.vector(4, 1)}}
	task.Input = Goal{Weight: diagonal(0.1), Min: []float64{-1}, Max: []float64{1}}
	task.Model.H = 0.15
	return task
}

// Each tactic closes a gap that the cut-off rounds alone do not.
func TestEveryTacticIsUseful(t *testing.T) {
	const limit = 2e6
	skipIfShort(t)
	swing := loadTask(t, "simulated/pendulum_tanh_8_swing.json")
	cases := []struct {
		tactic string
		task   *Task
		gap    float64
	}{
		{"cut-off", loadTask(t, "balance.yaml"), DefaultGap},
		{"linear", unreachable(), DefaultGap},
		{"stagewise", loadTask(t, "simulated/cartpole_tanh_16_catch.json"), DefaultGap},
		{"subdivision", loadTask(t, "simulated/cartpole_relu_16_shift.json"), 0.3},
		{"energy", loadTask(t, "measured/arm_damp.json"), 0.04},
		{"restarts", swing, 0.3},
		{"grid", swing, 0.2},
		{"moment", loadTask(t, "measured/cstr_limit.json"), DefaultGap},
		{"moment", loadTask(t, "simulated/pendulum_relu_8_swing.json"), 0.02},
		{"moment", loadTask(t, "measured/tanks_fill.json"), 0.03}, // only with the cuts on the tube's faces
	}
	for _, c := range cases {
		with, _ := planWith(t, func(name string) bool { return name == c.tactic || name == "cut-off" }, c.task, c.gap, limit)
		without, _ := planWith(t, func(name string) bool { return name != c.tactic && name == "cut-off" }, c.task, c.gap, limit)
		if !with.settled() || without.settled() {
			t.Errorf("the gap is %v with %s and %v without, where only it should reach %v", with.gap(), c.tactic, without.gap(), c.gap)
		}
	}
}

func TestRestartsFindAPlanThatNoBoundSuggests(t *testing.T) {
	skipIfShort(t)
	with, _ := planWith(t, func(string) bool { return true }, rugged(), DefaultGap, 1e6)
	without, _ := planWith(t, func(name string) bool { return name != "restarts" }, rugged(), DefaultGap, 1e6)
	if !(with.best.Cost < 0.9*without.best.Cost) {
		t.Errorf("the plan costs %v with restarts and %v without", with.best.Cost, without.best.Cost)
	}
}

// The grid drops its last stages and narrows the tube, both by a plan that is not the best.
func TestGridKeepsABetterPlan(t *testing.T) {
	skipIfShort(t)
	task := loadTask(t, "simulated/pendulum_tanh_8_swing.json")
	good, _ := planWith(t, func(name string) bool { return name == "restarts" || name == "cut-off" }, task, 0.3, 2e6)
	p, _ := planWith(t, func(string) bool { return false }, task, DefaultGap, 0)
	if !(good.best.Cost < 0.9*p.best.Cost) {
		t.Fatalf("the first plan costs %v, and the best %v", p.best.Cost, good.best.Cost)
	}
	g := grid.New(p.Problem, p.tube)
	for bound := 0.0; bound < 0.75*good.best.Cost; {
		var more bool
		bound, more = g.Round(p.deadline, p.best)
		if !more || bound > good.best.Cost {
			t.Fatalf("the grid ended at %v, and a plan costs %v", bound, good.best.Cost)
		}
	}
	for k, at := range good.best.Points {
		if !holds(p.tube.Sections[k].S, at.S) {
			t.Fatalf("the best plan leaves the tube at stage %d", k)
		}
	}
}

// BenchmarkTactics plans each reference task with all tactics, and then with each
// turned off in turn. It reports the gap in percent and the cost after the same work.
func BenchmarkTactics(b *testing.B) {
	const limit = 1e7
	names := []string{"none"}
	for _, t := range newTactics() {
		names = append(names, t.name())
	}
	for _, r := range append(references(b), reference{name: "unreachable", task: unreachable()}, reference{name: "rugged", task: rugged()}) {
		for _, name := range names {
			b.Run(r.name+"/without_"+name, func(b *testing.B) {
				for b.Loop() {
					p, work := planWith(b, func(other string) bool { return other != name }, r.task, DefaultGap, limit)
					b.ReportMetric(100*p.gap(), "%gap")
					b.ReportMetric(p.best.Cost, "cost")
					b.ReportMetric(work/1e6, "Mwork")
				}
			})
		}
	}
}
