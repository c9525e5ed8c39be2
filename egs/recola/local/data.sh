#!/usr/bin/env bash
# Usage: local/data.sh CORPUS DATADIR
# Makes a data directory for each set, with the ratings of arousal and valence.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"

# run.sh names the sets that it needs.
lebench import recola --sets "${sets:-train dev test}" "$@"
