"""Which segments of a show are learnt and scored."""

from collections.abc import Iterator

from lebench.corpora import trs
from lebench.data.nist import EXCLUDED_SPEAKER, GAP_SPEAKER, IGNORED, OVERLAP_SPEAKER, Region, StmSegment
from lebench.data.overlap import merged, overlapped_seconds

KEPT = "kept"
_OUTSIDE = f"{EXCLUDED_SPEAKER}_uem"
_REASONS = {
    OVERLAP_SPEAKER: "overlapped speech",
    trs.UNTRANSCRIBED: "not transcribed",
    trs.FOREIGN: "foreign language",
    _OUTSIDE: "outside the UEM",
}


def screened(segments: list[StmSegment], regions: list[Region]) -> Iterator[tuple[StmSegment, float]]:
    """Each segment as it is scored, and for how long it is overlapped. It is in a region if its midpoint is."""
    speech = [segment for segment in segments if segment.has_words]
    overlaps = dict(zip(speech, overlapped_seconds(speech), strict=True))
    for segment in segments:
        middle, overlap = (segment.start + segment.end) / 2, overlaps.get(segment, 0)
        if regions and not any(region.start <= middle <= region.end for region in regions):
            segment = segment._replace(speaker=_OUTSIDE, text=IGNORED)
        elif overlap > round((segment.end - segment.start) / 2, 6):
            segment = segment._replace(speaker=OVERLAP_SPEAKER, text=IGNORED)
        elif not segment.is_ignored and segment not in overlaps:
            segment = segment._replace(speaker=GAP_SPEAKER, text="")
        yield segment, overlap


def fate(segment: StmSegment) -> str:
    if segment.is_ignored:
        return _REASONS.get(segment.speaker, "marked as ignored")
    return KEPT if segment.text else "no speech"


def for_scoring(segments: list[StmSegment]) -> list[StmSegment]:
    """sclite gives a word to the first segment that ends after it, so one that is left out must end before the next."""
    ordered = sorted(segments, key=lambda each: (each.show, each.start, fate(each) == KEPT))
    next_starts: dict[str, float] = {}
    for index, segment in reversed(list(enumerate(ordered))):
        if fate(segment) == KEPT:
            next_starts[segment.show] = segment.start
        else:
            ordered[index] = segment._replace(end=min(segment.end, next_starts.get(segment.show, segment.end)))
    return ordered


def covered_regions(show: str, segments: list[StmSegment], regions: list[Region]) -> list[Region]:
    """The show's UEM, or else all that was transcribed. The paper counts its hours in that way."""
    spans = [(region.start, region.end) for region in regions]
    transcribed = ((each.start, each.end) for each in segments if each.speaker != trs.UNTRANSCRIBED)
    return [Region(show, *span) for span in merged(spans or transcribed)]
