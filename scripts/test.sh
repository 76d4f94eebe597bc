#!/usr/bin/env bash
# Runs every test, first installing what is missing: Go, a C compiler and the solvers that the tests compare with.
# Arguments replace the default ./... of go test, as in: scripts/test.sh -run Cholesky ./internal/dense
set -euo pipefail
source "$(dirname "$0")/tools.sh"

need_packages ca-certificates gcc libc6-dev pkg-config python3 coinor-libclp-dev zlib1g-dev coinor-csdp sdpa
need_go
CGO_ENABLED=1 go test -tags clp "${@:-./...}"
