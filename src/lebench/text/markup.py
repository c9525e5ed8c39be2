"""What transcribers of French add to the words, rewritten as `{ a / b }`, `bou()` for a fragment, or nothing."""

import itertools

import regex

from lebench.data.nist import TAG
from lebench.text.letters import LETTER

_HEARD_AS_EITHER = regex.compile(r"(?<!\S)/([^\s/,][^/,]*(?:,[^/,]*)+)/(?!\S)")
_CUT_OFF = regex.compile(rf"(?<={LETTER}'?)[-‐]+(?![\w()'‐-])")
_WORD_WITH_PARENTHESES = regex.compile(rf"(?<![\w)]){LETTER}*+(?:\({LETTER}*\){LETTER}*+)+")
_GROUP = regex.compile(r"\((\w*)\)")
_SILENT_ENDINGS = regex.compile(r"(?i)\w+(?:(?:\((?:e|s|x|es|nt)\)){1,2}s?|(?<=[aeiouytd])\(ent\)|\(en\)t)")
# Everyday speech drops these sounds from whole words: `j(e)`, `i(l)`, `quat(re)`.
_USUALLY_DROPPED = regex.compile(r"(?i)(?:[cdjlmnst]|qu)\(e\)|i\(ls?\)|\w+[bcdfgptv]\([lr]es?\)")
_FEMININE = regex.compile(r"(?i)\w+(?:eur\((?:t?rice|euse|se)\)|er\(ère\)|en\(ne\)|el\(le\))s?")
_WITH_MIDDLE_DOTS = regex.compile(r"(?<=\p{Ll}{3})(?:·e(?:·?(s))?|\.e\.(s))\b")  # étudiant·e·s
_STAGE_DIRECTION = regex.compile(
    r"(?i)(?<!\S)[(*](?:rires?|applaudissements?|musique|toux|soupirs?|bruits?|silence|inaudible|incompréhensible)"
    r"(?: du public| dans la salle)?[)*]"
)
_CODE_OR_LENGTHENING = regex.compile(r"(?<=\p{L})(?:@[a-z]{1,2}(?![\w.])|::+|:(?=\p{Ll}\b(?!')))")  # taf@s, vou:s


def _alternatives(choices: list[str]) -> str:
    return " { " + " / ".join(choices) + " } "


def _every_spelling(word: str) -> list[str]:
    pieces = _GROUP.split(word)
    options = [("", piece) if index % 2 else (piece,) for index, piece in enumerate(pieces)]
    return list(map("".join, itertools.product(*options)))


def _rewritten(match: regex.Match[str]) -> str:
    word = match[0]
    whole, said = _GROUP.sub(r"\1", word), _GROUP.sub("", word)
    if not said or regex.search(r"\p{Ll}\(\p{Lu}", word):  # `(ne)` and `Évry(Essonne)` hold a word of their own
        return word.replace("(", " (").replace(")", ") ") if said else word
    if _USUALLY_DROPPED.fullmatch(word):
        return whole
    if _FEMININE.fullmatch(word):
        return said
    if _SILENT_ENDINGS.fullmatch(word):  # `il(s)` was said whole, and sounds like either
        return _alternatives(_every_spelling(word))
    if word.endswith(")"):  # `bou(teille)`
        return _GROUP.sub(r"\1", word[: word.rindex("(")]) + "()"
    if word.startswith("("):  # `(en)fin`
        return _alternatives([said, whole])
    return whole  # `p(e)tit`


def simplified(text: str) -> str:
    """The parentheses that remain are empty, or stand apart from the words around them."""
    text = _STAGE_DIRECTION.sub(" ", TAG.sub(" ", text))
    text = _WITH_MIDDLE_DOTS.sub(r"(e)\1\2", _CODE_OR_LENGTHENING.sub("", text))
    text = _HEARD_AS_EITHER.sub(lambda match: _alternatives(match[1].split(",")), text)
    if "(" in text:
        text = _WORD_WITH_PARENTHESES.sub(_rewritten, text)
    return _CUT_OFF.sub("()", text)
