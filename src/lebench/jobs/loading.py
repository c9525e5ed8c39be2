"""Functions that are named instead of imported, because their modules take seconds to import."""

import contextlib
import gc
import importlib
import sys
from collections.abc import Callable
from typing import Any, TextIO

_ESPNET_IMPORT_NOTICE = "Failed to import Flash Attention"  # an optional package that none of our models uses


def _unchecked(function: Any = None, **_: Any) -> Any:
    return function or _unchecked


def skip_type_checks() -> None:
    """typeguard compiles each of ESPnet's functions again as it is imported, which takes a third of a job's start.

    A config has been tried with those checks before any job runs.
    """
    import typeguard

    typeguard.typechecked = _unchecked  # type: ignore[assignment]


class _FilteredStream:
    """Forwards everything to `stream`, except ESPnet's import notice and the line end that follows it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_after_notice = False

    def write(self, text: str) -> int:
        is_line_end_of_notice = self._is_after_notice and text == "\n"
        self._is_after_notice = text.startswith(_ESPNET_IMPORT_NOTICE)
        return len(text) if self._is_after_notice or is_line_end_of_notice else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def load_function(name: str) -> Callable[..., Any]:
    """Import and return the function `module:function`."""
    module, function = name.split(":")
    stderr: Any = _FilteredStream(sys.stderr)
    # Importing torch and ESPnet makes a million lasting objects, which collections would scan in vain.
    gc.disable()
    try:
        with contextlib.redirect_stderr(stderr):
            return getattr(importlib.import_module(module), function)
    finally:
        gc.freeze()
        gc.enable()
