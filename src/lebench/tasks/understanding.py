"""Spoken language understanding: the words, with a concept after each group of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lebench.data.textfile import read_keyed
from lebench.metrics.error_rates import ConceptErrorRate
from lebench.metrics.metric import StoredScore
from lebench.option_groups import option
from lebench.scoring.groups import Groups
from lebench.tasks.task import Scored, TextTask
from lebench.text import concepts
from lebench.text.normalise import Normaliser


@dataclass(frozen=True)
class UnderstandingOptions:
    labels: Literal["relax", "full"] = option("relax", "relax (concepts) or full (with their specifiers)")


class Understanding(TextTask):
    name = "slu"
    title = "understanding"
    metric = "concept_er"
    paper_table = 3
    option_group = UnderstandingOptions

    def __init__(self, options: UnderstandingOptions, normaliser: Normaliser, aligner: str) -> None:
        super().__init__(options, normaliser, aligner)
        self.label = f"slu-{options.labels}"
        self.column = "concepts" if options.labels == "relax" else "concepts_full"
        self.table = f"text.{self.column}"

    @classmethod
    def condition(cls, options: Mapping[str, Any], score: StoredScore) -> str:
        return "" if options["labels"] == "relax" else "full labels"

    def training_text(self, reference: str) -> str:
        return concepts.normalised(reference, self.normaliser.training_text)

    def score(self, data: Path, hypotheses: dict[str, str], folder: Path, weights: str) -> Scored:
        from lebench.scoring.concepts import score_concepts
        from lebench.scoring.details import write_alignments

        groups = Groups.of(data)
        errors = score_concepts(read_keyed(self.references(data)), hypotheses, self.normaliser, groups)
        details = write_alignments(errors.concepts, groups, folder / ConceptErrorRate.details)
        details += write_alignments(errors.values, groups, folder / "score_concept_values")
        return errors.summary() | {"labels": self.options.labels}, details
