package modeling

import "github.com/reins/reins/backends/conic"

// Lifted is a vector s together with a relaxation of ss': the PSD variable
//
//	M = [1 s'; s S],
//
// in which S stands for ss'. A product of two affine functions of s is then
// linear in M. As a [Vec], a Lifted is s itself.
type Lifted struct {
	Vec
	block *block
}

// Matrix returns M.
func (l Lifted) Matrix() Sym {
	if l.block == nil {
		return Sym{Mat{origin: l.origin}}
	}
	return l.block.whole
}

// Times returns the relaxed products a[i]·b[i] of two affine functions of s.
// Each reaches the solver as one term.
func (l Lifted) Times(a, b Vec) Vec {
	o := l.join(a.origin).join(b.origin)
	if a.n != b.n {
		o = o.join(mistake("Times of vectors of lengths %d and %d", a.n, b.n))
	}
	left, o := l.coefficients(o, "Times", a)
	right, o := l.coefficients(o, "Times", b)
	if o.err != nil {
		return Vec{origin: o}
	}
	rows, sum := make(forms, a.n), newBuilder(a.n)
	for i := range rows {
		l.block.addProduct(&sum, 1, column(left, i), column(right, i))
		rows[i] = sum.finish()
	}
	return vecOf(o, rows)
}

// Outer returns the relaxed aa' of an affine function of s. So
// l.Outer(a).Inner(J) is the relaxed a'Ja.
func (l Lifted) Outer(a Vec) Sym { return Sym{l.cross("Outer", a, a)} }

// Cross returns the relaxed ab' of two affine functions of s.
func (l Lifted) Cross(a, b Vec) Mat { return l.cross("Cross", a, b) }

func (l Lifted) cross(op string, a, b Vec) Mat {
	left, o := l.coefficients(l.join(a.origin).join(b.origin), op, a)
	right := left
	if b.sum != a.sum {
		right, o = l.coefficients(o, op, b)
	}
	if o.err != nil {
		return Mat{origin: o}
	}
	parts := []part{{weight: 1, left: left, right: right, core: &l.block.core}}
	return matOf(o, factored{rows: a.n, cols: b.n, parts: parts})
}

// coefficients returns the matrix C with v = C'(1, s), or adds a mistake to o.
func (l Lifted) coefficients(o origin, op string, v Vec) (*conic.Columns, origin) {
	if o.err != nil {
		return nil, o
	}
	if l.block == nil {
		return nil, mistake("%s of a Lifted that did not come from Lift", op)
	}
	rows := v.forms()
	c := newSparse(l.block.order, v.n, rows.size())
	one := productKey(l.block.index, 0, 0)
	for _, f := range rows {
		push(c, 0, f.constant)
		for _, t := range f.terms {
			if t.key-one >= key(l.block.order) {
				return nil, mistake("%s of a vector that is not affine in the lifted variable %q", op, l.block.name)
			}
			push(c, int32(t.key-one), t.coef)
		}
		endColumn(c)
	}
	if !allFinite(c.Value) {
		return nil, mistake("%s of a vector with a NaN or infinite coefficient", op)
	}
	return c, o
}
