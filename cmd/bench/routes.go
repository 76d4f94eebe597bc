package main

import (
	"slices"
	"time"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/modeling/families"
)

// routeCases have sizes on both sides of each family's crossover.
func routeCases() []drawnCase {
	return slices.Concat(
		draws("network", families.Network, 300, 3000),
		draws("chain", families.Chain, 40, 400),
		draws("quartic", families.Quartic, 7, 9, 12, 16),
		draws("theta", sparseTheta, 100, 150, 220, 300),
		draws("completion", families.Completion, 40, 60, 80),
		draws("correlation", correlation(families.Spelling{}), 20, 30, 60),
		draws("clusters", families.Clusters, 30, 45, 80),
		draws("mixing", families.Mixing, 60, 120, 200),
		draws("flow", families.Flow, 2000, 4500, 10000, 30000),
	)
}

// runRoutes times the default routes against each backend by itself.
func runRoutes(b *bench) error {
	rivals := []string{"native", "admm", "clp"}
	t := b.table(slices.Concat([]string{"problem", "status    ", "backend", "default"}, rivals, []string{"best/default"})...)
	var worst worstCase
	race := func(name, path string) error {
		routed, err := b.solve(path)
		if err != nil {
			return err
		}
		cells, best := []string{name, string(routed.Status), routed.Backend, result{routed, true}.String()}, routed.seconds
		for _, backend := range rivals {
			r, err := b.solveOn(backend, path, routed)
			if err != nil {
				return err
			}
			if r.right {
				best = min(best, r.seconds)
			}
			cells = append(cells, r.String())
		}
		t.row(append(cells, times(best/routed.seconds))...)
		worst.note(name, best/routed.seconds)
		return nil
	}
	for _, folder := range []string{"sdplib", "lpqp"} {
		references, err := b.references(folder)
		if ignoreSkip(err) != nil {
			return err
		}
		for _, r := range references {
			if err := race(r.name, r.path); err != nil {
				return err
			}
		}
	}
	for _, c := range routeCases() {
		if !b.selected(c.name) {
			continue
		}
		path, err := b.writeProblem(c.draw)
		if err != nil {
			return err
		}
		if err := race(c.name, path); err != nil {
			return err
		}
	}
	b.printf("\n%s, which is the default's time; - not installed, or not for this problem\n\n", resultLegend)
	worst.report(b, "Worst problem against its best backend", 0.5)
	return nil
}

// solveOn gives one backend as long as the default routes took, since only a faster
// answer matters. The answer is right if its status is as good as theirs.
func (b *bench) solveOn(backend, path string, routed answer) (r result, err error) {
	const refused = 2 // the exit status
	if backend == routed.Backend && len(routed.Fallbacks) == 0 {
		return result{routed, true}, nil
	}
	limit := time.Duration(routed.seconds * float64(time.Second))
	r.execution, err = b.runReins(&r.answer, "solve", path, "--backend", backend, "--time-limit", limit.String())
	if r.status == refused {
		return result{}, nil
	}
	r.timedOut = r.timedOut || r.Stop == conic.StopLimit
	r.right = !r.timedOut && (r.Status == conic.Optimal || r.Status == routed.Status)
	return r, err
}
