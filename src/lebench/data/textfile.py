"""Users' text files, and Kaldi's `key value` tables."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from lebench.errors import UserError
from lebench.jobs.atomic import new_file

MOST_BYTES = 2 << 30
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LINE_END = re.compile(r"\r*\n|\r")


def decode(data: bytes, name: object) -> str:
    from charset_normalizer import from_bytes

    # Transcripts, ids and paths are not prose: nothing is refused for looking odd, and valid UTF-8 always wins.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise UserError(f"{name}: not a text file in UTF-8, UTF-16 or Windows-1252")
    return text


def read_bytes(path: Path, most_bytes: int = MOST_BYTES) -> bytes:
    if path.stat().st_size > most_bytes:
        raise UserError(f"{path}: larger than the limit of {most_bytes >> 20} MiB for such a file")
    return path.read_bytes()


def read_lines(path: Path, only_line_feeds: bool = False, most_bytes: int = MOST_BYTES) -> list[str]:
    """The lines of a file, or of standard input for `-`, however they end."""
    text = decode(sys.stdin.buffer.read() if str(path) == "-" else read_bytes(path, most_bytes), path)
    lines = _LINE_END.split(text) if "\r" in text and not only_line_feeds else text.split("\n")
    return lines[:-1] if lines[-1] == "" else lines


def parse_keyed(lines: Iterable[str], name: object) -> dict[str, str]:
    """`key value` lines, in order. The value may be empty."""
    table: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        if fields := line.split(None, 1):
            if fields[0] in table:
                raise UserError(f"{name}:{number}: the id {fields[0]} is repeated")
            table[fields[0]] = fields[1].rstrip() if len(fields) > 1 else ""
    return table


def read_keyed(path: Path) -> dict[str, str]:
    return parse_keyed(read_lines(path), path)


def read_own(path: Path) -> dict[str, str]:
    """A table that lebench wrote."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        return parse_keyed(lines, path)


def line_of(path: Path, key: str) -> str:
    """`file:line` of a key, for a message."""
    numbers = (n for n, line in enumerate(read_lines(path), 1) if line.split(None, 1)[:1] == [key])
    return f"{path}:{next(numbers, 1)}"


def write_keyed(path: Path, table: Mapping[str, object]) -> None:
    """Write in byte order, which for UTF-8 is the order of code points."""
    with new_file(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.writelines(f"{key} {table[key]}".rstrip(" ") + "\n" for key in sorted(table))
