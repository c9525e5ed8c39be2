"""In an export, a fine-tuned encoder is a transformers folder, and the model's file has the head alone."""

from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor

from lebench.experiments.exporting import ENCODER
from lebench.systems.pooling.config import ENCODER_STRUCTURE, weights_path

_PREFIX = "encoder.model."


def read_weights(folder: Path, number: int) -> dict[str, Tensor]:
    """All of a model's, from an experiment or from an export."""
    saved = load_file(weights_path(folder, number))
    if not ((folder / ENCODER_STRUCTURE).exists() and (folder / ENCODER).exists()):
        return saved
    from lebench.frontend.tuned import read_encoder  # a head alone does not need transformers

    return saved | read_encoder(folder / ENCODER, _PREFIX)


def save_apart(source: Path, target: Path, layer: str) -> None:
    from lebench.frontend.tuned import move_encoder

    saved = read_weights(source, 1)
    move_encoder(saved, _PREFIX, target / ENCODER_STRUCTURE, layer, target / ENCODER)
    weights_path(target, 1).parent.mkdir()
    save_file(saved, weights_path(target, 1))
