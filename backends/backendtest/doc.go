// Package backendtest tests backends, and models that are solved on them.
//
// [Run] is the conformance suite: every backend that solves should pass it.
// [Cases] are its problems, whose answers are known by construction, and
// [Feasible], [Infeasible] and [Unbounded] draw more of any [Shape]. [Agree]
// cross-checks several backends on a problem of your own.
package backendtest
