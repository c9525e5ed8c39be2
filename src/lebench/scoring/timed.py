"""Give each word of a CTM to a segment of an STM, by sclite's rule."""

from collections import defaultdict, deque
from collections.abc import Sequence
from statistics import median

from lebench.data.nist import GAP_SPEAKER, OVERLAP_SPEAKER, CtmWord, StmSegment, without_tags
from lebench.data.overlap import overlapped_seconds
from lebench.errors import UserError
from lebench.scoring.groups import Groups

_LONGEST_USUAL_WORD_SECONDS = 5
_MOST_TIMES_AS_LONG = 5
_WORDS_BEFORE_A_CUT = 1000
_PAUSE_SECONDS = 0.3


def _refuse_other_units(segments: Sequence[StmSegment], words: Sequence[CtmWord], source: object) -> None:
    """Nearly all words would go to the first or the last segment."""
    spoken = [segment for segment in segments if segment.text and not segment.is_ignored]
    if not spoken or not words:
        return
    a_word_of_reference = median((each.end - each.start) / len(each.text.split()) for each in spoken)
    a_word = median(word.duration for word in words)
    end_of_reference, end = max(each.end for each in segments), max(word.start + word.duration for word in words)
    ends = f"it ends at {end:g} and the reference at {end_of_reference:g}"
    if a_word > _LONGEST_USUAL_WORD_SECONDS and end > _MOST_TIMES_AS_LONG * end_of_reference:
        raise UserError(f"{source}: {ends}, so its times are not in seconds")
    if a_word_of_reference > _LONGEST_USUAL_WORD_SECONDS and end_of_reference > 10 * _MOST_TIMES_AS_LONG * end:
        raise UserError(f"{source}: {ends}, so the reference's times are not in seconds")


def _overlapped(in_order: Sequence[StmSegment]) -> set[StmSegment]:
    speech = [segment for segment in in_order if segment.has_words or segment.speaker == OVERLAP_SPEAKER]
    return {segment for segment, seconds in zip(speech, overlapped_seconds(speech), strict=True) if seconds}


def segments_of(reference: Sequence[CtmWord], hypothesis: Sequence[CtmWord]) -> list[StmSegment]:
    """A CTM reference as an STM. A long channel is cut where neither side has a word for a while."""
    tracks = defaultdict(list)
    for is_reference, words in ((True, reference), (False, hypothesis)):
        for word in words:
            tracks[word.show.lower(), word.channel.lower()].append((word, is_reference))
    segments: list[StmSegment] = []
    for track in {(word.show.lower(), word.channel.lower()) for word in reference}:
        said, start, end = list[str](), 0.0, 0.0
        for word, is_reference in sorted(tracks[track], key=lambda each: each[0].start):
            if len(said) > _WORDS_BEFORE_A_CUT and word.start - end >= _PAUSE_SECONDS:
                segments.append(StmSegment(*track, "-".join(track), start, word.start, " ".join(said)))
                said, start = [], word.start
            said += [word.word] if is_reference else []
            end = max(end, word.start + word.duration)
        last = max(word.start + word.duration for word, is_reference in tracks[track] if is_reference)
        segments.append(StmSegment(*track, "-".join(track), start, max(start, last), " ".join(said)))
    return segments


def pair_up(
    segments: Sequence[StmSegment], words: Sequence[CtmWord], source: object
) -> tuple[dict[str, str], dict[str, str], Groups]:
    """References and hypotheses by segment, and the segments' speakers and shows.

    A word belongs to the first segment that ends after its midpoint, or else to the last. So a word
    between two segments counts against the second, and one in an ignored segment does not count.
    """
    _refuse_other_units(segments, words, source)
    heard: dict[tuple[str, str], deque[CtmWord]] = defaultdict(deque)
    for word in sorted(words, key=lambda word: word.start):
        heard[word.show.lower(), word.channel.lower()].append(word)
    tracks = defaultdict(list)
    for segment in sorted(segments, key=lambda segment: segment.start):
        tracks[segment.show.lower(), segment.channel.lower()].append(segment)
    if unknown := heard.keys() - tracks.keys():
        raise UserError("{}: the file {} with channel {} is not in the reference".format(source, *min(unknown)))

    references, hypotheses, speakers, shows = {}, {}, {}, {}
    overlapped = set()
    for track, in_order in tracks.items():
        waiting, with_overlap = heard.get(track), _overlapped(in_order)
        for segment in in_order:
            taken = []
            while waiting and (segment is in_order[-1] or waiting[0].start + waiting[0].duration / 2 < segment.end):
                taken.append(waiting.popleft().word)
            key = f"{segment.show}-{segment.channel}-{segment.start:09.3f}-{segment.line}"
            if taken or segment.text or segment.speaker != GAP_SPEAKER:
                references[key] = without_tags(segment.text)
                speakers[key], shows[key] = segment.speaker, segment.show
                if segment in with_overlap:
                    overlapped.add(key)
                if waiting is not None:
                    hypotheses[key] = without_tags(" ".join(taken))
    return references, hypotheses, Groups(speakers, shows, frozenset(overlapped))
