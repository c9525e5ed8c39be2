"""Where two speakers of one recording talk at once."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence

from lebench.data.nist import StmSegment

OVERLAP_TABLE = "utt2overlap"  # in a data directory: for how many seconds another speaker talks too
LEAST_OVERLAP_SECONDS = 0.1  # a shorter shared edge is only rounding

type Span = tuple[float, float]


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same time, as spans that are in order and apart."""
    union: list[Span] = []
    for start, end in sorted(spans):
        if union and start <= union[-1][1]:
            union[-1] = union[-1][0], max(end, union[-1][1])
        else:
            union.append((start, end))
    return union


def covered_seconds(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in merged(spans))


def _with_two_speakers(segments: Sequence[StmSegment]) -> list[Span]:
    by_speaker = defaultdict(list)
    for segment in segments:
        by_speaker[segment.speaker].append((segment.start, segment.end))
    shared, latest_end = [], 0.0
    for start, end in sorted(span for spans in by_speaker.values() for span in merged(spans)):
        if round(min(end, latest_end) - start, 6) >= LEAST_OVERLAP_SECONDS:
            shared.append((start, min(end, latest_end)))
        latest_end = max(end, latest_end)
    return merged(shared)


def overlapped_seconds(segments: Sequence[StmSegment]) -> list[float]:
    """For each segment of speech in one channel of one show."""
    shared = _with_two_speakers(segments)
    starts, ends = [start for start, _ in shared], [end for _, end in shared]
    seconds = []
    for segment in segments:
        within = shared[bisect.bisect_right(ends, segment.start) : bisect.bisect_left(starts, segment.end)]
        total = round(sum(min(end, segment.end) - max(start, segment.start) for start, end in within), 3)
        seconds.append(total if total >= LEAST_OVERLAP_SECONDS else 0)
    return seconds
