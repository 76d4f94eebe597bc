package mps

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/bounded"
	"github.com/reins/reins/backends/internal/scan"
)

type row struct {
	kind      byte    // N, E, L or G
	rhs, span float64 // NaN until given
	line      int32   // of the right-hand side
}

// ends is a set of the ends of an interval.
type ends uint8

const (
	lowerEnd ends = 1 << iota
	upperEnd
)

type column struct {
	bounded.Interval
	given [len(boundTypes)]bool
	ends  ends // that its bounds have set
}

type boundType struct {
	name string
	ends ends
}

// boundTypes are the bounds that are read. Those without a value make their ends infinite.
var boundTypes = [...]boundType{
	{"UP", upperEnd}, {"PL", upperEnd}, {"LO", lowerEnd}, {"MI", lowerEnd}, {"FX", lowerEnd | upperEnd}, {"FR", lowerEnd | upperEnd},
}

// limited returns col with the ends of the kth type of bound taken from v.
func (col column) limited(k int, v bounded.Interval) column {
	set := boundTypes[k].ends
	col.given[k] = true
	col.ends |= set
	if set&lowerEnd != 0 {
		col.Lower = v.Lower
	}
	if set&upperEnd != 0 {
		col.Upper = v.Upper
	}
	if col.Upper < 0 && col.ends&lowerEnd == 0 {
		col.Lower = math.Inf(-1)
	}
	return col
}

func (r *reader) takeRow(c *card) error {
	kind := c.kind[0] &^ 0x20
	if len(c.kind) != 1 || kind != 'N' && kind != 'E' && kind != 'L' && kind != 'G' {
		return fmt.Errorf("row type %.40q is not N, E, L or G", c.kind)
	}
	if _, isNew := r.rowIndex.add(c.name); !isNew {
		return fmt.Errorf("row %.40q is declared twice", c.name)
	}
	if kind == 'N' && r.objective < 0 && (r.objectiveName == "" || r.objectiveName == string(c.name)) {
		r.objective = int32(len(r.rows))
	}
	r.rows = append(r.rows, row{kind: kind, rhs: math.NaN(), span: math.NaN()})
	return nil
}

func (r *reader) takeColumn(c *card) error {
	pairs, err := c.coefficients(&r.rowIndex, "row")
	if err != nil {
		return err
	}
	if len(c.name) == 0 && len(r.columns) == 0 {
		return errors.New("the first column has no name")
	}
	// In fixed MPS, a line without a name continues the column before it.
	if len(r.columns) == 0 || len(c.name) > 0 && r.columnIndex.names[r.lastColumn] != string(c.name) {
		j, isNew := r.columnIndex.add(c.name)
		if isNew {
			r.columns = append(r.columns, column{Interval: bounded.Interval{Upper: math.Inf(1)}})
		}
		r.lastColumn = j
	}
	for _, p := range pairs {
		r.addCell(&r.linear, scan.Cell{Matrix: r.lastColumn, Row: p.index, Line: r.lines.Number, Value: p.value})
	}
	return nil
}

func (r *reader) takeSides(c *card) error {
	pairs, err := c.pairs(&r.rowIndex, "row")
	if err != nil {
		return err
	}
	var e effect
	for _, p := range pairs {
		old, changed := r.rows[p.index], r.rows[p.index]
		*changed.side(r.section) = p.value
		isConstant := p.index == r.objective && r.section == rhs && p.value != 0
		e.restates = e.restates || !math.IsNaN(*old.side(r.section))
		e.changes = e.changes || isConstant || changed.interval() != old.interval()
	}
	if !r.sets.admit(r.section, c.name, r.lines.Number, e) {
		return nil
	}
	for _, p := range pairs {
		side := r.rows[p.index].side(r.section)
		if r.section == rhs {
			r.rows[p.index].line = r.lines.Number
		}
		if !math.IsNaN(*side) {
			return fmt.Errorf("duplicate entry: row %.40q is twice in %s", r.rowIndex.names[p.index], r.section)
		}
		*side = p.value
	}
	return nil
}

// side returns the number that a section, RHS or RANGES, gives to the row.
func (row *row) side(s section) *float64 {
	if s == rhs {
		return &row.rhs
	}
	return &row.span
}

func (r *reader) takeBound(c *card) error {
	switch {
	case is(c.kind, "BV") || is(c.kind, "LI") || is(c.kind, "UI"):
		return fmt.Errorf("integer variables are not supported (bound type %s)", c.kind)
	case is(c.kind, "SC") || is(c.kind, "SI"):
		return fmt.Errorf("semi-continuous and semi-integer variables are not supported (bound type %s)", c.kind)
	case !boundTakesValue(c.kind) && len(c.numbers[0]) == 0:
		c.numbers[0] = []byte{'0'}
	}
	pairs, err := c.pairs(&r.columnIndex, "column")
	if err != nil {
		return err
	}
	k := slices.IndexFunc(boundTypes[:], func(t boundType) bool { return is(c.kind, t.name) })
	if k < 0 {
		return fmt.Errorf("unknown bound type %.40q", c.kind)
	}
	limits := bounded.Free()
	if boundTakesValue(c.kind) {
		limits = bounded.Interval{Lower: widen(pairs[0].value), Upper: widen(pairs[0].value)}
	}
	col := &r.columns[pairs[0].index]
	changed := col.limited(k, limits)
	e := effect{restates: col.ends&boundTypes[k].ends != 0, changes: changed.Interval != col.Interval}
	switch {
	case !r.sets.admit(bounds, c.name, r.lines.Number, e):
		return nil
	case col.given[k]:
		return fmt.Errorf("duplicate entry: column %.40q has two bounds of type %s", c.keys[0], boundTypes[k].name)
	case !reachable(changed.Interval):
		return fmt.Errorf("column %.40q is required to be infinite", c.keys[0])
	}
	*col = changed
	return nil
}

func (r *reader) takeQuadratic(c *card) error {
	j, ok := r.columnIndex.find(c.name)
	if !ok {
		return fmt.Errorf("unknown column %.40q", c.name)
	}
	pairs, err := c.coefficients(&r.columnIndex, "column")
	if err != nil {
		return err
	}
	for _, p := range pairs {
		cell := scan.Cell{Matrix: min(j, p.index), Row: max(j, p.index), Line: r.lines.Number, Value: p.value}
		if r.section != qMatrix {
			r.addCell(&r.triangle, cell)
			continue
		}
		if p.index < j {
			cell.Col = 1
		}
		r.addCell(&r.square, cell)
	}
	return nil
}

// widen returns v, or an infinity if v stands for one.
func widen(v float64) float64 {
	if math.Abs(v) >= bounded.Infinity {
		return math.Copysign(math.Inf(1), v)
	}
	return v
}

// reachable reports whether neither end of v asks for an infinite value.
func reachable(v bounded.Interval) bool { return v.Lower < math.Inf(1) && v.Upper > math.Inf(-1) }

// interval returns the values that the row allows.
func (row *row) interval() bounded.Interval {
	b, span := widen(row.rhs), widen(row.span)
	if math.IsNaN(b) {
		b = 0
	}
	switch {
	case row.kind == 'N':
		return bounded.Free()
	case math.IsNaN(span) && row.kind == 'E':
		span = 0
	case math.IsNaN(span) && row.kind == 'L':
		return bounded.Interval{Lower: math.Inf(-1), Upper: b}
	case math.IsNaN(span):
		return bounded.Interval{Lower: b, Upper: math.Inf(1)}
	case row.kind == 'L':
		span = -math.Abs(span)
	case row.kind == 'G':
		span = math.Abs(span)
	}
	return bounded.Interval{Lower: min(b, b+span), Upper: max(b, b+span)}
}

func (r *reader) problem() (*conic.Problem, error) {
	if r.objectiveName != "" && r.objective < 0 {
		return nil, r.lines.Errorf("OBJNAME %.40q is not a row of type N", r.objectiveName)
	}
	sign := 1.0
	if r.maximize {
		sign = -1
	}
	g := &bounded.Program{
		Name: r.name, Maximize: r.maximize, Q: make([]float64, len(r.columns)),
		Rows: make([]bounded.Interval, len(r.rows)), RowNames: r.rowIndex.names,
		Bounds: make([]bounded.Interval, len(r.columns)), ColumnNames: r.columnIndex.names,
	}
	for i, row := range r.rows {
		v := row.interval()
		if int32(i) == r.objective && !math.IsNaN(row.rhs) {
			g.Constant = 0 - sign*row.rhs
		}
		if !reachable(v) || !scan.Finite(g.Constant) {
			return nil, scan.Errorf(row.line, "row %.40q is required to be infinite", g.RowNames[i])
		}
		g.Rows[i] = v
	}
	for j, col := range r.columns {
		g.Bounds[j] = col.Interval
	}
	for _, c := range r.linear {
		if c.Row == r.objective {
			g.Q[c.Matrix] += sign * c.Value
		}
	}
	g.A = compress(r.linear, len(r.rows), len(r.columns), 1)
	lower, err := r.quadratic(sign)
	if err != nil {
		return nil, err
	}
	g.P = lower
	return g.Problem(), nil
}

// addCell records an entry, and notes when it is plain that one is given twice.
func (r *reader) addCell(cells *scan.Cells, cell scan.Cell) {
	if !cells.Add(cell) {
		r.hasDuplicate = true
	}
}

// sortCells sorts the entries, and reports one that is given twice.
func (r *reader) sortCells() error {
	return cmp.Or(r.linear.Sort(r.entryName), r.triangle.Sort(r.productName), r.square.Sort(r.productName))
}

func (r *reader) entryName(c scan.Cell) string {
	return fmt.Sprintf("row %.40q of column %.40q", r.rowIndex.names[c.Row], r.columnIndex.names[c.Matrix])
}

func (r *reader) productName(c scan.Cell) string {
	return fmt.Sprintf("the product of %.40q and %.40q", r.columnIndex.names[c.Matrix], r.columnIndex.names[c.Row])
}

// quadratic returns the lower triangle of sign·Q.
func (r *reader) quadratic(sign float64) (conic.Columns, error) {
	for k := 0; k < len(r.square); k++ {
		c, mirror := r.square[k], 0.0
		if c.Row == c.Matrix {
			mirror = c.Value
		} else if k+1 < len(r.square) && r.square[k+1].Matrix == c.Matrix && r.square[k+1].Row == c.Row {
			k++
			mirror = r.square[k].Value
		}
		if math.Abs(c.Value-mirror) > 1e-12*math.Abs(c.Value) {
			return conic.Columns{}, scan.Errorf(c.Line, "QMATRIX is not symmetric in %s; QUADOBJ is the section for one triangle", r.productName(c))
		}
		c.Col = 0
		r.triangle = append(r.triangle, c)
	}
	if err := r.triangle.Sort(r.productName); err != nil || len(r.triangle) == 0 {
		return conic.Columns{}, err
	}
	return compress(r.triangle, len(r.columns), len(r.columns), sign), nil
}

// compress returns sign times the matrix whose columns are the sorted cells' Matrix.
func compress(cells scan.Cells, rows, columns int, sign float64) conic.Columns {
	a := conic.Columns{Rows: rows, Start: make([]int32, columns+1), Index: make([]int32, 0, len(cells)), Value: make([]float64, 0, len(cells))}
	for j := range int32(columns) {
		for ; len(cells) > 0 && cells[0].Matrix == j; cells = cells[1:] {
			if c := &cells[0]; c.Value != 0 {
				a.Index, a.Value = append(a.Index, c.Row), append(a.Value, sign*c.Value)
			}
		}
		a.Start[j+1] = int32(len(a.Index))
	}
	return a
}
