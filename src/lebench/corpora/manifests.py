"""JSON-lines manifests as rows of a table: NeMo's, Hugging Face's `metadata.jsonl`, and Lhotse's."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lebench.data.textfile import MOST_BYTES, decode, read_bytes
from lebench.errors import UserError

SUFFIXES = (".jsonl", ".json", ".jsonl.gz", ".json.gz")

type Record = tuple[int, dict[str, Any]]  # and its line


def _text(path: Path) -> str:
    if path.suffix.lower() != ".gz":
        return decode(read_bytes(path), path)
    try:
        with gzip.open(path) as stream:
            content = stream.read(MOST_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{path}: not a whole gzip file") from None
    if len(content) > MOST_BYTES:
        raise UserError(f"{path}: unpacked, larger than the limit of {MOST_BYTES >> 20} MiB for such a file")
    return decode(content, path)


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{first_line + error.lineno - 1}: not JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise UserError(f"{path}:{first_line}: too deeply nested, or a number is too long") from None


def _records(path: Path) -> Iterator[Record]:
    """One object a line, or one list of them, whose items are counted instead of its lines."""
    text = _text(path)
    if text.lstrip().startswith("["):
        values: Iterable[tuple[int, Any]] = enumerate(_parsed(text, path, 1), 1)
    else:
        lines = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
        values = ((number, _parsed(line, path, number)) for number, line in lines if line.strip())
    for number, value in values:
        if not isinstance(value, dict):
            raise UserError(f'{path}:{number}: expected an object, such as {{"audio": ..., "text": ...}}')
        yield number, value


def recordings_beside(supervisions: Path) -> Path:
    """Lhotse names the two alike."""
    return supervisions.with_name(supervisions.name.replace("supervisions", "recordings"))


def _lhotse_audio(recording: dict[str, Any], channel: int | list[int], where: str) -> dict[str, Any]:
    if others := {each["name"] for each in recording.get("transforms") or ()} - {"Resample"}:
        raise UserError(f"{where}: the recording is transformed ({min(others)}); give the manifest from before that")
    channels = channel if isinstance(channel, list) else [channel]
    source = next((each for each in recording["sources"] if set(channels) <= set(each["channels"])), None)
    if not source:
        raise UserError(f"{where}: no one file of the recording {recording['id']} has the channels {channels}")
    if source["type"] != "file":
        advice = "`lhotse kaldi export` makes a data directory, whose commands are run"
        raise UserError(f"{where}: the audio is of the type {source['type']}, and not a file. {advice}")
    is_one_of_several = len(channels) == 1 < len(source["channels"])
    return {
        "path": source["source"],
        "channel": source["channels"].index(channels[0]) + 1 if is_one_of_several else None,
    }


def _lhotse_row(supervision: dict[str, Any], recording: dict[str, Any], offset: float, where: str) -> dict[str, Any]:
    row = {name: supervision[name] for name in ("id", "text", "speaker", "duration") if name in supervision}
    audio = _lhotse_audio(recording, supervision.get("channel", 0), where)
    return row | {"audio": audio, "start": round(offset + supervision["start"], 6)}


def _rows_of_cut(cut: dict[str, Any], where: str) -> list[dict[str, Any]]:
    if "recording" not in cut:
        raise UserError(f"{where}: expected a cut of one recording, and found a {cut.get('type', 'cut')} without one")
    return [_lhotse_row(each, cut["recording"], cut["start"], where) for each in cut["supervisions"]]


def _lhotse_recordings(supervisions: Path) -> dict[str, dict[str, Any]]:
    path = recordings_beside(supervisions)
    if path == supervisions or not path.is_file():
        raise UserError(f"{supervisions} has Lhotse's supervisions: expected their recordings beside it, named alike")
    return {recording["id"]: recording for _, recording in _records(path)}


def records(path: Path) -> Iterator[Record]:
    """A record for each utterance. Lhotse's supervisions are joined with their recordings."""
    recordings: dict[str, dict[str, Any]] = {}
    seen: set[str] = set()
    for number, record in _records(path):
        where, rows = f"{path}:{number}", [record]
        try:
            if "supervisions" in record or "tracks" in record:
                # Neighbouring cuts each list a supervision that lies across their border.
                rows = [row for row in _rows_of_cut(record, where) if f"{row['id']} {row['start']:.2f}" not in seen]
                seen.update(f"{row['id']} {row['start']:.2f}" for row in rows)
            elif {"recording_id", "start", "duration", "channel"} <= record.keys():
                recordings = recordings or _lhotse_recordings(path)
                rows = [_lhotse_row(record, recordings[record["recording_id"]], 0, where)]
            elif "sources" in record:
                raise UserError(f"{path} has Lhotse's recordings: give their supervisions, or the cuts")
        except (KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{where}: not as Lhotse writes it, or its recording is missing ({error})") from None
        yield from ((number, row) for row in rows)
