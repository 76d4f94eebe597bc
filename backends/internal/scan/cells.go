package scan

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/reins/reins/backends/conic"
)

// Cell is an entry of one of several matrices, with the line that gave it.
type Cell struct {
	Matrix, Row, Col int32
	Line             int32
	Value            float64
}

// Term returns c, which stands for its mirror image too, as a term of a block.
func (c Cell) Term() conic.Term {
	t := conic.Term{Index: c.Matrix, A: c.Row, B: c.Col, Coef: c.Value}
	if c.Row != c.Col {
		t.Coef *= 2
	}
	return t
}

// Cells collects the entries of a file.
type Cells []Cell

// Add appends a cell. It returns false once it has seen that two cells share a
// place, which [Cells.Sort] then reports. It looks each time that the cells have
// grown fourfold, so a file that repeats itself cannot fill the memory.
func (c *Cells) Add(cell Cell) bool {
	*c = append(*c, cell)
	count := uint(len(*c))
	isPowerOfFour := bits.OnesCount(count) == 1 && bits.TrailingZeros(count)%2 == 0
	if !isPowerOfFour {
		return true
	}
	// Left to append or slices.Grow, which clear the spare room too, growing takes
	// over 10% of the whole solve of a dense LP.
	*c = append(make(Cells, 0, min(4*len(*c), len(*c)+1<<24)), *c...)
	return c.sort() == 0
}

// Sort orders the cells by matrix, row and column, and returns an error if two
// share a place; name describes that place.
func (c Cells) Sort(name func(Cell) string) error {
	k := c.sort()
	if k == 0 {
		return nil
	}
	return Errorf(c[k].Line, "duplicate entry: %s is also given on line %d", name(c[k]), c[k-1].Line)
}

// sort returns the position of the file's first cell that repeats a place, or 0.
func (c Cells) sort() (repeat int) {
	if c.ascend() {
		return 0
	}
	byMatrix := func(a, b Cell) int { return cmp.Compare(a.Matrix, b.Matrix) }
	if !slices.IsSortedFunc(c, byMatrix) {
		slices.SortFunc(c, byMatrix)
	}
	for from, to := 0, 0; from < len(c); from = to {
		for to < len(c) && c[to].Matrix == c[from].Matrix {
			to++
		}
		slices.SortFunc(c[from:to], byPlace)
	}
	for k := 1; k < len(c); k++ {
		a, b := &c[k-1], &c[k]
		samePlace := a.Matrix == b.Matrix && a.Row == b.Row && a.Col == b.Col
		if samePlace && (repeat == 0 || b.Line < c[repeat].Line) {
			repeat = k
		}
	}
	return repeat
}

// ascend reports whether each cell's place is past the one before, as in most files.
func (c Cells) ascend() bool {
	for k := 1; k < len(c); k++ {
		a, b := &c[k-1], &c[k]
		if a.Matrix > b.Matrix || a.Matrix == b.Matrix && (a.Row > b.Row || a.Row == b.Row && a.Col >= b.Col) {
			return false
		}
	}
	return true
}

func byPlace(a, b Cell) int {
	switch {
	case a.Row != b.Row:
		return cmp.Compare(a.Row, b.Row)
	case a.Col != b.Col:
		return cmp.Compare(a.Col, b.Col)
	}
	return cmp.Compare(a.Line, b.Line)
}
