"""The cells of an Excel workbook, as text."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import WorkSheetParser

from lebench.data.textfile import MOST_BYTES
from lebench.errors import UserError

MAX_CELLS = 20_000_000  # a sheet's rows times its columns, of those that hold a value


def _as_text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()


def sheets(path: Path) -> list[list[tuple[int, list[str]]]]:
    """Each row's number and cells. A formula gives the value that was saved with it."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise UserError(f"{path}: unpacked, larger than the limit of {MOST_BYTES >> 20} MiB for such a file")
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            workbook = openpyxl.load_workbook(stream, read_only=True)
            return [_read_sheet(path, sheet) for sheet in workbook.worksheets]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise UserError(f"{path}: not a whole Excel workbook ({error})") from None


def _parse_rows(sheet: Any, data_only: bool) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """Yield the cells that are in the file. `iter_rows` would add all before them: 16,384 for a style in column XFD."""
    workbook = sheet.parent
    with sheet._get_source() as source:
        yield from WorkSheetParser(
            source,
            sheet._shared_strings,
            data_only=data_only,
            epoch=workbook.epoch,
            date_formats=workbook._date_formats,
            timedelta_formats=workbook._timedelta_formats,
        ).parse()


def _read_sheet(path: Path, sheet: Any) -> list[tuple[int, list[str]]]:
    """Return the rows and the columns that hold a value."""
    rows = []
    for (number, cells), (_, formulas) in zip(_parse_rows(sheet, True), _parse_rows(sheet, False), strict=True):
        # A formula whose value is an empty text has another type.
        for cell, formula in zip(cells, formulas, strict=True):
            if formula["data_type"] == "f" and cell["value"] is None and cell["data_type"] == "n":
                coordinate = f"{get_column_letter(cell['column'])}{number}"
                advice = "open the workbook in a spreadsheet, and save it"
                raise UserError(f"{path}:{number}: the formula in {coordinate} was never computed; {advice}")
        if texts := {cell["column"]: text for cell in cells if (text := _as_text(cell["value"]))}:
            rows.append((number, texts))
    columns = sorted({column for _, texts in rows for column in texts})
    if len(rows) * len(columns) > MAX_CELLS:
        raise UserError(f"{path}: {len(rows)} rows of {len(columns)} columns exceed the limit of {MAX_CELLS:,} cells")
    return [(number, [texts.get(column, "") for column in columns]) for number, texts in rows]
