"""What an end-to-end system and an adaptation share: their output units and their training job."""

import logging
import shutil
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from lebench.data.settings import Source
from lebench.errors import UserError
from lebench.experiments.description import DESCRIPTION, read_description
from lebench.experiments.sets import Set
from lebench.experiments.targets import LearnsText
from lebench.experiments.training import IgnoredKeys
from lebench.frontend.python_file import PythonFile
from lebench.frontend.spec import Frontend
from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked
from lebench.jobs.loading import load_function
from lebench.jobs.steps import Plan, Step
from lebench.systems.seq2seq import config as configs
from lebench.systems.seq2seq import files, keys
from lebench.systems.seq2seq.pruning import prune
from lebench.text.units import MODEL_FILE

log = logging.getLogger(__name__)

_CHECK_VERSION = 2  # raise it when checking.py comes to refuse more
_REGULARIZATION_KEYS = (
    "dropout",
    "attention_dropout",
    "activation_dropout",
    "layerdrop",
    "mask_time_prob",
    "mask_feature_prob",
)


def _changes_only_numbers(settings: Any, known: Any) -> bool:
    if isinstance(settings, dict) and isinstance(known, dict):
        return all(key in known and _changes_only_numbers(value, known[key]) for key, value in settings.items())
    return settings == known or type(settings) is type(known) in (int, float)


class EspnetTraining(LearnsText):
    config: configs.TrainConfig
    job = "lebench.systems.seq2seq.training:train"
    weights_file = files.WEIGHTS
    checkpoints = "**/checkpoint*.pth"
    model_files: tuple[str, ...] = (
        *(step + name for name in files.OF_ESPNET for step in ("", "step[0-9]/")),
        files.WEIGHTS,
        files.STATISTICS,
    )

    @abstractmethod
    def speech_list(self, of: Set) -> Path:
        """A `wav.scp` or a `feats.scp`."""

    @staticmethod
    def load_config(paths: Sequence[Source]) -> configs.TrainConfig:
        return configs.load(paths)

    def digest(self, config: configs.TrainConfig) -> str:
        return config.digest

    @property
    def epochs(self) -> int:
        return self.config.espnet["max_epoch"]

    @property
    def chosen_precision(self) -> str | None:  # type: ignore[override]
        precision = self.options.model.precision
        return None if precision == "auto" else precision

    def find_ignored_keys(self) -> Iterator[IgnoredKeys]:
        yield from super().find_ignored_keys()
        yield from keys.find_ignored_keys(self.config)
        if self.system != "finetune":
            yield ["frontend_conf"], "it is for --finetune true. The baseline's features are set under `features`"
            yield list(keys.FINE_TUNING_KEYS), "it is for --finetune true, and this run trains on stored features"
        if PythonFile.named(self.options.encoder.ssl):
            yield [f"frontend_conf.{key}" for key in _REGULARIZATION_KEYS], "a Python encoder sets its own"
        if self.task.name != "slu":
            yield ["wizard_turns"], "it is for --task slu"
        if (gpu_count := self.options.jobs.ngpu) and self.config.espnet.get("dist_world_size") != gpu_count:
            yield ["dist_world_size"], f"--ngpu is {gpu_count}"
        if "pretraining" not in self.shipped_preset.espnet:
            yield ["pretraining"], "it is for --adapt ssl"

    def _list_initial_checkpoints(self) -> list[Path]:
        entries = self.config.espnet.get("init_param") or ()
        return [Path(str(entry).partition(":")[0]) for entry in ([entries] if isinstance(entries, str) else entries)]

    def check_config(self) -> None:
        """ESPnet takes seconds to import, so it is asked once for each config that might be wrong."""
        source, espnet = self.describe_config_source(), self.config.espnet
        passed = fingerprint.cache_folder() / "configs" / f"{_CHECK_VERSION}-{self.config.digest}"
        is_safe = _changes_only_numbers(espnet, self.shipped_preset.espnet)
        super().check_config()
        keys.check_consistency(self.config, source)
        for path in self._list_initial_checkpoints():
            if not path.is_file():
                raise UserError(f"{source}: init_param names {path}, which does not exist")
        if not is_safe and fingerprint.read_cache_entry(passed) is None:
            log.info("Trying the config on ESPnet")
            load_function("lebench.systems.seq2seq.checking:check")(espnet, source)
            fingerprint.write_cache_entry(passed, "")

    def _units_folder(self, units: configs.Units) -> Path:
        text_name = self.text_id.removeprefix("text_")
        return self.train.view / f"units_{text_name}_{units['kind']}{units.get('size') or ''}"

    def _learn_units(self, units: configs.Units, job_log: Path, scratch: Path) -> None:
        self.options.jobs.launcher().run(
            "Output units",
            "lebench.text.units:learn_from_file",
            [None],
            job_log,
            text=str(self.text_file(self.train)),
            folder=str(scratch),
            kind=units["kind"],
            size=units.get("size"),
        )

    def text_and_units_plan(self, *wanted: configs.Units) -> Plan:
        yield from self.text_plan()
        inputs = {"text": fingerprint.of_file(self.text_file(self.train))}
        for folder, units in {self._units_folder(each): each for each in wanted if each["kind"] != "none"}.items():
            job_log = self.train.view / f"log/units_{fingerprint.of_value(folder.name)[:8]}.log"
            step = Step(f"Learning the output units ({units['kind']})", 2, folder, inputs, logs=job_log)
            yield step, partial(step.run, partial(self._learn_units, units, job_log))

    def training_data(self) -> dict[str, str]:
        inputs = {"held_out": fingerprint.of_file(self.held_out())}
        for role, each in (("train", self.train), ("valid", self.valid)):
            inputs[f"{role}_audio"] = each.audio_digest()
            inputs[f"{role}_text"] = fingerprint.of_file(self.text_file(each))
        if paths := self._list_initial_checkpoints():
            inputs["init_param"] = fingerprint.of_value([*map(fingerprint.of_file, paths)])
        return inputs

    def earlier_training_data(self) -> dict[str, None]:
        return {"init_param": None} if self._list_initial_checkpoints() else {}

    def why_not_resume(self) -> str | None:
        if (self.folder / files.WEIGHTS).exists() and not (self.folder / files.CHECKPOINT).exists():
            return f"its {files.CHECKPOINT} is gone"
        epochs = files.epochs_trained(self.folder)
        if (self.folder / DESCRIPTION).exists():  # the epochs' files may have been pruned
            losses = read_description(self.folder, configs.TrainedModel).get("curves", {}).get("loss", {})
            epochs = max(epochs, len(losses.get("training", ())))
        return f"it has already been trained for {epochs} epochs" if epochs > self.epochs else None

    def tidy(self) -> None:
        with locked(self.folder):
            if not self.training_step().why_to_run():
                prune(self.folder)

    def _lists(self, of: Set) -> dict[str, str]:
        paths = {"speech": self.speech_list(of), "durations": of.audio / "utt2dur", "text": self.text_file(of)}
        return {name: str(path) for name, path in paths.items()}

    def run_job(self, frontend: Frontend, from_audio: bool) -> None:
        jobs, model = self.options.jobs, self.options.model
        sources = {"train": self._lists(self.train), "valid": self._lists(self.valid)}
        sources["train"]["held_out"] = str(self.held_out())
        if self.config.units["kind"] != "none":
            shutil.copyfile(self._units_folder(self.config.units) / MODEL_FILE, self.folder / MODEL_FILE)
        replace(jobs.launcher(may_use_gpu=True), gpus=jobs.ngpu).run(
            "Training",
            self.job,
            [None],
            self.training_log,
            folder=str(self.folder),
            config=asdict(self.config),
            frontend=frontend.to_json(),
            sources=sources,
            finetune=self.system == "finetune",
            from_audio=from_audio,
            gpus=jobs.ngpu,
            seed=model.seed,
            precision=model.precision,
        )
