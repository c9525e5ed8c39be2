"""The positional convolutions, by overlap-save FFT: far fewer operations than their 128 taps, both ways."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lebench.frontend.devices import sent


def _stages(embedding: Any) -> list[Any]:
    """data2vec stacks five short convolutions where the others have one."""
    return list(getattr(embedding, "layers", [embedding]))


def _block_size(conv: torch.nn.Conv1d) -> int:
    """A power of two, which is where an FFT is fastest."""
    return 2 ** math.ceil(math.log2(conv.kernel_size[0]))


def _spectrum(conv: torch.nn.Conv1d) -> Tensor:
    """The kernel as (frequencies x groups, channels in, channels out), for windows of two blocks."""
    weight, size = conv.weight.float().unflatten(0, (conv.groups, -1)), 2 * _block_size(conv)
    # As a product with the transform's matrix, the result comes out in the order that is wanted.
    angles = (
        2 * torch.pi / size * torch.outer(torch.arange(size // 2 + 1), torch.arange(weight.shape[3])).remainder(size)
    )
    taps = weight.transpose(1, 2).flatten(0, 2).T
    real, imaginary = (sent(wave(angles), weight.device) @ taps for wave in (torch.cos, torch.sin))
    return torch.complex(real, imaginary).view(-1, weight.shape[2], weight.shape[1])


def spectra(embedding: Any) -> list[Tensor]:
    return [_spectrum(stage.conv) for stage in _stages(embedding)]


def _convolve(conv: torch.nn.Conv1d, spectrum: Tensor, x: Tensor, lengths: Sequence[int]) -> Tensor:
    """Half a kernel of zeros goes between the utterances."""
    block, gap = _block_size(conv), conv.kernel_size[0] // 2
    owners = torch.repeat_interleave(torch.tensor(lengths))
    rows = sent(torch.arange(len(x)) + gap * owners, x.device)
    blocks = math.ceil((len(x) + gap * (len(lengths) - 1)) / block)
    spaced = x.new_zeros((blocks + 1) * block, x.shape[1], dtype=torch.float32).index_copy(0, rows + gap, x.float())

    windows = torch.fft.rfft(spaced.unfold(0, 2 * block, block))  # block, channel, frequency
    grouped = windows.unflatten(1, (conv.groups, -1)).permute(3, 1, 0, 2).flatten(0, 1).contiguous()
    mixed = torch.bmm(grouped, spectrum).unflatten(0, (-1, conv.groups))
    outputs = torch.fft.irfft(mixed.permute(2, 1, 3, 0).flatten(1, 2), 2 * block)[..., :block]
    assert conv.bias is not None
    return (outputs.transpose(1, 2).flatten(0, 1).index_select(0, rows) + conv.bias).to(x.dtype)


def forward(embedding: Any, kernel_spectra: list[Tensor], x: Tensor, lengths: Sequence[int]) -> Tensor:
    """x holds the utterances' frames end to end."""
    for stage, spectrum in zip(_stages(embedding), kernel_spectra, strict=True):
        x = _convolve(stage.conv, spectrum, x, lengths)
        x = stage.activation(stage.layer_norm(x) if hasattr(stage, "layer_norm") else x)
    return x
