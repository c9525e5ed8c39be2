"""The ESTER and ETAPE campaigns' conventions for French transcripts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache

import regex

from lebench.data.nist import IGNORED
from lebench.text import markup, roman
from lebench.text.abbreviations import IN_FULL, spell_titles
from lebench.text.letters import LETTERS, lower_case, with_plain_apostrophes
from lebench.text.numbers import spell_out
from lebench.text.transcript import HESITATION, Skippable, Transcript, with_alternatives

_HESITATION = "h?eu+h+m*|heu+m?|eum|hu+m+|huhum|h+m+|mm+h*|m+h+m*"
_IS_HESITATION = re.compile(_HESITATION).fullmatch
_IS_UNINTELLIGIBLE = re.compile("xxx+").fullmatch
_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae", "Œ": "oe", "Æ": "ae"})

# Without these, and so in most sentences, each word can be treated alone.
_OTHER_CHARACTERS = re.compile(r"[^a-zA-ZÀ-ÖØ-öø-ÿŒœ '’.,;:!?«»\"…-]")
_PLAIN_WORD = re.compile("[a-zàâçéèêëîïôùû]+")
_PIECE = re.compile(r"[^\W_]+\.?")
_NEEDS_ITS_NEIGHBOURS = re.compile(
    r"(?i:.*aujourd.*|av|apr?|[ivx]+(?:i?[èe]me|e)?s?)\.?|(?:Pr|M|MM|Me)\.?|m\."
    r"|(?:[IVX]|[IVXLCDM]{2,})(?:er|ère|re|n?de?|i?[èe]me|è|e)?s?\.?"
)
_COMPATIBLE = regex.compile(r"[\p{Latin}\p{Common}]+")
_PARENTHESES = re.compile(r"\(([^()]*)\)")
_ACRONYM = re.compile(r"(?<!\w)[^\W\d_](?:\.[^\W\d_])+(?!\w)")
_WORD = regex.compile(rf"{LETTERS}(?:'{LETTERS})*'?")
_ELISION = re.compile(r"(?:[cdjlmnsty]|(?:jus|lors|puis|quel|quoi)?qu)'")
_MAY_BE_OPTIONAL = re.compile(rf"\(|%h|[-‐](?!\w)|\b(?:{_HESITATION})\b", re.IGNORECASE)


def _words(text: str) -> Transcript:
    text = spell_out(roman.spell_capitals(spell_titles(text)))
    text = lower_case(text.translate(_LIGATURES)).replace("&", " et ")
    text = _ACRONYM.sub(lambda match: match[0].replace(".", ""), text)
    return _items(_WORD.findall(re.sub(r"aujourd[\W_]*hui", "aujourd'hui", text)))


def _items(words: list[str]) -> Transcript:
    items: Transcript = []
    for word in words:
        while "'" in word and (elision := _ELISION.match(word)):
            items.append(elision[0])
            word = word[elision.end() :]
        word = word.rstrip("'")
        if _IS_HESITATION(word):
            items.append(Skippable(HESITATION, spoken=word))
        elif word and not _IS_UNINTELLIGIBLE(word):
            items += IN_FULL.get(word, word).split()
    return items


def _with_numerals(items: Transcript) -> Transcript:
    spelt: Transcript = []
    for index, item in enumerate(items):
        if isinstance(item, str) and item[0] in "ivx":
            spelt += roman.spell_word(item, *spelt[-1:] or [""], *items[index + 1 : index + 2] or [""])
        else:
            spelt.append(item)
    return spelt


def _with_parentheses(text: str) -> Transcript:
    """`bou()` is a fragment, which was said. `(ne)` is a word that may not have been. A longer aside is text."""
    pieces = _PARENTHESES.split(text)
    items: Transcript = []
    for before, inside in zip(pieces[:-1:2], pieces[1::2], strict=True):
        items += (said := _words(before))
        words = _with_numerals(_words(inside))
        if inside.upper() == HESITATION:
            items.append(Skippable(HESITATION, spoken="euh"))
        elif not inside and said and isinstance(last := said[-1], str) and not before[-1].isspace():
            *start, last = map(str, _with_numerals([last]))
            items[-1:] = [*start, Skippable(last, spoken=last)]
        elif len(words) == 1 and isinstance(word := words[0], str) and not re.search(r"\d", inside):
            items.append(Skippable(word))
        else:
            items += words
    return _with_numerals(items + _words(pieces[-1]))


def _parse(text: str) -> Transcript:
    text = with_plain_apostrophes(text).replace("º", "°").replace("\N{SOFT HYPHEN}", "")
    # Ligatures and superscripts become plain letters. Other scripts would lose some of theirs in that way.
    text = _COMPATIBLE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = with_plain_apostrophes(unicodedata.normalize("NFC", " ".join(text.split())))
    if text.lower() == IGNORED:
        return [IGNORED]
    text = re.sub(r"(?i)(?<!\()%hesitation", f" ({HESITATION})", markup.simplified(text))
    return with_alternatives(text, _with_parentheses)


@lru_cache(maxsize=1 << 18)
def _parse_word(word: str) -> Transcript | None:
    """None if the words around it might change how it is read."""
    if _PLAIN_WORD.fullmatch(word):  # most are
        return None if _NEEDS_ITS_NEIGHBOURS.fullmatch(word) else _items([word])
    if _OTHER_CHARACTERS.search(word) or any(map(_NEEDS_ITS_NEIGHBOURS.fullmatch, _PIECE.findall(word))):
        return None
    return _parse(word)


def parse(text: str) -> Transcript:
    items: Transcript = []
    for word in text.split():
        if (parsed := _parse_word(word)) is None:
            return _parse(text)
        items += parsed
    return items


def count_optional(lines: Iterable[str]) -> Counter[str]:
    """The words that a hypothesis may leave out, by kind."""
    may_be_optional = cache(_MAY_BE_OPTIONAL.search)
    items = (item for line in lines if any(map(may_be_optional, line.split())) for item in parse(line))
    return Counter(
        "hesitations" if item.word == HESITATION else "fragments" if item.spoken else "in parentheses"
        for item in items
        if isinstance(item, Skippable)
    )
