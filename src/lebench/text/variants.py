"""The other ways in which a French word is said: with or without a mute e, and with a liaison."""

import re

from lebench.text.phones import CONSONANTS, SCHWA, VOWELS, Pronunciation

_LINKING = {
    "z": """les des ces mes tes ses nos vos leurs aux nous vous ils elles eux deux trois dans chez sans sous dès après
        depuis très plus pas moins mieux jamais toujours assez mais puis quels quelles lesquels quelques plusieurs
        certains certaines autres mêmes toutes tels telles bons bonnes beaux belles grands grandes gros petits petites
        vieux jeunes nouveaux nouvelles anciens anciennes premiers premières derniers dernières prochains prochaines
        nombreux nombreuses différents différentes divers mauvais faux meilleurs meilleures principaux cents vingts
        suis es sommes êtes étais avons avez avais vais allons allez dois veux peux vas prends états etats nations""",
    "t": """sont ont font vont tout quand dont petit grand second vingt cent peut peuvent doit doivent faut fait veut
        vient soit soient était étaient avait avaient aurait serait seront fut dit comment avant devant pendant
        saint tant""",
    "n": "un on en mon ton son bien rien aucun",
    "p": "trop beaucoup",
}
_LINKING_SOUND = {word: sound for sound, words in _LINKING.items() for word in words.split()}
# In speech these lose their last consonant before another: `quat' fois`.
_LOSING_A_LIQUID = {"quatre", "autre", "autres", "être", "notre", "votre", "mettre", "prendre", "contre", "exemple"}

_VOWEL_LETTERS = "aeiouyàâéèêëîïôùûœ"
_VOWEL, _CONSONANT = f"[{_VOWEL_LETTERS}]", f"[^{_VOWEL_LETTERS}]"
_INNER_MUTE_E = re.compile(f"(?<={_VOWEL})({_CONSONANT}+|[gq]u)e(?=(?:(?!x){_CONSONANT}|ch|[bcdfgptv][lr]){_VOWEL})")
_FINAL_MUTE_E = re.compile("e(?:s|nt)?$")


def with_mute_e_spelt_out(word: str) -> str:
    """A spelling that makes espeak-ng say the mute e within a word: `deveunir`."""
    return _INNER_MUTE_E.sub(r"\1eu", word)


def _with_inner_schwa(usual: Pronunciation, spelt_out: Pronunciation) -> list[Pronunciation]:
    """Only a vowel that the other spelling adds is trusted: it may have changed more."""
    for place, phone in enumerate(spelt_out):
        if phone in ("ø", "œ") and spelt_out[:place] + spelt_out[place + 1 :] == usual:
            return [(*usual[:place], SCHWA, *usual[place:])]
    return []


def _without_inner_schwa(usual: Pronunciation) -> list[Pronunciation]:
    """It is dropped only where no three consonants would meet: in `semaine`, but not in `vendredi` or `atelier`."""
    variants = []
    for place, phone in enumerate(usual[:-2]):
        follows_one = place == 1 or (place > 1 and usual[place - 2] not in CONSONANTS)
        precedes_one = usual[place + 2] in VOWELS or usual[place + 2] in ("l", "ʁ")
        if phone == SCHWA and follows_one and precedes_one:
            variants.append(usual[:place] + usual[place + 1 :])
    return variants


def _other_endings(word: str, usual: Pronunciation) -> list[Pronunciation]:
    if len(usual) < 2 or not _FINAL_MUTE_E.search(word):
        return []
    if usual[-1] == SCHWA:
        return [usual[:-1]]
    if usual[-2] in CONSONANTS and usual[-1] in CONSONANTS:
        return [(*usual, SCHWA), *([usual[:-1]] if word in _LOSING_A_LIQUID else [])]
    return []


def _with_liaison(word: str, usual: Pronunciation) -> list[Pronunciation]:
    if word not in _LINKING_SOUND:
        return []
    ends_in_two_consonants = len(usual) > 1 and usual[-2] in CONSONANTS and usual[-1] in CONSONANTS
    return [(*usual, *([SCHWA] if ends_in_two_consonants else []), _LINKING_SOUND[word])]


def variants_of(word: str, usual: Pronunciation, spelt_out: Pronunciation) -> list[Pronunciation]:
    """The usual one comes first. `spelt_out` is how `with_mute_e_spelt_out` sounds."""
    others = _with_inner_schwa(usual, spelt_out) + _without_inner_schwa(usual)
    others += _other_endings(word, usual) + _with_liaison(word, usual)
    return list(dict.fromkeys([usual, *others]))
