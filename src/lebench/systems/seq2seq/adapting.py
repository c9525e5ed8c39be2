"""The step `adapt`: a training of its own, whose product is an encoder."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lebench.data.datadir import DataDir
from lebench.data.textfile import read_own, write_keyed
from lebench.experiments.held_out import SHARED_SPEAKER, find_utterances_of_shared_speakers
from lebench.experiments.options import Options
from lebench.experiments.pieces import pieces_plan
from lebench.experiments.sets import Set
from lebench.experiments.training import EncoderTraining, IgnoredKeys
from lebench.experiments.transcribing import text_task
from lebench.frontend.registry import SHORT_NAMES, with_quantiser
from lebench.frontend.spec import Frontend
from lebench.jobs import fingerprint
from lebench.jobs.steps import Plan, Step
from lebench.systems.seq2seq import files
from lebench.systems.seq2seq.espnet_training import EspnetTraining
from lebench.tasks.registry import TASKS
from lebench.tasks.task import TextTask
from lebench.tasks.utterance import UtteranceTask


class Adaptation(EspnetTraining, EncoderTraining):
    """All runs that adapt on the same set share it, unless verification leaves out some of the set's speakers."""

    system = "finetune"
    job = "lebench.systems.seq2seq.adaptation:adapt"
    weights_file = f"{files.ADAPTED}/model.safetensors"
    model_files = (*EspnetTraining.model_files, weights_file)

    def __init__(self, options: Options) -> None:
        self.regime = options.encoder.adapt
        self.given_sets = Set.all_named(options, options.adaptation_sets)
        # A task without text has whole recordings, which are too long for an encoder.
        self.needs_pieces = self.regime == "ssl" and not issubclass(TASKS[options.model.task], TextTask)
        suffix = "_pieces" if self.needs_pieces else ""
        super().__init__(options, *(name + suffix for name in options.adaptation_sets))
        self.task = text_task(options, "asr")
        self.config_name = f"adapt_{options.model.preset}_{self.regime}"
        self.variant = options.encoder.adapt_config
        self.config = self.preset_with_variant()

    def find_ignored_keys(self) -> Iterator[IgnoredKeys]:
        yield ["search"], "an adaptation decodes nothing"
        yield from super().find_ignored_keys()

    def get_preset_names(self) -> list[str]:
        """Add the file with one encoder's own settings, such as adapt_paper_ssl.xlsr-53.yaml, if there is one."""
        encoder = self.options.encoder.ssl
        short_names = [name for name, hub_id in SHORT_NAMES.items() if encoder.lower() in (name, hub_id.lower())]
        names = [f"{self.config_name}.{short_name}" for short_name in short_names]
        return [self.config_name, *(name for name in names if self.preset_file(name).exists())]

    @cached_property
    def frontend(self) -> Frontend:
        return self.encoder(self.options.encoder.ssl, "last")

    @cached_property
    def folder(self) -> Path:
        parts = [f"adapt-{self.regime}", self.frontend.label, *self.name_parts()]
        if self._excluded_utterances:
            parts.insert(-1, f"without-speakers-{fingerprint.of_value(sorted(self._excluded_utterances))[:6]}")
        return self.options.folders.expdir / "_".join(parts)

    @cached_property
    def _excluded_utterances(self) -> set[str]:
        """Those of --adapt-set whose speaker is evaluated in speaker verification. Empty before stage 1."""
        task = TASKS[self.options.model.task]
        sets = [self.given_sets[0], *Set.all_named(self.options, self.options.data.held_sets)]
        if not (issubclass(task, UtteranceTask) and task.holds_out_speakers):
            return set()
        if not all((data_set.data / "utt2spk").exists() for data_set in sets):
            return set()
        return find_utterances_of_shared_speakers(sets[0], sets[1:])

    def held_out(self) -> Path:
        shared_audio = super().held_out()
        if not (excluded := self._excluded_utterances):
            return shared_audio
        if self.needs_pieces:  # a piece's recording is an utterance of the given set
            segments = DataDir.read(self.train.data).segments()
            excluded = {key for key, (recording, _, _) in segments.items() if recording in excluded}
        reasons = read_own(shared_audio) | dict.fromkeys(excluded, SHARED_SPEAKER)
        inputs = {"utterances": fingerprint.of_value(reasons)}
        step = Step("Finding shared speakers", 3, self.train.view / f"held_out_{inputs['utterances'][:8]}", inputs)
        step.publish(lambda directory: write_keyed(directory / shared_audio.name, reasons))
        return step.folder / shared_audio.name

    @property
    def product(self) -> Path:
        return self.folder / files.ADAPTED

    def speech_list(self, of: Set) -> Path:
        return of.audio / "wav.scp"

    def fit(self) -> None:
        frontend = self.frontend
        if frontend.checkpoint and self.regime == "ssl":
            frontend = replace(frontend, checkpoint=with_quantiser(frontend.checkpoint))
        self.run_job(frontend, from_audio=True)

    def plan(self) -> Plan:
        if self.needs_pieces:
            held_sets = Set.all_named(self.options, self.options.data.held_sets)
            yield from pieces_plan(self.options, self.given_sets[0], self.train, kept_out=held_sets)
            yield from pieces_plan(self.options, self.given_sets[1], self.valid, kept_out=[])
        yield from self.text_and_units_plan(self.config.units)
        yield replace(self.training_step(), stage=3), self.run_training
