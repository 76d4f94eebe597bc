package mps

import (
	"io"
	"strconv"
	"strings"

	"github.com/reins/reins/backends/internal/scan"
)

// readHiGHS reads HiGHS's default style of solution file, or its sparse one.
func (a *answer) readHiGHS(r io.Reader) error {
	l := solutionFields(r)
	l.Next()
	l.Next()
	a.solver, a.verdict = "HiGHS", l.Text()
	part := ""
	for l.Next() {
		switch text := l.Text(); {
		case part == "# Primal solution values" && strings.HasPrefix(text, "# Columns "):
			a.x = make([]float64, len(a.program.Q))
			count := readList(l, func(name []byte, value float64) { a.setValue(l, name, value) })
			if count >= 0 && count != len(a.x) {
				l.Failf("it has %d columns and the problem has %d: this is not its solution", count, len(a.x))
			}
		case part == "# Dual solution values" && strings.HasPrefix(text, "# Rows "):
			readList(l, a.setPrice)
		case strings.HasPrefix(text, "# ") && !strings.HasPrefix(text, "# Columns ") && !strings.HasPrefix(text, "# Rows "):
			part = text
		}
	}
	return l.Err
}

// readList reads the names and values under a heading that ends in their count, and
// returns the count. A negative one marks a sparse list, whose lines end in an index.
func readList(l *scan.Fields, take func(name []byte, value float64)) int {
	count, err := strconv.Atoi(string(l.Words[len(l.Words)-1]))
	if err != nil {
		l.Failf("%.40q does not end in a count", l.Text())
	}
	numbers := 1
	if count < 0 {
		numbers = 2
	}
	for range max(count, -count) {
		if !l.Next() {
			l.Failf("the file ends inside a list of values")
		}
		if !hasWords(l, 1+numbers) {
			break
		}
		at := len(l.Words) - numbers
		take(nameOf(l.Words[:at]), l.Number(at))
	}
	return count
}

// readHiGHSTable reads the style that HiGHS calls pretty. A line has an index,
// perhaps a status, two limits, the primal and dual values if there are any, and a name.
func (a *answer) readHiGHSTable(r io.Reader) error {
	l := solutionFields(r)
	a.solver, a.advice = "HiGHS", "its default style of file has more digits"
	x, inRows := make([]float64, len(a.program.Q)), false
	for l.Next() {
		verdict, isStatus := strings.CutPrefix(l.Text(), "Model status: ")
		if isStatus {
			a.verdict = verdict
			return nil
		}
		inRows = inRows || l.Text() == "Rows"
		last := len(l.Words) - 1
		_, err := strconv.Atoi(string(l.Words[0]))
		switch {
		case err != nil || last < 5: // a heading, or no values
		case inRows:
			a.setPrice(nameOf(l.Words[last:]), l.Number(last-1))
		default:
			a.x = x
			a.setValue(l, nameOf(l.Words[last:]), l.Number(last-2))
		}
	}
	l.Failf("the file ends before its model status")
	return l.Err
}
