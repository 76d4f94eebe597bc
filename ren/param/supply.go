package param

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/reins/reins/internal/dense"
)

// symmetricFunction returns f of the symmetric part of a, applied to its eigenvalues.
func symmetricFunction(a mat.Matrix, f func(float64) float64) *mat.Dense {
	symmetric := dense.FromMat(a)
	dense.Symmetrize(symmetric)
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(symmetric.Rows, symmetric.Data), true) {
		return symmetric.Dense() // it is not finite
	}
	var vectors, scaled mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.Values(nil)
	for i, x := range values {
		values[i] = f(x)
	}
	scaled.Apply(func(_, j int, x float64) float64 { return x * values[j] }, &vectors)
	dense.Gemm(dense.NoTrans, dense.Trans, 1, dense.Matrix(scaled.RawMatrix()), dense.Matrix(vectors.RawMatrix()), 0, symmetric)
	return symmetric.Dense()
}

func leastEigenvalue(a mat.Matrix) float64 {
	symmetric := dense.FromMat(a)
	dense.Symmetrize(symmetric)
	return dense.LeastEigenvalue(symmetric)
}

// definite reports whether a symmetric matrix is positive definite beyond rounding, in any units.
func definite(a *mat.Dense) bool {
	const rounding = 1e-14
	shrunk := dense.FromMat(a)
	for i := range shrunk.Rows {
		shrunk.Row(i)[i] *= 1 - rounding
	}
	return dense.Cholesky(shrunk)
}

// feedthrough returns cQ, and a parametrisation of By for which cR ≻ 0.
func (b *builder) feedthrough() (cQ *mat.Dense, by expr, err error) {
	s, nu, ny := b.Guarantee.Supply, b.Inputs, b.Outputs
	cQ = symmetricFunction(s.Q, func(x float64) float64 { return max(-x, 0) })
	if ny == 0 {
		if !definite(s.R) {
			err = errors.New("the supply rate admits no model with y = x: such a model has no feedthrough, so R must be positive definite")
		}
		return cQ, zeros(b.States, nu), err
	}
	if ny == nu && mat.Norm(cQ, 1) == 0 && mat.Cond(s.S, 2) < 1e8 {
		// By'S + S'By + R = KK' + εI.
		var inverse mat.Dense
		err = inverse.Inverse(s.S.T())
		k := b.free(b.inputs, b.inputs, lower, eye(nu))
		target := b.mul(k, k.transposed()).plus(eye(nu).times(margin)).plus(b.free(b.inputs, b.inputs, strictlyLower).skew())
		return cQ, b.mul(constant(&inverse), target.minus(constant(s.R)).times(0.5)), err
	}

	// With cQ ≻ 0, cR = reach - (By - centre)' cQ (By - centre). A singular cQ is
	// raised by as much as leaves some By, since less would put the centre far away.
	size := cmp.Or(max(mat.Norm(s.Q, 2), mat.Norm(s.S, 2)), mat.Norm(s.R, 2))
	for floor := 1e-3 * size; floor > 1e-8*size; floor /= 10 {
		raise := func(x float64) float64 {
			if x < -1e-12*size {
				return -x
			}
			return floor
		}
		var centre, reach mat.Dense
		centre.Mul(symmetricFunction(s.Q, func(x float64) float64 { return 1 / raise(x) }), s.S)
		reach.Mul(s.S.T(), &centre)
		reach.Add(&reach, s.R)
		if !definite(&reach) {
			continue
		}
		left := symmetricFunction(s.Q, func(x float64) float64 { return 1 / math.Sqrt(raise(x)) })
		by = b.mul(constant(left), b.contraction(b.outputs, b.direct), constant(symmetricFunction(&reach, math.Sqrt)))
		return symmetricFunction(s.Q, raise), by.plus(constant(&centre)), nil
	}
	if leastEigenvalue(negated(s.Q)) < 0 {
		return nil, by, errors.New("the supply rate admits no model once the positive part of Q is dropped, as the parametrisation must: R + S'Q₋⁻¹S is not positive definite")
	}
	return nil, by, errors.New("the supply rate admits no model: R - S'Q⁻¹S is not positive definite, so some change of input has no positive supply whatever the output does")
}

func negated(a mat.Matrix) *mat.Dense {
	var n mat.Dense
	n.Scale(-1, a)
	return &n
}

// contraction returns a free matrix of norm below 1. The singular values of
// 2N(I + N'N)⁻¹ are 2s/(1+s²), which covers [0, 1].
func (b *builder) contraction(rows, cols []float64) expr {
	const shrink = 1 - 1e-7
	n := b.free(rows, cols, everywhere)
	return b.mul(n, b.inverse(b.mul(n.transposed(), n).plus(eye(len(cols))))).times(2 * shrink)
}
