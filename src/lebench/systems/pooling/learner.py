"""The training of one model at one learning rate. A batch is seeded by its place, so a resumed run is the same."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lebench.errors import UserError
from lebench.frontend.devices import sent
from lebench.jobs.atomic import new_file, write_json
from lebench.jobs.time_limit import CheckpointTimer
from lebench.systems.pooling.config import History
from lebench.systems.pooling.inputs import Inputs
from lebench.systems.pooling.model import Model
from lebench.systems.pooling.objectives import Objective
from lebench.systems.seq2seq.precision import LossScale

_LARGEST_GRADIENT = 5.0
_UTTERANCES_TO_STANDARDISE = 2000


def merit(figures: dict[str, float]) -> tuple[float, float]:
    """Lower is better."""
    return figures["dev_error"], figures["dev_loss"]


def best_epoch(history: History) -> int:
    return 1 + min(range(len(history)), key=lambda index: merit(history[index]))


class Learner:
    def __init__(
        self, model: Model, objective: Objective, inputs: Inputs, rate: float, seed: int, precision: torch.dtype
    ) -> None:
        self.model, self.objective, self.inputs = model, objective, inputs
        self.config = objective.config
        self.seed = seed
        self.precision = precision
        self.keys = list(objective.training)
        groups = [{"params": list(model.head.parameters()), "lr": rate}]
        if model.encoder is not None and self.config.encoder:
            groups.append({"params": list(model.encoder.parameters()), "lr": self.config.encoder.lr})
        is_fused = model.head.mean.is_cuda or None
        self.optimiser = torch.optim.AdamW(groups, weight_decay=self.config.weight_decay, fused=is_fused)
        self.loss_scale = LossScale(self.optimiser, precision)
        self.best: dict[str, Tensor] = {}
        self.history: History = []
        self.losses: list[float] = []  # of the batches that are done, in the epoch that is not

    @property
    def is_done(self) -> bool:
        epochs = len(self.history)
        if not epochs:
            return False
        return epochs >= self.config.max_epoch or epochs - best_epoch(self.history) >= self.config.patience

    @torch.no_grad()
    def _standardise(self) -> None:
        """An encoder in the model would take long over the whole set, so it gets a sample."""
        step = 1 if self.model.encoder is None else math.ceil(len(self.keys) / _UTTERANCES_TO_STANDARDISE)
        self.model.eval()
        self.model.head.standardise_by(map(self.model.statistics, self.inputs.parts(self.keys[::step])))

    def _update(self, keys: list[str], generator: np.random.Generator) -> float:
        """Returns the sum of the losses."""
        model, objective = self.model.train(), self.objective
        torch.manual_seed(seed := int(generator.integers(2**32)))
        np.random.seed(seed)  # transformers draws from it
        trains_encoder = self.config.encoder is not None and len(self.history) >= self.config.encoder.frozen_epochs
        targets = sent([objective.numbers[objective.training[key]] for key in keys], model.head.mean.device)
        losses, done = [], 0
        for part in self.inputs.parts(keys, cropping=generator):
            with torch.set_grad_enabled(trains_encoder):
                statistics = model.statistics(part, self.precision)
            loss = objective.loss(model.head, model.head(statistics), targets[done : done + len(part)])
            (loss * self.loss_scale.value / len(keys)).backward()
            losses.append(loss.detach())
            done += len(part)
        gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
        if self.loss_scale.is_needed:
            torch._foreach_div_(gradients, self.loss_scale.value)
        has_overflowed = not torch.nn.utils.clip_grad_norm_(model.parameters(), _LARGEST_GRADIENT).isfinite()
        total = float(torch.stack(losses).sum())
        if not math.isfinite(total) or (has_overflowed and not self.loss_scale.is_needed):
            raise UserError("training diverged: lower the learning rate with --set, or pass --precision fp32")
        self.loss_scale.adjust(has_overflowed)
        if not has_overflowed:
            self.optimiser.step()
        self.optimiser.zero_grad()
        return total

    @torch.no_grad()
    def _end_epoch(self) -> None:
        embeddings = self.model.embed(self.inputs.parts(list(self.objective.validation)))
        figures = self.objective.validate(self.model.head, embeddings)
        self.history.append({"train_loss": sum(self.losses) / len(self.keys), **figures})
        self.losses = []
        if best_epoch(self.history) == len(self.history):
            self.best = {name: weight.cpu().clone() for name, weight in self.model.state_dict().items()}

    def _save(self, checkpoint: Path) -> None:
        state = {"model": self.model.state_dict(), "optimiser": self.optimiser.state_dict()}
        write_json(checkpoint.with_suffix(".json"), self.history)
        with new_file(checkpoint) as scratch, scratch.open("wb") as stream:
            torch.save(state | {"best": self.best, "history": self.history, "losses": self.losses}, stream)

    def _restore(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        self.model.load_state_dict(state["model"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.best, self.history, self.losses = state["best"], state["history"], state["losses"]

    def epochs(self, checkpoint: Path, timer: CheckpointTimer) -> Iterator[dict[str, float]]:
        """Train on from the checkpoint, if there is one, and yield the figures of each new epoch."""
        if checkpoint.exists():
            self._restore(checkpoint)
        else:
            self._standardise()
        size = self.config.batch_size
        while not self.is_done:
            epoch = len(self.history) + 1
            order = np.random.default_rng([self.seed, epoch]).permutation(len(self.keys))
            for start in range(len(self.losses) * size, len(order), size):
                keys = [self.keys[index] for index in order[start : start + size]]
                self.losses.append(self._update(keys, np.random.default_rng([self.seed, epoch, 1 + start])))
                if timer.should_save():
                    self._save(checkpoint)
                    timer.restart()
            self._end_epoch()
            if self.is_done:
                self._save(checkpoint)
            yield self.history[-1]
