"""Run one of our functions as an array of jobs, through the user's `$cmd`."""

import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lebench.errors import UserError
from lebench.jobs import local
from lebench.jobs.atomic import new_file, write_json
from lebench.jobs.hardware import cores, has_gpu
from lebench.jobs.layout import SHARE
from lebench.jobs.local import SLURM_VERDICT
from lebench.jobs.progress import follow
from lebench.jobs.worker import ERROR_PREFIX

MOST_THREADS = 8
CPUS_FOR_A_GPU = 4  # one drives it, and three load its batches
_MOST_CPUS_OF_A_NODE = 16  # a larger request might suit none of a cluster's nodes
DEFAULT_MOST_JOBS = 4  # each job holds a copy of the encoder
_TAIL_BYTES = 16384
_ENDED_WELL = re.compile(r"\(code 0\)|with status 0$")  # the second is Kaldi's queue.pl's and slurm.pl's
_KALDI_ERRORS = ("ERROR", "ASSERTION_FAILED", "FATAL")


class JobTimeoutError(UserError):
    """The scheduler stopped a job at its time limit."""


class JobEvictedError(UserError):
    """The job was preempted, or its node failed."""


_ERRORS_BY_SLURM_STATE = {"TIMEOUT": JobTimeoutError} | dict.fromkeys(
    ("PREEMPTED", "NODE_FAIL", "BOOT_FAIL"), JobEvictedError
)


def default_gpus(cmd: str) -> int:
    """A cluster's login node has none to be found."""
    return int("slurm.pl" in cmd or has_gpu())


def default_jobs() -> int:
    return min(cores(), DEFAULT_MOST_JOBS)


def _tail(log: Path) -> list[str]:
    if not log.exists():
        return []
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return stream.read().decode(errors="replace").splitlines()


def _set_aside(log: Path) -> None:
    """A long training is many jobs, and its `.old` file keeps the logs of them all."""
    with log.open("rb") as lines, log.with_name(log.name + ".old").open("ab") as earlier:
        shutil.copyfileobj(lines, earlier)
    log.unlink()


def _failure(title: str, logs: list[Path]) -> UserError:
    for log in logs:
        lines = _tail(log)
        if not lines or _ENDED_WELL.search(lines[-1]):
            continue
        end = f"The end of {log}:\n" + "\n".join(lines[-12:])
        if verdict := next((line for line in reversed(lines) if line.startswith(SLURM_VERDICT)), None):
            verdict = verdict.removeprefix(SLURM_VERDICT)
            error_class = _ERRORS_BY_SLURM_STATE.get(verdict.partition(":")[0], UserError)
            return error_class(f"{title} failed: {verdict}. {end}")
        with log.open(errors="replace") as whole:  # the cause is the first error; the others follow from it
            cause = next((line for line in whole if line.startswith((ERROR_PREFIX, *_KALDI_ERRORS))), None)
        if cause and cause.startswith(ERROR_PREFIX):
            return UserError(f"{cause.removeprefix(ERROR_PREFIX).strip()} (log: {log})")
        return UserError(f"{title} failed: {cause.strip()} (log: {log})" if cause else f"{title} failed. {end}")
    if not all(log.exists() for log in logs):
        return UserError(f"{title} did not start: see the launcher's error above")
    return UserError(f"{title} failed, and its log {logs[0]} does not say why")


def run_here(title: str, command: list[str], log: Path) -> str:
    """Run light work without the launcher, and return its standard output."""
    with log.open("w") as errors:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, close_fds=False)
    if done.returncode:
        raise _failure(title, [log])
    return done.stdout.decode()


@dataclass(frozen=True)
class Launcher:
    cmd: str = ""  # empty: our run.pl, which then need not be on PATH
    jobs: int = 1
    gpus: int = 0  # for each job

    @property
    def gpu(self) -> bool:
        return self.gpus > 0

    def _chosen_threads(self) -> int | None:
        given = re.findall(r"--num[-_]threads[\s=]+(\d+)", self.cmd)
        return int(given[-1]) if given else None

    def _words(self, must_exist: bool = True) -> list[str]:
        try:
            words = shlex.split(self.cmd)
        except ValueError as error:
            raise UserError(f"--cmd {self.cmd}: {error}") from None
        if words and must_exist and not shutil.which(words[0]):
            raise UserError(f"the launcher {words[0]} is not on PATH (see --cmd and cmd.sh)")
        return words or ["run.pl"]

    def _is_our_run_pl(self) -> bool:
        found = Path(shutil.which(self._words()[0]) or "")
        return not self.cmd.strip() or (found.name, found.parent.resolve()) == ("run.pl", SHARE / "utils")

    @property
    def is_local(self) -> bool:
        return Path(self._words(must_exist=False)[0]).name == "run.pl"

    def cpus_on_one_node(self, wanted: int) -> int:
        return self._chosen_threads() or min(wanted, _MOST_CPUS_OF_A_NODE)

    def _threads(self, count: int) -> int:
        """Of each of `count` jobs. The login node's cores say nothing about those that feed a cluster's GPUs."""
        if self.gpu and not self.is_local:
            return self._chosen_threads() or CPUS_FOR_A_GPU * self.gpus
        return self._chosen_threads() or max(1, min(MOST_THREADS * max(1, self.gpus), cores() // count))

    def call(self, title: str, work: Callable[[], object], log: Path, cpus: int) -> None:
        """Do the work in one job that has that many CPUs."""
        with new_file(pickled := log.with_suffix(".pickle")) as scratch:
            scratch.write_bytes(pickle.dumps(work))
        with_cpus = replace(self, cmd=f"{self.cmd} --num-threads {cpus}")
        with_cpus.run(title, "lebench.jobs.worker:call_pickled", [str(pickled)], log)
        pickled.unlink()

    def run(self, title: str, function: str, tasks: list[Any], log: Path, **arguments: Any) -> None:
        """Share out the tasks: each job calls `module:function`(its tasks, **arguments).

        The function is named, not imported, so that the driver stays free of torch. A `JOB` in the
        log's name becomes the job's number.
        """
        if not tasks:
            return
        count = min(self.jobs, len(tasks))
        threads = self._threads(count)
        request = log.with_name(log.name.split(".")[0] + ".job.json")
        shares = [tasks[index::count] for index in range(count)]
        write_json(request, {"function": function, "shares": shares, "arguments": arguments})
        command = [sys.executable, "-m", "lebench.jobs.worker", str(request), str(threads)]
        self.start(title, command, count, log, threads, reports_progress=True)

    def start(
        self, title: str, command: list[str], count: int, log: Path, threads: int = 1, reports_progress: bool = False
    ) -> None:
        """Run the command `count` times, with the job's number as its last argument, and wait."""
        logs = [log.with_name(log.name.replace("JOB", str(job))) for job in range(1, count + 1)]
        for old_log in filter(Path.exists, logs):
            _set_aside(old_log)
        variable = "JOB"
        while variable in " ".join([str(log.parent), *command]):  # launchers replace it in paths too
            variable += "X"
        (program, *own), is_ours = self._words(), self._is_our_run_pl()
        words = [*own, *(["--gpu", str(self.gpus)] if self.gpu else []), "--num-threads", str(threads)]
        words += ["--max-jobs-run", str(self.jobs), f"{variable}=1:{count}"]
        words += [os.path.join(log.parent, log.name.replace("JOB", variable)), *command, variable]
        if is_ours and not reports_progress:  # a hybrid system makes hundreds of these calls: spare each a Python start
            if local.main(words):
                raise _failure(title, logs)
            return
        launcher = [sys.executable, "-m", "lebench.jobs.local"] if is_ours else [program]
        with subprocess.Popen([*launcher, *words], stdin=subprocess.DEVNULL, close_fds=False) as process:
            if follow(process, title, logs) if reports_progress else process.wait():
                raise _failure(title, logs)
