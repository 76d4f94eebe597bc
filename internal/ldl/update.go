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
	indices, place := f.s.indicesOf(source), w.place
	h := int(source.height)
	for j := rows.lo; j < rows.hi; j++ {
		dst := f.values[target.values+int(place[indices[j]])*int(target.height):]
		lo := max(j, columns.lo)
		at := indices[lo:columns.hi]
		k := 0
		for ; k+1 < int(source.width); k += 2 {
			a, b := f.values[source.values+k*h:], f.values[source.values+(k+1)*h:]
			ca, cb := a[k]*a[j], b[k+1]*b[j]
			a, b = a[lo:][:len(at)], b[lo:][:len(at)]
			for c, i := range at {
				dst[place[i]] -= ca*a[c] + cb*b[c]
			}
		}
		if k < int(source.width) {
			a := f.values[source.values+k*h:]
			ca := a[k] * a[j]
			a = a[lo:][:len(at)]
			for c, i := range at {
				dst[place[i]] -= ca * a[c]
			}
		}
	}
}

// updateByProduct is updateByLoops for updates large enough for a matrix product.
func (f *Factor) updateByProduct(w *workspace, target, source *panel, rows, columns span) {
	indices := f.s.indicesOf(source)
	a, c := f.matrix(source), f.matrix(target)
	scaled := w.scale(a, span{0, source.width}, rows)
	toRows, rowsTogether := w.placeOf(indices, rows)
	toColumns, columnsTogether := w.placeOf(indices, columns)
	if rowsTogether && columnsTogether {
		subtract(scaled, a.Slice(0, a.Rows, int(columns.lo), int(columns.hi)),
			1, c.Slice(toRows, toRows+rows.len(), toColumns, toColumns+columns.len()), int(columns.lo-rows.lo))
		return
	}
	for lo := int(columns.lo); lo < int(columns.hi); lo += scatterColumns {
		hi := min(lo+scatterColumns, int(columns.hi))
		m := min(int(rows.hi), hi) - int(rows.lo)
		block := view(w.block, m, hi-lo)
		shift := lo - int(rows.lo)
		subtract(scaled.Slice(0, scaled.Rows, 0, m), a.Slice(0, a.Rows, lo, hi), 0, block, shift)
		w.scatter(c, block, indices[rows.lo:], indices[lo:hi], shift)
	}
}

// placeOf returns the target's column for the first of some source columns, and
// whether the others follow it without gaps.
func (w *workspace) placeOf(indices []int32, columns span) (first int, together bool) {
	first = int(w.place[indices[columns.lo]])
	return first, int(w.place[indices[columns.hi-1]]) == first+columns.len()-1
}

// scatter adds each entry (i, j) of block with j+shift ≥ i to the target.
func (w *workspace) scatter(target, block dense.Matrix, rows, columns []int32, shift int) {
	places, breaks := w.places[:len(columns)], w.breaks[:0]
	for j, i := range columns {
		places[j] = w.place[i]
		if j > 0 && places[j] != places[j-1]+1 {
			breaks = append(breaks, int32(j))
		}
	}
	breaks = append(breaks, int32(len(columns)))
	longRuns := len(columns) >= shortVector*len(breaks)
	for i := range block.Rows {
		dst, src := target.Row(int(w.place[rows[i]])), block.Row(i)
		lo := max(0, i-shift)
		if !longRuns {
			at := places[lo:]
			for j, v := range src[lo:][:len(at)] {
				dst[at[j]] += v
			}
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

// scale returns a copy of part of a factored panel, with each row multiplied by its pivot.
func (w *workspace) scale(a dense.Matrix, rows, columns span) dense.Matrix {
	scaled := view(w.scaled, rows.len(), columns.len())
	for k := range scaled.Rows {
		row := a.Row(int(rows.lo) + k)
		pivot, src, dst := row[int(rows.lo)+k], row[columns.lo:columns.hi], scaled.Row(k)
		if len(src) >= shortVector {
			dense.Combine2(dst, pivot, src, 0, src)
			continue
		}
		for j, v := range src {
			dst[j] = pivot * v
		}
	}
	return scaled
}

// subtract sets c = beta·c - a'b on the entries (i, j) with j+shift ≥ i. It may overwrite the others.
func subtract(a, b dense.Matrix, beta float64, c dense.Matrix, shift int) {
	const strip = 48
	lo := 0
	for ; lo+shift+strip+strip/2 < c.Rows; lo += strip {
		m := lo + shift + strip
		dense.Gemm(dense.Trans, dense.NoTrans, -1, a.Slice(0, a.Rows, 0, m), b.Slice(0, b.Rows, lo, lo+strip), beta, c.Slice(0, m, lo, lo+strip))
	}
	dense.Gemm(dense.Trans, dense.NoTrans, -1, a, b.Slice(0, b.Rows, lo, b.Cols), beta, c.Slice(0, c.Rows, lo, c.Cols))
}
