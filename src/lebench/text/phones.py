"""Our 34 French phones, and the rules that bring espeak-ng's answer for a word to its usual pronunciation."""

import re

type Pronunciation = tuple[str, ...]

VOWELS = ("a", "e", "ɛ", "ə", "i", "o", "ɔ", "u", "y", "ø", "œ", "ɑ̃", "ɛ̃", "ɔ̃")
GLIDES = ("j", "w")
CONSONANTS = ("p", "t", "k", "b", "d", "ɡ", "f", "s", "ʃ", "v", "z", "ʒ", "m", "n", "ɲ", "ŋ", "l", "ʁ")
PHONES = (*VOWELS, *GLIDES, *CONSONANTS)
SCHWA = "ə"

_SOUND = re.compile(r"\w\N{COMBINING TILDE}?")
# French speakers say a foreign sound as the nearest of their own.
_NEAREST = {"œ̃": "ɛ̃", "ɥ": "y", "ɑ": "a", "æ": "a", "ɐ": "a", "ʌ": "œ", "ɜ": "œ", "ɒ": "ɔ", "ɪ": "i", "ʊ": "u"}
_NEAREST |= {"θ": "s", "ð": "z", "ɹ": "ʁ", "r": "ʁ", "x": "ʁ", "g": "ɡ", "ɬ": "l"}
_DIPHTHONGS = {"eɪ": "e", "əʊ": "o", "aɪ": "aj", "ɔɪ": "ɔj", "aʊ": "aw"}

_CONSONANT = f"[{''.join(CONSONANTS)}]"
_VOWEL = "[aeɛəioɔuyøœɑ]"
# Each rule has the spellings that it applies to, the sounds that it changes, and what they become.
_RULES = (
    ("gni", "n(?=i)", "ɲ"),  # compagnie
    ("gn", "nj", "ɲ"),  # gagner
    ("", "(?<=ɲ)ə(?=m)", ""),  # renseignement
    ("", f"(?<=[ptkbdɡfv][lʁ])i(?={_VOWEL})", "ij"),  # oublier
    ("", f"^ʁi(?={_VOWEL})", "ʁj"),  # rien
    ("", "b(?=[st])", "p"),  # absence
    ("oue", "(?<!a)w$", "u"),  # jouent
    ("", "ɔ(?=z|$)", "o"),  # chose
    ("^(?!.*eû)", "ø(?=(?:[fvnlʁj]|[pbɡ][lʁ])$|[nl]m)", "œ"),  # jeune, seulement
    ("^(?!.*(?:au(?!x?$)|ô|oa|oo|ow))", f"o(?!z|sjɔ|{_CONSONANT}*$)", "ɔ"),  # moment
    ("o(?:[^aeiouymnsz]+|[gq]u)e(?:s|nt)?$", f"o(?=(?!z){_CONSONANT}+$)", "ɔ"),  # paroles
)
_COMPILED_RULES = [(re.compile(spelling), re.compile(sounds), result) for spelling, sounds, result in _RULES]


def split(sounds: str) -> Pronunciation:
    """Those of the IPA symbols that are our phones, or are near one."""
    nearest = (_NEAREST.get(sound, sound) for sound in _SOUND.findall(sounds))
    return tuple(sound for sound in nearest if sound in PHONES)


def is_english(ipa: str) -> bool:
    return "(en)" in ipa


def _with_french_accent(word: str, ipa: str) -> str:
    """Unlike British speakers, French ones say each `r` that is written."""
    if re.search("[aeiouy]r(?![aeiouyr])|re$", word):
        ipa = re.sub(r"(?:([ɑɔɜ])ː|([eɪʊ])ə)(?!ɹ)", r"\1\2ʁ", ipa)
    if re.search("[eo]rs?$", word):
        ipa = re.sub(r"ə(?=z?\()", "œʁ", ipa)
    ipa = re.sub("|".join(_DIPHTHONGS), lambda match: _DIPHTHONGS[match[0]], ipa)
    return ipa.replace(SCHWA, "œ")


def from_espeak(word: str, ipa: str) -> Pronunciation:
    in_english = is_english(ipa)
    if in_english:
        ipa = _with_french_accent(word, ipa)
    sounds = "".join(split(re.sub(r"\([a-z-]+\)", "", ipa)))
    for spelling, changed, result in () if in_english else _COMPILED_RULES:
        if spelling.search(word):
            sounds = changed.sub(result, sounds)
    return split(sounds)
