package pipe

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// blockStarts returns the first row of each semidefinite cone, and then the row after the last.
func (r *request) blockStarts() []int {
	starts := []int{conic.Cones{Zero: r.Zero, Nonneg: r.Nonneg, SOC: r.SOC}.Rows()}
	for k, order := range r.PSD {
		starts = append(starts, starts[k]+order*order)
	}
	return starts
}

// problem returns the canonical form of r, in which each semidefinite cone is an LMI.
func (r *request) problem() (*conic.Problem, error) {
	cones := conic.Cones{Zero: r.Zero, Nonneg: r.Nonneg, SOC: r.SOC, Exp: r.Exp, Power: r.Power}
	starts := r.blockStarts()
	first, end := starts[0], starts[len(r.PSD)]
	if cones.Rows()+end-first != len(r.b) {
		return nil, errors.New("the cones do not cover the rows")
	}
	p := &conic.Problem{Q: r.q, B: slices.Concat(r.b[:first], r.b[end:]), Cones: cones}

	// An upper limit of infinity becomes the row 0 ≤ 1.
	unlimited := func(row int) bool { return row >= r.Zero && row < r.Zero+r.Nonneg && math.IsInf(r.b[row], 1) }
	for row := range first {
		if unlimited(row) {
			p.B[row] = 1
		}
	}

	var rows []conic.Entry
	for j := range r.a.Cols() {
		index, values := r.a.Column(j)
		for k, i := range index {
			e := conic.Entry{Row: i, Col: int32(j), Value: values[k]}
			switch row := int(i); {
			case row < first && !unlimited(row):
				rows = append(rows, e)
			case row >= end:
				e.Row -= int32(end - first)
				rows = append(rows, e)
			}
		}
	}
	p.A = conic.NewColumns(len(p.B), len(r.q), rows)
	p.LMIs = r.lmis(starts)

	cost := r.p.Entries()
	for i, e := range cost {
		if e.Row != e.Col {
			cost[i] = conic.Entry{Row: max(e.Row, e.Col), Col: min(e.Row, e.Col), Value: e.Value / 2}
		}
	}
	p.P = conic.NewColumns(len(r.q), len(r.q), cost)
	return p, nil
}

// lmis returns the symmetric parts of the semidefinite cones, which begin at the given rows.
func (r *request) lmis(starts []int) []conic.Block {
	blocks := make([]conic.Block, len(r.PSD))
	term := func(block, row, variable int, coef float64) conic.Term {
		n, cell := r.PSD[block], row-starts[block]
		return conic.Term{Index: int32(variable), A: int32(min(cell/n, cell%n)), B: int32(max(cell/n, cell%n)), Coef: coef}
	}
	for j := range r.a.Cols() {
		rows, values := r.a.Column(j)
		for k, row := range rows {
			next, _ := slices.BinarySearch(starts, int(row)+1)
			if b := next - 1; 0 <= b && b < len(blocks) {
				blocks[b].Terms = append(blocks[b].Terms, term(b, int(row), j, -values[k]))
			}
		}
	}
	for b, order := range r.PSD {
		var constant []conic.Term
		for row := starts[b]; row < starts[b+1]; row++ {
			if r.b[row] != 0 {
				constant = append(constant, term(b, row, 0, r.b[row]))
			}
		}
		merged := blocks[b].Terms[:0]
		for terms := range conic.ByIndex(blocks[b].Terms) {
			merged = append(merged, conic.Merge(terms)...)
		}
		blocks[b] = conic.Block{Order: order, Const: conic.Merge(constant), Terms: merged}
	}
	return blocks
}

// requestFor is the inverse of [request.problem], for a problem without PSD variables or factored terms.
func requestFor(p *conic.Problem) (*request, error) {
	c := p.Cones
	r := &request{Zero: c.Zero, Nonneg: c.Nonneg, SOC: c.SOC, Exp: c.Exp, Power: c.Power, q: p.Q}
	for _, block := range p.LMIs {
		r.PSD = append(r.PSD, block.Order)
	}
	starts := r.blockStarts()
	first, end := starts[0], starts[len(r.PSD)]
	if len(p.B)+end-first > math.MaxInt32 {
		return nil, errors.New("the blocks have too many entries for CVXPY")
	}
	r.b = slices.Concat(p.B[:first], make([]float64, end-first), p.B[first:])

	entries := p.A.Entries()
	for i, e := range entries {
		if int(e.Row) >= first {
			entries[i].Row += int32(end - first)
		}
	}
	for k, block := range p.LMIs {
		cells := func(t conic.Term) [2]int32 {
			start, n := int32(starts[k]), int32(block.Order)
			return [2]int32{start + t.A*n + t.B, start + t.B*n + t.A}
		}
		for _, t := range block.Const {
			for _, row := range cells(t) {
				r.b[row] += t.Coef / 2
			}
		}
		for _, t := range block.Terms {
			for _, row := range cells(t) {
				entries = append(entries, conic.Entry{Row: row, Col: t.Index, Value: -t.Coef / 2})
			}
		}
	}
	r.a = conic.NewColumns(len(r.b), len(r.q), entries)

	cost := p.P.Entries()
	for _, e := range cost {
		if e.Row != e.Col {
			cost = append(cost, conic.Entry{Row: e.Col, Col: e.Row, Value: e.Value})
		}
	}
	r.p = conic.NewColumns(len(r.q), len(r.q), cost)
	return r, nil
}

// joinMultipliers returns the multipliers of r's rows, or nil if s has none.
func (r *request) joinMultipliers(s *conic.Solution) []float64 {
	starts := r.blockStarts()
	first, end := starts[0], starts[len(r.PSD)]
	if len(s.Y) != len(r.b)-(end-first) || len(s.Z) != len(r.PSD) {
		return nil
	}
	y := slices.Concat(s.Y[:first], make([]float64, end-first), s.Y[first:])
	for k, order := range r.PSD {
		mat.NewDense(order, order, y[starts[k]:starts[k+1]]).Copy(s.Z[k])
	}
	return y
}

// splitMultipliers is the inverse of [request.joinMultipliers].
func (r *request) splitMultipliers(y []float64, s *conic.Solution) {
	if len(y) != len(r.b) {
		return
	}
	starts := r.blockStarts()
	s.Y = slices.Concat(y[:starts[0]], y[starts[len(r.PSD)]:])
	for k, order := range r.PSD {
		cells := y[starts[k]:starts[k+1]]
		dense.Symmetrize(dense.Shaped(cells, order, order))
		s.Z = append(s.Z, mat.NewSymDense(order, cells))
	}
}
