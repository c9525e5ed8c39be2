"""The kinds of checkpoint. Each is found without torch, and is loaded as a transformers folder."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lebench.errors import UserError
from lebench.jobs.loading import load_function

SPEECHBRAIN_WEIGHTS = "wav2vec2.ckpt"  # the state dict of SpeechBrain's wrapper around a transformers model
FAIRSEQ_BEST = "checkpoint_best.pt"


class Kind(NamedTuple):
    patterns: tuple[str, ...]  # of its files of weights, best first
    weights_in: Callable[[Path], list[Path]]  # of a folder; none, unless all their parts are there
    converter: str | None = None  # `module:function`, from a checkpoint that is one file to a transformers folder


def _transformers_weights(folder: Path) -> list[Path]:
    for pattern in TRANSFORMERS.patterns if (folder / "config.json").is_file() else ():
        files = sorted(path for path in folder.glob(pattern) if path.is_file())
        parts = re.search(r"-of-(\d+)\.", files[0].name) if files else None
        if files and len(files) >= (int(parts[1]) if parts else 1):
            return files
    return []


def _fairseq_weights(folder: Path) -> list[Path]:
    files = sorted(folder.glob(FAIRSEQ.patterns[0]))
    best = [path for path in files if path.name == FAIRSEQ_BEST]
    if len(files) > 1 and not best:
        raise UserError(f"{folder} holds several fairseq checkpoints; name one, such as {files[0]}")
    return best or files


TRANSFORMERS = Kind(("model*.safetensors", "pytorch_model*.bin", SPEECHBRAIN_WEIGHTS), _transformers_weights)
FAIRSEQ = Kind(("*.pt",), _fairseq_weights, "lebench.frontend.fairseq:converted")
KINDS = (TRANSFORMERS, FAIRSEQ)  # best first


def find_checkpoint(place: Path) -> tuple[Path, list[Path]] | None:
    """The folder or the file to load, and its files of weights."""
    if place.is_file() and place.name == SPEECHBRAIN_WEIGHTS:
        if _transformers_weights(place.parent) != [place]:
            raise UserError(
                f"{place} does not describe its architecture. Put it in a directory with the model's config.json "
                "and preprocessor_config.json, and no other weights"
            )
        return place.parent, [place]
    if place.is_file():
        return place, [place]
    for kind in KINDS:
        if weights := kind.weights_in(place):
            return weights[0] if kind.converter else place, weights
    return None


def transformers_folder(checkpoint: Path) -> Path:
    """A file whose name is of no kind is taken for fairseq's."""
    if not checkpoint.is_file():
        return checkpoint
    converters = (kind.converter for kind in KINDS if kind.converter and any(map(checkpoint.match, kind.patterns)))
    return load_function(next(converters, str(FAIRSEQ.converter)))(checkpoint)
