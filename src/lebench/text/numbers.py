"""Figures, times and units in French text, written out in words."""

import re
from functools import lru_cache

from num2words import num2words

_LONGEST_NUMBER = 15  # digits; a longer run is a code, read figure by figure
# A `+` is an `s` in the plural. Units of one or two letters are known only in this case: `5G` and `3M` are names.
_UNITS = {
    "km/h": "kilomètre+ heure",
    "m/s": "mètre+ par seconde",
    "km2": "kilomètre+ carré+",
    "cm2": "centimètre+ carré+",
    "cm3": "centimètre+ cube+",
    "m2": "mètre+ carré+",
    "m3": "mètre+ cube+",
    "°C": "degré+ celsius",
    "°F": "degré+ fahrenheit",
    "k€": "mille euros",
    "M€": "million+ d'euros",
    "Md€": "milliard+ d'euros",
    "Mds€": "milliard+ d'euros",
    "M$": "million+ de dollars",
    "%": "pour cent",
    "‰": "pour mille",
    "€": "euro+",
    "$": "dollar+",
    "£": "livre+",
    "°": "degré+",
    "km": "kilomètre+",
    "m": "mètre+",
    "cm": "centimètre+",
    "mm": "millimètre+",
    "nm": "nanomètre+",
    "ha": "hectare+",
    "t": "tonne+",
    "kg": "kilo+",
    "g": "gramme+",
    "mg": "milligramme+",
    "l": "litre+",
    "L": "litre+",
    "dl": "décilitre+",
    "cl": "centilitre+",
    "ml": "millilitre+",
    "mL": "millilitre+",
    "h": "heure+",
    "min": "minute+",
    "mn": "minute+",
    "s": "seconde+",
    "sec": "seconde+",
    "ms": "milliseconde+",
    "V": "volt+",
    "W": "watt+",
    "kW": "kilowatt+",
    "MW": "mégawatt+",
    "GW": "gigawatt+",
    "kWh": "kilowattheure+",
    "Hz": "hertz",
    "kHz": "kilohertz",
    "MHz": "mégahertz",
    "GHz": "gigahertz",
    "dB": "décibel+",
    "ko": "kilooctet+",
    "Mo": "mégaoctet+",
    "Go": "gigaoctet+",
    "To": "téraoctet+",
}
_IN_ANY_CASE = {unit.lower(): words for unit, words in _UNITS.items() if len(unit) > 2 or unit in ("km", "kg", "°C")}
_FEMININE_UNITS = ("livre", "tonne", "heure", "minute", "seconde", "milliseconde")
_FRACTIONS = {"1/2": "un demi", "1/3": "un tiers", "2/3": "deux tiers", "1/4": "un quart", "3/4": "trois quarts"}
_LETTER = r"[^\W\d_]"

_NUMBER_SIGN = re.compile(r"\b[nN] ?° ?(?=\d)")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:(?: \d{3})+(?!\d)|(?:\.\d{3})+(?!\.?\d)|(?:,\d{3}){2,}(?!,?\d))")
_FRACTION = re.compile(r"(?<![\d/.,])([123])[/⁄]([234])(?![\d/])")
_BELOW_ZERO = re.compile(r"(?<!\S)(?<!\d )[-−](?=\d[\d,]* ?(?:°|%|degré))")
_TIME = re.compile(
    rf"(?<![\d.,])(\d{{1,2}})(?: ?h(?: ?([0-5]\d)(?: ?(?:min|mn)\b)?)?|:([0-5]\d))(?![\d'])(?!{_LETTER})", re.IGNORECASE
)
_ORDINAL = re.compile(
    rf"(?<!\d)(\d{{1,7}})(?: (?=er\b|ème))?((?i:er|i?[èe]re|re|nde?|i?[èe]me|è|e)|(?<=\b2)de?)(s?)(?!{_LETTER})"
)
_CURRENCY_FIRST = re.compile(r"(?<![\d])(?<!\d )([€$£])(\d+(?:[.,]\d+)?)")
_WITH_HUNDREDTHS = re.compile(r"(?<![\d.,])(\d+ ?(?:m|€))(\d\d)(?![\d%])")  # 1m60, 3€50
_UNIT = "|".join(
    [*map(re.escape, sorted(_UNITS, key=len, reverse=True)), f"(?i:{'|'.join(map(re.escape, _IN_ANY_CASE))})"]
)
# A letter before an apostrophe or a hyphen is a word: `les 2 s'aiment`, `3 t-shirts`.
_QUANTITY = re.compile(rf"(\d+)((?:[.,]\d+)*)(?: ?({_UNIT})(?:(?<!\w)|(?![\w']|-{_LETTER})))?")
_LONE_SYMBOL = re.compile("[%€$£]")


@lru_cache(maxsize=4096)
def cardinal(digits: str) -> str:
    if len(digits) > _LONGEST_NUMBER:
        return " ".join(map(cardinal, digits))
    if len(digits) > 1 and int(digits[0]) == 0:
        return f"zéro {cardinal(digits[1:])}"
    return num2words(int(digits), lang="fr").replace("-", " ")


def ordinal(number: int, ending: str = "e") -> str:
    """The ending is the one that was written, which tells `premier` from `première`."""
    if number == 1:
        return "première" if ending.endswith("re") else "premier"
    if number == 2 and "d" in ending:
        return "second" + ending.partition("d")[2]
    stem = re.sub(r"^un (?=milli\w+$)|(?<=vingt|.cent)s$|(?<=million)s$|e$", "", cardinal(str(number)))
    return re.sub("neuf$", "neuv", re.sub("cinq$", "cinqu", stem)) + "ième"


def _feminine(words: str) -> str:
    return words + "e" if words.endswith("un") else words


def _time(match: re.Match[str]) -> str:
    hours, minutes = int(match[1]), int(match[2] or match[3] or 0)
    words = f"{_feminine(cardinal(str(hours)))} heure{'s' if hours > 1 else ''}"
    return f" {words} {_feminine(cardinal(str(minutes))) if minutes else ''} "


def _quantity(match: re.Match[str]) -> str:
    whole, fraction, unit = match.groups()
    words = cardinal(whole)
    for separator, digits in re.findall(r"([.,])(\d+)", fraction):
        words += f" {'virgule' if separator == ',' else 'point'} {cardinal(digits)}"
    if unit:
        name = _UNITS.get(unit) or _IN_ANY_CASE.get(unit.lower(), unit)
        words = _feminine(words) if name.startswith(_FEMININE_UNITS) else words
        words += " " + name.replace("+", "" if whole.lstrip("0") in ("", "1") else "s")
    return f" {words} "


def spell_out(text: str) -> str:
    """In text that still has its case."""
    if re.search(r"\d", text):
        text = _NUMBER_SIGN.sub(" numéro ", text)
        text = _THOUSANDS.sub(lambda match: re.sub("[ .,]", "", match[0]), text)
        text = _FRACTION.sub(lambda match: f" {_FRACTIONS.get('/'.join(match.groups()), match[0])} ", text)
        text = _BELOW_ZERO.sub(" moins ", text)
        text = _CURRENCY_FIRST.sub(r" \2\1", text)
        text = _WITH_HUNDREDTHS.sub(r"\1 \2", text)
        text = _TIME.sub(_time, text)
        text = _ORDINAL.sub(lambda match: f" {ordinal(int(match[1]), match[2].lower())}{match[3]} ", text)
        text = _QUANTITY.sub(_quantity, text)
    return _LONE_SYMBOL.sub(lambda match: f" {_UNITS[match[0]].replace('+', 's')} ", text)
