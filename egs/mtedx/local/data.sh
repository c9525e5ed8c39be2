#!/usr/bin/env bash
# Usage: local/data.sh CORPUS DATADIR
# Makes a data directory for each set of a language pair, with the French text and its translation.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"

# run.sh names the sets that it needs.
lebench import mtedx --sets "${sets:-train.fr-en dev.fr-en test.fr-en}" "$@"
