"""Titles and other abbreviations, written out."""

import re

from lebench.text.roman import RULERS

# These are nothing else, whatever their case.
IN_FULL = {
    "etc": "et cetera",
    "mr": "monsieur",
    "mme": "madame",
    "mmes": "mesdames",
    "mlle": "mademoiselle",
    "mlles": "mesdemoiselles",
    "mgr": "monseigneur",
    "dr": "docteur",
    "st": "saint",
    "ste": "sainte",
}
_BEFORE_A_NAME = {"M": "monsieur", "m": "monsieur", "MM": "messieurs", "Me": "maître", "Pr": "professeur"}
_CAPITAL = "[A-ZÀ-ÖØ-ÞŒ]"
_NAME = rf"(?:(?:de|du|von|van) |[dD]'|[OL]')?{_CAPITAL}"
_TITLE = re.compile(
    rf"""(?<![\w.&'])(?:
        (M|MM|Pr|Me)(?:\.\ ?(?={_NAME}\w)|\.\ (?={_NAME}|(?:le|les|et|ou)\b|l'))
      | (M|MM|Pr|Me)\ (?={_NAME}[a-zà-ÿ]|et\ Mme)
      | (Pr|Me)\ (?={_NAME})
      | ([Mm])\.\ (?=[a-zà-ÿ]{{2}})
    )""",
    re.VERBOSE,
)
_ERA = re.compile(r"\b(?:(av)|apr?)\.? J\.?-?C\b\.?", re.IGNORECASE)
_FIRST_NAMES = RULERS | {"john", "james", "david", "michael", "william", "mary", "marie", "anne", "michel", "thomas"}


def _is_initial(before: str) -> bool:
    """Whether a letter after this text is one, as in `J. M. Dupont` and `avec Marc M. Dupont`, or else a unit."""
    if re.search(rf"(?<!\w){_CAPITAL}\.[ -]$|\w-$|\d $|\b(?:lettre|taille|point|groupe|série) $", before):
        return True
    name = re.search(rf"(\w )?\b({_CAPITAL}[a-zà-ÿ]+) $", before)
    return bool(name and (name[1] or name[2].lower() in _FIRST_NAMES))


def _title(match: re.Match[str]) -> str:
    short = next(filter(None, match.groups()))
    if len(short) == 1 and _is_initial(match.string[max(0, match.start() - 40) : match.start()]):
        return match[0]
    return f"{_BEFORE_A_NAME[short]} "


def spell_titles(text: str) -> str:
    """In text that still has its case and its full stops."""
    text = _ERA.sub(lambda match: f"{'avant' if match[1] else 'après'} Jésus-Christ", text)
    return _TITLE.sub(_title, text)
