"""From a launcher's options to sbatch's, by a slurm.conf in Kaldi's format."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from lebench.errors import UserError
from lebench.jobs.layout import SHARE
from lebench.jobs.local import Request

_FALLBACK_TIME = "--time=8:00:00"
_NOT_MAPPED = ("config", "max_jobs_run", "pick")
_UNKNOWN_TO_SBATCH = ("gpu", "num_threads")
# With these, sbatch prints no job id, does not return at once, or runs something else or somewhere else.
_UNSUPPORTED_OPTION = re.compile(r"-[QW]|-D.*|--(quiet|wait|test-only|wrap|chdir)(=.*)?")


def config_path(options: Mapping[str, str]) -> Path:
    given = options.get("config") or os.environ.get("slurm_conf")  # noqa: SIM112 (set like cmd.sh's other names)
    return Path(given) if given else next(filter(Path.exists, (Path("conf/slurm.conf"), SHARE / "conf/slurm.conf")))


def _read(path: Path) -> tuple[list[str], dict[str, str], dict[tuple[str, str], list[str]]]:
    """The command, the defaults, and sbatch's words for each option and value."""
    command, defaults, rules = ["sbatch"], {}, {}
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        try:
            kind, *words = shlex.split(line, comments=True) or [""]
            if kind == "command" and words:
                command = words
            elif kind in ("default", "option"):
                name, value = words[0].split("=", 1)
                if kind == "default":
                    defaults[name.replace("-", "_")] = value
                else:
                    rules[name.replace("-", "_"), value] = words[1:]
            elif kind:
                raise ValueError
        except (ValueError, IndexError):
            expected = "`command ...`, `default name=value` or `option name=value ...`"
            raise UserError(f"{path}:{number}: expected {expected}") from None
    return command, defaults, rules


def _for_each_gpu(word: str, gpus: int) -> str:
    """A memory for the whole job, times its GPUs. One that is given for each CPU grows with them by itself."""
    return re.sub(r"(?<=^--mem=)\d+", lambda size: str(gpus * int(size[0])), word)


def sbatch_command(options: Mapping[str, str], scheduler_arguments: Sequence[str] = ()) -> list[str]:
    """Map `options` by the rules of slurm.conf. Those without a rule, and `scheduler_arguments`, pass unchanged."""
    command, defaults, rules = _read(path := config_path(options))
    given = {name.replace("-", "_"): value for name, value in options.items()}
    if any(name.startswith("mem_per_") for name in given):  # sbatch refuses --mem beside these
        defaults.pop("mem", None)
    unmapped = []
    # sbatch takes the last of two, and a rule for GPUs may hold a time that --time should override.
    for name, value in sorted((defaults | given).items(), key=lambda item: (item[0] in given, item[0] == "time")):
        if name in _NOT_MAPPED:
            continue
        if (words := rules.get((name, value), rules.get((name, "*")))) is not None:
            words = [word.replace("$0", value) for word in words]
            if name == "mem" and name not in given and given.get("gpu", "").isdecimal():
                words = [_for_each_gpu(word, max(1, int(given["gpu"]))) for word in words]
            command += words
        elif name in _UNKNOWN_TO_SBATCH:
            raise UserError(f"{path} has no line for --{name.replace('_', '-')} {value}: add `option {name}=* ...`")
        else:
            unmapped.append(f"--{name.replace('_', '-')}={value}")
    command += [*unmapped, *scheduler_arguments]
    if unsupported := next(filter(_UNSUPPORTED_OPTION.fullmatch, command), None):
        raise UserError(f"slurm.pl cannot follow a job that is submitted with {unsupported}: remove that option")
    return command if any(re.match(r"-t|--time(=|$)", word) for word in command) else [*command, _FALLBACK_TIME]


def build_sbatch_command(launcher_arguments: Sequence[str]) -> list[str]:
    """Return the sbatch command that slurm.pl would run with these options."""
    usage = f"slurm.pl cannot parse the options `{shlex.join(launcher_arguments)}`"
    request = Request.parse([*launcher_arguments, "LOG", "true"], usage)
    if request.words != ["LOG", "true"]:
        raise UserError(usage)
    return sbatch_command(request.options, request.scheduler_arguments)
