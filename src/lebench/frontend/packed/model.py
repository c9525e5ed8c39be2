"""The whole packed pass."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from lebench.frontend.devices import autocast, compute_type, sent
from lebench.frontend.packed import blocks, convolutions, positions
from lebench.frontend.packed.attention import Utterances

_FAMILIES = ("Wav2Vec2Model", "HubertModel", "Data2VecAudioModel", "WavLMModel")
_OTHER_PARTS = ("add_adapter", "adapter_attn_dim", "conv_pos_batch_norm")


def supports(model: Any) -> bool:
    is_known = type(model).__name__ in _FAMILIES and type(model).__module__.startswith("transformers.")
    return is_known and not any(getattr(model.config, name, None) for name in _OTHER_PARTS)


class Derived(NamedTuple):
    """Weights in the shapes that the pass wants. A frozen model derives them once."""

    kernels: list[Tensor]
    position_spectra: list[Tensor]
    projections: list[blocks.Projection | None]

    @classmethod
    def of(cls, model: Any, is_frozen: bool = False) -> "Derived":
        weight = model.feature_projection.projection.weight
        dtype = compute_type(weight)
        projections = [blocks.joint_projection(layer) if is_frozen else None for layer in model.encoder.layers]
        with autocast(weight.device):
            kernels = convolutions.as_matrices(model.feature_extractor.conv_layers, dtype)
            return cls(kernels, positions.spectra(model.encoder.pos_conv_embed), projections)


def _spans(length: int, span: int, share: float) -> Tensor:
    """Random spans, which may overlap. What is shorter than a span has none."""
    starts = torch.randperm(max(0, length - span + 1))[: int(share * length / span + torch.rand(()))]
    return torch.zeros(length, dtype=torch.bool).index_fill(0, (starts[:, None] + torch.arange(span)).flatten(), True)


def hide_frames(model: Any, x: Tensor, is_hidden: Tensor) -> Tensor:
    return torch.where(is_hidden[:, None], model.masked_spec_embed.to(x.dtype), x)


def _masked(model: Any, x: Tensor, lengths: list[int]) -> Tensor:
    """In each utterance, spans of frames become the mask embedding, and spans of channels zero."""
    config = model.config
    frames = torch.cat([_spans(length, config.mask_time_length, config.mask_time_prob) for length in lengths])
    channels = torch.stack([_spans(x.shape[1], config.mask_feature_length, config.mask_feature_prob) for _ in lengths])
    owners = sent(torch.repeat_interleave(torch.tensor(lengths)), x.device)
    return hide_frames(model, x, sent(frames, x.device)).masked_fill(sent(channels, x.device)[owners], 0)


def _tapped(
    model: Any, derived: Derived, x: Tensor, lengths: list[int], taps: Sequence[int], kept_share: float
) -> dict[int, Tensor]:
    """From the first block's input to the tapped blocks' outputs."""
    config, layers = model.config, model.encoder.layers
    utterances, bias_by_place = Utterances(lengths, x.device), None
    if compute_bias := getattr(layers[0].attention, "compute_bias", None):
        longest = utterances.longest_padded
        bias_by_place = compute_bias(longest, longest).to(derived.kernels[0].dtype).contiguous()
    # The top blocks are the ones kept: the backward pass frees them before it has to recompute any.
    last_recomputed = max(taps) - int(kept_share * max(taps))
    tapped = {0: x} if 0 in taps else {}
    for number in range(1, max(taps) + 1):
        if not (model.training and config.layerdrop and torch.rand(()) < config.layerdrop):
            layer, projection = layers[number - 1], derived.projections[number - 1]
            block = layer, x, utterances, blocks.is_pre_norm(config), projection, bias_by_place
            is_kept = number > last_recomputed
            x = blocks.forward(*block) if is_kept else checkpoint(blocks.forward, *block, use_reentrant=False)
        if number in taps:
            tapped[number] = x
    return tapped


def transform(
    model: Any, derived: Derived, x: Tensor, lengths: list[int], taps: Sequence[int], depth: int, kept_share: float
) -> Tensor:
    """The Transformer, from the projected frames to the tapped layers side by side."""
    encoder, pre_norm = model.encoder, blocks.is_pre_norm(model.config)
    # In mixed precision the blocks' sum stays in fp32, as the weights do.
    x = x.to(encoder.layer_norm.weight.dtype)
    x = x + positions.forward(encoder.pos_conv_embed, derived.position_spectra, x, lengths)
    x = encoder.dropout(x if pre_norm else encoder.layer_norm(x))
    tapped = _tapped(model, derived, x, lengths, taps, kept_share)
    if pre_norm and depth in taps:
        tapped[depth] = encoder.layer_norm(tapped[depth])
    return torch.cat([tapped[tap] for tap in taps], dim=1) if len(taps) > 1 else tapped[taps[0]]


def convolve(model: Any, derived: Derived, waveforms: Sequence[Tensor], kept_share: float) -> tuple[Tensor, list[int]]:
    """The convolutions' frames end to end, and how many each waveform has."""
    layers = model.feature_extractor.conv_layers
    return convolutions.forward(layers, derived.kernels, model.config, waveforms, kept_share)


def forward(
    model: Any, derived: Derived, waveforms: Sequence[Tensor], taps: Sequence[int], depth: int, kept_share: float = 1.0
) -> list[Tensor]:
    """For each waveform, the tapped layers side by side. 0 is the first block's input; `depth` is the output."""
    frames, lengths = convolve(model, derived, waveforms, kept_share)
    x = model.feature_projection(frames)
    x = x[0] if isinstance(x, tuple) else x  # all but HuBERT also return the projection's input
    if model.training and getattr(model.config, "apply_spec_augment", hasattr(model, "masked_spec_embed")):
        x = _masked(model, x, lengths)
    return list(transform(model, derived, x, lengths, taps, depth, kept_share).split(lengths))
