package admm

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// side tells the primal quantities from the dual ones.
type side int

const (
	primal side = iota
	dual
)

func (s side) other() side { return 1 - s }

type kind int

const (
	semidefinite kind = iota
	nonnegative
	secondOrder
	exponential // the dual cone, as for all rows
	power
	unconstrained // the coordinates of a proximal term
)

// cone is a run of coordinates. Its slack belongs to its side, and its
// multiplier to the other.
type cone struct {
	kind     kind
	side     side
	from, to int
	// congruence scales a block: entry (i, j) of its slack is the original one
	// times congruence[i]·congruence[j].
	congruence []float64
	exponent   float64 // of a power cone
}

func (c *cone) of(v []float64) []float64 { return v[c.from:c.to] }

// program is a problem in the method's own form and scale; see the package comment.
type program struct {
	variables int           // the length of x, which begins w
	p, a      conic.Columns // the lower triangle of P, and A
	linear    []float64     // q and -b
	g         conic.Columns // coordinates × w
	constant  []float64     // by coordinate
	cones     []cone        // the LMIs, the PSD variables, and then the rest

	// The original x or y is scale times w, and times the size of its side.
	// The product of the sizes is the unit of the objective.
	scale []float64
	size  [2]float64
}

// unknowns returns one side's part of w.
func (p *program) unknowns(s side, w []float64) []float64 {
	if s == primal {
		return w[:p.variables]
	}
	return w[p.variables:]
}

// newProgram measures source, whose blocks have no extra atoms, in its units.
func newProgram(source *conic.Problem, units *conic.Units) *program {
	n := len(source.Q)
	p := &program{variables: n, size: [2]float64{1, units.Objective}}
	p.p, p.a = copied(&source.P, n, n), copied(&source.A, len(source.B), n)
	dense.Scale(1/units.Objective, p.p.Value)
	p.linear = slices.Concat(source.Q, source.B)
	dense.Scale(1/units.Objective, p.unknowns(primal, p.linear))
	dense.Scale(-1, p.unknowns(dual, p.linear))

	entries := make([]conic.Entry, 0, countTerms(source))
	for k := range source.LMIs {
		entries = p.addBlock(entries, &source.LMIs[k], primal, units.LMIs[k])
	}
	for k := range source.PSD {
		entries = p.addBlock(entries, &source.PSD[k], dual, units.PSD[k])
	}
	p.g = conic.NewColumns(len(p.constant), len(p.linear), entries)

	p.scale = slices.Repeat([]float64{1}, len(p.linear))
	factors := slices.Concat(units.X, units.Rows)
	for i, unit := range units.Rows {
		factors[n+i] = 1 / unit
	}
	p.rescaleUnknowns(factors)
	p.equilibrate(source.Cones)
	p.addVectorCones(source.Cones)
	return p
}

func countTerms(p *conic.Problem) (count int) {
	for _, b := range slices.Concat(p.LMIs, p.PSD) {
		count += len(b.Terms)
	}
	return count
}

// copied returns c with values of its own, and with all its columns even if it is zero.
func copied(c *conic.Columns, rows, cols int) conic.Columns {
	if c.Cols() == 0 {
		return conic.Columns{Rows: rows, Start: make([]int32, cols+1)}
	}
	return conic.Columns{Rows: rows, Start: c.Start, Index: c.Index, Value: slices.Clone(c.Value)}
}

// addCone appends coordinates with a constant of zero.
func (p *program) addCone(c cone, size int) *cone {
	c.from, c.to = len(p.constant), len(p.constant)+size
	p.cones, p.constant = append(p.cones, c), append(p.constant, make([]float64, size)...)
	return &p.cones[len(p.cones)-1]
}

// addBlock appends the entries of G for a block. Its coordinates are the lower
// triangle by rows, times √2 off the diagonal, which keeps inner products.
func (p *program) addBlock(entries []conic.Entry, b *conic.Block, s side, units []float64) []conic.Entry {
	c := p.addCone(cone{kind: semidefinite, side: s}, triangle(b.Order))
	for _, unit := range units {
		c.congruence = append(c.congruence, math.Sqrt(p.size[s]/unit))
	}
	coordinate := func(t conic.Term) (int32, float64) {
		i, j := int(max(t.A, t.B)), int(min(t.A, t.B))
		value := t.Coef * c.congruence[i] * c.congruence[j]
		if i != j {
			value /= math.Sqrt2
		}
		return int32(c.from + triangle(i) + j), value
	}
	for _, t := range b.Const {
		at, value := coordinate(t)
		p.constant[at] += value / p.size[s]
	}
	for _, t := range b.Terms {
		at, value := coordinate(t)
		entries = append(entries, conic.Entry{Row: at, Col: t.Index + int32(int(s)*p.variables), Value: value})
	}
	return entries
}

func triangle(order int) int { return order * (order + 1) / 2 }

// proximalWeight is the coefficient of an unknown in its proximal term.
const proximalWeight = 2e-3

// addVectorCones gives a coordinate to each multiplier of a row that is
// not an equality, and then to each unknown that no coordinate holds alone.
func (p *program) addVectorCones(rows conic.Cones) {
	added := make([]conic.Entry, len(p.linear)) // the new entry of each column, if any
	next := p.variables + rows.Zero
	addRows := func(k kind, size int) *cone {
		c := p.addCone(cone{kind: k, side: dual}, size)
		for at := c.from; at < c.to; at++ {
			added[next] = conic.Entry{Row: int32(at), Value: 1}
			next++
		}
		return c
	}
	addRows(nonnegative, rows.Nonneg)
	for _, size := range rows.SOC {
		addRows(secondOrder, size)
	}
	for range rows.Exp {
		addRows(exponential, len(triple{}))
	}
	for _, exponent := range rows.Power {
		addRows(power, len(triple{})).exponent = exponent
	}

	held := heldAlone(&p.g, sharing(&p.g))
	for s, span := range [2][2]int{primal: {0, p.variables}, dual: {p.variables, p.variables + rows.Zero}} {
		count := 0
		for j := span[0]; j < span[1]; j++ {
			if held[j] < proximalWeight*proximalWeight {
				added[j] = conic.Entry{Row: int32(len(p.constant) + count), Value: proximalWeight}
				count++
			}
		}
		p.addCone(cone{kind: unconstrained, side: side(s)}, count)
	}

	g := conic.Columns{Rows: len(p.constant), Start: make([]int32, 1, len(added)+1)}
	most := len(p.g.Value) + len(added)
	g.Index, g.Value = make([]int32, 0, most), make([]float64, 0, most)
	for j, e := range added {
		index, values := p.g.Column(j)
		g.Index, g.Value = append(g.Index, index...), append(g.Value, values...)
		if e.Value != 0 {
			g.Index, g.Value = append(g.Index, e.Row), append(g.Value, e.Value)
		}
		g.Start = append(g.Start, int32(len(g.Index)))
	}
	p.g = g
}

// sharing counts the unknowns in each coordinate.
func sharing(g *conic.Columns) []int32 {
	counts := make([]int32, g.Rows)
	for _, i := range g.Index {
		counts[i]++
	}
	return counts
}

// heldAlone sums each unknown's squared coefficients in the coordinates that it does not share.
func heldAlone(g *conic.Columns, sharing []int32) []float64 {
	sums := make([]float64, g.Cols())
	eachEntry(g, func(i, j int, v *float64) {
		if sharing[i] == 1 {
			sums[j] += *v * *v
		}
	})
	return sums
}

func eachEntry(c *conic.Columns, visit func(i, j int, v *float64)) {
	for j := range c.Cols() {
		rows, values := c.Column(j)
		for k, i := range rows {
			visit(int(i), j, &values[k])
		}
	}
}
