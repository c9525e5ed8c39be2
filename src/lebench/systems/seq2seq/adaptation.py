"""The job that adapts an encoder, and saves it as an ordinary transformers folder."""

import tempfile
from pathlib import Path
from typing import Any

import torch

from lebench.errors import UserError
from lebench.frontend import weights
from lebench.frontend.encoder import Encoder
from lebench.jobs.atomic import scratch_folder
from lebench.jobs.ownership import install
from lebench.systems.seq2seq import files
from lebench.systems.seq2seq.pretraining import Pretraining
from lebench.systems.seq2seq.training import train


def load_for_adaptation(path: str, is_pretraining: bool, trust_remote_code: bool) -> tuple[Any, Any]:
    """Return the model and its preprocessor, after checking that an adapted copy could be saved."""
    model, preprocessor = weights.load(Path(path), {}, trust_remote_code, True, is_pretraining)
    with tempfile.TemporaryDirectory() as temporary_directory:
        try:
            model.config.save_pretrained(temporary_directory)
        except Exception as error:  # a model's own code may be written for another release of transformers
            raise UserError(f"this encoder's code cannot save an adapted copy ({error}): use --finetune true") from None
    return model, preprocessor


def validate_adaptation(path: str, is_pretraining: bool, trust_remote_code: bool) -> None:
    """Raise the UserError that an adaptation job would raise for the checkpoint at `path`."""
    load_for_adaptation(path, is_pretraining, trust_remote_code)
    if is_pretraining:
        Pretraining(path)
    else:
        Encoder(path, trust_remote_code=trust_remote_code)


def adapt(tasks: list[None], **arguments: Any) -> None:
    folder, frontend = Path(arguments["folder"]), arguments["frontend"]
    is_pretraining = "pretraining" in arguments["config"]["espnet"]
    model, preprocessor = load_for_adaptation(
        frontend["checkpoint"]["path"], is_pretraining, frontend["trust_remote_code"]
    )
    train(tasks, **arguments)

    prefix = "model." if is_pretraining else "frontend.encoder.model."
    saved = torch.load(folder / files.WEIGHTS, map_location="cpu", weights_only=True)
    trained = {name.removeprefix(prefix): weight for name, weight in saved.items() if name.startswith(prefix)}
    target = model.get_encoder() if model.config.is_encoder_decoder else model
    # The mask embedding exists only where a config masks, which may be in just one of the two.
    masks = {name: weight for name, weight in target.state_dict().items() if name.endswith(weights.MASK_EMBEDDING)}
    target.load_state_dict(
        masks | {name: w for name, w in trained.items() if name in masks or not name.endswith(weights.MASK_EMBEDDING)}
    )
    with scratch_folder(folder / files.ADAPTED) as scratch:
        model.save_pretrained(scratch)
        preprocessor.save_pretrained(scratch)
        install(scratch, folder / files.ADAPTED)
