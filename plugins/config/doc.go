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
package config
