"""`--ssl FILE.py`: the file's place and its identity. The driver itself never runs the user's code."""

import json
import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lebench.errors import UserError
from lebench.jobs.worker import ERROR_PREFIX

# In the environment: the steps of a run keep the revision that it began with.
PINNED = "LEBENCH_SNAPSHOT"
_NAME = re.compile(r"(.+?\.py)(?::(.+))?", re.DOTALL)


class PythonFile(NamedTuple):
    path: Path
    argument: str = ""  # for its `load`, such as a checkpoint's path

    @classmethod
    def named(cls, name: str | Path) -> "PythonFile | None":
        """From FILE.py or FILE.py:ARGUMENT. Paths become absolute, since a job may start in another folder."""
        if not (parts := _NAME.fullmatch(str(name))) or os.path.isdir(name):
            return None
        argument = os.path.expanduser(parts[2] or "")
        return cls(
            Path(parts[1]).expanduser().resolve(), os.path.abspath(argument) if os.path.exists(argument) else argument
        )

    def __str__(self) -> str:
        return f"{self.path}:{self.argument}" if self.argument else str(self.path)


class Facts(NamedTuple):
    revision: str  # a digest of the code, and of the weights and the files that it loads
    depth: int
    earlier_revision: str  # as lebench 0.7 computed it, from fewer files
    modification_time: float  # of the newest of those files


@cache
def facts_of(file: PythonFile) -> Facts:
    """Nothing but running the code tells which weights it loads, so that is done once in each run."""
    pinned_name, _, pinned = os.environ.get(PINNED, "").rpartition("=")
    if pinned_name == str(file):
        return Facts(*json.loads(pinned))
    if not file.path.is_file():
        raise UserError(f"the encoder {file.path} does not exist")
    with tempfile.TemporaryDirectory() as scratch:
        answer = Path(scratch, "facts.json")
        # Unlike a job, this process may use the network, so that the code can fetch its weights.
        command = [sys.executable, "-P", "-m", "lebench.frontend.python_encoder", str(file), str(answer)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if done.returncode:
            _, said, cause = done.stderr.rpartition(ERROR_PREFIX)
            cause = (
                cause.strip() if said else f"loading {file.path} ended with status {done.returncode}: {cause[-500:]}"
            )
            raise UserError(cause + (f" (with {file.argument})" if file.argument else ""))
        return Facts(*json.loads(answer.read_bytes()))
