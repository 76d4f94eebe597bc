package modeling

import "gonum.org/v1/gonum/mat"

// Scalar is an affine expression with one value. The zero Scalar is 0.
type Scalar struct{ vec Vec }

// Const returns the number c as an expression.
func Const(c float64) Scalar { return scalarOf(origin{}, form{constant: c}) }

func scalarOf(o origin, f form) Scalar { return Scalar{vecOf(o, forms{f})} }

func (s Scalar) form() form {
	if s.vec.sum == nil {
		return form{}
	}
	return s.vec.forms()[0]
}

// Err returns the first mistake made in building s.
func (s Scalar) Err() error { return s.vec.err }

// Add returns s + t.
func (s Scalar) Add(t Scalar) Scalar { return Scalar{s.vec.Add(t.vec)} }

// Sub returns s - t.
func (s Scalar) Sub(t Scalar) Scalar { return Scalar{s.vec.Sub(t.vec)} }

// Scale returns c·s.
func (s Scalar) Scale(c float64) Scalar { return Scalar{s.vec.Scale(c)} }

// Neg returns -s.
func (s Scalar) Neg() Scalar { return s.Scale(-1) }

// Shift returns s + c.
func (s Scalar) Shift(c float64) Scalar { return s.Add(Const(c)) }

// Vec returns s as a vector of length 1.
func (s Scalar) Vec() Vec {
	if s.vec.sum == nil {
		return vecOf(s.vec.origin, forms{{}})
	}
	return s.vec
}

// Repeat returns the vector of n copies of s.
func (s Scalar) Repeat(n int) Vec {
	if n < 0 {
		return Vec{origin: s.vec.join(mistake("Repeat %d times", n))}
	}
	rows, f := make(forms, n), s.form()
	for i := range rows {
		rows[i] = f
	}
	return vecOf(s.vec.origin, rows)
}

// Mat returns s as a 1×1 matrix.
func (s Scalar) Mat() Mat { return s.Vec().Mat() }

// TimesMat returns s·a.
func (s Scalar) TimesMat(a mat.Matrix) Mat {
	transposed, err := transposeOf("TimesMat", a)
	if err != nil || s.vec.err != nil {
		return Mat{origin: s.vec.join(origin{err: err})}
	}
	grid, f := newGrid(transposed.Cols(), transposed.Rows, len(transposed.Value)), s.form()
	eachEntry(transposed, func(j, i int32, value float64) { grid.put(i, j, value, f) })
	return grid.mat(s.vec.origin)
}

// TimesSym returns s·a. For s·U'U, [ScaledIdentity] with [Sym.Congruence] keeps
// the factors.
func (s Scalar) TimesSym(a mat.Symmetric) Sym { return Sym{s.TimesMat(a)} }

// Eq returns the constraint s = t.
func (s Scalar) Eq(t Scalar) Constraint { return s.Vec().Eq(t.Vec()) }

// Leq returns the constraint s ≤ f, for an affine or concave f.
func (s Scalar) Leq(f Function) Constraint { return s.function().Leq(f) }

// Geq returns the constraint s ≥ f, for an affine or convex f.
func (s Scalar) Geq(f Function) Constraint { return s.function().Geq(f) }

// Zero returns the constraint s = 0.
func (s Scalar) Zero() Constraint { return s.Vec().Zero() }

// Nonneg returns the constraint s ≥ 0.
func (s Scalar) Nonneg() Constraint { return s.Vec().Nonneg() }

// EqualTo returns the constraint s = c.
func (s Scalar) EqualTo(c float64) Constraint { return s.Vec().EqualTo(c) }

// AtLeast returns the constraint s ≥ c.
func (s Scalar) AtLeast(c float64) Constraint { return s.Vec().AtLeast(c) }

// AtMost returns the constraint s ≤ c.
func (s Scalar) AtMost(c float64) Constraint { return s.Vec().AtMost(c) }

// Between returns the constraints lower ≤ s and s ≤ upper.
func (s Scalar) Between(lower, upper float64) Constraint { return s.Vec().Between(lower, upper) }
