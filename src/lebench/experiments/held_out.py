"""What sets and their parts share: the same samples, the same part of a recording, a recording or a speaker."""

import bisect
import contextlib
import itertools
import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

from lebench.data.datadir import UNNAMED_TABLE, DataDir, names_no_speaker
from lebench.data.overlap import LEAST_OVERLAP_SECONDS, Span
from lebench.data.sources import anchored, files_of, is_command
from lebench.data.textfile import read_keyed, read_own, write_keyed
from lebench.experiments.sets import Set, audio_fingerprints
from lebench.jobs import fingerprint
from lebench.jobs.steps import RECORD, Step

log = logging.getLogger(__name__)

SHARED_SPEAKER = "its speaker is in an evaluation set"
# How a command of sox, sph2pipe or ffmpeg selects a channel or an excerpt.
_EXCERPT_ARGUMENTS = re.compile(r" (remix|trim|-c|-map_channel|-ss|-to|-t)( [=\d.:,]+)+(?= )")

type _Placed = tuple[str, str, Span]  # an utterance, its wav.scp entry and its times


def _duration(source: str) -> float | None:
    """From the header of a plain file."""
    import soundfile

    try:
        return soundfile.info(source).duration
    except soundfile.LibsndfileError:
        return None


def _recording(source: str, has_a_twin: bool) -> str:
    """By content, so that a copy is the same recording, even in another lossless format. Another channel is not."""
    from lebench.data.audio import UnusableAudio, read_recording, to_int16

    if files_of(source) != [source]:
        for path in files_of(source):
            source = source.replace(path, fingerprint.of_file(Path(path)))
    elif has_a_twin:
        with contextlib.suppress(UnusableAudio):
            return fingerprint.of_bytes(to_int16(read_recording(source)).data)
    return source


def _recordings(ours: set[str], theirs: set[str]) -> dict[str, str]:
    """By wav.scp entry. A file is decoded only if another, on the other side, lasts exactly as long."""
    durations = {source: _duration(source) for source in ours | theirs}
    on_both_sides = {durations[source] for source in ours} & {durations[source] for source in theirs}
    counts = Counter(durations.values())
    return {
        source: _recording(source, each in on_both_sides and counts[each] > 1) for source, each in durations.items()
    }


def _spans(of: Set) -> Iterator[_Placed]:
    data = DataDir.read(of.data)
    sources = anchored(data.tables["wav.scp"], of.data)
    for key, (name, start, end) in data.segments().items():
        yield key, sources[name], (start, end or math.inf)


def _overlapping(ours: list[_Placed], others: Iterable[_Placed]) -> Iterator[str]:
    theirs = sorted(others, key=lambda each: each[2])
    recordings = _recordings(*({source for _, source, _ in side} for side in (ours, theirs)))
    spans: dict[str, list[Span]] = defaultdict(list)
    for _, source, span in theirs:
        spans[recordings[source]].append(span)
    latest_ends = {name: list(itertools.accumulate((end for _, end in each), max)) for name, each in spans.items()}
    for key, source, (start, end) in ours:
        recording = recordings[source]
        margin = min(LEAST_OVERLAP_SECONDS, (end - start) / 2)
        begun = bisect.bisect_left(spans.get(recording, []), (end - margin,))
        if begun and latest_ends[recording][begun - 1] > start + margin:
            yield key


def _has_segments(*sets: Set) -> bool:
    return any((each.data / "segments").exists() for each in sets)


def _remove_excerpt_arguments(source: str) -> str:
    return _EXCERPT_ARGUMENTS.sub("", source) if is_command(source) else source


def find_recordings(of: Set) -> dict[str, str]:
    """Map each utterance to the first utterance of its recording. The channels of a call are one recording."""
    sources = {key: _remove_excerpt_arguments(source) for key, source, _ in _spans(of)}
    distinct_sources = set(sources.values())
    identities = _recordings(distinct_sources, distinct_sources) if _has_segments(of) else {}
    first_keys: dict[str, str] = {}
    return {key: first_keys.setdefault(identities.get(sources[key], sources[key]), key) for key in sorted(sources)}


def may_share_recordings(of: Set) -> bool:
    """Return False if every utterance has a recording of its own. Unlike `find_recordings`, this opens no audio."""
    if _has_segments(of):
        return True
    sources = read_keyed(of.data / "wav.scp").values()
    return len(set(map(_remove_excerpt_arguments, sources))) < len(sources)


def read_unnamed_utterances(of: Set) -> list[str]:
    """Return the utterances that lack a speaker, in a set whose other utterances have one."""
    path = of.data / UNNAMED_TABLE
    return [key for key, mark in read_keyed(path).items() if mark == "1"] if path.exists() else []


def read_known_speakers(of: Set) -> dict[str, str]:
    """Return utt2spk, without the entries that only stand in for an unknown speaker."""
    speakers, unnamed = read_keyed(of.data / "utt2spk"), set(read_unnamed_utterances(of))
    return {} if names_no_speaker(speakers) else {key: name for key, name in speakers.items() if key not in unnamed}


def find_utterances_of_shared_speakers(of: Set, others: Iterable[Set]) -> set[str]:
    other_speakers = {speaker for other in others for speaker in read_known_speakers(other).values()}
    return {key for key, speaker in read_known_speakers(of).items() if speaker in other_speakers}


def shared_utterances(of: Set, others: list[Set]) -> set[str]:
    digests = {digest for each in others for digest in read_own(each.audio / "utt2digest").values()}
    shared = {key for key, digest in read_own(of.audio / "utt2digest").items() if digest in digests}
    if others and _has_segments(of, *others):
        shared.update(_overlapping(list(_spans(of)), itertools.chain.from_iterable(map(_spans, others))))
    return shared


def shared_within(of: Set, part: Collection[str]) -> set[str]:
    """The set's other utterances whose audio is also in that part of it."""
    digests = read_own(of.audio / "utt2digest")
    in_part = {digests[key] for key in part if key in digests}
    shared = {key for key, digest in digests.items() if digest in in_part}
    if _has_segments(of):
        spans = list(_spans(of))
        shared.update(_overlapping(spans, (each for each in spans if each[0] in part)))
    return shared.difference(part)


def _find_held_out(train: Set, held_sets: list[Set], scratch: Path) -> None:
    if shared := shared_utterances(train, held_sets):
        log.warning("Training leaves out %d clips whose audio is in an evaluation set", len(shared))
    write_keyed(scratch / "utterances", dict.fromkeys(shared, ""))


def held_out_list(train: Set, held_sets: list[Set]) -> Path:
    """The training utterances whose audio is also in an evaluation set. It is made when it is first needed."""
    inputs = audio_fingerprints(train, *held_sets)
    for each in (train, *held_sets) if _has_segments(train, *held_sets) else ():
        inputs[f"{each.name}/recordings"] = fingerprint.of_file(each.audio / RECORD)
    step = Step("Finding shared audio", 4, train.view / f"held_out_{fingerprint.of_value(inputs)[:8]}", inputs)
    step.publish(partial(_find_held_out, train, held_sets))
    return step.folder / "utterances"
