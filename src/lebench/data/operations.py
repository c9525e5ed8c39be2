"""Repair, combine, subset and split data directories."""

import logging
import random
import shutil
from collections.abc import Sequence
from pathlib import Path

from lebench.data.datadir import (
    UNNAMED_TABLE,
    DataDir,
    is_data_dir,
    names_no_speaker,
    speakers_to_utterances,
    table_names,
    with_speakers,
)
from lebench.data.textfile import parse_keyed, read_lines
from lebench.data.validate import check_speaker_order, check_values
from lebench.errors import UserError
from lebench.jobs.ownership import BACKUP, backup_path

log = logging.getLogger(__name__)


def _read_without_repeats(folder: Path) -> DataDir:
    tables = {}
    for name in table_names(folder):
        seen: set[str] = set()
        lines = []
        for line in read_lines(folder / name):
            lines.append("" if line in seen else line)  # blanked, so that line numbers hold
            seen.add(line)
        tables[name] = parse_keyed(lines, folder / name)
    if not is_data_dir(folder):
        raise UserError(f"{folder / 'utt2spk'} is missing")
    return DataDir(with_speakers(tables, folder))


def fix(folder: Path) -> None:
    """Sort, drop repeated lines, and keep the utterances that every table covers."""
    data = _read_without_repeats(folder)
    check_values(data, folder)
    kept = list(data.utt2spk)
    for name, table in data.tables.items():
        kind = data.keyed_by(name)
        kept = [utterance for utterance in kept if data.key_of(utterance, kind) in table]
    if not kept:
        raise UserError(f"no utterance of {folder} is in all of its files; nothing was changed")
    fixed = data.subset(kept)
    check_speaker_order(fixed, folder)
    for name in table_names(folder):
        shutil.copyfile(folder / name, backup_path(folder / name, folder))
    fixed.write(folder)
    log.info("Kept %d of %d utterances; the originals are in %s", len(kept), len(data.utt2spk), folder / BACKUP)


def renamed(data: DataDir, utterance_affixes: tuple[str, str], speaker_affixes: tuple[str, str]) -> DataDir:
    affixes = {"utterance": utterance_affixes, "speaker": speaker_affixes, "recording": ("", "")}
    tables = {
        name: {key.join(affixes[data.keyed_by(name)]): value for key, value in table.items()}
        for name, table in data.tables.items()
    }
    tables["utt2spk"] = {key: speaker.join(speaker_affixes) for key, speaker in tables["utt2spk"].items()}
    return DataDir(tables)


def _mark_unnamed_speakers(parts: Sequence[DataDir]) -> None:
    """Among named speakers, an utterance that stands for its own would pass for a new one."""
    are_nameless = [names_no_speaker(part.utt2spk) for part in parts]
    if len(set(are_nameless)) > 1 or any(UNNAMED_TABLE in part.tables for part in parts):
        for part, is_nameless in zip(parts, are_nameless, strict=True):
            part.tables.setdefault(UNNAMED_TABLE, dict.fromkeys(part.utt2spk, "1" if is_nameless else "0"))


def combine(folders: Sequence[Path]) -> DataDir:
    parts = [DataDir.read(folder) for folder in folders]
    if any("segments" in part.tables for part in parts):
        for part in parts:
            part.tables.setdefault("segments", {key: f"{key} 0 -1" for key in part.utt2spk})
    _mark_unnamed_speakers(parts)
    combined: dict[str, dict[str, str]] = {}
    for name in sorted({name for part in parts for name in part.tables}):
        if not all(name in part.tables for part in parts):
            log.info("Leaving out %s, which only some of the directories have", name)
            continue
        table = combined[name] = {}
        for folder, part in zip(folders, parts, strict=True):
            for key, value in part.tables[name].items():
                if table.setdefault(key, value) != value:
                    raise UserError(f"{folder / name}: {key} stands for something else in an earlier directory")
    return DataDir(combined)


def choose(data: DataDir, count: int, how: str) -> list[str]:
    """`count` utterances: spread evenly, first, last or shortest; whole speakers; or that many per speaker."""
    utterances = sorted(data.utt2spk)
    groups = [group.split() for group in speakers_to_utterances(dict(sorted(data.utt2spk.items()))).values()]
    if how == "per-spk":
        return [utterance for group in groups for utterance in _spread(group, min(count, len(group)))]
    if count > len(utterances):
        raise UserError(f"cannot take {count} of {len(utterances)} utterances")
    if how == "speakers":
        random.Random(0).shuffle(groups)
        chosen: list[str] = []
        while len(chosen) < count:
            chosen += groups.pop()
        return chosen
    if how == "shortest":
        lengths = data.tables.get("utt2num_frames") or data.tables.get("utt2dur") or durations(data)
        return sorted(utterances, key=lambda utterance: float(lengths[utterance]))[:count]
    return {"first": utterances[:count], "last": utterances[-count:]}.get(how) or _spread(utterances, count)


def _spread(items: list[str], count: int) -> list[str]:
    return [items[index * len(items) // count] for index in range(count)]


def split_evenly(sizes: Sequence[int], count: int) -> list[range]:
    """Cut consecutive groups of the given sizes into `count` non-empty runs of about equal size."""
    if count > len(sizes):
        raise UserError(f"cannot make {count} parts of {len(sizes)} speakers or lines")
    runs, start, left = [], 0, sum(sizes)
    for parts_left in range(count, 0, -1):
        end, size = start + 1, sizes[start]
        while end <= len(sizes) - parts_left and size + sizes[end] / 2 <= left / parts_left:
            size += sizes[end]
            end += 1
        runs.append(range(start, end))
        start, left = end, left - size
    return runs


def split_keys(utt2spk: dict[str, str], count: int) -> list[list[str]]:
    """Parts of about equal size that never divide a speaker."""
    groups = [group.split() for group in speakers_to_utterances(utt2spk).values()]
    runs = split_evenly([len(group) for group in groups], count)
    return [[utterance for index in run for utterance in groups[index]] for run in runs]


def durations(data: DataDir) -> dict[str, str]:
    from lebench.data.audio import SAMPLE_RATE, UnusableAudio, read_recording

    if "wav.scp" not in data.tables:
        raise UserError("durations need a wav.scp")
    seconds = {}
    for utterance, (recording, start, end) in data.segments().items():
        try:
            end = end or len(read_recording(data.tables["wav.scp"][recording])) / SAMPLE_RATE
        except UnusableAudio as fault:
            raise UserError(f"{utterance}: {fault}") from None
        seconds[utterance] = f"{round(end - start, 6)}"
    return seconds
