// Package clp solves linear and convex quadratic programs with COIN-OR's CLP.
//
// It needs cgo, libClp (Debian's coinor-libclp-dev) and the build tag clp;
// without the tag [Backend] only says so. CLP ends its process on some inputs
// and cannot always be interrupted, so it is best run as the plugin
// reins-backend-clp.
//
// CLP's statuses are not dependable enough to pass on. Each answer is checked,
// and one that fails is followed by a slower method.
package clp

// Backend is CLP. A session starts each LP from the last one's basis when
// their sizes match.
type Backend struct{}
