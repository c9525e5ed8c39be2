"""Faults that the user can mend: shown as one line, without a traceback."""

import io
import logging
import os
import sys
from collections.abc import Callable


class UserError(Exception):
    """The message names the cause and, where there is one, the file and line."""


def summarize_error(error: BaseException) -> str:
    """Return the first line of a library's error message, or the error's type if it has none."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def run_program(name: str, body: Callable[[], int | None]) -> int:
    """Run a program's body with Kaldi-style log lines, and turn its outcome into an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # French comes out as UTF-8 whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    handler = logging.StreamHandler()
    layout = "%(asctime)s (%(filename)s:%(lineno)d:%(funcName)s) %(message)s"
    handler.setFormatter(logging.Formatter(layout, "%Y-%m-%dT%H:%M:%S"))
    logger = logging.getLogger("lebench")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    try:
        status = body() or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except UserError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        return 130
    print(f"{name}: error: {message}", file=sys.stderr)
    return 1
