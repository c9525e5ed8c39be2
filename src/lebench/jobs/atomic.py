"""Outputs that appear whole or not at all, and locks between runs."""

import errno
import fcntl
import glob
import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)


def _scratch_beside(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def sweep(folder: Path, target_name: str | None = None) -> None:
    """Delete what killed writers left. The caller holds the lock that keeps live writers out."""
    for path in folder.glob(f".{glob.escape(target_name) if target_name else '*'}.*.partial"):
        _remove(path)


@contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the target's name if the block succeeds."""
    scratch = _scratch_beside(target)
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except Exception as error:  # a write does not know its file's name, and torch hides its error behind another
        cause = error if isinstance(error, OSError) else error.__context__
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(cause.errno, cause.strerror, str(target)) from None
        raise
    finally:
        _remove(scratch)


@contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder beside the target, which lasts as long as the block."""
    scratch = _scratch_beside(target)
    scratch.mkdir()
    try:
        yield scratch
    finally:
        _remove(scratch)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yield an empty scratch folder, which replaces the target if the block succeeds."""
    with scratch_folder(target) as scratch, scratch_folder(target) as previous:
        yield scratch
        if target.exists():
            target.rename(previous)
        scratch.rename(target)


def write_text(target: Path, text: str) -> None:
    with new_file(target) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(target: Path, value: Any) -> None:
    write_text(target, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


@contextmanager
def locked(target: Path) -> Iterator[None]:
    """Keep other runs off the target. Local jobs inherit the lock, so it outlives a killed driver."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_name(f".{target.name}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("Waiting for another run to finish with %s", target)
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:  # such as Lustre mounted without the flock option
            raise OSError(
                error.errno, f"this file system does not support flock ({error.strerror})", lock.name
            ) from None
        os.set_inheritable(lock.fileno(), True)
        sweep(target.parent, target.name)
        yield
