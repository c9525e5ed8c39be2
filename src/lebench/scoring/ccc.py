"""Lin's concordance correlation coefficient, over recordings laid end to end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lebench.data.traces import Trace
from lebench.errors import UserError
from lebench.scoring import intervals
from lebench.scoring.groups import Units
from lebench.scoring.wer import count_missing

_EPSILON = 1e-12  # constant signals give 0
_MOST_STRETCH = 1.5
_STRETCH_AT_ANY_RATE = 20
RECORDINGS = Units("recordings")


def _ratio(covariance: Any, variances: Any, gap: Any) -> Any:
    return 2 * covariance / (variances + gap**2 + _EPSILON)


def concordance(gold: Any, predicted: Any) -> Any:
    """With population moments, of arrays or of tensors: the loss and the metric are one definition."""
    x, y = gold - gold.mean(), predicted - predicted.mean()
    return _ratio((x * y).mean(), (x * x).mean() + (y * y).mean(), gold.mean() - predicted.mean())


def concordance_of_totals(totals: np.ndarray) -> np.ndarray:
    """From sums of rows of `Concordance.moments`, along the last axis."""
    count, x, y, squares, products = np.moveaxis(totals, -1, 0)
    x, y = x / count, y / count
    return _ratio(products / count - x * y, squares / count - x * x - y * y, x - y).clip(-1, 1)


def refuse_other_units(references: Mapping[str, Trace], hypotheses: Mapping[str, Trace]) -> None:
    """Predictions may be sparser, or stop early. As many points over another span mean frames or milliseconds."""
    shared = [(key, references[key].times, hypotheses[key].times) for key in sorted(references) if key in hypotheses]
    shared = [(key, gold, found) for key, gold, found in shared if gold[-1] > 0 and found[-1] > 0]

    def has_other_unit(gold: np.ndarray, found: np.ndarray) -> bool:
        times_as_long = max(found[-1] / gold[-1], gold[-1] / found[-1])
        times_as_many = max(len(found) / len(gold), len(gold) / len(found))
        is_stretched = times_as_long > _MOST_STRETCH and times_as_many < _MOST_STRETCH**0.5 and len(gold) > 2
        return is_stretched or times_as_long > max(_STRETCH_AT_ANY_RATE, 2 * times_as_many)

    if shared and all(has_other_unit(gold, found) for _, gold, found in shared):
        key, gold, found = shared[0]
        ends = f"{key} ends at {gold[-1]:g} in the references, and at {found[-1]:g} in the predictions"
        raise UserError(f"they cover different spans of time: {ends}. Give both in seconds")


@dataclass(frozen=True)
class Concordance:
    """One system's predictions, at the times of the references."""

    gold: list[np.ndarray]
    predicted: list[np.ndarray]
    missing: int
    missing_points: int

    @classmethod
    def of(cls, references: Mapping[str, Trace], hypotheses: Mapping[str, Trace]) -> "Concordance":
        """A reference that no prediction comes near counts against a prediction of 0."""
        missing, missing_points, predicted = count_missing(references, hypotheses), 0, []
        for key, gold in sorted(references.items()):
            found = hypotheses.get(key) or Trace(np.array([np.inf]), np.zeros(1))
            after = np.searchsorted(found.times, gold.times)
            distances = (
                np.abs(found.times[(after - side).clip(0, len(found.times) - 1)] - gold.times) for side in (0, 1)
            )
            is_near = np.minimum(*distances) <= max(gold.period, found.period) + 1e-6
            predicted.append(np.where(is_near, found.at(gold.times), 0))
            missing_points += int((~is_near).sum())
        return cls([references[key].values for key in sorted(references)], predicted, missing, missing_points)

    @property
    def value(self) -> float:
        return float(concordance(np.concatenate(self.gold), np.concatenate(self.predicted)))

    def by_recording(self) -> list[float]:
        return [float(concordance(*pair)) for pair in zip(self.gold, self.predicted, strict=True)]

    def moments(self) -> np.ndarray:
        """A row for each recording. A shift of both sides changes no CCC, and keeps the sums exact."""
        centre = np.concatenate(self.gold).mean()
        pairs = ((x - centre, y - centre) for x, y in zip(self.gold, self.predicted, strict=True))
        return np.array([(len(x), x.sum(), y.sum(), x @ x + y @ y, x @ y) for x, y in pairs])


def _interval(runs: Sequence[Concordance], units: Units) -> dict[str, Any]:
    def mean_of_runs(totals: np.ndarray) -> np.ndarray:
        return concordance_of_totals(totals.reshape(len(totals), len(runs), -1)).mean(1)

    resampling = intervals.resample(np.hstack([run.moments() for run in runs]), units)
    return intervals.as_summary(intervals.of_correlation(resampling, mean_of_runs), resampling, units)


def summarise(runs: Sequence[Concordance], units: Units = RECORDINGS) -> dict[str, Any]:
    """Of one run, or of the mean of several seeds' runs."""
    values = [run.value for run in runs]
    summary: dict[str, Any] = {"metric": "ccc", "value": float(np.mean(values))} | _interval(runs, units)
    summary |= {"per_recording_mean": float(np.mean([run.by_recording() for run in runs]))}
    summary |= {"recordings": len(runs[0].gold), "points": sum(map(len, runs[0].gold))}
    summary |= {name: max(getattr(run, name) for run in runs) for name in ("missing", "missing_points")}
    if len(runs) > 1:
        summary |= {"seeds": values, "sd": float(np.std(values, ddof=1)), "ci95_of_set": summary["ci95"]}
        summary["ci95"] = intervals.over_seeds(summary["ci95"], values, (-1, 1))
    return summary


def summary_lines(summary: dict[str, Any]) -> list[str]:
    layouts = (
        "CCC {value:.4f}; {interval}; mean by recording {per_recording_mean:.4f}",
        "Scored {points} points of {recordings} recordings; not in hyp: {missing} recordings, {missing_points} points.",
    )
    return [layout.format(**summary, interval=intervals.in_words(summary, 4)) for layout in layouts]
