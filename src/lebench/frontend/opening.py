"""From an encoder's path to its module. Each kind is imported apart, since transformers takes seconds."""

from pathlib import Path
from typing import Any

from lebench.errors import UserError
from lebench.frontend.layered import LONGEST_SECONDS, LayeredEncoder
from lebench.frontend.python_file import PythonFile


def open_encoder(path: str | Path, layer: str = "last", revision: str | None = None, **settings: Any) -> LayeredEncoder:
    """Python code is checked against its `revision`. It sets its own dropout, so most settings are not for it."""
    if file := PythonFile.named(path):
        if not settings.get("trust_remote_code"):  # the path may come from a stored file
            raise UserError(f"{file.path} is Python code; if you trust it, pass --trust-remote-code true")
        from lebench.frontend.python_encoder import PythonEncoder

        return PythonEncoder.of_file(file, revision, layer, settings.get("window_seconds", LONGEST_SECONDS))
    from lebench.frontend.encoder import Encoder

    return Encoder(path, layer, **settings)
