"""What the systems that output text share: their task and their scoring."""

import logging
from abc import abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

from lebench.data.textfile import read_keyed, read_own
from lebench.experiments.experiment import Experiment
from lebench.experiments.options import Options, Text
from lebench.experiments.sets import Set
from lebench.experiments.targets import LearnsText
from lebench.experiments.training import EncoderTraining
from lebench.jobs import fingerprint
from lebench.scoring.groups import Groups
from lebench.tasks.registry import TASKS
from lebench.tasks.task import Scored, TextTask

log = logging.getLogger(__name__)


class Decoded(NamedTuple):
    """A folder whose `text` holds hypotheses for a set."""

    label: str
    of: Set
    folder: Path
    weights: str = "0_0.0"  # of the language model, and the insertion penalty
    facts: dict[str, Any] | None = None


def text_task(options: Options, name: str) -> TextTask:
    task = TASKS[name]
    assert issubclass(task, TextTask)
    return task(options.of(task.option_group), options.of(Text).normaliser(), options.recipe.aligner)


class Transcribing(Experiment, LearnsText):
    def __init__(self, options: Options, adaptation: EncoderTraining | None) -> None:
        super().__init__(options, adaptation)
        self.task = text_task(options, options.model.task)
        self.normaliser = self.task.normaliser
        self.label = self.task.label

    @abstractmethod
    def hypotheses(self) -> list[Decoded]:
        """Stage 6, before scoring."""

    def reference_tables(self) -> list[str]:
        return [self.task.table]

    def check_references(self) -> None:
        for each in self.evaluation:
            self.task.check(each.data)

    def score(self) -> Scored:
        scores, outputs = {}, []
        for label, of, folder, weights, facts in self.hypotheses():
            hypotheses = read_own(folder / "text")
            if not any(hypotheses.values()):
                log.warning("The model gave no word at all for %s: it needs more speech or more epochs", label)
            summary, details = self.task.score(of.data, hypotheses, folder, weights)
            digest = fingerprint.of_value(read_keyed(self.task.references(of.data)))
            scores[label] = summary | {"set": of.name, "references": digest} | (facts or {})
            outputs += [*details, Groups.of(of.data).store_in(folder)]
        return scores, outputs
