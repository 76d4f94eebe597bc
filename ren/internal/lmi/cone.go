package lmi

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/internal/ball"
)

// Nonnegative declares weights N, one for each pair of the first n entries of the
// signal y, and returns Σ N_ij y_i y_j. A [Point] lists them by rows, below the diagonal.
func (p *Program) Nonnegative(y ball.Mat, n int) Form {
	terms, weights := make([]Term, 0, n*(n-1)/2), p.Nonneg("N", n*(n-1)/2)
	for i := range n {
		for j := range i {
			terms = append(terms, Term{weights[len(terms)], i, j, 1})
		}
	}
	return Bilinear(y, y, terms)
}

// PositiveOnCone requires f to be positive wherever the signal y is nonnegative,
// by requiring f less [Program.Nonnegative] to be positive definite.
//
// It is meant for many cones of which few matter. The solver is given only those
// for which a quick search on the host finds no weights.
func (p *Program) PositiveOnCone(name string, f Form, y ball.Mat) {
	p.conditions = append(p.conditions, condition{name, f.Sub(p.Nonnegative(y, y.Rows())), y.Rows() > 1})
}

// fitCone changes the weights N of a condition on a cone, which are its last part,
// to make it definite. It returns the least eigenvalue reached, on the given scale.
//
// This is a barrier method: it raises log det(A + shift·I) one weight at a time,
// and then lowers the shift toward the least eigenvalue. A search asks this of
// thousands of tiny cones in each round, each from its last weights. Giving them to
// the conic solver makes the whole search five to seven times slower. No answer
// rests on it: a cone that it fails to fit goes to the solver, and all are proved.
func (c condition) fitCone(values, sizes []float64) (least float64) {
	const rounds, wanted = 24, 1e-9
	n, cone := len(sizes), c.form.parts[len(c.form.parts)-1]
	a, work, y := dense.New(n, n), dense.New(n, n), dense.New(cone.left.Rows(), n)
	gram, unscale := dense.New(y.Rows, y.Rows), inverseRoots(sizes)
	factor := func(shift float64) bool {
		work.CopyFrom(a)
		for i := range n {
			work.Row(i)[i] += shift
		}
		return dense.Cholesky(work)
	}
	shift := 0.0
	for round := range rounds {
		c.form.approximate(a, values, unscale)
		if factor(-wanted) {
			return wanted
		}
		work.CopyFrom(a)
		least = dense.LeastEigenvalue(work)
		if round == 0 {
			shift = 4 * (wanted - least)
		}
		// On the central path the best eigenvalue is within n·gap of this one.
		gap := shift + least
		shift = 0.4*gap - least
		if least+float64(n)*gap < 0 || !factor(shift) {
			break
		}
		for i := range y.Rows {
			for j, x := range cone.left.MidRow(i) {
				y.Row(i)[j] = x * unscale[j]
			}
		}
		dense.SolveRight(dense.Trans, work, y)
		dense.Gemm(dense.NoTrans, dense.Trans, 1, y, y, 0, gram)
		for range 2 {
			sweep(gram, cone.terms, values)
		}
	}
	return min(least, 0)
}

// sweep sets each weight in turn to maximise log det A, where k = Y A⁻¹ Y' and A
// loses N_ij·(y_i y_j' + y_j y_i')/2. It keeps k up to date.
func sweep(k dense.Matrix, terms []Term, values []float64) {
	first, second := make([]float64, k.Rows), make([]float64, k.Rows)
	for _, t := range terms {
		ii, jj, ij := k.At(t.Left, t.Left), k.At(t.Right, t.Right), k.At(t.Left, t.Right)
		// Opposite rows would take an infinite step.
		c := max(-ij/max(ii*jj-ij*ij, 1e-2*ii*jj), -values[t.Of]/2)
		if c == 0 || math.IsNaN(c) {
			continue
		}
		values[t.Of] += 2 * c
		rest := 1 - c*ij
		scale := c / (rest*rest - c*c*ii*jj)
		copy(first, k.Row(t.Left))
		copy(second, k.Row(t.Right))
		for r := range k.Rows {
			ofFirst, ofSecond := scale*(c*jj*first[r]+rest*second[r]), scale*(rest*first[r]+c*ii*second[r])
			for s, row := 0, k.Row(r); s < len(row); s++ {
				row[s] += ofFirst*first[s] + ofSecond*second[s]
			}
		}
	}
}
