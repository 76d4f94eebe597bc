// Package ren holds the recurrent equilibrium network (REN): the model, its
// files, and the solve of its implicit layer.
//
// With state x, input u, neurons z, output y and step h,
//
//	v  = Wv z + Av x + Bv u + bv,   z = σ(v)
//	x₊ = x + h (Wx z + Ax x + Bx u + bx)
//	y  = Wy z + Ay x + By u + by
//
// The first line is implicit in z. Let the slopes of σ lie in [0, β]. The model
// is well-posed, so that z exists and is unique for every x and u, if
//
//	2Λ - β (Λ Wv + Wv'Λ) ≻ 0
//
// for some positive diagonal Λ. Load and Save accept no other model.
//
// A Model is plain data and may be shared. An Evaluator runs one, on one
// goroutine and without allocating.
package ren
