#!/usr/bin/env bash
# Usage: local/data.sh [--lists DIR] CORPUS DATADIR
# Makes a data directory for each set from the shows' transcripts, without overlapped or untranscribed speech.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"

# run.sh names the sets that it needs.
lebench import broadcast --sets "${sets:-train dev test}" "$@"
