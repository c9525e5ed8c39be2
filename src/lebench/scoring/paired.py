"""Whether two systems differ on the same references: a paired test that also counts the training seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtr

from lebench.errors import UserError
from lebench.scoring.groups import Units
from lebench.scoring.intervals import OfTotals, Resampler, Resampling, as_summary, resample_together, student

_RESAMPLES = 4000

# A table has a row of statistics for each utterance. A system has one for each seed and cell; its score is their mean.
type System = Sequence[Sequence[np.ndarray]]


def _scores(
    systems: Sequence[System], metric: OfTotals, units: Units, resampler: Resampler
) -> tuple[list[np.ndarray], Resampling]:
    """For each system, (seeds, 1 + resamples): on the utterances as they are, then on the same resamples of them."""
    distinct = dict(sorted({table.tobytes(): table for each in systems for seed in each for table in seed}.items()))
    resamplings = resampler(list(distinct.values()), units, _RESAMPLES)
    scores = {key: metric(resampling.totals) for key, resampling in zip(distinct, resamplings, strict=True)}
    by_seed = [np.array([[scores[table.tobytes()] for table in seed] for seed in each]).mean(1) for each in systems]
    return by_seed, resamplings[0]


def _variance_from_seeds(scores: np.ndarray, correction: float) -> float:
    """Of a system's mean. Seeds also differ by chance on each utterance, and resampling has counted that part."""
    seeds, resamples = len(scores), scores[:, 1:]
    by_chance = correction * (resamples - resamples.mean(0)).var(1).sum() / (seeds - 1)
    return max(0.0, scores[:, 0].var(ddof=1) - by_chance) / seeds


def paired_test(
    a: System, b: System, metric: OfTotals, units: Units, resampler: Resampler = resample_together
) -> dict[str, Any]:
    """A - B, with Student's interval and two-sided p-value from its standard error."""
    if len(a[0][0]) < 2:
        raise UserError("a paired test needs at least two utterances or recordings")
    (first, second), resampling = _scores((a, b), metric, units, resampler)
    differences = first.mean(0) - second.mean(0)
    parts = [(resampling.correction * differences[1:].var(), resampling.freedom)]
    for side in (side for side in (first, second) if len(side) > 1):
        parts.append((_variance_from_seeds(side, resampling.correction), len(side) - 1))
    difference, variance = float(differences[0]), sum(part for part, _ in parts)
    if variance > 1e-24:
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)  # Satterthwaite's
        margin = student(freedom) * float(variance**0.5)
        interval = [difference - margin, difference + margin]
        p_value = float(2 * stdtr(freedom, -abs(difference) / variance**0.5))
    elif abs(difference) < 1e-12:
        interval, p_value = [0.0, 0.0], 1.0
    else:  # all the units differ alike, so only the sign test can be made
        interval, p_value = None, 0.5 ** (resampling.units - 1)
    sides = {"a": float(first[:, 0].mean()), "b": float(second[:, 0].mean()), "seeds": [len(first), len(second)]}
    return sides | {"difference": difference, "p_value": p_value} | as_summary(interval, resampling, units)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given.

    If those under 0.05 are called significant, the risk of even one false claim among all the tests is at most 5%.
    """
    adjusted = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        tests_left = len(p_values) - rank
        highest = max(highest, tests_left * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted
