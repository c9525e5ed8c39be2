"""lebench deletes or replaces only what it wrote itself and nobody has changed since.

Each folder lists such files. Any other file stays where it is, or goes to `.backup/` if its name is needed.
"""

import contextlib
import filecmp
import itertools
import json
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from lebench.jobs import fingerprint
from lebench.jobs.atomic import write_json, write_text

log = logging.getLogger(__name__)

WRITTEN = ".written.json"
BACKUP = ".backup"
_BOOKKEEPING = re.compile(r"\.(written|step|import|data_script.*)\.json|\..*\.(lock|partial)")
_MOST_NAMES_SHOWN = 5
_MOST_BYTES_READ = 512 << 20


def files_in(folder: Path, with_backups: bool = False) -> Iterator[Path]:
    """At any depth. A link counts as a file."""
    for parent, folders, names in folder.walk():
        folders[:] = [name for name in folders if not name.endswith(".partial") and (with_backups or name != BACKUP)]
        yield from (parent / name for name in names if not _BOOKKEEPING.fullmatch(name))


def _state(path: Path) -> str:
    """A model's weights are too large to be read for this."""
    if path.is_symlink():
        return f"-> {os.readlink(path)}"
    status = path.stat()
    if status.st_size >= _MOST_BYTES_READ:
        return f"{status.st_size} {status.st_mtime_ns}"
    return fingerprint.of_file(path)


def _read_list(folder: Path) -> dict[str, str] | None:
    """A list that is damaged vouches for nothing. Nor does one in a copy that the user made under another name."""
    try:
        written = json.loads((folder / WRITTEN).read_bytes())
        return dict(written["files"]) if written["folder"] == folder.resolve().name else None
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _listed(folder: Path) -> dict[str, str]:
    return _read_list(folder) or {}


def _write_list(folder: Path, files: dict[str, str]) -> None:
    write_json(folder / WRITTEN, {"folder": folder.resolve().name, "files": files})


def is_users_copy(folder: Path) -> bool:
    return (folder / WRITTEN).exists() and _read_list(folder) is None


def rename(old: Path, new: Path) -> None:
    """Of a folder."""
    files = _read_list(old)
    old.rename(new)
    if files is not None:
        _write_list(new, files)


def _by_folder(paths: Iterable[Path]) -> dict[Path, list[Path]]:
    folders = defaultdict(list)
    for path in filter(os.path.lexists, paths):
        folders[path.parent].append(path)
    return folders


def note(paths: Iterable[Path]) -> None:
    """Say that lebench wrote these files."""
    for folder, files in _by_folder(paths).items():
        still_there = {name: state for name, state in _listed(folder).items() if os.path.lexists(folder / name)}
        _write_list(folder, still_there | {path.name: _state(path) for path in files})


def _stamps(folder: Path) -> dict[Path, tuple[int, int, int]]:
    statuses = {path: path.lstat() for path in files_in(folder)}
    return {path: (status.st_size, status.st_mtime_ns, status.st_ino) for path, status in statuses.items()}


@contextlib.contextmanager
def noting(folder: Path) -> Iterator[None]:
    """Note the files that the block writes in the folder, even if it fails."""
    before = _stamps(folder)
    try:
        yield
    finally:
        note(path for path, stamp in _stamps(folder).items() if before.get(path) != stamp)


def not_ours(paths: Iterable[Path]) -> list[Path]:
    """Those that exist and that lebench did not write as they are."""
    others = []
    for folder, files in _by_folder(paths).items():
        listed = _listed(folder)
        others += [path for path in files if path.name not in listed or listed[path.name] != _state(path)]
    return others


def listed_in(folder: Path) -> list[Path]:
    """The files that lebench wrote there, whether or not they have changed since."""
    folders = _by_folder(files_in(folder))
    listed = {parent: _listed(parent) for parent in folders}
    return [path for parent, files in folders.items() for path in files if path.name in listed[parent]]


def is_copy(path: Path, other: Path) -> bool:
    return path.is_file() and other.is_file() and filecmp.cmp(path, other, shallow=False)


def backup_path(path: Path, home: Path) -> Path:
    """Where in `home/.backup/` the file can go. An earlier backup that differs gets a number."""
    target = home / BACKUP / path.relative_to(home)
    target.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(target) and not is_copy(path, target):
        numbered = (target.with_name(f"{target.name}.{number}") for number in itertools.count(1))
        target.rename(next(each for each in numbered if not os.path.lexists(each)))
    return target


def discard(paths: Iterable[Path], home: Path) -> None:
    """Free these names. The files that are not ours go to `home/.backup/`."""
    paths = list(paths)
    others = not_ours(paths)
    for path in others:
        path.replace(backup_path(path, home))
    for path in paths:
        path.unlink(missing_ok=True)
    if names := sorted(str(path.relative_to(home)) for path in others):
        more = len(names) - _MOST_NAMES_SHOWN
        shown = ", ".join(names[:_MOST_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
        log.warning("Moved to %s, since lebench cannot tell that you have not edited them: %s", home / BACKUP, shown)


def clear(folder: Path) -> None:
    """Remove what lebench wrote. Without a list, as after a kill, no file is known to be harmless to the next run."""
    files = list(files_in(folder)) if _read_list(folder) is None else listed_in(folder)
    discard(files, folder)
    emptied = {folder, *(parent for path in files for parent in path.parents if parent.is_relative_to(folder))}
    for parent in sorted(emptied, reverse=True):
        (parent / WRITTEN).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # it still holds something of the user's
            parent.rmdir()
    if folder.exists():
        _write_list(folder, {})


def install(scratch: Path, folder: Path) -> None:
    """Move the scratch folder's files into the folder, in place of those that lebench wrote there before."""
    targets = {path: folder / path.relative_to(scratch) for path in files_in(scratch)}
    unchanged = {target for path, target in targets.items() if is_copy(path, target)}
    discard({*listed_in(folder), *targets.values()} - unchanged, folder)
    folder.mkdir(exist_ok=True)
    for path, target in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
    note(targets.values())


def write_own_files(directory: Path, texts: Iterable[tuple[str, str]]) -> None:
    """Write each named text as it arrives, keeping a backup of any file that a user has edited.

    The list of written files is read once and written once, even if `texts` raises an error.
    """
    states, written_paths = _listed(directory), []
    try:
        for name, text in texts:
            path = directory / name
            if os.path.lexists(path) and states.get(name) != _state(path):
                path.replace(backup := backup_path(path, directory))
                log.warning(
                    "Moved to %s, since lebench cannot tell that you have not edited it: %s", backup.parent, name
                )
            write_text(path, text)
            written_paths.append(path)
    finally:
        note(written_paths)


def write_own(path: Path, text: str) -> None:
    write_own_files(path.parent, [(path.name, text)])
