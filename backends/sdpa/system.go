package sdpa

import (
	"cmp"
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
)

// entry is an element of the upper triangle of a block-diagonal matrix.
type entry struct {
	block, row, col int32
	value           float64
}

func compareEntries(a, b entry) int {
	if a.block != b.block {
		return cmp.Compare(a.block, b.block)
	}
	return cmp.Compare(int64(a.row)<<32|int64(a.col), int64(b.row)<<32|int64(b.col))
}

// equation is <cone, Y> + free'u = rhs.
type equation struct {
	cone []entry
	free map[int32]float64
	rhs  float64

	updates []update // multiples of pivots that were subtracted
	weight  float64  // an upper bound on the entries that the updates bring
	pivot   bool     // it defines a free unknown and is not written
}

// unknown is a scalar of the system: the free unknown u[free], or else <cone, Y>.
type unknown struct {
	free int32
	cone []entry
}

// system is a problem in Y that may still have free unknowns u. It minimises
// the left side of equation 0 less its right side, subject to the others.
//
// It states either the canonical problem or its dual, and the two mirror each
// other:
//
//	                   canonical problem     its dual
//	equations from 1   rows                  variables
//	unknowns           x                     y
//	blocks of Y        PSD variables         multipliers of the LMIs
//	entrywise blocks   LMIs                  PSD variables
//
// An entrywise block takes one more block of Y for its slack, and one more
// equation for each entry of its triangle.
type system struct {
	orders    []int // of the blocks of Y, but for the diagonal one, which is last
	diagonal  int32 // the size of the diagonal block
	equations []equation
	unknowns  []unknown
	rows      []unknown // the slacks of the rows, or in the dual their multipliers
	columns   [][]int32 // for each free unknown, the equations that have held it
	triangles []int     // for each entrywise block, its first equation

	steps []step
}

// newSystem states the flat problem p, whose cost is linear, or its dual.
func newSystem(p *conic.Problem, dual bool) *system {
	direct, entrywise, count := p.PSD, p.LMIs, len(p.B)
	if dual {
		direct, entrywise, count = p.LMIs, p.PSD, len(p.Q)
	}
	s := &system{equations: make([]equation, 1+count)}
	for _, b := range slices.Concat(direct, entrywise) {
		s.orders = append(s.orders, b.Order)
	}
	for k := range direct {
		s.addDirect(int32(k), &direct[k])
	}
	s.addCones(p.Cones, dual)
	if dual {
		s.addDualRows(p)
	} else {
		s.addRows(p)
	}
	for k := range entrywise {
		s.addEntrywise(int32(len(direct)+k), &entrywise[k])
	}
	return s
}

func (s *system) addRows(p *conic.Problem) {
	s.equations[0].rhs = -p.Constant
	for j, q := range p.Q {
		s.unknowns = append(s.unknowns, s.newFree())
		s.add(0, s.unknowns[j], q)
	}
	for _, e := range p.A.Entries() {
		s.add(1+int(e.Row), s.unknowns[e.Col], e.Value)
	}
	for i, b := range p.B {
		s.equations[1+i].rhs = b
		s.add(1+i, s.rows[i], 1)
	}
}

func (s *system) addDualRows(p *conic.Problem) {
	s.equations[0].rhs = p.Constant
	s.unknowns = s.rows
	for i, b := range p.B {
		s.add(0, s.rows[i], b)
	}
	for _, e := range p.A.Entries() {
		s.add(1+int(e.Col), s.rows[e.Row], -e.Value)
	}
	for j, q := range p.Q {
		s.equations[1+j].rhs = q
	}
}

func (s *system) newFree() unknown {
	s.columns = append(s.columns, nil)
	return unknown{free: int32(len(s.columns) - 1)}
}

func (s *system) newNonneg() unknown {
	s.diagonal++
	return unknown{-1, []entry{{int32(len(s.orders)), s.diagonal - 1, s.diagonal - 1, 1}}}
}

// addCones makes a vector that ranges over the cones, or over their duals.
func (s *system) addCones(cones conic.Cones, dual bool) {
	block := int32(len(s.orders))
	for _, size := range cones.SOC {
		s.orders = append(s.orders, max(size-1, 2))
	}
	for range cones.Zero {
		if dual {
			s.rows = append(s.rows, s.newFree())
		} else {
			s.rows = append(s.rows, unknown{free: -1})
		}
	}
	for range cones.Nonneg {
		s.rows = append(s.rows, s.newNonneg())
	}
	for _, size := range cones.SOC {
		s.addSOC(block, size)
		block++
	}
}

// addSOC uses that |(v, w)| ≤ t exactly when [t+v w'D; Dw (t-v)D²] ⪰ 0, for any
// positive diagonal D. The cone is self-dual, so it is also the image of the PSD
// cone under the adjoint map. With D = I every iterate has a repeated
// eigenvalue, on which CSDP's line search can fail.
func (s *system) addSOC(block int32, size int) {
	t, v := []entry{{block, 0, 0, 1}}, []entry{{block, 0, 0, 1}}
	var w []unknown
	for i := int32(1); int(i) < s.orders[block]; i++ {
		d := 1 + float64((i-1)%16)/16
		t, v = append(t, entry{block, i, i, d * d}), append(v, entry{block, i, i, -d * d})
		w = append(w, unknown{-1, []entry{{block, 0, i, d}}})
	}
	s.rows = append(s.rows, append([]unknown{{-1, t}, {-1, v}}, w...)[:size]...)
}

// add adds coef·u to the left side of equation i.
func (s *system) add(i int, u unknown, coef float64) {
	if coef == 0 {
		return
	}
	e := &s.equations[i]
	for _, c := range u.cone {
		c.value *= coef
		e.cone = append(e.cone, c)
	}
	if u.free < 0 {
		return
	}
	old, held := e.free[u.free]
	if !held {
		s.columns[u.free] = append(s.columns[u.free], int32(i))
	}
	if e.free == nil {
		e.free = map[int32]float64{}
	}
	e.free[u.free] = sum(old, coef)
}

func (s *system) addDirect(block int32, b *conic.Block) {
	add := func(i int32, terms []conic.Term) {
		e := &s.equations[i]
		e.cone = slices.Grow(e.cone, len(terms))
		for _, t := range terms {
			if t.A != t.B {
				t.Coef /= 2
			}
			e.cone = append(e.cone, entry{block, min(t.A, t.B), max(t.A, t.B), t.Coef})
		}
	}
	add(0, b.Const)
	for terms := range conic.ByIndex(b.Terms) {
		add(1+terms[0].Index, terms)
	}
}

// addEntrywise equates a block of Y to b's matrix. The multipliers of these
// equations are the entries of the matrix that is dual to b.
func (s *system) addEntrywise(block int32, b *conic.Block) {
	first := len(s.equations)
	s.triangles = append(s.triangles, first)
	for col := range int32(b.Order) {
		for row := range col + 1 {
			s.equations = append(s.equations, equation{cone: []entry{{block, row, col, 1}}})
		}
	}
	at := func(t conic.Term) int { return first + triangle(int(max(t.A, t.B))) + int(min(t.A, t.B)) }
	for _, t := range b.Const {
		s.equations[at(t)].rhs += t.Coef
	}
	for _, t := range b.Terms {
		s.add(at(t), s.unknowns[t.Index], -t.Coef)
	}
}

// triangle returns the number of entries on and above the diagonal.
func triangle(order int) int { return order * (order + 1) / 2 }

// cancellation is the relative size below which a sum is rounding error.
const cancellation = 1e-12

// sum returns a + b, or zero if they cancel.
func sum(a, b float64) float64 {
	if math.Abs(a+b) < cancellation*math.Abs(a) {
		return 0
	}
	return a + b
}

// compact sorts entries, adds up those at one place and drops the zeros.
func compact(entries []entry) []entry {
	slices.SortFunc(entries, compareEntries)
	kept := entries[:0]
	for k := 0; k < len(entries); {
		e, size := entries[k], math.Abs(entries[k].value)
		for k++; k < len(entries) && compareEntries(e, entries[k]) == 0; k++ {
			e.value += entries[k].value
			size = max(size, math.Abs(entries[k].value))
		}
		if e.value != 0 && !(math.Abs(e.value) < cancellation*size) {
			kept = append(kept, e)
		}
	}
	return kept
}
