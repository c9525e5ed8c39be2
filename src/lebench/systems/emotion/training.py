"""The job that trains heads on 1 - CCC, one whole recording a step."""

import copy
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lebench.data.matrices import column_sums, load_matrix
from lebench.data.textfile import read_own
from lebench.data.traces import Trace, parse_line
from lebench.errors import UserError
from lebench.frontend.spec import Frames
from lebench.jobs.atomic import new_file, write_json
from lebench.jobs.progress import Progress
from lebench.scoring.ccc import Concordance, concordance
from lebench.systems.emotion.config import MODELS, EmotionConfig, Run
from lebench.systems.emotion.heads import Head, Input

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKPOINTS = 10
type Recordings = list[tuple[str, Trace]]  # where the features are, and the ratings


class _Learner:
    def __init__(self, head: Head, config: EmotionConfig) -> None:
        self.head, self.config = head, config
        self.optimiser = torch.optim.Adam(head.parameters(), config.lr)
        self.best = copy.deepcopy(head.state_dict())
        self.history: list[dict[str, float]] = []

    @property
    def best_epoch(self) -> int:
        return 1 + int(np.argmin([epoch["dev_loss"] for epoch in self.history]))

    @property
    def is_done(self) -> bool:
        config, epochs = self.config, len(self.history)
        return epochs >= config.max_epoch or (
            epochs >= config.min_epoch and epochs - self.best_epoch >= config.patience
        )

    def step(self, features: torch.Tensor, rated: slice, targets: torch.Tensor) -> float:
        self.optimiser.zero_grad()
        loss = 1 - concordance(targets, self.head(features)[rated])
        loss.backward()
        self.optimiser.step()
        return loss.item()

    def end_epoch(self, losses: list[float], dev: Concordance) -> None:
        """The published choice is by the mean loss of the recordings, although the score joins them."""
        figures = {"train_loss": np.mean(losses), "dev_loss": 1 - np.mean(dev.by_recording()), "dev_ccc": dev.value}
        if not np.isfinite(list(figures.values())).all():
            raise UserError(
                f"training diverged in epoch {len(self.history) + 1}: train_loss={figures['train_loss']}, "
                f"dev_loss={figures['dev_loss']}. Lower lr={self.config.lr} with --set"
            )
        self.history.append({name: float(figure) for name, figure in figures.items()})
        if self.best_epoch == len(self.history):
            self.best = copy.deepcopy(self.head.state_dict())

    def state(self) -> dict[str, Any]:
        parts = {"head": self.head.state_dict(), "optimiser": self.optimiser.state_dict()}
        return parts | {"best": self.best, "history": self.history}

    def restore(self, state: dict[str, Any]) -> None:
        self.head.load_state_dict(state["head"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.best, self.history = state["best"], state["history"]


def targets_for(gold: Trace, times: np.ndarray) -> tuple[slice, np.ndarray]:
    """The frames within the rated span, or the nearest one, and the ratings at their times."""
    first = min(int(np.searchsorted(times, gold.times[0])), len(times) - 1)
    rated = slice(first, max(first + 1, int(np.searchsorted(times, gold.times[-1], "right"))))
    return rated, gold.at(times[rated])


def _epoch(learners: list[_Learner], source: Input, delay: float, training: Recordings, validation: Recordings) -> None:
    losses = []
    for position, gold in training:
        features = source(load_matrix(position))
        rated, targets = targets_for(gold, source.times(features.shape[-2], delay))
        losses.append([learner.step(features, rated, torch.from_numpy(targets).float()) for learner in learners])
    predictions = []
    for position, gold in validation:
        features = source(load_matrix(position))
        predictions.append([learner.head.predict(features, source, delay, gold.times).values for learner in learners])
    for index, learner in enumerate(learners):
        dev = Concordance([gold.values for _, gold in validation], [row[index] for row in predictions], 0, 0)
        learner.end_epoch([row[index] for row in losses], dev)


def _save(learners: dict[str, _Learner], source: Input, checkpoint: Path, has_trained: bool, is_last: bool) -> None:
    from safetensors.torch import save

    if has_trained:
        with new_file(checkpoint) as scratch, scratch.open("wb") as stream:
            torch.save({name: learner.state() for name, learner in learners.items()}, stream)
    write_json(checkpoint.with_suffix(".json"), {name: learner.history for name, learner in learners.items()})
    if is_last:
        states = {"input": source.state_dict()} | {name: learner.best for name, learner in learners.items()}
        with new_file(checkpoint.with_suffix(".safetensors")) as scratch:
            scratch.write_bytes(save({f"{name}.{key}": w for name, each in states.items() for key, w in each.items()}))


def _train_run(run: Run, folder: Path, config: EmotionConfig, source: Input, width: int) -> Iterator[tuple[int, str]]:
    """Yields each epoch with its figures. An epoch depends only on the one before, so a resumed run is the same."""
    sets = []
    for role in ("train", "valid"):
        positions, ratings = (read_own(folder / "lists" / role / name) for name in ("feats.scp", run.dimension))
        sets.append([(position, parse_line(ratings[key])) for key, position in positions.items()])
    learners = {}
    for name in config.heads:
        torch.manual_seed(run.seed)
        learners[name] = _Learner(Head(name, width, source.frames.layers), config)
    if (checkpoint := folder / MODELS / f"{run.name}.pth").exists():
        for name, state in torch.load(checkpoint, weights_only=True).items():
            learners[name].restore(state)
    saved, epoch = time.monotonic(), 0
    while active := {name: learner for name, learner in learners.items() if not learner.is_done}:
        epoch = 1 + len(next(iter(active.values())).history)
        order = np.random.default_rng([run.seed, epoch]).permutation(len(sets[0]))
        _epoch(list(active.values()), source, run.delay, [sets[0][index] for index in order], sets[1])
        for name, learner in active.items():
            figures = ", ".join(f"{key} {figure:.4f}" for key, figure in learner.history[-1].items())
            log.info("%s %s epoch %d: %s", run.name, name, epoch, figures)
        if time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
            _save(learners, source, checkpoint, has_trained=True, is_last=False)
            saved = time.monotonic()
        name, learner = list(active.items())[-1]
        told = "training loss {train_loss:.3f}, dev loss {dev_loss:.3f}, dev CCC {dev_ccc:.3f}"
        yield epoch, f"{run.name} {name}: {told.format(**learner.history[-1])}"
    _save(learners, source, checkpoint, has_trained=epoch > 0, is_last=True)


def train(runs: list[list], folder: str, config: dict[str, Any], frames: list, width: int, is_spectral: bool) -> None:
    settings, source = EmotionConfig(**config), Input(Frames(*frames), width, is_spectral)
    if is_spectral:
        count, total, squares = column_sums(read_own(Path(folder, "lists/train/feats.scp")).values())
        source.mean[:] = torch.from_numpy(total / count)
        source.deviation[:] = torch.from_numpy(squares / count - (total / count) ** 2).clamp(min=1e-8).sqrt()
    progress = Progress(len(runs) * settings.max_epoch)
    for done, run in enumerate(runs):
        for epoch, figures in _train_run(Run(*run), Path(folder), settings, source, width):
            progress.advance(done * settings.max_epoch + epoch - progress.done)
            if progress.is_time_to_report or (done, epoch) == (0, 1):
                progress.report(f"Epoch {epoch} of at most {settings.max_epoch} of {figures}")
