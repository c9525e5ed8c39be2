#!/usr/bin/env bash
# Any task on your own corpus. `./run.sh --help` lists the steps and the options.
# shellcheck source=utils/recipe.sh
. "$(dirname "$0")/utils/recipe.sh"

# Change a default here, as in: preset=small
# Add an option, as in: option region all "the speakers to keep"

begin "$@"

if stage 0 "Find the corpus"; then
  step find_corpus
fi

if stage 1 "Data directories and audio"; then
  local/data.sh $local_data_opts "$corpus" "$datadir"
  step audio
fi

if stage 2 "Targets"; then
  if [ "$task" = emotion ]; then
    step ratings
  elif [ "$system" = hybrid ]; then
    step lang lm gmm ivectors supervision
  else
    step units
  fi
fi

if stage 3 "Front end"; then
  step adapt features
fi

if stage 4 "Train"; then
  step train
fi

if stage 5 "Decode"; then
  step decode
fi

if stage 6 "Score"; then
  step score
fi

# Your own stages may have any number. $experiment is the folder of this run.
