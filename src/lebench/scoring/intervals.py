"""95% intervals. A score follows from the sums of a table, which has a row of statistics for each utterance."""

from collections.abc import Callable, Mapping, Sequence
from statistics import stdev
from typing import Any, NamedTuple

import numpy as np

from lebench.scoring.bootstrap import RESAMPLES, error_rate_of_totals, resampled_totals
from lebench.scoring.groups import Units

MIN_BOOTSTRAP_UTTERANCES = 50
_FEW_ERRORS = 10

type OfTotals = Callable[[np.ndarray], np.ndarray]
type Interval = list[float] | None


def student(freedom: float) -> float:
    """The half-width of a 95% interval, in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


class Resampling(NamedTuple):
    totals: np.ndarray  # the first row is of the set as it is, and the others of its resamples
    correction: float  # from the variance of the resamples to that of the score
    freedom: float
    units: int
    is_bootstrap: bool

    def margin(self, scores: np.ndarray) -> float:
        return student(self.freedom) * float(np.sqrt(self.correction * scores[1:].var()))


type Resampler = Callable[[Sequence[np.ndarray], Units, int], list[Resampling]]  # the same resamples of several tables


def build_bootstrap(total: np.ndarray, draws: np.ndarray, utterance_count: int) -> Resampling:
    correction = utterance_count / (utterance_count - 1)
    return Resampling(np.vstack([total, draws]), correction, utterance_count - 1, utterance_count, True)


def build_jackknife(total: np.ndarray, remainders: np.ndarray, sizes: np.ndarray) -> Resampling:
    """`remainders` has the totals without each unit in turn, and `sizes` the units' numbers of utterances."""
    # A few large groups tell less than as many equal ones. This is Kish's effective number.
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    freedom = max(effective - 1, min(len(sizes) - 1, 2), 1)
    return Resampling(np.vstack([total, remainders]), len(sizes) - 1, freedom, len(sizes), False)


def index_units(units: Units, utterance_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each utterance's unit, and the size of each unit."""
    return np.unique(units.of_utterances or range(utterance_count), return_inverse=True, return_counts=True)[1:]


def resample(table: np.ndarray, units: Units, resamples: int = RESAMPLES) -> Resampling:
    """Many utterances are bootstrapped. Groups, or a few utterances, are left out one at a time: the jackknife."""
    total = table.sum(0)
    if units.of_utterances is None and len(table) >= MIN_BOOTSTRAP_UTTERANCES:
        return build_bootstrap(total, resampled_totals(map(tuple, table.tolist()), resamples), len(table))
    unit_indices, sizes = index_units(units, len(table))
    sums = np.zeros((len(sizes), table.shape[1]))
    np.add.at(sums, unit_indices, table)
    sums = sums[np.lexsort(sums.T)]  # so that not even the rounding depends on the groups' names
    return build_jackknife(total, total - sums, sizes)


def resample_together(tables: Sequence[np.ndarray], units: Units, resamples: int) -> list[Resampling]:
    resampling = resample(np.hstack(tables), units, resamples)
    ends = np.cumsum([table.shape[1] for table in tables])
    return [resampling._replace(totals=totals) for totals in np.hsplit(resampling.totals, ends[:-1])]


def as_summary(interval: Interval, resampling: Resampling, units: Units) -> dict[str, Any]:
    return {"ci95": interval, "resampled": units.name, "resampled_count": resampling.units}


def in_words(summary: Mapping[str, Any], digits: int = 2) -> str:
    if not summary["ci95"]:
        return "no interval"
    low, high = summary["ci95"]
    return (
        f"95% interval {low:.{digits}f} to {high:.{digits}f}, over {summary['resampled_count']} {summary['resampled']}"
    )


def _percentiles(scores: np.ndarray) -> list[float]:
    return np.percentile(scores[1:], [2.5, 97.5]).tolist()


def compute_clopper_pearson(event_count: float, trial_count: float) -> list[float]:
    """Return the exact interval of a rate in independent trials, in percent."""
    from scipy.special import betaincinv

    event_count = min(event_count, trial_count)
    other_count = trial_count - event_count
    low = betaincinv(event_count, other_count + 1, 0.025) if event_count else 0
    high = betaincinv(event_count + 1, other_count, 0.975) if other_count else 1
    return [100 * float(low), 100 * float(high)]


def of_error_rate(resampling: Resampling) -> Interval:
    errors, words = resampling.totals[0]
    if resampling.units < 2 or not words:
        return None
    rates = error_rate_of_totals(resampling.totals)
    low = high = rate = float(rates[0])
    if resampling.is_bootstrap:
        low, high = _percentiles(rates)
    elif errors:
        # On a logarithmic scale, since a few bad speakers skew a rate upwards.
        margin = resampling.margin(rates)
        factor = np.exp(min(margin / rate, 10))
        low, high = rate / factor, min(rate * factor, max(100, rate + margin))
    if errors < _FEW_ERRORS or np.isclose(low, high):  # resampling cannot show errors that it has not seen
        floor = compute_clopper_pearson(round(errors), round(words))
        low, high = min(low, floor[0]), max(high, floor[1])
    return [float(low), float(high)]


def of_share(percent: float, margin: float, count: int) -> list[float]:
    """Of a rate of errors among `count` cases, on the logit scale, which is skewed near 0 and 100 as the rate is."""
    from scipy.special import expit, logit

    share = percent / 100
    low = high = percent
    if 0 < share < 1:
        reach = margin / 100 / (share * (1 - share))
        low, high = 100 * expit([logit(share) - reach, logit(share) + reach])
    if share * count < _FEW_ERRORS or np.isclose(low, high):  # resampling cannot show errors that it has not seen
        floor = compute_clopper_pearson(round(share * count), count)
        low, high = min(low, floor[0]), max(high, floor[1])
    return [float(low), float(high)]


def of_percentage(resampling: Resampling, of_totals: OfTotals) -> Interval:
    """Of a score such as BLEU. If all resamples agree, nothing is known of the spread."""
    scores = of_totals(resampling.totals)
    if resampling.units < 2 or np.allclose(scores, scores[0]):
        return None
    if resampling.is_bootstrap:
        return _percentiles(scores)
    margin = resampling.margin(scores)
    return np.clip([scores[0] - margin, scores[0] + margin], 0, 100).tolist()


def of_correlation(resampling: Resampling, of_totals: OfTotals) -> Interval:
    """On Fisher's scale."""
    if resampling.units < 2:
        return None
    scores = np.arctanh(of_totals(resampling.totals).clip(1e-12 - 1, 1 - 1e-12))
    margin = resampling.margin(scores)
    return np.tanh([scores[0] - margin, scores[0] + margin]).tolist()


def over_seeds(interval: Sequence[float] | None, seeds: Sequence[float], bounds: tuple[float, float]) -> Interval:
    """Widen the interval that the evaluation set leaves around the mean of the seeds, to count their spread too."""
    if not interval or len(seeds) < 2:
        return list(interval) if interval else None
    mean = float(np.mean(seeds))
    of_seeds = stdev(seeds) ** 2 / len(seeds)
    if not of_seeds:
        return list(interval)

    def margin(end: float) -> float:
        variance = ((end - mean) / student(np.inf)) ** 2 + of_seeds
        return student((len(seeds) - 1) * (variance / of_seeds) ** 2) * variance**0.5  # Satterthwaite's freedom

    return [max(mean - margin(interval[0]), bounds[0]), min(mean + margin(interval[1]), bounds[1])]
