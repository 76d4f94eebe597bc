package dense

import (
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

// Matrix is a view of row-major storage: entry (i, j) is Data[i*Stride+j].
// It converts to and from blas64.General.
//
// Row, At and Set take a pointer because the compiler would copy a value receiver on every call.
type Matrix struct {
	Rows, Cols int
	Data       []float64
	Stride     int
}

// Op says whether an operand is used as it is or transposed.
type Op bool

// The two values of Op.
const (
	NoTrans Op = false
	Trans   Op = true
)

const errShape = "dense: shape mismatch"

// New returns a zero matrix with contiguous rows.
func New(rows, cols int) Matrix { return Shaped(make([]float64, rows*cols), rows, cols) }

// Shaped returns a matrix with contiguous rows at the start of storage, within its capacity.
func Shaped(storage []float64, rows, cols int) Matrix {
	return Matrix{Rows: rows, Cols: cols, Stride: cols, Data: storage[:rows*cols]}
}

// Identity returns the identity matrix of order n.
func Identity(n int) Matrix {
	m := New(n, n)
	for i := range n {
		m.Set(i, i, 1)
	}
	return m
}

// FromMat returns a copy of a.
func FromMat(a mat.Matrix) Matrix {
	m := New(a.Dims())
	if !m.empty() {
		m.Dense().Copy(a)
	}
	return m
}

// Dense returns a gonum matrix that shares the storage of m.
func (m Matrix) Dense() *mat.Dense {
	var d mat.Dense
	if !m.empty() {
		d.SetRawMatrix(blas64.General(m))
	}
	return &d
}

// Row returns a view of row i.
func (m *Matrix) Row(i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

// At returns entry (i, j).
func (m *Matrix) At(i, j int) float64 { return m.Data[i*m.Stride+j] }

// Set stores v in entry (i, j).
func (m *Matrix) Set(i, j int, v float64) { m.Data[i*m.Stride+j] = v }

// Slice returns a view of rows [i0, i1) and columns [j0, j1). It may be empty.
func (m Matrix) Slice(i0, i1, j0, j1 int) Matrix {
	if i0 < 0 || i1 < i0 || i1 > m.Rows || j0 < 0 || j1 < j0 || j1 > m.Cols {
		panic(errShape)
	}
	if i0 == i1 || j0 == j1 {
		return Matrix{Rows: i1 - i0, Cols: j1 - j0}
	}
	return Matrix{Rows: i1 - i0, Cols: j1 - j0, Stride: m.Stride, Data: m.Data[i0*m.Stride+j0:]}
}

// Zero sets every entry to zero.
func (m Matrix) Zero() {
	if m.Stride == m.Cols {
		clear(m.Data[:m.Rows*m.Cols])
		return
	}
	for i := range m.Rows {
		clear(m.Row(i))
	}
}

// CopyFrom copies src, which has the same shape, into m.
func (m Matrix) CopyFrom(src Matrix) {
	if m.Rows != src.Rows || m.Cols != src.Cols {
		panic(errShape)
	}
	if m.Stride == m.Cols && src.Stride == m.Cols {
		copy(m.Data[:m.Rows*m.Cols], src.Data[:m.Rows*m.Cols])
		return
	}
	for i := range m.Rows {
		copy(m.Row(i), src.Row(i))
	}
}

func (m *Matrix) empty() bool { return m.Rows == 0 || m.Cols == 0 }
