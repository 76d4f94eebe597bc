// Package verify proves properties of neural networks and of the loops they close.
//
// Each property has a function, such as [Gain] or [RegionOfAttraction], that
// searches for a witness and returns a [Result]. A solver's word counts for
// nothing: a result is certified only after its inequalities have been rebuilt
// from the weights in arithmetic with error bounds, and proved. [Check] repeats
// that proof on a saved [Certificate], with no solver.
//
// Every test here is sufficient and none is necessary. "Not certified" says
// nothing against the system, and is a result, not an error.
//
// The structs that describe problems are also the formats of their files.
package verify
