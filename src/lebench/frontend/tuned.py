"""A fine-tuned encoder as a transformers folder, apart from the other weights of the model that it was trained in."""

from pathlib import Path

import torch
import transformers
from torch import Tensor

from lebench.frontend import weights
from lebench.frontend.spec import taps_of


def _encoder_of(model: transformers.PreTrainedModel) -> torch.nn.Module:
    return model.get_encoder() if model.config.is_encoder_decoder else model


def read_encoder(folder: Path, prefix: str) -> dict[str, Tensor]:
    """Its weights, under the names that they have in the whole model."""
    model, _ = weights.load(folder, {}, trust_remote_code=False, with_weights=True)
    return {prefix + name: weight for name, weight in _encoder_of(model).state_dict().items()}


def move_encoder(saved: dict[str, Tensor], prefix: str, structure: Path, layer: str, folder: Path) -> None:
    """Take the encoder's weights out of `saved`, and write them to the folder. `structure` has its configs.

    The layers above the one that was trained on are gone, and so is Whisper's decoder.
    """
    depth = weights.get_encoder_config(transformers.AutoConfig.from_pretrained(structure)).num_hidden_layers
    kept = {"num_hidden_layers": max(1, *taps_of(layer, depth)), "decoder_layers": 0}
    model, preprocessor = weights.load(structure, kept, trust_remote_code=False, with_weights=False)
    encoder = _encoder_of(model)
    encoder.load_state_dict({name: saved.pop(prefix + name) for name in encoder.state_dict()})
    model.save_pretrained(folder)
    preprocessor.save_pretrained(folder)
