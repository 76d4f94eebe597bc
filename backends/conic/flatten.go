package conic

import (
	"iter"
	"slices"

	"github.com/reins/reins/internal/dense"
)

// Flatten returns the valid problem p with every product multiplied out: no
// block has extra atoms, and each nonzero entry is one term with A ≤ B, in the
// order of Index, A and B. All but the blocks share p's storage.
func (p *Problem) Flatten() *Problem {
	flat := *p
	flat.LMIs, flat.PSD = flattenAll(p.LMIs), flattenAll(p.PSD)
	return &flat
}

func flattenAll(blocks []Block) []Block {
	var flat []Block
	for i := range blocks {
		b := blocks[i].expand()
		out := Block{Order: b.Order, Const: b.appendEntries(nil, 0, b.Const)}
		out.Terms = slices.Grow(out.Terms, len(b.Terms))
		for terms := range ByIndex(b.Terms) {
			out.Terms = b.appendEntries(out.Terms, terms[0].Index, terms)
		}
		flat = append(flat, out)
	}
	return flat
}

// ByIndex yields the terms of each matrix in turn, given terms sorted by Index.
func ByIndex(terms []Term) iter.Seq[[]Term] {
	return func(yield func([]Term) bool) {
		for rest := terms; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].Index == rest[0].Index {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// appendEntries appends the entries of the sum of terms as matrix index.
func (b expanded) appendEntries(dst []Term, index int32, terms []Term) []Term {
	first := len(dst)
	for _, t := range terms {
		u, v := b.factors(t)
		for k, uk := range u.values {
			for l, vl := range v.values {
				if uk != 0 && vl != 0 {
					i, j := int32(u.row(k)), int32(v.row(l))
					dst = append(dst, Term{index, min(i, j), max(i, j), t.Coef * uk * vl})
				}
			}
		}
	}
	return dst[:first+len(Merge(dst[first:]))]
}

// Merge sorts the terms of one matrix by A and B with A ≤ B, sums those with
// the same atoms and drops what is zero or only rounding, all in place.
func Merge(terms []Term) []Term {
	for k, t := range terms {
		terms[k].A, terms[k].B = min(t.A, t.B), max(t.A, t.B)
	}
	if len(terms) == 1 && terms[0].Coef != 0 {
		return terms
	}
	byAtoms := func(s, t Term) int {
		if s.A != t.A {
			return int(s.A - t.A)
		}
		return int(s.B - t.B)
	}
	slices.SortFunc(terms, byAtoms)
	merged := terms[:0]
	for k := 0; k < len(terms); {
		t, sum := terms[k], dense.Tally{}
		for ; k < len(terms) && byAtoms(terms[k], t) == 0; k++ {
			sum.Add(terms[k].Coef, 0)
		}
		t.Coef = sum.Value()
		if t.Coef != 0 {
			merged = append(merged, t)
		}
	}
	return merged
}
