package sdpa

import (
	"bytes"
	"fmt"
	"io"
	"math"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/backends/internal/scan"
)

// The limits on a header. Memory is taken only as data arrives.
const (
	MaxVariables = scan.MaxSize
	MaxOrder     = conic.MaxOrder // of a block that is not diagonal
	MaxRows      = scan.MaxSize   // of all blocks together
)

// The comments that say how a file relates to the model it was written from.
const (
	markMaximize = "* reins: the model maximises; its objective is negated here"
	markInY      = "* reins: the model is the problem in Y, with objective -F0.Y"
)

// Read reads a problem in the sparse format (.dat-s). Errors name the line.
func Read(r io.Reader) (*conic.Problem, error) { return read(r, (*reader).sparseEntries) }

// ReadDense reads a problem in the dense format (.dat).
func ReadDense(r io.Reader) (*conic.Problem, error) { return read(r, (*reader).denseEntries) }

type reader struct {
	*tokens
	sizes         []int // negative for a diagonal block
	c             []float64
	blocks        []scan.Cells // upper triangles, with rows and columns from 0
	maximize, inY bool
}

func read(source io.Reader, entries func(*reader)) (*conic.Problem, error) {
	r := &reader{tokens: newTokens(source)}
	r.comment = r.noteComment
	r.header()
	if r.err == nil {
		r.blocks = make([]scan.Cells, len(r.sizes))
		entries(r)
		r.checkRowsAreUsed()
	}
	if r.err != nil {
		return nil, r.err
	}
	for b, cells := range r.blocks {
		err := cells.Sort(func(c scan.Cell) string {
			return fmt.Sprintf("(%d,%d) or its mirror image, in block %d of F%d,", c.Row+1, c.Col+1, b+1, c.Matrix)
		})
		if err != nil {
			return nil, err
		}
	}
	return r.problem(), nil
}

func (r *reader) checkRowsAreUsed() {
	rows, entries := 0, 0
	for b, size := range r.sizes {
		rows += max(size, -size)
		entries += len(r.blocks[b])
	}
	if rows > scan.Affordable(entries) {
		r.failf("the blocks have %d rows, and the file has only %d entries to use them", rows, entries)
	}
}

func (r *reader) noteComment(line []byte) {
	if len(line) < 2*len(markInY) {
		words := string(bytes.Join(bytes.Fields(line), []byte(" "))) // an editor may change the spaces
		r.maximize = r.maximize || words == markMaximize
		r.inY = r.inY || words == markInY
	}
	if bytes.EqualFold(bytes.TrimSuffix(line, []byte("*")), []byte("*INTEGER")) {
		r.failf("integer variables (*INTEGER) are not supported")
	}
}

func (r *reader) header() {
	if !r.more() {
		r.failf("empty file: it holds no problem")
	}
	firstLine := r.lines.Number
	m := r.integer("the number of variables m", 0, MaxVariables)
	r.numberOnLine()
	count := r.integer("the number of blocks", 1, MaxRows)
	r.numberOnLine()
	for rows, matrices := 0, 0; len(r.sizes) < count && r.err == nil; {
		size := r.integer("a block size", -MaxRows, MaxOrder)
		r.sizes = append(r.sizes, size)
		rows += max(size, -size)
		if size > 1 {
			matrices++
		}
		switch {
		case size == 0:
			r.failf("block %d has size 0", len(r.sizes))
		case rows > MaxRows:
			r.failf("the blocks have more than the limit of %d rows in all", MaxRows)
		case matrices > scan.MaxBlocks:
			r.failf("more than the limit of %d blocks are not diagonal", scan.MaxBlocks)
		}
	}
	if r.numberOnLine() && r.lines.Number != firstLine {
		r.failf("there are more block sizes than the %d blocks", count)
	}
	r.costs(m)
	if r.numberOnLine() && r.lines.Number != firstLine {
		r.failf("c has more than m = %d values", m)
	}
}

// costs reads c, which may span lines.
func (r *reader) costs(m int) {
	for lines := 0; len(r.c) < m; lines++ {
		if !r.more() || lines > 0 && r.startsEntries(m-len(r.c), lines) {
			r.failf("c has %d values, fewer than m = %d", len(r.c), m)
			return
		}
		for len(r.c) < m && r.onLine() {
			r.c = append(r.c, r.float("a value of c"))
		}
	}
}

// startsEntries reports whether the current line is an entry and not the
// missing values of a c that has taken the given number of lines so far. Where
// it could be both, it is an entry if it is of F0 and breaks c's layout.
func (r *reader) startsEntries(missing, lines int) bool {
	trial := reader{tokens: &tokens{lines: r.lines, rest: r.rest}, sizes: r.sizes}
	_, cell := trial.entry(len(r.c) + missing)
	if trial.err != nil || trial.onLine() {
		return false
	}
	return missing < 5 || cell.Matrix == 0 && lines == 1 && len(r.c) != 5
}

// entry reads "matrix block row column value" from the current line.
func (r *reader) entry(m int) (block int, cell scan.Cell) {
	index := func(what string, least, most int) int {
		r.needField()
		return r.integer(what, least, most)
	}
	matrix := index("the matrix number", 0, m)
	block = index("the block number", 1, len(r.sizes)) - 1
	order := max(r.sizes[block], -r.sizes[block])
	i := index("the row index", 1, order) - 1
	j := index("the column index", 1, order) - 1
	r.needField()
	value := r.float("the entry")
	if r.sizes[block] < 0 && i != j && value != 0 {
		r.failf("off-diagonal entry (%d,%d) in diagonal block %d", i+1, j+1, block+1)
	}
	return block, scan.Cell{Matrix: int32(matrix), Row: int32(min(i, j)), Col: int32(max(i, j)), Line: r.lines.Number, Value: value}
}

func (r *reader) needField() {
	if !r.onLine() {
		r.failf("incomplete entry: it takes a matrix, a block, a row, a column and a value")
	}
}

func (r *reader) sparseEntries() {
	for r.more() {
		block, cell := r.entry(len(r.c))
		if !r.blocks[block].Add(cell) {
			return
		}
	}
}

func (r *reader) denseEntries() {
	if values := denseValues(len(r.c)+1, r.sizes); values > maxDenseValues {
		r.failf("the dense matrices would hold %.0f numbers, and the limit is %d", values, maxDenseValues)
	}
	for matrix := int32(0); int(matrix) <= len(r.c) && r.err == nil; matrix++ {
		for b := range r.sizes {
			r.denseBlock(matrix, b)
		}
	}
	if r.more() {
		r.failf("there are more values than the %d dense matrices hold", len(r.c)+1)
	}
}

// denseBlock keeps the nonzeros of the upper triangle, and compares the lower
// triangle with them.
func (r *reader) denseBlock(matrix int32, b int) {
	size, cells := r.sizes[b], &r.blocks[b]
	var unmatched []int // for each row so far, its first cell whose mirror image is yet to come
	largest := 0.0
	for k := 0; k < blockValues(size) && r.err == nil; k++ {
		i, j := int32(k), int32(k)
		if size > 0 {
			i, j = int32(k/size), int32(k%size)
		}
		v := r.float("an entry of a dense matrix")
		largest = max(largest, math.Abs(v))
		if i <= j && v != 0 {
			*cells = append(*cells, scan.Cell{Matrix: matrix, Row: i, Col: j, Line: r.lines.Number, Value: v})
		}
		if i == j && size > 0 {
			unmatched = append(unmatched, len(*cells))
		}
		if i <= j {
			continue
		}
		mirror := 0.0
		if rest := (*cells)[unmatched[j]:]; len(rest) > 0 && rest[0].Row == j && rest[0].Col == i {
			mirror = rest[0].Value
			unmatched[j]++
		}
		if math.Abs(v-mirror) > 1e-12*largest {
			r.failf("block %d of F%d is not symmetric: (%d,%d) is %v and (%d,%d) is %v", b+1, matrix, i+1, j+1, v, j+1, i+1, mirror)
		}
	}
}

// problem builds the canonical problem from the sorted cells.
func (r *reader) problem() *conic.Problem {
	p := &conic.Problem{Q: r.c, Maximize: r.maximize}
	var entries []conic.Entry
	for b, size := range r.sizes {
		if size > 1 {
			p.LMIs = append(p.LMIs, lmi(size, r.blocks[b]))
			continue
		}
		first := int32(len(p.B))
		p.B = append(p.B, make([]float64, max(size, -size))...)
		for _, c := range r.blocks[b] {
			switch {
			case c.Value == 0:
			case c.Matrix == 0:
				p.B[first+c.Row] = -c.Value
			default:
				entries = append(entries, conic.Entry{Row: first + c.Row, Col: c.Matrix - 1, Value: -c.Value})
			}
		}
	}
	p.A = conic.NewColumns(len(p.B), len(p.Q), entries)
	p.Cones.Nonneg = len(p.B)
	if r.inY {
		return problemInY(p)
	}
	return p
}

func lmi(order int, cells scan.Cells) conic.Block {
	terms := make([]conic.Term, 0, len(cells))
	constants := 0
	for _, c := range cells {
		if c.Value == 0 {
			continue
		}
		t := c.Term()
		t.Index--
		if c.Matrix == 0 {
			t.Index, t.Coef = 0, -t.Coef
			constants++
		}
		terms = append(terms, t)
	}
	return conic.Block{Order: order, Const: terms[:constants:constants], Terms: terms[constants:]}
}

// problemInY returns the dual of the problem p in x: minimise -<F0, Y> subject
// to <Fi, Y> = ci, with one nonnegative variable per entry of a diagonal block.
func problemInY(p *conic.Problem) *conic.Problem {
	m, n := len(p.Q), len(p.B)
	entries := p.A.Entries()
	for k, e := range entries {
		entries[k] = conic.Entry{Row: e.Col, Col: e.Row, Value: -e.Value}
	}
	for j := range n {
		entries = append(entries, conic.Entry{Row: int32(m + j), Col: int32(j), Value: -1})
	}
	return &conic.Problem{
		Q:        p.B,
		A:        conic.NewColumns(m+n, n, entries),
		B:        append(p.Q, make([]float64, n)...),
		Cones:    conic.Cones{Zero: m, Nonneg: n},
		PSD:      p.LMIs,
		Maximize: p.Maximize,
	}
}
