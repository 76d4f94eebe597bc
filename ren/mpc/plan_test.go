package mpc

import (
	"context"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/relax"
	"github.com/reins/reins/ren/qc"
)

func diagonal(entries ...float64) mat.Matrix { return mat.NewDiagDense(len(entries), entries) }

// leaky returns the stable scalar model x₊ = 0.8 x + 0.2 u + 0.1 σ(x + u/2).
func leaky(kind ren.ActivationKind) *ren.Model {
	one := func(x float64) *mat.Dense { return mat.NewDense(1, 1, []float64{x}) }
	return &ren.Model{
		Activation: ren.Activation{Kind: kind}, H: 1,
		Wx: one(0.1), Ax: one(-0.2), Bx: one(0.2), BiasX: []float64{0}, Wv: one(0), Av: one(1), Bv: one(0.5), BiasV: []float64{0},
	}
}

func leakyTask(kind ren.ActivationKind) *Task {
	return &Task{
		Model: leaky(kind), X0: []float64{-1}, Horizon: 4,
		State: Goal{Weight: diagonal(1), Reference: [][]float64{{1}}},
		Input: Goal{Weight: diagonal(0.1), Min: []float64{-1}, Max: []float64{1}},
	}
}

// The second moments of SDP enter neither the cost nor the dynamics, so they add nothing to Linear.
func TestSDPEqualsLinear(t *testing.T) {
	task, session := loadTask(t, "settle.yaml"), openSession(t)
	task.Norm, task.Rate = Quadratic, Goal{}
	linear := mustPlan(t, task, Options{Method: Linear, Session: session})
	lifted := mustPlan(t, task, Options{Method: SDP, Session: session})
	moment := mustPlan(t, task, Options{Method: Moment, Session: session})
	if math.Abs(lifted.LowerBound-linear.LowerBound) > 1e-3*linear.LowerBound {
		t.Errorf("SDP gives %v and Linear gives %v", lifted.LowerBound, linear.LowerBound)
	}
	if linear.Gap < 0.1 || moment.Gap > 0.01 {
		t.Errorf("the gap of Linear is %v, which should be wide, and that of the moment relaxation %v", linear.Gap, moment.Gap)
	}
}

// The paper's cut asks Δx₊'PΔx₊ ≤ Δx'PΔx of two runs even if their inputs differ.
func TestPrintedCutRemovesTheOptimumAndOursDoesNot(t *testing.T) {
	for _, kind := range []ren.ActivationKind{ren.ReLU, ren.Tanh} {
		p, err := newPlanner(leakyTask(kind), Options{Method: Sector, Samples: 5, Session: openSession(t)})
		if err != nil {
			t.Fatal(err)
		}
		p.begin(t.Context())
		p.startCold()
		p.enclose()
		samples, err := p.sample()
		if err != nil || len(samples) != 5 {
			t.Fatal(len(samples), err)
		}
		// The model is nonexpansive for P = 1: its slope in x is from 0.8 to 0.9.
		violated := slices.ContainsFunc(samples, func(sample *ocp.Trajectory) bool {
			optimum, other := p.best.Points[0], sample.Points[0]
			return math.Abs(optimum.Out[0]-other.Out[0]) > math.Abs(optimum.S[0]-other.S[0])+0.01
		})
		if !violated {
			t.Errorf("%v: the optimum meets the printed cut against every sample", kind)
		}

		optimum := p.best.Cost
		for _, r := range []*relax.Relaxation{relax.Semidefinite(p.scope(), p.options.Sectors, samples), p.moment(samples...)} {
			if answer, err := p.ask(r); err != nil || !(0 < answer.Bound && answer.Bound <= optimum) {
				t.Errorf("%v: bound %v against the optimum %v: %v", kind, answer.Bound, optimum, err)
			}
		}
	}
}

// Without its neuron a task is convex, and the local solver must match the exact optimum.
func TestLocalSolvesConvexTasksExactly(t *testing.T) {
	eachRandomTask(t, func(t *testing.T, task *Task, _ dice) {
		if task.Model.Wx.Zero(); task.Model.HasOutput() {
			task.Model.Wy.Zero()
		}
		exact := mustPlan(t, task, Options{Method: Linear, Session: openSession(t)})
		local := mustPlan(t, task, Options{Method: Local})
		switch {
		case exact.Status == Infeasible && local.Status == Unknown:
		case local.Status != Feasible || !(local.Cost <= exact.LowerBound*(1+1e-4)+1e-6):
			t.Errorf("local: %s at %v; exact: %s with bound %v", local.Status, local.Cost, exact.Status, exact.LowerBound)
		}
	})
}

func TestNormsMakeRelaxation24ALinearProgram(t *testing.T) {
	skipIfShort(t)
	for norm, class := range map[Norm]conic.Class{Quadratic: conic.QP, OneNorm: conic.LP, MaxNorm: conic.LP} {
		task := loadTask(t, "settle.yaml")
		task.Norm = norm
		var exported conic.Class
		mustPlan(t, task, Options{Method: Linear, Session: openSession(t), Export: func(p *conic.Problem) error {
			exported = p.Class()
			return nil
		}})
		if exported != class {
			t.Errorf("norm %d exports as %q, not %q", norm, exported, class)
		}
	}
}

func TestUnreachableLimitsAreProvedInfeasible(t *testing.T) {
	// The pendulum falls: each step alone could stay above 2.2 rad, but not all of them.
	task := loadTask(t, "balance.yaml")
	task.X0, task.State.Min = []float64{2.5, 0}, []float64{2.2, math.Inf(-1)}
	for _, method := range []Method{Certified, Moment, Linear} {
		if r := mustPlan(t, task, Options{Method: method, Session: openSession(t)}); r.Status != Infeasible || r.Inputs != nil {
			t.Errorf("%s: status %s", method, r.Status)
		}
	}
	if r := mustPlan(t, task, Options{Method: Local}); r.Status != Unknown {
		t.Errorf("local has no certificate, but says %s", r.Status)
	}
	task.State.Soft = []float64{100, 100}
	if r := mustPlan(t, task, Options{Gap: 0.05}); r.Status != Optimal {
		t.Errorf("with soft limits: status %s, gap %v", r.Status, r.Gap)
	}
}

func TestLimitsMayCoincide(t *testing.T) {
	task := loadTask(t, "balance.yaml")
	task.State.Min, task.State.Max = []float64{math.Inf(-1), 0}, []float64{math.Inf(1), 0}
	if r := mustPlan(t, task, Options{}); r.Status != Optimal || math.Abs(r.States[20][1]) > 1e-9 {
		t.Errorf("status %s, gap %v, last state %v", r.Status, r.Gap, r.States[20])
	}
}

func TestMissingLimits(t *testing.T) {
	task := loadTask(t, "balance.yaml")
	task.Input.Min, task.Input.Max = nil, nil
	if r := mustPlan(t, task, Options{}); r.Status != Optimal {
		t.Errorf("status %s, gap %v", r.Status, r.Gap)
	}
	// Free inputs leave nothing to bound but the first step.
	task.Input.Weight, task.Horizon = diagonal(0), 5
	for _, method := range Methods()[2:] {
		r := mustPlan(t, task, Options{Method: method, Session: openSession(t)})
		if first := 5 * (math.Pi - 2.7) * (math.Pi - 2.7); !(r.LowerBound > 0.999*first && r.LowerBound <= r.Cost) {
			t.Errorf("%s: bound %v, cost %v", method, r.LowerBound, r.Cost)
		}
	}
}

func TestLongUnstableHorizon(t *testing.T) {
	skipIfShort(t)
	task := loadTask(t, "balance.yaml")
	task.Horizon = 400
	r := mustPlan(t, task, Options{Gap: 0.01, Session: openSession(t)})
	if cost, _ := newJudge(task).price(r.Inputs); r.Status != Optimal || math.Abs(cost-r.Cost) > 1e-9 || r.Cost > 30 {
		t.Errorf("%s plan claims to cost %v with gap %v, and costs %v", r.Status, r.Cost, r.Gap, cost)
	}
}

func TestSwingUpIsFoundAndBounded(t *testing.T) {
	skipIfShort(t)
	task := loadTask(t, "swing.yaml")
	task.X0 = []float64{0.5, -1}
	r := mustPlan(t, task, Options{Gap: 0.06, TimeLimit: time.Hour})
	if r.Cost > 1833 || r.Status != Optimal {
		t.Errorf("%s: cost %v, bound %v", r.Status, r.Cost, r.LowerBound)
	}
}

func TestCancelledPlanIsStillValid(t *testing.T) {
	skipIfShort(t)
	task := loadTask(t, "swing.yaml")
	for _, method := range Methods() {
		for stopAt := range 4 {
			ctx, cancel := context.WithCancel(t.Context())
			calls := 0
			progress := func(Progress) {
				if calls++; calls >= min(stopAt, 2) {
					cancel()
				}
			}
			if stopAt == 0 {
				cancel()
			}
			r, err := Plan(ctx, task, Options{Method: method, Session: openSession(t), Progress: progress})
			if cancel(); err != nil {
				t.Fatal(err)
			}
			if cost, _ := newJudge(task).price(r.Inputs); math.Abs(cost-r.Cost) > 1e-6 || !(r.LowerBound < 1500) {
				t.Errorf("%s: claims cost %v and bound %v, and costs %v", method, r.Cost, r.LowerBound, cost)
			}
		}
	}
}

func TestPlansAreRepeatable(t *testing.T) {
	task := loadTask(t, "settle.yaml")
	plan := func() *Result {
		r := mustPlan(t, task, Options{Gap: 0.02, TimeLimit: time.Hour, Session: openSession(t), Seed: 3})
		r.Elapsed, r.Conic = 0, Conic{}
		return r
	}
	if first, second := plan(), plan(); !reflect.DeepEqual(first, second) {
		t.Errorf("bounds %v and %v", first.LowerBound, second.LowerBound)
	}
}

func TestPlanWarnsOutsideTheData(t *testing.T) {
	task := loadTask(t, "balance.yaml")
	task.Model.States = ren.Signals{Names: []string{"theta", "omega"}, Min: []float64{-2.5, -8}, Max: []float64{2.5, 8}}
	if r := mustPlan(t, task, Options{}); len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], `state "theta"`) {
		t.Errorf("warnings %q", r.Warnings)
	}
}

// One large move is normal within limits, but without them it may be more than the plant can take.
func TestLargeInputWarnsUnlessLimited(t *testing.T) {
	for _, limit := range []float64{50, math.Inf(1)} {
		task := newLag(0.9).task(false)
		task.X0, task.Input = []float64{0}, Goal{Weight: diagonal(1e-4), Max: []float64{limit}}
		r := mustPlan(t, task, Options{Method: Local})
		d, err := newController(t, task, Options{Method: Local}).Step(t.Context(), Measurement{State: task.X0})
		if err != nil {
			t.Fatal(err)
		}
		want := math.IsInf(limit, 1)
		if strings.Contains(strings.Join(r.Warnings, ""), "u_max") != want || slices.Contains(d.Outside, "u") != want {
			t.Errorf("limit %g: the input %g gives the warnings %q, and outside %q", limit, d.Input, r.Warnings, d.Outside)
		}
	}
}

func TestOptionsAreChecked(t *testing.T) {
	session := openSession(t)
	for want, o := range map[string]Options{
		"unknown method":   {Method: "best"},
		"between 0 and 1":  {Gap: 1},
		"takes no samples": {Samples: 1},
		"does not hold":    {Method: Sector, Session: session, Sectors: []qc.Sector{{A: qc.Line{Slope: 0.5}, B: qc.Line{Slope: 1}}}},
	} {
		if _, err := Plan(t.Context(), leakyTask(ren.Tanh), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReplayPricesLikeThePlan(t *testing.T) {
	eachRandomTask(t, func(t *testing.T, task *Task, d dice) {
		inputs := slices.Collect(slices.Chunk(d.vector(task.Horizon*task.size(input), 0.7), task.size(input)))
		run, err := Replay(task, ModelPlant(task), inputs)
		if err != nil {
			t.Fatal(err)
		}
		cost, violation := newJudge(task).price(inputs)
		if !floats.EqualApprox([]float64{run.Cost}, []float64{cost}, 1e-9) || (run.Violation > 0) != (violation > 0) {
			t.Errorf("cost %v and violation %v, want %v and %v", run.Cost, run.Violation, cost, violation)
		}
	})
}
