"""`model.json`: what a trained model needs in order to run again, wherever its folder has moved."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from lebench.errors import UserError
from lebench.frontend.python_file import PythonFile, facts_of
from lebench.frontend.registry import Checkpoint, as_known_before, resolve
from lebench.frontend.spec import PRECOMPUTED, Frontend, get_version_offset
from lebench.jobs.atomic import write_json
from lebench.jobs.records import read_versioned
from lebench.results.record import Curves

MODEL_FORMAT = 1
DESCRIPTION = "model.json"
WITHIN = "./"  # starts the name of an encoder that is in the folder of an exported model


class Description(TypedDict):
    """A system adds its own keys in a subclass."""

    system: str
    frontend: dict[str, Any]  # as `Frontend.to_json` gives it
    finetune: bool
    utterances: dict[str, int]  # how many were used, and left out for each reason
    precision: NotRequired[str]
    is_extended: NotRequired[bool]  # whether epochs that were added make it differ from a model trained in one go
    curves: NotRequired[Curves]
    layer_weights: NotRequired[dict[str, list[float]]]


def write_description(folder: Path, description: Mapping[str, Any]) -> None:
    write_json(folder / DESCRIPTION, {"format": MODEL_FORMAT, **description})


def read_description[T: Description](folder: Path, model: type[T]) -> T:
    if not (folder / DESCRIPTION).is_file():
        raise UserError(f"{folder} holds no trained model: it has no {DESCRIPTION}")
    return read_versioned(folder / DESCRIPTION, model, MODEL_FORMAT)


def update_description(folder: Path, **facts: Any) -> None:
    write_description(folder, {**read_description(folder, Description), **facts})


def _find_again(trained_on: Checkpoint, given: str | None, folder: Path, is_exported: bool) -> Checkpoint:
    if given:
        found = resolve(given)
    elif not trained_on.is_local:
        found = resolve(trained_on.name, trained_on.revision)
    elif Path(file.path if (file := PythonFile.named(trained_on.name)) else trained_on.name).exists():
        found = resolve(trained_on.name)
    elif is_exported:
        raise UserError(f"this export lacks its encoder, {Path(trained_on.name).name}: say where it is with --ssl")
    else:
        raise UserError(f"this model needs the encoder that was in {trained_on.name}: say where it is with --ssl")
    revisions = [found.revision, as_known_before(found, folder / DESCRIPTION).revision]
    if is_exported and (file := PythonFile.named(found.name)):  # its files were copied, so their times prove nothing
        revisions.append(facts_of(file).earlier_revision)
    if trained_on.revision not in revisions:
        raise UserError(f"{found.name} is not the encoder that this model was trained on ({trained_on.revision})")
    return found


def _validate_features_version(directory: Path, frontend: Frontend, system: str) -> None:
    """Refuse a model that learnt from misplaced frames or from CTC logits. Other models of that version are valid."""
    assert frontend.checkpoint
    if frontend.kind != "ssl" or frontend.version_offset == get_version_offset(frontend.checkpoint):
        return
    used_logits = frontend.checkpoint.read_config().get("model_type") == "parakeet_ctc" and frontend.layer == "last"
    if used_logits or system == "emotion":
        raise UserError(
            f"{directory} was trained on features of {frontend.checkpoint.name} that lebench 0.7 computed wrongly. "
            "Run its recipe again from stage 3 with --force true"
        )


def frontend_of(folder: Path, description: Description, ssl: str | None, trust_remote_code: bool) -> Frontend:
    """The front end that the model was trained on, with its encoder found on this machine."""
    frontend = Frontend.from_json(description["frontend"])
    if frontend.kind == PRECOMPUTED:
        raise UserError("this model was trained on precomputed features, which lebench cannot make from audio")
    if not (checkpoint := frontend.checkpoint):
        return frontend
    if is_exported := checkpoint.name.startswith(WITHIN):
        checkpoint = replace(checkpoint, name=str(folder.absolute() / checkpoint.name))
    # Naming a Python file is trusting it. A model from elsewhere must not choose which one is run.
    runs_code = frontend.trust_remote_code or any(map(PythonFile.named, (checkpoint.name, checkpoint.path)))
    if runs_code and not (trust_remote_code or PythonFile.named(ssl or "")):
        advice = "pass --trust-remote-code true" + (", and give the encoder with --ssl" if is_exported else "")
        raise UserError(f"this model's encoder runs its own Python code; if you trust it, {advice}")
    if frontend.trust_remote_code or not description["finetune"]:
        frontend = replace(frontend, checkpoint=_find_again(checkpoint, ssl, folder, is_exported))
        _validate_features_version(folder, frontend, description["system"])
    return frontend
