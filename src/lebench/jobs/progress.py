"""Progress. A job writes it in its log, from which the driver draws a bar and passes on the job's reports."""

import contextlib
import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

JOB_NUMBER = "LEBENCH_JOB"  # in the environment of a job
_PERCENT = "# Progress: "
_REPORT = "# Report: "
_SECONDS_BETWEEN_REPORTS = 30


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def progress_bar(items: Iterable[int], title: str) -> Any:
    """Shown only on a terminal."""
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(items, desc=title, bar_format=layout, leave=False, smoothing=0, disable=None)


class Progress:
    def __init__(self, total: float, done: float = 0.0) -> None:
        self.total, self.done = total, done
        self._done_before = done  # by an earlier job
        self._percent = 0
        self._is_in_a_job = JOB_NUMBER in os.environ
        self._started = self._reported = time.monotonic()

    def advance(self, amount: float = 1) -> None:
        self.done += amount
        percent = min(100, int(100 * self.done / max(self.total, 1e-9)))
        if percent > self._percent and self._is_in_a_job:
            self._percent = percent
            print(f"{_PERCENT}{percent}%", file=sys.stderr, flush=True)

    @property
    def is_time_to_report(self) -> bool:
        return time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS

    def report(self, text: str) -> None:
        """Tell the user, also when the recipe's output is a file."""
        self._reported = time.monotonic()
        if self._done_before < self.done < self.total:
            pace = (self._reported - self._started) / (self.done - self._done_before)
            text += f"; about {duration(pace * (self.total - self.done))} left"
        if self._is_in_a_job:
            print(_REPORT + text, file=sys.stderr, flush=True)
        else:
            log.info("%s", text, stacklevel=2)


def counted(rounds: range, title: str) -> Iterator[int]:
    """For work that runs either in the driver or in a job."""
    progress = Progress(len(rounds))
    for number in progress_bar(rounds, title):
        yield number
        progress.advance()


def _new_lines(path: Path, offsets: dict[Path, int]) -> list[str]:
    """The whole lines that have been added since the last call."""
    if not path.exists():
        return []
    with path.open("rb") as stream:
        stream.seek(offsets[path])
        whole, line_feed, _ = stream.read().rpartition(b"\n")
    offsets[path] += len(whole + line_feed)
    return whole.decode(errors="replace").splitlines()


def follow(process: subprocess.Popen[bytes], title: str, logs: list[Path]) -> int:
    """Wait for a launcher, and return its exit status."""
    offsets, percents = dict.fromkeys(logs, 0), dict.fromkeys(logs, 0)
    with progress_bar(range(100 * len(logs)), title) as bar:
        while process.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout=0.5)
            for path in logs:
                for line in _new_lines(path, offsets):
                    if line.startswith(_PERCENT):
                        percents[path] = int(line.removeprefix(_PERCENT).partition("%")[0])
                    elif line.startswith(_REPORT):
                        bar.clear()
                        log.info("%s", line.removeprefix(_REPORT))
            bar.update(sum(percents.values()) - bar.n)
            bar.refresh()
    return process.returncode
