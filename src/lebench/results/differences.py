"""The settings by which runs of one system differ, as `lr=0.005`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lebench.data.overrides import as_typed, flattened
from lebench.results.record import Result, Score, Scored, is_trained

type Settings = dict[str, str]

# Runs that differ in these answer different questions, so neither is chosen over the other.
_OF_THE_STUDY = ("preset", "train_set", "valid_set", "adapt_set", "lexicon")
_WITHOUT_EFFECT = ("search", "decode_gmms", "num_workers", "log_interval", "dist_world_size", "checkpoint_minutes")
_MOST_KEYS = 3


class Differences(NamedTuple):
    study: str
    tuned: tuple[str, ...]  # the settings among which dev may choose


def _of_the_study(result: Result) -> Settings:
    if not is_trained(result):
        return {}
    return {name: Path(value).name for name in _OF_THE_STUDY if (value := result["options"].get(name))}


def _without_folders(value: str) -> str:
    return Path(value).name if value.startswith("/") else value


def _tuned(result: Result, score: Score) -> Settings:
    config = dict(result["config"])
    config |= config.pop("espnet", {})
    settings = {key: value for key, value in config.items() if key not in _WITHOUT_EFFECT}
    settings |= {"search": score.get("search", {}), "precision": result["options"].get("precision", "auto")}
    return {key: _without_folders(as_typed(value)) for key, value in flattened(settings)}


def _varying(runs: Sequence[Settings]) -> list[str]:
    """If there are many, only enough of them to tell the runs apart, from the top of the config down."""
    keys = sorted({key for run in runs for key in run}, key=lambda key: (key.count("."), key))
    keys = [key for key in keys if len({run.get(key) for run in runs}) > 1]
    if len(keys) <= _MOST_KEYS:
        return keys

    def kinds(chosen: list[str]) -> int:
        return len({tuple(map(run.get, chosen)) for run in runs})

    enough: list[str] = []
    for key in keys:
        enough += [key] if kinds([*enough, key]) > kinds(enough) else []
    return enough


def _words(runs: Sequence[Settings]) -> list[tuple[str, ...]]:
    """A key loses its sections unless another then has the same name."""
    keys = _varying(runs)
    lasts = [key.rpartition(".")[2] for key in keys]
    names = {key: last if lasts.count(last) == 1 else key for key, last in zip(keys, lasts, strict=True)}
    return [tuple(f"{name}={run[key]}" for key, name in names.items() if key in run) for run in runs]


def _kind(result: Result, corpus: str) -> tuple:
    """Each model that lebench did not train is a kind of its own, since their configs have nothing in common."""
    model = None if is_trained(result) or not result["encoder"] else result["encoder"]["name"]
    conditions = map(result["options"].get, ("tgt_lang", "folds"))
    return corpus, result["task"], result["system"], *(each or None for each in conditions), model


def _config_kind(run: Scored) -> tuple:
    """Two presets differ in most of their keys, and so do searches with and without a language model."""
    return run.result["options"]["preset"] if is_trained(run.result) else None, "language_model" in run.score


def differences(runs: Sequence[Scored], corpora: Sequence[str]) -> list[Differences]:
    """Of each score, from the others of its corpus, task and system."""
    kinds = defaultdict(list)
    for index, run in enumerate(runs):
        kinds[_kind(run.result, corpora[index])].append(index)
    found = {}
    for members in kinds.values():
        studies = dict(zip(members, _words([_of_the_study(runs[index].result) for index in members]), strict=True))
        configs = defaultdict(list)
        for index in members:
            configs[_config_kind(runs[index])].append(index)
        for alike in configs.values():
            settings = [_tuned(runs[index].result, runs[index].score) for index in alike]
            for index, tuned in zip(alike, _words(settings), strict=True):
                found[index] = Differences(", ".join(studies[index]), tuned)
    return [found[index] for index in range(len(runs))]
