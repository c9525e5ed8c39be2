"""An experiment keeps many decodings. A set's latest is `decode_SET`, and the others are `decode_SET@SETTINGS`."""

import glob
import itertools
import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lebench.jobs import fingerprint
from lebench.jobs.ownership import WRITTEN, clear, discard, is_users_copy, note, rename
from lebench.jobs.records import read_step_record
from lebench.jobs.steps import RECORD, Step
from lebench.results.record import RESULT_FILE, VARIANT_MARK, Result, Score, read_result, withdraw_result
from lebench.results.storing import standing_alone, write_result

log = logging.getLogger(__name__)

PREFIX = "decode_"
_SETTINGS = ("search", "lm", "words")  # the inputs of a decoding that the user chooses, for all sets at once
_TRIALS = "trials"  # the input that the user chooses for one set


def folder_name(label: str, score: Score) -> str:
    """An emotion row has many scores in one decoding."""
    return PREFIX + (score["set"] if "dimension" in score else label)


def _move_scores(old: Path, new: Path | None) -> None:
    """A score follows its hypotheses, and does not outlive them."""
    experiment = old.parent
    if not (experiment / RESULT_FILE).exists():
        return
    result = standing_alone(read_result(experiment))
    scores = result["scores"]
    for label in [label for label, score in scores.items() if folder_name(label, score) == old.name]:
        score = scores.pop(label)
        if new:
            scores[new.name.removeprefix(PREFIX)] = score
    if scores:
        write_result(experiment, result)
    else:
        withdraw_result(experiment)


def _rename(old: Path, new: Path) -> None:
    rename(old, new)
    if (best := new / "scoring_kaldi/best_wer").exists():
        best.write_text(best.read_text(encoding="utf-8").replace(f"/{old.name}/wer_", f"/{new.name}/wer_"), "utf-8")
        note([best])
    _move_scores(old, new)


def _settings(inputs: Mapping[str, str]) -> dict[str, str]:
    return {key: inputs[key] for key in _SETTINGS if key in inputs}


def _set_aside(folder: Path, search: Mapping[str, Any]) -> None:
    """It is named after the settings of its search that are not the present ones, or else after a digest."""
    record = read_step_record(folder / RECORD)
    now = json.loads(json.dumps(search))  # as a record holds it
    differing = [f"{key}{value}" for key, value in record.get("search", {}).items() if now.get(key) != value]
    readable = re.sub(r"[^\w.-]+", "_", "-".join(differing)).strip("_")[:60]
    digest = record["inputs"].get(_TRIALS, fingerprint.of_value(_settings(record["inputs"])))[:6]
    suffixes = itertools.chain(filter(None, (readable, digest)), (f"{digest}-{n}" for n in itertools.count(2)))
    names = (folder.with_name(f"{folder.name}{VARIANT_MARK}{suffix}") for suffix in suffixes)
    aside = next(name for name in names if not name.exists())
    log.info("The earlier decoding, with other settings, is now %s", aside)
    _rename(folder, aside)


def _make_room_for(step: Step, search: Mapping[str, Any]) -> None:
    before = step.record()["inputs"] if step.record_path.exists() else step.inputs
    changed = {key for key in step.inputs if before.get(key) != step.inputs[key]}
    if changed and changed <= {*_SETTINGS, _TRIALS}:
        _set_aside(step.folder, search)
    else:
        _move_scores(step.folder, None)
    for earlier in step.folder.parent.glob(f"{glob.escape(step.folder.name)}{VARIANT_MARK}*"):
        if not (step.folder.exists() or is_users_copy(earlier) or replace(step, folder=earlier).why_to_run()):
            _rename(earlier, step.folder)


def _set_aside_other_sets(steps: Sequence[Step], a_set: str, search: Mapping[str, Any]) -> None:
    """Scores with plain names are all of one search and one LM, even those of sets that are not in this run."""
    experiment, by_name = steps[0].folder.parent, {step.folder.name: step for step in steps}
    if not (experiment / RESULT_FILE).exists():
        return
    for label, score in read_result(experiment)["scores"].items():
        folder = experiment / folder_name(label, score)
        if VARIANT_MARK in label or folder.name in by_name or not (folder / RECORD).exists():
            continue
        with_that_lm = by_name.get(PREFIX + a_set + label.removeprefix(score["set"]))
        now = _settings(with_that_lm.inputs) if with_that_lm else {"search": steps[0].inputs.get("search")}
        before = read_step_record(folder / RECORD)["inputs"]
        if any(before.get(key, value) != value for key, value in now.items()):
            _set_aside(folder, search)


def make_room_for(steps: Sequence[Step], a_set: str, search: Mapping[str, Any]) -> None:
    """Set aside the decodings that have other settings, and bring back earlier ones. `a_set` is one that is decoded."""
    decodings = [step for step in steps if step.folder.name.startswith(PREFIX)]
    _set_aside_other_sets(decodings, a_set, search)
    for step in decodings:
        if step.why_to_run():
            _make_room_for(step, search)


def remove_score_files(decoding: Path) -> None:
    """Those that Kaldi users search with grep."""
    discard([*decoding.glob("wer_[0-9]*"), *decoding.glob("scoring_kaldi/best_wer")], decoding)


def keep_earlier_scores(result: Result, folder: Path) -> None:
    """Those of other sets, and those of other decodings of a set that has not changed since."""
    if not (folder / RESULT_FILE).exists():
        return
    earlier = standing_alone(read_result(folder))
    latest = {score["set"]: score for score in result["scores"].values()}
    decoded_now = {folder_name(label, score) for label, score in result["scores"].items()}
    for label, score in earlier["scores"].items():
        if folder_name(label, score) in decoded_now:
            continue
        now = latest.get(score["set"], score)
        # Another list of trials stands beside the latest, whereas a corrected one replaces it.
        is_another_list = score.get("trials", "") != now.get("trials", "")
        still_holds = is_another_list or score["references"] == now["references"]
        if still_holds and score.get("audio") in (None, now.get("audio")):
            result["scores"][label] = score
            result["corpus"]["sets"].setdefault(score["set"], earlier["corpus"]["sets"][score["set"]])
        else:
            remove_score_files(folder / folder_name(label, score))


def remove_decodings(experiment: Path) -> None:
    """Of a model that is about to change."""
    withdraw_result(experiment)
    for folder in (*experiment.glob(f"{PREFIX}*"), *experiment.glob("graph_*")):
        if folder.is_symlink() and folder.name.startswith("graph_"):  # other experiments share that graph
            folder.unlink()
        elif ((folder / RECORD).exists() or (folder / WRITTEN).exists()) and not is_users_copy(folder):
            (folder / RECORD).unlink(missing_ok=True)
            remove_score_files(folder)
            clear(folder)
