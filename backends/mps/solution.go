package mps

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/bounded"
	"github.com/reins/reins/backends/internal/scan"
)

// answer is a solution in the terms of the file that [Write] writes.
type answer struct {
	program       *bounded.Recovered
	rows, columns index

	solver, verdict string
	x               []float64 // nil if the file has no point
	prices          []float64 // of the rows, in the file's sense; NaN where not given
	advice          string    // on writing a better file
}

// HasSolution reports whether the file ahead in r looks like one of HiGHS or
// CLP for p. It takes nothing from r.
func HasSolution(r *bufio.Reader, p *conic.Problem) bool { return solutionReader(r, p) != nil }

func solutionReader(r *bufio.Reader, p *conic.Problem) func(*answer, io.Reader) error {
	head, _ := r.Peek(512) // a short file gives what it has
	if isCLPBinary(head, len(p.Q)) {
		return (*answer).readCLPBinary
	}
	first := solutionFields(bytes.NewReader(head))
	first.Next()
	switch line := first.Text(); {
	case strings.Contains(line, clpMark):
		return (*answer).readCLP
	case line == "Model status":
		return (*answer).readHiGHS
	case line == "Columns":
		return (*answer).readHiGHSTable
	}
	return nil
}

// ReadSolution reads what HiGHS or the clp command wrote for p as MPS, and
// returns it in terms of the canonical problem. Y is nil if the file lacks the
// multiplier of a row. Neither program writes a certificate, so the claim is
// never more than an optimum; Detail has the program's own word.
func ReadSolution(r *bufio.Reader, p *conic.Problem) (*conic.Solution, error) {
	read := solutionReader(r, p)
	if read == nil {
		return nil, errors.New("this is not a solution file of HiGHS or CLP")
	}
	if err := Features().Admit("MPS", p); err != nil {
		return nil, fmt.Errorf("this is not the problem's solution: %w", err)
	}
	program, _ := asProgram(p, freeNameBytes)
	a := &answer{program: program, rows: indexOf(program.RowNames), columns: indexOf(program.ColumnNames)}
	a.prices = slices.Repeat([]float64{math.NaN()}, len(program.Rows))
	if err := read(a, r); err != nil {
		return nil, err
	}
	return a.solution(p), nil
}

func indexOf(names []string) index {
	x := newIndex()
	for _, name := range names {
		x.add([]byte(name))
	}
	return x
}

func (a *answer) solution(p *conic.Problem) *conic.Solution {
	s := &conic.Solution{Stop: conic.StopConverged, Claim: conic.Optimal, X: a.x, Detail: a.solver}
	if a.verdict != "" {
		s.Detail = fmt.Sprintf("%s says %.60q", a.solver, a.verdict)
	}
	if a.verdict != "" && a.verdict != "Optimal" || a.x == nil {
		s.Stop, s.Claim = conic.StopStalled, conic.Unknown
		s.Detail += ", and its file holds no proof of that"
	} else if a.advice != "" {
		s.Detail += "; " + a.advice
	}
	if a.x == nil || floats.HasNaN(a.prices) {
		return s
	}
	for i, v := range a.program.Rows {
		// The solver's file may have had an inequality the other way round.
		switch {
		case math.IsInf(v.Upper, 0):
			a.prices[i] = math.Abs(a.prices[i])
		case math.IsInf(v.Lower, 0):
			a.prices[i] = -math.Abs(a.prices[i])
		default:
			a.prices[i] = p.Shown(a.prices[i])
		}
	}
	gradient := slices.Clone(p.Q)
	p.P.AddMulSym(gradient, a.x)
	s.Y = a.program.Multipliers(gradient, a.prices)
	return s
}

// solutionFields reads a text file whose lines may hold a name of fixed MPS, with spaces.
func solutionFields(r io.Reader) *scan.Fields {
	const mostWords = 16
	return scan.NewFields(r, mostWords)
}

// hasWords reports whether the line has at least count words, and fails if not.
func hasWords(l *scan.Fields, count int) bool {
	if len(l.Words) < count {
		l.Failf("%.40q is not a whole line of values", l.Text())
	}
	return l.Err == nil
}

// nameOf returns the name that [Write] makes of one with these words.
func nameOf(words [][]byte) []byte { return []byte(word(string(bytes.Join(words, []byte(" "))))) }

func (a *answer) setValue(l *scan.Fields, name []byte, value float64) {
	j, ok := a.columns.find(name)
	if !ok {
		l.Failf("the problem has no column %.40q: this is not its solution", name)
		return
	}
	a.x[j] = value
}

// setPrice ignores an unknown row, since reading drops those without limits.
func (a *answer) setPrice(name []byte, price float64) {
	if i, ok := a.rows.find(name); ok {
		a.prices[i] = price
	}
}
