"""utils/run.pl: run a job, or an array of jobs, on this machine with Kaldi's arguments and logs."""

import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lebench.errors import UserError, run_program
from lebench.jobs.hardware import cores

USAGE = "usage: run.pl [--max-jobs-run N] [--pick all|failed|incomplete] [JOB=1:N] LOG COMMAND..."
HELP = f"""{USAGE}

Run a command, or an array of them, on this machine. A scheduler's options are accepted and ignored.

  --max-jobs-run N  jobs at once; default: the cores, divided by --num-threads
  --num-threads N   threads of each job; default: 1
  --pick WHICH      run all the jobs (default), or only the failed or incomplete ones
  JOB=1:N           run N jobs; JOB is replaced by each one's number in LOG and COMMAND
  LOG               the file that gets a job's output
  COMMAND           pipes, redirections and globs work if they are quoted

Example:
  run.pl JOB=1:4 exp/log/count.JOB.log wc -l data/train/split4/JOB/text"""
SLURM_VERDICT = "# Slurm: "  # starts the line on which slurm.pl says why Slurm ended a job
_GRID_ENGINE_OPTIONS = {"-V": 0, "-pe": 2, "-tc": 1, "-sync": 1}  # ignored, each with this many values
_SBATCH_FLAGS = re.compile(  # sbatch's options that take no separate value
    r"-[HkOQsvW]|--(contiguous|exclusive|get-user-env|hold|ignore-pbs|nice|no-kill|no-requeue|overcommit|"
    r"oversubscribe|propagate|quiet|reboot|requeue|spread-job|test-only|use-min-nodes|verbose|wait)"
)
_OPERATOR = re.compile(r"\|\|?|&&|;|[()]|\d?>&\d")
_REDIRECTION = re.compile(r"(\d?>>?|<)(.*)")
_PLAIN_OR_GLOB = re.compile(r"[\w@%+=:,./*?-]+")


@dataclass(frozen=True)
class Job:
    number: int
    log: Path
    command: str


def shell_line(words: list[str]) -> str:
    """Join words for bash. Pipes, redirections and globs keep their meaning; all else is text."""

    def quote(word: str) -> str:
        if _OPERATOR.fullmatch(word) or _PLAIN_OR_GLOB.fullmatch(word):
            return word
        if redirection := _REDIRECTION.fullmatch(word):
            return redirection[1] + (shlex.quote(redirection[2]) if redirection[2] else "")
        return shlex.quote(word)

    return " ".join(map(quote, words))


def _pop_option(words: list[str]) -> list[str]:
    """Remove the first option from `words`, and return its words. sbatch's forms `-Cv100` and `--qos=x` are one."""
    name = words[0]
    has_attached_value = "=" in name if name.startswith("--") else len(name) > 2
    value_count = _GRID_ENGINE_OPTIONS.get(name, 0 if has_attached_value or _SBATCH_FLAGS.fullmatch(name) else 1)
    option = words[: 1 + value_count]
    del words[: 1 + value_count]
    return option


@dataclass(frozen=True)
class Request:
    options: dict[str, str]  # the long options that have a value, without their dashes
    scheduler_arguments: list[str]  # short options and flags, for sbatch
    variable: str | None
    numbers: range
    words: list[str]  # the log, then the command

    @classmethod
    def parse(cls, arguments: list[str], usage: str) -> "Request":
        words = list(arguments)
        options, scheduler_arguments = {}, []
        variable, numbers = None, range(1, 2)
        while words:
            if array := re.fullmatch(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?", words[0]):
                variable, numbers = array[1], range(int(array[2]), int(array[3] or array[2]) + 1)
                if not numbers or numbers[0] < 1:
                    raise UserError(f"invalid job range {words[0]}: jobs count upwards from 1")
                del words[0]
            elif words[0].startswith("-") and len(words) > 1:
                option = _pop_option(words)
                name, separator, value = "=".join(option).partition("=")
                if name.startswith("--") and separator:
                    options[name.removeprefix("--").replace("_", "-")] = value
                elif name not in _GRID_ENGINE_OPTIONS:
                    scheduler_arguments += option
            else:
                break
        if len(words) < 2 or options.get("pick", "all") not in ("all", "failed", "incomplete"):
            raise UserError(usage)
        if len(numbers) > 1 and str(variable) not in words[0]:
            raise UserError(f"the log {words[0]} must contain {variable}, or the jobs would overwrite it")
        return cls(options, scheduler_arguments, variable, numbers, words)

    def jobs(self) -> list[Job]:
        jobs = []
        for number in self.numbers:
            log, *command = (word.replace(self.variable, str(number)) if self.variable else word for word in self.words)
            jobs.append(Job(number, Path(log), shell_line(command)))
        return jobs

    def count(self, name: str, default: int) -> int:
        value = self.options.get(name, str(default))
        if not value.isdecimal() or int(value) < 1:
            raise UserError(f"--{name} takes a positive number, not '{value}'")
        return int(value)

    def kept_status(self, job: Job) -> int | None:
        """Of a job that --pick does not run again."""
        pick = self.options.get("pick", "all")
        before = None if pick == "all" else logged_status(job.log)
        return before if before == 0 or pick == "incomplete" else None


def logged_status(log: Path) -> int | None:
    """The exit status that closes a log, or None if the job never ended."""
    lines = log.read_bytes().splitlines() if log.exists() else []
    ending = re.match(rb"# Ended \(code (\d+)\)", lines[-1]) if lines else None
    return int(ending[1]) if ending else None


def _run(job: Job, threads: int, log_mode: str) -> int:
    job.log.parent.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    with job.log.open(log_mode, encoding="utf-8", errors="replace") as log:
        print(f"# {job.command}\n# Started at {time.ctime()}\n#", file=log, flush=True)
        bash = ["bash", "-o", "pipefail", "-c", job.command]
        status = subprocess.run(bash, stdout=log, stderr=log, close_fds=False).returncode
        status = 128 - status if status < 0 else status
        seconds = round(time.monotonic() - started)
        print(f"# Accounting: time={seconds} threads={threads}", file=log)
        print(f"# Ended (code {status}) at {time.ctime()}, elapsed time {seconds} seconds", file=log)
    return status


def report_failures(launcher: str, jobs: list[Job], statuses: Iterable[int | None]) -> int:
    if failed := [job for job, status in zip(jobs, statuses, strict=True) if status]:
        print(f"{launcher}: {len(failed)} / {len(jobs)} failed, log is in {failed[0].log}", file=sys.stderr)
    return 1 if failed else 0


def main(arguments: list[str]) -> int:
    if arguments in (["-h"], ["--help"]):
        print(HELP)
        return 0
    request = Request.parse(arguments, USAGE)
    jobs, threads = request.jobs(), request.count("num-threads", 1)
    log_mode = "a" if request.options.get("append-log") == "true" else "w"  # slurm.pl's jobs may be requeued

    def outcome(job: Job) -> int:
        return _run(job, threads, log_mode) if (kept := request.kept_status(job)) is None else kept

    pool = ThreadPoolExecutor(request.count("max-jobs-run", max(1, cores() // threads)))
    try:
        return report_failures("run.pl", jobs, pool.map(outcome, jobs))
    finally:
        pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    sys.exit(run_program("run.pl", lambda: main(sys.argv[1:])))
