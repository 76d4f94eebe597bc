// Command reins-backend-clp is the plugin that solves LPs and convex QPs with
// COIN-OR's CLP. Build it beside reins or onto PATH:
//
//	apt install coinor-libclp-dev zlib1g-dev pkg-config
//	go build -tags clp ./cmd/reins-backend-clp
//
// Built without the tag, it answers every request with those instructions.
package main

import (
	"github.com/reins/reins/backends/clp"
	"github.com/reins/reins/plugins"
)

func main() { plugins.Serve(clp.Backend{}) }
