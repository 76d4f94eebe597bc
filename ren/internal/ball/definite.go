package ball

import (
	"cmp"
	"math"

	"github.com/reins/reins/internal/dense"
)

// PositiveDefinite reports whether it can prove that z'Az > 0 for every member
// A of the square matrix m and every z ≠ 0. Only the symmetric part matters.
//
// After scaling to a diagonal near 1, the proof needs a least eigenvalue above
// the radii and about n²·1e-15.
func (m Mat) PositiveDefinite() bool { return Host{}.PositiveDefinite(m) }

// PositiveDefinite is [Mat.PositiveDefinite].
func (h Host) PositiveDefinite(m Mat) bool {
	n := m.Rows()
	if n == 0 {
		return true
	}
	a, spread, ok := m.balanced()
	if !ok {
		return false
	}
	trace := 0.0
	for i := range n {
		trace += a.At(i, i)
	}
	gamma := SumError(n+2, 1)
	shift := (spread + 3*gamma*trace) * 1.001

	// Any L will do: A = LL' + shift·I + E is definite if shift > ‖E‖. So the
	// factorisation is not trusted; only the product that gives E is.
	l := dense.New(n, n)
	for i := range n {
		a.Set(i, i, a.At(i, i)-shift)
		copy(l.Row(i), a.Row(i)[:i+1])
	}
	if !h.runner.Cholesky(l) {
		return false
	}
	mass := 0.0
	for i := range n {
		clear(l.Row(i)[i+1:])
		mass += dense.Dot(l.Row(i), l.Row(i))
	}
	product := dense.New(n, n)
	h.runner.Syrk(dense.NoTrans, 1, l, 0, product)
	if h.runner.Stopped() {
		return false
	}
	rowSums := make([]float64, n)
	for i := range n {
		for j, p := range product.Row(i)[:i+1] {
			e := math.Abs(a.At(i, j) - p)
			rowSums[i] += e
			if j < i {
				rowSums[j] += e
			}
		}
	}
	residual := 0.0
	for _, sum := range rowSums {
		residual = max(residual, sum)
	}
	// The product errs by gamma·|L||L'|, of norm at most gamma·mass; the shifted
	// diagonal by 2·unit; and underflow by far less than tiny.
	return (spread+residual+gamma*mass+2*unit+tiny)*(1+4*gamma) < shift
}

// balanced returns the lower triangle of the symmetric part of the midpoints,
// scaled by powers of two to a diagonal in [1/4, 2), and the largest row sum of
// the radii to match.
func (m Mat) balanced() (a dense.Matrix, spread float64, ok bool) {
	n := m.Rows()
	scale := make([]Num, n)
	for i := range n {
		diagonal := m.mid.At(i, i)
		if !(diagonal > 0) || math.IsInf(diagonal, 1) {
			return a, 0, false
		}
		_, exponent := math.Frexp(diagonal)
		scale[i] = Exact(math.Ldexp(1, -exponent/2))
	}
	a = dense.New(n, n)
	rowSums := make([]float64, n)
	for i := range n {
		for j := range i + 1 {
			x := m.At(i, j).Add(m.At(j, i)).Mul(Exact(scale[i].Mid * scale[j].Mid / 2))
			a.Set(i, j, x.Mid)
			rowSums[i] += x.Rad
			if j < i {
				rowSums[j] += x.Rad
			}
		}
	}
	for _, sum := range rowSums {
		spread = max(spread, sum)
	}
	return a, spread, spread < 2
}

// CoveringRoot returns, for a wide m, a square R with RR' ⪰ mm' proved. So R maps
// the unit ball onto a set that holds m's image of it. Failing that, it returns m.
func (m Mat) CoveringRoot() Mat { return Host{}.CoveringRoot(m) }

// CoveringRoot is [Mat.CoveringRoot].
func (h Host) CoveringRoot(m Mat) Mat {
	n := m.Rows()
	if m.Cols() <= n || n == 0 {
		return m
	}
	gram := h.Mul(m, m.T())
	root, largest := dense.FromMat(gram.Mid()), 0.0
	for i := range n {
		largest = max(largest, root.At(i, i))
	}
	for i := range n {
		root.Set(i, i, cmp.Or(root.At(i, i)*(1+1e-15*float64(n*(n+m.Cols())+10)), 1e-24*largest))
		clear(root.Row(i)[i+1:])
	}
	if !h.runner.Cholesky(root) {
		return m
	}
	if r := From(root.Dense()); h.PositiveDefinite(h.Mul(r, r.T()).Sub(gram)) {
		return r
	}
	return m
}

// Frobenius returns an upper bound on the Frobenius norm of every member of m.
func (m Mat) Frobenius() float64 { return frobenius(m.sizes(1, 1)) }

func frobenius(a dense.Matrix) float64 {
	sum := 0.0
	for i := range a.Rows {
		sum += dense.Dot(a.Row(i), a.Row(i))
	}
	if math.IsNaN(sum) {
		return math.Inf(1)
	}
	return math.Sqrt(sum) * (1 + SumError(a.Rows+a.Cols+8, 1))
}

// Norm returns an upper bound on the spectral norm of every member of m. For
// exact entries and order n it is within about n²·1e-15 of the norm.
func (m Mat) Norm() float64 { return Host{}.Norm(m) }

// Norm is [Mat.Norm].
func (h Host) Norm(m Mat) float64 {
	if m.Rows() < m.Cols() {
		m = m.T()
	}
	crude := m.Frobenius()
	n := m.Cols()
	if n <= 1 || crude == 0 || math.IsInf(crude, 1) {
		return crude
	}
	centre := Mat{m.mid, dense.New(m.Rows(), n)}
	gram := h.Mul(centre.T(), centre)
	if h.runner.Stopped() {
		return crude
	}
	square := h.eigenvalueCeiling(gram, m.Rows())
	if math.IsInf(square, 1) {
		return crude
	}
	return min(crude, Exact(square).Sqrt().Add(Exact(frobenius(m.rad))).Upper())
}

// LeastEigenvalue returns a number that z'Az/z'z is proved not to be below, for
// every member A of the square matrix m.
func (m Mat) LeastEigenvalue() float64 {
	crude := m.Frobenius()
	if crude == 0 || math.IsInf(crude, 1) {
		return -crude
	}
	return -min(crude, Host{}.eigenvalueCeiling(m.Scale(Exact(-1)), m.Rows()))
}

// eigenvalueCeiling returns a c for which cI - m is proved definite, or infinity. It
// starts just above an estimate, by the rounding in sums of so many terms.
func (h Host) eigenvalueCeiling(m Mat, terms int) float64 {
	n := m.Rows()
	estimate := h.largestEigenvalue(m.mid)
	size := max(estimate, frobenius(m.mid)/math.Sqrt(float64(n)))
	for excess := 16 * float64(n) * SumError(terms, 1); excess < 1 && !h.runner.Stopped(); excess *= 16 {
		ceiling := Exact(estimate + excess*size)
		gap := New(n, n, func(i, j int) Num {
			if i == j {
				return ceiling.Sub(m.At(i, j))
			}
			return m.At(i, j).Neg()
		})
		if h.PositiveDefinite(gap) {
			return ceiling.Upper()
		}
	}
	return math.Inf(1)
}

// largestEigenvalue estimates the largest eigenvalue of a symmetric matrix that is not zero.
func (h Host) largestEigenvalue(a dense.Matrix) float64 {
	const steps = 300 // of Lanczos, which is the faster beyond that order
	size := frobenius(a)
	negated := dense.New(a.Rows, a.Cols)
	dense.AddSymmetrized(negated, 0, -1/size, a)
	if a.Rows <= steps {
		return -size * dense.LeastEigenvalue(negated)
	}
	least, _ := dense.NewLanczos(a.Rows, steps).Least(func(dst, src []float64) {
		clear(dst) // which ends the iteration, if the host is stopped
		if !h.runner.Stopped() {
			h.runner.MulVec(dense.NoTrans, 1, negated, src, 0, dst)
		}
	}, 1e-10)
	return -size * least
}
