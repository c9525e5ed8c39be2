"""In an export, a fine-tuned encoder is a transformers folder, and `model.pth` has the other weights alone."""

from pathlib import Path

import torch
from torch import Tensor

from lebench.experiments.exporting import ENCODER
from lebench.frontend.tuned import move_encoder, read_encoder
from lebench.systems.seq2seq import files

_PREFIX = "frontend.encoder.model."


def read_weights(folder: Path) -> dict[str, Tensor]:
    """All of a model's, from an experiment or from an export."""
    saved = torch.load(folder / files.WEIGHTS, map_location="cpu", weights_only=True)
    if not (folder / files.ENCODER_STRUCTURE).exists():
        return saved
    return saved | read_encoder(folder / ENCODER, _PREFIX)


def save_apart(source: Path, target: Path, layer: str) -> None:
    saved = read_weights(source)
    move_encoder(saved, _PREFIX, target / files.ENCODER_STRUCTURE, layer, target / ENCODER)
    torch.save(saved, target / files.WEIGHTS)
