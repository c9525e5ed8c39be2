"""What a wav.scp entry refers to, told without opening any audio."""

import os
import re
import shlex
from pathlib import Path

from lebench.errors import UserError

SAMPLE_RATE = 16000
AUDIO_VERSION = 2  # raise it when the same file comes to give other samples
LONGEST_RECORDING_HOURS = 12
TOO_LONG = f"longer than {LONGEST_RECORDING_HOURS} h, or of unknown length"
_ARCHIVE_POSITION = re.compile(r"(.+\.(?:ark|(?i:parquet))):(\d+)")


def is_command(source: str) -> bool:
    return source.endswith("|")


def is_plain_copy(source: str) -> bool:
    return source.startswith("cat ") and source.count("|") == 1


def archive_position(source: str) -> tuple[str, int] | None:
    """A file, and the place of the audio in it: a byte of a Kaldi archive, or a row of a parquet file."""
    position = _ARCHIVE_POSITION.fullmatch(source) if ":" in source else None
    return (position[1], int(position[2])) if position else None


def source_for_file(path: str) -> str:
    """The entry for a file, whose name must never be taken for a command or an archive position."""
    if is_command(path) or archive_position(path) or path != path.strip():
        return f"cat -- {shlex.quote(path)} |"
    return path


def source_for_row(parquet: Path, row: int) -> str:
    """The zeros make the entries sort as the rows do."""
    return f"{parquet.parent.resolve() / parquet.name}:{row:08d}"


def source_for_channel(path: str, channel: int) -> str:
    """One channel, counted from 1, of the file at an absolute path."""
    return f"sox --no-glob {shlex.quote(path)} -t wav -e signed -b 16 - remix {channel} |"


def anchored(sources: dict[str, str], data_dir: Path, here: Path | str = "") -> dict[str, str]:
    """A data directory's wav.scp. Kaldi takes a relative path from the recipe that made it, usually two folders up.

    One that leads to a file from the current folder, or to none at all, gets `here` before it.
    """
    bases = [data_dir.resolve(), *data_dir.resolve().parents[:2]]

    def found(source: str) -> str:
        if source.startswith("/") or is_command(source):
            return source
        (path,) = files_of(source)
        others = () if os.path.exists(path) else (base for base in bases if (base / path).exists())
        return os.path.join(next(iter(others), here), source)

    return {key: found(source) for key, source in sources.items()}


def _state(path: str) -> str:
    """Unlike the time of modification, that of the last change of status cannot be set back."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def files_of(source: str) -> list[str]:
    if not is_command(source):
        position = archive_position(source)
        return [position[0] if position else source]
    try:
        words = shlex.split(source) if re.search(r"['\"\\]", source) else source.split()
    except ValueError:
        words = source.split()
    return list(filter(os.path.isfile, (word.strip("|<") for word in words)))


def identity(source: str) -> str:
    """Changes when the entry does, or a file that it names. The audio is then read again, and known by its samples."""
    return " ".join([str(AUDIO_VERSION), source, *map(_state, files_of(source))])


def refuse_if_many(faults: list[str], total: int, where: object) -> None:
    """A few bad clips are a corpus's wear; many mean a wrong folder or an unfinished download."""
    count = len(faults)
    if count > total / 2 or count > max(5, total / 10):
        amount = "most" if count > total / 2 else "many"
        raise UserError(f"{where}: {amount} clips are missing or unusable ({count} of {total}); {faults[0]}")
