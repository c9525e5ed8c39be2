"""What a training job is given: for each model, the lists of its training and validation utterances."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from lebench.data.datadir import TRIALS
from lebench.data.textfile import read_own
from lebench.experiments.held_out import SHARED_SPEAKER, find_utterances_of_shared_speakers
from lebench.experiments.sets import Set
from lebench.jobs import fingerprint
from lebench.scoring.trials import require_a_repeated_speaker
from lebench.systems.pooling.config import lists_folder
from lebench.systems.pooling.references import References
from lebench.systems.pooling.splits import SHARED_AUDIO, Split, unusable

type Positions = Callable[[Set], dict[str, str]]  # where the input of each usable utterance of a set is


@dataclass(frozen=True)
class Lists:
    references: References
    train: Set
    valid: Set  # in cross-validation, the training set itself
    held_out: Callable[[], Path]  # lists the training audio that an evaluation set has; folds need no such list

    def _left_out(self) -> dict[str, str]:
        """Of the training set, and why."""
        reasons = dict.fromkeys(read_own(self.held_out()), SHARED_AUDIO)
        if self.references.task.holds_out_speakers:
            shared = find_utterances_of_shared_speakers(self.train, self.references.held_sets)
            reasons |= dict.fromkeys(shared, SHARED_SPEAKER)
        return reasons | unusable(self.train)

    def fingerprints(self) -> dict[str, str]:
        """Of all that decides the lists."""
        inputs: dict[str, str] = {}
        for role, each in {"train": self.train, **({} if self.references.folds else {"valid": self.valid})}.items():
            inputs |= {f"{role}_audio": each.audio_digest(), f"{role}_labels": self.references.digest(each)}
        if self.references.folds:
            # These decide which speakers validate within a fold, and which segments overlap.
            tables = [fingerprint.of_file(self.train.data / name) for name in ("utt2spk", "segments")]
            return inputs | {"folds": fingerprint.of_value(tables)}
        return inputs | {"held_out": fingerprint.of_value(sorted(self._left_out()))}

    def _checked_split(self, number: int) -> Split:
        labels = self.references.labels(self.train)
        if self.references.folds:
            name = f"fold {number} of {self.train.name}"
            groups = self.references.read_groups(self.train)
            split = Split.of_fold(self.train, labels, groups, self.references.in_fold(self.train, number))
        else:
            name = str(self.train.data)
            split = Split.of_sets(labels, self._left_out(), self.references.labels(self.valid), self.valid)
        learns_speakers = self.references.task.holds_out_speakers
        split.check(name, "speakers" if learns_speakers else "classes")
        if learns_speakers:
            require_a_repeated_speaker(split.training, name)
        return split

    def write(self, experiment: Path, model_numbers: Iterable[int], positions: Positions) -> Counter[str]:
        """Returns how many utterances train the models, and how many are left out for each reason."""
        counts: Counter[str] = Counter()
        of_training = positions(self.train)
        of_validation = of_training if self.references.folds else positions(self.valid)
        for number in model_numbers:
            split, folder = self._checked_split(number), lists_folder(experiment, number)
            split.write(folder, of_training, of_validation)
            counts += split.counts()
            if not self.references.folds and (trials := self.references.folder(self.valid) / TRIALS).exists():
                shutil.copyfile(trials, folder / TRIALS)
        return counts
