"""The text profiles. References, hypotheses and training text all go through `parse`."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from lebench.data.nist import IGNORED
from lebench.errors import UserError
from lebench.jobs import fingerprint
from lebench.text.garbled import mended
from lebench.text.language_codes import FRENCH, LanguageCode
from lebench.text.spelling import SpellingMap
from lebench.text.transcript import Transcript, as_reference, as_training_text, parse_as_sclite, parse_literal

# Raise a number when its profile's output changes. Models keep the text that they learnt, and are scored again.
PROFILE_VERSIONS = {"ester": 2, "commonvoice": 2, "basic": 2, "whisper": 1, "none": 2}
_ONLY_FOR_FRENCH = ("ester",)


def profile_for(lang: LanguageCode, asked: str | None = None) -> str:
    """The one that is asked for, if it fits the language, or else the language's usual one."""
    usual = "ester" if lang.is_french else "basic"
    if asked and asked not in PROFILE_VERSIONS:
        raise UserError(f"the text profiles are {', '.join(PROFILE_VERSIONS)}, not {asked}")
    if asked in _ONLY_FOR_FRENCH and not lang.is_french:
        raise UserError(f"the text profile {asked} is only for French: with --lang {lang}, choose {usual}")
    return asked or usual


def parse(text: str, profile: str, is_nist: bool = False, lang: LanguageCode = FRENCH) -> Transcript:
    # What looks garbled in French may be right in another language, as is the Portuguese `IRMÃ…`.
    if lang.is_french and profile != "whisper":
        text = mended(text)
    if profile == "none":
        return parse_as_sclite(text) if is_nist else parse_literal(text)
    return _profile(profile, lang)(text)


@cache
def _profile(name: str, lang: LanguageCode) -> Callable[[str], Transcript]:
    """They are imported when they are used: a run that has nothing to do need not compile their patterns."""
    from lebench.text import ester, other_languages, plain, whisper

    basic = plain.basic if lang.is_french else other_languages.Basic(lang)
    return {"ester": ester.parse, "commonvoice": plain.commonvoice, "basic": basic, "whisper": whisper.parse}[name]


class Normaliser:
    """A profile, then the user's spelling map or GLM if there is one."""

    def __init__(self, profile: str | None = None, spelling: Path | None = None, lang: str = FRENCH.code) -> None:
        self.lang = LanguageCode.parse(lang)
        self.profile = profile_for(self.lang, profile)
        self._map = spelling and SpellingMap(spelling, partial(parse, profile=self.profile, lang=self.lang))
        self._map_id = f"+{fingerprint.of_file(spelling)[:8]}" if spelling else ""
        self.version = PROFILE_VERSIONS[self.profile]
        self.id = self.id_at(self.version)

    def id_at(self, version: int) -> str:
        language = "" if self.lang.is_french else f"-{self.lang}"
        return f"{self.profile}-{version}{language}{self._map_id}"

    def parse(self, text: str, is_nist: bool = False) -> Transcript:
        transcript = parse(text, self.profile, is_nist, self.lang)
        return self._map.apply(transcript) if self._map else transcript

    def reference(self, text: str) -> str:
        return as_reference(self.parse(text))

    def training_text(self, text: str) -> str:
        return "" if text.strip().lower() == IGNORED else as_training_text(self.parse(text))
