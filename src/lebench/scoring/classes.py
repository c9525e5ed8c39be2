"""One label an utterance: accuracy, unweighted average recall (UAR), macro F1 and the confusion matrix."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from lebench.data.delimited import as_text_cell
from lebench.scoring import intervals
from lebench.scoring.bootstrap import RESAMPLES, draw_counts
from lebench.scoring.groups import Groups, Units
from lebench.scoring.label_files import Labels

NO_PREDICTION = ""  # no class has this name, so it is always an error
TITLES = {"accuracy": "accuracy", "uar": "UAR", "macro_f1": "macro F1"}
_MAX_BOOTSTRAP_ROWS = 400  # distinct pairs of a class and a prediction. With more, the jackknife takes its place


def classes_of(*sides: Labels) -> list[str]:
    return sorted({label for side in sides for label in side.values()} - {NO_PREDICTION})


def statistics(references: Labels, predictions: Labels) -> np.ndarray:
    """Return a row for each utterance: the index of its class, and that of its prediction or else -1."""
    indices = {label: index for index, label in enumerate(classes_of(references, predictions))}
    rows = [(indices[references[key]], indices.get(predictions.get(key, ""), -1)) for key in sorted(references)]
    return np.array(rows)


def _list_events(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a row index, a class, and what the row adds to that class's counts: expected, predicted and correct."""
    expected, predicted = table.T
    predicted_rows = np.flatnonzero(predicted >= 0)
    increments = np.zeros((len(table) + len(predicted_rows), 3))
    increments[: len(table), 0], increments[len(table) :, 1] = 1, 1
    increments[: len(table), 2] = expected == predicted
    return np.r_[np.arange(len(table)), predicted_rows], np.r_[expected, predicted[predicted_rows]], increments


def _sum_by_index(indices: np.ndarray, rows: np.ndarray, size: int = 0) -> np.ndarray:
    return np.stack([np.bincount(indices, column, size) for column in rows.T], axis=-1)


def _compute_terms(class_counts: np.ndarray) -> np.ndarray:
    """Return what each class adds to the numerators and the denominators of accuracy, UAR and macro F1.

    A resample may lack a class. One that is only predicted has an F1 of 0, and counts.
    """
    expected, predicted, correct = np.moveaxis(class_counts, -1, 0)
    recall, f1 = correct / np.maximum(expected, 1), 2 * correct / np.maximum(expected + predicted, 1)
    return np.stack([correct, expected, recall, expected > 0, f1, expected + predicted > 0], axis=-1)


def compute_totals(table: np.ndarray) -> np.ndarray:
    _, classes, increments = _list_events(table)
    return _compute_terms(_sum_by_index(classes, increments)).sum(0)


def _divide_totals(column: int, totals: np.ndarray) -> np.ndarray:
    return 100 * totals[..., column] / np.maximum(totals[..., column + 1], 1)


OF_TOTALS = {name: partial(_divide_totals, 2 * index) for index, name in enumerate(TITLES)}


def _bootstrap(distinct_rows: np.ndarray, counts: np.ndarray, resamples: int) -> np.ndarray:
    """Return the totals of each resample. The draws depend only on `counts`, so paired tables get the same ones."""
    row_indices, classes, increments = _list_events(distinct_rows)
    class_counts = np.zeros((len(distinct_rows), classes.max() + 1, 3))
    np.add.at(class_counts, (row_indices, classes), increments)
    batches = (np.tensordot(draws, class_counts, 1) for draws in draw_counts(counts, resamples))
    return np.concatenate([_compute_terms(batch).sum(1) for batch in batches])


def _leave_out_units(table: np.ndarray, unit_indices: np.ndarray) -> np.ndarray:
    """Return the totals without each unit. Only the terms of a unit's own classes change, so this takes linear time."""
    row_indices, classes, increments = _list_events(table)
    class_counts = _sum_by_index(classes, increments)
    cells, cell_indices = np.unique(unit_indices[row_indices] * len(class_counts) + classes, return_inverse=True)
    cell_units, cell_classes = np.divmod(cells, len(class_counts))
    terms = _compute_terms(class_counts)
    changes = _compute_terms(class_counts[cell_classes] - _sum_by_index(cell_indices, increments)) - terms[cell_classes]
    return terms.sum(0) + _sum_by_index(cell_units, changes)


def resample_together(tables: Sequence[np.ndarray], units: Units, resamples: int) -> list[intervals.Resampling]:
    """As `intervals.resample_together`, without a column for each class, since there may be thousands."""
    utterance_count = len(tables[0])
    distinct_rows, counts = np.unique(np.hstack(tables), axis=0, return_counts=True)
    has_many_utterances = units.of_utterances is None and utterance_count >= intervals.MIN_BOOTSTRAP_UTTERANCES
    if has_many_utterances and len(counts) <= _MAX_BOOTSTRAP_ROWS:
        return [
            intervals.build_bootstrap(compute_totals(table), _bootstrap(rows, counts, resamples), utterance_count)
            for table, rows in zip(tables, np.hsplit(distinct_rows, len(tables)), strict=True)
        ]
    unit_indices, sizes = intervals.index_units(units, utterance_count)
    return [
        intervals.build_jackknife(compute_totals(table), _leave_out_units(table, unit_indices), sizes)
        for table in tables
    ]


def _compute_accuracy_interval(resampling: intervals.Resampling, units: Units) -> intervals.Interval:
    """Clopper and Pearson's. Grouped utterances count for fewer, as Korn and Graubard propose (1998)."""
    if resampling.units < 2:
        return None
    correct_count, effective_count = resampling.totals[0, :2]
    share = correct_count / effective_count
    if units.of_utterances and (margin := resampling.margin(OF_TOTALS["accuracy"](resampling.totals)) / 100):
        effective_count = min(effective_count, share * (1 - share) * (intervals.student(np.inf) / margin) ** 2)
    return intervals.compute_clopper_pearson(share * effective_count, effective_count)


def units_of(references: Labels, groups: Groups) -> Units:
    return groups.units(sorted(references))


def summarise(metric: str, references: Labels, predictions: Labels, groups: Groups) -> dict[str, Any]:
    """All three figures, with `metric` as the headline."""
    units = units_of(references, groups)
    (resampling,) = resample_together([statistics(references, predictions)], units, RESAMPLES)
    figures: dict[str, dict[str, Any]] = {
        name: {"value": float(of_totals(resampling.totals[0])), "ci95": intervals.of_percentage(resampling, of_totals)}
        for name, of_totals in OF_TOTALS.items()
    }
    figures["accuracy"]["ci95"] = _compute_accuracy_interval(resampling, units)
    return {
        "metric": metric,
        "value": figures[metric]["value"],
        **intervals.as_summary(figures[metric]["ci95"], resampling, units),
        "missing": sum(not predictions.get(key) for key in references),
        "utterances": len(references),
        "classes": len(classes_of(references)),
        "largest_class": 100 * max(Counter(references.values()).values()) / len(references),
        **figures,
    }


def summary_lines(summary: Mapping[str, Any]) -> list[str]:
    lines = []
    for name in sorted(TITLES, key=lambda name: name != summary["metric"]):
        interval = intervals.in_words({**summary, **summary[name]})
        lines.append(f"{TITLES[name]} {summary[name]['value']:.2f} ({interval})")
    counts = "Scored {utterances} utterances of {classes} classes, {missing} without a prediction."
    return [*lines, f"{counts} The largest class has {{largest_class:.2f}}% of them.".format(**summary)]


def confusions(references: Labels, predictions: Labels) -> Counter[tuple[str, str]]:
    """How often each class was expected and each predicted."""
    return Counter((label, predictions.get(key, NO_PREDICTION)) for key, label in references.items())


def confusion_csv(counts: Counter[tuple[str, str]], classes: Iterable[str]) -> str:
    """A row for each expected class, and a column for each predicted one."""
    classes = list(classes)
    writer = csv.writer(stream := io.StringIO(), lineterminator="\n")
    writer.writerow(["reference", *map(as_text_cell, classes), "(no prediction)"])
    for expected in classes:
        writer.writerow([as_text_cell(expected), *(counts[expected, found] for found in (*classes, NO_PREDICTION))])
    return stream.getvalue()
