// Package config turns configuration into a backend that routes.
//
// Settings come from [Options], then REINS_* environment variables, then one
// YAML file, then the defaults:
//
//	isolation: process        # or none, to run the built-in backends in this process
//	routes:                   # the first match wins, and later ones are its fall-backs
//	  - {class: lp, min_variables: 200, backend: clp}
//	  - {class: sdp, min_block: 3000, backend: export}
//	  - {backend: native}
//	backends:
//	  native: {tolerance: 1e-8}
//	  export: {directory: problems}
//
// docs/backends.md lists every key.
//
// # The default routes
//
// admm comes first where an interior-point solve costs as much as 250 of its
// iterations, nearly twice what it usually takes on problems that suit it. The
// counts are for one core, so that the answer is the same on any number.
//
// The factors of a network's equations fill in, while a simplex basis is a tree.
// So CLP comes first on networks that are large enough to repay the start of a
// second process. Elsewhere it is a fall-back, and for QPs only up to the size at
// which its barrier can take ten seconds. csdp, sdpa and export are never a default.
//
// The routes suite of cmd/bench measures these choices.
package config
