"""Stage 2 of the pooling system: each set's labels, with its folds or its trials."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from lebench.data.datadir import TRIALS, UNNAMED_TABLE
from lebench.data.textfile import read_keyed, read_own, write_keyed
from lebench.errors import UserError
from lebench.experiments.held_out import (
    find_recordings,
    may_share_recordings,
    read_known_speakers,
    read_unnamed_utterances,
)
from lebench.experiments.sets import Set
from lebench.jobs import fingerprint
from lebench.jobs.steps import Plan, Step
from lebench.scoring.twins import refuse_twins
from lebench.systems.pooling.folds import assign_folds, group_utterances
from lebench.tasks.utterance import LABELS, UtteranceTask

log = logging.getLogger(__name__)

FOLDS = "utt2fold"
GROUPS = "utt2group"  # written only if recordings connect some speakers
_MOST_CLASSES_SHOWN = 10
_MIN_GROUPS = 3  # one to train on, one to choose the settings and one to score


def _log_classes(of: Set, labels: dict[str, str]) -> None:
    counts = Counter(labels.values())
    listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(_MOST_CLASSES_SHOWN))
    log.info("%s has %d classes: %s%s", of.name, len(counts), listed, ", ..." * (len(counts) > _MOST_CLASSES_SHOWN))


@dataclass(frozen=True)
class References:
    task: UtteranceTask
    folds: int  # 0 without cross-validation
    sets: list[Set]
    held_sets: list[Set]

    def _separates_recordings(self, of: Set) -> bool:
        return bool(self.folds) or (self.task.holds_out_speakers and of in self.held_sets)

    def step(self, of: Set) -> Step:
        sources = self.task.sources(of.data) if of in self.held_sets else {}
        sources |= {name: of.data / name for name in (self.task.table, "utt2spk")}
        sources |= {path.name: path for path in of.data.glob(UNNAMED_TABLE)}
        if self._separates_recordings(of) and may_share_recordings(of):
            sources |= {name: of.data / name for name in ("wav.scp", "segments")}
        inputs = {name: fingerprint.of_file(path) for name, path in sources.items()}
        inputs |= {"audio": of.audio_digest(), "folds": str(self.folds)}
        folder = of.view / f"{self.task.name}_{fingerprint.of_value(inputs)[:8]}"
        return Step(f"Reading the labels of {of.name}", 2, folder, inputs)

    def _check_speakers(self) -> None:
        """One person who passed for two could be heard in training, and would make target trials nontarget."""
        for each in self.sets:
            if keys := read_unnamed_utterances(each):
                raise UserError(
                    f"{each.data}: {len(keys)} of its utterances, such as {keys[0]}, have no speaker, and "
                    f"{'cross-validation' if self.folds else self.task.title} needs them all. "
                    f"Fill them in, or remove them. {UNNAMED_TABLE} marks them with 1"
                )
        refuse_twins({str(each.data): read_known_speakers(each).values() for each in self.sets}, "speaker")

    def check(self) -> None:
        """Refuse names that would make a score wrong. They are compared across all the sets of the run."""
        if self.folds or self.task.holds_out_speakers:
            self._check_speakers()
        if not self.task.holds_out_speakers:
            labelled = [each.data for each in self.sets if (each.data / self.task.table).exists()]
            refuse_twins({str(data): self.task.labels(data).values() for data in labelled}, "class")

    def plan(self, sets: Iterable[Set]) -> Plan:
        check_once = cache(self.check)

        def make(of: Set, scratch: Path) -> None:
            check_once()
            self._write(of, scratch)

        for each in sets:
            step = self.step(each)
            yield step, partial(step.run, partial(make, each))

    def _write(self, of: Set, scratch: Path) -> None:
        write_keyed(scratch / LABELS, labels := self.task.labels(of.data))
        if not self.task.holds_out_speakers:
            _log_classes(of, labels)
        if self._separates_recordings(of):
            recordings = find_recordings(of)
            self.task.write_references(of.data, read_own(of.audio / "utt2digest"), recordings, scratch)
            if self.folds:
                self._write_folds(of, labels, recordings, scratch)

    def _write_folds(self, of: Set, labels: dict[str, str], recordings: dict[str, str], directory: Path) -> None:
        speakers = read_keyed(of.data / "utt2spk")
        groups = group_utterances(speakers, recordings)
        if groups != speakers:
            write_keyed(directory / GROUPS, groups)
        group_count, min_count = len(set(groups.values())), max(_MIN_GROUPS, self.folds)
        if group_count < min_count:
            kind = "speakers" if groups == speakers else "groups of speakers that share no recording"
            raise UserError(f"{of.data} has {group_count} {kind}, and {self.folds} folds need {min_count}")
        write_keyed(directory / FOLDS, assign_folds(labels, groups, self.folds))

    def folder(self, of: Set) -> Path:
        return self.step(of).folder

    def digest(self, of: Set) -> str:
        folder = self.folder(of)
        paths = [folder / LABELS, folder / TRIALS, folder / FOLDS, *folder.glob(GROUPS)]
        return fingerprint.of_value([*map(fingerprint.of_file, paths)])

    def read_groups(self, of: Set) -> dict[str, str]:
        """Map each utterance to the unit that cross-validation never splits."""
        path = self.folder(of) / GROUPS
        return read_own(path) if path.exists() else read_keyed(of.data / "utt2spk")

    def labels(self, of: Set) -> dict[str, str]:
        return read_own(self.folder(of) / LABELS)

    def in_fold(self, of: Set, number: int) -> set[str]:
        return {key for key, fold in read_own(self.folder(of) / FOLDS).items() if int(fold) == number}
