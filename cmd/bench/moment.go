package main

import (
	"fmt"
	"strconv"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/ren/mpc"
)

const (
	// momentNeurons is the least size of a model that the moment suite takes.
	momentNeurons = 32
	// boundTolerance is how far, relatively, a bound may fall short of the reference's.
	boundTolerance = 0.002
	// costRounding is the rounding of the reference costs.
	costRounding = 1e-4
)

// A momentPlan is one run of reins plan --method moment.
type momentPlan struct {
	execution
	Cost          float64 `json:"cost"`
	LowerBound    float64 `json:"lower_bound"`
	Iterations    int     `json:"iterations"`
	BuildSeconds  float64 `json:"build_seconds"`
	SolverSeconds float64 `json:"solver_seconds"`
}

func (b *bench) planByMoments(task string) (plan momentPlan, err error) {
	plan.execution, err = b.runReins(&plan, "plan", task, "--method", "moment", "--time-limit", b.limit.String())
	return plan, err
}

func (p momentPlan) buildShare() float64 { return p.BuildSeconds / p.SolverSeconds }

func runMoment(b *bench) error {
	references, err := b.references("control")
	if err != nil {
		return err
	}
	t := b.table("task", "bound", "reference", "iterations", "reins", "CSDP", "SDPA", "DSDP", "best/reins")
	var worst worstCase
	for _, r := range references {
		task, err := mpc.LoadTask(r.path)
		if err != nil {
			return err
		}
		if _, _, neurons, _ := task.Model.Dims(); neurons < momentNeurons {
			continue
		}
		plan, err := b.planByMoments(r.path)
		if err != nil {
			return err
		}
		reference, cost := r.number("moment_bound"), r.number("best_known_cost")
		right := !plan.timedOut && plan.LowerBound <= cost+costRounding && !(plan.LowerBound < reference*(1-boundTolerance))
		if !right && !plan.timedOut {
			b.wrong("%s: bound %.6g, want at least %.6g and at most %.6g", r.name, plan.LowerBound, reference, cost)
		}
		peers, err := b.solveMomentExport(r, plan.LowerBound)
		if err != nil {
			return err
		}
		ratio := bestPeer(peers) / plan.seconds
		if right {
			worst.note(r.name, ratio)
		}
		t.row(r.name, fmt.Sprintf("%.4f", plan.LowerBound), r.fields["moment_bound"], strconv.Itoa(plan.Iterations),
			result{answer{execution: plan.execution}, right}.String(),
			peers[csdp].String(), peers[sdpa].String(), peers[dsdp].String(), times(ratio))
	}
	b.printf("\n%s\n\n", resultLegend)
	worst.report(b, "Worst task against its best peer", 10)
	return nil
}

// solveMomentExport gives the task's relaxation to the peers. The file states
// it as a maximisation, so they report the negated bound.
func (b *bench) solveMomentExport(r reference, bound float64) ([]result, error) {
	path := b.scratchPath("moment.dat-s")
	reins, err := b.reinsPath()
	if err != nil {
		return nil, err
	}
	e, err := b.execute(reins, []string{"plan", r.path, "--method", "moment", "--export", path}, false)
	if err != nil {
		return nil, err
	}
	if e.status != 0 {
		return nil, fmt.Errorf("exporting %s: exit status %d: %s", r.name, e.status, e.stderr)
	}
	return b.runPeers(path, expectation{conic.Optimal, -bound, boundTolerance / peerSlack})
}
