// Package plugins runs a backend in another process, so that a solver that
// crashes, hangs or runs out of memory costs one solve and not the program.
//
// A plugin is an executable whose main calls [Serve]. [Launch] starts one and is
// a backend itself. One process serves all its sessions, is replaced when it
// fails, and never outlives the host. The backends that come with reins need no
// executable of their own: see [Builtin] and [ServeIfChild].
//
// The transport is HashiCorp's go-plugin over gRPC. backend.proto defines the
// messages, and docs/plugins.md the rest of the protocol.
package plugins
