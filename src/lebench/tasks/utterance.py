"""What a task gives whose answer is about a whole utterance."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from lebench.jobs.atomic import new_file, write_text
from lebench.scoring.groups import Groups
from lebench.scoring.plots import Plot
from lebench.tasks.task import Scored, Task

LABELS = "labels"  # among a set's references: the class that the model is to learn for each utterance


class UtteranceTask(Task, ABC):
    only_system = "pooling"
    table: ClassVar[str]  # the data directory's file of classes
    holds_out_speakers: ClassVar[bool] = False  # whether training must not hear the speakers of other sets

    def __init__(self, options: Any, last_set: Path) -> None:
        """`last_set` is the data directory of the last of --test-sets."""
        self.options = options
        self.last_set = last_set

    @abstractmethod
    def labels(self, data: Path) -> dict[str, str]: ...

    def sources(self, data: Path) -> dict[str, Path]:
        """The files from which an evaluation set's references are made."""
        return {self.table: data / self.table}

    def write_references(
        self, data: Path, digests: Mapping[str, str], recordings: Mapping[str, str], folder: Path
    ) -> None:
        """Write what an evaluation set needs besides its labels. `digests` are those of its utterances' samples."""

    def notes(self, data: Path) -> list[str]:
        """What a reader of this set's score should know."""
        return []

    @abstractmethod
    def score(self, data: Path, references: Path, decoding: Path, groups: Groups) -> Scored:
        """`references` is the folder of the set's references. The details go in the decoding."""


def save_plot(plot: Plot, stem: Path) -> list[Path]:
    svg, pdf = stem.with_suffix(".svg"), stem.with_suffix(".pdf")
    write_text(svg, plot.svg())
    with new_file(pdf) as scratch:
        scratch.write_bytes(plot.pdf())
    return [svg, pdf]
