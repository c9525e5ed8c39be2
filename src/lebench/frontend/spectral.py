"""Filterbanks, MFCC and spectrograms, with Kaldi's option names and values, but a dither that is the same each time."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torchaudio.compliance import kaldi

from lebench.errors import UserError
from lebench.frontend.spec import hop_and_window

_FUNCTIONS = {"fbank": kaldi.fbank, "mfcc": kaldi.mfcc, "spectrogram": kaldi.spectrogram}
# Where torchaudio's defaults are not those of Kaldi's binaries.
_KALDI_DEFAULTS: dict[str, dict[str, Any]] = {"mfcc": {"use_energy": True}}
_FIXED = {"waveform", "sample_frequency", "snip_edges", "channel", "subtract_mean", "min_duration"}
_FRAMES_AT_ONCE = 6000


class SpectralFeatures:
    def __init__(self, kind: str, options: dict[str, Any]) -> None:
        self.function = _FUNCTIONS[kind]
        known = inspect.signature(self.function).parameters.keys() - _FIXED | {"lowest_bins"}
        if unknown := options.keys() - known:
            raise UserError(f"{kind} has no option {min(unknown)}; it has {', '.join(sorted(known))}")
        self.options = {"energy_floor": 0.0} | _KALDI_DEFAULTS.get(kind, {}) | options
        self.dither = self.options.pop("dither", 0.0)
        self.bins = self.options.pop("lowest_bins", None)  # telephone speech has nothing above 4 kHz
        self.hop, self.window = hop_and_window(options)

    def blocks(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        if (length := len(samples)) < self.window:  # it gives one frame
            samples = np.pad(samples, (0, self.window - length))
        noise = torch.randn(len(samples) if self.dither else 0, generator=torch.Generator().manual_seed(length))
        step = _FRAMES_AT_ONCE * self.hop
        for start in range(0, len(samples) - self.window + 1, step):
            piece = slice(start, start + step + self.window - self.hop)
            scaled = torch.from_numpy(samples[piece] * 32768)  # Kaldi reads 16-bit values
            scaled += self.dither * noise[piece] if self.dither else 0
            yield self.function(scaled[None], **self.options)[:, : self.bins].numpy()

    def __call__(self, waveforms: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [np.concatenate(list(self.blocks(samples))) for samples in waveforms]
