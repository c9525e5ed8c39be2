"""Which utterances train a model, and which choose its settings."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from lebench.data.textfile import read_own, write_keyed
from lebench.errors import UserError
from lebench.experiments.held_out import shared_within
from lebench.experiments.sets import Set
from lebench.systems.pooling.folds import select_validation_part

SHARED_AUDIO = "the same audio is in an evaluation set"
# The lists of a model hold both roles, and two sets may use one id.
_TRAINING_MARK = "train:"


def unusable(of: Set) -> dict[str, str]:
    return dict.fromkeys(read_own(of.audio / "unusable"), "unusable audio")


def _without(labels: Mapping[str, str], keys: Collection[str]) -> dict[str, str]:
    return {key: label for key, label in labels.items() if key not in keys}


class Split(NamedTuple):
    """Labels by utterance."""

    training: dict[str, str]
    validation: dict[str, str]
    left_out: dict[str, str]  # why

    @classmethod
    def of_sets(
        cls, training: Mapping[str, str], left_out: dict[str, str], validation: Mapping[str, str], valid: Set
    ) -> "Split":
        return cls(_without(training, left_out), _without(validation, unusable(valid)), left_out)

    @classmethod
    def of_fold(cls, of: Set, labels: Mapping[str, str], groups: Mapping[str, str], scored: Collection[str]) -> "Split":
        """Both roles come from the other folds, and no audio has two roles."""
        left_out = dict.fromkeys(shared_within(of, scored), "the same audio is in the scored fold") | unusable(of)
        others = _without(labels, {*scored, *left_out})
        chosen = select_validation_part(others, groups) if others else set()
        left_out = dict.fromkeys(shared_within(of, chosen), "the same audio chooses the settings") | left_out
        training = _without(others, {*chosen, *left_out})
        return cls(training, {key: others[key] for key in chosen}, _without(left_out, scored))

    def counts(self) -> Counter[str]:
        return Counter({"used": len(self.training), **Counter(self.left_out.values())})

    def check(self, name: str, kind: str) -> None:
        """`kind` is what the labels are."""
        if len(set(self.training.values())) < 2:
            listed = "; ".join(f"{reason}: {count}" for reason, count in self.counts().items())
            raise UserError(f"{name} leaves fewer than two {kind} to learn from (utterances {listed})")
        if not self.validation:
            raise UserError(f"with {name}, no usable utterance is left to choose the settings")

    def write(self, folder: Path, of_training: Mapping[str, str], of_validation: Mapping[str, str]) -> None:
        """Each role's labels, and where its inputs are."""
        write_keyed(folder / "train", {_TRAINING_MARK + key: label for key, label in self.training.items()})
        write_keyed(folder / "train.scp", {_TRAINING_MARK + key: of_training[key] for key in self.training})
        write_keyed(folder / "valid", self.validation)
        write_keyed(folder / "valid.scp", {key: of_validation[key] for key in self.validation})
        write_keyed(folder / "left_out", self.left_out)
