package dense

import (
	"math"
	"unsafe"
)

// This file defines what each kernel computes, and is what runs where there is no assembly.

func productPortable(p *product) {
	if p.stair != 0 {
		diagonal := (p.cols - 1) / side * side
		for i := range p.rows {
			for j := range min(p.cols, diagonal+i+1) {
				p.entry(i, j)
			}
		}
		return
	}
	rows, cols := p.rows&^1, p.cols&^3
	for i := 0; i < rows; i += 2 {
		for j := 0; j < cols; j += 4 {
			p.tile(i, j)
		}
	}
	for i := range p.rows {
		j := 0
		if i < rows {
			j = cols
		}
		for ; j < p.cols; j++ {
			p.entry(i, j)
		}
	}
}

// tile computes two rows by four columns, which is what sixteen registers hold.
func (p *product) tile(i, j int) {
	var s00, s01, s02, s03, s10, s11, s12, s13 float64
	a0, a1, b := p.a.from(i, 0), p.a.from(i+1, 0), p.b.from(0, j)
	for k := range p.depth {
		row := (*[4]float64)(unsafe.Pointer(b.at(k, 0)))
		x, y := *a0.at(0, k), *a1.at(0, k)
		s00, s10 = s00+x*row[0], s10+y*row[0]
		s01, s11 = s01+x*row[1], s11+y*row[1]
		s02, s12 = s02+x*row[2], s12+y*row[2]
		s03, s13 = s03+x*row[3], s13+y*row[3]
	}
	for k, sum := range [...]float64{s00, s01, s02, s03, s10, s11, s12, s13} {
		blend(p.c.at(i+k/4, j+k%4), p.beta, p.alpha*sum)
	}
}

func (p *product) entry(i, j int) {
	sum := 0.0
	for k := range p.depth {
		sum += *p.a.at(i, k) * *p.b.at(k, j)
	}
	blend(p.c.at(i, j), p.beta, p.alpha*sum)
}

// blend sets *dst = beta·*dst + v, without reading it when beta is zero. The
// conversion keeps the compiler from fusing differently at different call sites.
func blend(dst *float64, beta, v float64) {
	if beta != 0 {
		v = float64(v) + float64(beta**dst)
	}
	*dst = v
}

func substitutePortable(s *substitution) {
	for top := 0; top < s.rows; top += side {
		rows := min(side, s.rows-top)
		if top > 0 {
			productPortable(&product{
				a: s.l.from(top, 0), b: s.x, c: s.x.from(top, 0),
				rows: rows, cols: s.cols, depth: top, alpha: -1, beta: 1,
			})
		}
		for i := top; i < top+rows; i++ {
			row := s.x.row(i, s.cols)
			for k := top; k < i; k++ {
				combinePortable(row, -*s.l.at(i, k), s.x.row(k, s.cols), 1, row)
			}
			scalePortable(1 / *s.l.at(i, i), row)
		}
	}
}

// factorPortable overwrites the upper triangle of u with the factor U of u = U'U, or reports a
// pivot that is not positive. The assembly takes only a square at the left of a strip whose
// rows are stripWidth apart, and overwrites the rest of those rows.
func factorPortable(u view, n int) bool {
	for p := range n {
		row := u.from(p, 0)
		pivot := *row.at(0, p)
		if !(pivot > 0) {
			return false
		}
		inverse, root := 1/pivot, math.Sqrt(pivot)
		for i := p + 1; i < n; i++ {
			target, weight := u.from(i, 0), *row.at(0, i)*inverse
			for j := i; j < n; j++ {
				*target.at(0, j) -= weight * *row.at(0, j)
			}
			*row.at(0, i) /= root
		}
		*row.at(0, p) = root
	}
	return true
}

func sweepPortable(s *sweep) {
	v, w, sum := unsafe.Slice(s.v, s.cols), unsafe.Slice(s.w, s.cols), unsafe.Slice(s.sum, s.cols)
	clear(sum)
	for i, weight := range unsafe.Slice(s.weights, s.rows) {
		row, vi, wi := s.a.row(i, s.cols), v[i], w[i]
		for j := range row {
			row[j] -= vi*w[j] + wi*v[j]
			sum[j] += weight * row[j]
		}
	}
}

func addRowsPortable(s *rowSum) {
	dst := unsafe.Slice(s.dst, s.cols)
	for k, coef := range unsafe.Slice(s.coef, s.rows) {
		if s.index != nil {
			k = int(unsafe.Slice(s.index, s.rows)[k])
		}
		combinePortable(dst, s.alpha*coef, s.b.row(k, s.cols), 1, dst)
	}
}

// dotRowsPortable adds alpha·a·x to y.
func dotRowsPortable(y []float64, alpha float64, a view, x []float64) {
	for i := range y {
		y[i] += alpha * dotPortable(a.row(i, len(x)), x)
	}
}

// mirroredRowsPortable takes the last side rows of a symmetric matrix of order len(x), a
// multiple of side, left of their diagonal square. It adds to y the product of x with them and their mirror image.
func mirroredRowsPortable(y []float64, rows view, x []float64) {
	n := len(x) - side
	dotRowsPortable(y[n:], 1, rows, x[:n])
	for i, weight := range x[n:] {
		combinePortable(y[:n], weight, rows.row(i, n), 1, y[:n])
	}
}

func dotPortable(x, y []float64) float64 {
	var s0, s1, s2, s3 float64
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
	}
	for i, v := range x {
		s0 += v * y[i]
	}
	return (s0 + s1) + (s2 + s3)
}

func combinePortable(dst []float64, alpha float64, x []float64, beta float64, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	for i := range dst {
		dst[i] = alpha*x[i] + beta*y[i]
	}
}

func scalePortable(alpha float64, x []float64) {
	for i := range x {
		x[i] *= alpha
	}
}

func tanhPortable(dst, src []float64) {
	for i, v := range src {
		dst[i] = math.Tanh(v)
	}
}

// copyBlockPortable copies src to dst, which has contiguous rows.
func copyBlockPortable(dst, src view, rows, cols int) {
	for i := range rows {
		for j := range cols {
			*dst.at(i, j) = *src.at(i, j)
		}
	}
}

// swapPortable exchanges a(i, j) with a(j, i) over the part of the span with j <= i.
func swapPortable(a view, s span) {
	for i := s.top; i < s.bottom; i++ {
		for j := s.left; j < min(s.right, i); j++ {
			below, above := a.at(i, j), a.at(j, i)
			*below, *above = *above, *below
		}
	}
}

// averagePortable sets dst = beta·dst + weight·(a+a') over the part of the span with j <= i and its mirror image.
func averagePortable(dst view, beta, weight float64, a view, s span) {
	for i := s.top; i < s.bottom; i++ {
		for j := s.left; j < min(s.right, i+1); j++ {
			v := weight * (*a.at(i, j) + *a.at(j, i))
			blend(dst.at(i, j), beta, v)
			if j < i {
				blend(dst.at(j, i), beta, v)
			}
		}
	}
}
