"""sacreBLEU and chrF, on the text as it is."""

import unicodedata
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from lebench.scoring import intervals
from lebench.scoring.groups import NO_GROUPS, Groups, Units
from lebench.scoring.wer import count_missing
from lebench.text.garbled import mended

_RESAMPLES = 1000  # as sacreBLEU's own interval


def _of_totals(metric: Metric, totals: np.ndarray) -> np.ndarray:
    return np.array([metric._compute_score_from_stats(row).score for row in totals.astype(int).tolist()])


def _measure(metric: Metric, references: list[str], hypotheses: list[str], units: Units) -> dict[str, Any]:
    # sacreBLEU publishes only a symmetric interval, so we resample its per-sentence statistics.
    rows = metric._extract_corpus_statistics(hypotheses, [references])
    resampling = intervals.resample(np.array(rows, float), units, _RESAMPLES)
    interval = intervals.of_percentage(resampling, partial(_of_totals, metric))
    score = {"value": metric._aggregate_and_compute(rows).score, "signature": str(metric.get_signature())}
    return score | intervals.as_summary(interval, resampling, units)


def statistics(references: list[str], hypotheses: list[str]) -> np.ndarray:
    return np.array(BLEU(force=True)._extract_corpus_statistics(hypotheses, [references]), float)


def bleu_of_totals(totals: np.ndarray) -> np.ndarray:
    return _of_totals(BLEU(), totals)


def _composed(text: str) -> str:
    """An accent is the same whether it was saved with its letter or after it."""
    return unicodedata.normalize("NFC", mended(text))


def in_order(references: Mapping[str, str], hypotheses: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """A missing hypothesis is an empty one."""
    keys = sorted(references)
    return [_composed(references[key]) for key in keys], [_composed(hypotheses.get(key, "")) for key in keys]


def score_translations(
    references: Mapping[str, str], hypotheses: Mapping[str, str], groups: Groups = NO_GROUPS
) -> dict[str, Any]:
    missing, sides = count_missing(references, hypotheses), in_order(references, hypotheses)
    counts = {"sentences": len(references), "missing": missing, "empty_references": sides[0].count("")}
    units = groups.units(sorted(references))
    bleu, chrf = (_measure(metric, *sides, units) for metric in (BLEU(force=True), CHRF()))
    return {"metric": "bleu"} | bleu | counts | {"chrf": chrf}


def summary_lines(summary: dict[str, Any]) -> list[str]:
    scores = {"BLEU": summary, "chrF": summary["chrf"]}
    lines = [f"{name} {s['value']:.2f}; {intervals.in_words(s)}; {s['signature']}" for name, s in scores.items()]
    counts = "Scored {sentences} sentences, {missing} not present in hyp, {empty_references} with an empty reference."
    return [*lines, counts.format(**summary)]
