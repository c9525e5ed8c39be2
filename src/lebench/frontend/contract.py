"""Run a user's `load` and `layers`, and check that they keep to the contract of docs/own-encoders.md."""

import hashlib
import importlib.util
import inspect
import sys
import textwrap
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError
from lebench.frontend.dependencies import find_neighbour_modules, is_data_file, split_argument
from lebench.frontend.devices import sent
from lebench.frontend.geometry import Geometry, generate_noise
from lebench.frontend.layered import ROUNDING, relative_error
from lebench.frontend.python_file import PythonFile
from lebench.jobs import fingerprint

type Layers = Callable[[Any, Tensor, Tensor], Sequence[Tensor]]

_LONGEST_CAUSE = 500


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """An error in the user's code becomes one line, with its place in their file."""
    try:
        yield
    except (UserError, torch.OutOfMemoryError):
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name]
        lines = lines or ([error.lineno] if isinstance(error, SyntaxError) else [])
        cause = textwrap.shorten(str(error), _LONGEST_CAUSE)
        raise UserError(f"{name}{f':{lines[-1]}' if lines else ''}: {type(error).__name__}: {cause}") from None


def weights_digest(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for name, value in model.state_dict().items():
        if isinstance(value, Tensor):
            digest.update(f"{name} {value.dtype} {tuple(value.shape)}".encode())
            digest.update(value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[: fingerprint.DIGITS]


def _digest_revision(files: Sequence[Path], setting: str, weights: str) -> str:
    """`setting` is the argument without its paths: it may choose what `layers` does, and leave the weights the same."""
    return fingerprint.of_value([fingerprint.of_value([*map(fingerprint.of_file, files), setting]), weights])


class UsersModel(NamedTuple):
    name: str  # for messages
    model: torch.nn.Module
    layers: Layers
    revision: str = ""  # a digest of the weights and of `files`
    files: Sequence[Path] = ()  # the script, the modules that it imports from its directory, and its argument's files
    earlier_revision: str = ""  # as lebench 0.7 computed it, before `layers` had run

    @classmethod
    def load(cls, file: PythonFile) -> "UsersModel":
        name = str(file.path)
        sys.path.insert(0, str(file.path.parent))  # as for a script, so that it may import its neighbours
        spec = importlib.util.spec_from_file_location("lebench_users_encoder", file.path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        with _blaming(name):
            # Python's cache of bytecode would miss an edit that keeps the file's size, within the same second.
            exec(compile(file.path.read_bytes(), name, "exec"), vars(module))
            if missing := [each for each in ("load", "layers") if not callable(getattr(module, each, None))]:
                raise UserError(
                    f"{name} has no function {missing[0]}: it needs load() and layers(model, waveforms, lengths)"
                )
            arguments = [file.argument] if file.argument else []
            try:
                inspect.signature(module.load).bind(*arguments)
            except TypeError:
                advice = "takes no argument" if arguments else f"needs its argument, as in {file.path.name}:CHECKPOINT"
                raise UserError(f"{name}: load() {advice}") from None
            model = module.load(*arguments)
        if not isinstance(model, torch.nn.Module):
            raise UserError(f"{name}: load() must return a torch.nn.Module, not a {type(model).__name__}")
        weights, directory = weights_digest(model), file.path.parent
        earlier_setting = "" if file.argument.startswith("/") else file.argument
        earlier_revision = _digest_revision([file.path, *find_neighbour_modules(directory)], earlier_setting, weights)
        user = cls(name, model.eval(), module.layers, earlier_revision=earlier_revision)
        with torch.no_grad():
            user([generate_noise(SAMPLE_RATE // 2)])  # `layers` may import modules too
        setting, paths = split_argument(file.argument)
        files = [file.path, *find_neighbour_modules(directory), *filter(is_data_file, paths)]
        return user._replace(revision=_digest_revision(files, setting, weights), files=files)

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters(), torch.zeros(())).device

    def __call__(self, waveforms: Sequence[Tensor]) -> list[Tensor]:
        """Each layer as (clips, frames, width)."""
        padded = sent(pad_sequence(list(waveforms), batch_first=True), self.device)
        with _blaming(self.name):
            layers = self.layers(self.model, padded, sent([len(each) for each in waveforms], self.device))
        expected = "layers() must return a list with a tensor of (clips, frames, width) for each layer"
        if not isinstance(layers, list | tuple) or not layers or not all(isinstance(each, Tensor) for each in layers):
            raise UserError(f"{self.name}: {expected}, not this {type(layers).__name__}")
        shapes = list(dict.fromkeys(tuple(each.shape) for each in layers))
        if len(shapes) > 1:
            raise UserError(f"{self.name}: all layers must have one shape, and two have {shapes[0]} and {shapes[1]}")
        if len(shapes[0]) != 3 or shapes[0][0] != len(waveforms):
            raise UserError(f"{self.name}: {expected}. For {len(waveforms)} clip(s) it gave {shapes[0]}")
        return list(layers)


def check_layout(user: UsersModel) -> None:
    short_shape, long_shape = (user([generate_noise(length)])[0].shape for length in (SAMPLE_RATE // 2, SAMPLE_RATE))
    if short_shape[2] != long_shape[2]:
        raise UserError(f"{user.name}: the last dimension grows with the clip. Layers must be (clips, frames, width)")


def check_repeatable(user: UsersModel) -> None:
    """Another clip comes between the two passes, to show any state that is carried over."""
    first, other, again = (user([generate_noise(SAMPLE_RATE // 2, seed)]) for seed in (0, 1, 0))
    if not all(layer.isfinite().all() for layer in first):
        raise UserError(f"{user.name}: a layer has values that are not finite")
    if relative_error(again, first) > ROUNDING / 100:
        advice = "switch off any masking, dropout or state that eval() leaves on"
        raise UserError(f"{user.name}: the same clip gives other features the second time: {advice}")
    if relative_error(other, first) < ROUNDING / 100:
        raise UserError(f"{user.name}: two different clips give the same features")


def ignores_its_batch(user: UsersModel, geometry: Geometry) -> bool:
    """Whether a clip that is padded beside a longer and louder one keeps its features."""
    short = generate_noise(SAMPLE_RATE // 2 + 77)
    alone, frames = user([short]), geometry.count_frames(len(short))
    try:
        together = user([3 * generate_noise(SAMPLE_RATE, seed=1), short])
    except UserError:  # the code is written for one clip
        return False
    return all(relative_error([a[1:, :frames]], [b]) <= ROUNDING / 10 for a, b in zip(together, alone, strict=True))
