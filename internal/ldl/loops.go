package ldl

// The inner loops on panels too small for the dense kernels. Those that are
// not inlined keep their operands in registers, which they would not within their callers.

// addColumn adds scale·column to x at the indices.
//
//go:noinline
func addColumn(x []float64, indices []int32, column []float64, scale float64) {
	column = column[:len(indices)]
	for j, i := range indices {
		x[i] += scale * column[j]
	}
}

//go:noinline
func addTwoColumns(x []float64, indices []int32, a, b []float64, scaleA, scaleB float64) {
	a, b = a[:len(indices)], b[:len(indices)]
	for j, i := range indices {
		x[i] += scaleA*a[j] + scaleB*b[j]
	}
}

// dotColumn returns the product of a column with x at the indices. It ends
// with the first, whose entry of x is the last to become known.
//
//go:noinline
func dotColumn(x []float64, indices []int32, column []float64) float64 {
	column = column[:len(indices)]
	var even, odd float64
	j := len(indices) - 1
	for ; j > 0; j -= 2 {
		even += column[j] * x[indices[j]]
		odd += column[j-1] * x[indices[j-1]]
	}
	if j == 0 {
		even += column[0] * x[indices[0]]
	}
	return even + odd
}

// fourRows returns four rows of n values.
func fourRows(rows []float64, stride, n int) (a, b, c, d []float64) {
	return rows[:n], rows[stride:][:n], rows[2*stride:][:n], rows[3*stride:][:n]
}

// forwardFour substitutes through four rows of a panel, given from the first one's diagonal on.
func forwardFour(x []float64, indices []int32, rows []float64, stride int) {
	a, b, c, d := fourRows(rows, stride, len(indices))
	x3, x2, x1, x0 := x[indices[3]], x[indices[2]], x[indices[1]], x[indices[0]]
	x1 += a[1] * x0
	x2 = x2 + a[2]*x0 + b[2]*x1
	x3 = x3 + a[3]*x0 + b[3]*x1 + c[3]*x2
	x[indices[1]], x[indices[2]], x[indices[3]] = x1, x2, x3
	for j := 4; j < len(indices); j++ {
		x[indices[j]] += (a[j]*x0 + b[j]*x1) + (c[j]*x2 + d[j]*x3)
	}
}

// backwardFour is the transpose of forwardFour.
func backwardFour(x []float64, indices []int32, rows []float64, stride int) {
	a, b, c, d := fourRows(rows, stride, len(indices))
	x3, x2, x1, x0 := x[indices[3]], x[indices[2]], x[indices[1]], x[indices[0]]
	for j := len(indices) - 1; j >= 4; j-- {
		xj := x[indices[j]]
		x0, x1, x2, x3 = x0+a[j]*xj, x1+b[j]*xj, x2+c[j]*xj, x3+d[j]*xj
	}
	x2 += c[3] * x3
	x1 = x1 + b[3]*x3 + b[2]*x2
	x0 = x0 + a[3]*x3 + a[2]*x2 + a[1]*x1
	x[indices[0]], x[indices[1]], x[indices[2]], x[indices[3]] = x0, x1, x2, x3
}

// applyProducts does the multiply-adds. The diagonal that they read holds negated pivots.
//
//go:noinline
func applyProducts(values []float64, products []product) {
	for k := range products {
		p := &products[k]
		values[p.target] += values[p.left] * values[p.pivot] * values[p.right]
	}
}
