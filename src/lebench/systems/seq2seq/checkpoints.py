"""Checkpoints inside an epoch. ESPnet's own come only at an epoch's end, which a job may never reach."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path
from typing import Any

import torch
from espnet2.train.reporter import SubReporter, to_reported_value

from lebench.jobs.atomic import new_file
from lebench.systems.seq2seq.updates import Updater

_torch_save = torch.save


def save_whole(value: Any, path: Path) -> None:
    with new_file(Path(path)) as scratch, scratch.open("wb") as stream:
        _torch_save(value, stream)


@contextmanager
def saving_whole() -> Iterator[None]:
    """ESPnet writes over its only checkpoint, and offers no other way in than `torch.save`."""
    torch.save = save_whole  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.save = _torch_save


def load_lazily(path: Path) -> dict[str, Any]:
    """On the CPU: a GPU has no room for a second copy of the model and its optimisers."""
    return torch.load(path, "cpu", weights_only=True, mmap=True)


def restore(updater: Updater, saved: dict[str, Any]) -> None:
    updater.model.load_state_dict(saved["model"], strict=not updater.options.use_adapter)
    for optimiser, state in zip(updater.optimisers, saved["optimizers"], strict=True):
        optimiser.load_state_dict(state)
    for schedule, state in zip(updater.schedules, saved["schedulers"], strict=True):
        if schedule is not None:
            schedule.load_state_dict(state)


def _generators(device: torch.device) -> dict[str, Any]:
    return {"cpu": torch.default_generator} | (
        {"cuda": torch.cuda.default_generators[device.index]} if device.type == "cuda" else {}
    )


def save_within_epoch(path: Path, updater: Updater, reporter: SubReporter, has_learnt: bool) -> None:
    state = {
        "model": updater.model.state_dict(),
        "optimizers": [optimiser.state_dict() for optimiser in updater.optimisers],
        "schedulers": [schedule and schedule.state_dict() for schedule in updater.schedules],
        "epoch": reporter.epoch,
        "batches": reporter.count,
        "has_learnt": has_learnt,
        "reported": {name: [astuple(value) for value in values] for name, values in reporter.stats.items()},
        "random": {kind: generator.get_state() for kind, generator in _generators(updater.device).items()},
    }
    save_whole(state, path)
    logging.info("Saved a checkpoint after batch %d of epoch %d", reporter.count, reporter.epoch)


def resume_within_epoch(path: Path, updater: Updater, reporter: SubReporter) -> dict[str, Any] | None:
    """Bring the model and the reporter to where this epoch stopped, if it did, and return what was saved."""
    if not path.exists() or (saved := load_lazily(path))["epoch"] != reporter.epoch:
        return None
    restore(updater, saved)
    reporter.count = saved["batches"]
    reporter.total_count += saved["batches"]
    reported = {name: [to_reported_value(*value) for value in values] for name, values in saved["reported"].items()}
    reporter.stats = defaultdict(list, reported)
    logging.info("The training was resumed after batch %d of epoch %d", reporter.count, reporter.epoch)
    return {name: saved[name] for name in ("has_learnt", "random")}


def restore_generators(states: dict[str, Any], device: torch.device) -> None:
    for kind, generator in _generators(device).items():
        if kind in states:  # a run may go on without its GPU, or with one
            generator.set_state(states[kind].clone())
