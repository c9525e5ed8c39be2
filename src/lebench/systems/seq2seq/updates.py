"""One update of a model's weights, in mixed precision, with one wait for the GPU."""

import contextlib
import logging
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from espnet2.schedulers.abs_scheduler import AbsBatchStepScheduler
from espnet2.torch_utils.add_gradient_noise import add_gradient_noise
from torch import Tensor, distributed

from lebench.frontend.devices import autocast, sent
from lebench.systems.seq2seq.loading import Batch
from lebench.systems.seq2seq.precision import LossScale


class Statistics(NamedTuple):
    """What a model reports about a batch, left on the device until it is needed."""

    names: list[str]
    totals: Tensor  # the batch's weight, then each figure times that weight

    @classmethod
    def of(cls, figures: dict[str, Tensor | None], weight: Tensor) -> "Statistics":
        given = {name: figure.detach().float() for name, figure in figures.items() if figure is not None}
        totals = torch.cat([weight.float(), torch.cat(list(given.values())) * weight])
        if distributed.is_initialized():
            distributed.all_reduce(totals)
        return cls(list(given), totals)

    def read(self) -> tuple[dict[str, float], float]:
        weight, *totals = self.totals.tolist()
        return {name: total / weight for name, total in zip(self.names, totals, strict=True)}, weight


class Updater:
    def __init__(self, model: Any, optimisers: Sequence[Any], schedules: Sequence[Any], options: Any) -> None:
        self.model, self.optimisers, self.schedules, self.options = model, optimisers, schedules, options
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.device, self.dtype = self.weights[0].device, options.dtype
        self.scale = LossScale(optimisers[0], self.dtype)
        # Reading lengths back from a GPU stalls it, so they stay here, unless an encoder of ESPnet's wants them there.
        self._keeps_lengths = getattr(getattr(model, "encoder", model), "takes_host_lengths", False)
        # Recurrent layers stay in fp32, for which this lets cuDNN use the tensor cores too.
        torch.backends.cudnn.allow_tf32 = self.dtype != torch.float32 or torch.backends.cuda.matmul.allow_tf32
        for module in model.modules():
            if hasattr(module, "precision"):
                module.precision = self.dtype

    def forward(self, model: Any, batch: Batch) -> tuple[Tensor, dict[str, Tensor | None], Tensor]:
        """`model` is ours, or its wrapper for several processes."""
        inputs = {
            name: tensor if self._keeps_lengths and name.endswith("_lengths") else sent(tensor, self.device)
            for name, tensor in batch.items()
        }
        with autocast(self.device, self.dtype):
            return model(**inputs)

    def accumulate(self, model: Any, batches: Iterator[Batch], count: int) -> list[Statistics]:
        """Add up the gradients of the next `count` batches. Processes exchange them once, after the last."""
        reported = []
        for number in range(1, count + 1):
            with model.no_sync() if number < count and hasattr(model, "no_sync") else contextlib.nullcontext():
                loss, figures, weight = self.forward(model, next(batches))
                reported.append(Statistics.of(figures, weight))
                if distributed.is_initialized():  # the exchange takes a plain mean, but the processes' shares differ
                    loss = loss * weight * distributed.get_world_size() / reported[-1].totals[0]
                (loss / (count / self.scale.value)).backward()
        return reported

    def step(self, batches_seen: int) -> float:
        """Clip the gradients and apply them, unless they are not finite. Returns their norm."""
        options, gradients = self.options, [weight.grad for weight in self.weights if weight.grad is not None]
        if self.scale.is_needed:
            torch._foreach_div_(gradients, self.scale.value)
        if options.grad_noise:
            add_gradient_noise(self.model, batches_seen, duration=100, eta=1.0, scale_factor=0.55)
        norm = torch.nn.utils.clip_grad_norm_(self.weights, options.grad_clip, options.grad_clip_type).item()
        if math.isfinite(norm):
            for optimiser, schedule in zip(self.optimisers, self.schedules, strict=True):
                optimiser.step()
                if isinstance(schedule, AbsBatchStepScheduler):
                    schedule.step()
        else:
            logging.warning("The gradient is not finite at a loss scale of %g: skipping an update", self.scale.value)
        self.scale.adjust(has_overflowed=not math.isfinite(norm))
        self.forget_gradients()
        return norm

    def forget_gradients(self) -> None:
        for weight in self.weights:
            weight.grad = None
