"""Weka's ARFF, in its dense form."""

import csv
import re
from pathlib import Path

from lebench.data.textfile import read_lines
from lebench.errors import UserError

_ATTRIBUTE = re.compile(r"@attribute\s+(?:'([^']*)'|\"([^\"]*)\"|(\S+))", re.IGNORECASE)


def read_arff(path: Path) -> tuple[list[str], list[tuple[int, dict[str, str]]]]:
    """The attributes' lower-case names; each row's line number and cells."""
    names: list[str] = []
    rows, in_data = [], False
    for number, line in enumerate(map(str.strip, read_lines(path)), 1):
        if not line or line.startswith("%"):
            continue
        if in_data:
            try:
                cells = next(csv.reader([line], quotechar="'", skipinitialspace=True))
            except csv.Error as error:
                raise UserError(f"{path}:{number}: {error}") from None
            if len(cells) != len(names):
                raise UserError(f"{path}:{number}: {len(cells)} values, but the header has {len(names)} attributes")
            rows.append((number, dict(zip(names, map(str.strip, cells), strict=True))))
        elif attribute := _ATTRIBUTE.match(line):
            names.append("".join(filter(None, attribute.groups())).lower())
        else:
            in_data = line.lower() == "@data"
    if not in_data:
        raise UserError(f"{path}: expected ARFF, with @attribute lines and then @data")
    return names, rows
