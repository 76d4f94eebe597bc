package dense

import "math"

// LeastEigenvalue returns the least eigenvalue of the full symmetric matrix a, which it
// destroys. The error is a small multiple of the rounding error in a's norm. The result
// is NaN if an entry is not finite, and +Inf for an empty matrix.
func LeastEigenvalue(a Matrix) float64 {
	v, n := a.square(NoTrans)
	if n == 0 {
		return math.Inf(1)
	}
	unit := normalize(v, n)
	if !(unit > 0) {
		return unit
	}
	if n == 2 {
		mean, gap, off := (*v.at(0, 0)+*v.at(1, 1))/2, (*v.at(0, 0)-*v.at(1, 1))/2, *v.at(1, 0)
		return unit * (mean - math.Sqrt(gap*gap+off*off))
	}
	space := borrow(4*n + 2*maxLanes)
	t := tridiagonal{diagonal: space.data[:n], off: space.data[n : 2*n]}
	t.reduce(v, space.matrix(2*n, n+maxLanes))
	least := t.leastEigenvalue()
	space.release()
	return unit * least
}

// normalize scales a if squares of its entries could leave the range of float64, and
// returns the factor that undoes that: zero for a zero matrix, NaN for one that is not finite.
func normalize(a view, n int) float64 {
	squares := 0.0
	if a.down == n {
		squares = dot(a.row(0, n*n), a.row(0, n*n))
	} else {
		for i := range n {
			squares += dot(a.row(i, n), a.row(i, n))
		}
	}
	if squares > 1e-60 && squares < 1e60 {
		return 1
	}
	largest := 0.0
	for i := range n {
		for _, v := range a.row(i, n) {
			largest = max(largest, math.Abs(v))
		}
	}
	if math.IsInf(largest, 0) {
		return math.NaN()
	}
	for i := range n {
		for j := range n {
			*a.at(i, j) /= largest
		}
	}
	return largest
}

// negligibleSquare is far below the rounding error of a normalized matrix, and far above underflow.
const negligibleSquare = 1e-150

// reduce makes t similar to the symmetric matrix a by Householder reflections, from the last
// row up. Updating both triangles doubles the arithmetic but keeps every loop a whole strip.
// The two rows of work are each a vector longer than a row of a.
func (t tridiagonal) reduce(a, work view) {
	n := len(t.diagonal)
	clear(work.row(0, 2*work.down))
	var update product
	update.a, update.b, update.c = work.transposed(), work.upsideDown(2), a
	update.depth, update.alpha, update.beta = 2, -1, 1
	for m := n - 1; m > 0; m-- {
		row := a.row(m, m+1)
		t.diagonal[m], t.off[m] = row[m], row[m-1]
		*work.at(0, m), *work.at(1, m) = 0, 0
		rest := dot(row[:m-1], row[:m-1])
		if rest < negligibleSquare {
			continue
		}
		// The reflection is I - vv'/h, and it takes a to a - vw' - wv'.
		v, w := work.row(0, m), work.row(1, m)
		norm := math.Copysign(math.Sqrt(rest+row[m-1]*row[m-1]), row[m-1])
		t.off[m] = -norm
		copy(v, row)
		v[m-1] += norm
		inverseH := 1 / (norm * v[m-1])
		clear(w)
		addRows(w, inverseH, nil, v, a)
		combine(w, -dot(v, w)*inverseH/2, v, 1, w)

		cols := min(n, (m+lanes()-1)&-lanes()) // columns past m are spent, and cost less than a mask
		for j := 0; j < cols; j += update.cols {
			update.rows, update.cols = m, min(stripWidth(), cols-j)
			update.b.origin, update.c.origin = work.at(1, j), a.at(0, j)
			update.run()
		}
	}
	t.diagonal[0], t.off[0] = *a.at(0, 0), 0
}
