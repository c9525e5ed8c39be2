"""Any transformers speech encoder, through its own forward pass."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError
from lebench.frontend.batches import like_lengths
from lebench.frontend.devices import sent

# Whisper pads every clip to 30 s anyway. w2v-BERT masks padding, and its convolutions only look back.
_IGNORE_PADDING = ("whisper", "wav2vec2-bert")
_MOST_PADDED_CLIPS = 16  # of 30 s each


def layer_stack(model: Any) -> torch.nn.ModuleList:
    """The Transformer blocks: the heaviest list of modules in the model."""
    lists = [module for module in model.modules() if isinstance(module, torch.nn.ModuleList)]
    if not lists:
        raise UserError(f"{type(model).__name__} has no list of layers")
    named = getattr(getattr(model, "encoder", model), "layers", None)
    return named or max(lists, key=lambda layers: sum(weight.numel() for weight in layers.parameters()))


def get_encoder_module(model: Any) -> Any:
    """Return the part of `model` that outputs hidden states, without any decoder or CTC head."""
    encoder = model.get_encoder()
    return encoder if isinstance(encoder, transformers.PreTrainedModel) else model


@contextmanager
def keep_first_layer_only(model: Any) -> Iterator[None]:
    """Remove the other blocks for the duration of the context, which makes a forward pass cheap."""
    layers = layer_stack(model)
    upper_layers = list(layers[1:])
    del layers[1:]
    try:
        yield
    finally:
        layers.extend(upper_layers)


def get_max_samples(preprocessor: Any) -> float:
    """Return the length above which `preprocessor` would truncate a waveform (Whisper) or split it (Cohere)."""
    if hasattr(preprocessor, "max_audio_clip_s"):
        return (preprocessor.max_audio_clip_s - preprocessor.overlap_chunk_second) * SAMPLE_RATE
    return getattr(preprocessor, "n_samples", math.inf)


def standardised(waveforms: Sequence[Tensor], preprocessor: Any) -> Sequence[Tensor]:
    """Each to a mean of 0 and a variance of 1. A layer norm would leave each one to a single processor of a GPU."""
    if not preprocessor.do_normalize:
        return waveforms
    epsilon = getattr(preprocessor, "normalize_epsilon", 1e-7)
    moments = (torch.var_mean(waveform, correction=0) for waveform in waveforms)
    variances, means = map(torch.stack, zip(*moments, strict=True))
    scales = (variances + epsilon).rsqrt()
    return [torch.addcmul(*each) for each in zip(-means * scales, waveforms, scales, strict=True)]


def takes_waveforms(preprocessor: Any) -> bool:
    return type(preprocessor).__name__ == "Wav2Vec2FeatureExtractor"


def may_batch(model: Any) -> bool:
    return model.config.model_type in _IGNORE_PADDING and not getattr(model.config, "add_adapter", False)


def _prepared(preprocessor: Any, waveform: Tensor) -> Tensor:
    if takes_waveforms(preprocessor):
        return standardised([waveform], preprocessor)[0]
    with torch.autocast("cpu", enabled=False):
        prepared = preprocessor(waveform.cpu().numpy(), sampling_rate=SAMPLE_RATE, return_tensors="pt")
    inputs = prepared[preprocessor.model_input_names[0]][0]
    has_mask = "attention_mask" in prepared and not hasattr(preprocessor, "n_samples")
    return inputs[: int(prepared["attention_mask"].sum())] if has_mask else inputs


def _tapped(model: Any, inputs: Tensor, taps: Sequence[int], depth: int, **options: Tensor) -> Tensor:
    # Hooks, because what `hidden_states` holds differs between models and between releases of transformers.
    states: list[Tensor] = []
    layers = layer_stack(model)
    hooks = [
        layers[0].register_forward_pre_hook(
            lambda _, args, named: states.append(args[0] if args else named["hidden_states"]),
            with_kwargs=True,
        ),
        *(
            layer.register_forward_hook(lambda _, __, out: states.append(out[0] if isinstance(out, tuple) else out))
            for layer in layers
        ),
    ]
    try:
        last = get_encoder_module(model)(inputs, **options)[0]
    finally:
        for hook in hooks:
            hook.remove()
    return torch.cat([last if tap == depth else states[tap] for tap in taps], dim=-1)


def _batch(model: Any, preprocessor: Any, waveforms: Sequence[Tensor], taps: Sequence[int], depth: int) -> list[Tensor]:
    weight = next(model.parameters())
    inputs = [_prepared(preprocessor, waveform) for waveform in waveforms]
    input_lengths, options = [len(features) for features in inputs], {}
    if min(input_lengths) < max(input_lengths):
        is_speech = torch.arange(max(input_lengths)) < torch.tensor(input_lengths)[:, None]
        options["attention_mask"] = sent(is_speech.long(), weight.device)
    padded = sent(pad_sequence(inputs, batch_first=True), weight.device).to(weight.dtype)
    outputs = _tapped(model, padded, taps, depth, **options)
    if hasattr(preprocessor, "n_samples"):  # Whisper pads every waveform to that length
        frame_counts = [math.ceil(len(waveform) * outputs.shape[1] / preprocessor.n_samples) for waveform in waveforms]
    else:
        frame_counts = [math.ceil(length * outputs.shape[1] / max(input_lengths)) for length in input_lengths]
    return [frames[:frame_count] for frames, frame_count in zip(outputs, frame_counts, strict=True)]


def _groups(waveforms: Sequence[Tensor], preprocessor: Any, in_batches: bool) -> list[list[int]]:
    if in_batches and not hasattr(preprocessor, "n_samples"):
        return like_lengths([len(waveform) for waveform in waveforms])
    size, indices = _MOST_PADDED_CLIPS if in_batches else 1, list(range(len(waveforms)))
    return [indices[start : start + size] for start in indices[::size]]


def recompute_blocks(model: Any, kept_share: float) -> None:
    """Have the backward pass compute the lower blocks again, through the switch that transformers' blocks have."""
    layers = layer_stack(model)
    for index, layer in enumerate(layers):
        vars(layer)["gradient_checkpointing"] = index < len(layers) - int(kept_share * len(layers))
        vars(layer)["_gradient_checkpointing_func"] = partial(checkpoint, use_reentrant=False)


def forward(
    model: Any, preprocessor: Any, waveforms: Sequence[Tensor], taps: Sequence[int], depth: int, in_batches: bool
) -> list[Tensor]:
    """Unless `in_batches`, one utterance at a time, so that padding changes nothing."""
    config, outputs = model.config, dict[int, Tensor]()
    masks = getattr(config, "apply_spec_augment", False)
    shortest_to_mask = SAMPLE_RATE * (getattr(config, "mask_time_length", 0) + 2) // 50
    for group in _groups(waveforms, preprocessor, in_batches):
        members = [waveforms[index] for index in group]
        # transformers raises an error for a clip shorter than one mask.
        config.apply_spec_augment = masks and max(map(len, members)) >= shortest_to_mask
        outputs |= zip(group, _batch(model, preprocessor, members, taps, depth), strict=True)
    config.apply_spec_augment = masks
    return [outputs[index] for index in range(len(waveforms))]
