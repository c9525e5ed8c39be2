# shellcheck shell=bash
# What launches jobs: any program that takes the arguments of utils/run.pl. Set these in site.sh, or pass --cmd.
case ${cmd_backend:=local} in
  local) _launcher=run.pl ;;
  slurm) _launcher=slurm.pl ;; # conf/slurm.conf has its time, memory and partitions
  *) echo "cmd.sh: error: cmd_backend is local or slurm, not '$cmd_backend'" >&2 && return 1 ;;
esac
for _name in train_cmd decode_cmd cuda_cmd; do # audio, features and training on the CPU; decoding on it; all on a GPU
  # A default that an earlier `. ./cmd.sh` exported must not outlive a change of backend.
  if [ -z "${!_name:-}" ] || [[ " ${LEBENCH_DEFAULTS:-} " == *" $_name=${!_name} "* ]]; then
    export "$_name=$_launcher"
    _defaults="${_defaults:-} $_name=$_launcher"
  fi
done
export train_cmd decode_cmd cuda_cmd LEBENCH_DEFAULTS=${_defaults:-}
unset _launcher _name _defaults

if [ -f "${recipe_dir:-.}/conf/slurm.conf" ]; then
  slurm_conf=${recipe_dir:-.}/conf/slurm.conf
fi
export slurm_conf
