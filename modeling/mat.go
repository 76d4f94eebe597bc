package modeling

import (
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

// Mat is a matrix of affine expressions. The zero Mat is empty, and in sums,
// comparisons and block matrices stands for zeros of the shape that fits.
//
// A Mat has no order of its own: compare its [Mat.Entries], or make a [Sym].
type Mat struct {
	origin
	rows, cols int
	sum        *lazy[factored] // nil in the zero Mat and after a mistake
}

func matOf(o origin, f factored) Mat {
	if o.err != nil {
		return Mat{origin: o}
	}
	return Mat{o, f.rows, f.cols, ready(f)}
}

// ConstMat returns a copy of a as an expression.
func ConstMat(a mat.Matrix) Mat { return constMat(sparseOf("ConstMat", a)) }

func constMat(c *conic.Columns, err error) Mat {
	if err != nil {
		return Mat{origin: origin{err: err}}
	}
	return matOf(origin{}, factored{rows: c.Rows, cols: c.Cols(), constant: c})
}

func (x Mat) factored() factored { return x.sum.get() }

// fail returns a matrix that carries x's mistake or, if it has none, this one.
func (x Mat) fail(format string, args ...any) Mat {
	return Mat{origin: x.join(mistake(format, args...))}
}

// failVec is [Mat.fail] for a result that is a vector.
func (x Mat) failVec(format string, args ...any) Vec {
	return Vec{origin: x.origin}.fail(format, args...)
}

func (x Mat) transform(left, right *conic.Columns) Mat {
	return matOf(x.origin, x.factored().transform(left, right))
}

// Err returns the first mistake made in building x.
func (x Mat) Err() error { return x.err }

// Dims returns the numbers of rows and columns.
func (x Mat) Dims() (rows, cols int) { return x.rows, x.cols }

// Mat returns x, which makes it a [Block].
func (x Mat) Mat() Mat { return x }

// Add returns x + y.
func (x Mat) Add(y Mat) Mat { return x.add("Add", 1, y) }

// Sub returns x - y.
func (x Mat) Sub(y Mat) Mat { return x.add("Sub", -1, y) }

func (x Mat) add(op string, sign float64, y Mat) Mat {
	o := x.join(y.origin)
	if o.err != nil {
		return Mat{origin: o}
	}
	if (x.rows != y.rows || x.cols != y.cols) && x.sum != nil && y.sum != nil {
		return x.fail("%s of %d×%d and %d×%d matrices", op, x.rows, x.cols, y.rows, y.cols)
	}
	return Mat{o, max(x.rows, y.rows), max(x.cols, y.cols), x.sum.add(sign, y.sum)}
}

// Scale returns c·x.
func (x Mat) Scale(c float64) Mat {
	if !finite(c) {
		return x.fail("Scale by %v", c)
	}
	return Mat{x.origin, x.rows, x.cols, x.sum.scale(c)}
}

// Neg returns -x.
func (x Mat) Neg() Mat { return x.Scale(-1) }

// T returns the transpose x'.
func (x Mat) T() Mat {
	if x.sum == nil {
		return x
	}
	return matOf(x.origin, x.factored().transpose())
}

// PlusTranspose returns x + x'.
func (x Mat) PlusTranspose() Sym {
	if x.rows != x.cols {
		return Sym{x.fail("PlusTranspose of a %d×%d matrix", x.rows, x.cols)}
	}
	return Sym{x.Add(x.T())}
}

// LeftMul returns l·x.
func (x Mat) LeftMul(l mat.Matrix) Mat {
	left, err := transposeOf("LeftMul", l)
	if err != nil {
		return x.fail("%w", err)
	}
	if left.Rows != x.rows {
		return x.fail("LeftMul of a %d×%d matrix by a %d×%d one", x.rows, x.cols, left.Cols(), left.Rows)
	}
	return x.transform(left, nil)
}

// RightMul returns x·r.
func (x Mat) RightMul(r mat.Matrix) Mat {
	right, err := sparseOf("RightMul", r)
	if err != nil {
		return x.fail("%w", err)
	}
	if right.Rows != x.cols {
		return x.fail("RightMul of a %d×%d matrix by a %d×%d one", x.rows, x.cols, right.Rows, right.Cols())
	}
	return x.transform(nil, right)
}

// MulVec returns x·v.
func (x Mat) MulVec(v []float64) Vec {
	if len(v) != x.cols {
		return x.failVec("MulVec of a %d×%d matrix by a vector of length %d", x.rows, x.cols, len(v))
	}
	if !allFinite(v) {
		return x.failVec("MulVec by a vector with a NaN or infinite entry")
	}
	return x.transform(nil, copyStrided(len(v), 1, v, 1, 0)).Entries()
}

// MulElem returns x with entry (i, j) multiplied by that of weights.
func (x Mat) MulElem(weights mat.Matrix) Mat {
	byRow, err := transposeOf("MulElem", weights)
	if err != nil {
		return x.fail("%w", err)
	}
	if byRow.Cols() != x.rows || byRow.Rows != x.cols {
		return x.fail("MulElem of %d×%d and %d×%d matrices", x.rows, x.cols, byRow.Cols(), byRow.Rows)
	}
	f, grid := x.factored(), newGrid(x.rows, x.cols, len(byRow.Value))
	var sum builder
	eachEntry(byRow, func(j, i int32, weight float64) {
		f.addEntry(&sum, weight, int(i), int(j))
		grid.put(i, j, 1, sum.finish())
	})
	return grid.mat(x.origin)
}

// Slice returns rows i to k-1 of columns j to l-1, as [mat.Dense.Slice] does.
func (x Mat) Slice(i, k, j, l int) Mat {
	if i < 0 || k < i || k > x.rows || j < 0 || l < j || l > x.cols {
		return x.fail("Slice(%d, %d, %d, %d) of a %d×%d matrix", i, k, j, l, x.rows, x.cols)
	}
	return x.transform(shifted(x.rows, k-i, i), shifted(x.cols, l-j, j))
}

// gather returns the n entries whose places are given by successive calls of next.
func (x Mat) gather(n int, next func(k int) (i, j int)) Vec {
	f, rows := x.factored(), make(forms, n)
	sum := newBuilder(n)
	for k := range rows {
		i, j := next(k)
		f.addEntry(&sum, 1, i, j)
		rows[k] = sum.finish()
	}
	return vecOf(x.origin, rows)
}

// At returns the entry in row i and column j.
func (x Mat) At(i, j int) Scalar {
	if i < 0 || i >= x.rows || j < 0 || j >= x.cols {
		return Scalar{x.failVec("At(%d, %d) of a %d×%d matrix", i, j, x.rows, x.cols)}
	}
	return Scalar{x.gather(1, func(int) (int, int) { return i, j })}
}

// Row returns row i.
func (x Mat) Row(i int) Vec {
	if i < 0 || i >= x.rows {
		return x.failVec("Row(%d) of a %d×%d matrix", i, x.rows, x.cols)
	}
	return x.gather(x.cols, func(j int) (int, int) { return i, j })
}

// Col returns column j.
func (x Mat) Col(j int) Vec {
	if j < 0 || j >= x.cols {
		return x.failVec("Col(%d) of a %d×%d matrix", j, x.rows, x.cols)
	}
	return x.gather(x.rows, func(i int) (int, int) { return i, j })
}

// Entries returns all entries, row by row.
func (x Mat) Entries() Vec {
	return x.gather(x.rows*x.cols, func(k int) (int, int) { return k / x.cols, k % x.cols })
}

// Diag returns the diagonal.
func (x Mat) Diag() Vec {
	return x.gather(min(x.rows, x.cols), func(i int) (int, int) { return i, i })
}

// OffDiag returns the entries off the diagonal, row by row.
func (x Mat) OffDiag() Vec {
	square := min(x.rows, x.cols)
	return x.gather(x.rows*x.cols-square, func(k int) (int, int) {
		// Each entry of the diagonal but the last is followed by cols others.
		place := k + min(k/x.cols+1, square)
		return place / x.cols, place % x.cols
	})
}

// RowSums returns the sum of each row.
func (x Mat) RowSums() Vec {
	return x.transform(nil, copyStrided(x.cols, 1, []float64{1}, 0, 0)).Entries()
}

// ColSums returns the sum of each column.
func (x Mat) ColSums() Vec { return x.T().RowSums() }

// Trace returns the sum of the diagonal of a square matrix.
func (x Mat) Trace() Scalar {
	if x.rows != x.cols {
		return Scalar{x.failVec("Trace of a %d×%d matrix", x.rows, x.cols)}
	}
	return x.Diag().Sum()
}

// Inner returns the inner product of c and x, which is the trace of c'x.
func (x Mat) Inner(c mat.Matrix) Scalar {
	weights, err := sparseOf("Inner", c)
	if err != nil {
		return Scalar{x.failVec("%w", err)}
	}
	if weights.Rows != x.rows || weights.Cols() != x.cols {
		return Scalar{x.failVec("Inner of %d×%d and %d×%d matrices", x.rows, x.cols, weights.Rows, weights.Cols())}
	}
	return scalarOf(x.origin, x.factored().inner(weights))
}

// Eq returns the constraint x = y, with one row per entry.
func (x Mat) Eq(y Mat) Constraint { return x.add("Eq", -1, y).Entries().Zero() }
