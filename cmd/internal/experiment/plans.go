package experiment

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reins/reins/cmd/internal/report"
)

// noComparison is the finding of a planning study that has nothing to measure against.
const noComparison = "No task has a plan that meets its limits at a positive cost, so there is nothing to compare."

// planRow is a plan, under the name that a study gives to its method.
type planRow struct {
	label string
	*planCell
}

// planRows are the cells of a planning study.
type planRows []planRow

func (rows planRows) cells() (cells []cell) {
	for _, r := range rows {
		cells = append(cells, r.planCell)
	}
	return cells
}

func (rows planRows) bySubject() []planRows {
	return groupBy(rows, func(r planRow) *subject { return r.subject })
}

func (rows planRows) byLabel() []planRows {
	return groupBy(rows, func(r planRow) string { return r.label })
}

// best returns the least cost of any plan for a task, on its model.
func (rows planRows) best(s *subject) float64 {
	best := math.NaN()
	for _, r := range rows {
		if cost := float64(r.found.Polished); r.subject == s && (cost < best || math.IsNaN(best)) {
			best = cost
		}
	}
	return best
}

// relative returns a measure as a multiple of the best cost for the task.
func (rows planRows) relative(measure func(planRow) float64) func(planRow) float64 {
	return func(r planRow) float64 { return float64(known(measure(r) / rows.best(r.subject))) }
}

func (r planRow) milliseconds() float64 { return 1e3 * r.found.Seconds }
func (r planRow) iterations() float64   { return float64(r.found.Iterations) }
func (r planRow) solverLoss() float64   { return float64(r.found.Bound) }

// runLoss is the true loss, or the loss on the model if there is no plant.
func (r planRow) runLoss() float64 {
	if r.subject.Plant == nil {
		return float64(r.found.ModelLoss)
	}
	return float64(r.found.TrueLoss)
}

func (rows planRows) runLossName() string {
	if rows[0].subject.Plant == nil {
		return "model loss"
	}
	return "true loss"
}

// status says how the conic solver ended.
func (r planRow) status() string {
	if r.found.Late {
		return "time limit"
	}
	return string(r.found.SolverStatus)
}

// statuses counts the ways in which the conic solver ended.
func (rows planRows) statuses() string {
	var counts []string
	for _, same := range groupBy(rows, planRow.status) {
		if status := same[0].status(); status != string(noSolve) {
			counts = append(counts, fmt.Sprint(len(same), "\u00a0", status))
		}
	}
	if counts == nil {
		return "not needed"
	}
	return strings.Join(counts, ", ")
}

// shortfall is a sentence to follow a finding, if some relaxations were not solved fully.
func (rows planRows) shortfall() string {
	short, all := 0, 0
	for _, r := range rows {
		if r.relaxes() && r.found.SolverStatus != noSolve {
			all++
			if !r.found.SolverStatus.Answered() {
				short++
			}
		}
	}
	if short == 0 {
		return ""
	}
	return fmt.Sprintf(" The solver fell short of its tolerance on %d of %d relaxations.", short, all)
}

// warn names the tasks whose losses cannot be taken at face value.
func (rows planRows) warn(page *report.Page) {
	const negligible = 1e-6
	for _, caveat := range []struct {
		text    string
		applies func(planRow) bool
	}{
		{"No plan meets the hard limits, so there is no best cost to compare with", func(r planRow) bool { return math.IsNaN(rows.best(r.subject)) }},
		{"Some inputs break a hard limit when they are run, which their loss does not show", func(r planRow) bool { return r.found.Violation > negligible }},
		{"Some plans reached the time limit, so their results depend on the machine", func(r planRow) bool { return r.found.Late }},
	} {
		var names []string
		for _, same := range rows.bySubject() {
			if slices.ContainsFunc(same, caveat.applies) {
				names = append(names, same[0].subject.Name)
			}
		}
		if names != nil {
			page.Warning(caveat.text + ": " + strings.Join(names, "; ") + ".")
		}
	}
}

func (rows planRows) table() *report.Table {
	t := report.NewTable("task", "activation", "relaxation", "method", "sectors", "trajectories", "lower_bound", "model_loss", "true_loss",
		"violation", "peak_input", "polished_cost", "best_cost", "plan_status", "solver_status", "iterations", "solver_seconds", "seconds", "warnings")
	for _, r := range rows {
		f := &r.found
		t.Add(report.Text(r.subject.Name), report.Text(r.subject.activation().String()), report.Text(r.label), report.Text(string(r.method)),
			report.Number(r.sectors), report.Number(r.trajectories), f.Bound.cell(), f.ModelLoss.cell(), f.TrueLoss.cell(),
			f.Violation.cell(), f.PeakInput.cell(), f.Polished.cell(), report.Number(rows.best(r.subject)), report.Text(string(f.Status)), report.Text(r.status()),
			report.Number(f.Iterations), report.Number(f.SolverSeconds), report.Number(f.Seconds), report.Text(f.Warnings))
	}
	return t
}
