"""Values over time, such as a recording's arousal: in a data directory's tables, and in CSV files."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from lebench.data.delimited import as_text_cell, from_text_cell, read_rows
from lebench.data.textfile import line_of, read_keyed
from lebench.errors import UserError

_TOTAL = re.compile(r"(grand )?(total|totaux|totals|sum|somme|mean|average|moyenne)\W*", re.IGNORECASE)
_LARGEST = 1e9  # squares of it are still exact enough to sum

type Rows = Sequence[tuple[int, Mapping[str, str]]]


class Trace(NamedTuple):
    times: np.ndarray  # seconds, rising
    values: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        """Linear between its points, and level beyond them."""
        return np.interp(times, self.times, self.values)

    @property
    def period(self) -> float:
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.0

    def as_line(self) -> str:
        return " ".join(map("{:.10g} {:.10g}".format, self.times.tolist(), self.values.tolist()))


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def read_series(path: Path, required: Sequence[str]) -> Rows:
    """A table's rows, without the total that a spreadsheet may have put below them."""
    rows = list(read_rows(path, required))
    labels = [next(iter(cells.values())) for _, cells in rows[-2:]]
    return rows[:-1] if len(set(labels)) == 2 and _TOTAL.fullmatch(labels[1]) else rows


def numeric_columns(rows: Rows) -> list[str]:
    """Besides the recording and the time. A column of remarks holds no number."""
    names = [name for _, cells in rows[:1] for name in cells if name not in ("recording", "time", "")]
    return [name for name in names if not all(math.isnan(_number(cells[name])) for _, cells in rows)]


def numbers_in(rows: Rows, column: str, path: Path) -> np.ndarray:
    numbers = np.array([_number(cells[column]) for _, cells in rows])
    for index in np.flatnonzero(~(np.abs(numbers) < _LARGEST))[:1]:
        line, cells = rows[index]
        raise UserError(f"{path}:{line}: expected a number in the column {column}, and found {cells[column][:40]!r}")
    return numbers


def trace_of(rows: Rows, time: str, columns: Sequence[str], path: Path) -> Trace:
    """The mean of the columns, in the order of time."""
    if not rows:
        raise UserError(f"{path} has no row of values")
    times = numbers_in(rows, time, path)
    order = np.argsort(times, kind="stable")
    if times[order[0]] < 0:
        raise UserError(f"{path}:{rows[order[0]][0]}: a time cannot be negative")
    for index in np.flatnonzero(np.diff(times[order]) == 0)[:1]:
        line, cells = rows[order[index + 1]]
        raise UserError(f"{path}:{line}: the time {cells[time]} is already at line {rows[order[index]][0]}")
    return Trace(times[order], np.mean([numbers_in(rows, column, path) for column in columns], axis=0)[order])


def checked_trace(times: Any, values: Any) -> Trace:
    times, values = np.asarray(times, np.float64), np.asarray(values, np.float64)
    is_paired = times.ndim == 1 and times.shape == values.shape and len(times) > 0
    if not is_paired or times[0] < 0 or not (np.abs([times, values]) < _LARGEST).all() or (np.diff(times) <= 0).any():
        raise UserError("expected a value for each time, and times that rise from 0 or later")
    return Trace(times, values)


def parse_line(line: str) -> Trace:
    """`time value time value ...`"""
    return checked_trace(*np.array(line.split(), dtype=np.float64).reshape(-1, 2).T)


def read_table(path: Path) -> dict[str, Trace]:
    traces = {}
    for key, line in read_keyed(path).items():
        try:
            traces[key] = parse_line(line)
        except (ValueError, UserError):
            raise UserError(f"{line_of(path, key)}: expected pairs of a time and a value, with rising times") from None
    return traces


def read_csv(path: Path, column: str | None = None) -> dict[str, Trace]:
    """Columns `recording`, `time`, and `value`, the one named, or the only other one."""
    recordings = defaultdict(list)
    for line, cells in (rows := read_series(path, ("recording", "time"))):
        if not cells["recording"]:
            raise UserError(f"{path}:{line}: the recording's cell is empty")
        recordings[cells["recording"]].append((line, cells))
    names = [name for _, cells in rows[:1] for name in cells if name not in ("recording", "time", "")]
    chosen = [name for name in (column and column.lower(), "value") if name in names][:1] or (
        [] if column else numeric_columns(rows)
    )
    if recordings and len(chosen) != 1:
        found = ", ".join(names) or "no other"
        raise UserError(f"{path}: expected the column {column or 'value'}, and found {found} (see --dimension)")
    return {from_text_cell(name): trace_of(own, "time", chosen, path) for name, own in recordings.items()}


def write_csv(stream: TextIO, names: Sequence[str], recordings: Iterable[tuple[str, Sequence[Trace]]]) -> None:
    """A column for each name. A recording's traces share their times."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["recording", "time", *names])
    for recording, traces in recordings:
        columns = [map("{:.10g}".format, each.tolist()) for each in (traces[0].times, *(t.values for t in traces))]
        writer.writerows(zip([as_text_cell(recording)] * len(traces[0].times), *columns, strict=True))


def dimension_name(column: str) -> str:
    """It names files."""
    return re.sub(r"\W+", "_", column)
