// Package ipm is the built-in solver: a primal-dual interior-point method in
// pure Go for linear, quadratic, second-order-cone and semidefinite programs.
//
// # The embedding
//
// It follows the central path of the homogeneous embedding of package conic's
// problem, so it ends at a solution (τ > 0) or a certificate (κ > 0). With
// w = (x, y), slacks s, and for each block a slack S and a multiplier X, the
// residuals are
//
//	r = [P A'; A 0] w + (q, -b) τ - a,    a = (Σk Fk(Xk), -Σj Fj(Xj) - s)
//	R = τ·Const + Σi wi Fi - S = -θI
//
// A block starts with such a residual, so it stays a multiple of I and the
// block's constant is never touched again.
//
// # The Newton step
//
// A direction is written d = d' + δ·(the current point), with dτ' = 0. It
// removes a fraction η of the residuals and aims at complementarity σμ, where
// σ = 1 - η. With ω = η + δ, each block has the HKM direction
//
//	dS' = Σi dw'i Fi + ωR,    dX = T - δX - sym(S⁻¹ dS' X),    T = σμS⁻¹ - X - (second order)
//
// and each vector cone has ds = t - δs - D dy' for its Nesterov-Todd scaling D.
// What remains is one quasi-definite system and one scalar equation,
//
//	K dw' = ηρ + a(T, t) + δ(ρ - 2a)            K = [P + Σk Mk, A'; A, -(D + Σj Mj)]
//	δ·(ν+1)μ = rx'dx' - ry'dy' + Σ<dX', R> - (second order)
//
// where M is a block's Schur matrix, <Fi, X Fj S⁻¹>, and ρ = -r - a(X R S⁻¹, 0).
// Every term of the scalar equation is of order μ, so it does not cancel as
// the usual elimination of τ does. With δ = 0 and η = 1 the same equations are
// the plain infeasible method, with which a semidefinite problem begins.
package ipm
