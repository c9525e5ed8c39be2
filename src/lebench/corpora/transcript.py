"""What any format of timed transcript is read into."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from lebench.data.nist import StmSegment


class TimedTranscript(NamedTuple):
    segments: list[StmSegment]
    media: Sequence[str] = ()  # the recordings that it names, as paths or addresses on its author's machine
    tiers: Mapping[str, bool] = {}  # whether each was used
    untimed: int = 0  # utterances that have words and no times


def names_of(media: str) -> list[str]:
    """The last part of the path, which may lack its suffix, and then that part without one."""
    name = re.split(r"[/\\]", unquote(media))[-1]
    return [name, os.path.splitext(name)[0]]
