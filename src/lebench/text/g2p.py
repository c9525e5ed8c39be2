"""French pronunciations: our own list for irregular words, and espeak-ng's, corrected, for the others."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from lebench.text import espeak, phones
from lebench.text.phones import Pronunciation
from lebench.text.variants import variants_of, with_mute_e_spelt_out

_IRREGULAR = Path(__file__).with_name("irregular.txt")
_LOOKS_ENGLISH = re.compile(r"[kw]|oo|ee|ea|sh|ing$|^th[^aeiouyéè]|^th[a-z]{1,2}$|^.ife$|ll$")
# espeak-ng takes these letters for a sign of English. French says their replacements in the same way.
_RESPELLINGS = {"th": "t", "gh": "g", "(?<![aeiou])y": "i", "ife(?=s?$)": "iffe"}


@cache
def _irregular() -> dict[str, list[Pronunciation]]:
    lines = _IRREGULAR.read_text(encoding="utf-8").splitlines()
    rows = (line.split() for line in lines if line and not line.startswith("#"))
    return {word: list(map(phones.split, variants)) for words, *variants in rows for word in words.split(",")}


def _in_french_spelling(word: str) -> str:
    for letters, replacement in _RESPELLINGS.items():
        word = re.sub(letters, replacement, word)
    return word


def _usual_pronunciations(words: list[str]) -> dict[str, Pronunciation]:
    answers = espeak.transcribe({word: word for word in words})
    mistaken = [word for word in words if phones.is_english(answers[word]) and not _LOOKS_ENGLISH.search(word)]
    answers |= {
        word: ipa
        for word, ipa in espeak.transcribe({word: _in_french_spelling(word) for word in mistaken}).items()
        if not phones.is_english(ipa)
    }
    return {word: phones.from_espeak(word, ipa) for word, ipa in answers.items()}


def pronounce(words: Iterable[str]) -> dict[str, list[Pronunciation]]:
    """The usual pronunciation of a word comes first. A word that has no sound is left out."""
    speakable = [word for word in words if re.search(r"[^\W_]", word)]
    lexicon = {word: _irregular()[word.lower()] for word in speakable if word.lower() in _irregular()}
    usual = _usual_pronunciations([word for word in speakable if word not in lexicon])
    spelt_out = espeak.transcribe({word: other for word in usual if (other := with_mute_e_spelt_out(word)) != word})
    for word, pronunciation in usual.items():
        if pronunciation:
            with_schwa = phones.from_espeak(word, spelt_out.get(word, ""))
            lexicon[word] = variants_of(word.lower(), pronunciation, with_schwa)
    return {word: lexicon[word] for word in speakable if word in lexicon}
