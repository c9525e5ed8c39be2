"""An emotion row's settings, and the names of its models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypedDict

from annotated_types import Ge, Le, MinLen

from lebench.data.settings import Source, read_settings
from lebench.experiments.description import Description
from lebench.typed import Number, Positive, validated

WEIGHTS = "model.safetensors"
MODELS = "models"
RUN_FILES = f"{MODELS}/*_delay*_seed*"  # matches what `Run.name` gives


@dataclass(frozen=True)
class EmotionConfig:
    features: dict[str, Any]
    window_seconds: Annotated[Number, Ge(1)]  # an encoder sees no more at once
    gru_sizes: Annotated[list[Annotated[Positive, Le(4096)]], MinLen(1)]
    seeds: Annotated[Positive, Le(100)]
    delays: Annotated[list[Number], MinLen(1)]  # seconds by which the ratings may lag behind the audio
    lr: Number
    min_epoch: Positive
    max_epoch: Positive
    patience: Positive

    @property
    def heads(self) -> list[str]:
        return ["linth", *(f"gru-{size}" for size in dict.fromkeys(self.gru_sizes))]


class Cell(TypedDict):
    """A head for a dimension, with the delay that did best on dev."""

    dimension: str
    head: str
    delay: float
    dev_loss: float
    layer_weights: list[float] | None


class RatingTimes(TypedDict):
    first: float
    period: float


class TrainedRow(Description):
    input_size: int
    frames: tuple[float, float, int]  # as `Frames`
    dimensions: list[str]
    seeds: list[int]
    ratings: RatingTimes
    cells: list[Cell]


class Run(NamedTuple):
    """The heads of one run see the recordings in the same order, so they share each read."""

    dimension: str
    delay: float
    seed: int

    @property
    def name(self) -> str:
        return f"{self.dimension}_delay{self.delay:g}_seed{self.seed}"


def model_name(dimension: str, head: str, seed: int) -> str:
    return f"{dimension}_{head}_seed{seed}"


def load(paths: Sequence[Source]) -> EmotionConfig:
    return validated(EmotionConfig, read_settings(paths), paths[-1])
