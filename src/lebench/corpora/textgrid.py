"""Praat's TextGrid files, in the long or the short text form."""

import re
from pathlib import Path

from lebench.corpora.tiers import Interval, Tier, segments_of
from lebench.corpora.transcript import TimedTranscript
from lebench.data.textfile import read_bytes, read_lines
from lebench.errors import UserError

_STATED_SIZE = re.compile(r'"IntervalTier" *\n.*\n.*\n.*\n\D*(\d+)')


def read_textgrid(path: Path, show: str, patterns: str) -> TimedTranscript:
    from praatio.utilities import errors, textgrid_io

    if read_bytes(path).startswith(b"ooBinaryFile"):
        raise UserError(f"{path} is a binary TextGrid: in Praat, save it as a text file")
    lines = [f"{line}\n" for line in read_lines(path) if line.strip()]
    text = "".join([*lines[:2], "\n", *lines[2:]])  # praatio counts on that one empty line
    try:
        parsed = [tier for tier in textgrid_io.parseTextgridStr(text, True)["tiers"] if tier["class"] == "IntervalTier"]
        tiers = [
            Tier(tier["name"], [Interval(float(start), float(end), label) for start, end, label in tier["entries"]])
            for tier in parsed
        ]
    except (errors.PraatioException, ValueError, IndexError, KeyError, AttributeError):
        raise UserError(f"{path}: not a whole TextGrid with interval tiers") from None
    for tier, size in zip(tiers, map(int, _STATED_SIZE.findall(text)), strict=False):
        if len(tier.intervals) < size:
            raise UserError(f"{path}: the tier '{tier.name}' has {len(tier.intervals)} of its {size} intervals")
    segments, used = segments_of(tiers, patterns, path, show)
    return TimedTranscript(segments, tiers=used)
