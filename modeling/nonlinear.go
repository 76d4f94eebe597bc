package modeling

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/backends/conic"
)

// Function is a [Scalar] or a [Nonlinear]: what can be an objective or a side
// of a scalar inequality.
type Function interface{ function() Nonlinear }

// Nonlinear is an affine expression plus multiples of quadratics, norms and
// maxima of affine expressions. It must be convex where it is minimised or
// bounded above, and concave where it is maximised or bounded below. The zero
// Nonlinear is 0.
type Nonlinear struct {
	affine Scalar // carries the origin of the whole
	curves *lazy[curves]
}

type curveKind uint8

const (
	sumOfSquares  curveKind = iota // |a|²
	dotProduct                     // a'b
	norm1                          // Σ |a[i]|
	norm2                          // |a|
	maximum                        // max a[i]
	maxEigenvalue                  // of matrix
)

// curve is one nonlinear summand. Every kind but dotProduct is convex.
type curve struct {
	kind   curveKind
	weight float64
	a, b   forms
	middle *conic.Columns // of a dotProduct with b = middle·a, where known
	matrix *lazy[factored]
}

func (c curve) quadratic() bool { return c.kind == sumOfSquares || c.kind == dotProduct }

type curves []curve

func (c curves) size() int { return len(c) }

func (curves) total(addends []addend[curves]) curves {
	var sum curves
	for _, a := range addends {
		for _, c := range a.value {
			if c.weight *= a.weight; c.weight != 0 {
				sum = append(sum, c)
			}
		}
	}
	return sum
}

func nonlinearOf(o origin, c curve) Nonlinear {
	c.weight = 1
	return Nonlinear{Scalar{Vec{origin: o}}, ready(curves{c})}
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
	middle = symmetricPart(middle)
	return nonlinearOf(v.origin, curve{kind: dotProduct, a: v.forms(), b: v.forms().mapped(middle), middle: middle})
}

// Norm1 returns the sum of the absolute values of the entries.
func (v Vec) Norm1() Nonlinear { return nonlinearOf(v.origin, curve{kind: norm1, a: v.forms()}) }

// Norm2 returns the Euclidean norm.
func (v Vec) Norm2() Nonlinear { return nonlinearOf(v.origin, curve{kind: norm2, a: v.forms()}) }

// NormInf returns the largest absolute value of an entry.
func (v Vec) NormInf() Nonlinear {
	if v.n == 0 {
		return v.Sum().function()
	}
	return Stack(v, v.Neg()).Max()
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
	if c.curves = f.curves.get(); len(c.curves) > 0 {
		c.kind = nonlinearKind
	}
	return c
}
