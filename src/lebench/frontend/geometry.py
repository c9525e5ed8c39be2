"""The frame rate and frame offset of an encoder, measured from the number of frames that it outputs."""

import bisect
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError
from lebench.frontend.spec import Frames

MIN_FRAME_RATE, MAX_FRAME_RATE = 5, 400


class Geometry(NamedTuple):
    """The hop and window of an encoder, in samples. The window is below the hop if the encoder pads its input."""

    hop: int
    window: int

    def count_frames(self, sample_count: int) -> int:
        return (sample_count - self.window) // self.hop + 1

    @property
    def overlap(self) -> int:
        """The samples that consecutive chunks must share to give the same number of frames as one pass."""
        return min(max(0, self.window - self.hop), self.window - 1)

    def to_frames(self, layer_count: int) -> Frames:
        return Frames(self.window // 2 / SAMPLE_RATE, self.hop / SAMPLE_RATE, layer_count)


def generate_noise(sample_count: int, seed: int = 0) -> Tensor:
    return 0.1 * torch.randn(sample_count, generator=torch.Generator().manual_seed(seed))


def measure_geometry(count_frames: Callable[[Tensor], int], encoder_name: str) -> Geometry:
    """Find two consecutive waveform lengths at which `count_frames` increases, and derive the hop and window."""

    def count_noise_frames(sample_count: int) -> int:
        return count_frames(generate_noise(sample_count))

    short_length = SAMPLE_RATE // 2
    short_count, long_count = count_noise_frames(short_length), count_noise_frames(SAMPLE_RATE)
    if long_count <= short_count:
        raise UserError(
            f"{encoder_name}: a longer clip gives no more frames ({short_count} for 0.5 s, {long_count} for 1 s). "
            "If the model pads its input, cut that off"
        )

    def find_min_length(frame_count: int, start: int) -> int:
        lengths = range(start, start + 2 * SAMPLE_RATE // (long_count - short_count))
        return start + bisect.bisect_left(lengths, frame_count, key=count_noise_frames)

    first_boundary = find_min_length(short_count + 1, short_length)
    hop = find_min_length(short_count + 2, first_boundary) - first_boundary
    geometry = Geometry(hop, first_boundary - short_count * hop)
    is_in_range = MIN_FRAME_RATE * hop <= SAMPLE_RATE <= MAX_FRAME_RATE * hop
    if not is_in_range or geometry.count_frames(SAMPLE_RATE) != long_count:
        raise UserError(
            f"{encoder_name}: frames must come at a steady rate, of {MIN_FRAME_RATE} to {MAX_FRAME_RATE} a second of "
            f"16 kHz audio, but 0.5 s gives {short_count} frames and 1 s gives {long_count}"
        )
    return geometry
