package conic

import (
	"math"
	"math/rand/v2"
	"testing"
)

// checkRoot compares LL'x with Px, entry by entry in each variable's own unit.
func checkRoot(t *testing.T, lower Columns, unit []float64, rank int) {
	t.Helper()
	root, err := SquareRoot(&lower)
	if err != nil || root.Cols() != rank {
		t.Fatalf("got rank %d and the error %v, want rank %d", root.Cols(), err, rank)
	}
	n := len(unit)
	x, got, want, inner := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, rank)
	for i := range x {
		x[i] = math.Sin(float64(i)) / unit[i]
	}
	root.AddMulTrans(inner, x)
	root.AddMul(got, inner)
	lower.AddMulSym(want, x)
	for i := range x {
		if !(math.Abs(got[i]-want[i]) <= 1e-9*unit[i]) {
			t.Fatalf("entry %d is %v, want %v", i, got[i], want[i])
		}
	}
}

func TestSquareRoot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	units := func(n int) (unit []float64) {
		for range n {
			unit = append(unit, math.Pow(10, 18*random.Float64()-9))
		}
		return unit
	}
	addSquare := func(entries []Entry, unit []float64, index []int, values []float64) []Entry {
		for k, i := range index {
			for l, j := range index[:k+1] {
				entries = append(entries, Entry{int32(i), int32(j), values[k] * unit[i] * values[l] * unit[j]})
			}
		}
		return entries
	}
	// The squares of the differences along a path, and one unused variable.
	const n = 3 * maxCoupled
	unit := units(n)
	var path []Entry
	for i := range n - 2 {
		path = addSquare(path, unit, []int{i, i + 1}, []float64{1, -1})
	}
	checkRoot(t, NewColumns(n, n, path), unit, n-2)

	for rank := 1; rank <= 40; rank += 3 {
		var squares []Entry
		for range rank {
			index, values := make([]int, 40), make([]float64, 40)
			for i := range index {
				index[i], values[i] = i, random.NormFloat64()
			}
			squares = addSquare(squares, unit, index, values)
		}
		checkRoot(t, NewColumns(40, 40, squares), unit[:40], rank)
	}
}
