"""What a letter is, in any script."""

import unicodedata

# Vowel signs and accents are marks, and the two joiners shape the letters of Persian and Indic words.
LETTER = r"[\p{L}\p{M}\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}]"
LETTERS = rf"\p{{L}}{LETTER}*"
_APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼ´`′", "'"))


def with_plain_apostrophes(text: str) -> str:
    return text.translate(_APOSTROPHES)


def lower_case(text: str) -> str:
    """Composed. Python would give the Turkish `İ` a second dot."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFC", text).replace("İ", "i").lower())
