"""The published heads, and what they take."""

import numpy as np
import torch
from torch import Tensor, nn

from lebench.data.traces import Trace
from lebench.frontend.mixing import mixed, standardised_layers
from lebench.frontend.spec import Frames
from lebench.systems.emotion.recurrence import run_gru


class Input(nn.Module):
    """Spectral features are standardised with the training set's statistics; an encoder's are taken as they are."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, frames: Frames, width: int, is_spectral: bool) -> None:
        super().__init__()
        self.frames, self.is_spectral = frames, is_spectral
        self.register_buffer("mean", torch.zeros(width if is_spectral else 0))
        self.register_buffer("deviation", torch.ones(width if is_spectral else 0))

    def forward(self, matrix: np.ndarray) -> Tensor:
        features = torch.from_numpy(np.require(matrix, np.float32, "W"))
        if self.is_spectral:
            return (features - self.mean) / self.deviation
        return standardised_layers(features, self.frames.layers) if self.frames.layers > 1 else features

    def times(self, count: int, delay: float) -> np.ndarray:
        """Of the ratings that the frames predict."""
        return self.frames.first + delay + self.frames.period * np.arange(count)


class Head(nn.Module):
    """`linth`: a linear map and a tanh. `gru-N`: a GRU of that size before them."""

    def __init__(self, name: str, width: int, layers: int) -> None:
        super().__init__()
        width //= layers
        self.gru = None if name == "linth" else nn.GRU(width, int(name.removeprefix("gru-")))
        self.output = nn.Linear(self.gru.hidden_size if self.gru else width, 1)
        self.logits = nn.Parameter(torch.zeros(layers)) if layers > 1 else None

    def forward(self, features: Tensor) -> Tensor:
        features = features if self.logits is None else mixed(features, self.logits)
        return torch.tanh(self.output(run_gru(self.gru, features) if self.gru else features))[:, 0]

    @torch.no_grad()
    def predict(self, features: Tensor, source: Input, delay: float, times: np.ndarray) -> Trace:
        outputs = self(features).double().numpy()
        return Trace(times, Trace(source.times(len(outputs), delay), outputs).at(times))
