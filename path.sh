# shellcheck shell=bash
# Source this, from the root or from a recipe, to put lebench, Kaldi and the other tools on PATH.
LEBENCH_ROOT=$(dirname "$(readlink -f "${BASH_SOURCE:-$0}")")
export LEBENCH_ROOT
if [ -d "$LEBENCH_ROOT/tools" ]; then # a checkout, which has its own environment
  LEBENCH_PYTHON=$LEBENCH_ROOT/tools/env/bin/python
  export PYTHONNOUSERSITE=1
fi
export LEBENCH_PYTHON # of an installed wheel, it is set by the recipe's own path.sh
case ":$PATH:" in
  ":${LEBENCH_PYTHON%/*}:$LEBENCH_ROOT/utils:"*) ;;
  *) export PATH="${LEBENCH_PYTHON%/*}:$LEBENCH_ROOT/utils:$PATH" ;;
esac
export LC_ALL=C PYTHONUTF8=1

# Corpus locations and the launcher of this site; untracked.
if [ -f "${LEBENCH_SITE:-$LEBENCH_ROOT/site.sh}" ]; then
  # shellcheck source=/dev/null
  . "${LEBENCH_SITE:-$LEBENCH_ROOT/site.sh}"
fi

# Your own Kaldi, built from source, comes before conda-forge's.
if [ -d "${KALDI_ROOT:-}/src/bin" ]; then
  for _folder in "$KALDI_ROOT"/src/*bin "$KALDI_ROOT/tools/openfst/bin"; do
    PATH=$_folder:$PATH
  done
  unset _folder
elif [ -d "$LEBENCH_ROOT/tools/env/kaldi-cuda" ]; then
  export KALDI_CUDA_BIN=$LEBENCH_ROOT/tools/env/kaldi-cuda/bin # for the jobs that get a GPU
fi
