"""Names that are probably one name written in two ways, such as `Joie` and `joie`, or `1` and `1.0`."""

import re
from collections.abc import Collection, Iterable, Mapping

from lebench.errors import UserError

_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")


def _plain(name: str) -> str:
    """The same for two twins."""
    number = _WHOLE_NUMBER.fullmatch(name)
    return number[1] if number else name.casefold()


def refuse_twins(names: Mapping[str, Iterable[str]], kind: str) -> None:
    """`names` are by the place that has them. Twins may also be two things, like SAMPA's e and E, so none is merged."""
    first_seen: dict[str, tuple[str, str]] = {}
    for place, own in names.items():
        for name in dict.fromkeys(own):
            twin, other_place = first_seen.setdefault(_plain(name), (name, place))
            if twin != name:
                other = "" if other_place == place else f"{other_place} has "
                raise UserError(
                    f"{place} has the {kind} {name}, and {other}{twin}. "
                    f"Write one {kind} in one way. If these are two, give them names that differ more"
                )


def refuse_respelt(classes: Collection[str], predicted: Collection[str], source: object) -> None:
    """A predicted twin of a class would always be an error. Unlike in training, references may hold both twins."""
    by_plain_name = {_plain(name): name for name in classes}
    for name in sorted(set(predicted) - set(classes)):
        if twin := by_plain_name.get(_plain(name)):
            raise UserError(f"{source}: the class {name} is in no reference, but {twin} is. Write them alike")
