#!/usr/bin/env bash
# Runs each recipe on a small synthetic corpus in its real layout: with an encoder (but for ETAPE), then without.
# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/utils/recipe.sh"

ssl=facebook/wav2vec2-base-960h
layer=6
preset=small
corpus=$recipe_dir/downloads
read_options "$@"
given=("$@")
[ "$ssl" != none ] || layer=last

log "Synthesising the corpora with espeak-ng"
step synthesise

# A small training gains little from a second thread, so two recipes run side by side, each on half of the cores.
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$((($(nproc) + 1) / 2))}

# Usage: recipe NAME OPTION...
recipe() {
  local variant=$recipe_dir/conf/$1.yaml
  [ -f "$variant" ] || variant=
  "$recipe_dir/../$1/run.sh" --preset "$preset" --train-config "$variant" --ssl "$ssl" --layer "$layer" --nj 1 \
    ${given[@]+"${given[@]}"} --corpus "$corpus/${1/commonvoice/cv-corpus}-synthetic" \
    --datadir "$datadir/$1" --dumpdir "$dumpdir" --expdir "$expdir/$1" "${@:2}"
}

corpora=(commonvoice etape media mtedx recola)
experiments=("${corpora[@]/#/"$expdir"/}")

baselines() {
  for name in "${corpora[@]}"; do
    recipe "$name" --ssl none --layer last --finetune false --adapt none --tag "${tag:+${tag}_baseline}"
  done
}

# The two halves take about the same time. The hybrid system runs only as the baseline, to keep the demo short.
first_half() {
  for name in commonvoice media mtedx; do recipe "$name"; done
  if [ "$stop_stage" -ge 6 ]; then
    log "Probing the encoder's layers, without training"
    lebench probe "$datadir/commonvoice/train" --ssl none "$ssl" --minutes 4 --nj 1 --out "$expdir/probe" \
      --trust-remote-code "$trust_remote_code" >/dev/null # the report shows its table
  fi
}

second_half() {
  baselines
  recipe recola
}

if [ "$ssl" = none ]; then
  baselines
else
  log "Running the baselines and the emotion models in the background (log: $expdir/background.log)"
  mkdir -p "$expdir"
  set -m # gives them a process group, so that all stop if this script does
  second_half >"$expdir/background.log" 2>&1 </dev/null &
  set +m
  background=$!
  trap 'kill -- "-$background" 2>/dev/null || true' EXIT

  first_half
  log "Waiting for the runs in the background"
  wait "$background" || _mistake "a run in the background failed: $(tail -n 3 "$expdir/background.log")"
  trap - EXIT
fi

if [ "$stop_stage" -ge 6 ]; then
  if [ "$ssl" != none ]; then
    experiments+=("$expdir/probe")
    log "Testing whether the encoder's lead over filterbanks is more than chance"
    recognisers=("$expdir"/commonvoice/*/result.json)
    lebench compare "${recognisers[@]%/result.json}" --set test
  fi
  echo
  lebench report --brief --out "$expdir/lebench-report" "${experiments[@]}"
  echo "These scores are on synthetic speech. They show that the recipes work, not how good an encoder is."
fi
