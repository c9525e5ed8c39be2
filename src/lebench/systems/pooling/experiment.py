"""The pooling system's steps, for classification and for speaker verification."""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

from lebench.data.datadir import TRIALS
from lebench.data.settings import Source, read_settings
from lebench.data.textfile import read_own, write_keyed
from lebench.errors import UserError
from lebench.experiments import precomputed
from lebench.experiments.description import read_description, write_description
from lebench.experiments.experiment import Experiment
from lebench.experiments.exporting import Export
from lebench.experiments.features import feature_list, stored_frames
from lebench.experiments.options import FineTuning, Options
from lebench.experiments.sets import Set
from lebench.experiments.training import EncoderTraining, IgnoredKeys
from lebench.frontend.python_file import PythonFile
from lebench.frontend.spec import POOLED, PRECOMPUTED, Frontend
from lebench.jobs import fingerprint
from lebench.jobs.steps import Plan, Step
from lebench.results.record import VALIDATION_ERROR_CURVE, Curves
from lebench.scoring.groups import Groups
from lebench.systems.pooling import config as configs
from lebench.systems.pooling import notes
from lebench.systems.pooling.exporting import export_models
from lebench.systems.pooling.lists import Lists
from lebench.systems.pooling.references import FOLDS, References
from lebench.tasks.registry import TASKS
from lebench.tasks.task import Scored
from lebench.tasks.utterance import UtteranceTask
from lebench.text.normalise import Normaliser

_DECODING_LOG = "log/decode.JOB.log"
_CURVES = {"train_loss": "training loss", "dev_loss": "dev loss", "dev_error": VALIDATION_ERROR_CURVE}


class Pooling(Experiment):
    name = "pooling"
    title = "pooled frames"
    tasks = ("classify", "verify")
    option_group = FineTuning
    # Recipes call `units` for any system that they do not know.
    target_steps: ClassVar = {"units": "the labels, and the folds or the trials"}
    takes_precomputed = True
    frames_a_second = 4  # two rows in single precision, for an utterance of a second
    predictor = "lebench.systems.pooling.prediction:print_answers"

    normaliser = Normaliser("none")
    config: configs.PoolingConfig
    weights_file = str(configs.weights_path(Path(), 1))
    checkpoints = f"{configs.MODELS}/model*_lr*.pth"
    model_files = (checkpoints, f"{configs.MODELS}/model*.json", f"{configs.MODELS}/model*.safetensors")

    def __init__(self, options: Options, adaptation: EncoderTraining | None) -> None:
        super().__init__(options, adaptation)
        task = TASKS[options.model.task]
        assert issubclass(task, UtteranceTask)
        self.task = task(options.of(task.option_group), self.evaluation[-1].data)
        self.folds = task.folds(self.task.options)
        self.sets = list(dict.fromkeys(self.sets))
        self.label = f"{task.name}_{self.folds}folds" if self.folds else task.name
        self.system = options.of(FineTuning).regime(options.encoder)
        self.config_name = ("pooling_finetune_" if self.reads_audio else "pooling_") + options.model.preset
        if "encoder" in read_settings(self.get_config_sources()) and not self.reads_audio:
            raise UserError("the config's section `encoder` goes with --finetune true, and only with it")
        config = self.preset_with_variant()
        self.config = replace(config, max_epoch=options.model.max_epoch or config.max_epoch)
        if self.reads_audio and config.encoder is None:
            raise UserError("--finetune true needs the config's section `encoder`")
        if self.reads_audio and options.model.precision != "auto":
            self.chosen_precision = options.model.precision
        if self.folds and options.encoder.layer == "best":
            raise UserError("--layer best would be chosen on the scored folds: with --folds, use --layer weighted")

    @staticmethod
    def load_config(paths: Sequence[Source]) -> configs.PoolingConfig:
        return configs.load(paths)

    @staticmethod
    def export(export: Export) -> dict[str, Any]:
        export_models(export)
        return {}

    def find_ignored_keys(self) -> Iterator[IgnoredKeys]:
        yield from super().find_ignored_keys()
        if self.task.holds_out_speakers:
            yield ["chosen_by"], "it is for --task classify"
        else:
            yield ["margin", "scale"], "it is for --task verify"
        if PythonFile.named(self.options.encoder.ssl):
            yield ["encoder.dropout"], "a Python encoder sets its own"

    def digest(self, config: configs.PoolingConfig) -> str:
        return fingerprint.of_value(asdict(config) | {"max_epoch": None, "checkpoint_minutes": None})

    @property
    def epochs(self) -> int:
        return self.config.max_epoch

    @property
    def reads_audio(self) -> bool:
        return self.system == "finetune"

    @property
    def training_log(self) -> Path:
        return self.folder / "log/train.JOB.log"

    @property
    def _model_numbers(self) -> range:
        return range(1, 1 + max(1, self.folds))

    # Stage 2.

    def reference_tables(self) -> list[str]:
        return [self.task.table]

    def unscored(self) -> list[str]:
        return [each.name for each in self.evaluation if not (each.data / self.task.table).exists()]

    @property
    def references(self) -> References:
        return References(self.task, self.folds, self.sets, self.held_sets)

    def units_plan(self) -> Plan:
        """A test set may lack labels, unless all do."""
        unscored = self.unscored()
        optional = unscored if len(unscored) < len(self.evaluation) else []
        return self.references.plan(
            each for each in self.sets if each in (self.train, self.valid) or each.name not in optional
        )

    # Stage 3.

    def baseline_frontend(self) -> Frontend:
        return Frontend.spectral(self.config.features)

    @cached_property
    def frontend(self) -> Frontend:
        """Frozen features are pooled as they are extracted, so no frame is stored."""
        frontend = super().frontend
        is_stored = not self.reads_audio and frontend.kind != PRECOMPUTED
        return replace(frontend, options=frontend.options | {POOLED: True}) if is_stored else frontend

    def features(self) -> Plan:
        if self.frontend.kind == PRECOMPUTED:
            return precomputed.plan(self.options.jobs.launcher(), self.train, self.sets)
        return self.feature_plan(self.frontend, [] if self.reads_audio else self.sets, stage=3)

    def _positions(self, of: Set) -> dict[str, str]:
        """Where each usable utterance's input is."""
        if self.frontend.kind == PRECOMPUTED:
            return read_own(precomputed.feature_list(of))
        return read_own(of.audio / "wav.scp" if self.reads_audio else feature_list(self.frontend, of))

    # Stage 4.

    @property
    def _lists(self) -> Lists:
        return Lists(self.references, self.train, self.valid, self.held_out)

    def training_data(self) -> dict[str, str]:
        return self._lists.fingerprints()

    def _choices(self) -> list[configs.Choice]:
        return read_description(self.folder, configs.TrainedPooling)["models"]

    def why_not_resume(self) -> str | None:
        if not any(self.folder.glob(self.checkpoints)):
            return "its checkpoints are gone"
        histories = (json.loads(path.read_bytes()) for path in self.folder.glob(configs.HISTORIES))
        epochs = max(map(len, histories), default=0)
        return f"it has already been trained for {epochs} epochs" if epochs > self.epochs else None

    def fit(self) -> None:
        counts = self._lists.write(self.folder, self._model_numbers, self._positions)
        # A head alone is too small to gain from a GPU.
        launcher = self.options.jobs.launcher(may_use_gpu=self.reads_audio)
        launcher.run(
            "Training",
            "lebench.systems.pooling.training:train",
            list(self._model_numbers),
            self.training_log,
            folder=str(self.folder),
            task=self.task.name,
            config=asdict(self.config),
            frontend=self.frontend.to_json(),
            layers=stored_frames(self.options, self.frontend).layers if self.store else 1,
            seed=self.options.model.seed,
            gpu=launcher.gpu,
            precision=self.options.model.precision,
        )
        with (self.folder / "train.log").open("wb") as whole:
            whole.writelines(path.read_bytes() for path in sorted(self.folder.glob("log/train.*.log")))
        paths = (configs.weights_path(self.folder, number).with_suffix(".json") for number in self._model_numbers)
        choices = [json.loads(path.read_bytes()) for path in paths]
        description = configs.TrainedPooling(
            system=self.name,
            frontend=self.frontend.to_json(),
            finetune=self.reads_audio,
            utterances=dict(counts),
            precision=choices[0]["precision"],
            task=self.task.name,
            config=asdict(self.config),
            models=choices,
        )
        write_description(self.folder, description)

    # Stage 5.

    def _decoding_step(self, of: Set) -> Step:
        weights = [fingerprint.of_file(configs.weights_path(self.folder, number)) for number in self._model_numbers]
        inputs = {"model": fingerprint.of_value(weights), "audio": of.audio_digest()}
        inputs["trials"] = fingerprint.of_file(self.references.folder(of) / TRIALS)
        if self.frontend.kind == PRECOMPUTED:
            inputs["features"] = precomputed.digest_of(of)
        folder = self.folder / f"decode_{of.name}"
        return Step(f"Decoding {of.name}", 5, folder, inputs, logs=self.folder / _DECODING_LOG)

    def decoding_steps(self) -> list[Step]:
        return [self._decoding_step(each) for each in self.evaluation]

    def _decoding_task(self, of: Set, work: Path) -> dict[str, Any]:
        (output := work / "output").mkdir(parents=True)
        positions, lists = self._positions(of), []
        for number in self._model_numbers:
            keys = self.references.in_fold(of, number) & positions.keys() if self.folds else positions
            lists.append(work / f"model{number}.scp")
            write_keyed(lists[-1], {key: positions[key] for key in keys})
        if self.folds:
            shutil.copyfile(self.references.folder(of) / FOLDS, output / FOLDS)
        return {"lists": list(map(str, lists)), "references": str(self.references.folder(of)), "output": str(output)}

    def decode(self) -> None:
        started, work = time.monotonic(), self.folder / ".decoding"
        shutil.rmtree(work, ignore_errors=True)
        due = [each for each in self.evaluation if self._decoding_step(each).is_due()]
        launcher = self.options.jobs.launcher(may_use_gpu=self.reads_audio, decoding=True)
        launcher.run(
            "Decoding",
            "lebench.systems.pooling.prediction:decode",
            [self._decoding_task(each, work / each.name) for each in due],
            self.folder / _DECODING_LOG,
            folder=str(self.folder),
            task=self.task.name,
            frontend=self.frontend.to_json(),
            gpu=launcher.gpu,
        )

        def move(name: str, scratch: Path) -> None:
            (work / name / "output").replace(scratch)

        for each in due:
            self._decoding_step(each).publish(partial(move, each.name), (time.monotonic() - started) / len(due))
        shutil.rmtree(work, ignore_errors=True)

    # Stage 6.

    def _scored_sets(self) -> list[Set]:
        return [each for each in self.evaluation if each.name not in self.unscored()]

    def score(self) -> Scored:
        scores, outputs = {}, []
        for each in self._scored_sets():
            folder, groups = self._decoding_step(each).folder, Groups.of(each.data)
            summary, details = self.task.score(each.data, self.references.folder(each), folder, groups)
            scores[each.name] = summary | {"set": each.name}
            outputs += [groups.store_in(folder), *details]
        return scores, outputs

    def notes(self) -> list[str]:
        # What is said of speakers and classes holds only if their names do. Stage 2 may be up to date from a run with
        # other sets, or from a release that did not check them.
        self.references.check()
        sentences: list[str] = []
        for each in self._scored_sets():
            sentences += self.task.notes(each.data)
            sentences += notes.on_speakers(each, self.references, self)
            sentences += notes.on_classes(each, self.references, self._choices())
        return sentences

    def _by_model(self) -> dict[str, configs.Choice]:
        choices = enumerate(self._choices(), 1)
        return {f"fold {number}" if self.folds else f"lr {each['lr']:g}": each for number, each in choices}

    def curves(self) -> Curves:
        models = self._by_model()
        return {
            title: {name: [epoch[figure] for epoch in each["history"]] for name, each in models.items()}
            for figure, title in _CURVES.items()
        }

    def layer_weights(self) -> dict[str, list[float]]:
        models = self._by_model().items()
        return {name if self.folds else "": each["layer_weights"] for name, each in models if each["layers"] > 1}
