"""The end-to-end system's options and steps."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from lebench.data.textfile import read_own
from lebench.errors import UserError
from lebench.experiments import parts, precomputed
from lebench.experiments.description import read_description, update_description
from lebench.experiments.exporting import Export
from lebench.experiments.features import feature_list
from lebench.experiments.options import FineTuning, Options
from lebench.experiments.sets import Set
from lebench.experiments.training import EncoderTraining, IgnoredKeys
from lebench.experiments.transcriber import CUTTING_VERSION
from lebench.experiments.transcribing import Decoded, Transcribing
from lebench.frontend.spec import PRECOMPUTED, Frontend
from lebench.jobs import fingerprint
from lebench.jobs.steps import Plan, Step
from lebench.systems.seq2seq import files
from lebench.systems.seq2seq.config import TrainedModel
from lebench.systems.seq2seq.espnet_training import EspnetTraining
from lebench.systems.seq2seq.exporting import export_model
from lebench.systems.seq2seq.ngram.steps import NgramDecoding
from lebench.tasks.recognition import LmOptions

_SYSTEMS = ("baseline", "frozen", "finetune")


class EndToEnd(Transcribing, EspnetTraining):
    name = "e2e"
    title = "ESPnet"
    tasks = ("asr", "slu", "st")
    option_group = FineTuning
    target_steps: ClassVar = {"units": "the training text and its output units"}
    takes_precomputed = True
    predictor = "lebench.systems.seq2seq.prediction:Transcriber"

    def __init__(self, options: Options, adaptation: EncoderTraining | None) -> None:
        super().__init__(options, adaptation)
        self.system = options.of(FineTuning).regime(options.encoder)
        self.config_name = self._config_name(self.system)
        self.config = self.preset_with_variant()
        if options.model.max_epoch:
            self.config = replace(self.config, espnet=self.config.espnet | {"max_epoch": options.model.max_epoch})
        self.ngram = None
        if self.task.name == "asr" and (lm := options.of(LmOptions).name):
            if self.config.espnet.get("model_conf", {}).get("ctc_weight") == 0:
                raise UserError("a language model needs CTC's outputs, and this config's model_conf.ctc_weight is 0")
            self.ngram = NgramDecoding(self, lm, self._network_inputs)

    @staticmethod
    def export(export: Export) -> dict[str, Any]:
        return export_model(export)

    def find_ignored_keys(self) -> Iterator[IgnoredKeys]:
        yield from super().find_ignored_keys()
        encoder, normalize = self.options.encoder, str(self.config.espnet.get("normalize")).lower()
        if encoder.layer == "weighted" and normalize != "none":
            yield ["normalize", "normalize_conf"], "--layer weighted standardises each layer itself"
        if encoder.ssl != "none" and (encoder.layer == "weighted" or normalize == "none"):
            yield ["preencoder", "preencoder_conf"], "the standardisation of the encoder's layers takes its place"

    def _config_name(self, system: str) -> str:
        return f"{self.options.model.task}_{self.options.model.preset}_{system}"

    def baseline_frontend(self) -> Frontend:
        return Frontend.spectral(self.config.features)

    @property
    def reads_audio(self) -> bool:
        """On a GPU, all of an encoder's layers are cheaper to compute than to read."""
        mixes_on_a_gpu = self.options.encoder.layer == "weighted" and self.options.jobs.ngpu > 0
        return self.system == "finetune" or mixes_on_a_gpu

    def speech_list(self, of: Set) -> Path:
        if self.frontend.kind == PRECOMPUTED:
            return precomputed.feature_list(of)
        return of.audio / "wav.scp" if self.reads_audio else feature_list(self.frontend, of)

    def targets(self) -> Plan:
        self.check_references()
        return self.text_and_units_plan(self.config.units)

    def units_plan(self) -> Plan:
        """The preset's other systems get their units too, so that an encoder can be tried from stage 3."""
        self.check_references()
        others = [self.load_config([self.preset_file(self._config_name(system))]) for system in _SYSTEMS]
        return self.text_and_units_plan(self.config.units, *(each.units for each in others))

    def features(self) -> Plan:
        if self.frontend.kind == PRECOMPUTED:
            return precomputed.plan(self.options.jobs.launcher(), self.train, [self.train, *self.held_sets])
        return self.feature_plan(self.frontend, [] if self.reads_audio else [self.train, *self.held_sets], stage=3)

    def fit(self) -> None:
        self.run_job(self.frontend, self.reads_audio)

    @property
    def search(self) -> dict[str, Any]:
        return dict(self.config.search)

    @property
    def _decoding_log(self) -> Path:
        return self.folder / "log/decode.JOB.log"

    def _network_inputs(self, of: Set) -> dict[str, str]:
        """What the network's outputs for a set depend on."""
        inputs = {"model": fingerprint.of_file(self.folder / files.WEIGHTS), "audio": of.audio_digest()}
        if self.frontend.kind == PRECOMPUTED:
            inputs["features"] = precomputed.digest_of(of)
        if any(float(seconds) > files.LONGEST_SECONDS for seconds in read_own(of.audio / "utt2dur").values()):
            inputs["cuts"] = str(CUTTING_VERSION)
        return inputs

    def _decoding_step(self, of: Set) -> Step:
        inputs = self._network_inputs(of) | {"search": self.config.search_digest}
        return Step(f"Decoding {of.name}", 5, self.folder / f"decode_{of.name}", inputs, logs=self._decoding_log)

    def decoding_steps(self) -> list[Step]:
        return [*map(self._decoding_step, self.evaluation), *(self.ngram.steps() if self.ngram else ())]

    def _parts(self, of: Set, inputs: dict[str, str], suffix: str = "") -> dict[Path, list[parts.Utterance]]:
        planned = parts.parts_of(of, self.speech_list(of), inputs, self.folder / parts.WORK_FOLDER)
        return {path.with_name(path.name + suffix): part for path, part in planned.items()}

    def decode(self) -> None:
        for_the_lm = self.ngram.prepare() if self.ngram else []
        started = time.monotonic()
        steps = {each: step for each in self.evaluation if (step := self._decoding_step(each)).is_due()}
        texts = {each: self._parts(each, step.inputs) for each, step in steps.items()}
        outputs = {each: self._parts(each, self._network_inputs(each), ".ark") for each in for_the_lm}
        for_predict = {"search": self.search, "task": self.task.name}
        if not for_predict.items() <= read_description(self.folder, TrainedModel).items():
            update_description(self.folder, **for_predict)
        launcher = self.options.jobs.launcher(may_use_gpu=True, decoding=True)
        launcher.run(
            "Decoding",
            "lebench.systems.seq2seq.decoding:decode",
            parts.still_to_do(*texts.values(), *outputs.values()),
            self._decoding_log,
            folder=str(self.folder),
            frontend=self.frontend.to_json(),
            gpu=launcher.gpu,
            search=self.config.search,
        )
        seconds_each = (time.monotonic() - started) / max(1, len(steps))
        for each, step in steps.items():
            step.publish(partial(parts.join, list(texts[each])), seconds_each, search=self.search)
        for each, archives in outputs.items():
            assert self.ngram
            self.ngram.decode(each, list(archives))
        shutil.rmtree(self.folder / parts.WORK_FOLDER, ignore_errors=True)

    def hypotheses(self) -> list[Decoded]:
        decoded = [Decoded(each.name, each, self._decoding_step(each).folder) for each in self.evaluation]
        if not self.ngram and read_description(self.folder, TrainedModel).get("language_model"):
            update_description(self.folder, language_model=None)
        return [*decoded, *(self.ngram.hypotheses() if self.ngram else ())]
