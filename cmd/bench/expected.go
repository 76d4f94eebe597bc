package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/files"
)

// A reference is a row of a corpus folder's expected.tsv.
type reference struct {
	name, path string
	fields     map[string]string
}

// references returns the selected rows for a folder of the corpus.
func (b *bench) references(folder string) ([]reference, error) {
	path, err := b.corpusPath(folder, "expected.tsv")
	if err != nil {
		return nil, err
	}
	text, err := files.ReadText(path)
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(strings.NewReader(string(text)))
	reader.Comma, reader.LazyQuotes = '\t', true
	rows, err := reader.ReadAll()
	if err == nil && len(rows) == 0 {
		err = errors.New("the file is empty")
	}
	if err != nil {
		return nil, files.Named(path, err)
	}
	var selected []reference
	for _, row := range rows[1:] {
		r := reference{
			name:   strings.TrimSuffix(row[0], filepath.Ext(row[0])),
			path:   filepath.Join(filepath.Dir(path), row[0]),
			fields: map[string]string{},
		}
		for k, key := range rows[0] {
			r.fields[key] = row[k]
		}
		if b.selected(r.name) {
			selected = append(selected, r)
		}
	}
	return selected, nil
}

// number returns a column's value, or NaN where it is empty.
func (r reference) number(column string) float64 { return parseNumber(r.fields[column]) }

func parseNumber(text string) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// illPosed is the expected status of a problem on which any prompt answer will do.
const illPosed conic.Status = "ill-posed"

// An expectation is the right answer to a conic problem.
type expectation struct {
	status           conic.Status
	value, tolerance float64 // the tolerance is relative to max(1, |value|)
}

func (r reference) expectation() expectation {
	return expectation{conic.Status(r.fields["status"]), r.number("value"), r.number("rtol")}
}

// peerSlack widens the tolerance for peers, whose default accuracies differ,
// so that a peer is never left out of a comparison for stopping a little early.
const peerSlack = 10

// An answer is what a solver said about a conic problem, and the run that it took.
type answer struct {
	execution
	Status        conic.Status
	Objective     float64
	Iterations    int
	SolverSeconds float64 `json:"seconds"` // by the solver's own clock

	// Only reins tells these.
	Stop      conic.Stop
	Backend   string
	Fallbacks []struct{}
}

func (a answer) String() string {
	if a.timedOut {
		return "no answer within the limit"
	}
	return fmt.Sprintf("%s %.9g", a.Status, a.Objective)
}

// meets reports whether the answer is right, with the tolerance widened by slack.
func (a answer) meets(want expectation, slack float64) bool {
	switch {
	case a.timedOut || a.Status == "":
		return false
	case want.status == illPosed:
		return true
	case want.status != conic.Optimal:
		return a.Status == want.status
	}
	return (a.Status == conic.Optimal || a.Status == conic.Inaccurate) &&
		math.Abs(a.Objective-want.value) <= slack*want.tolerance*max(1, math.Abs(want.value))
}

// solve runs reins solve at its default settings.
func (b *bench) solve(path string) (a answer, err error) {
	a.execution, err = b.runReins(&a, "solve", path)
	return a, err
}

// check records an answer of reins that is not the expected one. Running into -limit is not wrong.
func (b *bench) check(name string, a answer, want expectation) bool {
	right := a.meets(want, 1)
	if !right && !a.timedOut {
		b.wrong("%s: %v, want %s %.9g", name, a, want.status, want.value)
	}
	return right
}

// A result is an answer and whether it is right.
type result struct {
	answer
	right bool
}

// String gives the wall time, marked if the answer is late, wrong or inaccurate.
func (r result) String() string {
	switch text := duration(r.seconds); {
	case r.seconds == 0:
		return noValue
	case r.timedOut:
		return ">" + text
	case !r.right:
		return text + " !"
	case r.Status == conic.Inaccurate:
		return text + " ~"
	default:
		return text
	}
}

const resultLegend = "! wrong or no answer, ~ reduced accuracy, > stopped at the limit"
