"""The utterances of a data directory as clips, and the job that decodes them into the audio store."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lebench.data.datadir import DataDir
from lebench.data.sources import SAMPLE_RATE, anchored, identity
from lebench.data.store import Store
from lebench.data.validate import read_usable
from lebench.jobs import fingerprint
from lebench.jobs.progress import Progress

if TYPE_CHECKING:
    import numpy as np

log = logging.getLogger(__name__)


class Clip(NamedTuple):
    key: str
    source: str
    start: float = 0.0
    end: float | None = None
    speed: float = 1.0


def clips_of(data: DataDir) -> dict[str, Clip]:
    """Keys follow the audio and not the utterance's id, so that a renamed utterance is not redone."""
    sources = data.tables["wav.scp"]
    identities = {recording: identity(source) for recording, source in sources.items()}
    clips = {}
    for utterance, (recording, start, end) in data.segments().items():
        key = fingerprint.of_bytes(f"{identities[recording]} {start} {end}".encode())
        clips[utterance] = Clip(key, sources[recording], start, end)
    return clips


def clips_in(folder: Path) -> dict[str, Clip]:
    data = read_usable(folder, required=("wav.scp",))
    return clips_of(DataDir(data.tables | {"wav.scp": anchored(data.tables["wav.scp"], folder)}))


def by_recording(clips: Iterable[Clip]) -> list[list[Clip]]:
    ordered = sorted({clip.key: clip for clip in clips}.values(), key=lambda clip: (clip.source, clip.start, clip.key))
    return [list(group) for _, group in itertools.groupby(ordered, key=lambda clip: clip.source)]


def read_clips(clips: Iterable[Clip]) -> Iterator[tuple[Clip, "np.ndarray | str"]]:
    """Each clip with its samples, or with why it is unusable. A run of one recording's clips decodes it once."""
    from lebench.data.audio import UnusableAudio, at_speed, cut, read_recording

    for source, group in itertools.groupby(clips, key=lambda clip: clip.source):
        try:
            recording = read_recording(source)
        except UnusableAudio as fault:
            yield from zip(group, itertools.repeat(str(fault)))
            continue
        for clip in group:
            try:
                yield clip, at_speed(cut(recording, clip.start, clip.end), clip.speed)
            except UnusableAudio as fault:
                yield clip, f"{fault}: {source}"


def why_unusable(clips: Iterable[Clip]) -> dict[str, str]:
    """The fault of each clip that a job could not store, by key."""
    ordered = itertools.chain.from_iterable(by_recording(clips))
    return {
        clip.key: outcome if isinstance(outcome, str) else f"could be read only some of the time: {clip.source}"
        for clip, outcome in read_clips(ordered)
    }


def store_audio(shards: list[list[list]], store: str) -> None:
    from lebench.data.audio import to_int16

    progress = Progress(sum(map(len, shards)))
    entries = Store(Path(store)).entries()
    stored = {entry.digest for entry in entries.values()}
    for shard in shards:
        # A requeued job finds the shards of its first attempt, which it must not replace.
        clips = [clip for fields in shard if (clip := Clip(*fields)).key not in entries]
        progress.advance(len(shard) - len(clips))
        with Store(Path(store)).new_shard([clip.key for clip in clips]) as writer:
            for clip, samples in read_clips(clips):
                if isinstance(samples, str):
                    log.warning("%s", samples)
                else:
                    writer.add_audio(clip.key, SAMPLE_RATE, to_int16(samples), stored)
                progress.advance()
