// Package clp solves linear and convex quadratic programs with COIN-OR's CLP.
//
// It needs cgo, libClp (Debian's coinor-libclp-dev) and the build tag clp;
// without the tag [Backend] only says so. CLP ends its process on some inputs
// and cannot always be interrupted, so it is best run as the plugin
// reins-backend-clp.
//
// CLP's statuses are not dependable enough to pass on. Each answer is checked,
// and one that fails is followed by a slower method:
//
//   - For an LP: simplex after presolve, or dual simplex from the session's last
//     basis; primal simplex; primal simplex from the start, then unscaled; and LPs
//     that find a Farkas certificate or an improving ray.
//   - For a QP: a change to its own units; LPs that settle feasibility and boundedness, without
//     which the barrier can abort; the barrier; and Frank-Wolfe steps on the duality
//     gap, an LP each. Those matter where the optimum is far from the origin, and the
//     barrier alone stops at a much higher value and calls it optimal.
//
// Rows with one variable become bounds again. The package binds CLP's C interface
// directly, because the Go package lanl/clp has no quadratic objective.
package clp

// Backend is CLP. A session starts each LP from the last one's basis when
// their sizes match.
type Backend struct{}
