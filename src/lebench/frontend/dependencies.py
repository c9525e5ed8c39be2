"""The files, besides its weights, on which an encoder that is given as Python code depends."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lebench.frontend.python_file import PythonFile

_ARGUMENT_PART = re.compile(r"[^=,;:\s]+")
# Weights are identified by their values, so that a checkpoint may be saved again.
_CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt", ".bin", ".safetensors")
_CODE_SUFFIXES = (".py", ".pyc", ".so")
_MAX_DEPTH = 2  # below the script's directory. Libraries keep their downloads deeper


def _list_module_files() -> Iterator[tuple[str, Path]]:
    for name, module in list(sys.modules.items()):
        if module and (path := vars(module).get("__file__")):
            yield name, Path(path)


def find_neighbour_modules(directory: Path) -> list[Path]:
    """Return the files of the modules that were imported with `directory` as their entry of sys.path."""
    top_levels = ((directory / name.partition(".")[0], path) for name, path in _list_module_files())
    return sorted(path for top, path in top_levels if path == top.with_suffix(".py") or path.is_relative_to(top))


def split_argument(argument: str) -> tuple[str, list[Path]]:
    """Return an argument such as `KIND=PATH` without its paths, which identify nothing, and those paths."""
    if argument.startswith("/") and os.path.exists(argument):
        return "", [Path(argument)]
    paths = []

    def remove_path(part: re.Match[str]) -> str:
        path = os.path.expanduser(part[0])
        if not (os.path.isfile(path) or ("/" in path and os.path.isdir(path))):
            return part[0]
        paths.append(Path(os.path.abspath(path)))
        return ""

    return _ARGUMENT_PART.sub(remove_path, argument), paths


def is_data_file(path: Path) -> bool:
    return path.is_file() and path.suffix not in (*_CHECKPOINT_SUFFIXES, *_CODE_SUFFIXES)


@contextmanager
def record_read_files() -> Iterator[set[Path]]:
    """Collect the files that Python opens for reading. The hook cannot be removed, so use a process of its own."""
    paths: set[Path] = set()
    is_recording = True

    def record(event: str, arguments: tuple) -> None:
        if is_recording and event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
            path, _, flags = arguments
            if flags & os.O_ACCMODE == os.O_RDONLY:
                paths.add(Path(os.path.abspath(os.fsdecode(path))))

    sys.addaudithook(record)
    yield paths
    is_recording = False


def select_dependencies(file: PythonFile, read_paths: set[Path]) -> list[Path]:
    """Return the data files and the modules that are the user's own: beside the script, or in its argument's paths."""
    directory, (_, argument_paths) = file.path.parent, split_argument(file.argument)
    libraries = (Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1])

    def is_beside_script(path: Path) -> bool:
        parts = path.relative_to(directory).parts if path.is_relative_to(directory) else ()
        is_installed = "site-packages" in parts or any(
            path.is_relative_to(library) and not directory.is_relative_to(library) for library in libraries
        )
        return bool(parts) and not is_installed and not any(part.startswith(".") for part in parts)

    modules = {path for _, path in _list_module_files() if is_beside_script(path)}
    data_files = {
        path
        for path in filter(is_data_file, read_paths)
        if any(map(path.is_relative_to, argument_paths))
        or (is_beside_script(path) and len(path.relative_to(directory).parts) <= _MAX_DEPTH)
    }
    return sorted((modules | data_files) - {file.path, *argument_paths, *find_neighbour_modules(directory)})
