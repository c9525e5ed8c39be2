"""`--set KEY=VALUE`, which overrides one key of a config."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lebench.errors import UserError

_KEY = re.compile(r"[A-Za-z_]\w*(\.\w+)*")
_OPENING, _CLOSING = "[{", "]}"


def key_and_value(word: str) -> tuple[str, str]:
    key, equals, value = (part.strip() for part in word.partition("="))
    if not equals or not value or not _KEY.fullmatch(key) or key == "extends":
        raise UserError(f"--set takes KEY=VALUE, as in optim_conf.lr=1e-3, not '{word}'")
    return key, value


def swept_values(value: str) -> list[str]:
    """Commas separate them, except within brackets or quotes."""
    values, depth = [""], 0
    for token in re.findall(r""""[^"]*"|'[^']*'|.""", value, re.DOTALL):
        depth += (token in _OPENING) - (token in _CLOSING)
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    return [each.strip() for each in values]


@dataclass(frozen=True)
class Overrides:
    lines: str = ""  # a KEY=VALUE on each

    def pairs(self) -> dict[str, str]:
        """The last value of a key wins."""
        pairs = dict(map(key_and_value, filter(str.strip, self.lines.split("\n"))))
        for key, value in pairs.items():
            if len(swept_values(value)) > 1:
                raise UserError(f"--set {key}={value}: a recipe takes one value, and `lebench run` sweeps several")
        return pairs

    def __str__(self) -> str:
        return " ".join(f"--set {key}={value}" for key, value in self.pairs().items())


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value, under the key that `--set` takes."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def as_typed(value: Any) -> str:
    """As `--set` would take it."""
    if isinstance(value, float) and float(f"{value:g}") == value:
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
