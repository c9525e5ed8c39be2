"""Files with one label an utterance: the references of a classifier, and its predictions."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path

from lebench.data.delimited import fixed_columns, from_text_cell, has_header, parse_table
from lebench.data.textfile import line_of, parse_keyed, read_keyed, read_lines
from lebench.errors import UserError

PREDICT_COLUMNS = ("recording", "label", "probability")  # of the table that `lebench predict` prints
_NEEDED_COLUMNS = fixed_columns(PREDICT_COLUMNS[:2])

type Labels = Mapping[str, str]  # by utterance


def tidied(labels: Labels) -> dict[str, str]:
    """Neither spacing nor the encoding of an accent makes another class."""
    return {key: unicodedata.normalize("NFC", " ".join(str(label).split())) for key, label in labels.items()}


def read_references(path: Path) -> dict[str, str]:
    references = tidied(read_keyed(path))
    if not references:
        raise UserError(f"{path} is empty")
    for key, label in references.items():
        if not label:
            raise UserError(f"{line_of(path, key)}: expected an utterance, a space and its label")
    return references


def _from_table(path: Path, lines: list[str], references: Labels) -> dict[str, str]:
    predictions: dict[str, str] = {}
    for number, row in parse_table(path, lines, _NEEDED_COLUMNS, "recording and label"):
        key = from_text_cell(row["recording"])
        if key in predictions:
            raise UserError(f"{path}:{number}: the id {key} is repeated")
        if key not in references:
            raise UserError(f"{path}:{number}: {key!r} has no reference. Give `lebench predict` the data directory")
        predictions[key] = from_text_cell(row["label"])
    return predictions


def read_predictions(path: Path, references: Labels) -> dict[str, str]:
    """Lines of an id and a label, or the table of `lebench predict`."""
    lines = read_lines(path)
    if has_header(lines, _NEEDED_COLUMNS):
        return tidied(_from_table(path, lines, references))
    predictions = tidied(parse_keyed(lines, path))
    for key in predictions:
        if key not in references:
            raise UserError(f"{line_of(path, key)}: the utterance {key} has no reference")
    return predictions
