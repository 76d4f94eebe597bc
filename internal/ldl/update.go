package ldl

import "github.com/reins/reins/internal/dense"

const (
	// scatterColumns is the most columns of an update that are formed before they are scattered.
	scatterColumns = 192
	// smallUpdate is the number of multiply-adds below which loops beat a matrix product.
	smallUpdate = 128
)

// applyUpdates applies updates to some columns of their target.
func (f *Factor) applyUpdates(w *workspace, target *panel, updates, columns span) {
	if updates.len() == 0 {
		return
	}
	s := f.s
	targetIndices := s.indicesOf(target)
	locate(w.place, targetIndices[:target.width], 0)
	locate(w.place, targetIndices[columns.lo:columns.hi], columns.lo)
	for _, u := range s.updates[updates.lo:updates.hi] {
		source := &s.panels[u.source]
		indices := s.indicesOf(source)
		from := span{u.columns.lo, source.height}
		if columns.lo > 0 {
			from.lo = max(from.lo, int32(s.search(indices, targetIndices[columns.lo])))
		}
		if columns.hi < target.height {
			from.hi = int32(s.search(indices, targetIndices[columns.hi]))
		}
		rows := span{u.columns.lo, min(u.columns.hi, from.hi)}
		switch {
		case from.lo >= from.hi:
		case source.width*int32(rows.len()) <= 2 || int(source.width)*rows.len()*from.len() < smallUpdate:
			f.updateByLoops(w, target, source, rows, from)
		default:
			f.updateByProduct(w, target, source, rows, from)
		}
	}
}

// updateByLoops subtracts the source's contribution at the given rows and
// columns, both counted among the source's columns.
func (f *Factor) updateByLoops(w *workspace, target, source *panel, rows, columns span) {
	indices, h := f.s.indicesOf(source), int(source.height)
	places := w.places[:len(indices)]
	for c := columns.lo; c < columns.hi; c++ {
		places[c] = w.place[indices[c]]
	}
	for j := rows.lo; j < rows.hi; j++ {
		dst := f.values[target.values+int(w.place[indices[j]])*int(target.height):]
		lo := max(j, columns.lo)
		a, k := f.values[source.values:], 0
		for ; k+1 < int(source.width); a, k = a[2*h:], k+2 {
			b := a[h:]
			addTwoColumns(dst, places[lo:columns.hi], a[lo:], b[lo:], a[k]*a[j], b[k+1]*b[j])
		}
		if k < int(source.width) {
			addColumn(dst, places[lo:columns.hi], a[lo:], a[k]*a[j])
		}
	}
}

// updateByProduct is updateByLoops for updates large enough for a matrix product.
func (f *Factor) updateByProduct(w *workspace, target, source *panel, rows, columns span) {
	indices := f.s.indicesOf(source)
	depth := span{0, source.width}
	scaled := f.scale(w, source, depth, rows)
	toRows, rowsTogether := w.placeOf(indices, rows)
	toColumns, columnsTogether := w.placeOf(indices, columns)
	if rowsTogether && columnsTogether {
		b, c := f.part(source, depth, columns), f.part(target, toRows, toColumns)
		subtract(&scaled, &b, 1, &c, int(columns.lo-rows.lo))
		return
	}
	for lo := columns.lo; lo < columns.hi; lo += scatterColumns {
		some := span{lo, min(lo+scatterColumns, columns.hi)}
		scaled.Cols = int(min(rows.hi, some.hi) - rows.lo)
		b, block := f.part(source, depth, some), dense.Shaped(w.block, scaled.Cols, some.len())
		shift := int(lo - rows.lo)
		subtract(&scaled, &b, 0, &block, shift)
		f.scatter(w, target, indices[rows.lo:][:block.Rows], indices[some.lo:some.hi], shift)
	}
}

// placeOf returns the target's columns from the first to the last of some
// source columns, and whether they have no others between them.
func (w *workspace) placeOf(indices []int32, columns span) (places span, together bool) {
	places = span{w.place[indices[columns.lo]], w.place[indices[columns.hi-1]] + 1}
	return places, places.len() == columns.len()
}

// scatter adds each entry (i, j) of the workspace's block with j+shift ≥ i to the target.
func (f *Factor) scatter(w *workspace, target *panel, rows, columns []int32, shift int) {
	places, breaks := w.places[:len(columns)], w.breaks[:0]
	for j, i := range columns {
		places[j] = w.place[i]
		if j > 0 && places[j] != places[j-1]+1 {
			breaks = append(breaks, int32(j))
		}
	}
	breaks = append(breaks, int32(len(columns)))
	longRuns := len(columns) >= 2*shortVector*len(breaks)
	for i, index := range rows {
		dst, src := f.values[target.values+int(w.place[index])*int(target.height):], w.block[i*len(columns):]
		lo := max(0, i-shift)
		if !longRuns {
			addColumn(dst, places[lo:], src[lo:], 1)
			continue
		}
		for _, hi := range breaks {
			if lo < int(hi) {
				add(dst[places[lo]:], src[lo:hi])
				lo = int(hi)
			}
		}
	}
}

// subtract sets c = beta·c - a'b on the entries (i, j) with j+shift ≥ i. It may overwrite the others.
func subtract(a, b *dense.Matrix, beta float64, c *dense.Matrix, shift int) {
	switch {
	case c.Rows <= shift+leafRows:
		dense.Gemm(dense.Trans, dense.NoTrans, -1, *a, *b, beta, *c)
	case shift == 0:
		dense.GemmUpper(dense.Trans, dense.NoTrans, -1, *a, *b, beta, *c)
	default:
		dense.Gemm(dense.Trans, dense.NoTrans, -1, a.Slice(0, a.Rows, 0, shift), *b, beta, c.Slice(0, shift, 0, c.Cols))
		dense.GemmUpper(dense.Trans, dense.NoTrans, -1, a.Slice(0, a.Rows, shift, a.Cols), *b, beta, c.Slice(shift, c.Rows, 0, c.Cols))
	}
}
