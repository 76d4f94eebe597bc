package modeling

import (
	"sort"

	"github.com/reins/reins/backends/conic"
)

// factored is the value of a matrix expression: a constant plus a sum of parts.
// Multiplying it by constants changes the parts' factors and never their cores.
type factored struct {
	rows, cols int
	constant   *conic.Columns // nil for zero
	parts      []part
}

// part is the matrix weight·left'·C·right, where C is the core or its transpose.
// Entry (i, j) pairs column i of left with column j of right; as part of an LMI,
// the rows of left and right are the atoms.
type part struct {
	weight      float64
	left, right *conic.Columns
	core        *core
	transposed  bool
}

// core is a matrix of linear functions: either a PSD variable or a list of cells.
type core struct {
	block     *block
	cells     []cell  // by row, then column; several may share a place
	noise     float32 // the most of any cell, as in a form
	symmetric bool
}

type cell struct {
	row, col int32
	term
}

// grid assembles a matrix from forms that are put row by row.
type grid struct {
	rows, cols int
	core       *core
	constants  []conic.Entry
}

func newGrid(rows, cols, cells int) *grid {
	return &grid{rows: rows, cols: cols, core: &core{cells: make([]cell, 0, cells)}}
}

func (g *grid) put(i, j int32, weight float64, f form) {
	if f.constant != 0 {
		g.constants = append(g.constants, conic.Entry{Row: i, Col: j, Value: weight * f.constant})
	}
	for _, t := range f.terms {
		g.core.cells = append(g.core.cells, cell{i, j, term{t.key, weight * t.coef}})
	}
	g.core.noise = max(g.core.noise, f.termNoise)
}

func (g *grid) factored() factored {
	f := factored{rows: g.rows, cols: g.cols}
	if len(g.constants) > 0 {
		f.constant = compress(g.rows, g.cols, g.constants)
	}
	if len(g.core.cells) > 0 {
		f.parts = []part{plainPart(g.rows, g.cols, g.core)}
	}
	return f
}

func (g *grid) mat(o origin) Mat { return matOf(o, g.factored()) }

func plainPart(rows, cols int, c *core) part {
	left := identity(rows)
	right := left
	if cols != rows {
		right = identity(cols)
	}
	return part{weight: 1, left: left, right: right, core: c}
}

func (f factored) size() int {
	if f.constant != nil {
		return 1 + len(f.parts) + len(f.constant.Value)
	}
	return 1 + len(f.parts)
}

func (factored) total(addends []addend[factored]) factored {
	sum := factored{rows: addends[0].value.rows, cols: addends[0].value.cols}
	var constants []conic.Entry
	for _, a := range addends {
		eachEntry(a.value.constant, func(i, j int32, value float64) {
			constants = append(constants, conic.Entry{Row: i, Col: j, Value: a.weight * value})
		})
		for _, p := range a.value.parts {
			p.weight *= a.weight
			sum.parts = append(sum.parts, p)
		}
	}
	if len(constants) > 0 {
		sum.constant = compress(sum.rows, sum.cols, constants)
	}
	if sum.outgrown() {
		return sum.multipliedOut()
	}
	return sum
}

// outgrown reports whether one core occurs in more parts than f has entries.
// Factors then save nothing, and a recursion such as S + A'SA would double
// their number at every step.
func (f factored) outgrown() bool {
	limit := max(64, f.rows*f.cols)
	if len(f.parts) <= limit {
		return false
	}
	uses := make(map[*core]int)
	for _, p := range f.parts {
		uses[p.core]++
		if uses[p.core] > limit {
			return true
		}
	}
	return false
}

func (f factored) multipliedOut() factored {
	grid := newGrid(f.rows, f.cols, f.rows*f.cols)
	var sum builder
	for i := range f.rows {
		for j := range f.cols {
			f.addEntry(&sum, 1, i, j)
			grid.put(int32(i), int32(j), 1, sum.finish())
		}
	}
	return grid.factored()
}

func (f factored) transpose() factored {
	t := factored{rows: f.cols, cols: f.rows, parts: make([]part, len(f.parts))}
	if f.constant != nil {
		t.constant = transpose(f.constant)
	}
	for k, p := range f.parts {
		t.parts[k] = part{p.weight, p.right, p.left, p.core, !p.transposed}
	}
	return t
}

// transform returns left'·f·right. A nil factor is the identity.
func (f factored) transform(left, right *conic.Columns) factored {
	known := make(map[[2]*conic.Columns]*conic.Columns)
	times := func(a, b *conic.Columns) *conic.Columns {
		if b == nil {
			return a
		}
		pair := [2]*conic.Columns{a, b}
		if known[pair] == nil {
			known[pair] = product(a, b)
		}
		return known[pair]
	}
	g := factored{rows: f.rows, cols: f.cols, parts: make([]part, len(f.parts))}
	if left != nil {
		g.rows = left.Cols()
	}
	if right != nil {
		g.cols = right.Cols()
	}
	if f.constant != nil {
		g.constant = times(f.constant, right)
		if left != nil {
			g.constant = product(transpose(left), g.constant)
		}
	}
	for k, p := range f.parts {
		p.left, p.right = times(p.left, left), times(p.right, right)
		g.parts[k] = p
	}
	return g
}

// addEntry adds weight·f[i, j] to sum.
func (f factored) addEntry(sum *builder, weight float64, i, j int) {
	if f.constant != nil {
		sum.constant.Add(weight*elementAt(f.constant, i, j), 0)
	}
	for _, p := range f.parts {
		p.addPairing(sum, weight, column(p.left, i), column(p.right, j))
	}
}

// addPairing adds weight·p.weight·a'Cb to sum.
func (p part) addPairing(sum *builder, weight float64, a, b sparseVector) {
	if len(a.index) == 0 || len(b.index) == 0 {
		return
	}
	weight *= p.weight
	if p.transposed {
		a, b = b, a
	}
	if p.core.block != nil {
		p.core.block.addProduct(sum, weight, a, b)
		return
	}
	sum.inherit(p.core.noise)
	cells := p.core.cells
	for m, row := range a.index {
		cells = cells[sort.Search(len(cells), func(k int) bool {
			return cells[k].row > row || cells[k].row == row && cells[k].col >= b.index[0]
		}):]
		for n := 0; n < len(b.index) && len(cells) > 0 && cells[0].row == row; {
			switch c := cells[0]; {
			case c.col > b.index[n]:
				n++
				continue
			case c.col == b.index[n]:
				sum.addTerm(c.key, weight*a.value[m]*b.value[n]*c.coef)
			}
			cells = cells[1:]
		}
	}
}

// inner returns the sum of c[i, j]·f[i, j].
func (f factored) inner(c *conic.Columns) form {
	var sum builder
	eachEntry(f.constant, func(i, j int32, value float64) {
		sum.constant.Add(value*elementAt(c, int(i), int(j)), 0)
	})
	for _, p := range f.parts {
		if p.core.block != nil { // pair the atoms that there are, and make no new ones
			eachEntry(c, func(i, j int32, value float64) {
				p.addPairing(&sum, value, column(p.left, int(i)), column(p.right, int(j)))
			})
			continue
		}
		mixed := product(p.left, c)
		for j := range f.cols {
			p.addPairing(&sum, 1, column(mixed, j), column(p.right, j))
		}
	}
	return sum.finish()
}
