"""This installation's recipes, and what path.sh, db.sh and cmd.sh set for them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from lebench.errors import UserError
from lebench.jobs.layout import SHARE


def site_settings() -> dict[str, str]:
    script = 'set -ae; LEBENCH_PYTHON=$2; for name in path db cmd; do . "$1/$name.sh" >&2; done; env -0'
    done = subprocess.run(["bash", "-c", script, "lebench", SHARE, sys.executable], capture_output=True)
    if done.returncode:
        raise UserError(f"the site's settings cannot be read: {done.stderr.decode(errors='replace').strip()}")
    return dict(line.split("=", 1) for line in os.fsdecode(done.stdout).split("\0") if "=" in line)


def find_existing_ancestor(directory: Path) -> Path:
    return next(filter(os.path.exists, (directory, *directory.absolute().parents)))


def free_bytes(folder: Path) -> int:
    """Where the folder is, or would be made."""
    return shutil.disk_usage(find_existing_ancestor(folder)).free


def gigabytes(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if 0 < size < 1e7 else f"{size / 1e9:.2f} GB"
