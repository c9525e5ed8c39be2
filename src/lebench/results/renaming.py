"""The names that a user gives to encoders and to rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from lebench.data.textfile import read_lines
from lebench.errors import UserError
from lebench.results.figures import Figure

_MOST_NAMES_SHOWN = 8


class Renaming(NamedTuple):
    pattern: str
    name: str

    def matches(self, names: Iterable[str]) -> bool:
        return any(name == self.pattern or fnmatchcase(name, self.pattern) for name in names)


def parse_renaming(text: str, source: str) -> Renaming:
    """A row's name may hold an equals sign, as in `lr=0.005`, so the last one separates. A tab takes its place."""
    pattern, _, name = (part.strip() for part in text.rpartition("\t" if "\t" in text else "="))
    if not pattern or not name:
        raise UserError(f"{source}: expected PATTERN=NAME, and found {text!r}")
    return Renaming(pattern.removesuffix("/"), name)


def read_renamings(path: Path) -> list[Renaming]:
    lines = [(number, line.strip()) for number, line in enumerate(read_lines(path), 1)]
    return [parse_renaming(line, f"{path}:{number}") for number, line in lines if line and not line.startswith("#")]


def _encoder_names(figure: Figure) -> list[str]:
    """`whisper-tiny` also stands for `openai/whisper-tiny`."""
    names = [figure.encoder, *(run.result["encoder"]["name"] for run in figure.runs if run.result["encoder"])]
    return [*names, *(name.rpartition("/")[2] for name in names)]


def _row_names(figure: Figure) -> list[str]:
    return [figure.front_end, *figure.experiments, *(run.place for run in figure.runs)]


def _renamed(figure: Figure, renamings: Sequence[Renaming]) -> Figure:
    """As with any option, the last that applies wins."""
    renamed = figure
    for renaming in renamings:
        if renaming.matches(_encoder_names(figure)):
            renamed = replace(renamed, encoder_alias=renaming.name)
        elif renaming.matches(_row_names(figure)):
            renamed = replace(renamed, alias=renaming.name)
    return renamed


def _refuse_shared_names(before: Sequence[Figure], after: Sequence[Figure]) -> None:
    """Two systems under one name would share a row, or become rivals on dev."""
    first_called: dict[tuple, str] = {}
    for old, new in zip(before, after, strict=True):
        for kind in ("front_end", "contender"):
            old_name, new_name = getattr(old, kind), getattr(new, kind)
            other = first_called.setdefault((kind, old.column.title, old.column.corpus, new_name), old_name)
            if other != old_name:
                raise UserError(f"{other!r} and {old_name!r} would both be called {new_name!r}: narrow the pattern")


def renamed(measured: Sequence[Figure], renamings: Sequence[Renaming]) -> list[Figure]:
    """A pattern that matches an encoder renames it in all its rows. One that matches a row renames that whole row."""
    for renaming in renamings:
        if not any(renaming.matches([*_encoder_names(figure), *_row_names(figure)]) for figure in measured):
            rows = list(dict.fromkeys(figure.front_end for figure in measured))[:_MOST_NAMES_SHOWN]
            raise UserError(f"{renaming.pattern!r} matches no encoder, row or experiment. Rows: {'; '.join(rows)}")
    figures = [_renamed(figure, renamings) for figure in measured]
    _refuse_shared_names(measured, figures)
    return figures
