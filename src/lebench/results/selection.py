"""Dev, or the inner folds of a cross-validation, choose each encoder's best run. Only it shows its other scores."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from lebench.results.figures import BASELINE, Column, Figure
from lebench.results.naming import in_natural_order
from lebench.results.record import VALIDATION_ERROR_CURVE

INNER_FOLDS = "inner folds"


class Run(NamedTuple):
    """The scores of one front end and one setting."""

    dev: Figure | None  # the score by which it competes with the encoder's other runs
    others: dict[str, Figure]  # by set

    @property
    def any(self) -> Figure:
        return self.dev or next(iter(self.others.values()))

    @property
    def setting(self) -> tuple[str, ...]:
        """Its layer, where it has an encoder, and then what else was tuned."""
        has_layers = self.any.encoder != BASELINE and self.any.is_trained
        return f"layer {self.any.layer}" if has_layers else "", *self.any.tuned


def row_order(figure: Figure) -> tuple:
    """The baseline comes first. Systems that lebench did not train follow ours, and published ones come last."""
    return figure.is_published, not figure.is_trained, figure.encoder != BASELINE, in_natural_order(figure.contender)


def setting_order(run: Run) -> list:
    """Numbers go by their values, and the last layer comes after the others."""

    def value(word: str) -> tuple[float, str]:
        try:
            return float(word.rpartition("=")[2].removeprefix("layer ")), ""
        except ValueError:
            return float("inf"), word

    return [value(word) for word in run.setting]


def by_sub_task(measured: Sequence[Figure]) -> dict[Column, list[Figure]]:
    sub_tasks = defaultdict(list)
    for figure in measured:
        sub_tasks[figure.column.sub_task].append(figure)
    return dict(sorted(sub_tasks.items()))


def _score_inner_folds(figure: Figure) -> Figure | None:
    """Return a cross-validated figure's mean score on the utterances that chose each fold's rate and epoch."""
    curves = [run.result.get("curves", {}).get(VALIDATION_ERROR_CURVE) for run in figure.runs]
    if not figure.runs[0].result["options"].get("folds") or not all(curves):
        return None
    seeds = tuple(100 - fmean(map(min, folds.values())) for folds in curves if folds)
    column = figure.column._replace(split=INNER_FOLDS)
    return replace(figure, column=column, value=fmean(seeds), seeds=seeds, ci95=None, standing=None)


def _build_run(by_set: dict[str, Figure]) -> Run:
    """A system that lebench did not train has no validation set, so its dev set selects it, if it was scored."""
    candidates = [name for name, figure in by_set.items() if figure.chose_settings and name != "test"]
    first = next(iter(by_set.values()))
    if "dev" in candidates or ("dev" in by_set and not first.is_trained):
        candidates = ["dev"]
    return Run(by_set.pop(candidates[0]) if candidates else _score_inner_folds(first), by_set)


def runs_of(figures: Sequence[Figure]) -> list[Run]:
    """Those of one sub-task, in the order of their names."""
    by_name: dict[tuple, dict[str, Figure]] = defaultdict(dict)
    cells = Counter((figure.front_end, figure.column.split) for figure in figures)
    on_several_bases = {front_end for (front_end, _), count in cells.items() if count > 1}
    for figure in figures:
        experiments = figure.experiments if figure.front_end in on_several_bases else ()
        by_name[replace(figure, alias="").front_end, experiments][figure.column.split] = figure
    runs = map(_build_run, by_name.values())
    return sorted(runs, key=lambda run: (row_order(run.any), setting_order(run)))


def rivals_among(runs: Sequence[Run]) -> list[list[Run]]:
    """Dev can choose only among runs that it has scored on the same references.

    Runs that differ only by their tags are other systems, unless they are part of a sweep.
    """
    settings = defaultdict(set)
    for run in runs:
        settings[run.any.family].add(run.setting)
    groups = defaultdict(list)
    for number, run in enumerate(runs):
        name = run.any.family if len(settings[run.any.family]) > 1 else run.any.contender
        groups[(name, run.dev.column.split, run.dev.basis) if run.dev else number].append(run)
    return list(groups.values())


def best_of(rivals: list[Run]) -> Run:
    choose = max if rivals[0].any.metric.higher_is_better else min
    return choose(rivals, key=lambda run: run.any.value)


def find_unselected(measured: Sequence[Figure]) -> set[Figure]:
    """Return the scores of an encoder's runs among which only the scored set itself could choose."""
    unselected: set[Figure] = set()
    for figures in by_sub_task(measured).values():
        finalists = defaultdict(list)
        for run in map(best_of, rivals_among(runs_of(figures))):
            for figure in run.others.values():
                finalists[figure.column, figure.basis, figure.family].append(figure)
        for group in finalists.values():
            if len({(figure.layer, figure.tuned) for figure in group}) > 1:
                unselected.update(group)
    return unselected


def passed_over(measured: Sequence[Figure]) -> set[Figure]:
    """The scores that a report hides: those on other sets than dev, of the runs that dev did not choose."""
    hidden: set[Figure] = set()
    for figures in by_sub_task(measured).values():
        for rivals in rivals_among(runs_of(figures)):
            best = best_of(rivals)
            hidden.update(figure for run in rivals if run is not best for figure in run.others.values())
    return hidden
