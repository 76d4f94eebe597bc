package mps

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/bounded"
)

// Features returns what an MPS file can hold.
func Features() conic.Features { return conic.Features{Quadratic: true} }

// Write writes an LP or QP as free MPS, with numbers that parse back exactly.
// A row that limits one variable is written as a bound, and two opposite
// neighbours as a ranged row, unless that would lose a row's own name.
func Write(w io.Writer, p *conic.Problem) error { return write(w, p, false) }

// WriteFixed is [Write] for fixed MPS, whose fields round numbers to 12
// characters. A name of more than 8 is replaced by a number.
func WriteFixed(w io.Writer, p *conic.Problem) error { return write(w, p, true) }

type writer struct {
	*bounded.Recovered
	out       *bufio.Writer
	fixed     bool
	objective string
	sign      float64 // from the canonical cost to the file's
}

func write(destination io.Writer, p *conic.Problem, fixed bool) error {
	if err := p.Validate(); err != nil {
		return err
	}
	if err := Features().Admit("MPS", p); err != nil {
		return fmt.Errorf("%w; write .cbf", err)
	}
	if i := slices.IndexFunc(p.B, func(b float64) bool { return math.Abs(b) >= bounded.Infinity }); i >= 0 {
		return fmt.Errorf("MPS would read the right-hand side %v as infinite; rescale the problem", p.B[i])
	}
	w := &writer{out: bufio.NewWriterSize(destination, 64<<10), fixed: fixed, sign: p.Shown(1)}
	width := freeNameBytes
	if fixed {
		width = fixedNameBytes
	}
	w.Recovered, w.objective = asProgram(p, width)
	w.title()
	w.rows()
	w.columns()
	w.sides()
	w.bounds()
	if len(p.P.Value) > 0 {
		w.section(quadObj)
		for _, e := range p.P.Entries() {
			w.card("", w.ColumnNames[e.Col], w.ColumnNames[e.Row], w.sign*e.Value)
		}
	}
	w.section(endData)
	return w.out.Flush()
}

// asProgram finds the bounds and ranges of p, and gives its rows, columns and
// objective names of at most width bytes.
func asProgram(p *conic.Problem, width int) (g *bounded.Recovered, objective string) {
	rowSpans := spanOf(p.Names.Rows, len(p.B))
	g = bounded.Recover(p, bounded.Keep{
		// Dividing would round, and a bound has no name. A span of two may be a ranged row.
		Row: func(row int, a float64) bool {
			return math.Abs(a) != 1 || rowSpans[row] != nil && rowSpans[row].Len <= 2
		},
		Apart: func(row int) bool { return rowSpans[row] != rowSpans[row+1] },
	})
	for j, span := range spanOf(p.Names.Variables, len(p.Q)) {
		g.ColumnNames = append(g.ColumnNames, label(span, j, 1))
	}
	for i, first := range g.First {
		size := 1
		if _, _, span := describe(g.Rows[i]); span > 0 {
			size = 2
		}
		g.RowNames = append(g.RowNames, label(rowSpans[first], int(first), size))
	}
	g.RowNames = append(g.RowNames, "COST")
	legalize(g.ColumnNames, "X", width)
	legalize(g.RowNames, "R", width)
	g.RowNames, objective = g.RowNames[:len(g.Rows)], g.RowNames[len(g.Rows)]
	return g, objective
}

// describe returns the type, right-hand side and range of a row. A ranged row
// is measured from its end nearer zero, which a distant end would round away.
func describe(v bounded.Interval) (kind string, rhs, span float64) {
	span = v.Upper - v.Lower
	if span == 0 {
		return "E", v.Upper, 0
	}
	if math.IsInf(span, 0) {
		span = 0
	}
	if math.Abs(v.Lower) < math.Abs(v.Upper) {
		return "G", v.Lower, span
	}
	return "L", v.Upper, span
}

func (w *writer) title() {
	name := []string{w.Name}
	legalize(name, "PROBLEM", freeNameBytes)
	if !w.fixed {
		name[0] += " " + freeMark
	}
	fmt.Fprintf(w.out, "%-14s%s\n", title, name[0])
	if w.Maximize {
		fmt.Fprintf(w.out, "%s\n    MAX\n", objSense)
	}
}

func (w *writer) rows() {
	w.section(rows)
	w.card("N", w.objective, "")
	for i, v := range w.Rows {
		kind, _, _ := describe(v)
		w.card(kind, w.RowNames[i], "")
	}
}

func (w *writer) columns() {
	w.section(columns)
	for j, name := range w.ColumnNames {
		rows, values := w.A.Column(j)
		if w.Q[j] != 0 || len(rows) == 0 {
			w.card("", name, w.objective, w.sign*w.Q[j])
		}
		for k, i := range rows {
			w.card("", name, w.RowNames[i], values[k])
		}
	}
}

func (w *writer) sides() {
	w.section(rhs)
	if w.Constant != 0 {
		w.card("", "RHS", w.objective, -w.sign*w.Constant)
	}
	var ranged []int
	for i, v := range w.Rows {
		_, b, span := describe(v)
		if b != 0 {
			w.card("", "RHS", w.RowNames[i], b)
		}
		if span > 0 {
			ranged = append(ranged, i)
		}
	}
	if len(ranged) > 0 {
		w.section(ranges)
	}
	for _, i := range ranged {
		_, _, span := describe(w.Rows[i])
		w.card("", "RANGE", w.RowNames[i], span)
	}
}

func (w *writer) bounds() {
	nonneg := bounded.Interval{Upper: math.Inf(1)}
	if slices.ContainsFunc(w.Bounds, func(v bounded.Interval) bool { return v != nonneg }) {
		w.section(bounds)
	}
	for j, v := range w.Bounds {
		name := w.ColumnNames[j]
		switch {
		case v == bounded.Free():
			w.card("FR", "BOUND", name)
		case v.Lower == v.Upper:
			w.card("FX", "BOUND", name, v.Lower)
			continue
		case math.IsInf(v.Lower, 0):
			w.card("MI", "BOUND", name)
		case v.Lower != 0:
			w.card("LO", "BOUND", name, v.Lower)
		}
		if !math.IsInf(v.Upper, 0) {
			w.card("UP", "BOUND", name, v.Upper)
		}
	}
}

func (w *writer) section(s section) { fmt.Fprintln(w.out, s) }

// card writes a data line, on the columns of fixed MPS as far as the names allow.
func (w *writer) card(kind, name, key string, value ...float64) {
	line := append(append(w.out.AvailableBuffer(), ' '), kind...)
	line = append(padTo(line, 4), name...)
	if key != "" {
		line = append(padTo(line, 14), key...)
	}
	for _, v := range value {
		line = w.appendNumber(padTo(line, 24), v+0) // adding 0 turns -0 into 0
	}
	_, _ = w.out.Write(append(line, '\n')) // Flush reports a failure
}

// padTo appends at least one space, and enough to reach the given length.
func padTo(line []byte, length int) []byte {
	for line = append(line, ' '); len(line) < length; {
		line = append(line, ' ')
	}
	return line
}

func (w *writer) appendNumber(line []byte, v float64) []byte {
	const fixedWidth = 12
	number := strconv.AppendFloat(line[len(line):], v, 'g', -1, 64)
	for digits := fixedWidth; w.fixed && len(number) > fixedWidth; digits-- {
		number = strconv.AppendFloat(number[:0], v, 'g', digits, 64)
		if unsigned := bytes.TrimPrefix(number, []byte("-")); bytes.HasPrefix(unsigned, []byte("0.")) {
			number = append(number[:len(number)-len(unsigned)], unsigned[1:]...)
		}
	}
	return append(line, number...)
}
