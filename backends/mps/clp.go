package mps

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/backends/internal/scan"
	"github.com/reins/reins/internal/dense"
)

// clpMark follows the status on the first line of CLP's text file.
const clpMark = " - objective value"

// clpLine is a row or a column in that file.
type clpLine struct {
	line        int32
	index       int
	name        []byte
	value, dual float64
}

// readCLP reads the file of clp's -solution. It lists the rows, if asked to, and
// then the columns. By default it leaves out those that are zero.
func (a *answer) readCLP(r io.Reader) error {
	l := solutionFields(r)
	l.Next()
	a.solver, a.advice = "CLP", "-saveSolution keeps all digits and multipliers"
	a.verdict, _, _ = strings.Cut(l.Text(), clpMark)
	listed := a.readCLPLines(l)
	if l.Err != nil {
		return l.Err
	}
	// Nothing marks where the columns start, so they are taken from the end.
	a.x = make([]float64, len(a.program.Q))
	for above := len(a.x); len(listed) > 0; listed = listed[:len(listed)-1] {
		last := listed[len(listed)-1]
		j, known := a.columns.find(last.name)
		if !known || int(j) != last.index || last.index >= above {
			break
		}
		a.x[j], above = last.value, last.index
	}
	for _, row := range listed {
		a.setPrice(row.name, row.dual)
	}
	if len(listed) == 0 {
		return nil
	}
	last := listed[len(listed)-1]
	if _, isRow := a.rows.find(last.name); !isRow {
		return scan.Errorf(last.line, "the problem has no row or column %.40q here: this is not its solution", last.name)
	}
	return nil
}

func (a *answer) readCLPLines(l *scan.Fields) (listed []clpLine) {
	restarts := 0
	for l.Next() {
		if string(l.Words[0]) == "**" { // marks a violated limit
			l.Words = l.Words[1:]
		}
		if !hasWords(l, 4) {
			break
		}
		values := len(l.Words) - 2
		index, err := strconv.Atoi(string(l.Words[0]))
		if len(listed) > 0 && index <= listed[len(listed)-1].index {
			restarts++
		}
		if err != nil || restarts > 1 {
			l.Failf("%.40q is not the index of the next row or column", l.Words[0])
		}
		listed = append(listed, clpLine{l.Line(), index, nameOf(l.Words[1:values]), l.Number(values), l.Number(values + 1)})
	}
	return listed
}

// isCLPBinary reports whether a file starts with two counts, of rows and of columns.
// Text would spell a count of hundreds of millions.
func isCLPBinary(head []byte, columns int) bool {
	return len(head) >= 8 && int(binary.LittleEndian.Uint32(head[4:])) == columns
}

// readCLPBinary reads the file of clp's -saveSolution: the two counts, the
// objective, the values and multipliers of the rows, and those of the columns.
func (a *answer) readCLPBinary(r io.Reader) error {
	var header struct {
		Rows, Columns int32
		Objective     float64
	}
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return err
	}
	if int(header.Rows) != len(a.prices) {
		return fmt.Errorf("it has %d rows and the problem has %d: this is not its solution", header.Rows, len(a.prices))
	}
	a.solver, a.x = "from CLP", make([]float64, header.Columns)
	rowValues := make([]float64, header.Rows)
	for _, part := range [][]float64{rowValues, a.prices, a.x} {
		if err := binary.Read(r, binary.LittleEndian, part); err != nil {
			return fmt.Errorf("the file is cut short: %w", err)
		}
	}
	// The file has no names, and one that Write did not write has its rows in another order.
	if !a.hasRowValues(rowValues) {
		a.prices[0] = math.NaN()
	}
	return nil
}

// hasRowValues reports whether the rows take these values at x, apart from signs.
func (a *answer) hasRowValues(values []float64) bool {
	own := make([]float64, len(values))
	a.program.A.AddMul(own, a.x)
	allowed := 1e-6 * dense.MaxNorm(values)
	return slices.EqualFunc(own, values, func(u, v float64) bool { return math.Abs(math.Abs(u)-math.Abs(v)) <= allowed })
}
