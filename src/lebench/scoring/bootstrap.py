"""Resampling with replacement."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

RESAMPLES = 10_000
_RESAMPLES_AT_ONCE = 500


def draw_counts(counts: np.ndarray, resamples: int) -> Iterator[np.ndarray]:
    """Yield batches of resamples. Each has the number of draws of each distinct row, which occurs `counts` times.

    Equal rows are interchangeable, so one multinomial draw over the distinct rows is a whole resample.
    """
    generator = np.random.default_rng(0)
    for _ in range(resamples // _RESAMPLES_AT_ONCE):
        yield generator.multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES_AT_ONCE)


def resampled_totals(rows: Iterable[tuple[float, ...]], resamples: int = RESAMPLES) -> np.ndarray:
    """Column sums of each resample of N rows drawn from the N given."""
    distinct = sorted(Counter(rows).items())
    values = np.array([row for row, _ in distinct], dtype=np.float64)
    counts = np.array([count for _, count in distinct])
    return np.concatenate([draws @ values for draws in draw_counts(counts, resamples)])


def error_rate_of_totals(totals: np.ndarray) -> np.ndarray:
    return 100 * totals[..., 0] / np.maximum(totals[..., 1], 1)
