"""Identify the inputs of scores by their content: one name may stand for two contents, and two names for one."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from lebench.jobs import fingerprint
from lebench.jobs.records import read_step_record
from lebench.results.record import STARTED, Scored, is_trained
from lebench.scoring.groups import label_components

_PRECOMPUTED = "precomputed"
_STEP_INPUTS = {"train_set": "train_audio", "valid_set": "valid_audio"}


class _Input(NamedTuple):
    scope: Hashable  # the inputs that have one scope are expected to be equal
    label: str
    digests: dict[str, str]
    size: str = ""


def merge_corpus_names(runs: Sequence[Scored]) -> dict[str, str]:
    """Map each recipe's name to that of the first recipe that was scored on the same audio and references."""
    first_names: dict[tuple[str, str], str] = {}
    edges = []
    for run in runs:
        name = run.result["corpus"]["name"]
        audio = run.score.get("audio")
        edges.append((name, first_names.setdefault((audio, run.score["references"]), name) if audio else name))
    return label_components(edges)


def _read_set_digests(run: Scored, role: str) -> dict[str, str]:
    """A result from before 0.8.0 states no digest of its training data, but the record of its training may."""
    if digests := run.score.get("inputs", {}).get(role):
        return digests
    if "folder" in run.result and (path := run.result["folder"] / STARTED).is_file():
        audio = read_step_record(path)["inputs"].get(_STEP_INPUTS[role])
        return {"audio": audio} if audio else {}
    return {}


def _list_inputs(run: Scored, sub_task: Hashable) -> Iterator[_Input]:
    result, options = run.result, run.result["options"]
    if encoder := result["encoder"]:
        scope = encoder["name"], sub_task if encoder["name"] == _PRECOMPUTED else None
        yield _Input(scope, "revision", {"revision": encoder["revision"]})
    if not is_trained(result):
        return
    for role in _STEP_INPUTS:
        if set_summary := result["corpus"]["sets"].get(name := options[role]):
            size = f"{set_summary['utterances']} utterances"
            digests = _read_set_digests(run, role) | {"size": f"{size}, {set_summary['hours']:.4f} h"}
            yield _Input((sub_task, name), name, digests, size)
    names = {
        "adaptation": (encoder and encoder["name"], options.get("adapt")),
        "lexicon": PurePath(options.get("lexicon") or "").name,
        "LM": run.score.get("language_model", {}).get("name"),
    }
    for role, digests in run.score.get("inputs", {}).items():
        if role in names:
            yield _Input((sub_task, role, names[role]), role, digests)


def describe_ambiguous_inputs(runs: Sequence[Scored], sub_tasks: Sequence[Hashable]) -> list[list[str]]:
    """Return each score's phrases, such as `train of 36 utterances`, for inputs whose name has several contents."""
    scopes: dict[Hashable, dict[int, _Input]] = defaultdict(dict)
    for index, (run, sub_task) in enumerate(zip(runs, sub_tasks, strict=True)):
        for run_input in _list_inputs(run, sub_task):
            scopes[run_input.scope][index] = run_input
    phrases: list[list[str]] = [[] for _ in runs]
    for inputs in scopes.values():
        keys = sorted(set.intersection(*(set(run_input.digests) for run_input in inputs.values())))
        contents = {index: tuple(map(run_input.digests.get, keys)) for index, run_input in inputs.items()}
        if (content_count := len(set(contents.values()))) == 1:
            continue
        sizes_differ = len({run_input.size for run_input in inputs.values()}) == content_count
        for index, run_input in inputs.items():
            digest = run_input.digests.get("revision") or fingerprint.of_value(contents[index])
            phrases[index].append(f"{run_input.label} {f'of {run_input.size}' if sizes_differ else digest[:6]}")
    return phrases
