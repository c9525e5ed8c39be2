"""One Transformer block over a packed sequence."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from lebench.frontend.packed.attention import PositionBias, Utterances

type Projection = tuple[Tensor, Tensor]  # a matrix and its bias


def is_pre_norm(config: Any) -> bool:
    return getattr(config, "do_stable_layer_norm", False)


def joint_projection(layer: Any) -> Projection:
    """Queries, keys and values in one product."""
    parts = layer.attention.q_proj, layer.attention.k_proj, layer.attention.v_proj
    return torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])


def _gates(attention: Any, x: Tensor) -> Tensor:
    """How much WavLM's position bias counts, for each frame and head."""
    logits = attention.gru_rel_pos_linear(x.unflatten(1, (attention.num_heads, -1)))
    update, reset = logits.unflatten(2, (2, -1)).sum(3).sigmoid().unbind(2)
    return update * (reset * attention.gru_rel_pos_const.flatten() - 1) + 2


def forward(
    layer: Any,
    x: Tensor,
    utterances: Utterances,
    pre_norm: bool,
    projection: Projection | None = None,
    bias_by_place: Tensor | None = None,
) -> Tensor:
    """A frozen model gives the `projection`, which it has joined once."""
    attention = layer.attention
    source = layer.layer_norm(x) if pre_norm else x
    projected = F.linear(source, *(projection or joint_projection(layer))).unflatten(1, (3, attention.num_heads, -1))
    bias = None if bias_by_place is None else PositionBias(bias_by_place, _gates(attention, source).to(projected.dtype))
    attended = utterances.attend(projected, attention.dropout if layer.training else 0.0, bias)
    x = x + layer.dropout(attention.out_proj(attended))
    if pre_norm:
        return x + layer.feed_forward(layer.final_layer_norm(x))
    x = layer.layer_norm(x)
    return layer.final_layer_norm(x + layer.feed_forward(x))
