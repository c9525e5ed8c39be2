"""Concept error rate, and concept-value error rate with the supporting words as the value."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lebench.scoring.alignment import align
from lebench.scoring.groups import NO_GROUPS, Groups
from lebench.scoring.intervals import in_words
from lebench.scoring.wer import WordErrors, count_missing, refuse_long
from lebench.text.concepts import NULL, chunks, has_concept_first, in_our_notation
from lebench.text.normalise import Normaliser

VALUE_IS = "the supporting words"


class ConceptErrors(NamedTuple):
    concepts: WordErrors
    values: WordErrors

    def summary(self) -> dict[str, Any]:
        values = self.values.error_summary("concept_value_er") | {"value_is": VALUE_IS}
        return self.concepts.error_summary("concept_er") | {"concept_value": values, "per_concept": self.per_concept()}

    def per_concept(self) -> dict[str, dict[str, Any]]:
        """How often each concept was expected, found, deleted, inserted, and taken for each other one."""
        table: dict[str, dict[str, Any]] = {}
        for operation, expected, found in (step for each in self.concepts.alignments.values() for step in each.steps()):
            row = table.setdefault(
                str(expected or found), dict.fromkeys(("expected", "correct", "deleted", "inserted"), 0)
            )
            row["expected"] += operation != "I"
            if operation == "S":
                row.setdefault("taken_for", Counter())[found] += 1
            else:
                row[{"C": "correct", "D": "deleted", "I": "inserted"}[operation]] += 1
        return dict(sorted(table.items()))

    def lines(self) -> Iterator[str]:
        for name, errors in (
            ("Concept errors", self.concepts),
            (f"Concept-value errors, the value being {VALUE_IS}", self.values),
        ):
            rate = errors.kaldi_lines()[0].removeprefix("%WER ")
            yield f"{name}: {rate}; {in_words(errors.interval)}"
        yield self.concepts.kaldi_lines()[2]


def score_concepts(
    references: Mapping[str, str], hypotheses: Mapping[str, str], normaliser: Normaliser, groups: Groups = NO_GROUPS
) -> ConceptErrors:
    """Anything in angle brackets but `<null>` is a concept, whether or not a reference has it."""
    missing = count_missing(references, hypotheses)
    hypotheses = in_our_notation(hypotheses, otherwise=has_concept_first(references.values()))
    references = in_our_notation(references)
    concepts, values = {}, {}
    for key in sorted(references):
        sides = [chunks(line, normaliser.training_text) for line in (references[key], hypotheses.get(key, ""))]
        refuse_long(key, *sides)
        sides = [[(concept[1:-1], words) for concept, words in side if concept not in ("", NULL)] for side in sides]
        concepts[key] = align(*([concept for concept, _ in side] for side in sides))
        values[key] = align(*(["=".join(pair).replace(" ", "_") for pair in side] for side in sides))
    return ConceptErrors(
        *(WordErrors(each, missing, "unit costs", normaliser.id, groups) for each in (concepts, values))
    )
