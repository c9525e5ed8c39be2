"""How long the scheduler will let this job run, and when to save a checkpoint before then."""

import math
import os
import re
import subprocess
import time

_LEFT = re.compile(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)")
_UNITS = (86400, 3600, 60, 1)
_MAX_MARGIN_SECONDS = 300


def seconds_left() -> float:
    """Infinite outside Slurm, and where Slurm gives no answer."""
    if not (job := os.environ.get("SLURM_JOB_ID")):
        return math.inf
    # The id of an array's last job is also that of the whole array.
    if task := os.environ.get("SLURM_ARRAY_TASK_ID"):
        job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{task}"
    try:
        asked = subprocess.run(
            ["squeue", "--noheader", f"--jobs={job}", "--format=%L"], capture_output=True, text=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        return math.inf
    left = _LEFT.fullmatch(asked.stdout.strip())
    return sum(int(count or 0) * unit for count, unit in zip(left.groups(), _UNITS, strict=True)) if left else math.inf


class CheckpointTimer:
    """Schedules checkpoints at intervals, and once shortly before the scheduler stops the job."""

    def __init__(self, interval_minutes: float) -> None:
        remaining_seconds = seconds_left()
        self.interval_seconds = 60 * interval_minutes
        self.last_save = self.last_check = time.monotonic()
        self.deadline = self.last_save + remaining_seconds - min(_MAX_MARGIN_SECONDS, remaining_seconds / 4)

    def should_save(self) -> bool:
        """Call after each update: the time since the last call is the estimate of the next update's duration."""
        now = time.monotonic()
        next_check = now + (now - self.last_check)
        self.last_check = now
        if next_check >= self.deadline:
            self.deadline = math.inf
            return True
        return now - self.last_save >= self.interval_seconds

    def restart(self) -> None:
        """Start a new interval. Call after saving."""
        self.last_save = self.last_check = time.monotonic()
