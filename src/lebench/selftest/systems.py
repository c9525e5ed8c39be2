"""The published systems, whole or with narrow layers, and their training on the language of tones."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from lebench.data.settings import overlay
from lebench.data.textfile import read_own
from lebench.frontend.extraction import load_extractor
from lebench.frontend.spec import Frontend
from lebench.jobs.layout import SHARE
from lebench.selftest import tones
from lebench.systems.seq2seq import config as configs
from lebench.systems.seq2seq.adaptation import adapt
from lebench.systems.seq2seq.training import train
from lebench.text.units import learn


def _widths(width: int) -> dict[str, Any]:
    """Every key of a config that gives a width. Depths, strides and kernels stay as published."""
    return {
        **dict.fromkeys(("rnn_size", "dense_size", "hidden_size", "size", "adim", "projection_size", "width"), width),
        **dict.fromkeys(("conv_channels", "feed_forward", "linear_units"), 2 * width),
        "embedding_size": 32,
        "cnn_channels": [8, 8, 8],
    }


def _rewritten(settings: dict[str, Any], new_value: Callable[[str, Any], Any]) -> dict[str, Any]:
    return {
        key: _rewritten(value, new_value) if isinstance(value, dict) else new_value(key, value)
        for key, value in settings.items()
    }


def _zero_if_dropout(key: str, value: Any) -> Any:
    return 0.0 if "dropout" in key and isinstance(value, float) else value


@dataclass(frozen=True)
class System:
    recipe: str
    name: str  # of its config
    config: configs.TrainConfig

    @classmethod
    def published(cls, name: str, recipe: str = "template") -> "System":
        return cls(recipe, name, configs.load([SHARE / f"egs/{recipe}/conf/{name}.yaml"]))

    @property
    def task(self) -> str:
        return self.name.partition("_")[0]

    @property
    def trains_encoder(self) -> bool:
        return self.task == "adapt" or self.name.endswith("finetune")

    def changed(self, **changes: Any) -> "System":
        return replace(self, config=replace(self.config, espnet=overlay(self.config.espnet, changes)))

    def narrow(self, width: int = 64) -> "System":
        return self.changed(**_rewritten(self.config.espnet, _widths(width).get))

    def without_dropout(self) -> "System":
        return self.changed(**_rewritten(self.config.espnet, _zero_if_dropout))

    def without_dense_layers(self) -> "System":
        """Rounding flips some of their leaky ReLUs, and their batch norms magnify that thirty times in the gradient."""
        has_some = self.config.espnet.get("encoder_conf", {}).get("dense_layers")
        return self.changed(encoder_conf={"dense_layers": 0}) if has_some else self

    def frontend(self, encoder: Path) -> Frontend:
        is_baseline = self.name.endswith("baseline")
        return Frontend.spectral(self.config.features) if is_baseline else Frontend.ssl(str(encoder))

    def write_sets(self, folder: Path, encoder: Path, **said: list[str]) -> dict[str, dict[str, str]]:
        extract = None if self.trains_encoder else load_extractor(self.frontend(encoder), torch.device("cpu"))
        return {role: tones.write_set(folder / role, each, self.task, extract) for role, each in said.items()}

    def train(self, folder: Path, encoder: Path, sets: dict[str, dict[str, str]], gpus: int, precision: str) -> None:
        """Through the job that the recipes start."""
        folder.mkdir(parents=True, exist_ok=True)
        if self.config.units["kind"] != "none":
            learn(list(read_own(Path(sets["train"]["text"])).values()), folder, **self.config.units)
        job = adapt if self.task == "adapt" else train
        job(
            [None],
            folder=str(folder),
            config=asdict(self.config),
            frontend=self.frontend(encoder).to_json(),
            sources=sets,
            finetune=self.trains_encoder,
            from_audio=self.trains_encoder,
            gpus=gpus,
            seed=0,
            precision=precision,
        )
