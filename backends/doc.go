// Package backends is the contract between models and solvers.
//
// A [Backend] opens sessions, and a [Session] solves [conic.Problem] values.
// What a session returns is only a claim: [Solve] recomputes it on the host and
// is the way to a status that can be believed.
//
// A [Router] is a Backend that chooses among others by a problem's class and
// size, and falls back when one fails. [CrossCheck] compares several on one
// problem. Package backendtest holds the suite that any backend can run.
package backends
