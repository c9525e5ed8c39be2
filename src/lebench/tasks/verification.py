"""Speaker verification: whether two utterances have one speaker."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lebench.data.datadir import TRIALS, DataDir, remove_speaker_prefix
from lebench.data.textfile import read_keyed
from lebench.errors import UserError
from lebench.jobs import fingerprint
from lebench.jobs.atomic import write_text
from lebench.metrics.eer import DET_CURVE, SCORES, read_detection
from lebench.metrics.metric import StoredScore
from lebench.option_groups import option
from lebench.scoring.groups import Groups
from lebench.scoring.trials import (
    as_kaldi_text,
    make_trials,
    read_trials,
    require_a_repeated_speaker,
    require_both_kinds,
)
from lebench.tasks.task import Scored
from lebench.tasks.utterance import UtteranceTask, save_plot

log = logging.getLogger(__name__)

_MOST_PARTS_OF_A_PATH = 4  # VoxCeleb's have three: the speaker, the video and the clip


@dataclass(frozen=True)
class VerifyOptions:
    trials: str = option("", "trials of the last of --test-sets, instead of its data directory's", is_path=True)


def _other_names(data: DataDir) -> Iterator[tuple[str, str]]:
    """An importer puts the speaker before an id, and VoxCeleb's trials give the end of a file's path."""
    for key, speaker in data.utt2spk.items():
        yield remove_speaker_prefix(key, speaker), key
    for key, source in data.tables["wav.scp"].items() if "segments" not in data.tables else ():
        parts = source.split("/")
        yield from (("/".join(parts[-count:]), key) for count in range(1, _MOST_PARTS_OF_A_PATH + 1))
        yield source, key


def _identifier(folder: Path) -> Callable[[str], str]:
    data = DataDir.read(folder)
    meanings = defaultdict(set)
    for name, key in _other_names(data):
        meanings[name].add(key)

    def identify(name: str) -> str:
        if name in data.utt2spk:
            return name
        kaldis_id = os.path.splitext(name)[0].replace("/", "-")  # as its VoxCeleb recipe names a clip
        keys = meanings.get(name) or ({kaldis_id} if "/" in name and kaldis_id in data.utt2spk else set())
        if len(keys) != 1:
            raise UserError(f"{name} names {'several utterances' if keys else 'no utterance'} of {folder}")
        return next(iter(keys))

    return identify


class Verification(UtteranceTask):
    name = "verify"
    title = "speaker verification"
    metric = "eer"
    option_group = VerifyOptions
    table = "utt2spk"
    holds_out_speakers = True

    @classmethod
    def condition(cls, options: Mapping[str, Any], score: StoredScore) -> str:
        return f"trials {Path(score['trials']).name} of" if score.get("trials") else ""

    def labels(self, data: Path) -> dict[str, str]:
        return read_keyed(data / self.table)

    def _chosen_trials(self, data: Path) -> str:
        """The file of --trials, if it is for this set."""
        return os.path.abspath(self.options.trials) if self.options.trials and data == self.last_set else ""

    def _trials_file(self, data: Path) -> Path:
        return Path(self._chosen_trials(data) or data / TRIALS)

    def sources(self, data: Path) -> dict[str, Path]:
        return super().sources(data) | {TRIALS: self._trials_file(data), "wav.scp": data / "wav.scp"}

    def write_references(
        self, data: Path, digests: Mapping[str, str], recordings: Mapping[str, str], folder: Path
    ) -> None:
        speakers = self.labels(data)
        if (given := self._trials_file(data)).exists():
            trials = sorted(read_trials(given, _identifier(data)))
            if all(each.is_target != (speakers[each.enrolment] == speakers[each.test]) for each in trials):
                raise UserError(f"{given}: every answer is the opposite of utt2spk's. 1 stands for a target trial")
        else:
            require_a_repeated_speaker(speakers, data)
            # A clip against a copy of itself would be a trial that no system can fail.
            made = make_trials(speakers, recordings)
            trials = [each for each in made if len({digests.get(key, key) for key in each.pair}) == 2]
            require_both_kinds(trials, f"{data} has no file {TRIALS}, so they are made from pairs of its recordings")
            log.info("%s has no file %s: made %d from its speakers", data, TRIALS, len(trials))
        write_text(folder / TRIALS, as_kaldi_text(trials))

    def notes(self, data: Path) -> list[str]:
        if chosen := self._chosen_trials(data):
            return [f"The trials of {data.name} are those of {os.path.basename(chosen)}."]
        is_given = self._trials_file(data).exists()
        return [] if is_given else [f"The trials of {data.name} were made from its speakers."]

    def score(self, data: Path, references: Path, decoding: Path, groups: Groups) -> Scored:
        from lebench.scoring.utterance_plots import det_plot

        write_text(decoding / TRIALS, (references / TRIALS).read_text(encoding="utf-8"))
        detection = read_detection(decoding / TRIALS, decoding / SCORES, groups)
        plots = save_plot(det_plot(detection.curve), decoding / DET_CURVE)
        facts = {"references": fingerprint.of_file(references / TRIALS), "trials": self._chosen_trials(data)}
        return detection.summary() | facts, [decoding / TRIALS, *plots]
