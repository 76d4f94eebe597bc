package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/reins/reins/backends"
	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/ipm"
	"github.com/reins/reins/backends/problemfile"
)

// warmSolves is how many times each solver solves a problem from scratch within one process.
const warmSolves = 10

func runLPQP(b *bench) error   { return b.raceClarabel("lpqp", conic.LP, conic.QP) }
func runSOCP(b *bench) error   { return b.raceClarabel("cbf", conic.SOCP) }
func runExpPow(b *bench) error { return b.raceClarabel("cbf", conic.Nonsymmetric) }

// raceClarabel measures the problems of the given classes in a folder of the corpus.
func (b *bench) raceClarabel(folder string, classes ...conic.Class) error {
	references, err := b.references(folder)
	if err != nil {
		return err
	}
	race := b.newClarabelRace()
	for _, r := range references {
		p, err := problemfile.Read(r.path)
		if err != nil {
			return err
		}
		if !slices.Contains(classes, p.Class()) {
			continue
		}
		want := r.expectation()
		if err := race.add(r.name, r.path, &want); err != nil {
			return err
		}
	}
	race.report()
	return nil
}

// A clarabelRace compares solver times on problems without matrix blocks. Each time includes
// presolve, ordering and the solver's own checks, and leaves out reading the file.
type clarabelRace struct {
	b            *bench
	table        table
	cold, warm   []float64 // Clarabel's times over ours
	right, total int
}

func (b *bench) newClarabelRace() *clarabelRace {
	return &clarabelRace{b: b, table: b.table("problem", "status    ", "iterations", "Clarabel's",
		"reins", "Clarabel", "ratio", "reins warm", "Clarabel warm", "ratio")}
}

// add measures one problem. Without an expectation, the answer must be Clarabel's.
func (race *clarabelRace) add(name, path string, want *expectation) error {
	b := race.b
	p, err := problemfile.Read(path)
	if err != nil {
		return err
	}
	theirs, theirsWarm, err := b.solveInPython("Clarabel", p, warmSolves)
	if want == nil && err != nil || ignoreSkip(err) != nil {
		return err
	}
	if want == nil {
		want = &expectation{theirs.Status, theirs.Objective, 2e-6}
	}
	ours, err := b.solve(path)
	if err != nil {
		return err
	}
	oursWarm, err := b.warmSeconds(p)
	if err != nil {
		return err
	}
	race.total++
	if b.check(name, ours, *want) {
		race.right++
	}
	cold, warm := math.NaN(), math.NaN()
	if theirs.meets(*want, peerSlack) && !ours.timedOut {
		cold, warm = theirs.SolverSeconds/ours.SolverSeconds, theirsWarm/oursWarm
		race.cold, race.warm = append(race.cold, cold), append(race.warm, warm)
	}
	race.table.row(name, string(ours.Status), strconv.Itoa(ours.Iterations), strconv.Itoa(theirs.Iterations),
		duration(ours.SolverSeconds), duration(theirs.SolverSeconds), times(cold), duration(oursWarm), duration(theirsWarm), times(warm))
	return nil
}

func (race *clarabelRace) report() {
	b := race.b
	b.printf("\n")
	b.goal("Expected results", fmt.Sprintf("%d of %d", race.right, race.total), "all", race.right == race.total)
	if len(race.cold) == 0 {
		b.printf("- No comparison: Clarabel solved none of these, or is not installed; see -python\n")
		return
	}
	cold, warm := geometricMean(race.cold), geometricMean(race.warm)
	b.goal(fmt.Sprintf("Geometric mean on %d problems, first solve of a process", len(race.cold)), times(cold), "2×", cold >= 2)
	b.goal(fmt.Sprintf("The same, best of %d in one process", warmSolves), times(warm), "2×", warm >= 2)
}

// warmSeconds returns the best time of the built-in solver in this process. Each
// solve has a new session, so that it keeps nothing from the last.
func (b *bench) warmSeconds(p *conic.Problem) (float64, error) {
	best := math.Inf(1)
	for range warmSolves {
		session, err := ipm.Backend{}.Open(b.ctx)
		if err != nil {
			return 0, err
		}
		solved, err := backends.Solve(b.ctx, session, p, backends.Options{TimeLimit: b.limit})
		if err = errors.Join(err, session.Close()); err != nil {
			return 0, err
		}
		best = min(best, solved.Seconds)
	}
	return best, nil
}
