"""A model that is trained in a folder of its own: it is trained, resumed, or not replaced."""

import logging
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from lebench.data.overrides import Overrides, as_typed, flattened
from lebench.data.settings import Source, adopt_number_types, read_settings
from lebench.errors import UserError
from lebench.experiments.decodings import remove_decodings
from lebench.experiments.description import DESCRIPTION, Description, read_description
from lebench.experiments.held_out import held_out_list
from lebench.experiments.options import REPLAYED_CONFIGS, Options
from lebench.experiments.sets import Set
from lebench.frontend.registry import as_known_before, is_at_hand
from lebench.frontend.spec import Frontend
from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked, sweep
from lebench.jobs.launch import JobEvictedError, JobTimeoutError
from lebench.jobs.loading import load_function
from lebench.jobs.ownership import discard, listed_in, not_ours, note
from lebench.jobs.records import read_step_record
from lebench.jobs.steps import Plan, Step
from lebench.recipes import TEMPLATE, shipped_folder
from lebench.results.record import RESULT_FILE, RESULTS_PAGE, STARTED, read_result
from lebench.typed import validated

log = logging.getLogger(__name__)

# What training writes again at each start, and a user may have edited.
_REWRITTEN = ("config.yaml", "network.config", "input.config", "lists/train.yaml", "lists/*/left_out")
RESOURCE_KEYS = ("num_workers", "log_interval", "dist_world_size", "checkpoint_minutes")
KEYS_OF_THE_SAME_MODEL = ("search", "decode_gmms", *RESOURCE_KEYS)
_LONGEST_NAME = 80
_MAX_EVICTIONS_WITHOUT_PROGRESS = 5
_TRAINED = ".trained.json"
_FIRST_EDITION = 1  # of a record that states none
# Besides the model's files, what a run writes in its folder. So do Kaldi's and ESPnet's own recipes.
_NAMES_NEEDED = (
    DESCRIPTION,
    RESULT_FILE,
    RESULTS_PAGE,
    "run.sh",
    "train.log",
    "tree",
    "decode_*/wer_*",
    "decode_*/text",
    "decode_*/lat.*",
)

type IgnoredKeys = tuple[list[str], str]  # keys or whole sections of a config, and why they have no effect


class Training(ABC):
    system: str  # baseline, frozen, finetune or hybrid
    config_name: str  # of its file in conf/
    is_trained: ClassVar[bool] = True  # otherwise it has neither a training nor a validation set
    variant: str  # the user's file that overrides it, if any
    overrides = Overrides()  # which come after that file
    config: Any
    weights_file: str
    checkpoints: str  # a pattern for the files that change as training goes on
    model_files: tuple[str, ...]  # patterns for what training leaves; --force deletes them in this order
    chosen_precision: str | None = None  # if the user chose one, and this system has a choice

    def __init__(self, options: Options, train_set: str, valid_set: str) -> None:
        self.options = options
        self.train = Set.named(options, train_set)
        self.valid = Set.named(options, valid_set)
        self.evaluation = [Set.named(options, name) for name in options.data.evaluation_sets]
        self.held_sets = Set.all_named(options, dict.fromkeys(filter(None, [valid_set, *options.data.held_sets])))
        self.sets = [self.train, *self.held_sets] if train_set else self.held_sets

    @staticmethod
    @abstractmethod
    def load_config(paths: Sequence[Source]) -> Any: ...

    @abstractmethod
    def digest(self, config: Any) -> str:
        """Of all in a config that shapes the model, but for the number of epochs."""

    @property
    @abstractmethod
    def epochs(self) -> int: ...

    @property
    @abstractmethod
    def frontend(self) -> Frontend: ...

    @property
    @abstractmethod
    def folder(self) -> Path: ...

    @abstractmethod
    def training_data(self) -> dict[str, str]:
        """Fingerprints of what the model learns from."""

    @abstractmethod
    def why_not_resume(self) -> str | None:
        """What keeps training from going on in the folder, although its inputs are the same."""

    @abstractmethod
    def fit(self) -> None:
        """Leave the weights and `model.json`."""

    def earlier_training_data(self) -> Mapping[str, str | None]:
        """Those of the fingerprints that an earlier release had in another form."""
        return {}

    def editions(self) -> dict[str, int]:
        """The versions of what lebench itself makes for the model to learn from."""
        return {}

    def earlier_editions(self) -> list[str]:
        """In words, those of them that a new model would no longer get."""
        return []

    def stored_edition(self, name: str) -> int | None:
        """That of the model in the folder, which keeps it, so that an upgrade trains nothing again."""
        encoder = self.options.encoder.ssl
        if self.options.stages.force or (encoder != "none" and not is_at_hand(encoder)):
            return None
        if not (self.folder / STARTED).exists() or not self._has_model():
            return None
        return read_step_record(self.folder / STARTED).get("editions", {}).get(name, _FIRST_EDITION)

    def _has_model(self) -> bool:
        return (self.folder / DESCRIPTION).exists() or any(self.folder.glob(self.checkpoints))

    def model_paths(self) -> list[Path]:
        return [path for pattern in self.model_files for path in self.folder.glob(pattern) if not path.is_dir()]

    def find_ignored_keys(self) -> Iterator[IgnoredKeys]:
        if self.options.encoder.ssl != "none":
            yield ["features"], "it sets the baseline's features, and this run has --ssl"

    def _list_changed_keys(self) -> list[str]:
        """Return the keys that the user has set. A preset's own may be there for another system that shares them."""
        settings, preset = (read_settings(paths) for paths in (self.get_config_sources(), self._get_preset_files()))
        shipped_sections = read_settings(self._get_shipped_preset_files())
        preset_values = dict(flattened({key: value for key, value in preset.items() if key in shipped_sections}))
        return [key for key, value in flattened(settings) if preset_values.get(key) != value]

    def describe_config_source(self) -> str:
        return f"{self.variant} {self.overrides}".strip() or str(self.preset_file(self.config_name))

    def check_config(self) -> None:
        """Refuse a key that would have no effect, and a mistake that would show only once training has started."""
        changed_keys = self._list_changed_keys()
        for ignored_keys, reason in self.find_ignored_keys() if changed_keys else ():
            prefixes = tuple(f"{key}." for key in ignored_keys)
            if key := next((key for key in changed_keys if f"{key}.".startswith(prefixes)), None):
                raise UserError(f"{self.describe_config_source()}: {key} would have no effect: {reason}")
        if any(key.startswith("features.") for key in changed_keys):
            frontend = Frontend.spectral(self.config.features)
            load_function("lebench.frontend.spectral:SpectralFeatures")(frontend.kind, frontend.options)

    def tidy(self) -> None:  # noqa: B027 (most systems leave nothing that a finished model does not need)
        """Once the model is scored, delete what neither it nor more training needs."""

    def preset_file(self, name: str, recipe_dir: Path | None = None) -> Path:
        """That of the experiment being replayed, or the recipe's own, or else the template's."""
        folders = [(recipe_dir or self.options.recipe_dir) / "conf"]
        if self.options.programs.replay and not recipe_dir:
            folders.insert(0, Path(self.options.programs.replay, REPLAYED_CONFIGS))
        return next(filter(Path.exists, (each / f"{name}.yaml" for each in folders)), TEMPLATE / f"conf/{name}.yaml")

    def get_preset_names(self) -> list[str]:
        """Return the names of the preset's files in conf/. Each overrides those before it."""
        return [self.config_name]

    def _get_preset_files(self) -> list[Path]:
        return [self.preset_file(name) for name in self.get_preset_names()]

    def _config_files(self) -> list[Path]:
        return [*self._get_preset_files(), *([Path(self.variant)] if self.variant else [])]

    def get_config_sources(self) -> list[Source]:
        return [*self._config_files(), self.overrides]

    def _get_shipped_preset_files(self) -> list[Path]:
        recipe_directory = shipped_folder(self.options.recipe.reader)
        return [self.preset_file(name, recipe_directory) for name in self.get_preset_names()]

    def _with_overrides(self, files: list[Path]) -> Any:
        return self.load_config([*files, self.overrides] if self.overrides.lines else files)

    def preset_with_variant(self) -> Any:
        return self._with_overrides(self._config_files())

    @cached_property
    def preset(self) -> Any:
        return self.load_config(self._get_preset_files())

    @cached_property
    def shipped_preset(self) -> Any:
        """A user's recipe may have changed its own."""
        return self.load_config(self._get_shipped_preset_files())

    def encoder(self, name: str, layer: str, **settings: Any) -> Frontend:
        return Frontend.ssl(name, layer, self.options.encoder.trust_remote_code, **settings)

    def held_out(self) -> Path:
        return held_out_list(self.train, self.held_sets)

    def _named_overrides(self) -> str:
        """Those that make another model, as they stand in its folder's name."""
        before = dict(flattened(read_settings(self._config_files())))
        changed = (
            f"{key}={as_typed(value)}"
            for key, value in sorted(flattened(read_settings([self.overrides])))
            if (key not in before or before[key] != value) and key.partition(".")[0] not in KEYS_OF_THE_SAME_MODEL
        )
        name = re.sub(r"[^\w.=+-]", "_", "_".join(changed))
        return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-{fingerprint.of_value(name)[:6]}"

    def _digest_as(self, reference: dict[str, Any]) -> str:
        """Return the digest that the config would have if it wrote its numbers as `reference` does: 5 or 5.0."""
        settings = adopt_number_types(asdict(self.config), reference)
        is_unchanged = fingerprint.of_value(settings) == fingerprint.of_value(asdict(self.config))
        return self.digest(self.config if is_unchanged else validated(type(self.config), settings, self.config_name))

    def _get_earlier_inputs(self) -> dict[str, str | None]:
        """Return other forms of the same inputs, which the record of an unchanged model may hold."""
        frontend, record = self.frontend, self.folder / STARTED
        checkpoint = frontend.checkpoint and as_known_before(frontend.checkpoint, record)
        frontend = replace(frontend, checkpoint=checkpoint)
        inputs = {"frontend": frontend.digest if checkpoint and checkpoint.python_file else frontend.key}
        is_scored = record.exists() and (self.folder / RESULT_FILE).exists()
        if is_scored and read_step_record(record)["inputs"].get("config") != self.digest(self.config):
            inputs["config"] = self._digest_as(read_result(self.folder)["config"])
        return {**inputs, **self.earlier_training_data()}

    def name_parts(self) -> list[str]:
        parts: list[str] = [self.options.model.preset]
        plain_config = self._with_overrides(self._get_preset_files())
        if self._digest_as(asdict(plain_config)) != self.digest(plain_config):
            stem = re.sub(r"[^\w.-]", "_", Path(self.variant).stem or "delays")
            parts.append(f"{stem}-{self.digest(self.config)[:6]}")
        if self.overrides.lines and (named := self._named_overrides()):
            parts.append(named)
        if self.chosen_precision:
            parts.append(self.chosen_precision)
        if self.train.name != "train":
            parts.append(self.train.name)
        return [*parts, f"seed{self.options.model.seed}"]

    @property
    def training_log(self) -> Path:
        return self.folder / "train.log"

    def _started_step(self) -> Step:
        """What a checkpoint was made from. It does not hold the number of epochs, which may grow."""
        inputs = {
            "frontend": self.frontend.digest,
            "system": self.system,
            "config": self.digest(self.config),
            "seed": str(self.options.model.seed),
        }
        if self.chosen_precision:
            inputs["precision"] = self.chosen_precision
        inputs |= self.training_data()
        action, logs = ("Training", self.training_log) if self.is_trained else ("Setting up", None)
        return Step(f"{action} {self.folder}", 4, self.folder, inputs, STARTED, logs, self._get_earlier_inputs())

    def shaping_inputs(self) -> dict[str, str]:
        """All that makes the model what it is, but for the seed."""
        return {key: value for key, value in self.training_step().inputs.items() if key != "seed"}

    def training_step(self) -> Step:
        started = self._started_step()
        return replace(started, inputs=started.inputs | {"epochs": str(self.epochs)}, record_name=_TRAINED)

    def _refuse_unless_forced(self, fault: str) -> None:
        if not self.options.stages.force:
            raise UserError(f"{fault}. Replace it with --force true, or keep it by choosing another --tag")

    def _take_over_the_folder(self) -> None:
        """What is in the way is the user's, so even --force keeps it."""
        needed = [path for pattern in _NAMES_NEEDED for path in self.folder.glob(pattern)]
        if in_the_way := sorted({*needed, *self.model_paths()}):
            self._refuse_unless_forced(f"{in_the_way[0]} is in the way, and lebench did not make it")
            discard(in_the_way, self.folder)

    def _rewritten_files(self) -> list[Path]:
        return [path for pattern in _REWRITTEN for path in self.folder.glob(pattern)]

    def _make_room(self) -> None:
        folder, started = self.folder, self._started_step()
        if not started.record_path.exists():
            return self._take_over_the_folder()
        has_model = self._has_model()
        reason = has_model and (started.changes() or self.why_not_resume())
        if reason:
            self._refuse_unless_forced(f"the model in {folder} is stale ({reason})")
        remove_decodings(folder)
        discard(not_ours(set(self._rewritten_files()).intersection(listed_in(folder))), folder)
        if reason or not has_model:
            for path in (folder / _TRAINED, folder / DESCRIPTION, *self.model_paths()):
                path.unlink(missing_ok=True)

    def _saved_checkpoints(self) -> set[tuple[Path, int]]:
        return {(path, path.stat().st_mtime_ns) for path in self.folder.glob(self.checkpoints)}

    def _fit_with_resubmission(self) -> None:
        """Submit the job again whenever Slurm stops it, unless it has stopped making progress."""
        eviction_count = 0  # since the last new checkpoint
        while True:
            previous_checkpoints = self._saved_checkpoints()
            try:
                return self.fit()
            except JobTimeoutError:
                if self._saved_checkpoints() == previous_checkpoints:
                    raise
                cause = "reached its time limit"
            except JobEvictedError:
                eviction_count = eviction_count + 1 if self._saved_checkpoints() == previous_checkpoints else 0
                if eviction_count >= _MAX_EVICTIONS_WITHOUT_PROGRESS:
                    raise
                cause = "was preempted or lost its node"
            log.info("Training %s, and goes on from its last checkpoint in a new job", cause)
            sweep(self.folder)

    def run_training(self) -> bool:
        """Returns whether there was anything to do."""
        step = self.training_step()
        with locked(self.folder):
            if not step.is_due():
                return False
            self._make_room()
            seconds_before = step.record()["seconds"] if step.record_path.exists() else 0
            started = time.monotonic() - seconds_before
            step.record_path.unlink(missing_ok=True)
            sweep(self.folder)
            self._started_step().finish([], 0, editions=self.editions())
            try:
                self._fit_with_resubmission()
            finally:
                note(self._rewritten_files())
            step.finish([self.folder / self.weights_file], time.monotonic() - started)
        if counts := read_description(self.folder, Description)["utterances"]:
            log.info("Training utterances: %s", "; ".join(f"{reason}: {count}" for reason, count in counts.items()))
        return True


class EncoderTraining(Training):
    """One whose product is an encoder, on which an experiment then builds."""

    @property
    @abstractmethod
    def product(self) -> Path: ...

    @abstractmethod
    def plan(self) -> Plan: ...
