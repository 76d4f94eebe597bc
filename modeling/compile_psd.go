package modeling

import (
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// costRow stands for the objective where a row is expected.
const costRow = -1

// psdBuilder collects the terms of one PSD variable.
type psdBuilder struct {
	atoms       atomList
	cost, terms []conic.Term
	lifted      bool
	known       atomList // every atom that an expression has made
	renumber    []int32  // the places of its extra ones in atoms; zero while unused

	// A linear function of a lifted vector is one product e₀·a, where a may be
	// any atom that has the right entries after the first, since X[0, 0] = 1.
	tails   atomSet
	owners  []tailOwner // by extra atom of tails
	indexed int         // how many extra atoms have been offered to tails
	linear  sparseVector
}

// tailOwner says that atom = offset·e₀ + scale·tail.
type tailOwner struct {
	atom          int32
	offset, scale float64
}

func newPSDBuilder(x *block) psdBuilder {
	known := x.knownAtoms()
	return psdBuilder{
		atoms:    atomList{x.order, make([]sparseVector, 0, len(known.extra))},
		lifted:   x.lifted,
		known:    known,
		renumber: make([]int32, len(known.extra)),
		tails:    newAtomSet(x.order),
	}
}

func (b *psdBuilder) block() conic.Block {
	return conic.Block{Order: b.atoms.order, Atoms: b.atoms.columns(), Const: b.cost, Terms: b.terms}
}

// number returns the place of a known atom in the block, adding it if need be.
func (b *psdBuilder) number(atom int32) int32 {
	j := int(atom) - b.known.order
	if j < 0 {
		return atom
	}
	if b.renumber[j] == 0 {
		b.renumber[j] = b.atoms.append(b.known.extra[j])
	}
	return b.renumber[j]
}

// add makes weight·terms the block's share of a row, less the constant returned.
func (b *psdBuilder) add(row int, weight float64, terms []term) (constant float64) {
	put := func(first, second int32, coef float64) {
		t := conic.Term{A: min(first, second), B: max(first, second), Coef: weight * coef}
		if row == costRow {
			b.cost = append(b.cost, t)
		} else {
			t.Index = int32(row)
			b.terms = append(b.terms, t)
		}
	}
	if n := b.gatherLinear(terms); n > 1 {
		owner, scale := b.findTail()
		put(0, owner.atom, scale/owner.scale)
		constant, terms = -weight*owner.offset*scale/owner.scale, terms[n:]
	}
	for _, t := range terms {
		first, second := t.key.atoms()
		put(b.number(first), b.number(second), t.coef)
	}
	return constant
}

// gatherLinear copies to b.linear the leading terms that are entries of a lifted
// vector, and counts them.
func (b *psdBuilder) gatherLinear(terms []term) int {
	if !b.lifted || len(terms) < 2 {
		return 0
	}
	v := sparseVector{slices.Grow(b.linear.index[:0], len(terms)), slices.Grow(b.linear.value[:0], len(terms))}
	for _, t := range terms {
		first, second := t.key.atoms()
		if first != 0 || second == 0 || int(second) >= b.atoms.order {
			break
		}
		v.index, v.value = append(v.index, second), append(v.value, t.coef)
	}
	b.linear = v
	return len(v.index)
}

// findTail returns an atom, new if need be, with b.linear = scale·(its tail).
func (b *psdBuilder) findTail() (owner tailOwner, scale float64) {
	// A larger offset would cost accuracy when it cancels.
	const maxOffset = 16
	for ; b.indexed < len(b.atoms.extra); b.indexed++ {
		tail, offset := b.atoms.extra[b.indexed], 0.0
		if tail.index[0] == 0 {
			tail, offset = sparseVector{tail.index[1:], tail.value[1:]}, tail.value[0]
		}
		if len(tail.index) < 2 || math.Abs(offset) > maxOffset*dense.MaxNorm(tail.value) {
			continue
		}
		if atom, scale := b.tails.intern(tail); int(atom) == b.atoms.order+len(b.owners) {
			b.owners = append(b.owners, tailOwner{int32(b.atoms.order + b.indexed), offset, scale})
		}
	}
	atom, scale := b.tails.intern(b.linear)
	j := int(atom) - b.atoms.order
	if j == len(b.owners) {
		b.owners = append(b.owners, tailOwner{b.atoms.append(b.tails.extra[j]), 0, 1})
		b.linear = sparseVector{} // tails has kept it
		b.indexed++
	}
	return b.owners[j], scale
}
