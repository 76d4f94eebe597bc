package dense

import "unsafe"

// A view addresses a matrix whose shape is known from context. It is unchecked:
// the exported functions check their operands once, in Matrix.view. Transposing a
// matrix or reversing its order changes only the steps, which the kernels take as they come.
type view struct {
	origin      *float64
	down, right int // elements between rows and between columns
}

// view returns op(m) and its shape, after checking that the storage covers it.
func (m *Matrix) view(t Op) (v view, rows, cols int) {
	if !m.empty() {
		require(m.Rows|m.Cols > 0 && (m.Stride >= m.Cols || m.Rows == 1) && len(m.Data) >= (m.Rows-1)*m.Stride+m.Cols)
	}
	if t == Trans {
		return view{first(m.Data), 1, m.Stride}, m.Cols, m.Rows
	}
	return view{first(m.Data), m.Stride, 1}, m.Rows, m.Cols
}

// square is view for a matrix that must be square.
func (m *Matrix) square(t Op) (v view, n int) {
	v, n, cols := m.view(t)
	require(n == cols)
	return v, n
}

func require(shapesAgree bool) {
	if !shapesAgree {
		panic(errShape)
	}
}

func first[T any](x []T) *T { return unsafe.SliceData(x) }

// at points to entry (i, j), which must exist.
func (v view) at(i, j int) *float64 { return offset(v.origin, i*v.down+j*v.right) }

func offset(p *float64, n int) *float64 { return (*float64)(unsafe.Add(unsafe.Pointer(p), 8*n)) }

// from returns the view whose first entry is (i, j).
func (v view) from(i, j int) view { return view{v.at(i, j), v.down, v.right} }

// row returns the first n entries of row i of a view with contiguous rows.
func (v view) row(i, n int) []float64 { return unsafe.Slice(v.at(i, 0), n) }

func (v view) transposed() view { return view{v.origin, v.right, v.down} }

// upsideDown returns the first n rows in reverse order.
func (v view) upsideDown(n int) view { return view{v.at(n-1, 0), -v.down, v.right} }

// reversed reverses the rows and columns of a square, so that an upper triangle becomes a lower one.
func (v view) reversed(n int) view { return view{v.at(n-1, n-1), -v.down, -v.right} }

// copyView copies a rows×cols matrix. Each view has contiguous rows or contiguous columns.
func copyView(dst, src view, rows, cols int) {
	if dst.right != 1 {
		dst, src, rows, cols = dst.transposed(), src.transposed(), cols, rows
	}
	copyBlock(dst, src, rows, cols)
}

func ceilDiv(n, unit int) int { return (n + unit - 1) / unit }

func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }

// evenPart returns the size, a multiple of unit, that cuts n into the fewest even parts of about most or less.
func evenPart(n, most, unit int) int {
	if n <= most {
		return n
	}
	return roundUp(ceilDiv(n, ceilDiv(n, most)), unit)
}
