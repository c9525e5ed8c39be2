"""Paired tests between scored runs, for `lebench compare` and for the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lebench.errors import UserError
from lebench.metrics.metric import Metric, Statistics
from lebench.metrics.registry import METRICS
from lebench.results.record import Scored
from lebench.scoring.paired import paired_test

_MUST_AGREE = {"metric": "metrics", "references": "references", "normaliser": "normalisers", "aligner": "aligners"}


def refuse_unlike(runs: Sequence[Scored]) -> None:
    first = runs[0]
    for run in runs:
        for key, plural in _MUST_AGREE.items():
            if first.score.get(key) != run.score.get(key):
                found = f"{first.score.get(key)}, {run.score.get(key)}"
                names = f"{first.place} and {run.place}"
                raise UserError(f"{names} have different {plural} on {run.label} ({found}): no test is valid")


def _statistics_of_run(run: Scored) -> Statistics:
    """A test is made only from files that give the stored score."""
    metric = METRICS[run.score["metric"]]
    try:
        statistics = metric.stored_statistics(run.result["folder"], run.label, run.score)
    except FileNotFoundError as error:
        raise UserError(f"{error.filename} is missing, and a paired test needs it: run stage 6 again") from None
    value = np.mean([metric.of_totals(metric.compute_totals(table)[None]) for table in statistics.tables])
    if not np.isclose(value, run.score["value"], atol=1e-6):
        raise UserError(f"the files of {run.label} in {run.place} do not give its score: run stage 6 again")
    return statistics


def read_statistics(seeds: Sequence[Scored]) -> Statistics:
    """Of one system on one set, with a table for each seed."""
    runs = [_statistics_of_run(run) for run in seeds]
    return Statistics([table for run in runs for table in run.tables], _grouped(runs).units)


def _grouped(runs: Sequence[Statistics]) -> Statistics:
    """A run that an earlier release scored does not know its speakers, so another run's are taken."""
    return next((run for run in runs if run.units.of_utterances), runs[0])


def difference(metric: Metric, a: Sequence[Statistics], b: Sequence[Statistics]) -> dict[str, Any]:
    """A - B. A side is one score, or the cells of a row, whose mean is then tested."""
    if len({len(table) for cell in (*a, *b) for table in cell.tables}) > 1:
        raise UserError("the two systems were not scored on the same utterances: no test is valid")
    first, second = (list(zip(*(cell.tables for cell in side), strict=True)) for side in (a, b))
    return paired_test(first, second, metric.of_totals, _grouped([a[0], b[0]]).units, metric.get_resampler())


def p_in_words(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"
