"""Features from a frozen encoder: fp32 on a CPU, half precision on a GPU."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError
from lebench.frontend.batches import batches, within_memory
from lebench.frontend.devices import autocast, sent
from lebench.frontend.layered import LayeredEncoder, joined, relative_error, trial_signals

log = logging.getLogger(__name__)

_BATCH_SECONDS = {"cpu": 30, "cuda": 300}
HALF_TOLERANCE = 5e-3  # some checkpoints amplify rounding a hundredfold in their top layer


class FrozenEncoder:
    def __init__(self, encoder: LayeredEncoder, device: torch.device) -> None:
        self.device, self.frames = device, encoder.frames
        encoder.to(device)
        half = encoder.in_half_precision() if device.type == "cuda" else None
        self.exact = encoder.freeze()
        self.half = half and self._checked(half.freeze())

    @torch.no_grad()
    def _checked(self, half: LayeredEncoder) -> LayeredEncoder | None:
        signals = trial_signals(self.device)
        if (error := relative_error(half(signals), self.exact(signals))) > HALF_TOLERANCE:
            log.warning("Half precision differs from fp32 by %.1e: using fp32", error)
            return None
        return half

    @torch.no_grad()
    def _batch(self, pieces: list[Tensor], device: torch.device) -> list[Tensor]:
        waveforms = [sent(piece, self.exact.input_device) if piece.is_cpu else piece for piece in pieces]
        for encoder in filter(None, (self.half, self.exact)):  # half precision can overflow
            with autocast(self.device):
                outputs = encoder(waveforms)
            frames = torch.cat(outputs)
            if frames.sum(dtype=torch.float32).isfinite():
                return list(frames.to(device).split([len(output) for output in outputs]))
        raise UserError("the encoder's output is not finite: its weights are damaged")

    def _outputs(self, pieces: Iterable[Tensor], device: torch.device) -> Iterator[Tensor]:
        """They go to `device` batch by batch, so a long recording never sits whole on the GPU."""
        for batch in batches(pieces, len, _BATCH_SECONDS[self.device.type] * SAMPLE_RATE):
            yield from within_memory(partial(self._batch, device=device), batch)

    def encode(self, waveforms: Sequence[Tensor], device: torch.device) -> list[Tensor]:
        windows = [self.exact.windows(waveform) for waveform in waveforms]
        outputs = self._outputs((piece for utterance in windows for piece in utterance), device)
        return [joined(outputs, len(utterance)).float() for utterance in windows]

    def blocks(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        outputs = self._outputs(self.exact.windows(torch.from_numpy(samples)), torch.device("cpu"))
        return (output.float().numpy() for output in outputs)

    def __call__(self, waveforms: Sequence[np.ndarray]) -> list[np.ndarray]:
        outputs = self.encode([torch.from_numpy(samples) for samples in waveforms], torch.device("cpu"))
        return [output.numpy() for output in outputs]
