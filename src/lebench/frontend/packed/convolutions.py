"""The strided convolutions, as matrix products over time-major activations.

Each waveform starts on a multiple of the hop. A frame depends only on its own samples, so the frames
that straddle two utterances are simply dropped.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from lebench.frontend.devices import autocast, sent

# On a CPU, a block's activations (8 MB at the first layer) stay in cache and out of fresh pages.
_CPU_BLOCK_FRAMES = 64
# On a GPU, a block is large enough to keep it busy, and its first layer takes 270 MB in half precision.
_GPU_BLOCK_FRAMES = 4096


def hop_and_window(config: Any) -> tuple[int, int]:
    window = 1
    for kernel, stride in zip(config.conv_kernel[::-1], config.conv_stride[::-1], strict=True):
        window = (window - 1) * stride + kernel
    return math.prod(config.conv_stride), window


def as_matrices(layers: Any, dtype: torch.dtype) -> list[Tensor]:
    """Each kernel as (taps x channels in, channels out)."""
    return [layer.conv.weight.permute(2, 1, 0).flatten(0, 1).to(dtype).contiguous() for layer in layers]


def _patches(x: Tensor, kernel: int, stride: int) -> Iterator[tuple[Tensor, slice]]:
    """Views of x that hold up to `stride` frames a row, each with the kernel's rows that multiply it."""
    frames, channels = (len(x) - kernel) // stride + 1, x.shape[1]
    for first in range(0, kernel, stride):
        taps = slice(first * channels, min(first + stride, kernel) * channels)
        yield x.view(-1)[taps.start :].unfold(0, taps.stop - taps.start, stride * channels)[:frames], taps


class _Convolution(torch.autograd.Function):
    """No patch is copied. Autograd alone would fill a tensor of x's size for each view on the way back."""

    @staticmethod
    def forward(context: Any, x: Tensor, matrix: Tensor, bias: Tensor | None, kernel: int, stride: int) -> Tensor:
        context.save_for_backward(x, matrix)
        context.geometry = kernel, stride
        (rows, taps), *others = _patches(x, kernel, stride)
        total = F.linear(rows, matrix[taps].T, bias)
        for rows, taps in others:
            total.addmm_(rows, matrix[taps])
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, matrix = context.saved_tensors
        of_x = torch.zeros_like(x)
        for rows, taps in _patches(of_x, *context.geometry):
            rows.addmm_(gradient, matrix[taps].T)
        of_matrix = torch.cat([rows.T @ gradient for rows, _ in _patches(x, *context.geometry)])
        return of_x, of_matrix, gradient.sum(0) if context.needs_input_grad[2] else None, None, None


def _fold_group_norm(layer: Any, waveforms: Sequence[Tensor]) -> Tensor:
    """The first convolution and its norm over each utterance, as one affine map per utterance.

    The convolution is linear in its patches, so their mean and covariance give its output's.
    """
    kernel, means, covariances = layer.conv.weight[:, 0].T.double(), [], []
    for waveform in waveforms:
        patches = waveform.double().unfold(0, len(kernel), layer.conv.stride[0])
        means.append(patches.mean(0))
        centred = patches - means[-1]
        covariances.append(centred.T @ centred / len(centred))
    variances = ((torch.stack(covariances) @ kernel) * kernel).sum(1, keepdim=True)
    weights = kernel * layer.layer_norm.weight * (variances + layer.layer_norm.eps).rsqrt()
    biases = layer.layer_norm.bias - torch.stack(means)[:, None] @ weights
    return torch.cat([weights, biases], dim=1).float()


def _block(layers: Any, matrices: list[Tensor], patches: Tensor, folded: Tensor | None, needed: int) -> Tensor:
    """From the first layer's patches, grouped by frame, of which the first `needed` count.

    All stays in the matrices' type. Autocast would put the norms in fp32, which doubles the largest activations.
    """
    dtype = matrices[0].dtype
    with autocast(patches.device):
        for index, (layer, matrix) in enumerate(zip(layers, matrices, strict=True)):
            conv = layer.conv
            bias = None if conv.bias is None else conv.bias.to(dtype)
            if index == 0 and folded is not None:  # in fp32, because the folded weights can be large
                x = torch.bmm(F.pad(patches, (0, 1), value=1.0), folded).flatten(0, 1)[:needed].to(dtype)
            elif index == 0:
                x = F.linear(patches.flatten(0, 1)[:needed].to(dtype), matrix.T, bias)
            else:
                x = _Convolution.apply(x, matrix, bias, conv.kernel_size[0], conv.stride[0])
            if folded is None:
                norm = layer.layer_norm
                x = F.layer_norm(x, norm.normalized_shape, norm.weight.to(dtype), norm.bias.to(dtype), norm.eps)
            x = layer.activation(x)
    return x


def forward(
    layers: Any, matrices: list[Tensor], config: Any, waveforms: Sequence[Tensor], kept_share: float = 1.0
) -> tuple[Tensor, list[int]]:
    """The frames end to end, and how many each waveform has. A waveform is at least a window long.

    Only `kept_share` of the activations are kept for the backward pass, which computes the others again.
    """
    hop, window = hop_and_window(config)
    (kernel,), (stride,) = layers[0].conv.kernel_size, layers[0].conv.stride
    slots = [math.ceil(len(waveform) / hop) for waveform in waveforms]
    extra = math.ceil((window - hop) / hop)  # frames of first-layer context beyond a block
    silence = waveforms[0].new_zeros(extra * hop + kernel + hop)
    pieces = [piece for waveform in waveforms for piece in (waveform, silence[: -len(waveform) % hop])]
    signal, total = torch.cat([*pieces, silence]), sum(slots)
    patches = signal.unfold(0, kernel, stride)[: (total + extra) * hop // stride].unflatten(0, (-1, hop // stride))

    owners = torch.repeat_interleave(torch.tensor([*slots[:-1], slots[-1] + extra]))
    has_group_norm = getattr(config, "feat_extract_norm", "layer") == "group"  # data2vec only has layer norms
    affine = _fold_group_norm(layers[0], waveforms) if has_group_norm else None

    kept = int(kept_share * total)
    block = _CPU_BLOCK_FRAMES if signal.is_cpu else _GPU_BLOCK_FRAMES
    outputs = []
    for start, end in itertools.pairwise([*range(0, kept, block), *range(kept, total, block), total]):
        here = slice(start, end + extra)
        folded = None if affine is None else affine[sent(owners[here], signal.device)]
        arguments = layers, matrices, patches[here], folded, ((end - start - 1) * hop + window - kernel) // stride + 1
        outputs.append(_block(*arguments) if start < kept else checkpoint(_block, *arguments, use_reentrant=False))

    lengths = [(len(waveform) - window) // hop + 1 for waveform in waveforms]
    dropped_before = torch.tensor([0, *itertools.accumulate(slots)]) - torch.tensor([0, *itertools.accumulate(lengths)])
    rows = torch.arange(sum(lengths)) + dropped_before[:-1].repeat_interleave(torch.tensor(lengths))
    return torch.cat(outputs).index_select(0, sent(rows, signal.device)), lengths
