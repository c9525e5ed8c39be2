#!/usr/bin/env bash
# Usage: local/data.sh CORPUS DATADIR
# Makes a data directory from each of the release's own tables.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"

# run.sh names the sets that it needs.
lebench import commonvoice --sets "${sets:-train dev test}" "$@"
