package ipm

import (
	"slices"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/disjoint"
)

// split copies source with each block cut into its connected parts, and with
// parts of order 1 turned into inequalities.
func split(source *conic.Problem) *problem {
	p := &problem{q: slices.Clone(source.Q), b: slices.Clone(source.B), cones: source.Cones, rows: len(source.B), quadratic: len(source.P.Value) > 0}
	p.priced = source.HasCost()
	var entries []conic.Entry // that the parts of order 1 add to A
	for kind, blocks := range [][]conic.Block{source.LMIs, source.PSD} {
		for k := range blocks {
			for _, b := range components(withoutThinAtoms(&blocks[k])) {
				b.variable, b.source = kind == 1, k
				switch {
				case len(b.Const)+len(b.Terms) == 0:
				case b.Order == 1:
					entries = p.addSingle(b, entries)
				default:
					p.blocks = append(p.blocks, b)
				}
			}
		}
	}
	p.a, p.p = enlarged(&source.A, len(p.b), len(p.q), entries), enlarged(&source.P, len(p.q), len(p.q), nil)
	return p
}

// withoutThinAtoms multiplies out a block with many atoms of about two entries,
// such as the edges of a graph. Their Gram matrices would outgrow the block.
func withoutThinAtoms(b *conic.Block) *conic.Block {
	const thin = 4 // entries in a product
	if b.Atoms.Cols() <= b.Order || b.FlatTerms(b.Terms) > thin*len(b.Terms) || b.FlatTerms(b.Const) > thin*b.Order*b.Order {
		return b
	}
	return &(&conic.Problem{LMIs: []conic.Block{*b}}).Flatten().LMIs[0]
}

// enlarged returns c at the given size with more entries, and values of its own.
func enlarged(c *conic.Columns, rows, cols int, more []conic.Entry) conic.Columns {
	if len(more) == 0 && c.Cols() == cols && cols > 0 {
		return conic.Columns{Rows: rows, Start: c.Start, Index: c.Index, Value: slices.Clone(c.Value)}
	}
	return conic.NewColumns(rows, cols, append(c.Entries(), more...))
}

// addSingle adds a block of order 1 as a row, or as a variable with a bound,
// and appends its coefficients to the entries of A.
func (p *problem) addSingle(b *block, entries []conic.Entry) []conic.Entry {
	constant := 0.0
	for _, t := range b.Const {
		constant += t.Coef
	}
	row, column := int32(len(p.b)), int32(len(p.q))
	if !b.variable {
		p.singles, p.b = append(p.singles, single{b.part, int(row), int(row)}), append(p.b, constant)
		for _, t := range b.Terms {
			entries = append(entries, conic.Entry{Row: row, Col: t.Index, Value: -t.Coef})
		}
		return entries
	}
	p.singles, p.q, p.b = append(p.singles, single{b.part, int(column), int(row)}), append(p.q, constant), append(p.b, 0)
	for _, t := range b.Terms {
		entries = append(entries, conic.Entry{Row: t.Index, Col: column, Value: t.Coef})
	}
	return append(entries, conic.Entry{Row: row, Col: column, Value: -1})
}

// components returns the diagonal blocks that b falls into under a
// permutation. Atoms with one nonzero become unit atoms, and unused ones go.
func components(b *conic.Block) []*block {
	// An atom stands for its first row, times a factor if it has no other.
	atoms := b.Order + b.Atoms.Cols()
	first, factor, long := make([]int32, atoms), make([]float64, atoms), make([]bool, atoms)
	for i := range b.Order {
		first[i], factor[i] = int32(i), 1
	}
	for j := range b.Atoms.Cols() {
		rows, values := b.Atoms.Column(j)
		switch atom := b.Order + j; {
		case len(rows) == 1:
			first[atom], factor[atom] = rows[0], values[0]
		case slices.ContainsFunc(values, func(v float64) bool { return v != 0 }):
			first[atom], factor[atom] = rows[0], 1
		}
	}
	eachTerm := func(visit func(t conic.Term, constant bool)) {
		for kind, terms := range [][]conic.Term{b.Const, b.Terms} {
			for _, t := range terms {
				if t.Coef *= factor[t.A] * factor[t.B]; t.Coef != 0 {
					visit(t, kind == 0)
				}
			}
		}
	}

	sets := disjoint.New(b.Order)
	eachTerm(func(t conic.Term, _ bool) {
		sets.Join(first[t.A], first[t.B])
		for _, atom := range [2]int32{t.A, t.B} {
			if int(atom) >= b.Order && !long[atom] {
				rows, _ := b.Atoms.Column(int(atom) - b.Order)
				long[atom] = len(rows) > 1
				for _, i := range rows {
					sets.Join(i, rows[0])
				}
			}
		}
	})

	var parts []*block
	owner, local := make([]*block, b.Order), make([]int32, atoms)
	for i := range int32(b.Order) {
		root := sets.Find(i)
		if owner[root] == nil {
			owner[root] = &block{}
			parts = append(parts, owner[root])
		}
		in := owner[root]
		owner[i], local[i] = in, int32(in.Order)
		in.indices, in.Order = append(in.indices, i), in.Order+1
	}
	var renumbered []int32
	for atom := b.Order; atom < atoms; atom++ {
		if !long[atom] {
			local[atom] = local[first[atom]]
			continue
		}
		in := owner[first[atom]]
		rows, values := b.Atoms.Column(atom - b.Order)
		renumbered = renumbered[:0]
		for _, i := range rows {
			renumbered = append(renumbered, local[i])
		}
		local[atom] = int32(in.Order + in.Atoms.Cols())
		in.Atoms.Rows = in.Order
		in.Atoms.Append(renumbered, values)
	}
	if len(parts) == 1 {
		parts[0].Terms = make([]conic.Term, 0, len(b.Terms))
	}
	eachTerm(func(t conic.Term, constant bool) {
		in := owner[first[t.A]]
		t.A, t.B = min(local[t.A], local[t.B]), max(local[t.A], local[t.B])
		if constant {
			in.Const = append(in.Const, t)
		} else {
			in.Terms = append(in.Terms, t)
		}
	})
	return parts
}
