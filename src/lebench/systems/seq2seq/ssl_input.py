"""How an SSL encoder's layers enter an ESPnet model."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from espnet2.asr.frontend.abs_frontend import AbsFrontend
from espnet2.asr.preencoder.abs_preencoder import AbsPreEncoder
from torch import Tensor, nn

from lebench.frontend.devices import autocast
from lebench.frontend.frozen import FrozenEncoder
from lebench.frontend.mixing import mixed, standardised_layers
from lebench.frontend.opening import open_encoder

# As wav2vec 2.0, Pantagruel and Whisper name them.
_CONVOLUTIONS = re.compile(r"(^|\.)(feature_extractor|local_encoder)\.|^conv[12]\.")


def padded(utterances: Sequence[Tensor]) -> Tensor:
    """As torch's `pad_sequence`, whose backward pass copies the whole batch once for each utterance."""
    longest, width = max(map(len, utterances)), utterances[0].shape[1]
    zeros = utterances[0].new_zeros(longest, width)
    pieces = [piece for frames in utterances for piece in (frames, zeros[len(frames) :])]
    return torch.cat(pieces).view(len(utterances), longest, width)


class SslFrontend(AbsFrontend):
    """Waveforms to layers inside the model: to fine-tune, or to recompute what is too large to store."""

    precision = torch.float32  # the trainer sets it, because ESPnet switches mixed precision off around a front end

    def __init__(
        self, frozen: bool = False, freeze_convolutions: bool = False, frozen_batches: int = 0, **settings: Any
    ) -> None:
        super().__init__()
        encoder = open_encoder(**settings)
        self.width, self.frozen_batches = encoder.width, frozen_batches
        if frozen_batches:  # the head trains alone at first; a buffer, so that a resumed run knows for how much longer
            self.register_buffer("batches_seen", torch.tensor(0))
        self.encoder = None if frozen else encoder
        # Not a submodule, so that checkpoints are the same as with stored features.
        self._frozen: dict[str, Any] = {"encoder": encoder} if frozen else {}
        if freeze_convolutions:
            for name, weight in encoder.model.named_parameters():
                if _CONVOLUTIONS.search(name):
                    weight.requires_grad_(False)

    def output_size(self) -> int:
        return self.width

    def forward(self, input: Tensor, input_lengths: Tensor) -> tuple[Tensor, Tensor]:
        waveforms = [row[:length] for row, length in zip(input, input_lengths.tolist(), strict=True)]
        if self.encoder is not None:
            is_waiting = self.training and self.frozen_batches and self.batches_seen.add_(1) <= self.frozen_batches
            has_gradients = torch.is_grad_enabled() and not is_waiting
            with torch.set_grad_enabled(has_gradients), autocast(input.device, self.precision):
                outputs = self.encoder(waveforms)
        else:
            if "on device" not in self._frozen:
                self._frozen["on device"] = FrozenEncoder(self._frozen["encoder"], input.device)
            outputs = self._frozen["on device"].encode(waveforms, input.device)
        lengths = torch.tensor([len(output) for output in outputs], device=input_lengths.device)
        return padded(outputs).to(input.dtype), lengths


class LayerMix(AbsPreEncoder):
    """Standardises each layer over each utterance; then, if there are several, learns their weighted sum."""

    def __init__(self, input_size: int, layers: int = 1) -> None:
        super().__init__()
        self.layers, self.width = layers, input_size // layers
        self.logits = nn.Parameter(torch.zeros(layers)) if layers > 1 else None

    def output_size(self) -> int:
        return self.width

    def forward(self, input: Tensor, input_lengths: Tensor) -> tuple[Tensor, Tensor]:
        outputs = []
        for row, length in zip(input, input_lengths.tolist(), strict=True):
            layers = standardised_layers(row[:length], self.layers)
            outputs.append(layers[0] if self.logits is None else mixed(layers, self.logits))
        return padded(outputs), input_lengths
