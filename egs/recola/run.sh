#!/usr/bin/env bash
# Arousal and valence on RECOLA (table 5): ./run.sh --corpus DIR [--ssl NAME]
# DIR holds the AVEC 2016 package (recordings_audio/, ratings_gold_standard/) or the per-annotator release.
# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/utils/recipe.sh"

corpus=$RECOLA
corpus_format=recola
task=emotion

begin "$@"
all_stages
