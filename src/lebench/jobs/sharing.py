"""A folder that several runs may need is stored under the digest of its inputs. Its readable name is only a link."""

import glob
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked
from lebench.jobs.steps import RECORD, Step

_SET_ASIDE = ".earlier-"


def stored(step: Step, store: Path, kind: str, earlier_names: str | None = None) -> Step:
    """The step, moved from its readable name to the store.

    Releases before 0.4.0 wrote under the readable name, or one that matches the pattern `earlier_names`.
    Such a folder serves as it is, if it has the same inputs.
    """
    own = replace(step, folder=store / f"{fingerprint.of_value(step.inputs)[:10]}_{kind}")
    if own.folder.exists():
        return own
    pattern = earlier_names or glob.escape(step.folder.name)
    for folder in (*step.folder.parent.glob(pattern), *step.folder.parent.glob(f"{pattern}{_SET_ASIDE}*")):
        earlier = replace(step, folder=folder)
        if not folder.is_symlink() and earlier.record_path.exists() and not earlier.changes():
            return earlier
    return own


def _link(name: Path, folder: Path) -> None:
    """A folder of the user's keeps its name."""
    with locked(name):
        if name.resolve() == folder.resolve():
            return
        is_ours = (name / RECORD).exists()
        if name.is_symlink() and (is_ours or not name.exists()):
            name.unlink()
        elif is_ours:
            name.rename(tempfile.mkdtemp(prefix=name.name + _SET_ASIDE, dir=name.parent))
        if not os.path.lexists(name):
            name.symlink_to(os.path.relpath(folder, name.parent))


def make_and_link(step: Step, make: Callable[[], object], name: Path) -> None:
    step.run_in_place(make)
    _link(name, step.folder)
