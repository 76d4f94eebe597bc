// Package param describes sets of RENs that have a guarantee.
//
// A Class names such a set. Its free parametrisation, Free, maps every real
// vector to a member, so that any unconstrained optimiser trains within it. Its
// convex parametrisation, Point, is a linear matrix inequality, onto which a
// given model can be projected.
//
// Both work with the implicit form of the model, whose variables are written
// with a leading c:
//
//	cWv = βΛ Wv,  cAv = βΛ Av,      cBv = βΛ Bv,
//	cWx = E h Wx, cAx = E (I+h Ax), cBx = E h Bx,   P = E' cP⁻¹ E,
//
// where β is the greatest slope of the activation. With C = [Wy Ay 0] and a
// matrix cQ ⪰ 0 for which Q + cQ ⪰ 0, the guarantee holds if
//
//	    ⎡ 2Λ-cWv-cWv'   -cAv         cWx' ⎤
//	M = ⎢ -cAv'         ρ²(E+E'-cP)  cAx' ⎥ ⪰ K cR⁻¹ K' + C' cQ C,
//	    ⎣ cWx           cAx          cP   ⎦
//
//	K = C'(S - cQ By) + [-cBv; 0; cBx],   cR = R + By'S + S'By - By' cQ By ≻ 0.
//
// Without a supply rate the right side is zero, and Bx, Bv and the output
// equation are unconstrained.
package param
