"""Transcripts with concepts: `deux nuits <sejour-nbNuit> à Nîmes <localisation-ville>`."""

import re
from collections.abc import Callable, Iterable, Mapping

NULL = "<null>"  # closes words that support no concept
WIZARD = "<wizard>"  # closes a turn of the operator's
_CONCEPT = re.compile(r"(<[^<>\s]+>)")
_CLOSING = re.compile(r"(?<!\S)>(?!\S)")


def with_concept_last(line: str) -> str:
    """From SpeechBrain's notation, `à <ville> Nîmes >`. The next concept also closes one that was left open."""
    pieces = _CONCEPT.split(line)
    parts = [(pieces[0], NULL)]
    for concept, following in zip(pieces[1::2], pieces[2::2], strict=True):
        words, *outside = _CLOSING.split(following)
        parts += [(words, concept), (" ".join(outside), NULL)]
    kept = (f"{_CLOSING.sub('', words)} {concept}" for words, concept in parts if words.strip("> ") or concept != NULL)
    return " ".join(" ".join(kept).split())


def has_concept_first(lines: Iterable[str], otherwise: bool = False) -> bool:
    """Whether more lines close a concept with `>` than end with one."""
    annotated = [line.rstrip() for line in lines if _CONCEPT.search(line)]
    closed = sum(bool(_CLOSING.search(line)) for line in annotated)
    ended = sum(bool(_CONCEPT.fullmatch(line.split()[-1])) and not _CLOSING.search(line) for line in annotated)
    return closed > ended if closed != ended else otherwise


def in_our_notation(lines: Mapping[str, str], otherwise: bool = False) -> Mapping[str, str]:
    """`otherwise` says whether concepts come first where the lines do not show it."""
    if not has_concept_first(lines.values(), otherwise):
        return lines
    return {key: with_concept_last(line) for key, line in lines.items()}


def chunks(line: str, normalise: Callable[[str], str]) -> list[tuple[str, str]]:
    """Each concept with its words. Words after the last one come with an empty concept."""
    pieces = _CONCEPT.split(line)
    return list(zip([*pieces[1::2], ""], map(normalise, pieces[::2]), strict=True))


def normalised(line: str, normalise: Callable[[str], str]) -> str:
    line = with_concept_last(line) if has_concept_first([line]) else line
    return " ".join(filter(None, (part for concept, words in chunks(line, normalise) for part in (words, concept))))


def words_alone(line: str) -> str:
    return " ".join(_CONCEPT.sub(" ", line).split())
