#!/usr/bin/env bash
# Usage: local/data.sh CORPUS DATADIR
# Makes a data directory for each set from its table, such as CORPUS/train.tsv.
# For another format, write wav.scp, text and utt2spk in DATADIR/train, DATADIR/dev and DATADIR/test yourself.
set -euo pipefail
# shellcheck source=path.sh
. "$(dirname "$0")/../path.sh"

# run.sh names the sets that it needs.
lebench import table --sets "${sets:-train dev test}" "$@"
