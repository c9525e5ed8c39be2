"""NIST's time-marked formats: STM references, CTM hypotheses and UEM regions."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lebench.data.textfile import read_lines
from lebench.errors import UserError

IGNORED = "ignore_time_segment_in_scoring"
COVERED_REGIONS = "regions"  # in a data directory: the time that its transcripts cover, as a UEM
GAP_SPEAKER = "inter_segment_gap"
EXCLUDED_SPEAKER = "excluded_region"
OVERLAP_SPEAKER = f"{EXCLUDED_SPEAKER}_overlap"
# Some French corpora put overlapped speech in angle brackets, which is most often one of these.
_SHORT_REPLIES = "oui|ouais|non|si|ok|voilà|d['’]accord|exactement|bon|ben|bah|ah|oh|hein|et|mais|donc|alors|merci"
# A noise or a comment: `[rire]`, `{rire}`, `<noise>`, `++noise++`.
TAG = re.compile(
    rf"\[[^\[\]]*\]|\{{[^{{}}/]*\}}|<(?!(?i:{_SHORT_REPLIES})\W*>)[^<>\s]+>|<\w+ [^<>=]*=[^<>]*>|\+\+\w+\+\+"
)
_LABEL = re.compile(r"<[^\s<>]*>(?:\s+|$)")
_IGNORE_MARK = re.compile("ignore_?time_?segment_?in_?scoring", re.IGNORECASE)
_WORD_TAGS = re.compile(r"(?<=[^\s\\]);[^\s{/}]*")


class StmSegment(NamedTuple):
    show: str
    channel: str
    speaker: str
    start: float
    end: float
    text: str
    line: int = 0

    @property
    def is_ignored(self) -> bool:
        return self.text == IGNORED

    @property
    def has_words(self) -> bool:
        return not self.is_ignored and any(map(str.isalnum, TAG.sub("", self.text)))


class CtmWord(NamedTuple):
    show: str
    channel: str
    start: float
    duration: float
    word: str  # or a whole `{ a / b }`


class Region(NamedTuple):
    show: str
    start: float
    end: float


def on_one_line(text: str) -> str:
    """No-break spaces stay: one may be half of a mis-decoded `à`."""
    return re.sub(r"[ \t\r\n]+", " ", text).strip(" ")


def without_tags(text: str) -> str:
    """sclite ignores what follows a semicolon within a word."""
    return _WORD_TAGS.sub("", text) if ";" in text else text


def _rows(path: Path, layout: str, splits: int = -1) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not line.lstrip().startswith(";;"):
            if len(fields := line.split(None, splits)) < len(layout.split()):
                raise UserError(f"{path}:{number}: expected `{layout}`")
            yield number, fields


def seconds(text: str, where: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise UserError(f"{where}: {text!r} is not a time in seconds")
    return value


def _span(start: str, end: str, where: str) -> tuple[float, float]:
    span = seconds(start, where), seconds(end, where)
    if span[1] < span[0]:
        raise UserError(f"{where}: the end ({end}) is before the start ({start})")
    return span


def read_stm(path: Path) -> list[StmSegment]:
    segments = []
    for number, (show, channel, speaker, start, end, *rest) in _rows(path, "file channel speaker start end", 5):
        text = IGNORED if _IGNORE_MARK.search("".join(rest)) else on_one_line("".join(rest))
        label = _LABEL.match(text)
        span = _span(start, end, f"{path}:{number}")
        segments.append(StmSegment(show, channel, speaker, *span, text[label.end() if label else 0 :], number))
    return segments


def read_uem(path: Path) -> list[Region]:
    rows = _rows(path, "file channel start end")
    return [Region(fields[0], *_span(fields[2], fields[3], f"{path}:{number}")) for number, fields in rows]


def read_ctm(path: Path) -> list[CtmWord]:
    """An `<ALT_BEGIN>` block becomes one entry, at the time of its latest word."""
    words: list[CtmWord] = []
    choices: list[list[CtmWord]] = []
    for number, (show, channel, start, duration, word, *_) in _rows(path, "file channel start duration word"):
        where, marker = f"{path}:{number}", word.upper()
        if marker not in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            # Rounding leaves a few durations just below 0, which sclite takes.
            length = -seconds(duration[1:], where) if duration.startswith("-0") else seconds(duration, where)
            timed = CtmWord(show, channel, seconds(start, where), length, word)
            (choices[-1] if choices else words).append(timed)
        elif bool(choices) == (marker == "<ALT_BEGIN>"):
            raise UserError(f"{where}: {word} is out of place")
        elif marker != "<ALT_END>":
            choices.append([])
        else:
            text = " / ".join(" ".join(each.word for each in choice) or "@" for choice in choices)
            if inside := [each for choice in choices for each in choice]:
                latest = max(inside, key=lambda each: each.start + each.duration / 2)
                words.append(latest._replace(word=f"{{ {text} }}" if len(choices) > 1 else text))
            choices = []
    if choices:
        raise UserError(f"{path}: the last <ALT_BEGIN> is never closed")
    return words


def format_stm(segments: Iterable[StmSegment]) -> str:
    """The label is always written, so that a first word in angle brackets stays a word."""
    ordered = sorted(segments, key=lambda each: (each.show, each.channel, each.start))
    lines = (f"{s.show} {s.channel} {s.speaker} {s.start:.3f} {s.end:.3f} <o> {s.text}" for s in ordered)
    return "".join(line.rstrip() + "\n" for line in lines)


def format_uem(regions: Iterable[Region]) -> str:
    return "".join(f"{region.show} 1 {region.start:.3f} {region.end:.3f}\n" for region in sorted(regions))


def format_ctm(words: Iterable[CtmWord]) -> str:
    ordered = sorted(words, key=lambda each: (each.show, each.channel, each.start))
    return "".join(f"{w.show} {w.channel} {w.start:.3f} {w.duration:.3f} {w.word}\n" for w in ordered)
