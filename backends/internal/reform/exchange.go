package reform

import (
	"slices"

	"github.com/reins/reins/backends/conic"
)

// exchange is a problem with some blocks of one side moved to the other, where
// they follow that side's own.
type exchange struct {
	*draft
	from   side
	moving []bool  // by block of that side
	pivots []pivot // by unknown of that side
	first  int     // the number of the first moved block on its new side
}

// pivot gives an unknown as (X(a, b) - constant)/coef, for a moved block X.
type pivot struct {
	block          int // on its new side
	a, b           int32
	coef, constant float64 // coef is zero for an unknown that stays
}

// over returns the term with the given index that is coef times the pivot's
// unknown, and the constant that goes with it.
func (p *pivot) over(index int32, coef float64) (conic.Term, float64) {
	return conic.Term{Index: index, A: p.a, B: p.b, Coef: coef / p.coef}, -coef * p.constant / p.coef
}

// droppable reports which unknowns of a side are free and in one block alone.
func droppable(p *conic.Problem, s side) []bool {
	uses := make([]int32, len(s.cost(p)))
	for _, b := range s.blocks(p) {
		for terms := range conic.ByIndex(b.Terms) {
			uses[terms[0].Index]++
		}
	}
	if s == primal {
		for _, e := range p.P.Entries() {
			uses[e.Row], uses[e.Col] = 0, 0
		}
	} else {
		clear(uses[p.Cones.Zero:])
	}
	can := make([]bool, len(uses))
	for i, count := range uses {
		can[i] = count == 1
	}
	return can
}

// exchangeBlocks moves the chosen blocks of side s, with their products multiplied out.
func exchangeBlocks(p *conic.Problem, s side, moving []bool) (*conic.Problem, rewriting) {
	t := s.other()
	e := &exchange{draft: newDraft(p), from: s, moving: moving, pivots: make([]pivot, len(s.cost(p))), first: len(t.blocks(p))}
	e.blocks[t] = slices.Clone(t.blocks(p))
	couplings, can := len(e.a), droppable(p, s)
	for k, b := range s.blocks(p) {
		if moving[k] {
			e.move(flatten(b), can)
		} else {
			e.blocks[s] = append(e.blocks[s], b)
		}
	}

	// Substitute the dropped unknowns in the cost and in the rows.
	for i := range e.pivots {
		if at := &e.pivots[i]; at.coef != 0 && e.cost[s][i] != 0 {
			term, constant := at.over(0, e.cost[s][i])
			e.blocks[t][at.block].Const = append(e.blocks[t][at.block].Const, term)
			e.constant += s.sign() * constant
		}
	}
	for _, entry := range e.a[:couplings] {
		own, row := entry.Col, entry.Row
		if s == dual {
			own, row = row, own
		}
		if at := &e.pivots[own]; at.coef != 0 {
			e.substitute(at, row, s.sign()*entry.Value)
		}
	}
	return e.finish(), e
}

// substitute adds coef times a dropped unknown to what a row subtracts from its constant.
func (e *exchange) substitute(at *pivot, row int32, coef float64) {
	t := e.from.other()
	term, constant := at.over(row, coef)
	e.blocks[t][at.block].Terms = append(e.blocks[t][at.block].Terms, term)
	e.cost[t][row] -= constant
}

// move adds the matrix X of a flat block to the other side. Each entry either
// gives an unknown in terms of X, or becomes the row X(a, b) - Σi wi Fi(a, b) = Const(a, b).
func (e *exchange) move(b conic.Block, droppable []bool) {
	s, t := e.from, e.from.other()
	number := len(e.blocks[t])
	e.blocks[t] = append(e.blocks[t], conic.Block{Order: b.Order})

	constants, sharing := make([]float64, triangle(b.Order)), make([]int32, triangle(b.Order))
	for _, term := range b.Terms {
		sharing[entryOf(term)]++
	}
	for _, term := range b.Const {
		constants[entryOf(term)] = valueOf(term)
	}
	rows := make([]int32, len(constants)) // of each entry, or dropped
	for _, term := range b.Terms {
		if at := &e.pivots[term.Index]; droppable[term.Index] && at.coef == 0 && sharing[entryOf(term)] == 1 {
			*at = pivot{number, term.A, term.B, valueOf(term), constants[entryOf(term)]}
			rows[entryOf(term)], e.place[s][term.Index] = dropped, dropped
		}
	}
	for j := range int32(b.Order) {
		for i := range j + 1 {
			term := conic.Term{A: i, B: j, Coef: 1}
			if entry := entryOf(term); rows[entry] != dropped {
				rows[entry] = e.addUnknown(t, constants[entry])
				term.Index = rows[entry]
				e.blocks[t][number].Terms = append(e.blocks[t][number].Terms, term)
			}
		}
	}
	for _, term := range b.Terms {
		switch row, at := rows[entryOf(term)], &e.pivots[term.Index]; {
		case row == dropped:
		case at.coef != 0:
			e.substitute(at, row, -valueOf(term))
		default:
			e.couple(s, term.Index, row, -valueOf(term))
		}
	}
}

// flatten returns b with one term for each entry of each matrix, and A ≤ B.
func flatten(b conic.Block) conic.Block {
	return (&conic.Problem{LMIs: []conic.Block{b}}).Flatten().LMIs[0]
}

// entryOf numbers the entries of a triangle, for a term on unit vectors.
func entryOf(t conic.Term) int { return triangle(int(max(t.A, t.B))) + int(min(t.A, t.B)) }

// valueOf returns the entry that a term on unit vectors stands for.
func valueOf(t conic.Term) float64 {
	if t.A == t.B {
		return t.Coef
	}
	return t.Coef / 2
}

func (e *exchange) back(s side, from *point, weight float64) *point {
	to := &point{values: e.restore(s, from.values)}
	if s == e.from {
		moved := make([]matrix, len(from.matrices))
		for k := e.first; k < len(moved); k++ {
			moved[k].whole = from.matrices[k].complete()
		}
		for i, at := range e.pivots {
			if at.coef != 0 {
				to.values[i] = (moved[at.block].whole.At(int(at.a), int(at.b)) - weight*at.constant) / at.coef
			}
		}
		to.matrices = from.matrices[:e.first]
		return to
	}
	// The multiplier of a moved block is the slack of the block that it became.
	stayed, moved := from.matrices, e.blocks[s][e.first:]
	for _, moving := range e.moving {
		if moving {
			to.matrices, moved = append(to.matrices, matrix{whole: moved[0].Matrix(weight, from.values)}), moved[1:]
		} else {
			to.matrices, stayed = append(to.matrices, stayed[0]), stayed[1:]
		}
	}
	return to
}
