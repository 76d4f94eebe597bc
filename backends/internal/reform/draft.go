package reform

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

// side is the primal or the dual side of a problem; see the package comment.
type side int

const (
	primal side = iota
	dual
)

func (s side) other() side { return 1 - s }

// sign is that of the objective's constant, and of A, as the side sees them.
func (s side) sign() float64 { return float64(1 - 2*s) }

func (s side) blocks(p *conic.Problem) []conic.Block { return [...][]conic.Block{p.LMIs, p.PSD}[s] }

func (s side) cost(p *conic.Problem) []float64 { return [...][]float64{p.Q, p.B}[s] }

// couplings returns M up to its sign, with a column for each of the side's unknowns.
func (s side) couplings(p *conic.Problem) conic.Columns {
	switch {
	case len(p.A.Value) == 0:
		return conic.Columns{Start: make([]int32, len(s.cost(p))+1)}
	case s == dual:
		return p.A.Transpose()
	}
	return p.A
}

// dropped is the place of an unknown that a draft leaves out.
const dropped = -1

// draft is a problem being rewritten. Until finish, the source's unknowns keep
// their numbers and new ones follow them.
type draft struct {
	source   *conic.Problem
	constant float64
	a        []conic.Entry
	cost     [2][]float64
	blocks   [2][]conic.Block
	place    [2][]int32 // of each unknown in the finished problem, or dropped
}

// newDraft starts from p without its blocks.
func newDraft(p *conic.Problem) *draft {
	return &draft{
		source: p, constant: p.Constant, a: p.A.Entries(),
		cost:  [2][]float64{slices.Clone(p.Q), slices.Clone(p.B)},
		place: [2][]int32{make([]int32, len(p.Q)), make([]int32, len(p.B))},
	}
}

// addUnknown returns the number of a new free unknown.
func (d *draft) addUnknown(s side, cost float64) int32 {
	d.cost[s], d.place[s] = append(d.cost[s], cost), append(d.place[s], 0)
	return int32(len(d.cost[s]) - 1)
}

// couple adds an entry to M, for an unknown of side s and one of the other side.
func (d *draft) couple(s side, own, other int32, value float64) {
	if s == primal {
		d.a = append(d.a, conic.Entry{Row: other, Col: own, Value: value})
	} else {
		d.a = append(d.a, conic.Entry{Row: own, Col: other, Value: -value})
	}
}

// finish numbers the unknowns, with new equalities after the old ones, and
// returns the problem.
func (d *draft) finish() *conic.Problem {
	source := d.source
	p := &conic.Problem{Constant: d.constant, Cones: source.Cones, Maximize: source.Maximize}
	p.Q = d.number(primal, 0, len(d.cost[primal]), nil)
	p.B = d.number(dual, 0, source.Cones.Zero, nil)
	p.B = d.number(dual, len(source.B), len(d.cost[dual]), p.B)
	p.Cones.Zero = len(p.B)
	p.B = d.number(dual, source.Cones.Zero, len(source.B), p.B)

	if len(d.a) > 0 && len(p.Q) > 0 {
		p.A = conic.NewColumns(len(p.B), len(p.Q), renumberEntries(d.a, d.place[dual], d.place[primal]))
	}
	if len(source.P.Value) > 0 {
		p.P = conic.NewColumns(len(p.Q), len(p.Q), renumberEntries(source.P.Entries(), d.place[primal], d.place[primal]))
	}
	for s, blocks := range d.blocks {
		for k := range blocks {
			blocks[k].Terms = renumberTerms(blocks[k].Terms, d.place[s])
		}
	}
	p.LMIs, p.PSD = d.blocks[primal], d.blocks[dual]
	d.a = nil
	return p
}

// number appends the costs of the unknowns in [from, to) that are not dropped.
func (d *draft) number(s side, from, to int, cost []float64) []float64 {
	for i := from; i < to; i++ {
		if d.place[s][i] != dropped {
			d.place[s][i] = int32(len(cost))
			cost = append(cost, d.cost[s][i])
		}
	}
	return cost
}

func renumberEntries(entries []conic.Entry, rows, cols []int32) []conic.Entry {
	kept := entries[:0]
	for _, e := range entries {
		if rows[e.Row] != dropped && cols[e.Col] != dropped {
			kept = append(kept, conic.Entry{Row: rows[e.Row], Col: cols[e.Col], Value: e.Value})
		}
	}
	return kept
}

// renumberTerms returns the terms in order under their new numbers. It copies
// them if they change, since they may be the source's.
func renumberTerms(terms []conic.Term, place []int32) []conic.Term {
	byIndex := func(s, t conic.Term) int { return cmp.Compare(s.Index, t.Index) }
	moves := func(t conic.Term) bool { return place[t.Index] != t.Index }
	if !slices.ContainsFunc(terms, moves) && slices.IsSortedFunc(terms, byIndex) {
		return terms
	}
	terms = slices.Clone(terms)
	for k := range terms {
		terms[k].Index = place[terms[k].Index]
	}
	if !slices.IsSortedFunc(terms, byIndex) {
		slices.SortStableFunc(terms, byIndex)
	}
	return terms
}

// restore returns the values of the source's unknowns, zero for those dropped.
func (d *draft) restore(s side, values []float64) []float64 {
	restored := make([]float64, len(s.cost(d.source)))
	for i := range restored {
		if at := d.place[s][i]; at != dropped {
			restored[i] = values[at]
		}
	}
	return restored
}

// point is one side's part of a solution: its unknowns, and the multipliers of
// the other side's blocks. So the primal point is x with the PSD variables.
type point struct {
	values   []float64
	matrices []matrix
}

// matrix is a multiplier, whole or partial.
type matrix struct {
	whole   *mat.SymDense
	partial *conic.Partial
}

func (m matrix) complete() *mat.SymDense {
	if m.partial != nil {
		return m.partial.Complete()
	}
	return m.whole
}

// rewriting maps solutions of a rewritten problem back to its source.
type rewriting interface {
	// back returns nil for a point that it cannot use. The weight of the
	// constraints' constants is 1, or 0 for a ray.
	back(s side, from *point, weight float64) *point
}
