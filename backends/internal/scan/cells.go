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

// Add appends a cell. Doubling copies a fifth as much as append would.
func (c *Cells) Add(cell Cell) {
	if len(*c) == cap(*c) {
		*c = slices.Grow(*c, len(*c)+1)
	}
	*c = append(*c, cell)
}

// Sort orders the cells by matrix, row and column, and returns an error if two
// share a place; name describes that place. The usual orders take linear time.
func (c Cells) Sort(name func(Cell) string) error {
	byMatrix := func(a, b Cell) int { return cmp.Compare(a.Matrix, b.Matrix) }
	byPlace := func(a, b Cell) int {
		return cmp.Compare(int64(a.Row)<<32|int64(a.Col), int64(b.Row)<<32|int64(b.Col))
	}
	slices.SortFunc(c, byMatrix)
	for len(c) > 0 {
		n := 1
		for n < len(c) && c[n].Matrix == c[0].Matrix {
			n++
		}
		slices.SortFunc(c[:n], byPlace)
		for k := 1; k < n; k++ {
			if a, b := c[k-1], c[k]; byPlace(a, b) == 0 {
				return Errorf(max(a.Line, b.Line), "duplicate entry: %s is also given on line %d", name(a), min(a.Line, b.Line))
			}
		}
		c = c[n:]
	}
	return nil
}
