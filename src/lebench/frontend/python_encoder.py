"""An encoder that is given as Python code."""

import copy
import logging
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError, run_program
from lebench.frontend import contract
from lebench.frontend.batches import like_lengths
from lebench.frontend.contract import UsersModel
from lebench.frontend.dependencies import record_read_files, select_dependencies
from lebench.frontend.devices import autocast
from lebench.frontend.geometry import measure_geometry
from lebench.frontend.layered import LONGEST_SECONDS, LayeredEncoder
from lebench.frontend.python_file import Facts, PythonFile
from lebench.frontend.spec import taps_of
from lebench.jobs import fingerprint
from lebench.jobs.atomic import write_json

log = logging.getLogger(__name__)

_LEAST_FRAMES = 2  # a norm over time needs that many


class PythonEncoder(LayeredEncoder):
    def __init__(self, user: UsersModel, layer: str = "last", window_seconds: float = LONGEST_SECONDS) -> None:
        super().__init__()
        self.user, self.model, self.is_half = user, user.model, False
        self.eval()
        with torch.no_grad():
            contract.check_repeatable(user)
            contract.check_layout(user)
            self.geometry = measure_geometry(lambda waveform: user([waveform])[0].shape[1], user.name)
            self.takes_batches = contract.ignores_its_batch(user, self.geometry)
            layers = user([torch.zeros(SAMPLE_RATE // 2)])
        if not self.takes_batches:
            log.info("%s: a clip's features change with its batch, so clips will go one at a time", user.name)
        self.depth = len(layers) - 1
        self.taps = taps_of(layer, self.depth)
        self.width = len(self.taps) * layers[0].shape[2]
        self.shortest = max(self.geometry.window, 400) + (_LEAST_FRAMES - 1) * self.geometry.hop
        self.longest = round(min(LONGEST_SECONDS, window_seconds) * SAMPLE_RATE)

    @classmethod
    def of_file(cls, file: PythonFile, revision: str | None, layer: str, window_seconds: float) -> Self:
        user = UsersModel.load(file)
        if revision and revision.partition("-")[0] != user.revision:
            advice = "Either they changed during the run, or load() leaves some of the weights random"
            raise UserError(f"{file}: the code or the weights are not those that it loaded before. {advice}")
        return cls(user, layer, window_seconds)

    @property
    def input_device(self) -> torch.device:
        return self.user.device

    def in_half_precision(self) -> Self:
        """By autocast, since the user's code may make tensors of its own in fp32."""
        half = copy.copy(self)
        half.is_half = True
        return half

    def save_description(self, folder: Path) -> None:
        """The user's file builds the module."""

    def _batch(self, windows: list[Tensor]) -> list[Tensor]:
        layers = self.user(windows)
        counts = [self.geometry.count_frames(len(each)) for each in windows]
        if len(layers) != self.depth + 1:
            raise UserError(f"{self.user.name}: the number of layers changes between batches: switch LayerDrop off")
        if layers[0].shape[1] != max(counts):
            found = f"{max(map(len, windows))} samples gave {layers[0].shape[1]} frames, and not {max(counts)}"
            raise UserError(f"{self.user.name}: frames must come at a steady rate, but {found}")
        frames = torch.cat([layers[tap] for tap in self.taps], dim=2)
        if self.training and torch.is_grad_enabled() and not frames.requires_grad:
            raise UserError(f"{self.user.name}: no gradient reaches the model, so it cannot be fine-tuned. Unfreeze it")
        return [row[:count] for row, count in zip(frames, counts, strict=True)]

    def encode_windows(self, windows: list[Tensor]) -> list[Tensor]:
        # A CPU is fastest with one clip at a time.
        in_batches = self.takes_batches and self.user.device.type != "cpu"
        groups = like_lengths([*map(len, windows)]) if in_batches else [[index] for index in range(len(windows))]
        outputs: dict[int, Tensor] = {}
        for group in groups:
            with autocast(self.user.device, torch.float16) if self.is_half else nullcontext():
                outputs |= zip(group, self._batch([windows[index] for index in group]), strict=True)
        return [outputs[index] for index in range(len(windows))]


def _describe(name: str, answer: str) -> None:
    """Load and check a file, at the start of a run."""
    file = PythonFile.named(name)
    assert file
    with record_read_files() as read_paths:
        user = UsersModel.load(file)
    # Only a new process opens every file, so jobs check just the part of the revision before the hyphen.
    dependencies = select_dependencies(file, read_paths)
    suffix = f"-{fingerprint.of_value([*map(fingerprint.of_file, dependencies)])[:10]}" if dependencies else ""
    modification_time = max(path.stat().st_mtime for path in (*user.files, *dependencies) if path.exists())
    facts = Facts(user.revision + suffix, PythonEncoder(user).depth, user.earlier_revision, modification_time)
    write_json(Path(answer), facts)


if __name__ == "__main__":
    sys.exit(run_program("job", lambda: _describe(*sys.argv[1:])))
