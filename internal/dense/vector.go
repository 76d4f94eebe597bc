package dense

import "math"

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

// MaxNorm returns the largest absolute value in x, or NaN if it holds one.
// It is gonum's floats.Norm without a call to math.Max for each entry.
func MaxNorm(x []float64) float64 {
	norm := 0.0
	for _, v := range x {
		if v = math.Abs(v); !(v <= norm) {
			if norm = v; math.IsNaN(v) {
				break
			}
		}
	}
	return norm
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
