"""What a check is given, and what it finds."""

from pathlib import Path
from typing import NamedTuple

import torch


class Setup(NamedTuple):
    device: torch.device
    gpus: int
    precision: str
    narrow_encoder: Path
    timed_encoder: Path  # a large one, if `published_sizes`
    published_sizes: bool  # whether speeds are measured on those


class Outcome(NamedTuple):
    verdict: str  # ok, FAULT or skipped
    found: str
    speed: float | None = None  # seconds of audio a second

    @classmethod
    def of(cls, relative_errors: dict[str, float], tolerance: float) -> "Outcome":
        agrees = all(error <= tolerance for error in relative_errors.values())
        found = ", ".join(f"{name} {error:.0e}" for name, error in relative_errors.items())
        return cls("ok", found) if agrees else cls("FAULT", f"{found}; at most {tolerance:g} is allowed")
