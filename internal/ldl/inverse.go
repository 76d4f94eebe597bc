package ldl

import "github.com/reins/reins/internal/dense"

// inverseRows is the most rows of narrow panels in one block of the inverse.
const inverseRows = 48

// Inverse sets dst to A⁻¹, with both triangles.
//
// It uses Takahashi's recurrence L'A⁻¹ = D⁻¹L⁻¹, whose right side is zero above
// the diagonal: each row of the inverse is a combination of later rows. A column
// of L then costs in proportion to the number of later ranks, which is small
// where L is densest. Until the end, the columns of dst are in the order of rank.
func (f *Factor) Inverse(dst dense.Matrix) {
	s, m := f.s, f.multi()
	m.x = dst
	for hi := int32(len(s.panels)); hi > 0 && !f.on.Stopped(); hi = m.block.lo {
		m.block = s.blockBefore(hi)
		f.spread(dst.Cols-int(s.ranksOf(m.block).hi), stripColumns, m.jobs.extend)
		m.invertBlock()
	}
	f.spread(dst.Rows, inverseRows, m.jobs.unpermute)
	m.x = dense.Matrix{}
}

// blockBefore returns one wide panel or several narrow ones, ending at hi.
func (s *Symbolic) blockBefore(hi int32) span {
	block := span{hi - 1, hi}
	if s.panels[block.lo].wide() {
		return block
	}
	for block.lo > 0 && !s.panels[block.lo-1].wide() && s.ranksOf(span{block.lo - 1, hi}).len() <= inverseRows {
		block.lo--
	}
	return block
}

func (s *Symbolic) ranksOf(panels span) span {
	last := &s.panels[panels.hi-1]
	return span{s.panels[panels.lo].first, last.first + last.width}
}

// extendInverse computes the block's rows in one strip of later columns, and their mirror image.
func (m *multiSolver) extendInverse(worker, strip int) {
	s := m.f.s
	ranks := s.ranksOf(m.block)
	lo := int(ranks.hi) + strip*stripColumns
	hi := min(lo+stripColumns, m.x.Cols)
	x := m.x.Slice(0, m.x.Rows, lo, hi)
	indices := s.order[ranks.lo:ranks.hi]
	for _, i := range indices {
		clear(x.Row(int(i)))
	}
	m.backwardBlock(worker, x)
	rows := m.gather(worker, indices, x)
	mirror := dense.Shaped(m.transposed[worker], rows.Cols, rows.Rows)
	dense.Transpose(mirror, rows)
	releaseRows(s.order[lo:hi], mirror, m.x.Slice(0, m.x.Rows, int(ranks.lo), int(ranks.hi)))
}

func (m *multiSolver) backwardBlock(worker int, x dense.Matrix) {
	for t := m.block.hi - 1; t >= m.block.lo; t-- {
		m.backward(worker, &m.f.s.panels[t], &x)
	}
}

// invertBlock computes the block's rows in its own columns.
func (m *multiSolver) invertBlock() {
	s := m.f.s
	ranks := s.ranksOf(m.block)
	indices := s.order[ranks.lo:ranks.hi]
	y := dense.Shaped(m.transposed[0], len(indices), len(indices))
	y.Zero()
	for k := range indices {
		y.Set(k, k, 1)
	}
	for t := m.block.lo; t < m.block.hi; t++ {
		p := &s.panels[t]
		if p.wide() {
			dense.SolveLeft(dense.NoTrans, m.f.triangle(p), y)
			m.f.scaleRows(p, y)
			continue
		}
		for k := range int(p.width) {
			from := y.Row(int(p.first-ranks.lo) + k)
			for j, i := range s.indicesOf(p)[k+1:] {
				if s.rank[i] >= ranks.hi {
					break
				}
				dense.Axpy(m.f.values[p.values+k*int(p.height+1)+1+j], from, y.Row(int(s.rank[i]-ranks.lo)))
			}
		}
	}
	for k, i := range indices {
		dense.Scale(m.f.reciprocal[i], y.Row(k))
	}
	x := m.x.Slice(0, m.x.Rows, int(ranks.lo), int(ranks.hi))
	releaseRows(indices, y, x)
	m.backwardBlock(0, x)
	y = m.gather(0, indices, x)
	dense.Mirror(y)
	releaseRows(indices, y, x)
}

// unpermuteRows puts the columns of some rows in the order of index.
func (m *multiSolver) unpermuteRows(worker, part int) {
	if m.f.on.Stopped() {
		return
	}
	rank := m.f.s.rank
	byRank := m.strips[worker][:len(rank)]
	for i := part * inverseRows; i < min((part+1)*inverseRows, m.x.Rows); i++ {
		row := m.x.Row(i)[:len(rank)]
		copy(byRank, row)
		for j, r := range rank {
			row[j] = byRank[r]
		}
	}
}
