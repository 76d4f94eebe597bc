package mpc

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/modeling"
	"github.com/reins/reins/ren"
	"github.com/reins/reins/ren/mpc/internal/branch"
	"github.com/reins/reins/ren/mpc/internal/cutoff"
	"github.com/reins/reins/ren/mpc/internal/grid"
	"github.com/reins/reins/ren/mpc/internal/ocp"
	"github.com/reins/reins/ren/mpc/internal/relax"
	"github.com/reins/reins/ren/mpc/internal/stagewise"
	"github.com/reins/reins/ren/qc"
)

var randomTasks = flag.Int("tasks", 20, "number of random tasks in each property test")

func eachRandomTask(t *testing.T, test func(t *testing.T, task *Task, d dice)) {
	n := *randomTasks
	if testing.Short() {
		n /= 10
	}
	for seed := range n {
		d, act := newDice(seed), activations()[seed%len(activations())]
		t.Run(fmt.Sprint(seed, "_", act), func(t *testing.T) { test(t, d.task(act), d) })
	}
}

// eachBound gives check the raw bound of every way to find one, when the plan to
// beat is p.best. No better plan is looked for, so none hides a false bound.
func eachBound(t *testing.T, p *planner, check func(name string, bound float64)) {
	solve := func(name string, r *relax.Relaxation) {
		if r.Steps() == 0 {
			return
		}
		answer, err := p.ask(r)
		if err != nil {
			t.Fatal(err)
		}
		check(name, answer.Bound)
	}
	ceiling, samples := p.best.Ceiling(), []*ocp.Trajectory{p.best}
	p.enclose()
	if check("intervals", p.tube.Floor()); p.tube.Empty {
		return
	}
	solve("linear", relax.Linear(p.scope()))
	solve("strips", relax.Strips(p.scope()))
	solve("sector", relax.Semidefinite(p.scope(), qc.Sectors(p.Model.Activation, 3), samples))
	solve("sdp", relax.Semidefinite(p.scope(), nil, nil))
	solve("first moment", p.moment())
	if p.best.Feasible() {
		cut, known := cutoff.New(p.Problem, p.tube), p.tube.Floor()
		for range 4 {
			known = cut.Round(p.deadline, p.best, ceiling, known, ceiling)
			if check("cut-off", known); p.tube.Empty || known >= ceiling {
				return
			}
		}
	}
	if p.tube.Complete() {
		p.tube.Subdivide(p.deadline, ceiling, 40)
		if check("pieces", p.tube.Floor()); p.tube.Empty {
			return
		}
	}
	if cutoff.Bends(p.Problem) && p.best.Feasible() && p.tube.Complete() {
		checkEnergy(p, check)
		if p.tube.Empty {
			return
		}
	}
	solve("moment", p.moment())
	if p.tube.Steps > 0 {
		tree := branch.New(p.Problem, p.tube)
		for steps, more := 0, true; more && steps < 6; steps++ {
			var err error
			tree.Energy = cutoff.Bends(p.Problem) && steps%2 == 1
			more, err = tree.Step(p.deadline, p.best, p.ask)
			if err != nil {
				t.Fatal(err)
			}
			check("branching", min(tree.Bound(), ceiling))
		}
	}
	if p.best.Feasible() && p.tube.Complete() {
		search := stagewise.New(p.Problem, p.tube)
		search.Begin(p.best)
		for range 3 {
			bound := search.Round(p.deadline, 1e-6, 150).Bound
			if check("stagewise", bound); bound >= ceiling {
				return
			}
			search.Narrow(p.deadline, ceiling, bound, 50)
			if check("narrowed", p.tube.Floor()); p.tube.Empty {
				return
			}
		}
	}
	if grid.Fits(p.Problem) && p.tube.Complete() {
		g, more := grid.New(p.Problem, p.tube), true
		for _, uses := g.Size(); more && uses < 4000; _, uses = g.Size() {
			var bound float64
			bound, more = g.Round(p.deadline, p.best)
			check("grid", bound)
		}
	}
}

// checkEnergy checks the trials of some targets under the plan's cost, and then that of the cost itself.
func checkEnergy(p *planner, check func(name string, bound float64)) {
	for _, share := range []float64{0.7, 0.97, 1} {
		tube, target := p.tube, p.best.Cost-(1-share)*p.Size(p.best.Cost)
		if share < 1 {
			tube = tube.Below(p.deadline, target)
		}
		rounds, known := cutoff.NewEnergy(p.Problem, tube), tube.Floor()
		for round := 0; round < cutoff.Sweep && known < target; round++ {
			known = rounds.Round(p.deadline, p.best, target, known, target)
			check("energy", min(known, target))
		}
	}
}

// holds allows for the tolerance of the equilibrium solve.
func holds(box ocp.Box, x []float64) bool {
	nearest := slices.Clone(x)
	box.Clamp(nearest)
	return floats.EqualApprox(nearest, x, 1e-9)
}

func TestNoBoundIsAboveARealPlan(t *testing.T) {
	eachRandomTask(t, func(t *testing.T, task *Task, d dice) {
		for len(newJudge(task).exhaust(1500)) == 0 {
			task = d.task(task.Model.Activation)
		}
		compareBounds(t, task)
	})
}

func TestNoBoundIsAboveAScheduledPlan(t *testing.T) {
	eachRandomTask(t, func(t *testing.T, task *Task, d dice) {
		act := task.Model.Activation
		for task = d.scheduledTask(act); len(newJudge(task).exhaust(1500)) == 0; {
			task = d.scheduledTask(act)
		}
		compareBounds(t, task)
	})
}

// startFromSteps is startFrom for inputs by the task's steps, which dead time delays.
func (p *planner) startFromSteps(inputs [][]float64) {
	for step, u := range inputs {
		for i, lead := range p.leads {
			p.guess.Set(step+lead, i, u[i])
		}
	}
	p.local.Start(p.guess)
}

// compareBounds checks every bound, and the tube, against exhaustive search. It
// takes a good plan to beat, then a worse one, and then none.
func compareBounds(t *testing.T, task *Task) {
	p, err := newPlanner(task, Options{Session: openSession(t), TimeLimit: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	j := newJudge(task)
	plans := j.exhaust(1500)
	if len(plans) == 0 {
		t.Fatal("there is no feasible plan to compare with")
	}
	p.begin(t.Context())
	p.startFromSteps(plans[0])
	p.polish()
	least, _ := j.price(plans[0])
	tolerance := 1e-10 * p.Size(least)
	if p.best.Feasible() {
		least = min(least, p.best.Cost)
	}
	var contenders []*ocp.Trajectory
	for n := 0; n < len(plans); n += 1 + n/4 {
		p.startFromSteps(plans[n])
		contenders = append(contenders, p.NewTrajectory())
		contenders[len(contenders)-1].CopyFrom(p.local.Best)
	}
	check := func(name string, bound float64) {
		if !(bound <= least+tolerance) {
			t.Errorf("%s: bound %v is above the cost %v of a plan, with ceiling %v", name, bound, least, p.best.Ceiling())
		}
		for _, run := range contenders {
			for k, at := range run.Points {
				if section := p.tube.Sections[k]; run.Cost < p.best.Ceiling() && k < p.tube.Steps && (!holds(section.S, at.S) || !holds(section.V, at.V)) {
					t.Fatalf("%s: a run that costs %v leaves the tube at stage %d", name, run.Cost, k)
				}
			}
		}
	}
	eachBound(t, p, check)

	p.startFromSteps(plans[len(plans)/20])
	p.best.CopyFrom(p.local.Best)
	eachBound(t, p, check)

	p.best.Violation = 1 // as if no feasible plan were known
	eachBound(t, p, check)
}

func TestCertifiedPlansAreAsGoodAsExhaustiveSearch(t *testing.T) {
	eachRandomTask(t, func(t *testing.T, task *Task, _ dice) {
		r := mustPlan(t, task, Options{Session: openSession(t), Gap: 0.01, TimeLimit: 300 * time.Millisecond})
		j := newJudge(task)
		plans := j.exhaust(1500)
		if r.Status == Infeasible || r.Status == Unknown {
			if len(plans) > 0 {
				t.Fatalf("status %s, though %v is feasible", r.Status, plans[0])
			}
			return
		}
		if cost, violation := j.price(r.Inputs); math.Abs(cost-r.Cost) > 1e-9*(1+cost) || violation > 1e-8 {
			t.Errorf("the plan claims to cost %v, but costs %v with violation %v", r.Cost, cost, violation)
		}
		if len(plans) > 0 {
			if least, _ := j.price(plans[0]); r.LowerBound > least || r.Status == Optimal && 0.99*r.Cost > least {
				t.Errorf("%s plan with cost %v and bound %v, but a grid finds %v", r.Status, r.Cost, r.LowerBound, least)
			}
		}
	})
}

// bySigns returns the exact optimum of a quadratic state-tracking task on a ReLU
// model: the least of one QP for each pattern of signs.
func bySigns(t *testing.T, task *Task) float64 {
	m, session, least := task.Model, openSession(t), math.Inf(1)
	_, nu, nz, _ := m.Dims()
	for pattern := range 1 << (nz * task.Horizon) {
		qp, x := modeling.New(), modeling.ConstVec(task.X0)
		cost := []modeling.Function{x.QuadForm(task.State.Weight).Scale(0.5)}
		for k := range task.Horizon {
			u, z := qp.Vector("u", nu), qp.Vector("z", nz)
			v := modeling.Sum(z.Map(m.Wv), x.Map(m.Av), u.Map(m.Bv), modeling.ConstVec(m.BiasV))
			qp.Require("graph", u.Between(-1, 1), z.Nonneg(), z.Geq(v))
			for i := range nz {
				qp.Require("sign", z.At(i).Eq(v.At(i).Scale(float64(pattern>>(k*nz+i)&1))))
			}
			x = x.Add(modeling.Sum(z.Map(m.Wx), x.Map(m.Ax), u.Map(m.Bx), modeling.ConstVec(m.BiasX)).Scale(m.H))
			cost = append(cost, x.QuadForm(task.State.Weight).Scale(0.5), u.QuadForm(task.Input.Weight).Scale(0.5))
		}
		qp.Minimize(cost...)
		solution, err := qp.Solve(t.Context(), session)
		if err != nil {
			t.Fatal(err)
		}
		if solution.Status == conic.Optimal || solution.Status == conic.Inaccurate {
			least = min(least, solution.Objective)
		}
	}
	return least
}

func TestCertifiedMatchesEverySignPattern(t *testing.T) {
	skipIfShort(t)
	for seed := range 8 {
		d := newDice(seed)
		task := &Task{
			Model: d.model(ren.Activation{Kind: ren.ReLU}, 2, 1, 2), X0: d.vector(2, 0.5), Horizon: 3,
			State: Goal{Weight: dense.Identity(2).Dense()}, Input: Goal{Weight: d.weight(1, 0.1), Min: []float64{-1}, Max: []float64{1}},
		}
		exact, r := bySigns(t, task), mustPlan(t, task, Options{Session: openSession(t), TimeLimit: time.Hour})
		if r.Status != Optimal || r.LowerBound > exact*(1+1e-7) || r.Cost < exact*(1-1e-7) {
			t.Errorf("seed %d: %s between %v and %v, but the optimum is %v", seed, r.Status, r.LowerBound, r.Cost, exact)
		}
	}
}
