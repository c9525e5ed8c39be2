"""What every kind of encoder is to the rest of lebench: one torch module, for extraction and for fine-tuning."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from lebench.frontend.geometry import Geometry
from lebench.frontend.recomputing import Recomputes
from lebench.frontend.spec import Frames

LONGEST_SECONDS = 60  # attention takes the square of the length: a longer clip is encoded in windows
ROUNDING = 1e-3  # rounding stays a hundred times below this relative error; another computation goes far above


def relative_error(found: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    if [tensor.shape for tensor in found] != [tensor.shape for tensor in expected]:
        return float("inf")
    difference = torch.cat(list(found)).float() - torch.cat(list(expected))
    return float((difference.norm() / torch.cat(list(expected)).norm()).nan_to_num(float("inf")))


def joined(outputs: Iterator[Tensor], windows: int) -> Tensor:
    """The next utterance's frames, from those of its windows."""
    return torch.cat(list(itertools.islice(outputs, windows))) if windows > 1 else next(outputs)


def trial_signals(device: torch.device) -> list[Tensor]:
    noise = 0.1 * torch.randn(6000, generator=torch.Generator().manual_seed(0))
    return [(noise[:3700] * torch.linspace(0, 1, 3700)).to(device), noise[3700:].to(device)]


class LayeredEncoder(Recomputes, ABC):
    """Maps 16 kHz waveforms to (frames, layers x width) tensors, each the same whatever shares its batch."""

    model: Any
    depth: int
    taps: list[int]  # the layers that it gives
    width: int  # of those together
    geometry: Geometry
    shortest: int  # clip that it takes, in samples
    longest: int  # window, in samples

    @abstractmethod
    def encode_windows(self, windows: list[Tensor]) -> list[Tensor]: ...

    @abstractmethod
    def in_half_precision(self) -> Self:
        """A second encoder, beside this one."""

    @abstractmethod
    def save_description(self, folder: Path) -> None:
        """What a fine-tuned model must keep, besides its weights, to build this module again."""

    @property
    def frames(self) -> Frames:
        return self.geometry.to_frames(len(self.taps))

    @property
    def input_device(self) -> torch.device:
        """Where waveforms are best given."""
        return next(self.parameters()).device

    def freeze(self) -> Self:
        """Call once the module has its final device and type."""
        return self.eval().requires_grad_(False)

    def windows(self, waveform: Any) -> list[Any]:
        """Equal pieces whose frames, joined, are as many as the whole's and at the same times."""
        if len(waveform) <= self.longest:
            return [waveform]
        hop, overlap = self.geometry.hop, self.geometry.overlap
        frame_count = math.ceil((len(waveform) - overlap) / hop)
        window_count = math.ceil(frame_count / ((self.longest - overlap) // hop))
        cuts = [index * frame_count // window_count * hop for index in range(window_count + 1)]
        return [waveform[start : end + overlap] for start, end in itertools.pairwise(cuts)]

    def forward(self, waveforms: Sequence[Tensor]) -> list[Tensor]:
        padded = (F.pad(w, (0, self.shortest - len(w))) if len(w) < self.shortest else w for w in waveforms)
        windows = [self.windows(waveform) for waveform in padded]
        outputs = iter(self.encode_windows([piece for utterance in windows for piece in utterance]))
        return [joined(outputs, len(utterance)) for utterance in windows]
