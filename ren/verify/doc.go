// Package verify proves properties of neural networks and of the loops they close.
//
// Each kind of problem has a package, with its own methods and results:
//
//	stability    the gain, rate and margin of a linear system around an activation
//	lipschitz    the Lipschitz constant of a network
//	region       where a plant under a neural controller converges or stays
//	attention    the sensitivity of self-attention, and loops closed by it
//	incremental  the well-posedness, contraction and dissipativity of a REN
//	terminal     where a linear law holds a REN within the limits of a control task
//
// This package reaches all of them by the name of a property, as the command does:
// [Load] a problem, [Certify] it, and [Check] a saved certificate.
//
// A solver's word counts for nothing: a result is certified only after its
// inequalities have been rebuilt from the weights in arithmetic with error bounds,
// and proved. Every test is sufficient and none is necessary. "Not certified" says
// nothing against the system, and is a result, not an error.
//
// A nil session means the built-in solver. If the context ends, a search returns the
// best that it has proved, or else the context's error. The structs that describe
// problems are also the formats of their files.
package verify
