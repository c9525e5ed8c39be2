"""The CHAT transcripts of CLAN, CHILDES and TalkBank."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from lebench.corpora.transcript import TimedTranscript
from lebench.corpora.trs import UNTRANSCRIBED
from lebench.data.nist import IGNORED, StmSegment
from lebench.data.textfile import read_lines
from lebench.errors import UserError

if TYPE_CHECKING:
    from rustling.chat import CHAT

_BULLET = re.compile(r"[\x15•][^\x15•]*?(\d+)_(\d+)-?[\x15•]")
_UNSAID_LETTERS = re.compile(r"(?<=\w)\((\w+)\)|\((\w+)\)(?=\w)")
_FRAGMENT = re.compile(r"&\+(\w+)")
# Events (`&=rit`), unintelligible words, terminators (`+...`) and the marks of conversation analysis.
_NOT_WORDS = re.compile(r"(?<!\S)(?:&\S+|xxx?|yyy?|0\S*|\+\S*|[^\w\s]+)(?!\S)")
_MARK_OF_FRAGMENT = "ǂ"  # a letter, which the parser leaves alone


def _for_the_parser(line: str) -> str:
    """`p(e)tit` and `quat(re)` are whole words in CHAT, of which the parser would keep only what was said."""
    line = _UNSAID_LETTERS.sub(r"\1\2", re.sub(r"^([*%@][^:]*:) *\t?", "\\1\t", re.sub(r"^ +", "\t", line)))
    return _FRAGMENT.sub(rf"\1{_MARK_OF_FRAGMENT}", line)


def _words(audible: str) -> str:
    words = _NOT_WORDS.sub(" ", audible).replace("+", " ").replace("_", " ").replace(_MARK_OF_FRAGMENT, "-")
    return " ".join(words.split())


def _parse(lines: Iterable[str]) -> "CHAT":
    from rustling.chat import CHAT

    text = "".join(_for_the_parser(line) + "\n" for line in lines)
    return CHAT.from_strs([text], parallel=False, strict=False, mor_tier=None, gra_tier=None)


def spoken_words(texts: list[str]) -> list[str]:
    """Of utterances that kept CHAT's codes in another format."""
    return [_words(each.audible or "") for each in _parse(f"*ANY:\t{text}" for text in texts).utterances()]


def read_chat(path: Path, show: str) -> TimedTranscript:
    """Repetitions and fillers are kept, since they were said."""
    lines = read_lines(path)
    numbers = [number for number, line in enumerate(lines, 1) if line.startswith("*")]
    try:
        chat = _parse(lines)
    except ValueError as error:
        raise UserError(f"{path}: not a CHAT transcript ({str(error).splitlines()[0]})") from None
    segments, untimed = [], 0
    utterances = [each for each in chat.utterances() if each.participant]
    if len(utterances) != len(numbers):
        raise UserError(
            f"{path}: of {len(numbers)} lines that start with *, only {len(utterances)} are like `*CHI: words`"
        )
    for number, utterance in zip(numbers, utterances, strict=True):
        speaker, text = utterance.participant or "", _words(_BULLET.sub(" ", utterance.audible or ""))
        times = [int(time) / 1000 for bullet in _BULLET.findall(utterance.annotated or "") for time in bullet]
        if "www" in text.split():
            speaker, text = UNTRANSCRIBED, IGNORED
        if times:
            segments.append(StmSegment(show, "1", speaker, min(times), max(times), text, number))
        untimed += not times and text not in ("", IGNORED)
    if not segments:
        raise UserError(f"{path}: none of its {len(numbers)} utterances has times: in CLAN, link it to its recording")
    media = chat.headers()[0].media or {}
    return TimedTranscript(segments, [media.get("filename") or show], untimed=untimed)
