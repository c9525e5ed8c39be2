"""Short digests that tell whether an input has changed."""

import contextlib
import functools
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from lebench.jobs.atomic import write_text

DIGITS = 20
REMEMBER_FROM_BYTES = 32 << 20


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lebench"


def read_cache_entry(path: Path) -> str | None:
    """Return the content of a file under `cache_folder`, or None if it is missing or unreadable."""
    try:
        return path.read_text(encoding="utf-8")
    except OSError:
        return None


def write_cache_entry(path: Path, text: str) -> None:
    """Store a value that can be computed again. A read-only or full home directory is therefore not an error."""
    with contextlib.suppress(OSError):
        write_text(path, text)


def of_bytes(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGITS]


def of_value(value: Any) -> str:
    return of_bytes(json.dumps(value, sort_keys=True).encode())


def of_file(path: Path) -> str:
    """Digest of the content. A large file is read once, for as long as nothing writes to it."""
    if not path.is_file():
        return "absent"
    status = path.stat()
    if status.st_size < REMEMBER_FROM_BYTES:
        return of_bytes(path.read_bytes())
    return _digest_large_file(str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.cache
def _digest_large_file(path: str, *file_status: int) -> str:
    cache_path = cache_folder() / "digests" / of_value([path, *file_status])
    if digest := read_cache_entry(cache_path):
        return digest
    with open(path, "rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:DIGITS]
    write_cache_entry(cache_path, digest)
    return digest
