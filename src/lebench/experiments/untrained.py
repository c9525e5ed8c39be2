"""A system that is scored like the others, although lebench trains nothing. It needs only the evaluation sets."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from lebench.data.settings import Source, read_settings
from lebench.errors import UserError
from lebench.experiments.description import DESCRIPTION, Description, write_description
from lebench.experiments.exporting import Export
from lebench.experiments.options import Options
from lebench.experiments.sets import Set
from lebench.experiments.training import EncoderTraining
from lebench.experiments.transcribing import Decoded, Transcribing
from lebench.frontend.spec import Frontend
from lebench.jobs.steps import Plan, Step
from lebench.results.record import STARTED
from lebench.tasks.recognition import LmOptions


@dataclass(frozen=True)
class Config:
    search: dict[str, Any] = field(default_factory=dict)


def _check(settings: dict[str, Any], path: Source) -> None:
    if settings.keys() - {"search", "extends"} or not isinstance(settings.get("search", {}), dict):
        raise UserError(f"{path}: nothing is trained, so only the search can be set, as in search.num_beams=5")


class Untrained(Transcribing):
    is_trained = False
    target_steps: ClassVar = {"units": "checks the references"}
    config: Config
    config_name = "untrained"
    weights_file = STARTED  # there are no weights
    checkpoints = DESCRIPTION
    model_files = ()

    def __init__(self, options: Options, adaptation: EncoderTraining | None) -> None:
        super().__init__(options, adaptation)
        model = options.model
        if options.encoder.ssl != "none" or model.max_epoch or model.seed or options.of(LmOptions).name:
            raise UserError(f"--system {self.name} trains nothing, and takes no --ssl, --max-epoch, --seed or LM")
        self.system = self.name
        self.config = self.preset_with_variant()

    @abstractmethod
    def decoding_step(self, of: Set) -> Step: ...

    @staticmethod
    def load_config(paths: Sequence[Source]) -> Config:
        return Config(**read_settings(paths, _check))

    @staticmethod
    def export(export: Export) -> dict[str, Any]:
        raise UserError(f"lebench trained nothing in {export.source}, so there is no model to export")

    def digest(self, config: Config) -> str:
        return ""

    @property
    def epochs(self) -> int:
        return 0

    @property
    def reads_audio(self) -> bool:
        return True

    @property
    def search(self) -> dict[str, Any]:
        return self.config.search

    @cached_property
    def folder(self) -> Path:
        return self.get_directory(self.unadapted)

    def get_directory(self, frontend: Frontend) -> Path:
        name = "_".join([self.label, self.name, frontend.label.removesuffix("_last")])
        return self.options.folders.expdir / (self.options.model.tag or name)

    def editions(self) -> dict[str, int]:
        return {}

    def earlier_editions(self) -> list[str]:
        return []

    def units_plan(self) -> Plan:
        self.check_references()
        return iter(())

    def features(self) -> Plan:
        return iter(())

    def training_data(self) -> dict[str, str]:
        return {}

    def why_not_resume(self) -> str | None:
        return None

    def fit(self) -> None:
        frontend = self.frontend.to_json()
        write_description(self.folder, Description(system=self.name, frontend=frontend, finetune=False, utterances={}))

    def decoding_steps(self) -> list[Step]:
        return [*map(self.decoding_step, self.evaluation)]

    def hypotheses(self) -> list[Decoded]:
        return [Decoded(each.name, each, self.decoding_step(each).folder) for each in self.evaluation]
