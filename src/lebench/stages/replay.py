"""An experiment's `run.sh`, which replays it from the copies that it keeps of its configs and small files."""

import json
import os
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import yaml

from lebench.corpora.shows import AUDIO_SUFFIXES, files_under
from lebench.data.settings import read_settings
from lebench.errors import UserError
from lebench.experiments.experiment import Experiment
from lebench.experiments.options import REPLAYED_CONFIGS, Options
from lebench.frontend.spec import PRECOMPUTED
from lebench.jobs import fingerprint
from lebench.jobs.atomic import scratch_folder, write_json, write_text
from lebench.jobs.ownership import install, write_own
from lebench.option_groups import as_word, flag

_FOLDER = "replay"
_NOT_COPIED = "not_copied.json"  # the path and the digest, by option
_MOST_BYTES_COPIED = 32 << 20
_NOT_REPLAYED = ("stage", "stop_stage", "force", "cmd_backend", "cmd", "train_cmd", "decode_cmd", "cuda_cmd")
_PLACES = ("corpus", "ssl", "datadir", "dumpdir", "expdir")  # they may be paths, but are too large to be pinned


def get_input_files(options: Options) -> dict[str, Path]:
    names = {each.name for group in options.groups for each in fields(group) if each.metadata["is_path"]}
    return {name: Path(value) for name, value in options.by_name().items() if name in names and value}


def _digest(path: Path) -> str:
    texts = [each for each in files_under(path) if each.suffix.lower() not in AUDIO_SUFFIXES] or [path]
    return fingerprint.of_value([*map(fingerprint.of_file, texts)])


def _write_resolved(config: Path, target: Path) -> None:
    write_text(target, yaml.safe_dump(read_settings([config]), allow_unicode=True, sort_keys=False))


def _keep_copies(experiment: Experiment) -> dict[str, Path]:
    """Returns where each input file now is. A copy keeps its name, which is part of the experiment's."""
    folder, inputs = experiment.folder / _FOLDER, get_input_files(experiment.options)
    trainings = list(filter(None, (experiment, experiment.adaptation)))
    not_copied = {}
    with scratch_folder(folder) as scratch:
        for training in trainings:
            for name in training.get_preset_names():
                _write_resolved(training.preset_file(name), scratch / REPLAYED_CONFIGS / f"{name}.yaml")
        for name, path in inputs.items():
            if path.is_dir() or path.stat().st_size > _MOST_BYTES_COPIED:
                not_copied[name] = [str(path.resolve()), _digest(path)]
                continue
            (scratch / name).mkdir()
            if any(each.variant and path == Path(each.variant) for each in trainings):
                _write_resolved(path, scratch / name / path.name)
            else:
                shutil.copyfile(path, scratch / name / path.name)
            inputs[name] = folder / name / path.name
        write_json(scratch / _NOT_COPIED, not_copied)
        install(scratch, folder)
    return inputs | {"replay": folder}


def write_replay(experiment: Experiment) -> None:
    """Paths within the recipe follow the script, so the replay of a copied recipe stays in the copy."""
    options = experiment.options
    recipe, folder = os.path.abspath(options.recipe_dir), os.path.abspath(experiment.folder)
    moves_with_recipe = Path(folder).is_relative_to(recipe)

    def place(path: object) -> str:
        whole = Path(os.path.abspath(str(path)))
        if not moves_with_recipe or not whole.is_relative_to(recipe):
            return shlex.quote(str(path))
        return '"$recipe"' + ("" if whole == Path(recipe) else shlex.quote(f"/{whole.relative_to(recipe)}"))

    inputs = _keep_copies(experiment)
    words = [place(options.recipe_dir / "run.sh")]
    for name, value in (options.by_name() | inputs).items():
        if name in options.own or (name not in _NOT_REPLAYED and value != ""):
            is_place = name in inputs or (name in _PLACES and os.path.exists(value) and value != PRECOMPUTED)
            words += [flag(name), place(value) if is_place else shlex.quote(as_word(value))]
    lines = ["#!/usr/bin/env bash"]
    if moves_with_recipe:
        lines.append(f'recipe=$(cd "$(dirname "$0")"/{os.path.relpath(recipe, folder)} && pwd) || exit')
    lines += [f"cd {place(Path.cwd())} || exit", f'exec bash {" ".join(words)} "$@"']
    write_own(experiment.folder / "run.sh", "\n".join(lines) + "\n")
    (experiment.folder / "run.sh").chmod(0o755)


def check_replay(options: Options) -> None:
    """An input that was too large to be copied must be as it was."""
    if not options.programs.replay:
        return
    inputs = get_input_files(options)
    for name, (path, digest) in json.loads(Path(options.programs.replay, _NOT_COPIED).read_bytes()).items():
        if name in inputs and inputs[name].name == Path(path).name and _digest(inputs[name]) != digest:
            raise UserError(f"{flag(name)} {inputs[name]} has changed, so the experiment cannot be replayed")
