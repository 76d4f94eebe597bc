package modeling

import "gonum.org/v1/gonum/mat"

// Sym is a matrix of affine expressions that is symmetric by construction. Its
// comparisons are in the semidefinite order; for entrywise ones, compare its
// [Sym.Triangle], [Sym.Diag] or [Sym.OffDiag]. The zero Sym is like the zero [Mat].
type Sym struct{ mat Mat }

// ConstSym returns a copy of a as an expression.
func ConstSym(a mat.Symmetric) Sym { return Sym{constMat(sparseOf("ConstSym", a))} }

// Identity returns the identity matrix of order n.
func Identity(n int) Sym { return ScaledIdentity(Const(1), n) }

// ScaledIdentity returns s·I of order n.
func ScaledIdentity(s Scalar, n int) Sym {
	if n < 0 {
		return Sym{Mat{}.fail("identity matrix of order %d", n)}
	}
	return Diagonal(s.Repeat(n))
}

// Gram returns the constant a'a.
func Gram(a mat.Matrix) Sym {
	c, err := sparseOf("Gram", a)
	if err == nil {
		c = product(transpose(c), c)
	}
	return Sym{constMat(c, err)}
}

// Diagonal returns the matrix with v on its diagonal.
func Diagonal(v Vec) Sym {
	grid := newGrid(v.n, v.n, v.n)
	grid.core.symmetric = true
	for i, f := range v.forms() {
		grid.put(int32(i), int32(i), 1, f)
	}
	return Sym{grid.mat(v.origin)}
}

// Products returns Σ weights[i]·(aᵢbᵢ' + bᵢaᵢ')/2, where aᵢ and bᵢ are the rows of
// a and b. Its quadratic form in z is Σ weights[i]·(aᵢ'z)(bᵢ'z).
func Products(weights Vec, a, b mat.Matrix) Sym {
	half := Diagonal(weights).mat.Scale(0.5)
	left, err := sparseOf("Products", a)
	if err != nil {
		return Sym{half.fail("%w", err)}
	}
	right, err := sparseOf("Products", b)
	if err != nil {
		return Sym{half.fail("%w", err)}
	}
	if left.Rows != weights.n || right.Rows != weights.n || left.Cols() != right.Cols() {
		return Sym{half.fail("Products of %d weights with %d×%d and %d×%d matrices",
			weights.n, left.Rows, left.Cols(), right.Rows, right.Cols())}
	}
	return half.transform(left, right).PlusTranspose()
}

// Err returns the first mistake made in building s.
func (s Sym) Err() error { return s.mat.err }

// Order returns the number of rows and of columns.
func (s Sym) Order() int { return s.mat.rows }

// Mat returns s as a general matrix.
func (s Sym) Mat() Mat { return s.mat }

// Add returns s + t.
func (s Sym) Add(t Sym) Sym { return Sym{s.mat.Add(t.mat)} }

// Sub returns s - t.
func (s Sym) Sub(t Sym) Sym { return Sym{s.mat.Sub(t.mat)} }

// Scale returns c·s.
func (s Sym) Scale(c float64) Sym { return Sym{s.mat.Scale(c)} }

// Neg returns -s.
func (s Sym) Neg() Sym { return s.Scale(-1) }

// Congruence returns a'·s·a.
func (s Sym) Congruence(a mat.Matrix) Sym {
	factor, err := sparseOf("Congruence", a)
	if err != nil {
		return Sym{s.mat.fail("%w", err)}
	}
	if factor.Rows != s.Order() {
		return Sym{s.mat.fail("Congruence of a matrix of order %d by a %d×%d one", s.Order(), factor.Rows, factor.Cols())}
	}
	return Sym{s.mat.transform(factor, factor)}
}

// LeftMul returns l·s.
func (s Sym) LeftMul(l mat.Matrix) Mat { return s.mat.LeftMul(l) }

// RightMul returns s·r.
func (s Sym) RightMul(r mat.Matrix) Mat { return s.mat.RightMul(r) }

// MulVec returns s·v.
func (s Sym) MulVec(v []float64) Vec { return s.mat.MulVec(v) }

// MulElem returns s with entry (i, j) multiplied by that of weights.
func (s Sym) MulElem(weights mat.Symmetric) Sym { return Sym{s.mat.MulElem(weights)} }

// Slice returns the principal submatrix of rows and columns from to to-1.
func (s Sym) Slice(from, to int) Sym { return Sym{s.mat.Slice(from, to, from, to)} }

// At returns the entry in row i and column j.
func (s Sym) At(i, j int) Scalar { return s.mat.At(i, j) }

// Diag returns the diagonal.
func (s Sym) Diag() Vec { return s.mat.Diag() }

// Triangle returns the entries on and above the diagonal, row by row.
func (s Sym) Triangle() Vec { return s.above(0) }

// OffDiag returns the entries above the diagonal, row by row.
func (s Sym) OffDiag() Vec { return s.above(1) }

func (s Sym) above(offset int) Vec {
	n := s.Order()
	i, j := 0, offset-1
	return s.mat.gather(triangle(n-offset), func(int) (int, int) {
		j++
		if j == n {
			i++
			j = i + offset
		}
		return i, j
	})
}

// triangle returns the number of entries in a triangle of order n.
func triangle(n int) int { return n * (n + 1) / 2 }

// packed returns the place of entry (i, j) in [Sym.Triangle] of order n.
func packed(n, i, j int) int {
	i, j = min(i, j), max(i, j)
	return i*n - triangle(i) + j
}

// Trace returns the sum of the diagonal.
func (s Sym) Trace() Scalar { return s.mat.Trace() }

// Inner returns the inner product of c and s, which is the trace of c·s.
func (s Sym) Inner(c mat.Matrix) Scalar { return s.mat.Inner(c) }

// Eq returns the constraint s = t, with one row per entry of the triangle.
func (s Sym) Eq(t Sym) Constraint {
	difference := Sym{s.mat.add("Eq", -1, t.mat)}
	c := difference.Triangle().Zero()
	c.order = difference.Order()
	return c
}

// Geq returns the constraint that s - t is positive semidefinite.
func (s Sym) Geq(t Sym) Constraint { return lmiConstraint(atLeast, s.mat.add("Geq", -1, t.mat)) }

// Leq returns the constraint that t - s is positive semidefinite.
func (s Sym) Leq(t Sym) Constraint { return lmiConstraint(atMost, s.mat.add("Leq", -1, t.mat)) }

// PSD returns the constraint that s is positive semidefinite.
func (s Sym) PSD() Constraint { return lmiConstraint(atLeast, s.mat) }

// NSD returns the constraint that s is negative semidefinite.
func (s Sym) NSD() Constraint { return lmiConstraint(atMost, s.mat) }
