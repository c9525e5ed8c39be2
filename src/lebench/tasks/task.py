"""What a task gives. An entry imports its scorer when it is used, as a metric does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from lebench.errors import UserError
from lebench.metrics.metric import StoredScore, Summary
from lebench.option_groups import NoOptions
from lebench.text.normalise import Normaliser

type Scored = tuple[Summary, list[Path]]  # and the files of its details


class Task:
    name: ClassVar[str]  # what follows --task
    title: ClassVar[str]
    metric: ClassVar[str]
    paper_table: ClassVar[int] = 0  # if the paper has this task
    option_group: ClassVar[type] = NoOptions
    only_system: ClassVar[str | None] = None  # it takes the place of --system's default
    without_held_sets: ClassVar[str] = ""  # what to do with a corpus that has only a training set

    @classmethod
    def folds(cls, options: Any) -> int:
        """Of the cross-validation that its own options ask for, if they do."""
        return 0

    @classmethod
    def condition(cls, options: Mapping[str, Any], score: StoredScore) -> str:
        """What tells a score's column from the others of its table."""
        return ""


class TextTask(Task, ABC):
    """One whose targets are a line of text for each utterance."""

    label: str  # starts the experiment's name
    table: str  # the data directory's file of references
    column: str  # the column of a user's table that fills that file

    def __init__(self, options: Any, normaliser: Normaliser, aligner: str) -> None:
        self.options = options
        self.normaliser = normaliser
        self.aligner = aligner

    def text_id(self, version: int) -> str:
        """Names the folder of the training text, under that version of the profile."""
        return f"{self.table}_{self.normaliser.id_at(version)}"

    def references(self, data: Path) -> Path:
        if not (data / self.table).is_file():
            raise UserError(f"{data} has no {self.table}: give the corpus a column named {self.column}")
        return data / self.table

    def check(self, data: Path) -> None:
        """Refuse an evaluation set that cannot be scored: now, and not after training."""
        self.references(data)

    @abstractmethod
    def training_text(self, reference: str) -> str: ...

    @abstractmethod
    def score(self, data: Path, hypotheses: dict[str, str], folder: Path, weights: str) -> Scored:
        """The details go in the folder."""
