"""Stage 1: a set's data directory, checked, and its audio at 16 kHz."""

import logging
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lebench.data.clips import Clip, by_recording, clips_in, why_unusable
from lebench.data.datadir import table_names
from lebench.data.sources import AUDIO_VERSION, SAMPLE_RATE, anchored, identity, refuse_if_many
from lebench.data.store import Entry, Store, archives_of, plan_shards
from lebench.data.textfile import read_keyed, read_own, write_keyed
from lebench.data.validate import read_usable
from lebench.experiments.options import Options
from lebench.jobs import fingerprint
from lebench.jobs.launch import Launcher
from lebench.jobs.programs import require
from lebench.jobs.records import read_step_record
from lebench.jobs.steps import RECORD, Step

log = logging.getLogger(__name__)

_REQUIRED = ("wav.scp",)
_LEAST_CLIPS_A_SHARD = 500


def report_unusable(clips: dict[str, Clip], stored: dict[str, Entry], where: Path) -> dict[str, str]:
    """Why each utterance that is not in the store could not be read. Stops if there are many."""
    absent = {utterance: clip for utterance, clip in clips.items() if clip.key not in stored}
    if not absent:
        return {}
    refuse_if_many([*why_unusable([next(iter(absent.values()))]).values()] * len(absent), len(clips), where)
    faults = why_unusable(absent.values())
    return {utterance: faults[clip.key] for utterance, clip in absent.items()}


def clip_shards(clips: dict[str, Clip], stored: Container[str], least: int) -> list[list[Clip]]:
    """The clips still to do. A recording stays within one shard, so it is decoded once."""
    recordings = by_recording(clip for clip in clips.values() if clip.key not in stored)
    if any(group[0].source.startswith("sox ") for group in recordings):
        require("sox")
    shards = plan_shards(recordings, [len(group) for group in recordings], len(clips), least)
    return [[clip for group in shard for clip in group] for shard in shards]


@dataclass(frozen=True)
class Set:
    name: str
    data: Path
    dump: Path
    speed: float = 1.0  # other than 1: a perturbed copy, made from the stored audio

    @classmethod
    def named(cls, options: Options, name: str) -> "Set":
        return cls(name, options.folders.datadir / name, options.folders.dumpdir)

    @classmethod
    def all_named(cls, options: Options, names: Iterable[str]) -> list["Set"]:
        return [cls.named(options, name) for name in names]

    @property
    def view(self) -> Path:
        """The set's lists, which point into stores that all sets and runs share."""
        places = [str(self.data.resolve()), str(self.dump.resolve())]
        folder = self.dump / "sets" / f"{self.data.name}_{fingerprint.of_value(places)[:8]}"
        return folder if self.speed == 1 else folder / f"speed{self.speed}"

    def at_speed(self, speed: float) -> "Set":
        return replace(self, name=self.data.name if speed == 1 else f"{self.data.name} at speed {speed}", speed=speed)

    @property
    def audio(self) -> Path:
        return self.view / "audio"

    def audio_digest(self) -> str:
        return fingerprint.of_file(self.audio / "utt2digest")

    def check_step(self) -> Step:
        inputs = {name: fingerprint.of_file(self.data / name) for name in table_names(self.data)}
        return Step(f"Checking {self.data}", 1, self.view / "checked", inputs)

    @property
    def _audio_log(self) -> Path:
        return self.view / "log/audio.JOB.log"

    def audio_step(self) -> Step:
        action = f"Converting the audio of {self.name}"
        if self.speed != 1:
            return Step(action, 2, self.audio, {"audio": self.at_speed(1).audio_digest()}, logs=self._audio_log)
        inputs = {name: fingerprint.of_file(self.data / name) for name in ("wav.scp", "segments")}
        sources = anchored(read_keyed(self.data / "wav.scp"), self.data)
        inputs["audio_files"] = fingerprint.of_value([*map(identity, sources.values())])
        return Step(action, 1, self.audio, inputs | {"version": str(AUDIO_VERSION)}, logs=self._audio_log)

    def was_read_by_an_earlier_release(self) -> bool:
        record = self.audio / RECORD
        return record.exists() and read_step_record(record)["inputs"].get("version") != str(AUDIO_VERSION)

    def prepare(self, launcher: Launcher) -> None:
        def check(_: Path) -> None:
            read_usable(self.data, _REQUIRED)

        if not (self.data / "utt2spk").exists():
            write_keyed(self.data / "utt2spk", read_usable(self.data, _REQUIRED).utt2spk)
            log.info("%s had no utt2spk, and now has one", self.data)
        self.check_step().run(check)
        self.audio_step().run(partial(self.store_audio, launcher))

    def _clips(self) -> dict[str, Clip]:
        if self.speed == 1:
            return clips_in(self.data)
        sources, digests = (read_own(self.at_speed(1).audio / name) for name in ("wav.scp", "utt2digest"))
        return {key: Clip(f"{digest}@{self.speed}", sources[key], speed=self.speed) for key, digest in digests.items()}

    def store_audio(self, launcher: Launcher, scratch: Path) -> list[Path]:
        clips, store = self._clips(), Store(self.dump / "audio")
        with store.filling():
            shards = clip_shards(clips, store.entries(), _LEAST_CLIPS_A_SHARD)
            launcher.run(
                f"Audio of {self.name}",
                "lebench.data.clips:store_audio",
                shards,
                self._audio_log,
                store=str(store.folder),
            )
            stored = store.entries()
        faults = report_unusable(clips, stored, self.data)
        if faults:
            log.warning(
                f"{self.name}: {len(faults)} of {len(clips)} clips are unusable, listed in {self.audio / 'unusable'}. "
                "Training leaves them out; scoring counts them as errors"
            )
        entries = {utterance: stored[clip.key] for utterance, clip in clips.items() if utterance not in faults}
        write_keyed(scratch / "unusable", faults)
        write_keyed(scratch / "wav.scp", {key: entry.position for key, entry in entries.items()})
        write_keyed(scratch / "utt2dur", {key: entry.length / SAMPLE_RATE for key, entry in entries.items()})
        write_keyed(scratch / "utt2digest", {key: entry.digest for key, entry in entries.items()})
        return archives_of(entries.values())


def audio_fingerprints(*sets: Set) -> dict[str, str]:
    return {f"{each.name}/audio": each.audio_digest() for each in sets}
