package scan

import (
	"cmp"
	"slices"
)

// Cell is an entry of one of several matrices, with the line that gave it.
type Cell struct {
	Matrix, Row, Col int32
	Line             int32
	Value            float64
}

// Cells collects the entries of a file.
type Cells []Cell

// Add appends a cell.
func (c *Cells) Add(cell Cell) { *c = Append(*c, cell) }

// Append is append for a slice that may grow long. It copies far less, and
// leaves the pages of its spare room untouched.
func Append[T any](s []T, more ...T) []T {
	if need := len(s) + len(more); need > cap(s) {
		s = append(make([]T, 0, min(4*need, need+1<<24)), s...)
	}
	return append(s, more...)
}

// Sort orders the cells by matrix, row and column, and returns an error if two
// share a place; name describes that place. The usual orders take linear time.
func (c Cells) Sort(name func(Cell) string) error {
	byMatrix := func(a, b Cell) int { return cmp.Compare(a.Matrix, b.Matrix) }
	if !slices.IsSortedFunc(c, byMatrix) {
		if last := slices.MaxFunc(c, byMatrix).Matrix; int(last) <= len(c) {
			c.groupByMatrix(last)
		} else {
			slices.SortFunc(c, byMatrix)
		}
	}
	for len(c) > 0 {
		n, ascending := 1, true
		for ; n < len(c) && c[n].Matrix == c[0].Matrix; n++ {
			ascending = ascending && c[n-1].place() < c[n].place()
		}
		if !ascending {
			if err := c[:n].sortMatrix(name); err != nil {
				return err
			}
		}
		c = c[n:]
	}
	return nil
}

// groupByMatrix is a counting sort, which keeps each matrix's cells in order.
func (c Cells) groupByMatrix(last int32) {
	next := make([]int, last+2)
	for _, cell := range c {
		next[cell.Matrix+1]++
	}
	for m := range last {
		next[m+1] += next[m]
	}
	for _, cell := range slices.Clone(c) {
		c[next[cell.Matrix]] = cell
		next[cell.Matrix]++
	}
}

func (c *Cell) place() int64 { return int64(c.Row)<<32 | int64(c.Col) }

func (c Cells) sortMatrix(name func(Cell) string) error {
	if len(c) > 16 {
		slices.SortFunc(c, func(a, b Cell) int { return cmp.Compare(a.place(), b.place()) })
	}
	// Most columns of an MPS file are short, and insertion sorts them faster.
	for k := 1; k < len(c); k++ {
		for i := k; i > 0 && c[i].place() < c[i-1].place(); i-- {
			c[i], c[i-1] = c[i-1], c[i]
		}
	}
	for k := 1; k < len(c); k++ {
		if a, b := &c[k-1], &c[k]; a.place() == b.place() {
			return Errorf(max(a.Line, b.Line), "duplicate entry: %s is also given on line %d", name(*a), min(a.Line, b.Line))
		}
	}
	return nil
}
