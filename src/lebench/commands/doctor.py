"""`lebench doctor`: what would stop a long run, found before it."""

import fcntl
import importlib.metadata
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from lebench.commands.selftest import last_pass
from lebench.commands.site import find_existing_ancestor, free_bytes, site_settings
from lebench.corpora.registry import READERS
from lebench.corpora.remote import DOWNLOADS
from lebench.errors import UserError
from lebench.frontend.registry import is_at_hand
from lebench.jobs.fingerprint import cache_folder
from lebench.jobs.hardware import cores, has_gpu
from lebench.jobs.launch import Launcher
from lebench.jobs.layout import IS_CHECKOUT, SHARE
from lebench.jobs.programs import PROGRAMS
from lebench.jobs.slurm import check_submission
from lebench.jobs.slurm_config import build_sbatch_command
from lebench.recipes import shipped_recipes
from lebench.results.formats import Table, terminal

type Finding = tuple[str, str, str]  # ok, note or FAULT; the subject; what was found

_LEAST_FREE_BYTES = 20e9
_MIN_CACHE_BYTES = 6e9  # a large encoder with its fairseq checkpoint
_GPU_CHECK = """
import torch
from lebench.errors import run_program
from lebench.frontend.devices import torch_device

def check():
    torch.ones(2, device=torch_device(gpu=True)).sum().item()
    print(torch.cuda.device_count(), torch.cuda.get_device_name())

raise SystemExit(run_program("torch", check))
"""


def _last_line(done: subprocess.CompletedProcess[str]) -> str:
    return (done.stderr if done.returncode else done.stdout).strip().rpartition("\n")[2]


def _software() -> Iterator[Finding]:
    loaded = subprocess.run(
        [sys.executable, "-c", "import espnet2, soundfile, torchaudio"], capture_output=True, text=True
    )
    if loaded.returncode:
        yield "FAULT", "libraries", _last_line(loaded)
    else:
        versions = (f"{name} {importlib.metadata.version(name)}" for name in ("torch", "espnet", "transformers"))
        yield "ok", "libraries", ", ".join(versions)
    for program, (source, use) in PROGRAMS.items():
        if program != "sbatch":
            path = shutil.which(program)
            yield ("ok", program, path) if path else ("note", program, f"missing; {use} needs it: install {source}")


def _gpu(cuda_cmd: str, gpus: int | None) -> Finding:
    if gpus == 0:
        return "note", "GPU", "not checked; pass --ngpu 0 to the recipes too"
    if not Launcher(cuda_cmd).is_local:  # what the login node has, or lacks, says nothing about the others
        if passed := last_pass(cuda_cmd):
            return "ok", "GPU", f"`lebench selftest` passed on {passed}"
        return "FAULT", "GPU", "not shown to work where jobs run: run `lebench selftest`, or pass --ngpu 0"
    if has_gpu():
        done = subprocess.run([sys.executable, "-c", _GPU_CHECK], capture_output=True, text=True)
        return "FAULT" if done.returncode else "ok", "GPU", _last_line(done)
    found = f"none here, and {cores()} cores; the paper preset needs one, except for emotion"
    return "FAULT" if gpus else "note", "GPU", found


def _check_disk(directory: Path) -> Finding:
    free = free_bytes(directory)
    advice = "; `lebench run --dry-run` says what a run needs"
    return "ok" if free > _LEAST_FREE_BYTES else "note", "disk", f"{free / 1e9:.0f} GB free in {directory}{advice}"


def _check_flock(directory: Path) -> Finding:
    """Check that a lock in `directory` can be taken, and that it excludes a second holder."""
    advice = "runs need it: work on another file system"
    try:
        with (
            tempfile.NamedTemporaryFile(dir=directory, prefix=".lebench-") as holder,
            open(holder.name, "a") as contender,
        ):
            fcntl.flock(holder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.flock(contender, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return "ok", "flock", f"works in {directory}"
    except OSError as error:
        return "FAULT", "flock", f"fails in {directory} ({error.strerror}); {advice}"
    return "FAULT", "flock", f"has no effect in {directory}; {advice}"


def _check_cache(name: str, directory: Path, variable: str) -> Finding:
    """A cache that cannot grow is only a note, since it may already hold all that a run needs."""
    advice = f"export {variable} in site.sh to move it"
    try:
        tempfile.TemporaryFile(dir=find_existing_ancestor(directory)).close()
    except OSError as error:
        return "note", name, f"{directory} is not writable ({error.strerror}); {advice}"
    free = free_bytes(directory)
    description = f"{free / 1e9:.0f} GB free in {directory}"
    return ("ok", name, description) if free > _MIN_CACHE_BYTES else ("note", name, f"{description}; {advice}")


def _check_storage() -> Iterator[Finding]:
    from huggingface_hub.constants import HF_HUB_CACHE  # it reads the environment, which now has the site's settings

    recipes_directory = SHARE / "egs" if IS_CHECKOUT else Path.cwd()
    yield _check_disk(recipes_directory)
    yield _check_flock(recipes_directory)
    yield _check_cache("hub cache", Path(HF_HUB_CACHE), "HF_HOME")
    yield _check_cache("lebench cache", cache_folder(), "XDG_CACHE_HOME")


def _launcher(name: str, command: str) -> Finding:
    words = shlex.split(command)
    needed = [words[0], *(["sbatch"] if words[0].endswith("slurm.pl") else [])]
    if missing := [program for program in needed if not shutil.which(program)]:
        return "FAULT", name, f"{missing[0]} is not on PATH"
    if len(needed) == 1:
        return "ok", name, command
    gpu = ["--gpu", "1"] if name == "cuda_cmd" else []
    try:
        check_submission(build_sbatch_command([*words[1:], *gpu]))
    except (UserError, OSError) as error:  # OSError: its --config is unreadable
        return "FAULT", name, str(error)
    return "ok", name, command


def _corpus(name: str, place: str) -> Finding:
    if not place:
        return "note", name, f"not set: put {name.upper()}=DIR in site.sh"
    kind = READERS[shipped_recipes()[name].reader]
    reader = kind(Path(place), kind.option_group())
    if place == DOWNLOADS or (Path(place).name == DOWNLOADS and reader.downloads(reader.usual_sets())):
        return "note", name, "its recipe downloads it"
    if not Path(place).is_dir():
        return "FAULT", name, f"{place} is not a folder"
    try:
        for set_name in reader.usual_sets():
            reader.find(set_name)
    except UserError as error:
        return "FAULT", name, str(error)
    return "ok", name, place


def doctor(encoders: Sequence[str], gpus: int | None) -> int:
    os.environ |= (settings := site_settings())
    findings = [*_software(), _gpu(settings["cuda_cmd"], gpus), *_check_storage()]
    launchers = ["train_cmd", "decode_cmd", *([] if gpus == 0 else ["cuda_cmd"])]
    findings += [_launcher(name, settings[name]) for name in launchers]
    findings += [_corpus(name, settings.get(name.upper(), "")) for name in shipped_recipes()]
    for name in encoders:
        is_here = is_at_hand(name)
        found = "here, so jobs need no network" if is_here else f"not here: run `lebench fetch {name}`"
        findings.append(("ok" if is_here else "FAULT", name, found))
    print(terminal(Table("", findings)))
    return int(any(verdict == "FAULT" for verdict, _, _ in findings))
