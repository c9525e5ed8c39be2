"""The runs that `lebench run` is asked for: each sub-task of each recipe, for each encoder, layer, setting and seed."""

import itertools
import json
import math
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lebench.commands.scaffold import new_recipe
from lebench.commands.site import site_settings
from lebench.corpora.registry import READERS
from lebench.corpora.remote import DOWNLOADS
from lebench.errors import UserError
from lebench.experiments.options import Model, Programs
from lebench.experiments.training import KEYS_OF_THE_SAME_MODEL
from lebench.frontend.spec import PRECOMPUTED
from lebench.jobs.layout import IS_CHECKOUT, SHARE
from lebench.option_groups import flag, recipe_fields
from lebench.recipes import SubTask, shipped_recipes
from lebench.results.naming import short_names
from lebench.stages.option_reading import all_groups
from lebench.systems.registry import SYSTEMS

_WITHOUT_LAYERS = ("none", PRECOMPUTED)
_FOR_ENCODERS = ("finetune", "adapt", "adapt_config", "adapt_set", "adapt_valid_set")
_SET_HERE = ("tag", "system", "task", "tgt_lang", "config_overrides", *(each.name for each in fields(Programs)))
_NAMING_SETS = ("train_set", "valid_set", "test_sets", "adapt_set", "adapt_valid_set")
MOST_RUNS = 10_000
FREE = "free"  # stands for the sub-tasks whose corpus needs no licence


class Run(NamedTuple):
    sub_task: str
    title: str
    command: list[str]
    encoder: tuple[Path, str]  # with its recipe. Runs that have the same may share features
    model: tuple[str, ...]  # runs that have the same differ only in their search, and share a folder


class _Chosen(NamedTuple):
    """A sub-task whose corpus is set."""

    name: str
    sub_task: SubTask
    script: Path
    corpus: str


def _words(options: Mapping[str, str]) -> list[str]:
    return [word for name, value in options.items() for word in (flag(name), value)]


def ask(command: Sequence[str], option: str) -> Any:
    """What a recipe writes as JSON in the file that the option names."""
    with tempfile.TemporaryDirectory() as scratch:
        answer = Path(scratch, "answer.json")
        done = subprocess.run([*command, option, answer], capture_output=True, text=True)
        if done.returncode:
            raise UserError(done.stderr.strip().rpartition("error: ")[2])
        return json.loads(answer.read_bytes())


def _home(recipe: str) -> Path:
    """An installed package keeps no runs, so its recipes are made in the current folder."""
    return (SHARE if IS_CHECKOUT else Path()) / "egs" / recipe


def _script(recipe: str) -> Path:
    if not (_home(recipe) / "run.sh").exists():
        new_recipe(_home(recipe), recipe)
    return _home(recipe) / "run.sh"


@dataclass(frozen=True)
class Benchmark:
    encoders: Sequence[str]
    layers: Sequence[str]
    seeds: Sequence[int]
    names: Sequence[str]  # of recipes, sub-tasks, or the folders of a user's recipes; none means all of ours
    corpora: dict[str, str]
    options: dict[str, str]  # for the recipes
    sweep: dict[str, list[str]]  # the values of each key of the config

    @cached_property
    def _short_names(self) -> dict[str, str]:
        return short_names(self.encoders)

    def _users_recipes(self) -> list[_Chosen]:
        recipes = shipped_recipes()
        sub_tasks = [name for recipe in recipes.values() for name in recipe.sub_tasks]
        ours = list(dict.fromkeys([FREE, *recipes, *sub_tasks]))
        folders = {name: Path(name).resolve() for name in self.names if name not in ours}
        unknown = [name for name, folder in folders.items() if not (folder / "run.sh").is_file()]
        unknown += self.corpora.keys() - {*recipes, *(folder.name for folder in folders.values())}
        if unknown:
            raise UserError(f"there is no recipe {min(unknown)}; give a recipe's folder, or one of {', '.join(ours)}")
        return [_Chosen(f.name, SubTask(), f / "run.sh", self.corpora.get(f.name, "")) for f in folders.values()]

    def _is_asked_for(self, recipe: str, name: str, sub_task: SubTask) -> bool:
        if name in self.names or (FREE in self.names and sub_task.download):
            return True
        return not sub_task.only_by_name and (not self.names or recipe in self.names)

    def _would_download(self, recipe: str, sub_task: SubTask, corpus: str) -> bool:
        """An earlier run may have fetched only some of the sets."""
        folder = _home(recipe) / DOWNLOADS if corpus == DOWNLOADS else Path(corpus)
        if folder.name != DOWNLOADS:
            return False
        sets = [sub_task.download, *(self.options.get(option, "") for option in _NAMING_SETS)]
        if self.options.get("adapt", "none") != "none" and (published := shipped_recipes()[recipe].published):
            sets.append(self.options.get("adapt_set", published.adapt_set))
        reader = READERS[shipped_recipes()[recipe].reader]
        return bool(reader(folder, reader.option_group()).downloads(" ".join(sets).split()))

    def _our_sub_tasks(self, skipped: dict[str, str]) -> Iterator[_Chosen]:
        settings = site_settings()
        for recipe, file in shipped_recipes().items():
            corpus = self.corpora.get(recipe) or settings.get(recipe.upper(), "")
            for name, sub_task in file.sub_tasks.items():
                if not self._is_asked_for(recipe, name, sub_task):
                    continue
                if not corpus:
                    skipped[name] = f"no corpus: set {recipe.upper()}, or pass --corpus {recipe}=DIR"
                elif not self.names and self._would_download(recipe, sub_task, corpus):
                    skipped[name] = f"no corpus: --recipes {name} downloads it"
                else:
                    yield _Chosen(name, sub_task, _script(recipe), corpus)

    def _options_taken(self, sub_tasks: list[_Chosen]) -> dict[tuple[Path, str], set[str]]:
        """By sub-task. Recipes are asked only about the options that not all of them have."""
        shared = {each.name for group in all_groups() if not group.needs for each in recipe_fields(group.fields)}
        known = {each.name for group in all_groups() for each in recipe_fields(group.fields)} | {"config"}
        taken = {(each.script, each.name): shared | {"config"} for each in sub_tasks}
        for each in sub_tasks if self.options.keys() - shared else ():
            command = [str(each.script), *_words(each.sub_task.options)]
            taken[each.script, each.name] |= set(ask(command, "--options-file"))
        for name in self.options:
            if name in ("task", "system"):
                raise UserError(
                    f"lebench run takes {flag(name)} from each recipe: assign {name}= above `begin` in run.sh"
                )
            if name in _SET_HERE or name not in known.union(*taken.values()):
                raise UserError(f"{flag(name)} is not an option of lebench run, or one that it passes to recipes")
        return taken

    def _run(
        self, chosen: _Chosen, taken: set[str], encoder: str, layer: str, seed: int, values: tuple[str, ...]
    ) -> Run:
        overrides = {key: f"{key}={value}" for key, value in zip(self.sweep, values, strict=True)}
        title = f"{chosen.name}, {self._short_names[encoder]}" + (f", layer {layer}" if layer != "last" else "")
        title += "".join(f", {word}" for key, word in overrides.items() if len(self.sweep[key]) > 1)
        title += f", seed {seed}" if len(self.seeds) > 1 else ""
        options = chosen.sub_task.options | (chosen.sub_task.with_encoder if encoder not in _WITHOUT_LAYERS else {})
        options |= {"corpus": chosen.corpus} if chosen.corpus else {}
        options |= {"ssl": encoder, "layer": layer, "seed": str(seed)}
        for name, value in self.options.items():
            if name in taken and (encoder not in _WITHOUT_LAYERS or name not in _FOR_ENCODERS):
                options[name] = str(Path(value, chosen.script.parent.name)) if name in ("datadir", "expdir") else value
        if len(self.layers) > 1 and encoder not in _WITHOUT_LAYERS:
            options["other_layers"] = " ".join(self.layers)
        command = [str(chosen.script), *_words(options)]
        shaping = (word for key, word in overrides.items() if key.partition(".")[0] not in KEYS_OF_THE_SAME_MODEL)
        model = (*command, *shaping)
        command += [part for word in overrides.values() for part in ("--set", word)]
        return Run(chosen.name, title, command, (chosen.script, encoder), model)

    def runs(self) -> tuple[list[Run], dict[str, str]]:
        """Those to make, and why each other is left out."""
        runs = []
        skipped: dict[str, str] = {}
        sub_tasks = [*self._users_recipes(), *self._our_sub_tasks(skipped)]
        taken = self._options_taken(sub_tasks)
        count = math.prod(map(len, (sub_tasks, self.encoders, self.seeds, self.layers, *self.sweep.values())))
        if count > MOST_RUNS:
            raise UserError(f"that makes {count} runs, and the limit is {MOST_RUNS}")
        for each, encoder, seed in itertools.product(sub_tasks, self.encoders, self.seeds):
            system = SYSTEMS[each.sub_task.options.get("system", Model.system)]
            layers = ["last"] if encoder in _WITHOUT_LAYERS else self.layers
            for layer, values in itertools.product(layers, itertools.product(*self.sweep.values())):
                run = self._run(each, taken[each.script, each.name], encoder, layer, seed, values)
                if layer == "weighted" and not system.mixes_layers:
                    skipped[run.title] = f"the {system.name} system reads one layer"
                else:
                    runs.append(run)
        if not runs:
            raise UserError("there is nothing to run. " + "; ".join(f"{name}: {why}" for name, why in skipped.items()))
        return runs, skipped
