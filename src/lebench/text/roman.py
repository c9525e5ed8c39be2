"""Roman numerals, told from the words, initials and acronyms that have the same letters."""

import re

from lebench.text.numbers import cardinal, ordinal

_VALUES = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100, "d": 500, "m": 1000}
_SMALL = "(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})"
_ANY = "(?=[IVXLCDM])M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})"
_ENDING = "er|ère|re|nde?|de?|i?[èe]me|è|e"

_RULERS = """adrien albert alexandre alphonse baudouin benoît boniface catherine charles christian clément constantin
    édouard edouard élisabeth elisabeth élizabeth elizabeth étienne eugène felipe ferdinand françois frédéric george
    georges grégoire guillaume gustave hassan henri henry innocent isabelle ivan jacques jean joseph jules léon
    léopold louis mohammed mohamed napoléon nicolas othon paul philippe pie pierre ramsès richard robert sixte
    urbain"""
RULERS = frozenset(_RULERS.split())
_NUMBERED = """acte an annexe article chant chapitre classe concile épisode livre niveau paragraphe partie phase
    planche psaume scène section stade titre tome vatican volume"""
_ORDERED = frozenset({"siècle", "siècles", "millénaire", "arrondissement", "république", "dynastie"})
_SENTENCE_STARTS = re.compile(
    r"(?:[CDJLNS]'|(?:Ils?|Elles?|On|Nous|Je|L[ae]s?|Une?|Des?|Ce|Ce[st]|Cette|Cela|S[ae]s?|Son|En|Dans|À|A|Au|Mais|Et"
    r"|Puis|Pour|Par|Après|Alors)\b)"
)
# `CD` and `CV` are acronyms even after `livre`, and `XX` stands for what the transcriber could not hear.
_ACRONYMS = frozenset({"CD", "CM", "CV", "CC", "CI", "DC", "DI", "DIX", "DIV", "MD", "MI", "MM", "MC", "MIX", "LCI"})
_IN_CAPITALS = re.compile(
    rf"(?<![\w.&])(?<!\w\.-)({_ANY})(?:( ?(?:ème|°|e(?= siècle))|{_ENDING})(s?))?(?![\w'&]|\.-?\w)( s\.)?"
)
_IN_LOWER_CASE = re.compile(rf"({_SMALL})(?:(i?[èe]me|e)(s?))?")
_WORDS_TOO = frozenset({"vi", "xi", "xx", "xxx", "vie", "vies", "ive", "ives", "ixe", "ixes", "xie"})
_LAST_WORD = re.compile(r"(\w+) $")


def _value(numeral: str) -> int:
    values = [_VALUES[letter] for letter in numeral.lower()]
    return sum(
        -value if value < following else value for value, following in zip(values, [*values[1:], 0], strict=True)
    )


def _is_initial(numeral: str, after: str) -> bool:
    """As in `Jean V. Dupont` and `Jean V. dort`, and unlike `sous Charles X. Il`."""
    goes_on = after.startswith(". ") and after[2:3].isalpha() and not _SENTENCE_STARTS.match(after, 2)
    return len(numeral) == 1 and goes_on


def _is_ordinal(numeral: str, ending: str, next_word: str) -> bool:
    if ending in ("er", "ère"):
        return numeral == "I"
    if ending == "re":  # `Ire` is also a word
        return numeral == "I" and next_word not in ("de", "du", "des")
    if ending in ("d", "de", "nd", "nde"):
        return numeral == "II"
    return numeral in ("V", "X") or (len(numeral) > 1 and numeral not in _ACRONYMS)  # and not `Ce`, `Le`, `De`, `Me`


def _is_cardinal(numeral: str, before: str, after: str) -> bool:
    if numeral in _ACRONYMS or numeral in ("L", "C", "D", "M") or _is_initial(numeral, after):
        return False
    is_small = set(numeral) <= set("IVX")
    if before in _NUMBERED.split() or (before in RULERS and is_small and numeral != "XXX"):
        return True
    return numeral not in ("I", "V", "X", "XX", "XXX") and (is_small or len(numeral) > 3)


def _spell(match: re.Match[str]) -> str:
    numeral, ending, plural, century = match.groups("")
    last_word = _LAST_WORD.search(match.string[max(0, match.start() - 30) : match.start()])
    before = last_word[1].lower() if last_word else ""
    after = match.string[match.end() : match.end() + 30]
    next_word = "".join(after.split()[:1]).lower().rstrip(".,")
    number = _value(numeral)
    if ending and _is_ordinal(numeral, ending, next_word):
        return f" {ordinal(number, ending)}{plural} {'siècle' if century else ''}"
    if not ending and next_word in _ORDERED and set(numeral) <= set("IVX"):
        return f" {ordinal(number)} "
    if not ending and _is_cardinal(numeral, before, after):
        return f" {ordinal(1) if number == 1 and before in RULERS else cardinal(str(number))} {century}"
    return match[0]


def spell_capitals(text: str) -> str:
    """In text that still has its case."""
    return _IN_CAPITALS.sub(_spell, text)


def spell_word(word: str, before: object, after: object) -> list[str]:
    """A lower-case word, given its neighbours. It is a numeral only where it can be nothing else."""
    if word == "ier":
        return [ordinal(1)]
    if not (match := _IN_LOWER_CASE.fullmatch(word)):
        return [word]
    numeral, ending, plural = match.groups("")
    is_ordered = isinstance(after, str) and after in _ORDERED
    if len(numeral) == 1 or word in _WORDS_TOO:
        is_century = ending and is_ordered and (word != "vie" or before in ("au", "du", "le"))
        is_ruler = word in ("vi", "xi") and isinstance(before, str) and before in RULERS
        if not (is_century or is_ruler):
            return [word]
    number = _value(numeral)
    return (ordinal(number) + plural if ending or is_ordered else cardinal(str(number))).split()
