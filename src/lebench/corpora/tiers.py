"""The tiers of an ELAN or Praat file, and which of them hold what was said."""

import bisect
import fnmatch
import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from lebench.data.nist import StmSegment
from lebench.data.overlap import covered_seconds
from lebench.errors import UserError

_SPEECH = re.compile(r"ortho\w*|tx|texte?|transcri\w*|utterances?|utt|[ée]nonc[ée]s?|phrases?|sentences?|ipus?|speech")
_WORDS = re.compile(r"words?|mots?|tokens?|tok|ort|form")
_SPEAKERS = re.compile(r"spk|speakers?|loc|locuteurs?")
_OTHER = re.compile(
    r"phon\w*|pho|ipa|api|sampa|mau|kan|segments?|syll?\w*|pos|postag|lemm\w*|morph\w*|mor|gra|gloss?e?s?|ge|mb|ft|ref"
    r"|trad\w*|translat\w*|comment\w*|com|notes?|remarques?|rmq|gest\w*|gaze|regards?|act|actions?|sit|bruits?|noises?"
    r"|events?|background|sections?|topics?|th[eè]mes?|turns?|episode|tones?|tons?|prosod\w*|breaks?|misc|align\w*"
    r"|activity|silent|silences?|pauses?"
)
# What aligners and annotators write in an interval without speech.
_PAUSE = re.compile(r"[#_+*@%]+|sp|sil|spn|<?(?:p:|eps|sil|pause)>?|dummy|gpf_\d+|ipu_\d+", re.IGNORECASE)
_SPEAKERS_CODE = re.compile("(?!POS|IPA|API|MAU|KAN|ORT|IPU)[A-Z]{3}")
_PAUSE_BETWEEN_UTTERANCES = 0.3
_FEWEST_SINGLE_WORDS = 20
_MOST_SHARED_BY_SPEAKERS = 0.7


class Interval(NamedTuple):
    start: float
    end: float
    text: str


class Tier(NamedTuple):
    name: str
    intervals: list[Interval]
    kind: str = ""  # ELAN's linguistic type
    speaker: str = ""
    is_dependent: bool = False  # whether it annotates another tier


def _is_named(tier: Tier, pattern: re.Pattern[str]) -> bool:
    """Three capitals are a speaker's code, such as MOT for the mother, but for a few that aligners write."""
    words = re.findall(r"[^\W\d_]+", f"{tier.name} {tier.kind}")
    return any(pattern.fullmatch(word.lower()) for word in words if not _SPEAKERS_CODE.fullmatch(word))


def _seconds(tiers: Iterable[Tier]) -> float:
    return covered_seconds((each.start, each.end) for tier in tiers for each in tier.intervals)


def _has_single_words(tier: Tier) -> bool:
    has_no_space = len(tier.intervals) >= _FEWEST_SINGLE_WORDS and not any(" " in each.text for each in tier.intervals)
    return has_no_space or _is_named(tier, _WORDS)


def _holds_speech(tiers: list[Tier]) -> list[Tier]:
    """Those that say so by their name. Failing that, those that are named after nothing else, and so after speakers."""
    unnamed = [tier for tier in tiers if not _is_named(tier, _OTHER) and not _SPEAKERS.fullmatch(tier.name.lower())]
    unnamed = [tier for tier in unnamed if not tier.name.startswith("%")]  # CHAT's mark of an annotation
    named = [tier for tier in unnamed if _is_named(tier, _SPEECH) and not _is_named(tier, _WORDS)]
    prefixes = tuple(f"{tier.name}-" for tier in tiers)
    independent = [tier for tier in unnamed if not tier.is_dependent and not tier.name.startswith(prefixes)]
    of_words = [tier for tier in unnamed if _is_named(tier, _WORDS)]
    of_speakers = [tier for tier in independent if tier not in of_words]
    # A tier that covers far less than the words do marks something within them.
    return named or (of_speakers if 2 * _seconds(of_speakers) > _seconds(of_words) else of_words)


def _refuse_parallel(tiers: list[Tier], path: Path) -> None:
    """Two speakers do not talk together all along, so one of the tiers must annotate the other."""
    for first, second in itertools.combinations(tiers, 2):
        lengths = _seconds([first]), _seconds([second])
        shared = sum(lengths) - _seconds([first, second])
        if shared > _MOST_SHARED_BY_SPEAKERS * max(lengths):
            advice = "name those that hold the transcript with --tiers"
            raise UserError(f"{path}: the tiers '{first.name}' and '{second.name}' cover the same time; {advice}")


def _chosen(tiers: list[Tier], patterns: str, path: Path) -> list[Tier]:
    wanted = [pattern.strip().lower() for pattern in patterns.split(",") if pattern.strip()]
    if wanted:
        names = ((tier, tier.name.strip().lower()) for tier in tiers)
        chosen = [tier for tier, name in names if name in wanted or any(fnmatch.fnmatchcase(name, w) for w in wanted)]
    else:
        _refuse_parallel(chosen := _holds_speech(tiers), path)
    if not chosen:
        found = ", ".join(tier.name for tier in tiers) or "no tier with text"
        raise UserError(f"{path}: found no tier of speech (see --tiers); it has {found}")
    return chosen


def _as_utterances(words: list[Interval]) -> list[Interval]:
    runs = [[words[0]]]
    for word in words[1:]:
        if word.start - runs[-1][-1].end >= _PAUSE_BETWEEN_UTTERANCES:
            runs.append([])
        runs[-1].append(word)
    return [Interval(run[0].start, run[-1].end, " ".join(word.text for word in run)) for run in runs]


def _speaker_at(turns: Sequence[Interval], interval: Interval) -> str:
    middle = (interval.start + interval.end) / 2
    turn = turns[max(0, bisect.bisect_right(turns, (middle,)) - 1)] if turns else None
    return turn.text if turn and turn.start <= middle <= turn.end else ""


def segments_of(tiers: list[Tier], patterns: str, path: Path, show: str) -> tuple[list[StmSegment], dict[str, bool]]:
    """And whether each tier was used. A segment's line is its place in its tier."""
    filled = []
    for tier in tiers:
        texts = (each._replace(text=" ".join(each.text.split())) for each in tier.intervals)
        if intervals := sorted(each for each in texts if each.text and not _PAUSE.fullmatch(each.text)):
            filled.append(tier._replace(intervals=intervals))
    chosen = _chosen(filled, patterns, path)
    turns = next((tier.intervals for tier in filled if _SPEAKERS.fullmatch(tier.name.lower())), [])
    segments = []
    for tier in chosen:
        intervals = _as_utterances(tier.intervals) if _has_single_words(tier) else tier.intervals
        for number, interval in enumerate(intervals, 1):
            if not 0 <= interval.start <= interval.end < float("inf"):
                raise UserError(f"{path}: in the tier '{tier.name}', '{interval.text[:40]}' has impossible times")
            speaker = (len(chosen) == 1 and _speaker_at(turns, interval)) or tier.speaker or tier.name
            segments.append(StmSegment(show, "1", speaker, *interval, number))
    return segments, {tier.name: tier in chosen for tier in filled}
