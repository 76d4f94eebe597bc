package modeling

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

// world draws random expressions together with their values at a known point,
// which are computed with dense matrices.
type world struct {
	*rand.Rand
	model  *Model
	x      []float64
	blocks []*mat.SymDense
	lifted bool // whether to draw from lifted variables too
}

func newWorld(seed uint64, lifted bool) *world {
	return &world{Rand: rand.New(rand.NewPCG(seed, 1)), model: New(), lifted: lifted}
}

// dense draws a matrix that is often sparse, and often has parallel rows.
func (w *world) dense(rows, cols int) *mat.Dense {
	a, density := mat.NewDense(rows, cols, nil), 0.3+w.Float64()
	for i := range rows {
		for j := range cols {
			if w.Float64() < density {
				a.Set(i, j, w.NormFloat64())
			}
		}
		if i > 0 && w.IntN(4) == 0 {
			floats.ScaleTo(a.RawRowView(i), w.NormFloat64(), a.RawRowView(i-1))
		}
	}
	return a
}

func times(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

func plus(a mat.Matrix, weight float64, b mat.Matrix) *mat.Dense {
	var sum mat.Dense
	sum.Scale(weight, b)
	sum.Add(&sum, a)
	return &sum
}

func (w *world) size() int { return 1 + w.IntN(4) }

func (w *world) vec(n, depth int) (Vec, *mat.Dense) {
	if depth == 0 {
		value := w.dense(n, 1)
		w.x = append(w.x, value.RawMatrix().Data...)
		return w.model.Vector("v", n), value
	}
	switch w.IntN(5) {
	case 0:
		a := w.dense(n, w.size())
		v, value := w.vec(a.RawMatrix().Cols, depth-1)
		return v.Map(a), times(a, value)
	case 1:
		v, value := w.vec(n, depth-1)
		c := w.dense(n, 1)
		return ConstVec(c.RawMatrix().Data).Sub(v.Scale(2)).Add(v), plus(c, -1, value)
	case 2:
		s, value := w.sym(n, depth-1)
		return s.Diag(), mat.NewDense(n, 1, diagonal(value))
	case 3:
		c := w.dense(w.size(), 1)
		x, value := w.mat(n, c.RawMatrix().Rows, depth-1)
		return x.MulVec(c.RawMatrix().Data), times(value, c)
	}
	c := w.dense(w.size(), w.size())
	x, value := w.mat(c.RawMatrix().Rows, c.RawMatrix().Cols, depth-1)
	inner := mat.Trace(times(c.T(), value))
	return x.Inner(c).Repeat(n), plus(mat.NewDense(n, 1, nil), inner, ones(n))
}

func ones(n int) *mat.Dense {
	a := mat.NewDense(n, 1, nil)
	floats.AddConst(1, a.RawMatrix().Data)
	return a
}

func diagonal(a *mat.Dense) []float64 {
	d := make([]float64, a.RawMatrix().Rows)
	for i := range d {
		d[i] = a.At(i, i)
	}
	return d
}

func (w *world) mat(rows, cols, depth int) (Mat, *mat.Dense) {
	if depth == 0 {
		value := w.dense(rows, cols)
		w.x = append(w.x, value.RawMatrix().Data...)
		return w.model.Matrix("X", rows, cols), value
	}
	switch w.IntN(7) {
	case 0:
		x, value := w.mat(cols, rows, depth-1)
		return x.T(), mat.DenseCopyOf(value.T())
	case 1:
		l, r := w.dense(rows, w.size()), w.dense(w.size(), cols)
		x, value := w.mat(l.RawMatrix().Cols, r.RawMatrix().Rows, depth-1)
		return x.LeftMul(l).RightMul(r), times(l, value, r)
	case 2:
		x, a := w.mat(rows, cols, depth-1)
		y, b := w.mat(rows, cols, depth-1)
		c := w.dense(cols, rows).T()
		return x.Sub(y.Scale(3)).Add(ConstMat(c)), plus(plus(a, -3, b), 1, c)
	case 3:
		s, value := w.sym(rows+cols, depth-1)
		return s.Mat().Slice(1, rows+1, 0, cols), mat.DenseCopyOf(value.Slice(1, rows+1, 0, cols))
	case 4:
		v, value := w.vec(rows*cols, depth-1)
		return v.Reshape(rows, cols), mat.NewDense(rows, cols, value.RawMatrix().Data)
	case 5:
		v, value := w.vec(1, depth-1)
		c := w.dense(rows, cols)
		return v.At(0).TimesMat(c), plus(mat.NewDense(rows, cols, nil), value.At(0, 0), c)
	}
	if cols == 1 {
		return w.mat(rows, cols, depth)
	}
	x, a := w.mat(rows, cols-1, depth-1)
	v, b := w.vec(rows, depth-1)
	var both mat.Dense
	both.Augment(a, b)
	return Blocks(Row{x, v}), &both
}

func (w *world) symLeaf(n int) (Sym, *mat.Dense) {
	root := w.dense(n, n)
	value := times(root, root.T())
	switch kind := w.IntN(4); {
	case kind == 0 && w.lifted:
		w.blocks = append(w.blocks, symmetrized(value))
		return w.model.PSD("X", n), value
	case kind == 1 && w.lifted:
		k := w.size()
		root = w.dense(k+1, k+1)
		moments := times(root, root.T())
		moments.Set(0, 0, 1)
		w.blocks = append(w.blocks, symmetrized(moments))
		l, a := w.model.Lift("s", k), w.dense(n, k+1)
		v := l.Map(a.Slice(0, n, 1, k+1)).Add(ConstVec(mat.Col(nil, 0, a)))
		return l.Outer(v).Add(Diagonal(l.Times(v, v.Shift(1)).Sub(v).Sub(l.Outer(v).Diag()))), times(a, moments, a.T())
	case kind == 2:
		for i := range n {
			value.Set(i, i, 0)
			w.x = append(w.x, value.RawRowView(i)[i+1:]...)
		}
		return w.model.Hollow("N", n), value
	}
	for i := range n {
		w.x = append(w.x, value.RawRowView(i)[i:]...)
	}
	return w.model.Symmetric("P", n), value
}

func (w *world) sym(n, depth int) (Sym, *mat.Dense) {
	if depth == 0 {
		return w.symLeaf(n)
	}
	switch w.IntN(5) {
	case 0:
		a := w.dense(w.size(), n)
		s, value := w.sym(a.RawMatrix().Rows, depth-1)
		return s.Congruence(a), times(a.T(), value, a)
	case 1:
		x, value := w.mat(n, n, depth-1)
		return x.PlusTranspose(), plus(value, 1, value.T())
	case 2:
		k := w.size()
		v, weights := w.vec(k, depth-1)
		a, b := w.dense(k, n), w.dense(k, n)
		half := times(a.T(), mat.NewDiagDense(k, weights.RawMatrix().Data), b)
		return Products(v.Scale(2), a, b), plus(half, 1, half.T())
	case 3:
		s, value := w.sym(n, depth-1)
		a := w.dense(w.size(), n)
		return Gram(a).Sub(s), plus(times(a.T(), a), -1, value)
	}
	if n == 1 {
		return w.symLeaf(n)
	}
	s, corner := w.sym(n-1, depth-1)
	v, side := w.vec(n-1, depth-1)
	value := mat.NewDense(n, n, nil)
	value.Slice(0, n-1, 0, n-1).(*mat.Dense).Copy(corner)
	for i := range n - 1 {
		value.Set(i, n-1, side.At(i, 0))
		value.Set(n-1, i, side.At(i, 0))
	}
	if w.IntN(2) == 0 {
		return SymBlocks(Row{s, v}, Row{nil}), value
	}
	return SymBlocks(Row{s}, Row{v.Mat().T(), nil}), value
}

func compile(t testing.TB, m *Model) *Compiled {
	t.Helper()
	c, err := m.Compile()
	if err != nil {
		t.Fatal(err)
	}
	if err := c.Problem.Validate(); err != nil {
		t.Fatal(err)
	}
	return c
}

func wantMatrix(t *testing.T, what string, got, want mat.Matrix) {
	t.Helper()
	if !mat.EqualApprox(got, want, 1e-9) {
		t.Fatalf("%s is\n%v\nwant\n%v", what, mat.Formatted(got), mat.Formatted(want))
	}
}

func TestRowsAndValuesMatchDenseAlgebra(t *testing.T) {
	for seed := range uint64(1500) {
		w := newWorld(seed, true)
		rows, cols := w.size(), w.size()
		x, want := w.mat(rows, cols, int(seed%5))
		free := w.model.Matrix("free", rows, cols) // so that no row is vacuous
		w.x = append(w.x, make([]float64, rows*cols)...)
		w.model.Require("entries", x.Add(free).Entries().Nonneg())
		w.model.Maximize(x.Entries().Sum())
		c := compile(t, w.model)
		p := c.Problem

		sol := c.Read(&conic.Solution{X: w.x, PSD: w.blocks}, 0)
		wantMatrix(t, "Mat", sol.Mat(x), want)
		wantMatrix(t, "Slack", mat.NewDense(rows, cols, sol.Slack("entries")), want)

		used, cost := make([]float64, len(p.B)), p.Constant+floats.Dot(p.Q, w.x)
		p.A.AddMul(used, w.x)
		for j, block := range p.PSD {
			cost += mat.Trace(times(block.Matrix(1, make([]float64, len(p.B))), w.blocks[j]))
			for i := range used {
				unit := make([]float64, len(p.B))
				unit[i] = 1
				used[i] += mat.Trace(times(block.Matrix(0, unit), w.blocks[j]))
			}
		}
		slack := floats.SubTo(used, p.B, used)
		wantMatrix(t, "b - Ax - F(X)", mat.NewDense(rows, cols, slack[p.Cones.Zero:]), want)
		if floats.Norm(slack[:p.Cones.Zero], 1) > 1e-12 || math.Abs(cost+mat.Sum(want)) > 1e-8*(1+math.Abs(cost)) {
			t.Fatalf("seed %d: equalities %v, cost %v, want %v", seed, slack[:p.Cones.Zero], cost, -mat.Sum(want))
		}
	}
}

func TestWaysToPickEntries(t *testing.T) {
	m := New()
	x := m.Matrix("X", 2, 3)
	sol := compile(t, m).Read(&conic.Solution{X: []float64{1, 2, 3, 4, 5, 6}}, 0)
	corner := BlockDiagonal(x.Slice(0, 2, 0, 2).PlusTranspose(), x.At(1, 2).TimesSym(mat.NewSymDense(1, []float64{2})))
	for i, c := range []struct {
		v    Vec
		want []float64
	}{
		{x.Row(1), []float64{4, 5, 6}},
		{x.Col(2), []float64{3, 6}},
		{x.OffDiag(), []float64{2, 3, 4, 6}},
		{x.T().OffDiag(), []float64{4, 2, 3, 6}},
		{x.RowSums(), []float64{6, 15}},
		{x.ColSums().MulElem([]float64{1, 0, -1}), []float64{5, 0, -9}},
		{corner.Triangle(), []float64{2, 6, 0, 10, 0, 12}},
		{corner.OffDiag(), []float64{6, 0, 0}},
	} {
		if got := sol.Vec(c.v); !floats.Equal(got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, got, c.want)
		}
	}
}

func TestLMIsMatchDenseAlgebra(t *testing.T) {
	for seed := range uint64(1500) {
		w := newWorld(seed, false)
		s, want := w.sym(w.size(), int(seed%5))
		w.model.Require("lmi", s.PSD(), s.Neg().NSD())
		p := compile(t, w.model).Problem
		if len(p.B)+len(p.PSD) > 0 || len(p.Q) != len(w.x) {
			t.Fatalf("seed %d: an LMI model has %d rows and %d PSD variables", seed, len(p.B), len(p.PSD))
		}
		for _, lmi := range p.LMIs {
			wantMatrix(t, "H + Σ xF", lmi.Matrix(1, w.x), want)
		}
	}
}
