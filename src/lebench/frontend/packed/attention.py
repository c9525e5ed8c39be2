"""Self-attention within each utterance of a packed sequence."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from lebench.frontend.batches import like_lengths
from lebench.frontend.devices import is_ampere_or_later, sent

_ALIGNMENT = 8  # CUDA's attention kernels want sizes that are multiples of this
# cuDNN's kernel is left out because it is planned anew for each shape, and every batch has its own.
_MASKED_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class PositionBias(NamedTuple):
    """What WavLM adds to the attention's logits: a value for each pair of places, times a gate for each query."""

    by_place: Tensor  # heads, query, key
    gates: Tensor  # frames, heads


class _Padding(NamedTuple):
    """Utterances of like length, padded into batches."""

    rows: Tensor  # the frame that fills each place
    places: Tensor  # each frame's place
    is_speech: list[Tensor]  # for each batch: utterance, 1, 1, place


def _attend_batch(projected: Tensor, mask: Tensor | None, dropout: float) -> Tensor:
    query, key, value = projected.permute(2, 0, 3, 1, 4)
    return F.scaled_dot_product_attention(query, key, value, mask, dropout).transpose(1, 2).flatten(0, 1)


def _gated(by_place: Tensor, gates: Tensor) -> Tensor:
    """From gates of (utterances, places, heads) to a bias of (utterances, heads, places, places)."""
    length = gates.shape[1]
    return gates.transpose(1, 2)[..., None] * by_place[:, :length, :length]


def _aligned(length: int) -> int:
    return length + -length % _ALIGNMENT


class Utterances:
    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = list(lengths)
        self.starts = [0, *itertools.accumulate(lengths)]
        self.longest_padded = _aligned(max(lengths))
        self.device = device
        self.has_flash = is_ampere_or_later(device)

    @cached_property
    def _boundaries(self) -> Tensor:
        return sent(torch.tensor(self.starts, dtype=torch.int32), self.device)

    @cached_property
    def _padding(self) -> _Padding:
        lengths, starts = torch.tensor(self.lengths), torch.tensor(self.starts)
        rows, masks = [], []
        for members in like_lengths(self.lengths):
            steps = torch.arange(_aligned(self.lengths[members[0]]))
            masks.append(steps < lengths[members, None])
            rows.append((starts[members, None] + steps * masks[-1]).flatten())
        all_rows = torch.cat(rows)
        used = torch.cat([mask.flatten() for mask in masks]).nonzero()[:, 0]
        places = used[all_rows[used].argsort()]
        is_speech = [sent(mask[:, None, None], self.device) for mask in masks]
        return _Padding(sent(all_rows, self.device), sent(places, self.device), is_speech)

    def _one_by_one(self, projected: Tensor, dropout: float, bias: PositionBias | None) -> Tensor:
        """A CPU gains nothing from a batch, and would pay for its padding."""
        masks: list[Tensor | None] = [None] * len(self.lengths)
        if bias:
            masks = [_gated(bias.by_place, gates[None]) for gates in bias.gates.split(self.lengths)]
        utterances = zip(projected.split(self.lengths), masks, strict=True)
        return torch.cat([_attend_batch(frames[None], mask, dropout) for frames, mask in utterances])

    def _flash(self, projected: Tensor, dropout: float) -> Tensor:
        """This is the operator behind torch's `varlen_attn`, which does not pass a dropout on to it."""
        query, key, value = projected.unbind(1)
        bounds, longest = self._boundaries, max(self.lengths)
        flash = torch.ops.aten._flash_attention_forward
        return flash(query, key, value, bounds, bounds, longest, longest, dropout, False, False)[0]

    def _padded(self, projected: Tensor, dropout: float, bias: PositionBias | None) -> Tensor:
        rows, places, masks = self._padding

        def in_batches(x: Tensor) -> list[Tensor]:
            parts = x.index_select(0, rows).split([mask.numel() for mask in masks])
            return [part.unflatten(0, (len(mask), -1)) for part, mask in zip(parts, masks, strict=True)]

        logit_masks = masks
        if bias:
            pairs = zip(in_batches(bias.gates), masks, strict=True)
            logit_masks = [_gated(bias.by_place, gates).masked_fill(~mask, -torch.inf) for gates, mask in pairs]
        with sdpa_kernel(_MASKED_KERNELS):
            outputs = [_attend_batch(*pair, dropout) for pair in zip(in_batches(projected), logit_masks, strict=True)]
        return torch.cat(outputs).index_select(0, places)

    def attend(self, projected: Tensor, dropout: float, bias: PositionBias | None = None) -> Tensor:
        """From (frames, query-key-value, heads, size) to (frames, heads x size)."""
        if projected.is_cpu:
            return self._one_by_one(projected, dropout, bias).flatten(1)
        suits_flash = projected.dtype != torch.float32 and projected.shape[-1] % _ALIGNMENT == 0 and not bias
        if self.has_flash and suits_flash:
            return self._flash(projected, dropout).flatten(1)
        return self._padded(projected, dropout, bias).flatten(1)
