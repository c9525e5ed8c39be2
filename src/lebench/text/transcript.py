"""A transcript with its scoring markup, and the three ways to write it."""

import re
from collections.abc import Callable
from typing import NamedTuple

HESITATION = "%HESITATION"


class Skippable(NamedTuple):
    """A word that a hypothesis may leave out at no cost."""

    word: str
    spoken: str | None = None  # what training learns in its place, if anything was said


class Alternatives(NamedTuple):
    choices: "list[Transcript]"


type Transcript = list[str | Skippable | Alternatives]

_SKIPPABLE = re.compile(r"\(([^()]+)\)")
_BRACE_OR_SLASH = re.compile("[{/}]")
_DEEPEST_ALTERNATIVES = 20  # deeper braces are text


def _marks_of_alternatives(text: str, is_nist: bool) -> list[int]:
    """The places of the braces and slashes that are markup."""
    marks: list[int] = []
    opened: list[list[int]] = []
    for mark in _BRACE_OR_SLASH.finditer(text):
        if mark[0] == "{":
            opened.append([mark.start()])
        elif opened and mark[0] == "/":
            opened[-1].append(mark.start())
        elif opened:
            start, *slashes = opened.pop()
            # Unlike sclite, we let `{ km/h / kmh }` have two choices, and take `{noise}` for a word.
            spaced = [] if is_nist else [place for place in slashes if text[place - 1 : place + 2] == " / "]
            if (slashes or is_nist) and len(opened) < _DEEPEST_ALTERNATIVES:
                marks += [start, *(spaced or slashes), mark.start()]
    return sorted(marks)


def with_alternatives(text: str, parse: Callable[[str], Transcript], is_nist: bool = False) -> Transcript:
    """`{ a / b }` may be nested, and `@` is the empty choice. `parse` reads what lies between those marks."""
    opened: list[list[Transcript]] = [[[]]]
    done = 0
    for place in _marks_of_alternatives(text, is_nist):
        piece = text[done:place]
        opened[-1][-1] += [] if len(opened) > 1 and piece.strip() == "@" and not is_nist else parse(piece)
        done = place + 1
        if text[place] == "{":
            opened.append([[]])
        elif text[place] == "/":
            opened[-1].append([])
        elif any(choices := opened.pop()):
            opened[-1][-1].append(Alternatives(choices))
    return opened[0][0] + parse(text[done:])


def _words(text: str) -> Transcript:
    return [Skippable(word[1:-1]) if _SKIPPABLE.fullmatch(word) else word for word in text.split()]


def parse_literal(text: str) -> Transcript:
    """Words as they are. Only `(word)` and `{ a / b }` are markup."""
    if "(" not in text and "{" not in text:
        return list(text.split())
    return with_alternatives(" ".join(text.split()), _words)


def parse_as_sclite(text: str) -> Transcript:
    """An `@` stays: sclite takes it for nothing wherever it stands, but it changes which of two alignments wins."""
    return with_alternatives(text, _words, is_nist=True)


def has_markup(transcript: Transcript) -> bool:
    return not all(isinstance(item, str) for item in transcript)


def as_reference(transcript: Transcript) -> str:
    """In sclite's notation."""

    def write(item: str | Skippable | Alternatives) -> str:
        if isinstance(item, Alternatives):
            return "{ " + " / ".join(as_reference(choice) or "@" for choice in item.choices) + " }"
        return f"({item.word})" if isinstance(item, Skippable) else item

    return " ".join(map(write, transcript))


def _plain_words(transcript: Transcript, only_spoken: bool) -> list[str]:
    words: list[str] = []
    for item in transcript:
        if isinstance(item, str):
            words.append(item)
        elif isinstance(item, Alternatives):
            words += _plain_words(item.choices[0], only_spoken)
        elif word := item.spoken if only_spoken else item.word:
            words.append(word)
    return words


def as_hypothesis(transcript: Transcript) -> list[str]:
    """Without markup: sclite would count a hypothesis's optional words as correct, and lengthen the reference."""
    return _plain_words(transcript, only_spoken=False)


def as_training_text(transcript: Transcript) -> str:
    return " ".join(_plain_words(transcript, only_spoken=True))
