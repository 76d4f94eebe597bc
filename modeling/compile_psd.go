package modeling

import (
	"math"

	"github.com/reins/reins/backends/conic"
)

// costRow stands for the objective where a row is expected.
const costRow = -1

// psdBuilder collects the terms of one PSD variable.
type psdBuilder struct {
	conic.Block
	lifted   bool
	known    conic.Columns // every extra atom that an expression has made
	renumber []int32       // their numbers in Block; zero while unused

	// A linear function of a lifted vector is one product e₀·a, where a may be
	// any atom that has the right entries after the first, since X[0, 0] = 1.
	tails   atomSet
	owners  []tailOwner // by extra atom of tails
	indexed int         // how many of Block's atoms have been offered to tails
	linear  sparseVector
}

// tailOwner says that atom = offset·e₀ + scale·tail.
type tailOwner struct {
	atom          int32
	offset, scale float64
}

func newPSDBuilder(x *block) psdBuilder {
	known := x.knownAtoms().extra
	return psdBuilder{
		Block:    conic.Block{Order: x.order, Atoms: conic.Columns{Rows: x.order}},
		lifted:   x.lifted,
		known:    known,
		renumber: make([]int32, known.Cols()),
		tails:    newAtomSet(x.order),
	}
}

// use makes the atoms of a product part of the block.
func (b *psdBuilder) use(k key) {
	first, second := k.atoms()
	for _, atom := range [2]int32{first, second} {
		if j := int(atom) - b.Order; j >= 0 && b.renumber[j] == 0 {
			b.renumber[j] = int32(b.Order + b.Atoms.Cols())
			b.Atoms.Append(b.known.Column(j))
		}
	}
}

func (b *psdBuilder) number(atom int32) int32 {
	if j := int(atom) - b.Order; j >= 0 {
		return b.renumber[j]
	}
	return atom
}

// add makes weight·terms the block's share of a row, less the constant returned.
func (b *psdBuilder) add(row int, weight float64, terms []term) (constant float64) {
	put := func(first, second int32, coef float64) {
		t := conic.Term{A: min(first, second), B: max(first, second), Coef: weight * coef}
		if row == costRow {
			b.Const = append(b.Const, t)
		} else {
			t.Index = int32(row)
			b.Terms = append(b.Terms, t)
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
	v := sparseVector{b.linear.index[:0], b.linear.value[:0]}
	for _, t := range terms {
		first, second := t.key.atoms()
		if !b.lifted || first != 0 || second == 0 || int(second) >= b.Order {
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
	for ; b.indexed < b.Atoms.Cols(); b.indexed++ {
		tail, offset := column(&b.Atoms, b.indexed), 0.0
		if tail.index[0] == 0 {
			tail, offset = sparseVector{tail.index[1:], tail.value[1:]}, tail.value[0]
		}
		if len(tail.index) < 2 || math.Abs(offset) > maxOffset*largest(tail.value) {
			continue
		}
		if atom, scale := b.tails.intern(tail); int(atom) == b.Order+len(b.owners) {
			b.owners = append(b.owners, tailOwner{int32(b.Order + b.indexed), offset, scale})
		}
	}
	atom, scale := b.tails.intern(b.linear)
	j := int(atom) - b.Order
	if j == len(b.owners) {
		b.owners = append(b.owners, tailOwner{int32(b.Order + b.indexed), 0, 1})
		b.Atoms.Append(b.tails.extra.Column(j))
		b.indexed++
	}
	return b.owners[j], scale
}
