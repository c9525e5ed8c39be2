"""Cut a long recording at its pauses, as its samples arrive. Loudness chooses the cuts, but discards nothing."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from lebench.data.background import find_background
from lebench.data.sources import SAMPLE_RATE

_FRAME = SAMPLE_RATE // 100
# These count frames.
_WINDOW = 6000  # in which a level is judged quiet or not
_LEAST_PAUSE = 30
_MARGIN = 10  # of a pause, kept beside speech so that a faint consonant is not lost
_FADE = 120  # kept of a stretch of background beside a sound, since speech may start or end below the noise
_LEAST_SPEECH = 5  # less is a click
_SMOOTHING = 20  # of the level, where speech must be cut without a pause

_WIDEST_RANGE_DB = 60  # digital silence would otherwise set the noise floor
_QUIET_SHARE_OF_RANGE = 0.25

type Span = tuple[int, int]


class Cutting(NamedTuple):
    """What suits a model."""

    whole_seconds: int  # a recording up to this long is not cut
    piece_seconds: int  # the most, in one that is
    fills_pieces: bool = False  # whether a piece takes in all the speech that fits, pauses included
    trims_short_recordings: bool = False  # for a model that invents words in silence


class Piece(NamedTuple):
    start: int  # in samples of its recording
    samples: np.ndarray


def _levels(samples: np.ndarray) -> np.ndarray:
    """Of each frame, in decibels. An offset from zero is no sound."""
    frames = np.pad(samples, (0, -len(samples) % _FRAME), mode="edge").reshape(-1, _FRAME)
    return 10 * np.log10(frames.var(axis=1, dtype=np.float64) + 1e-12)


def _speech(levels: np.ndarray) -> list[Span]:
    """The stretches between pauses, with their margins."""
    floor, top = np.percentile(levels, [5, 99])
    floor = max(floor, top - _WIDEST_RANGE_DB)
    loud = np.flatnonzero(levels > floor + _QUIET_SHARE_OF_RANGE * (top - floor))
    stretches = np.split(loud, np.flatnonzero(np.diff(loud) > _LEAST_PAUSE) + 1)
    return [
        (max(0, int(frames[0]) - _MARGIN), min(len(levels), int(frames[-1]) + 1 + _MARGIN))
        for frames in stretches
        if len(frames) >= _LEAST_SPEECH
    ]


def speech_in(samples: np.ndarray) -> list[tuple[float, float]]:
    """The same stretches of a short recording, in seconds."""
    return [(start / 100, end / 100) for start, end in _speech(_levels(samples))]


def _find_quietest_frame(levels: np.ndarray, start: int, end: int) -> int:
    """Of several that are as quiet, as in digital silence, return the middle one."""
    smooth = np.convolve(levels[start:end], np.ones(min(_SMOOTHING, end - start)), "valid")
    minima = np.flatnonzero(np.isclose(smooth, smooth.min()))
    return start + int(minima[len(minima) // 2]) + (end - start - len(smooth) + 1) // 2


def _within_limit(span: Span, levels: np.ndarray, longest: int) -> Iterator[Span]:
    """Speech that goes on without a pause is cut where it is quietest."""
    start, end = span
    while end - start > longest:
        cut = _find_quietest_frame(levels, start + longest // 2, min(start + longest, end - longest // 4))
        yield start, cut
        start = cut
    yield start, end


def _find_foreground(samples: np.ndarray) -> Iterator[Span]:
    """Yield, in frames, all but the stretches of steady background. The margins hold no digital silence."""
    edges = [0, *itertools.chain.from_iterable(find_background(samples)), len(samples)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if start < end:
            before, after = samples[max(0, start - _FADE * _FRAME) : start], samples[end : end + _FADE * _FRAME]
            first, last = start - len(np.trim_zeros(before, "f")), end + len(np.trim_zeros(after, "b"))
            yield first // _FRAME, -(-last // _FRAME)


def _filled(spans: list[Span], longest: int) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and joined[-1][1] == start and end - joined[-1][0] <= longest:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def _spans(samples: np.ndarray, cutting: Cutting) -> list[Span]:
    """In samples."""
    levels, longest = _levels(samples), 100 * cutting.piece_seconds
    pauses = [(before[1], after[0]) for before, after in itertools.pairwise(_speech(levels))]
    spans: list[Span] = []
    for start, end in _find_foreground(samples):
        cuts = [_find_quietest_frame(levels, *pause) for pause in pauses if start < pause[0] and pause[1] < end]
        for span in itertools.pairwise([start, *cuts, end]):
            spans += _within_limit(span, levels, longest)
    if cutting.fills_pieces:
        spans = _filled(spans, longest)
    return [(start * _FRAME, end * _FRAME) for start, end in spans]


def _trim(samples: np.ndarray) -> list[Span]:
    """Return, in samples, the one span from the first sound to the last, if there is any."""
    spans = list(_find_foreground(samples))
    return [(spans[0][0] * _FRAME, spans[-1][1] * _FRAME)] if spans else []


def cut_at_pauses(blocks: Iterable[np.ndarray], cutting: Cutting) -> Iterator[Piece]:
    """The pieces do not depend on the sizes of the blocks. Only steady background is in none of them."""
    window = _WINDOW * _FRAME
    waiting, offset = np.zeros(0, np.float32), 0
    for block in blocks:
        waiting = np.concatenate([waiting, block]) if len(waiting) else block
        while len(waiting) > window:
            spans = _spans(waiting[:window], cutting)
            # What comes near the window's end may go on, so the next window starts with it.
            done = window - _FADE * _FRAME
            if spans and spans[-1][1] > done:
                done = spans.pop()[0]
            yield from (Piece(offset + start, waiting[start:end].copy()) for start, end in spans)
            waiting, offset = waiting[done:], offset + done
    if offset or len(waiting) > cutting.whole_seconds * SAMPLE_RATE:
        spans = _spans(waiting, cutting)
    else:
        spans = _trim(waiting) if cutting.trims_short_recordings else [(0, len(waiting))]
    yield from (Piece(offset + start, waiting[start:end]) for start, end in spans)
