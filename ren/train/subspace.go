package train

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
)

// join returns the matrices side by side.
func join(parts ...dense.Matrix) dense.Matrix {
	cols := 0
	for _, p := range parts {
		cols += p.Cols
	}
	joined := dense.New(parts[0].Rows, cols)
	cols = 0
	for _, p := range parts {
		joined.Slice(0, p.Rows, cols, cols+p.Cols).CopyFrom(p)
		cols += p.Cols
	}
	return joined
}

func ones(rows int) dense.Matrix { return reshape(slices.Repeat([]float64{1}, rows), 1) }

func product(ta, tb dense.Op, a, b dense.Matrix) dense.Matrix {
	rows, cols := a.Rows, b.Cols
	if ta == dense.Trans {
		rows = a.Cols
	}
	if tb == dense.Trans {
		cols = b.Rows
	}
	c := dense.New(rows, cols)
	dense.Gemm(ta, tb, 1, a, b, 0, c)
	return c
}

// covarianceFactor returns the Cholesky factor of a'a/rows, with a ridge that is
// relative to its mean eigenvalue.
func covarianceFactor(a dense.Matrix, ridge float64) dense.Matrix {
	factor := dense.New(a.Cols, a.Cols)
	dense.Syrk(dense.Trans, 1/float64(a.Rows), a, 0, factor)
	mean := mat.Trace(factor.Dense()) / float64(a.Cols)
	for i := range a.Cols {
		factor.Row(i)[i] += ridge*mean + 1e-100
	}
	dense.Cholesky(factor)
	return factor
}

// regress returns the W that minimises |targets - regressors·W'|.
func regress(targets, regressors dense.Matrix, ridge float64) dense.Matrix {
	w, factor := product(dense.Trans, dense.NoTrans, targets, regressors), covarianceFactor(regressors, ridge)
	dense.Scale(1/float64(regressors.Rows), w.Data)
	dense.SolveRight(dense.Trans, factor, w)
	dense.SolveRight(dense.NoTrans, factor, w)
	return w
}

// whiten makes the columns of a uncorrelated, with unit variance.
func whiten(a dense.Matrix) {
	unitsOf(a).standardise(a)
	dense.SolveRight(dense.Trans, covarianceFactor(a, 1e-9), a)
}

// subspaceTransitions estimates states from inputs and outputs, by the subspace
// method with the given horizon: the state is the part of the past that best
// predicts the future, once the future inputs are accounted for. It returns a
// one-step problem on those states, or nil if the records are too short.
func subspaceTransitions(s samples, order, horizon int) *problem {
	const maxWindows = 4096
	ridge := knob("RIDGE", 1e-7)
	var at []int
	for _, r := range s.records {
		for k := r.from + horizon; k+horizon <= r.to; k++ {
			at = append(at, k)
		}
	}
	if horizon*s.y.Cols < order || len(at) < 2*horizon*(2*s.u.Cols+s.y.Cols) {
		return nil
	}
	n := min(len(at), maxWindows)
	// windows returns, for each chosen sample k, rows [k+from, k+to) of a as one row.
	windows := func(a dense.Matrix, from, to int) dense.Matrix {
		w := dense.New(n, (to-from)*a.Cols)
		for i := range n {
			copy(w.Row(i), a.Data[(at[i*len(at)/n]+from)*a.Cols:])
		}
		return w
	}
	pastAt := func(shift int) dense.Matrix {
		return join(windows(s.u, shift-horizon, shift), windows(s.y, shift-horizon, shift))
	}
	past := pastAt(0)
	future := join(windows(s.u, 0, horizon), ones(n))
	dense.Gemm(dense.NoTrans, dense.Trans, -1, future, regress(past, future, ridge), 1, past)
	predictor := regress(windows(s.y, 0, horizon), past, ridge)
	predicted := product(dense.NoTrans, dense.Trans, past, predictor)
	var svd mat.SVD
	if !svd.Factorize(product(dense.Trans, dense.NoTrans, predicted, predicted).Dense(), mat.SVDThinU) {
		return nil
	}
	var directions mat.Dense
	svd.UTo(&directions)
	toState := product(dense.Trans, dense.NoTrans, predictor, dense.FromMat(directions.Slice(0, predictor.Rows, 0, order)))

	states := dense.New(2*n, order)
	x, next := rowRange(states, 0, n), rowRange(states, n, 2*n)
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, pastAt(0), toState, 0, x)
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, pastAt(1), toState, 0, next)
	whiten(states)
	dense.Axpy(-1, x.Data[:n*order], next.Data[:n*order])
	return &problem{u: windows(s.u, 0, 1), x: x, target: join(next, windows(s.y, 0, 1)), change: unitsOf(next).deviation, heldOut: make([]bool, n)}
}
