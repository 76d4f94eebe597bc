package ipm

// factorer writes matrices as sums of products of sparse vectors, for a plan.
type factorer struct {
	plan    *schurPlan
	degree  []int32 // terms on each atom; zero between calls
	rows    []sparseVector
	support []int32
}

type sparseVector struct {
	index []int32
	value []float64
}

func (v *sparseVector) add(i int32, value float64) {
	v.index, v.value = append(v.index, i), append(v.value, value)
}

func newFactorer(p *schurPlan) *factorer {
	return &factorer{plan: p, degree: make([]int32, p.op.size()), rows: make([]sparseVector, p.op.size())}
}

// factor appends the factors of matrix i: one for each row that it touches, or
// two for each row of a smaller set that covers all its terms.
func (f *factorer) factor(i int) {
	op := f.plan.op
	entries, coefs := op.coef.Column(i)
	f.support = f.support[:0]
	for _, k := range entries {
		for _, atom := range [2]int32{op.entries[k].a, op.entries[k].b} {
			if f.degree[atom]++; f.degree[atom] == 1 {
				f.support = append(f.support, atom)
			}
		}
	}
	// Half of each term goes to the busier of its two rows.
	cover := 0
	for k, e := range entries {
		busier, other := f.byDegree(op.entries[e])
		if f.rows[busier].add(other, coefs[k]/2); len(f.rows[busier].index) == 1 {
			cover++
		}
	}
	covered := 2*cover < len(f.support)
	for k := 0; !covered && k < len(entries); k++ {
		busier, other := f.byDegree(op.entries[entries[k]])
		f.rows[other].add(busier, coefs[k]/2)
	}
	for _, atom := range f.support {
		row, unit := &f.rows[atom], sparseVector{[]int32{atom}, []float64{1}}
		if len(row.index) > 0 {
			f.appendProduct(unit, *row)
			if covered {
				f.appendProduct(*row, unit)
			}
		}
		f.degree[atom], row.index, row.value = 0, row.index[:0], row.value[:0]
	}
}

func (f *factorer) byDegree(e entry) (busier, other int32) {
	if f.degree[e.b] > f.degree[e.a] {
		return e.b, e.a
	}
	return e.a, e.b
}

// appendProduct stores vectors whose indices may repeat and have no order.
func (f *factorer) appendProduct(left, right sparseVector) {
	f.plan.left.Append(left.index, left.value)
	f.plan.right.Append(right.index, right.value)
}
