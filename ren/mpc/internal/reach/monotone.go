package reach

import (
	"math"

	"github.com/reins/reins/internal/dense"
	"github.com/reins/reins/ren/mpc/internal/ocp"
)

// monotone bounds v by well-posedness alone, which needs no interval to start from.
//
// Take any v̂ with ẑ = σ(v̂), so that Δv = Wv Δz + b with b affine in s. Slopes in
// [0, β] give Δz'Λ(βΔv - Δz) ≥ 0. With LL' = 2Λ - β(ΛWv + Wv'Λ) and B = βL⁻¹Λ,
// that is |L'Δz - Bb| ≤ |Bb|. So with C = Wv L⁻ᵀ,
//
//	Δv_i ∈ ((I + CB) b)_i ± |C_i| |Bb|.
type monotone struct {
	b, centre dense.Matrix // B and I + CB
	bySlope   dense.Matrix // (I + CB) [Av Bv]
	gram      dense.Matrix // of B [Av Bv]
	reach     []float64    // |C_i|
}

// newMonotone returns nil if rounding defeats the factorisation.
func newMonotone(p *ocp.Problem) *monotone {
	nz, ns, beta, w := p.NZ, p.NS(), p.Model.Activation.MaxSlope(), p.Drive.Z
	m := &monotone{dense.New(nz, nz), dense.New(nz, nz), dense.New(nz, ns), dense.New(ns, ns), make([]float64, nz)}
	l, c, driven := dense.New(nz, nz), dense.New(nz, nz), dense.New(nz, ns)
	for i, lambda := range p.Lambda {
		for j := range nz {
			l.Set(i, j, -beta*(lambda*w.At(i, j)+p.Lambda[j]*w.At(j, i)))
		}
		l.Row(i)[i] += 2 * lambda
		m.b.Set(i, i, beta*lambda)
		m.centre.Set(i, i, 1)
	}
	if !dense.Cholesky(l) {
		return nil
	}
	dense.SolveLeft(dense.NoTrans, l, m.b)
	c.CopyFrom(w)
	dense.SolveRight(dense.Trans, l, c)
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, c, m.b, 1, m.centre)
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, m.centre, p.Drive.S, 0, m.bySlope)
	dense.Gemm(dense.NoTrans, dense.NoTrans, 1, m.b, p.Drive.S, 0, driven)
	dense.Gemm(dense.Trans, dense.NoTrans, 1, driven, driven, 0, m.gram)
	for i := range m.reach {
		m.reach[i] = math.Sqrt(dense.Dot(c.Row(i), c.Row(i)))
	}
	return m
}

// anchor narrows v around the solution at the centre of the hull, and reports
// whether anything is left.
func (e *Encloser) anchor(set Set, hull, v ocp.Box) bool {
	const margin = 1.001 // for the rounding in an ill-conditioned L
	p, m, at := e.problem, e.monotone, &e.centre
	if m == nil {
		return true
	}
	residual, mapped := e.offset[:p.NZ], e.offset[p.NZ:] // b at the centre
	dense.Combine2(residual, 1, p.Drive.C, -1, at.V)
	dense.MulVec(dense.NoTrans, 1, p.Drive.S, at.S, 1, residual)
	dense.MulVec(dense.NoTrans, 1, p.Drive.Z, e.stepper.Z(), 1, residual)
	dense.MulVec(dense.NoTrans, 1, m.b, residual, 0, mapped)
	square := 0.0
	for i := range at.S {
		for j, g := range m.gram.Row(i) {
			square += math.Abs(g) * hull.Radius(i) * hull.Radius(j)
		}
	}
	norm := math.Sqrt(square) + math.Sqrt(dense.Dot(mapped, mapped))
	for i, centre := range at.V {
		lo, hi := set.Range(m.bySlope.Row(i))
		shift := centre + dense.Dot(m.centre.Row(i), residual) - dense.Dot(m.bySlope.Row(i), at.S)
		slop := margin*m.reach[i]*norm + ocp.Rounding*(1+math.Abs(centre)+math.Abs(shift))
		if !v.Narrow(i, shift+lo-slop, shift+hi+slop) {
			return false
		}
	}
	return true
}
