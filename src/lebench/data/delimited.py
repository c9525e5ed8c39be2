"""Tables with named columns, as programs and spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from lebench.data.textfile import read_lines
from lebench.errors import UserError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_DELIMITERS = "\t;,|"
_MOST_TITLE_ROWS = 20
_MOST_LINES_IN_A_ROW = 50
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')

type NumberedCells = tuple[int, list[str]]
type Row = tuple[int, dict[str, str]]
type FindColumns = Callable[[list[str]], list[str]]  # given a row's names, those that make it the header, if it is


def _names(cells: Iterable[str]) -> list[str]:
    return [cell.strip().strip("\"'").strip().lower() for cell in cells]


def _unquoted(cell: str) -> str:
    wrapped = _QUOTED.fullmatch(cell.strip())
    return wrapped[1].replace('""', '"') if wrapped else cell


def _quoted_cells(lines: list[str], delimiter: str, width: int) -> tuple[list[str], int]:
    """The cells of the row that starts the lines, and how many lines it takes."""
    plain = [_unquoted(cell) for cell in lines[0].split(delimiter)]
    # Tab-separated text is often written without quoting, so a quote in one cell need not close in another.
    if delimiter == "\t" and len(plain) == width and not plain[-1].startswith('"'):
        return plain, 1
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
        if all(line.count(delimiter) < width - 1 for line in lines[1 : reader.line_num]):
            return cells, reader.line_num
    except csv.Error:
        pass
    # The quote opens nothing, or would swallow whole rows: it is part of the text.
    return plain, 1


def cells_of(line: str, delimiter: str) -> list[str]:
    """Of a row of two columns, or more if its text holds the delimiter."""
    cells = line.split(delimiter)
    return _quoted_cells([line], delimiter, 2)[0] if any(cell.strip().startswith('"') for cell in cells[:2]) else cells


def _split_rows(
    lines: list[str], index: int, delimiter: str, width: int, keeps_quotes: bool
) -> Iterator[NumberedCells]:
    while index < len(lines):
        line, taken = lines[index], 1
        if '"' not in line:
            cells = line.split(delimiter)
        elif keeps_quotes:  # but a spreadsheet that saved the table again has wrapped such cells, and doubled theirs
            cells = [_unquoted(cell) if '""' in cell else cell for cell in line.split(delimiter)]
        else:
            cells, taken = _quoted_cells(lines[index : index + _MOST_LINES_IN_A_ROW], delimiter, width)
        yield index + 1, cells
        index += taken


def _checked(path: Path, rows: Iterable[NumberedCells], width: int, least_cells: int) -> Iterator[NumberedCells]:
    """Without empty rows. Every row may end with a spare separator, but one that alone does has it within a cell."""
    previous_count = None
    for number, cells in rows:
        cells = [cell.strip() for cell in cells]
        if not any(cells):
            continue
        is_shifted = len(cells) > width == previous_count and bool(cells[width - 1]) and width > least_cells
        if len(cells) < least_cells or any(cells[width:]) or is_shifted:
            raise UserError(f"{path}:{number}: {len(cells)} cells, but the header has {width} columns")
        previous_count = len(cells)
        yield number, cells[:width] + [""] * (width - len(cells))


def rows_of(
    path: Path, lines: list[str], index: int, delimiter: str, width: int, least_cells: int, keeps_quotes: bool = False
) -> Iterator[NumberedCells]:
    """Those from the line at that index on."""
    return _checked(path, _split_rows(lines, index, delimiter, width, keeps_quotes), width, least_cells)


def _needed_cells(path: Path, number: int, names: list[str], needed: list[str]) -> int:
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path}:{number}: two columns are named {repeated[0]}")
    return 1 + max(map(names.index, needed))


def _read_workbook(path: Path, find_columns: FindColumns, expected: str) -> Iterator[Row]:
    """The first sheet that has such a header."""
    from lebench.data.workbook import sheets

    for rows in sheets(path):
        filled = (row for row in rows if any(row[1]))
        for number, cells in itertools.islice(filled, _MOST_TITLE_ROWS):
            if needed := find_columns(names := _names(cells)):
                _needed_cells(path, number, names, needed)
                padding = [""] * len(names)
                return ((line, dict(zip(names, row + padding, strict=False))) for line, row in filled)
    raise UserError(f"{path}: no sheet has a header with the columns {expected}")


def _possible_headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each first line's index, with each delimiter and the names that it would separate."""
    filled = itertools.islice((n for n, line in enumerate(lines) if line.strip()), _MOST_TITLE_ROWS)
    for index, delimiter in itertools.product(filled, _DELIMITERS):
        yield index, delimiter, _names(lines[index].split(delimiter))


def has_header(lines: list[str], find_columns: FindColumns) -> bool:
    return any(find_columns(names) for _, _, names in _possible_headers(lines))


def read_table(path: Path, find_columns: FindColumns, expected: str, least_columns: int = 2) -> Iterator[Row]:
    """Each row's line number and its cells, by lower-case column name."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _read_workbook(path, find_columns, expected)
    return parse_table(path, read_lines(path), find_columns, expected, least_columns)


def parse_table(
    path: Path, lines: list[str], find_columns: FindColumns, expected: str, least_columns: int = 2
) -> Iterator[Row]:
    """As `read_table`, of lines that have been read: a pipe gives them only once."""
    for index, delimiter, names in _possible_headers(lines):
        if len(names) >= least_columns and (needed := find_columns(names)):
            least_cells = _needed_cells(path, index + 1, names, needed)
            # Common Voice's tables have no quoting, and their sentences may start and end with a quote.
            keeps_quotes = delimiter == "\t" and {"client_id", "sentence"} <= set(names) and '"' not in lines[index]
            rows = rows_of(path, lines, index + 1, delimiter, len(names), least_cells, keeps_quotes)
            return ((number, dict(zip(names, cells, strict=True))) for number, cells in rows)
    if (first := next((n for n, line in enumerate(lines) if line.strip()), None)) is None:
        raise UserError(f"{path} is empty")
    raise UserError(
        f"{path}:{first + 1}: expected a header with the columns {expected}, "
        f"separated by tabs, semicolons or commas; found {lines[first][:80]!r}"
    )


def fixed_columns(required: Collection[str]) -> FindColumns:
    return lambda names: [*required] if set(required) <= set(names) else []


def read_rows(path: Path, required: Collection[str]) -> Iterator[Row]:
    """Of a table whose columns have fixed names."""
    return read_table(path, fixed_columns(required), " and ".join(required))


def as_text_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
