package modeling

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// Function is a [Scalar] or a [Nonlinear]: what can be an objective or a side
// of a scalar inequality.
type Function interface{ function() Nonlinear }

// Nonlinear is an affine expression plus multiples of nonlinear functions of
// affine expressions. It must be convex where it is minimised or bounded above,
// and concave where it is maximised or bounded below. The zero Nonlinear is 0.
type Nonlinear struct {
	affine Scalar // carries the origin of the whole
	curves *lazy[curves]
}

func sumOfCurves(o origin, all curves) Nonlinear {
	return Nonlinear{Scalar{Vec{origin: o}}, ready(all)}
}

func nonlinearOf(o origin, c curve) Nonlinear {
	c.weight = 1
	return sumOfCurves(o, curves{c})
}

func (s Scalar) function() Nonlinear    { return Nonlinear{affine: s} }
func (f Nonlinear) function() Nonlinear { return f }

func functionOf(f Function) Nonlinear {
	if f == nil {
		return Nonlinear{affine: Scalar{Vec{}.fail("a nil Function")}}
	}
	return f.function()
}

// Square returns s².
func (s Scalar) Square() Nonlinear { return s.Vec().SumSquares() }

// Abs returns |s|.
func (s Scalar) Abs() Nonlinear { return s.Vec().Norm1() }

// Mul returns s·t. Only the sum that it ends up in need be convex.
func (s Scalar) Mul(t Scalar) Nonlinear { return s.Vec().Inner(t.Vec()) }

// Inner returns v'w. Only the sum that it ends up in need be convex.
func (v Vec) Inner(w Vec) Nonlinear {
	o := v.join(w.origin)
	if v == w {
		return v.SumSquares()
	}
	if v.n != w.n {
		o = o.join(mistake("Inner of vectors of lengths %d and %d", v.n, w.n))
	}
	return nonlinearOf(o, curve{kind: dotProduct, a: v.forms(), b: w.forms()})
}

// SumSquares returns v'v.
func (v Vec) SumSquares() Nonlinear {
	return nonlinearOf(v.origin, curve{kind: sumOfSquares, a: v.forms(), b: v.forms()})
}

// QuadForm returns v'qv.
func (v Vec) QuadForm(q mat.Matrix) Nonlinear {
	middle, err := sparseOf("QuadForm", q)
	if err != nil {
		return Scalar{v.fail("%w", err)}.function()
	}
	if middle.Rows != v.n || middle.Cols() != v.n {
		return Scalar{v.fail("QuadForm of a vector of length %d with a %d×%d matrix", v.n, middle.Rows, middle.Cols())}.function()
	}
	return nonlinearOf(v.origin, curve{kind: dotProduct, a: v.forms(), b: v.forms(), middle: symmetricPart(middle)})
}

// Norm1 returns the sum of the absolute values of the entries.
func (v Vec) Norm1() Nonlinear { return nonlinearOf(v.origin, curve{kind: norm1, a: v.forms()}) }

// Norm2 returns the Euclidean norm.
func (v Vec) Norm2() Nonlinear { return nonlinearOf(v.origin, curve{kind: norm2, a: v.forms()}) }

// NormInf returns the largest absolute value of an entry.
func (v Vec) NormInf() Nonlinear {
	if v.n == 0 {
		return v.Norm1()
	}
	return Stack(v, v.Neg()).Max()
}

// Norm returns the p-norm, for p from 1 to +∞.
func (v Vec) Norm(p float64) Nonlinear {
	switch {
	case p == 1:
		return v.Norm1()
	case p == 2:
		return v.Norm2()
	case p > maxExponent:
		return v.NormInf()
	case !(p > 1):
		v = v.fail("Norm with p = %v, which is not at least 1", p)
	}
	return nonlinearOf(v.origin, curve{kind: normP, parameter: p, a: v.forms()})
}

// LogSumExp returns the logarithm of the sum of the entries' exponentials, a
// convex function.
func (v Vec) LogSumExp() Nonlinear {
	if v.n == 0 {
		v = v.fail("LogSumExp of an empty vector")
	}
	return nonlinearOf(v.origin, curve{kind: logSumExp, a: v.forms()})
}

// GeoMean returns the geometric mean of the entries, which is concave and keeps
// them nonnegative.
func (v Vec) GeoMean() Nonlinear {
	if v.n == 0 {
		v = v.fail("GeoMean of an empty vector")
	}
	return nonlinearOf(v.origin, curve{kind: geometricMean, a: v.forms()})
}

// Max returns the largest entry, a convex function.
func (v Vec) Max() Nonlinear {
	if v.n == 0 {
		v = v.fail("Max or Min of an empty vector")
	}
	return nonlinearOf(v.origin, curve{kind: maximum, a: v.forms()})
}

// Min returns the least entry, a concave function.
func (v Vec) Min() Nonlinear { return v.Neg().Max().Neg() }

// SumSquares returns the sum of the squares of the entries.
func (x Mat) SumSquares() Nonlinear { return x.Entries().SumSquares() }

// Frobenius returns the Euclidean norm of the entries.
func (x Mat) Frobenius() Nonlinear { return x.Entries().Norm2() }

// SpectralNorm returns the largest singular value.
func (x Mat) SpectralNorm() Nonlinear { return SymBlocks(Row{nil}, Row{x, nil}).MaxEigenvalue() }

// NuclearNorm returns the sum of the singular values.
func (x Mat) NuclearNorm() Nonlinear {
	if x.rows == 0 || x.cols == 0 {
		return sumOfCurves(x.origin, nil)
	}
	return nonlinearOf(x.origin, curve{kind: nuclearNorm, matrix: x.sum})
}

// SumSquares returns the sum of the squares of all entries, in both triangles.
func (s Sym) SumSquares() Nonlinear { return s.isometric().SumSquares() }

// Frobenius returns the Euclidean norm of all entries, in both triangles.
func (s Sym) Frobenius() Nonlinear { return s.isometric().Norm2() }

// isometric returns a vector with the norm of s and about half its entries.
func (s Sym) isometric() Vec { return Stack(s.Diag(), s.OffDiag().Scale(math.Sqrt2)) }

// MaxEigenvalue returns the largest eigenvalue, a convex function.
func (s Sym) MaxEigenvalue() Nonlinear {
	if s.Order() == 0 {
		s.mat = s.mat.fail("eigenvalue of an empty matrix")
	}
	return nonlinearOf(s.mat.origin, curve{kind: maxEigenvalue, matrix: s.mat.sum})
}

// MinEigenvalue returns the least eigenvalue, a concave function.
func (s Sym) MinEigenvalue() Nonlinear { return s.Neg().MaxEigenvalue().Neg() }

// LogDet returns the logarithm of the determinant, which is concave and keeps s
// positive definite.
func (s Sym) LogDet() Nonlinear {
	if s.Order() == 0 {
		return sumOfCurves(s.mat.origin, nil)
	}
	return nonlinearOf(s.mat.origin, curve{kind: logDet, matrix: s.mat.sum})
}

// Err returns the first mistake made in building f. Convexity is judged later,
// where f is used.
func (f Nonlinear) Err() error { return f.affine.Err() }

// Add returns f + g.
func (f Nonlinear) Add(g Function) Nonlinear {
	h := functionOf(g)
	return Nonlinear{f.affine.Add(h.affine), f.curves.add(1, h.curves)}
}

// Sub returns f - g.
func (f Nonlinear) Sub(g Function) Nonlinear {
	h := functionOf(g)
	return Nonlinear{f.affine.Sub(h.affine), f.curves.add(-1, h.curves)}
}

// Scale returns c·f.
func (f Nonlinear) Scale(c float64) Nonlinear { return Nonlinear{f.affine.Scale(c), f.curves.scale(c)} }

// Neg returns -f.
func (f Nonlinear) Neg() Nonlinear { return f.Scale(-1) }

// Shift returns f + c.
func (f Nonlinear) Shift(c float64) Nonlinear { return f.Add(Const(c)) }

// Leq returns the constraint f ≤ g, where f - g must be convex.
func (f Nonlinear) Leq(g Function) Constraint { return f.Sub(g).compare(atMost) }

// Geq returns the constraint f ≥ g, where f - g must be concave.
func (f Nonlinear) Geq(g Function) Constraint { return f.Sub(g).compare(atLeast) }

// AtMost returns the constraint f ≤ c, for a convex f.
func (f Nonlinear) AtMost(c float64) Constraint { return f.Leq(Const(c)) }

// AtLeast returns the constraint f ≥ c, for a concave f.
func (f Nonlinear) AtLeast(c float64) Constraint { return f.Geq(Const(c)) }

func (f Nonlinear) compare(r relation) Constraint {
	c := rowConstraint(r, f.affine.Vec())
	c.curves = f.curves.get()
	if len(c.curves) > 0 {
		c.kind = nonlinearKind
	}
	return c
}
