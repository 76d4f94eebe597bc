package dense

// Dot returns x'y.
func Dot(x, y []float64) float64 {
	require(len(x) == len(y))
	return dot(x, y)
}

// Axpy adds alpha·x to y.
func Axpy(alpha float64, x, y []float64) {
	require(len(x) == len(y))
	combine(y, alpha, x, 1, y)
}

// Scale multiplies x by alpha.
func Scale(alpha float64, x []float64) { scale(alpha, x) }

// Combine2 sets dst = alpha·x + beta·y; dst may be x or y.
func Combine2(dst []float64, alpha float64, x []float64, beta float64, y []float64) {
	require(len(x) == len(dst) && len(y) == len(dst))
	combine(dst, alpha, x, beta, y)
}

// Tanh sets dst[i] = tanh(src[i]), to within three ulps; dst may be src.
func Tanh(dst, src []float64) {
	require(len(dst) == len(src))
	tanh(dst, src)
}

func scaleOrClear(beta float64, y []float64) {
	if beta == 0 {
		clear(y)
	} else if beta != 1 {
		scale(beta, y)
	}
}

// AddRows adds Σk coef[k]·b.Row(index[k])[:len(dst)] to dst, which may be a row of b that index does not name.
func AddRows(dst []float64, index []int32, coef []float64, b Matrix) {
	v, rows, cols := b.view(NoTrans)
	require(len(dst) <= cols && len(coef) >= len(index))
	for _, i := range index {
		require(uint(i) < uint(rows))
	}
	if len(index) > 0 && len(dst) > 0 {
		addRows(dst, 1, first(index), coef[:len(index)], v)
	}
}

func addRows(dst []float64, alpha float64, index *int32, coef []float64, b view) {
	var s rowSum
	s.dst, s.cols, s.alpha = first(dst), len(dst), alpha
	s.index, s.coef, s.rows, s.b = index, first(coef), len(coef), b
	s.run()
}

// MulVec sets y = alpha·op(a)·x + beta·y. With beta zero, y is not read.
func MulVec(t Op, alpha float64, a Matrix, x []float64, beta float64, y []float64) {
	v, rows, cols := a.view(t)
	require(len(y) == rows && len(x) == cols)
	scaleOrClear(beta, y)
	switch {
	case rows == 0 || cols == 0:
	case rows*cols < parallelEntries:
		addProduct(y, alpha, t, v, x)
	default:
		p := vectorProduct{t: t, a: v, alpha: alpha, x: x, y: y, partRows: 64}
		if t == Trans {
			p.partRows = evenPart(rows, min(max(rows/2, 128), 1024), 64)
		}
		vectorMultipliers.run(ceilDiv(rows, p.partRows), p)
	}
}

// addProduct adds alpha·a·x to y, where t says whether a is a transposed view.
func addProduct(y []float64, alpha float64, t Op, a view, x []float64) {
	if t == NoTrans {
		dotRows(y, alpha, a, x)
		return
	}
	// A large matrix is read a few rows at a time, which the prefetcher can follow.
	step := len(x)
	if len(x)*a.right > parallelEntries {
		step = 8
	}
	for k := 0; k < len(x); k += step {
		addRows(y, alpha, nil, x[k:min(k+step, len(x))], a.transposed().from(k, 0))
	}
}

// A vectorProduct is addProduct in parts of y.
type vectorProduct struct {
	t        Op
	a        view
	alpha    float64
	x, y     []float64
	partRows int
}

var vectorMultipliers crew[vectorProduct, *vectorProduct]

func (p *vectorProduct) do(part int) {
	top := part * p.partRows
	addProduct(p.y[top:min(top+p.partRows, len(p.y))], p.alpha, p.t, p.a.from(top, 0), p.x)
}
