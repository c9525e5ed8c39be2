"""YAML settings, where a file overrides some keys of another."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import yaml

from lebench.data.overrides import Overrides
from lebench.data.textfile import read_lines
from lebench.errors import UserError

MOST_NESTING = 20
_MOST_VALUES = 10_000
_MOST_BYTES = 1 << 20
type Source = Path | Overrides
type Check = Callable[[dict[str, Any], Source], None]


class _Loader(yaml.CSafeLoader):
    """PyYAML takes `1e-4`, without a point, for a string."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[\d.]+[eE][-+]?\d+$"), list("-.0123456789"))


def overlay(base: dict[str, Any], variant: dict[str, Any]) -> dict[str, Any]:
    """Mappings merge; but choosing another class, or kind of features or units, drops the old one's settings."""
    if variant.get("kind", base.get("kind")) != base.get("kind"):
        return variant
    merged = {
        key: value
        for key, value in base.items()
        if not (key.endswith("_conf") and variant.get(key[:-5], base.get(key[:-5])) != base.get(key[:-5]))
    }
    for key, value in variant.items():
        both_mappings = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = overlay(merged[key], value) if both_mappings else value
    return merged


def adopt_number_types(settings: Any, reference: Any) -> Any:
    """Return `settings`, with `reference`'s number wherever the two are equal. A digest tells 5 from 5.0."""
    if isinstance(settings, dict) and isinstance(reference, dict):
        return {key: adopt_number_types(value, reference.get(key)) for key, value in settings.items()}
    if isinstance(settings, list | tuple) and isinstance(reference, list | tuple) and len(settings) == len(reference):
        return [*map(adopt_number_types, settings, reference)]
    are_numbers = {type(settings), type(reference)} <= {int, float}
    return reference if are_numbers and settings == reference else settings


def _refuse_large(text: str, path: Source) -> None:
    """Before anything is built: a few aliases can stand for billions of values."""
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []  # each one's anchor, and the count when it opened
    count = 0
    for event in yaml.parse(text, _Loader):
        count += sizes.get(event.anchor, _MOST_VALUES) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            sizes[anchor] = count - before
        if count > _MOST_VALUES or len(open_nodes) > MOST_NESTING:
            limits = f"{_MOST_VALUES} values, {MOST_NESTING} levels, and aliases of what is complete above them"
            raise UserError(f"{path}:{getattr(event.start_mark, 'line', 0) + 1}: past a config's limits ({limits})")


def _parsed(text: str, path: Source) -> Any:
    try:
        _refuse_large(text, path)
        settings = yaml.load(text, _Loader)
        json.dumps(settings, sort_keys=True)  # jobs and digests need plain values
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}" if mark and isinstance(path, Path) else path
        raise UserError(f"{where}: not valid YAML ({getattr(error, 'problem', 'bad character')})") from None
    except (ValueError, TypeError, LookupError, AttributeError) as error:  # what PyYAML's constructors let through
        raise UserError(f"{path}: a config holds only numbers, text, lists and mappings ({error})") from None
    return settings


def _overridden(overrides: Overrides, check: Check) -> dict[str, Any]:
    """As one file, so that a class and its settings may be given in any order."""
    settings: dict[str, Any] = {}
    for key, value in overrides.pairs().items():
        *sections, name = key.split(".")
        section = settings
        for each in sections:
            if not isinstance(section := section.setdefault(each, {}), dict):
                raise UserError(f"{overrides}: {each} is given both a value and keys")
        section[name] = _parsed(value, overrides)
    check(settings, overrides)
    return settings


def _read(path: Path, check: Check, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    if path.resolve() in extended_by or len(extended_by) > MOST_NESTING:
        raise UserError(f"{path} extends itself, or is more than {MOST_NESTING} files deep")
    settings = _parsed("\n".join(read_lines(path, most_bytes=_MOST_BYTES)), path) or {}
    if not isinstance(settings, dict) or not all(isinstance(key, str) for key in settings):
        raise UserError(f"{path}: expected `key: value` lines")
    check(settings, path)
    if not (parent := settings.pop("extends", None)):
        return settings
    return overlay(_read(path.parent / str(parent).replace("\0", ""), check, (*extended_by, path.resolve())), settings)


def read_settings(paths: Sequence[Source], check: Check = lambda settings, path: None) -> dict[str, Any]:
    """Each file overrides those before it, and the one that its `extends` key names."""
    settings: dict[str, Any] = {}
    for path in paths:
        changes = (
            _read(path, check) if isinstance(path, Path) else adopt_number_types(_overridden(path, check), settings)
        )
        settings = overlay(settings, changes)
    return settings
