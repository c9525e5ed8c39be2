"""From what follows `--ssl` to files on disk, without importing torch."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lebench.errors import UserError
from lebench.frontend.kinds import FAIRSEQ, TRANSFORMERS, find_checkpoint
from lebench.frontend.python_file import PINNED, PythonFile, facts_of
from lebench.jobs import fingerprint

_FRENCH_MODELS = "1K-base 1K-large 2.6K-base 3K-base 3K-large 7K-base 7K-large 14K-light 14K-large 14K-xlarge"
_PANTAGRUEL_MODELS = "base-1K large-14K large-114K"
SHORT_NAMES = {f"fr-{size.lower()}": f"LeBenchmark/wav2vec2-FR-{size}" for size in _FRENCH_MODELS.split()} | {
    "fr-2.7k-base": "LeBenchmark/wav2vec2-FR-2.6K-base",  # the paper's name for it
    "xlsr-53": "facebook/wav2vec2-large-xlsr-53",
}
SHORT_NAMES |= {f"pantagruel-{size.lower()}": f"PantagrueLLM/speech-{size}" for size in _PANTAGRUEL_MODELS.split()}
PRECOMPUTED = "precomputed"  # as `--ssl`, and as a front end's kind
_PROCESSOR = "processor_config.json"
_NAMES_BYTES = 4 << 20  # safetensors and torch both put the names of the weights at the start of a file


@dataclass(frozen=True)
class Checkpoint:
    name: str  # a hub id or an absolute path; in an export, a path from its folder
    path: str  # a transformers folder, a fairseq file, or a Python file with its argument
    revision: str  # the hub's commit, or a digest of the files

    @property
    def is_local(self) -> bool:
        return self.name.startswith(("/", "./"))

    @property
    def python_file(self) -> PythonFile | None:
        return PythonFile.named(self.path)

    @property
    def label(self) -> str:
        """For folder names: two encoders never have the same."""
        if self.is_local:
            file = self.python_file
            name = f"{file.path.stem}_{Path(file.argument).name}" if file and file.argument else Path(self.name).name
            return re.sub(r"[^\w.-]", "_", name) + "-" + fingerprint.of_value(self.name)[:6]
        short_names = (short for short, hub_id in SHORT_NAMES.items() if hub_id == self.name)
        return next(short_names, self.name.replace("/", "--"))

    def depth(self) -> int | None:
        """The number of layers, where a config states it."""
        if file := self.python_file:
            return facts_of(file).depth
        config = self.read_config()
        # At the top level of an encoder-decoder's config, num_hidden_layers may be the decoder's.
        config = config.get("encoder_config") or config.get("audio_config") or config
        return config.get("encoder_layers") or config.get("num_hidden_layers")

    def read_config(self) -> dict[str, Any]:
        """Return the content of config.json, or an empty dict if the checkpoint has none."""
        path = Path(self.path, "config.json")
        return read_json(path) if path.is_file() else {}


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path}: not valid JSON ({error})") from None


def _local(place: Path, with_processor: bool = True) -> Checkpoint:
    if not (found := find_checkpoint(place)):
        raise UserError(f"{place} holds neither config.json with its weights nor a fairseq .pt file")
    path, weights = found
    if PythonFile.named(path):  # a link in a model's directory must not choose code to run
        raise UserError(f"{path} would be run as Python code, but was not named as such: give it with --ssl")
    others = (
        [] if path.is_file() else [path / "config.json", path / "preprocessor_config.json", *sorted(path.glob("*.py"))]
    )
    if with_processor and (path / _PROCESSOR).is_file():
        others.append(path / _PROCESSOR)
    revision = fingerprint.of_value([fingerprint.of_file(file) for file in weights + others])
    return Checkpoint(str(place), str(path), revision)


def as_known_before(checkpoint: Checkpoint, record: Path) -> Checkpoint:
    """Return the checkpoint with the revision of an earlier release, unless what that omitted is newer than `record`.

    Before 0.4.0, that was the processor's config; before 0.8.0, a Python encoder's data files and late imports.
    """
    if file := checkpoint.python_file:
        facts = facts_of(file)
        is_unchanged = record.exists() and facts.modification_time <= record.stat().st_mtime
        return replace(checkpoint, revision=facts.earlier_revision) if is_unchanged else checkpoint
    processor = Path(checkpoint.path, _PROCESSOR)
    if (
        checkpoint.is_local
        and processor.is_file()
        and record.exists()
        and processor.stat().st_mtime <= record.stat().st_mtime
    ):
        return _local(Path(checkpoint.name), with_processor=False)
    return checkpoint


def _snapshot(hub_id: str, revision: str | None) -> Path | None:
    """The model's folder in the hub's cache."""
    pinned_id, _, pinned = os.environ.get(PINNED, "").partition("=")
    if pinned_id == hub_id and revision is None:
        return Path(pinned)
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError

    try:
        return Path(str(snapshot_download(hub_id, revision=revision, local_files_only=True, allow_patterns=[])))
    except (HFValidationError, LocalEntryNotFoundError):
        return None


def _cached(hub_id: str, revision: str | None) -> Checkpoint | None:
    snapshot = _snapshot(hub_id, revision)
    if not snapshot or not (found := find_checkpoint(snapshot)):
        return None
    return Checkpoint(hub_id, str(found[0]), snapshot.name)


def pin_of(checkpoint: Checkpoint | None) -> str:
    """The value of `PINNED`. It also spares each step the import of the hub's client."""
    if checkpoint and (file := checkpoint.python_file):
        return f"{file}={json.dumps(facts_of(file))}"
    if not checkpoint or checkpoint.is_local:
        return ""
    path = Path(checkpoint.path)
    return f"{checkpoint.name}={path if path.is_dir() else path.parent}"


def _download(hub_id: str, revision: str | None, fairseq_only: bool = False) -> None:
    from lebench.frontend.hub import download_model  # the hub's client is slow to import

    download_model(hub_id, revision, fairseq_only)


def looks_like_a_hub_id(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name))


def is_at_hand(name: str) -> bool:
    """Whether `resolve` would do without a download."""
    hub_id = SHORT_NAMES.get(name.lower(), name)
    place = file.path if (file := PythonFile.named(name)) else Path(name).expanduser()
    return name == PRECOMPUTED or (hub_id == name and place.exists()) or bool(_cached(hub_id, None))


def resolve(name: str, revision: str | None = None) -> Checkpoint:
    """The cache is asked first, so a model stays at the revision that was fetched and no network is needed."""
    hub_id = SHORT_NAMES.get(name.lower(), name)
    if name == PRECOMPUTED:
        raise UserError(
            f"--ssl {PRECOMPUTED} is for the recipes. For an encoder in a folder of that name, write ./{name}"
        )
    if file := PythonFile.named(name):
        return Checkpoint(str(file), str(file), facts_of(file).revision)
    if hub_id == name and (path := Path(name).expanduser()).exists():
        return _local(path.resolve())
    if not looks_like_a_hub_id(hub_id):
        raise UserError(f"the encoder {name} is not a folder, a hub id, a .py file or one of: {', '.join(SHORT_NAMES)}")
    if not _cached(hub_id, revision):
        _download(hub_id, revision)
    if checkpoint := _cached(hub_id, revision):
        return checkpoint
    raise UserError(f"{hub_id} has no transformers weights, wav2vec2.ckpt or fairseq .pt file")


def _has_quantiser(weights: Path) -> bool:
    with weights.open("rb") as stream:
        return b"quantizer.codevectors" in stream.read(_NAMES_BYTES)


def with_quantiser(checkpoint: Checkpoint) -> Checkpoint:
    """For more pre-training. An export to transformers may lack the quantiser of the fairseq file beside it."""
    folder = Path(checkpoint.path)
    if folder.is_file() or any(map(_has_quantiser, TRANSFORMERS.weights_in(folder))):
        return checkpoint
    if not checkpoint.is_local and not FAIRSEQ.weights_in(folder):
        _download(checkpoint.name, checkpoint.revision, fairseq_only=True)
    files = FAIRSEQ.weights_in(folder)
    return replace(checkpoint, path=str(files[0])) if files else checkpoint
