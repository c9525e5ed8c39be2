"""`--layer weighted`: a learnt sum of an encoder's layers."""

import torch
import torch.nn.functional as F
from torch import Tensor


def standardised_layers(features: Tensor, layers: int) -> Tensor:
    """From (frames, layers x width) to (layers, frames, width), each layer standardised over the utterance."""
    stacked = features.unflatten(1, (layers, -1)).transpose(0, 1)
    return F.layer_norm(stacked, stacked.shape[1:])


def mixed(layers: Tensor, logits: Tensor) -> Tensor:
    return torch.tensordot(logits.softmax(0), layers, 1)
