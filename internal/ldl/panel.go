package ldl

import (
	"math"

	"github.com/reins/reins/internal/dense"
)

const (
	// leafRows is the largest triangle that is factored by loops.
	leafRows = 8
	// leafCost is the most multiply-adds for which loops also do the rest of a panel.
	leafCost = 144
)

// factorPanel factors the first columns of a panel that has all its updates.
// They include its triangle.
func (f *Factor) factorPanel(w *workspace, p *panel, columns int32) {
	if p.width <= leafRows && p.width*(p.width+1)/2*(columns-p.width) <= leafCost {
		f.factorLeaf(p, span{0, p.width}, int(columns))
		return
	}
	f.factorTriangle(w, p, span{0, p.width})
	f.solveColumns(p, span{0, p.width}, span{p.width, columns})
}

// factorTriangle factors a square on the panel's diagonal that has all updates from earlier rows.
func (f *Factor) factorTriangle(w *workspace, p *panel, rows span) {
	if rows.len() <= leafRows {
		f.factorLeaf(p, rows, int(rows.hi))
		return
	}
	mid := rows.lo + ceilDiv(rows.hi-rows.lo, 2*leafRows)*leafRows
	head, tail := span{rows.lo, mid}, span{mid, rows.hi}
	f.factorTriangle(w, p, head)
	f.solveColumns(p, head, tail)
	scaled := f.scale(w, p, head, tail)
	dense.Transpose(f.part(p, tail, head), scaled)
	dense.GemmUpper(dense.Trans, dense.NoTrans, -1, scaled, f.part(p, head, tail), 1, f.part(p, tail, tail))
	f.factorTriangle(w, p, tail)
}

// solveColumns finishes some columns to the right of the factored triangle on those rows.
func (f *Factor) solveColumns(p *panel, rows, columns span) {
	dense.SolveLeft(dense.NoTrans, f.part(p, rows, rows), f.part(p, rows, columns))
}

// factorLeaf factors a few rows of a panel, from the diagonal up to column end.
func (f *Factor) factorLeaf(p *panel, rows span, end int) {
	a, indices, h := f.values[p.values:], f.s.indicesOf(p), int(p.height)
	for k := int(rows.lo); k < int(rows.hi); k++ {
		row := a[k*h+k : k*h+end]
		scale := f.takePivot(indices[k], &row[0])
		for j := 1; j < int(rows.hi)-k; j++ {
			at := (k+j)*h + k
			a[at] = -row[j]
			src, multiplier := row[j:], row[j]*scale
			dst := a[at+j:][:len(src)]
			for c, v := range src {
				dst[c] += multiplier * v
			}
		}
		for j := 1; j < len(row); j++ {
			row[j] *= scale
		}
	}
}

// factorColumn factors a panel of one row.
func (f *Factor) factorColumn(p *panel) {
	row := f.values[p.values : p.values+int(p.height)]
	scale := f.takePivot(f.s.order[p.first], &row[0])
	if row = row[1:]; len(row) >= 2*shortVector {
		dense.Scale(scale, row)
		return
	}
	for j := range row {
		row[j] *= scale
	}
}

// takePivot turns the diagonal entry of index i into its negated pivot, and
// returns the reciprocal of that.
func (f *Factor) takePivot(i int32, entry *float64) float64 {
	pivot := *entry
	if size := pivot * f.s.sign[i]; !(size > f.floor[i] && size <= math.MaxFloat64) {
		f.badPivots.Add(1)
		pivot = f.s.sign[i] * f.replacement[i]
	}
	reciprocal := 1 / pivot
	*entry, f.reciprocal[i] = -pivot, reciprocal
	return -reciprocal
}

// part returns a view of some rows and columns of a panel.
func (f *Factor) part(p *panel, rows, columns span) dense.Matrix {
	h := int(p.height)
	return dense.Matrix{Rows: rows.len(), Cols: columns.len(), Stride: h, Data: f.values[p.values+int(rows.lo)*h+int(columns.lo):]}
}

// triangle returns the square at the panel's own indices, whose lower triangle is -LD.
func (f *Factor) triangle(p *panel) dense.Matrix {
	return f.part(p, span{0, p.width}, span{0, p.width})
}

// rectangle returns the columns to the right of the triangle.
func (f *Factor) rectangle(p *panel) dense.Matrix {
	return f.part(p, span{0, p.width}, span{p.width, p.height})
}

// scale returns a copy of part of a factored panel, with each row multiplied by its pivot.
func (f *Factor) scale(w *workspace, p *panel, rows, columns span) dense.Matrix {
	a, h, n := f.values[p.values:], int(p.height), columns.len()
	for k := int(rows.lo); k < int(rows.hi); k++ {
		pivot, src, dst := -a[k*h+k], a[k*h+int(columns.lo):][:n], w.scaled[(k-int(rows.lo))*n:][:n]
		if n >= shortVector {
			dense.Combine2(dst, pivot, src, 0, src)
			continue
		}
		for j, v := range src {
			dst[j] = pivot * v
		}
	}
	return dense.Shaped(w.scaled, rows.len(), n)
}
