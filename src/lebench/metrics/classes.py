"""Accuracy, unweighted average recall and macro F1. Each has the other two beside it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from lebench.errors import UserError
from lebench.metrics.details import Details, stored_plots
from lebench.metrics.metric import Metric, Reference, Statistics, StoredScore, Summary
from lebench.scoring.groups import Groups
from lebench.scoring.label_files import read_predictions, read_references, tidied
from lebench.scoring.twins import refuse_respelt
from lebench.text.normalise import Normaliser

if TYPE_CHECKING:
    from numpy import ndarray

    from lebench.scoring.intervals import Resampler

# Within a decoding.
REFERENCES = "references"
PREDICTIONS = "predictions"
CONFUSION = "confusion"


def _statistics(references: Mapping[str, str], systems: Sequence[Mapping[str, str]], groups: Groups) -> Statistics:
    from lebench.scoring import classes

    tables = [classes.statistics(references, predictions) for predictions in systems]
    return Statistics(tables, classes.units_of(references, groups))


class _OfClasses(Metric):
    higher_is_better = True
    bounds = (0, 100)
    is_percentage = True
    file_options = ("plot",)

    def score(
        self, references: Mapping[str, Any], hypotheses: Mapping[str, Any], normaliser: Normaliser, groups: Groups
    ) -> Summary:
        from lebench.scoring import classes

        references = tidied(references)
        if not references or not all(references.values()):
            raise UserError("expected references, each with a label")
        if unknown := hypotheses.keys() - references.keys():
            raise UserError(f"the utterance {min(unknown)} has no reference")
        given = tidied({key: label for key, label in hypotheses.items() if label is not None})
        refuse_respelt(references.values(), given.values(), "the hypotheses")
        return classes.summarise(self.name, references, given, groups)

    def score_file(self, reference: Reference, hypothesis: Path) -> tuple[Summary, list[str]]:
        from lebench.scoring import classes
        from lebench.scoring.utterance_plots import confusion_plot

        references = read_references(reference.path)
        predictions = read_predictions(hypothesis, references)
        refuse_respelt(references.values(), predictions.values(), hypothesis)
        if reference.plot:
            reference.write_plot(confusion_plot(classes.confusions(references, predictions)))
        summary = classes.summarise(self.name, references, predictions, Groups.of(reference.path.parent))
        return summary, classes.summary_lines(summary)

    def file_statistics(self, reference: Reference, hypotheses: Sequence[Path]) -> Statistics:
        references = read_references(reference.path)
        systems = [read_predictions(path, references) for path in hypotheses]
        for path, predictions in zip(hypotheses, systems, strict=True):
            refuse_respelt(references.values(), predictions.values(), path)
        return _statistics(references, systems, Groups.of(reference.path.parent))

    def stored_statistics(self, experiment: Path, label: str, score: StoredScore) -> Statistics:
        folder = experiment / f"decode_{label}"
        references = read_references(folder / REFERENCES)
        predictions = read_predictions(folder / PREDICTIONS, references)
        return _statistics(references, [predictions], Groups.stored_in(folder))

    def compute_totals(self, table: "ndarray") -> "ndarray":
        from lebench.scoring.classes import compute_totals

        return compute_totals(table)

    def get_resampler(self) -> "Resampler":
        from lebench.scoring.classes import resample_together

        return resample_together

    def of_totals(self, totals: "ndarray") -> "ndarray":
        from lebench.scoring.classes import OF_TOTALS

        return OF_TOTALS[self.name](totals)

    def page_details(self, experiment: Path, labels: Sequence[str]) -> dict[str, Details]:
        return stored_plots(experiment, labels, f"{CONFUSION}.svg", "Confusion matrix")


class Accuracy(_OfClasses):
    name = "accuracy"
    command = "accuracy"
    title = "Accuracy"
    other_figures: ClassVar = {"UAR": ("uar", "value"), "macro F1": ("macro_f1", "value")}


class UnweightedAverageRecall(_OfClasses):
    name = "uar"
    command = "uar"
    title = "UAR"


class MacroF1(_OfClasses):
    name = "macro_f1"
    command = "f1"
    title = "Macro F1"
