"""What a metric gives.

An entry imports its scorer when it is used: numpy would double the time of a run that has nothing to do.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from lebench.errors import UserError
from lebench.jobs.atomic import write_text
from lebench.metrics.details import Details
from lebench.scoring.groups import Groups, Units
from lebench.scoring.plots import Plot
from lebench.text.normalise import Normaliser

if TYPE_CHECKING:
    from numpy import ndarray

    from lebench.scoring.files import Pair
    from lebench.scoring.intervals import Resampler

type Summary = dict[str, Any]  # `metric`, `value`, `ci95`, `missing`, and the metric's own figures
type StoredScore = Mapping[str, Any]  # a summary in `result.json`, with its `set`


class Statistics(NamedTuple):
    tables: list["ndarray"]  # each has a row for each utterance, or for each of the units
    units: Units


@dataclass(frozen=True)
class Reference:
    """A file of references, and the command's options for reading it."""

    path: Path
    normaliser: Normaliser
    lines: bool = False
    ids: bool = False
    dimension: str | None = None
    plot: Path | None = None

    def __post_init__(self) -> None:
        if self.plot and self.plot.suffix.lower() != ".svg":
            raise UserError("--plot takes a file whose name ends in .svg")

    def write_plot(self, plot: Plot) -> None:
        assert self.plot
        write_text(self.plot, plot.svg())

    def beside(self, hypothesis: Path) -> "Pair":
        """The texts of both files, by id."""
        from lebench.scoring.files import naming, read_pair
        from lebench.scoring.wer import count_missing

        pair = read_pair(self.path, hypothesis, self.lines, self.ids)
        with naming(self.path, hypothesis):
            count_missing(pair.references, pair.hypotheses)
        return pair


class Metric(ABC):
    name: ClassVar[str]  # in results
    command: ClassVar[str]  # as in `lebench score COMMAND`
    title: ClassVar[str]
    higher_is_better: ClassVar[bool] = False
    bounds: ClassVar[tuple[float, float]] = (0, math.inf)
    is_percentage: ClassVar[bool] = False
    digits: ClassVar[int] = 2
    file_options: ClassVar[tuple[str, ...]] = ()  # those of a `Reference` that it reads
    other_figures: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # by heading, their keys within a summary that has them
    counts: ClassVar[str | None] = None  # what it aligns, if it is an error rate
    comes_in_rows: ClassVar[bool] = False  # whether a set has many scores, whose mean is the headline

    @property
    def direction(self) -> str:
        return "higher is better" if self.higher_is_better else "lower is better"

    @property
    def arrow(self) -> str:
        return "↑" if self.higher_is_better else "↓"

    @property
    def axis_label(self) -> str:
        return f"{self.title} (%)" if self.is_percentage else self.title

    def number(self, value: float) -> str:
        return f"{value:.{self.digits}f}"

    def interval(self, ends: Sequence[float] | None) -> str:
        dash = " to " if self.bounds[0] < 0 else "-"
        return dash.join(map(self.number, ends)) if ends else "none"

    @abstractmethod
    def score(
        self, references: Mapping[str, Any], hypotheses: Mapping[str, Any], normaliser: Normaliser, groups: Groups
    ) -> Summary:
        """Of values by id."""

    @abstractmethod
    def score_file(self, reference: Reference, hypothesis: Path) -> tuple[Summary, list[str]]:
        """The score as data, and as lines to print."""

    @abstractmethod
    def file_statistics(self, reference: Reference, hypotheses: Sequence[Path]) -> Statistics:
        """A table for each file."""

    @abstractmethod
    def stored_statistics(self, experiment: Path, label: str, score: StoredScore) -> Statistics:
        """From the files of stage 6, a table for each seed that the score holds."""

    def compute_totals(self, table: "ndarray") -> "ndarray":
        return table.sum(0)

    def get_resampler(self) -> "Resampler":
        """Return the function that computes the totals of such tables' resamples."""
        from lebench.scoring.intervals import resample_together

        return resample_together

    @abstractmethod
    def of_totals(self, totals: "ndarray") -> "ndarray":
        """The score, from the totals of such a table, along the last axis."""

    @abstractmethod
    def page_details(self, experiment: Path, labels: Sequence[str]) -> dict[str, Details]:
        """What the report's page shows, by view. A result that was copied without its folder has nothing."""

    def view_of(self, label: str, score: StoredScore) -> str:
        """The key of `page_details` under which a score is found."""
        return label
