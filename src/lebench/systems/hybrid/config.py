"""A hybrid system's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NotRequired, TypedDict

from annotated_types import MinLen

from lebench.data.settings import Source, read_settings
from lebench.experiments.description import Description
from lebench.systems.hybrid.chain import Training
from lebench.systems.hybrid.decoding import Search
from lebench.systems.hybrid.network import Network
from lebench.typed import Number, Positive, validated


@dataclass(frozen=True)
class Gmms:
    mono: Positive  # Gaussians
    tri1: tuple[Positive, Positive]  # leaves and Gaussians
    tri2: tuple[Positive, Positive]
    tri3: tuple[Positive, Positive]
    mono_iterations: Positive
    iterations: Positive


@dataclass(frozen=True)
class Cleanup:
    enabled: bool
    most_errors: Number  # as a share of the transcript's words


@dataclass(frozen=True)
class Augmentation:
    speeds: Annotated[list[Number], MinLen(1)]
    volume: bool
    least_seconds: Number


@dataclass(frozen=True)
class Ivectors:
    enabled: bool
    size: Positive
    gaussians: Positive
    iterations: Positive


@dataclass(frozen=True)
class HybridConfig:
    gmm: Gmms
    decode_gmms: bool
    cleanup: Cleanup
    augmentation: Augmentation
    ivectors: Ivectors
    leaves: Positive
    network: Network
    training: Training
    search: Search


class Decoding(TypedDict):
    """What stage 6 last chose, which `lebench predict` takes."""

    weight: int
    penalty: Number
    graph: str
    search: Search


class TrainedModel(Description):
    decoding: NotRequired[Decoding]


def load(paths: Sequence[Source]) -> HybridConfig:
    return validated(HybridConfig, read_settings(paths), paths[-1])
