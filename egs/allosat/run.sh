#!/usr/bin/env bash
# Satisfaction on AlloSat (table 5): ./run.sh --corpus DIR [--ssl NAME]
# DIR holds audio/, annotations/labels/, train.txt, dev.txt and test.txt.
# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/utils/recipe.sh"

corpus=$ALLOSAT
corpus_format=allosat
task=emotion

begin "$@"
all_stages
