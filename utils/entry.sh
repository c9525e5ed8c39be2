#!/usr/bin/env bash
# Every program in utils/ is a link to this script, which hands its name and arguments to the package.
root=$(dirname "$(dirname "$(readlink -f "$0")")")
python=${LEBENCH_PYTHON:-python3} # of an installed wheel
if [ -d "$root/tools" ]; then
  python=$root/tools/env/bin/python
  [ -e "$root/tools/env/installed" ] || "$root/tools/install.sh" || exit
fi
case $(basename "$0") in # launchers start hundreds of times in a run, so they import nothing else
  run.pl) exec "$python" -P -m lebench.jobs.local "$@" ;;
  slurm.pl) exec "$python" -P -m lebench.jobs.slurm "$@" ;;
esac
exec "$python" -P -m lebench.cli.kaldi_utils "$(basename "$0")" "$@"
