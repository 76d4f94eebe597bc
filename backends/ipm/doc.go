// Package ipm is the built-in solver: a primal-dual interior-point method in
// pure Go for linear and convex quadratic programs with second-order,
// exponential, power and semidefinite cones.
//
// # Presolve
//
// Blocks are split into connected parts, and parts of order 1 become rows. Dense
// matrices of rank up to 6 are factored again. The problem is divided by its
// [conic.Units], unless it has blocks and is even as written, and Ruiz's method
// then equilibrates its variables, rows and blocks. Those units are a guess. A run
// that stalls, or ends without the digits of a small optimum, is followed by one in
// the units that its best point shows.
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
// and each vector cone has ds = t - δs - D dy' for a scaling D with Dy = s.
// What remains is one quasi-definite system and one scalar equation,
//
//	K dw' = ηρ + a(T, t) + δ(ρ - 2a)            K = [P + Σk Mk, A'; A, -(D + Σj Mj)]
//	δ·(ν+1)μ = rx'dx' - ry'dy' + Σ<dX', R> - (second order)
//
// where M is a block's Schur matrix, <Fi, X Fj S⁻¹>, and ρ = -r - a(X R S⁻¹, 0).
// Every term of the scalar equation is of order μ, so it does not cancel as
// the usual elimination of τ does. With δ = 0 and η = 1 the same equations are
// the plain infeasible method, with which a semidefinite problem begins.
//
// The plain method comes first because, on the control, truss and graph-partition
// problems of SDPLIB, the embedding alone took a fifth to a third more iterations
// and ended less accurately. The embedding takes over after three short steps on
// an infeasible side. LPs and QPs start in it, from a least-squares point. HKM was
// chosen because it needs only Cholesky factorisations and products.
//
// # The work of an iteration
//
// A Schur matrix is built from Gram matrices of the atoms, never from multiplied-out
// products. Each matrix takes the cheaper of two routes: entry by entry, or one thin
// product. A slack has a sparse Cholesky factor where solving with that beats
// multiplying by the inverse.
//
// K is factored as a supernodal LDL'. Its regularisation is in proportion to each
// equation, rises when a pivot has the wrong sign, and falls when it gets in the
// way. Conjugate residuals against the true operators remove its error. Mehrotra's
// corrector is repeated up to five times where operation counts say that it is cheap
// beside a factorisation. On an LP or QP, Gondzio's correctors then lengthen a short step.
//
// The primal and dual steps have separate lengths unless the cost is quadratic.
// Above order 64 a block's comes from Lanczos's method, and the next Cholesky
// factorisation confirms it.
package ipm
