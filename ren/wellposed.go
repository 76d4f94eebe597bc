package ren

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/reins/reins/internal/dense"
)

// ErrNotWellPosed reports that no Λ proves that the implicit layer has a unique solution.
var ErrNotWellPosed = errors.New("the model is not well-posed")

// Multiplier returns the diagonal of a Λ that proves the model well-posed:
// m.Lambda if that does, and otherwise one that it searches for.
func (m *Model) Multiplier() ([]float64, error) {
	if m.Lambda != nil && m.provesWellPosed(m.Lambda) {
		return m.Lambda, nil
	}
	for i := range m.BiasV {
		if w, limit := m.Wv.At(i, i), 1/m.Activation.MaxSlope(); w >= limit {
			return nil, fmt.Errorf("%w: diagonal entry %d of Wv is %g, and must be below %g", ErrNotWellPosed, i+1, w, limit)
		}
	}
	if lambda := m.searchMultiplier(); lambda != nil {
		return lambda, nil
	}
	return nil, fmt.Errorf("%w: found no diagonal Λ ≻ 0 with 2Λ - ΛWv - Wv'Λ ≻ 0", ErrNotWellPosed)
}

// balanced returns Λ^½ (I - βWv) Λ^-½. Its symmetric part is positive definite
// exactly when Λ proves the model well-posed.
func (m *Model) balanced(lambda []float64) dense.Matrix {
	a, beta := dense.Identity(len(lambda)), m.Activation.MaxSlope()
	for i := range lambda {
		for j, w := range m.Wv.RawRowView(i) {
			a.Row(i)[j] -= beta * w * math.Sqrt(lambda[i]/lambda[j])
		}
	}
	return a
}

func (m *Model) provesWellPosed(lambda []float64) bool {
	if !(slices.Min(lambda) > 0) {
		return false
	}
	a := m.balanced(lambda)
	dense.Symmetrize(a)
	const aboveRounding = 1e-12
	for i := range lambda {
		a.Row(i)[i] *= 1 - aboveRounding
	}
	return dense.Cholesky(a)
}

// searchMultiplier solves the matrix inequality of well-posedness by the method
// of centres. With A the balanced matrix, a shift s makes A + A' + 2sI positive
// definite; each round moves Λ to the analytic centre for that shift and then
// lowers the shift, until none is needed or it can fall no further. Balancing
// anew at each step lets Λ span many orders of magnitude, as a deep layered Wv
// demands. It returns nil on failure.
func (m *Model) searchMultiplier() []float64 {
	const (
		maxSteps = 2000
		retained = 0.2 // the share of the spare shift that a round keeps
	)
	lambda := slices.Repeat([]float64{1}, len(m.BiasV))
	shift, centred := math.Inf(1), true
	for range maxSteps {
		if m.provesWellPosed(lambda) {
			return lambda
		}
		a := m.balanced(lambda)
		if centred {
			symmetric := dense.New(a.Rows, a.Cols)
			dense.AddSymmetrized(symmetric, 0, 1, a)
			needed := -dense.LeastEigenvalue(symmetric)
			spare := min(shift-needed, 1+needed)
			if !(spare*float64(a.Rows) > 1e-3*needed+1e-13) {
				return nil
			}
			shift = needed + retained*spare
		}
		step, decrement := centringStep(a, shift)
		if step == nil {
			return nil
		}
		for i := range lambda {
			lambda[i] *= 1 + step[i]/(1+decrement)
		}
		centred = decrement < 0.5
	}
	return nil
}

// centringStep returns the Newton step at D = I, and its decrement, for
//
//	maximize log det(DB + B'D) + Σ log d_i - 2 Σ d_i,   B = a + shift·I.
//
// It overwrites a, and returns nil if rounding defeats a factorisation.
func centringStep(a dense.Matrix, shift float64) (step []float64, decrement float64) {
	n := a.Rows
	for i := range n {
		a.Row(i)[i] += shift
	}
	inverse, left, hessian := dense.New(n, n), dense.New(n, n), dense.New(n, n)
	dense.AddSymmetrized(inverse, 0, 2, a)
	if !dense.Cholesky(inverse) {
		return nil, 0
	}
	dense.InverseFromCholesky(inverse, inverse)
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, a, inverse, 0, left)
	dense.Gemm(dense.NoTrans, dense.Trans, 1, left, a, 0, hessian)
	gradient := make([]float64, n)
	for i := range n {
		gradient[i] = 2*left.At(i, i) - 1
		for j := range i + 1 {
			hessian.Set(i, j, 2*(inverse.At(i, j)*hessian.At(i, j)+left.At(i, j)*left.At(j, i)))
		}
		hessian.Row(i)[i]++
	}
	if !dense.Cholesky(hessian) {
		return nil, 0
	}
	step = slices.Clone(gradient)
	dense.SolveVec(dense.NoTrans, hessian, step)
	dense.SolveVec(dense.Trans, hessian, step)
	return step, math.Sqrt(dense.Dot(step, gradient))
}
