package modeling

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
	"github.com/reins/reins/internal/dense"
)

// sparseVector has increasing indices and nonzero values.
type sparseVector struct {
	index []int32
	value []float64
}

func column(c *conic.Columns, j int) sparseVector {
	index, value := c.Column(j)
	return sparseVector{index, value}
}

func newSparse(rows, cols, capacity int) *conic.Columns {
	return &conic.Columns{
		Rows:  rows,
		Start: make([]int32, 1, cols+1),
		Index: make([]int32, 0, capacity),
		Value: make([]float64, 0, capacity),
	}
}

// push adds an entry to the column being built, which endColumn closes.
func push(c *conic.Columns, row int32, value float64) {
	if value != 0 {
		c.Index = append(c.Index, row)
		c.Value = append(c.Value, value)
	}
}

func endColumn(c *conic.Columns) { c.Start = append(c.Start, int32(len(c.Index))) }

func compress(rows, cols int, entries []conic.Entry) *conic.Columns {
	c := conic.NewColumns(rows, cols, entries)
	return &c
}

// sparseOf copies a user's matrix; op names the caller in errors.
func sparseOf(op string, a mat.Matrix) (*conic.Columns, error) {
	if v := reflect.ValueOf(a); a == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, errors.New(op + " of a nil matrix")
	}
	if s, ok := a.(Sparse); ok && s.err != nil {
		return nil, s.err
	}
	c := copyMatrix(a)
	if !allFinite(c.Value) {
		return nil, fmt.Errorf("%s of a %d×%d matrix with a NaN or infinite entry", op, c.Rows, c.Cols())
	}
	return c, nil
}

// transposeOf is sparseOf for a'.
func transposeOf(op string, a mat.Matrix) (*conic.Columns, error) {
	if d, ok := a.(*mat.Dense); ok && d != nil {
		raw := d.RawMatrix()
		if c := copyStrided(raw.Cols, raw.Rows, raw.Data, 1, raw.Stride); allFinite(c.Value) {
			return c, nil
		}
	}
	c, err := sparseOf(op, a)
	if err != nil {
		return nil, err
	}
	return transpose(c), nil
}

func copyMatrix(a mat.Matrix) *conic.Columns {
	rows, cols := a.Dims()
	switch a := a.(type) {
	case mat.Transpose:
		return transpose(copyMatrix(a.Matrix))
	case mat.RawMatrixer:
		raw := a.RawMatrix()
		return copyStrided(rows, cols, raw.Data, raw.Stride, 1)
	case mat.Diagonal:
		c := newSparse(rows, cols, cols)
		for j := range cols {
			push(c, int32(j), a.At(j, j))
			endColumn(c)
		}
		return c
	case mat.NonZeroDoer:
		var entries []conic.Entry
		a.DoNonZero(func(i, j int, v float64) {
			entries = append(entries, conic.Entry{Row: int32(i), Col: int32(j), Value: v})
		})
		return compress(rows, cols, entries)
	}
	c := newSparse(rows, cols, cols)
	for j := range cols {
		for i := range rows {
			push(c, int32(i), a.At(i, j))
		}
		endColumn(c)
	}
	return c
}

func copyStrided(rows, cols int, data []float64, rowStep, colStep int) *conic.Columns {
	c := newSparse(rows, cols, min(rows*cols, 1<<12))
	index, values := c.Index, c.Value
	for j := range cols {
		for i := range rows {
			if v := data[i*rowStep+j*colStep]; v != 0 {
				index, values = append(index, int32(i)), append(values, v)
			}
		}
		c.Start = append(c.Start, int32(len(index)))
	}
	c.Index, c.Value = index, values
	return c
}

// shifted returns the rows × cols matrix with ones where row = col + offset.
func shifted(rows, cols, offset int) *conic.Columns {
	c := newSparse(rows, cols, min(rows, cols))
	for j := range cols {
		if i := j + offset; 0 <= i && i < rows {
			push(c, int32(i), 1)
		}
		endColumn(c)
	}
	return c
}

func identity(n int) *conic.Columns { return shifted(n, n, 0) }

func isIdentity(c *conic.Columns) bool {
	if c.Rows != c.Cols() || len(c.Value) != c.Rows {
		return false
	}
	for j, value := range c.Value {
		if value != 1 || int(c.Index[j]) != j || int(c.Start[j]) != j {
			return false
		}
	}
	return true
}

func transpose(c *conic.Columns) *conic.Columns {
	t := c.Transpose()
	return &t
}

// product returns a·b, without the entries that are only rounding.
func product(a, b *conic.Columns) *conic.Columns {
	switch {
	case isIdentity(a):
		return b
	case isIdentity(b):
		return a
	case mostlyFull(a) && mostlyFull(b):
		return denseProduct(a, b)
	}
	c := newSparse(a.Rows, b.Cols(), max(len(a.Value), len(b.Value)))
	sums := make([]dense.Tally, a.Rows)
	var touched []int32
	for j := range b.Cols() {
		touched = touched[:0]
		picks, weights := b.Column(j)
		for n, k := range picks {
			rows, values := a.Column(int(k))
			for m, i := range rows {
				if sums[i] == (dense.Tally{}) {
					touched = append(touched, i)
				}
				sums[i].Add(weights[n]*values[m], 0)
			}
		}
		slices.Sort(touched)
		for _, i := range touched {
			push(c, i, sums[i].Value())
			sums[i] = dense.Tally{}
		}
		endColumn(c)
	}
	return c
}

// denseProduct multiplies quickly, and sums again the few entries that are so
// small beside their row and column that they may be rounding.
func denseProduct(a, b *conic.Columns) *conic.Columns {
	const suspect = 1e-10
	at, bt, ct := denseTranspose(a), denseTranspose(b), dense.New(b.Cols(), a.Rows)
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, bt, at, 0, ct)
	rowSizes := make([]float64, a.Rows)
	for k, i := range a.Index {
		rowSizes[i] += math.Abs(a.Value[k])
	}
	c := newSparse(a.Rows, b.Cols(), len(ct.Data))
	for j := range b.Cols() {
		limit := suspect * dense.MaxNorm(bt.Row(j))
		for i, value := range ct.Row(j) {
			if value != 0 && math.Abs(value) < limit*rowSizes[i] {
				var sum dense.Tally
				for k, weight := range bt.Row(j) {
					sum.Add(weight*at.At(k, i), 0)
				}
				value = sum.Value()
			}
			push(c, int32(i), value)
		}
		endColumn(c)
	}
	return c
}

// mostlyFull reports whether c is worth multiplying as a dense matrix.
func mostlyFull(c *conic.Columns) bool {
	return min(c.Rows, c.Cols()) >= 12 && 4*len(c.Value) >= c.Rows*c.Cols()
}

func denseTranspose(c *conic.Columns) dense.Matrix {
	t := dense.New(c.Cols(), c.Rows)
	eachEntry(c, func(i, j int32, value float64) { t.Set(int(j), int(i), value) })
	return t
}

// elementAt returns c[i, j].
func elementAt(c *conic.Columns, i, j int) float64 {
	rows, values := c.Column(j)
	if k, found := slices.BinarySearch(rows, int32(i)); found {
		return values[k]
	}
	return 0
}

// eachEntry calls visit for the stored elements of c, which may be nil.
func eachEntry(c *conic.Columns, visit func(i, j int32, value float64)) {
	if c == nil {
		return
	}
	for j := range c.Cols() {
		rows, values := c.Column(j)
		for k, i := range rows {
			visit(i, int32(j), values[k])
		}
	}
}

// symmetricPart returns (c + c')/2.
func symmetricPart(c *conic.Columns) *conic.Columns {
	if t := c.Transpose(); slices.Equal(t.Start, c.Start) && slices.Equal(t.Index, c.Index) && slices.Equal(t.Value, c.Value) {
		return c
	}
	entries := make([]conic.Entry, 0, 2*len(c.Value))
	eachEntry(c, func(i, j int32, value float64) {
		entries = append(entries, conic.Entry{Row: i, Col: j, Value: value / 2}, conic.Entry{Row: j, Col: i, Value: value / 2})
	})
	return compress(c.Rows, c.Rows, entries)
}
