#!/usr/bin/env bash
# Builds ./reins, first installing Go if it is missing, and runs its demo with the given arguments.
set -euo pipefail
caller=$PWD
source "$(dirname "$0")/tools.sh"

need_go
CGO_ENABLED=0 go build ./cmd/reins
reins=$PWD/reins
cd "$caller"
exec "$reins" demo "$@"
