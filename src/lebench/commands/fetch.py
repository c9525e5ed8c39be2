"""`lebench fetch`: download a model, and load it as a job would, so that errors show on the login node."""

import logging
from pathlib import Path

from lebench.errors import UserError
from lebench.frontend.registry import Checkpoint, resolve, with_quantiser
from lebench.frontend.spec import Frontend
from lebench.jobs.loading import load_function

log = logging.getLogger(__name__)


def _is_recognizer(checkpoint: Checkpoint) -> bool:
    """Return whether `--system pretrained` can load the model."""
    frontend = Frontend("pretrained", {"translates": False, "lang": "fr"}, checkpoint)
    return bool(checkpoint.read_config()) and load_function("lebench.systems.pretrained.models:can_load")(frontend)


def _validate_model(checkpoint: Checkpoint, adapt: str, trust_remote_code: bool) -> None:
    if adapt != "none":
        validate_adaptation = load_function("lebench.systems.seq2seq.adaptation:validate_adaptation")
        validate_adaptation(checkpoint.path, adapt == "ssl", trust_remote_code)
        return
    trust_remote_code |= bool(checkpoint.python_file)  # the user named it
    try:
        load_function("lebench.frontend.opening:open_encoder")(checkpoint.path, trust_remote_code=trust_remote_code)
    except UserError as error:
        if not _is_recognizer(checkpoint):
            raise
        log.info("%s works with --system pretrained, but not as --ssl: %s", checkpoint.name, error)


def fetch_model(name: str, revision: str | None, adapt: str, trust_remote_code: bool) -> str:
    """Download the model `name`, check that it loads for the `adapt` regime, and return its path."""
    checkpoint = resolve(name, revision)
    if adapt == "ssl":
        checkpoint = with_quantiser(checkpoint)
    needs_remote_code = load_function("lebench.frontend.weights:needs_remote_code")
    if not trust_remote_code and checkpoint.read_config() and needs_remote_code(Path(checkpoint.path)):
        log.info("%s has its own code. To check that it loads, pass --trust-remote-code true", checkpoint.name)
    else:
        _validate_model(checkpoint, adapt, trust_remote_code)
    return checkpoint.path
