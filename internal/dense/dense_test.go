package dense

import (
	"math"
	"math/rand/v2"
	"testing"
)

// eachKernelSet runs the test under every kernel set that this CPU has.
func eachKernelSet(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Helper()
	best := active
	defer func() { active = best }()
	for set := portable; set <= avx512; set++ {
		t.Run(set.String(), func(t *testing.T) {
			if set > best {
				t.Skip("this CPU or build cannot run these kernels")
			}
			active = set
			test(t, newFixture(t))
		})
	}
}

// orders covers every tile edge of every kernel set, and then the given larger sizes.
func orders(larger ...int) []int {
	var all []int
	for n := range maxStrip + maxLanes + 3 {
		all = append(all, n)
	}
	return append(all, larger...)
}

var bothOps = []Op{NoTrans, Trans}

// guard fills the cells that must not be touched. It is a NaN, so reading one spoils the result.
var guard = math.Float64frombits(0x7ff8_dead_beef_0001)

// A fixture makes seeded operands with guard cells all round.
type fixture struct {
	testing.TB
	*rand.Rand
	fenced func(n int) []float64 // if set, supplies storage that needs no guard cells at its ends
}

func newFixture(tb testing.TB) fixture { return fixture{TB: tb, Rand: rand.New(rand.NewPCG(3, 4))} }

// An operand is a matrix inside a larger allocation.
type operand struct {
	Matrix
	storage []float64
	offset  int
}

func (f fixture) matrix(rows, cols int) operand {
	stride, offset := cols+f.IntN(3)*f.IntN(5), maxLanes+f.IntN(maxLanes)
	length := max(0, (rows-1)*stride+cols)
	storage := make([]float64, offset+length+stride+maxLanes)
	if f.fenced != nil {
		storage, offset = f.fenced(length), 0
	}
	for i := range storage {
		storage[i] = guard
	}
	m := Matrix{Rows: rows, Cols: cols, Stride: stride, Data: storage[offset:][:length]}
	fill(m, func(_, _ int) float64 { return 2*f.Float64() - 1 })
	return operand{m, storage, offset}
}

func (f fixture) vector(n int) operand { return f.matrix(1, n) }

// shaped returns m such that op(m) is rows×cols.
func (f fixture) shaped(t Op, rows, cols int) operand {
	if t == Trans {
		rows, cols = cols, rows
	}
	return f.matrix(rows, cols)
}

// triangle returns a well-conditioned lower triangle under guard cells.
func (f fixture) triangle(n int) operand {
	l := f.matrix(n, n)
	fill(l.Matrix, func(i, j int) float64 {
		switch {
		case j > i:
			return guard
		case j == i:
			return 2 + l.At(i, j)
		default:
			return l.At(i, j) / math.Sqrt(float64(n))
		}
	})
	return l
}

// expect checks got against want, in which a guard stands for itself, and checks the cells around got.
func (f fixture) expect(got operand, want Matrix, what ...any) {
	f.Helper()
	for k, v := range got.storage {
		w := guard
		if k -= got.offset; k >= 0 && k < len(got.Data) && k%got.Stride < got.Cols {
			w = want.At(k/got.Stride, k%got.Stride)
		}
		if math.Float64bits(w) == math.Float64bits(guard) && math.Float64bits(v) == math.Float64bits(guard) {
			continue
		}
		if !(math.Abs(v-w) <= 1e-12*(1+math.Abs(w))) {
			f.Fatalf("%v: %d×%d result with stride %d has %v at offset %d, want %v", what, got.Rows, got.Cols, got.Stride, v, k, w)
		}
	}
}

func fill(m Matrix, entry func(i, j int) float64) Matrix {
	for i := range m.Rows {
		for j := range m.Cols {
			m.Set(i, j, entry(i, j))
		}
	}
	return m
}

func poison(m Matrix) { fill(m, func(_, _ int) float64 { return guard }) }

func slowOp(t Op, m Matrix) Matrix {
	if t == Trans {
		return fill(New(m.Cols, m.Rows), func(i, j int) float64 { return m.At(j, i) })
	}
	return fill(New(m.Rows, m.Cols), m.At)
}

func slowProduct(a, b Matrix) Matrix {
	return fill(New(a.Rows, b.Cols), func(i, j int) (sum float64) {
		for k := range a.Cols {
			sum += a.At(i, k) * b.At(k, j)
		}
		return sum
	})
}

// lowerPart returns a copy of m with the given value above the diagonal.
func lowerPart(m Matrix, above float64) Matrix {
	return fill(New(m.Rows, m.Cols), func(i, j int) float64 {
		if j > i {
			return above
		}
		return m.At(i, j)
	})
}

// slowGram returns LL' for the lower triangle of l.
func slowGram(l Matrix) Matrix {
	l = lowerPart(l, 0)
	return slowProduct(l, slowOp(Trans, l))
}

// slowBlend returns alpha·a + beta·c, ignoring c when beta is zero.
func slowBlend(alpha float64, a Matrix, beta float64, c Matrix) Matrix {
	return fill(New(a.Rows, a.Cols), func(i, j int) float64 {
		if beta == 0 {
			return alpha * a.At(i, j)
		}
		return alpha*a.At(i, j) + beta*c.At(i, j)
	})
}
