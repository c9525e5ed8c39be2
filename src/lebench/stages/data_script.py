"""A user's own `local/data.sh`: when it has to run, and how files made by hand survive it."""

import logging
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NotRequired, TypedDict

from lebench.corpora.importer import where_now
from lebench.corpora.shows import files_under
from lebench.errors import UserError
from lebench.experiments.options import Options
from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked, write_json
from lebench.jobs.layout import SHARE
from lebench.jobs.ownership import files_in, is_copy, listed_in, not_ours, noting
from lebench.jobs.records import RECORD_FORMAT, read_versioned
from lebench.jobs.steps import Step
from lebench.option_groups import flag
from lebench.stages.option_reading import DATA_SCRIPT

log = logging.getLogger(__name__)

_RECORD = ".data_script.json"
_LAST_RUN = ".data_script.last_run.json"  # of a failed run too
SCORE_SCRIPT = "local/score.sh"

type Stamps = dict[str, list[int]]  # the size and the times of change of each file


class _Call(TypedDict):
    """What the script's record adds to a step's."""

    arguments: list[str]
    sets: NotRequired[list[str]]  # those that it has made from the present inputs
    options: dict[str, str]  # those of the recipe that the arguments came from


class _LastRun(TypedDict):
    format: int
    corpus: str
    datadir: NotRequired[str]  # where the record was written


def is_users_script(options: Options) -> bool:
    """What one of ours depends on is known to its reader."""
    script = options.recipe_dir / DATA_SCRIPT
    if not script.is_file():
        return False
    shipped = {path.read_bytes() for path in SHARE.glob(f"egs/*/{DATA_SCRIPT}")}
    return bool(options.data.local_data_opts) or script.read_bytes() not in shipped


def call_script(options: Options, name: str, arguments: list[str], **more_variables: str) -> int:
    script = (options.recipe_dir / name).absolute()
    command = [str(script)] if os.access(script, os.X_OK) else ["bash", str(script)]
    variables = os.environ | {"sets": " ".join(options.sets_to_prepare)} | more_variables
    return subprocess.run([*command, *arguments], env=variables, close_fds=False).returncode


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _listing(options: Options, place: Path) -> Stamps:
    """A corpus may hold the recipe, or be its folder. What the recipe itself has there does not count."""
    folders, recipe = options.folders, options.recipe_dir.resolve()
    own = [folders.datadir, folders.dumpdir, folders.expdir]
    own += [recipe / name for name in ("run.sh", "conf", "local", "lebench-report")]
    excluded = tuple(f"{path.resolve()}/" for path in own)
    place = place.resolve()
    paths = files_under(place) if place.is_dir() else [place]
    return {str(path): _stamp(path) for path in paths if path.exists() and not f"{path}/".startswith(excluded)}


def _step(options: Options, arguments: list[str]) -> Step:
    """The last argument is the folder that the script writes in."""
    local = options.recipe_dir / "local"
    scripts = [path for path in files_under(local) if "__pycache__" not in path.parts]
    inputs = {str(path.relative_to(local.parent)): fingerprint.of_file(path) for path in scripts}
    inputs.pop(SCORE_SCRIPT, None)
    places = {word: Path(word).resolve() for word in arguments[:-1] if word and os.path.exists(word)}
    inputs["arguments"] = fingerprint.of_value([str(places.get(word, word)) for word in arguments[:-1]])
    inputs["source"] = fingerprint.of_value([_listing(options, place) for place in places.values()])
    return Step(f"Running {DATA_SCRIPT}", 1, options.folders.datadir, inputs, _RECORD)


def last_call(options: Options) -> _Call | None:
    record = options.folders.datadir / _RECORD
    return read_versioned(record, _Call, RECORD_FORMAT) if record.exists() else None


def last_corpus(options: Options) -> str:
    datadir = options.folders.datadir
    if not (datadir / _LAST_RUN).exists():
        return ""
    last_run = read_versioned(datadir / _LAST_RUN, _LastRun, RECORD_FORMAT)
    datadir_then = Path(last_run.get("datadir", datadir.resolve()))
    return last_run["corpus"] and str(where_now(Path(last_run["corpus"]), datadir_then, datadir))


def forget_script(datadir: Path) -> bool:
    """Returns whether the user's script had been run in the folder."""
    has_run = (datadir / _LAST_RUN).exists()
    for name in (_RECORD, _LAST_RUN):
        (datadir / name).unlink(missing_ok=True)
    return has_run


def _script_options(options: Options) -> dict[str, str]:
    corpus = os.path.realpath(options.data.corpus) if options.data.corpus else last_corpus(options)
    return {"corpus": corpus, "local_data_opts": options.data.local_data_opts} | options.own


def _sets_left_behind(options: Options) -> list[str]:
    """Those that the script once made, but was not asked for when it last ran."""
    made = (call := last_call(options)) and call.get("sets")
    return [
        name
        for name in options.sets_to_prepare
        if made and name not in made and listed_in(options.folders.datadir / name)
    ]


def why_to_run(options: Options) -> str | None:
    """As far as can be told without the arguments that run.sh would give."""
    if not (call := last_call(options)):
        return "still to do"
    now = _script_options(options)
    if changed := [flag(name) for name, value in call["options"].items() if now.get(name, value) != value]:
        return f"changed: {', '.join(changed)}"
    if behind := _sets_left_behind(options):
        return f"{behind[0]} is from an earlier run of it"
    is_corpus_gone = bool(now["corpus"]) and not os.path.exists(now["corpus"])
    return None if is_corpus_gone else _step(options, call["arguments"]).why_to_run()


def _put_back(names: list[str], backup: Path, datadir: Path) -> None:
    """Only the files that the script has overwritten stay in the backup."""
    overwritten = []
    for name in names:
        saved, now = backup / name, datadir / name
        if not os.path.lexists(now):
            os.renames(saved, now)
        elif is_copy(saved, now) or (saved.is_symlink() and now.is_symlink() and saved.readlink() == now.readlink()):
            saved.unlink()
        else:
            overwritten.append(name)
    if overwritten:
        log.warning("%s replaced %s. The earlier files are kept in %s", DATA_SCRIPT, ", ".join(overwritten), backup)
    else:
        shutil.rmtree(backup, ignore_errors=True)


@contextmanager
def _keeping_hand_made_files(datadir: Path, corpus: str) -> Iterator[None]:
    """The backup lies beside the folder, since a script may start by deleting that."""
    hand_made = [str(path.relative_to(datadir)) for path in not_ours(files_in(datadir, with_backups=True))]
    backup = Path(f"{datadir.absolute()}.backup-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
    for name in hand_made:
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(datadir / name, backup / name, follow_symlinks=False)
    try:
        with noting(datadir):
            yield
    finally:
        _put_back(hand_made, backup, datadir)
        write_json(datadir / _LAST_RUN, _LastRun(format=RECORD_FORMAT, corpus=corpus, datadir=str(datadir.resolve())))


def run_users_script(options: Options, arguments: list[str]) -> None:
    datadir = options.folders.datadir
    arguments = [os.path.abspath(word) if word == options.data.corpus != "" else word for word in arguments]
    with locked(datadir):
        step = _step(options, arguments)
        sets = [datadir / name / "utt2spk" for name in options.sets_to_prepare]
        given = _script_options(options)
        passed = {name: value for name, value in given.items() if name not in options.own or value in arguments}
        call = last_call(options)
        made = set(call.get("sets", ()) if call and not step.why_to_run() else ())
        if not all(map(Path.exists, sets)) or _sets_left_behind(options):
            step.record_path.unlink(missing_ok=True)
        if not step.is_due():
            return
        started = time.monotonic()
        step.record_path.unlink(missing_ok=True)
        datadir.mkdir(exist_ok=True)
        before = {path: _stamp(path) for path in datadir.glob("*/utt2spk")}
        with _keeping_hand_made_files(datadir, given["corpus"]):
            if status := call_script(options, DATA_SCRIPT, arguments):
                advice = "" if given["corpus"] else ". If it needs a corpus, pass --corpus DIR"
                raise UserError(f"{DATA_SCRIPT} failed with status {status}{advice}")
        if missing := [path for path in sets if not path.exists()]:
            raise UserError(f"{DATA_SCRIPT} did not make {missing[0]}: it must leave a data directory for each set")
        made |= {path.parent.name for path in datadir.glob("*/utt2spk") if before.get(path) != _stamp(path)}
        facts = {"arguments": arguments, "options": passed, "sets": sorted(made.union(options.sets_to_prepare))}
        # The script may have written in the corpus, as when it unpacks an archive there.
        _step(options, arguments).finish([], time.monotonic() - started, False, **facts)
