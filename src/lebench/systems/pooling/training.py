"""The job that trains a model at each learning rate, and keeps the one that validation prefers."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from lebench.data.textfile import read_own
from lebench.frontend.devices import torch_device
from lebench.frontend.opening import open_encoder
from lebench.frontend.spec import Frontend
from lebench.jobs.atomic import new_file, new_folder, write_json
from lebench.jobs.progress import Progress
from lebench.jobs.time_limit import CheckpointTimer
from lebench.systems.pooling import config as configs
from lebench.systems.pooling.inputs import Inputs, open_inputs
from lebench.systems.pooling.learner import Learner, best_epoch, merit
from lebench.systems.pooling.model import Head, Model
from lebench.systems.pooling.objectives import OBJECTIVES, Classifying, Objective
from lebench.systems.seq2seq.precision import TYPES, resolve_precision

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Job:
    folder: Path
    config: configs.PoolingConfig
    frontend: Frontend
    layers: int
    seed: int
    device: torch.device
    precision: str
    progress: Progress
    timer: CheckpointTimer

    def _new_model(self, number: int, objective: Objective, inputs: Inputs) -> Model:
        torch.manual_seed(self.seed)
        if tuning := self.config.encoder:
            encoder = open_encoder(**self.frontend.loading(), dropout=tuning.dropout, attention_dropout=tuning.dropout)
            width, layers = encoder.width, encoder.frames.layers
            if number == 1:  # the folds' jobs would all write the same
                with new_folder(self.folder / configs.ENCODER_STRUCTURE) as scratch:
                    encoder.save_description(scratch)
        else:
            (first,) = next(inputs.parts([next(iter(objective.training))]))
            encoder, width, layers = None, first.shape[1], self.layers
        torch.manual_seed(self.seed)
        return Model(Head(self.config, width, layers, len(objective.classes)), encoder).to(self.device)

    def _learn(
        self, number: int, rate: float, objective: Objective, inputs: Inputs
    ) -> tuple[configs.Choice, dict[str, torch.Tensor]]:
        """Returns the best epoch at this rate, and its weights."""
        model = self._new_model(number, objective, inputs)
        learner = Learner(model, objective, inputs, rate, self.seed, TYPES[self.precision])
        done_after = self.progress.done + self.config.max_epoch
        for figures in learner.epochs(self.folder / configs.MODELS / f"model{number}_lr{rate}.pth", self.timer):
            told = "training loss {train_loss:.3f}, dev loss {dev_loss:.3f}, dev errors {dev_error:.2f}%"
            line = f"Model {number}, lr {rate:g}, epoch {len(learner.history)}: {told.format(**figures)}"
            log.info("%s", line)
            self.progress.advance()
            if self.progress.is_time_to_report:
                self.progress.report(line)
        self.progress.advance(done_after - self.progress.done)
        epoch = best_epoch(learner.history)
        choice = configs.Choice(
            lr=rate,
            epoch=epoch,
            classes=objective.classes if isinstance(objective, Classifying) else [],
            outputs=len(objective.classes),
            threshold=learner.history[epoch - 1].get("threshold"),
            input_size=model.head.mean.shape[1],
            layers=len(model.head.layer_logits),
            layer_weights=learner.best["head.layer_logits"].softmax(0).tolist(),
            precision=self.precision,
            history=learner.history,
        )
        return choice, learner.best

    def train_model(self, number: int, task: str) -> None:
        lists = configs.lists_folder(self.folder, number)
        objective = OBJECTIVES[task](self.config, lists)
        training, validation = (read_own(lists / f"{role}.scp") for role in ("train", "valid"))
        inputs = open_inputs(training | validation, self.config, self.frontend, self.folder)
        trained = (self._learn(number, rate, objective, inputs) for rate in self.config.rates)
        choice, weights = min(trained, key=lambda each: merit(each[0]["history"][each[0]["epoch"] - 1]))
        path = configs.weights_path(self.folder, number)
        with new_file(path) as scratch:
            save_file({name: weight.contiguous() for name, weight in weights.items()}, scratch)
        write_json(path.with_suffix(".json"), choice)


def train(
    numbers: list[int],
    folder: str,
    task: str,
    config: dict[str, Any],
    frontend: dict[str, Any],
    layers: int,
    seed: int,
    gpu: bool,
    precision: str,
) -> None:
    """`layers` is the number in the stored features."""
    settings, device = configs.from_json(config), torch_device(gpu)
    precision = resolve_precision(precision, device) if settings.encoder else "fp32"
    progress = Progress(len(numbers) * len(settings.rates) * settings.max_epoch)
    timer = CheckpointTimer(settings.checkpoint_minutes)
    job = _Job(Path(folder), settings, Frontend.from_json(frontend), layers, seed, device, precision, progress, timer)
    for number in numbers:
        job.train_model(number, task)
