package dense

import (
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestViewsShareStorageAndFromMatCopies(t *testing.T) {
	source := mat.NewDense(3, 2, []float64{1, 4, 2, 5, 3, 6})
	m := FromMat(source.T())
	m.Slice(0, 2, 1, 2).Zero()
	m.Slice(1, 2, 2, 3).Dense().Set(0, 0, 9)
	m.Slice(2, 2, 3, 3).Zero()
	if want := mat.NewDense(2, 3, []float64{1, 0, 3, 4, 0, 9}); !mat.Equal(m.Dense(), want) || source.At(1, 0) != 2 {
		t.Errorf("got %v from %v", m, source)
	}
}

func TestWrongShapesPanicBeforeTheKernelsRun(t *testing.T) {
	square, wide, x := New(3, 3), New(3, 4), make([]float64, 3)
	short := Matrix{Rows: 3, Cols: 3, Stride: 3, Data: make([]float64, 8)}
	overlapping := Matrix{Rows: 3, Cols: 3, Stride: 2, Data: make([]float64, 9)}
	for name, call := range map[string]func(){
		"inner sizes":      func() { Gemm(NoTrans, NoTrans, 1, wide, square, 0, square) },
		"output size":      func() { Syrk(NoTrans, 1, square, 0, wide) },
		"short storage":    func() { Cholesky(short) },
		"overlapping rows": func() { Mirror(overlapping) },
		"not square":       func() { Invert(wide) },
		"right-hand sides": func() { SolveRight(NoTrans, square, wide) },
		"vector length":    func() { MulVec(NoTrans, 1, wide, x, 0, x) },
		"unequal lengths":  func() { Dot(x, x[1:]) },
		"large index":      func() { AddRows(x, []int32{3}, x, wide) },
		"negative index":   func() { AddRows(x, []int32{-1}, x, wide) },
		"slice":            func() { square.Slice(0, 3, 0, 4) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if got := recover(); got != errShape {
					t.Errorf("recovered %v", got)
				}
			}()
			call()
		})
	}
}
