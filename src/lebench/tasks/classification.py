"""Classification: one label an utterance, such as its intent or its accent."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Le

from lebench.data.datadir import LABEL_TABLE
from lebench.data.textfile import read_own, write_keyed
from lebench.errors import UserError
from lebench.jobs import fingerprint
from lebench.jobs.atomic import write_text
from lebench.metrics.classes import CONFUSION, PREDICTIONS, REFERENCES
from lebench.metrics.metric import StoredScore
from lebench.option_groups import option
from lebench.scoring.groups import Groups
from lebench.scoring.label_files import read_predictions, read_references
from lebench.tasks.task import Scored
from lebench.tasks.utterance import LABELS, UtteranceTask, save_plot
from lebench.typed import Count


@dataclass(frozen=True)
class ClassifyOptions:
    folds: Annotated[Count, Le(200)] = option(0, "cross-validate on --train-set alone, in so many groups of speakers")

    def __post_init__(self) -> None:
        if self.folds == 1:
            raise UserError("--folds takes a number from 2 up, or 0 for no cross-validation")


class Classification(UtteranceTask):
    name = "classify"
    title = "classification"
    metric = "accuracy"
    option_group = ClassifyOptions
    table = LABEL_TABLE
    without_held_sets = "If the corpus has only a training set, pass --folds 5"

    @classmethod
    def folds(cls, options: ClassifyOptions) -> int:
        return options.folds

    @classmethod
    def condition(cls, options: Mapping[str, Any], score: StoredScore) -> str:
        return f"{options['folds']}-fold cross-validation on" if options["folds"] else ""

    def labels(self, data: Path) -> dict[str, str]:
        if not (data / self.table).is_file():
            raise UserError(f"{data} has no {self.table}: give the corpus a column named label")
        return read_references(data / self.table)

    def score(self, data: Path, references: Path, decoding: Path, groups: Groups) -> Scored:
        from lebench.scoring import classes
        from lebench.scoring.utterance_plots import confusion_plot

        labels = read_own(references / LABELS)
        predictions = read_predictions(decoding / PREDICTIONS, labels)
        counts = classes.confusions(labels, predictions)
        matrix = decoding / f"{CONFUSION}.csv"
        write_keyed(decoding / REFERENCES, labels)
        write_text(matrix, classes.confusion_csv(counts, classes.classes_of(labels, predictions)))
        plots = save_plot(confusion_plot(counts), decoding / CONFUSION)
        summary = classes.summarise(self.metric, labels, predictions, groups)
        return summary | {"references": fingerprint.of_value(labels)}, [decoding / REFERENCES, matrix, *plots]
