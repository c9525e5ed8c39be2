"""What this machine offers, found without importing torch."""

import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

Precision = Literal["auto", "fp32", "bf16", "fp16"]
PRECISIONS = get_args(Precision)
_SPINS_BEFORE_SLEEP = 1000  # some tens of microseconds


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def let_idle_threads_sleep() -> None:
    """Call before torch is imported.

    By default a thread that waits for another spins for milliseconds. On a busy machine it then takes the core that
    the other needs. If it slept at once, waking it would slow a recurrent layer on an idle machine as much.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", str(_SPINS_BEFORE_SLEEP))


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed in ("", "-1") or not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout.splitlines()
    count = sum(line.startswith(b"GPU") for line in listed)
    return allowed.split(",") if allowed and count else [str(index) for index in range(count)]


def has_gpu() -> bool:
    return bool(visible_gpus())


class GpuPool:
    """Shares this machine's GPUs between runs that go side by side."""

    def __init__(self) -> None:
        self._runs = dict.fromkeys(visible_gpus(), 0)
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, count: int) -> Iterator[dict[str, str]]:
        """Yields the environment of a run that sees only the least used GPUs."""
        with self._lock:
            lent = sorted(self._runs, key=self._runs.__getitem__)[:count]
            self._runs.update({gpu: self._runs[gpu] + 1 for gpu in lent})
        try:
            yield os.environ | ({"CUDA_VISIBLE_DEVICES": ",".join(lent)} if lent else {})
        finally:
            with self._lock:
                self._runs.update({gpu: self._runs[gpu] - 1 for gpu in lent})
