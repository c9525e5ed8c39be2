"""Any corpus as rows: `audio`, `text`, `label` or `labels`, and perhaps `id`, `speaker`, times, other targets."""

import logging
import os
import unicodedata
from pathlib import Path

from lebench.corpora.columns import Columns
from lebench.corpora.rows import ReadRecords, Row, is_parquet, locate, rated_rows, read_rows_of
from lebench.corpora.utterances import Utterance, to_data_dir
from lebench.data.datadir import LABEL_TABLE, TRACE_PREFIX, DataDir
from lebench.errors import UserError
from lebench.text import concepts

log = logging.getLogger(__name__)

_MOST_TIMES_THE_AUDIO = 10


def _target_file(role: str) -> str | None:
    if role == "label":
        return LABEL_TABLE
    if role in ("concepts", "concepts_full"):
        return f"text.{role}"
    return f"text.tc.{role}" if len(role) == 2 and role != "id" else None


def _label_file(row: Row, table: Path) -> Path | None:
    """Beside a transcript, a column of that name may hold anything."""
    cell = row.cells.get("labels", "")
    is_file = cell.lower().endswith((".csv", ".tsv", ".xlsx")) or (cell and "text" not in row.cells)
    return Path(locate(cell, str(table.parent.resolve()))) if is_file else None


def label_files(table: Path) -> list[Path]:
    return [path for row in rated_rows(table) if (path := _label_file(row, table))]


def _ratings(path: Path) -> dict[str, str]:
    """From a table with `time` and a column for each dimension."""
    from lebench.data.traces import dimension_name, numeric_columns, read_series, trace_of

    if not (columns := numeric_columns(rows := read_series(path, ("time",)))):
        raise UserError(f"{path}: expected rows with a time and a rating for each dimension")
    return {TRACE_PREFIX + dimension_name(name): trace_of(rows, "time", [name], path).as_line() for name in columns}


def _check_rated_alike(utterances: list[Utterance]) -> None:
    tables = {name for each in utterances for name in each.targets if name.startswith(TRACE_PREFIX)}
    for each in utterances if tables else ():
        if lacking := tables - each.targets.keys():
            raise UserError(f"{each.where}: no ratings of {min(lacking).removeprefix(TRACE_PREFIX)}, unlike other rows")
        if each.span:
            raise UserError(f"{each.where}: labels rate a whole recording, so the row takes no start and end")


def _keep_labels_if_complete(utterances: list[Utterance], columns: Columns) -> None:
    """A table for another task may have a half-filled column of that name, which must not stop its import."""
    unlabelled = [each for each in utterances if not each.targets.get(LABEL_TABLE)]
    if not unlabelled or "label" not in columns.of_roles:
        return
    if columns.has_label_alone:
        raise UserError(f"{unlabelled[0].where}: the label is empty")
    if len(unlabelled) < len(utterances):
        log.warning("%s: the label is empty, so this set gets no %s", unlabelled[0].where, LABEL_TABLE)
    for each in utterances:
        each.targets.pop(LABEL_TABLE, None)


def _check_time_unit(utterances: list[Utterance]) -> None:
    """By the segment that ends last."""
    import soundfile

    last = max(utterances, key=lambda each: each.span[1] if each.span else 0)
    try:
        seconds = soundfile.info(last.audio).duration
    except soundfile.LibsndfileError:
        return  # stage 1 reads the audio, and finds any segment that lies outside it
    if last.span and last.span[1] > _MOST_TIMES_THE_AUDIO * seconds > 0:
        fault = f"it ends at {last.span[1]:g}, in a recording of {seconds:.2f} s"
        advice = "Give times in seconds, not in samples. Columns in milliseconds are named start_ms and end_ms"
        raise UserError(f"{last.where}: {fault}. {advice}")


def _refuse_segments_without_times(utterances: list[Utterance], columns: Columns) -> None:
    """Rows that give one recording different texts are parts of it, and an ignored column must have their times."""
    texts: dict[str, Utterance] = {}
    whole = [each for each in utterances if not each.span]
    parts = [each for each in whole if texts.setdefault(each.audio, each).text != each.text]
    if columns.ignored and parts and 2 * len(texts) <= len(whole):
        fault = f"the same audio as {texts[parts[0].audio].where}, with another text and no times"
        raise UserError(f"{parts[0].where}: {fault}. If {', '.join(columns.ignored)} has them, name them start and end")


def _take_concepts_from_text(utterances: list[Utterance]) -> None:
    """SpeechBrain's tables for MEDIA have them among the words."""
    if concepts.has_concept_first(each.text or "" for each in utterances):
        for each in utterances:
            annotated = each.targets.setdefault("text.concepts", concepts.with_concept_last(each.text or ""))
            each.text = concepts.words_alone(annotated)


def _has_target(row: Row, columns: Columns) -> bool:
    if columns.has_speaker_alone:
        return bool(row.cells.get("speaker"))
    roles = ["label"] if columns.has_label_alone else ["text", "labels"]
    return any(row.cells.get(role) for role in roles)


def _utterance(row: Row, columns: Columns, table: Path) -> Utterance | None:
    if not row.cells["audio"] and not row.source:
        raise UserError(f"{row.where}: the audio cell is empty")
    audio = locate(row.cells["audio"], row.folder)
    if row.source:  # the file's name only gives the id, and several rows may have the same
        audio = os.path.join(row.source, os.path.basename(row.cells["audio"]) or row.source[-8:])
    elif not (_has_target(row, columns) or os.path.exists(audio)):
        log.warning("%s: skipping a row with neither text nor an audio file, such as a total", row.where)
        return None
    path = _label_file(row, table)
    if path and not path.suffix and not path.exists():
        raise UserError(f"{row.where}: the column labels names files of ratings. If it holds classes, call it label")
    ratings = _ratings(path) if path else {}
    cells = {role: unicodedata.normalize("NFC", cell) for role, cell in row.cells.items()}
    return Utterance(
        row.where,
        audio,
        cells.get("text"),
        name=cells.get("id", ""),
        speaker=cells.get("speaker", ""),
        span=columns.span(cells, row.where),
        targets={file: cell for role, cell in cells.items() if (file := _target_file(role))} | ratings,
        channel=row.channel,
        source=row.source,
    )


def read(*tables: Path, read_records: ReadRecords | None = None) -> DataDir:
    """A set may be in several parquet files. A corpus whose columns we know says how to read and name them."""
    utterances: list[Utterance] = []
    for table in tables:
        columns, rows = read_rows_of(table, read_records)
        if table == tables[0] and not read_records:
            log.info("%s: %s", table, columns.in_words())
        utterances += filter(None, (_utterance(row, columns, table) for row in rows))
    # In FLEURS an id is that of the sentence, which several speakers read.
    if is_parquet(tables[0]) and len({each.name for each in utterances}) < len(utterances):
        for each in utterances:
            each.name = ""
    _check_rated_alike(utterances)
    _keep_labels_if_complete(utterances, columns)
    _refuse_segments_without_times(utterances, columns)
    if any(each.span for each in utterances):
        _check_time_unit(utterances)
    _take_concepts_from_text(utterances)
    return to_data_dir(utterances, tables[0])
