"""Figures in another language than French, written out by num2words."""

import logging
from functools import cache, lru_cache

import regex
from num2words import CONVERTER_CLASSES, num2words

from lebench.text.language_codes import LanguageCode

log = logging.getLogger(__name__)

_LONGEST_NUMBER = 12  # digits; a longer run is a code, read figure by figure
_NAMES_IN_NUM2WORDS = {"kk": "kz", "nb": "no", "sr-latn": "sr"}
# num2words fails on many Amharic numbers. It writes Serbian in Latin letters, whereas the text may be in Cyrillic.
_UNUSABLE = ("am", "sr")
# The others write a decimal comma, and put a point between thousands.
_WITH_A_DECIMAL_POINT = {"ar", "bn", "cy", "en", "fa", "he", "ja", "kn", "ko", "te", "th"}
_WITH_A_DECIMAL_POINT |= {f"es-{region}" for region in ("419", "do", "gt", "hn", "mx", "ni", "pa", "pr", "sv", "us")}
# Where num2words has none.
_DECIMAL_COMMAS = {"ca": "coma", "es": "coma", "id": "koma", "it": "virgola", "ru": "запятая", "vi": "phẩy"}
# Several of num2words' languages fail on a negative number, or spell it wrongly.
_MINUS = dict.fromkeys(("da", "de", "en", "nb", "no", "pl", "ro", "sv"), "minus")
_MINUS |= {"ca": "menys", "cs": "mínus", "es": "menos", "fi": "miinus", "it": "meno", "nl": "min", "pt": "menos"}
_MINUS |= {"ru": "минус", "tr": "eksi", "uk": "мінус"}
_PERCENT = {"de": "prozent", "en": "percent", "es": "por ciento", "it": "per cento", "nl": "procent", "pt": "por cento"}
_YEARS = range(1100, 2000)
_READ_YEARS_IN_HUNDREDS = ("de", "en")

_WITHIN_A_WORD = r"[\p{L}\p{M}\p{N}]"
_ENGLISH_ORDINAL = regex.compile(r"([1-9]\d{0,5})(?:st|nd|rd|th)")
# It starts a word, and does not follow a number as in a range.
_MINUS_SIGN = regex.compile(r"(?<![^\s(]|\d\s+)[-\N{MINUS SIGN}](?=\d)")
_PERCENT_SIGN = regex.compile(r"(?<=\d)\s?%")


def _name_in_num2words(lang: LanguageCode) -> str | None:
    if name := _NAMES_IN_NUM2WORDS.get(lang.code) or _NAMES_IN_NUM2WORDS.get(lang.base):
        return name
    names = (f"{lang.base}_{lang.region.upper()}", lang.base)
    return next((name for name in names if name in CONVERTER_CLASSES and name not in _UNUSABLE), None)


@cache
def _warn_of_figures(lang: LanguageCode) -> None:
    log.warning("Figures stay as they are written, since num2words cannot spell them in the language %s", lang)


@lru_cache(maxsize=4096)
def _cardinal(digits: str, name: str) -> str:
    is_a_code = len(digits) > _LONGEST_NUMBER or (len(digits) > 1 and int(digits[0]) == 0)
    if not is_a_code:
        try:
            return num2words(int(digits), lang=name)
        except (ArithmeticError, LookupError, NotImplementedError, TypeError, ValueError):
            pass  # Some of its languages stop short of large numbers, each with an error of its own.
    return " ".join(num2words(int(digit), lang=name) for digit in digits)


class Figures:
    """Those of one language. `spell_separated` sees the punctuation, and `spell_word` then sees each word."""

    def __init__(self, lang: LanguageCode) -> None:
        self.lang = lang
        self._name = _name_in_num2words(lang)
        self._has_decimal_point = bool({lang.code, lang.base} & _WITH_A_DECIMAL_POINT)
        # A plain space is no separator here, since it may as well stand between two numbers.
        thousands, decimal = (",", r"\.") if self._has_decimal_point else (".", ",")
        thousands = rf"[{thousands}\N{{NO-BREAK SPACE}}\N{{NARROW NO-BREAK SPACE}}\N{{THIN SPACE}}]"
        whole = rf"[1-9]\d{{0,2}}(?:{thousands}\d{{3}}| 000)+|\d+"
        self._number = regex.compile(
            rf"(?<!{_WITHIN_A_WORD}|\d[.,])({whole})(?:{decimal}(\d+))?(?!{_WITHIN_A_WORD}|[.,]\d)"
        )

    def _decimal_mark(self, name: str) -> str:
        if not self._has_decimal_point and self.lang.base in _DECIMAL_COMMAS:
            return _DECIMAL_COMMAS[self.lang.base]
        word = getattr(CONVERTER_CLASSES[name], "pointword", "")
        return word if isinstance(word, str) else ""

    def _spell_match(self, match: regex.Match[str], name: str) -> str:
        whole, decimals = match.groups()
        if whole.isdecimal() and not decimals:
            return whole
        words = [_cardinal(regex.sub(r"\D", "", whole), name)]
        if decimals:
            words += [self._decimal_mark(name), *(_cardinal(digit, name) for digit in decimals)]
        return f" {' '.join(words)} "

    def spell_separated(self, text: str) -> str:
        """Numbers that have a decimal mark or a separator of thousands, and the minus and percent signs."""
        if not (name := self._name):
            return text
        if minus := _MINUS.get(self.lang.base):
            text = _MINUS_SIGN.sub(f" {minus} ", text)
        if percent := _PERCENT.get(self.lang.base):
            text = _PERCENT_SIGN.sub(f" {percent} ", text)
        return self._number.sub(lambda match: self._spell_match(match, name), text)

    def spell_word(self, word: str) -> str:
        """Figures that are part of a longer word, such as `mp3`, stay."""
        if self.lang.base == "en" and (ordinal := _ENGLISH_ORDINAL.fullmatch(word)):
            return num2words(int(ordinal[1]), lang="en", to="ordinal")
        if not word.isdecimal():
            return word
        if not self._name:
            _warn_of_figures(self.lang)
            return word
        if self.lang.base in _READ_YEARS_IN_HUNDREDS and len(word) == 4 and int(word) in _YEARS:
            return num2words(int(word), lang=self.lang.base, to="year")
        return _cardinal(word, self._name)
