// Package qc states the linear and quadratic constraints that activations
// satisfy. Planning relaxes a network with them, and verification proves
// properties with them.
//
// Throughout, v is the argument of an activation σ and w = σ(v). Slopes and
// strips are rounded outward, and the ends of an interval may be infinite.
package qc
