package backendtest

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

// family is a block under construction. It multiplies its products out itself,
// so that the known answers owe nothing to the code that they test.
type family struct {
	order    int
	atoms    *mat.Dense // by rows, the unit vectors first
	terms    [][]conic.Term
	matrices []*mat.SymDense // the terms of each index, multiplied out
	constant *mat.SymDense
}

// families are all the LMIs of a problem, or all its PSD variables.
type families []*family

func (d *draft) family(order, count int) *family {
	extra := 0
	if d.shape.Factored {
		extra = order + count
	}
	f := &family{
		order:    order,
		atoms:    mat.NewDense(order+extra, order, append(make([]float64, order*order), d.normals(extra*order)...)),
		terms:    make([][]conic.Term, count),
		matrices: zeros(slices.Repeat([]int{order}, count)),
	}
	for i := range order {
		f.atoms.Set(i, i, 1)
	}
	for index := range count {
		if d.shape.Factored {
			own := 2*order + index
			f.add(index, own, own, d.NormFloat64()/float64(order))
			f.add(index, order+d.IntN(order), own, d.NormFloat64()/float64(order))
			f.add(index, d.IntN(order), order+d.IntN(order), d.NormFloat64())
			continue
		}
		for a := range order {
			for b := a; b < order; b++ {
				f.add(index, a, b, d.NormFloat64())
			}
		}
	}
	return f
}

func (f *family) add(index, a, b int, coef float64) {
	f.terms[index] = append(f.terms[index], conic.Term{Index: int32(index), A: int32(a), B: int32(b), Coef: coef})
	m := f.matrices[index]
	switch {
	case b >= f.order:
		m.RankTwo(m, coef/2, f.atoms.RowView(a), f.atoms.RowView(b))
	case a == b:
		m.SetSym(a, a, m.At(a, a)+coef)
	default:
		m.SetSym(a, b, m.At(a, b)+coef/2)
	}
}

func (f *family) addIdentity(index int, coef float64) {
	for i := range f.order {
		f.add(index, i, i, coef)
	}
}

// combine returns Σi weights[i] Fi.
func (f *family) combine(weights []float64) *mat.SymDense {
	sum := mat.NewSymDense(f.order, nil)
	var scaled mat.SymDense
	for i, m := range f.matrices {
		scaled.ScaleSym(weights[i], m)
		sum.AddSym(sum, &scaled)
	}
	return sum
}

// makeDefinite shifts matrix index of each family until Σi weights[i] Fi ≻ 0.
// Families without matrices stay as they are.
func (fs families) makeDefinite(weights []float64, index int) {
	for _, f := range fs {
		if len(weights) > 0 {
			f.addIdentity(index, (1+mat.Norm(f.combine(weights), 2))/weights[index])
		}
	}
}

// dot sums the inner products of each family's matrix index with its point.
func (fs families) dot(index int, points []*mat.SymDense) (sum float64) {
	for k, f := range fs {
		sum += inner(f.matrices[index], points[k])
	}
	return sum
}

func (fs families) constantDot(points []*mat.SymDense) (sum float64) {
	for k, f := range fs {
		sum += inner(f.constant, points[k])
	}
	return sum
}

// blocks sets each constant so that the family has the given value at weights.
func (fs families) blocks(weights []float64, values []*mat.SymDense) (blocks []conic.Block) {
	for k, f := range fs {
		f.constant = f.combine(weights)
		f.constant.ScaleSym(-1, f.constant)
		f.constant.AddSym(f.constant, values[k])
		b := conic.Block{Order: f.order, Const: terms(0, rowsOf(f.constant)), Terms: slices.Concat(f.terms...)}
		if count, _ := f.atoms.Dims(); count > f.order {
			b.Atoms = columns(rowsOf(f.atoms.Slice(f.order, count, 0, f.order).T()))
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func inner(a, b mat.Matrix) float64 {
	var product mat.Dense
	product.MulElem(a, b)
	return mat.Sum(&product)
}

func rowsOf(m mat.Matrix) rows {
	count, _ := m.Dims()
	all := make(rows, count)
	for i := range all {
		all[i] = mat.Row(nil, i, m)
	}
	return all
}
