"""From what a corpus reader found to a data directory that Kaldi accepts."""

import logging
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from lebench.data.datadir import UNNAMED_TABLE, DataDir, out_of_speaker_order
from lebench.data.sources import refuse_if_many, source_for_channel, source_for_file
from lebench.data.validate import RESERVED_WORDS
from lebench.errors import UserError
from lebench.text.garbled import mended

log = logging.getLogger(__name__)

SHORTEST_SECONDS = 0.01  # given to a segment of no duration, whose words are still to be found
_NOT_IN_AN_ID = re.compile(r"[\s\x00-\x1f]+")


@dataclass(slots=True)
class Utterance:
    where: str  # file:line
    audio: str  # an absolute path
    text: str | None  # None: the corpus has no transcripts
    name: str = ""
    speaker: str = ""
    span: tuple[float, float] | None = None
    recording: str = ""
    targets: dict[str, str] = field(default_factory=dict)  # by the name of their file, such as text.tc.en
    channel: int | None = None
    source: str = ""  # the wav.scp entry, where `audio` is not a file but only names the clip


def _recording_names(paths: set[str]) -> dict[str, str]:
    """File stems; where two are the same, the path below the folder that all share."""
    stems = {path: _NOT_IN_AN_ID.sub("_", os.path.splitext(os.path.basename(path))[0]) for path in paths}
    uses = Counter(stems.values())
    clashing = sorted(path for path in paths if uses[stems[path]] > 1)
    root = os.path.commonpath(clashing) if clashing else ""
    for path in clashing:
        name = _NOT_IN_AN_ID.sub("_", os.path.relpath(path, root)).replace("/", "_")
        while uses[name]:
            name += "_"
        uses[name] += 1
        stems[path] = name
    return stems


def _build_ids(names: list[str], speakers: list[str]) -> list[str]:
    """Return ids that sort as their speakers do, as Kaldi requires: `13_1` comes before `1_2`, but `13` after `1`.

    The speakers are never renamed, since their names must agree between sets.
    """
    pairs = list(zip(names, speakers, strict=True))
    ids = [name if name.startswith(speaker) else f"{speaker}-{name}" for name, speaker in pairs]
    # `+` sorts before every letter, digit, hyphen and underscore. The second substitution preserves any order.
    for pattern, replacement in ((r"[!-+]", "_"), (r"[!-,]", r",\g<0>")):
        if not out_of_speaker_order(dict(zip(ids, speakers, strict=True))):
            break
        ids = [f"{re.sub(pattern, replacement, speaker)}+{name}" for name, speaker in pairs]
    return ids


def _check_clips(utterances: list[Utterance], source: Path) -> None:
    absent = {path for path in {each.audio for each in utterances if not each.source} if not os.path.isfile(path)}
    lacking = [utterance for utterance in utterances if utterance.audio in absent]
    refuse_if_many([f"the first is at {each.where}: {each.audio}" for each in lacking], len(utterances), source)
    for path, where in {each.audio: each.where for each in reversed(lacking)}.items():
        log.warning("%s: the audio is missing: %s", where, path)


def _mark_unnamed_speakers(utterances: list[Utterance]) -> None:
    """In utt2spk such an utterance would pass for a new speaker."""
    unnamed = [each for each in utterances if not each.speaker]
    if 0 < len(unnamed) < len(utterances):
        log.warning("%s: the speaker is empty. %d such rows count as a speaker each", unnamed[0].where, len(unnamed))
        for each in utterances:
            each.targets[UNNAMED_TABLE] = "0" if each.speaker else "1"


def to_data_dir(utterances: list[Utterance], source: Path) -> DataDir:
    """An utterance whose clip is missing keeps its place: evaluation counts its words as errors."""
    if not utterances:
        raise UserError(f"{source} lists no utterance")
    _check_clips(utterances, source)
    _mark_unnamed_speakers(utterances)
    recordings = _recording_names({utterance.audio for utterance in utterances if not utterance.recording})
    has_segments = any(utterance.span for utterance in utterances)

    def recording_of(utterance: Utterance) -> str:
        return recordings[utterance.audio] + (f"-{utterance.channel}" if utterance.channel else "")

    def name_of(utterance: Utterance) -> str:
        times = "".join(f"-{round(seconds * 1000):08d}" for seconds in utterance.span or ())
        return _NOT_IN_AN_ID.sub("_", utterance.name) or recording_of(utterance) + times

    names = list(map(name_of, utterances))
    speakers = [_NOT_IN_AN_ID.sub("_", mended(u.speaker)) or name for u, name in zip(utterances, names, strict=True)]
    tables: dict[str, dict[str, str]] = {"utt2spk": {}, "wav.scp": {}}
    lines: dict[str, str] = {}
    for utterance, key, speaker in zip(utterances, _build_ids(names, speakers), speakers, strict=True):
        if lines.setdefault(key, utterance.where) != utterance.where:
            raise UserError(f"{utterance.where}: the utterance {key} is already at {lines[key]}")
        words = mended(utterance.text or "").split()
        if reserved := RESERVED_WORDS.intersection(words):
            raise UserError(f"{utterance.where}: the word {min(reserved)} is reserved by Kaldi")
        if "\n" in utterance.audio:
            raise UserError(f"{utterance.where}: the audio's path holds a line break")
        recording = (utterance.recording or recording_of(utterance)) if has_segments else key
        tables["utt2spk"][key] = speaker
        if utterance.text is not None:
            tables.setdefault("text", {})[key] = " ".join(words)
        tables["wav.scp"][recording] = utterance.source or (
            source_for_channel(utterance.audio, utterance.channel)
            if utterance.channel
            else source_for_file(utterance.audio)
        )
        if has_segments:
            start, end = utterance.span or (0, -1)
            tables.setdefault("segments", {})[key] = f"{recording} {start} {end}"
        for name, target in utterance.targets.items():
            tables.setdefault(name, {})[key] = " ".join(mended(target).split())
    return DataDir(tables)
