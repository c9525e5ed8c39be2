#!/usr/bin/env bash
# Usage: local/data.sh [--channels FILE] CORPUS DATADIR
# Makes a data directory for each set from the user's turns. Only train also has the wizard's.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"

# run.sh names the sets that it needs.
lebench import media --sets "${sets:-train dev test}" "$@"
