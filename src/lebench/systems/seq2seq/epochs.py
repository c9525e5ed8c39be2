"""An epoch of training, and one of validation."""

import logging
import math
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from espnet2.train.reporter import SubReporter, aggregate

from lebench.data.textfile import read_own
from lebench.errors import UserError
from lebench.jobs.progress import Progress
from lebench.jobs.time_limit import CheckpointTimer
from lebench.systems.seq2seq import checkpoints, files
from lebench.systems.seq2seq.fitting import longest_batches, make_fit
from lebench.systems.seq2seq.loading import Batch, Loader, seed_python_and_numpy
from lebench.systems.seq2seq.schedules import WarmupDecay
from lebench.systems.seq2seq.updates import Statistics, Updater

_MEASURES = {
    "word_errors": "word errors an utterance",
    "acc": "decoder accuracy",
    "wer": "decoder word error rate",
}


def _mean(reporter: SubReporter, name: str) -> str:
    return f"{aggregate(reporter.stats[name]):.4g}"


class _Timed:
    """An epoch's batches, and how long training has waited for them."""

    def __init__(self, batches: Iterator[Batch]) -> None:
        self.batches, self.seconds = batches, 0.0

    def __iter__(self) -> "_Timed":
        return self

    def __next__(self) -> Batch:
        started = time.perf_counter()
        batch = next(self.batches)
        self.seconds += time.perf_counter() - started
        return batch


class Epochs:
    def __init__(self, updater: Updater, training: Any, validation: Any) -> None:
        """`training` and `validation` are ESPnet's factories of loaders."""
        self.updater, self.options = updater, updater.options
        self.training, self.validation = Loader(training.build_iter(1)), Loader(validation.build_iter(1))
        self.checkpoint = Path(self.options.output_dir, files.CHECKPOINT_WITHIN_EPOCH)
        self.rank = torch.distributed.get_rank() if torch.distributed.is_initialized() else 0
        self.timer = CheckpointTimer(self.options.checkpoint_minutes)
        self.progress = Progress(0)  # until the first epoch says where it starts
        self.training_loss = ""
        if updater.device.type == "cuda":
            lengths = {key: int(size) for key, size in read_own(Path(self.options.train_shape_file[0])).items()}
            longest = longest_batches(list(training.sampler), lengths)
            make_fit(updater, [self.training.batches[(0,), keys] for keys in longest])

    def _tell(self, epoch: int, figures: str) -> None:
        if self.rank == 0:
            self.progress.report(f"Epoch {epoch} of {self.options.max_epoch}: {figures}")

    def _start(self, epoch: int) -> None:
        is_past_ctc = self.options.ctc_epochs is not None and epoch > self.options.ctc_epochs
        if is_past_ctc and self.updater.model.decoder is not None:
            self.updater.model.ctc_weight = 0.0
        for schedule in self.updater.schedules:
            if isinstance(schedule, WarmupDecay):
                schedule.start_epoch(epoch)

    def _report(self, reporter: SubReporter, reported: list[Statistics], figures: dict[str, float], board: Any) -> None:
        """ESPnet's reporter counts batches. What concerns the whole update goes with its last one."""
        interval = self.options.log_interval or 100
        for statistics in reported:
            reporter.register(*statistics.read())
            if statistics is reported[-1]:
                reporter.register(figures)
            reporter.next()
            if reporter.count % interval == 0:
                logging.info(reporter.log_message(-interval))
                if board:
                    reporter.tensorboard_add_scalar(board, -interval)
                if self.options.use_wandb:
                    reporter.wandb_log()

    def _update(self, model: Any, batches: _Timed, count: int, reporter: SubReporter, board: Any) -> bool:
        """Returns whether the weights changed."""
        updater, started, waited = self.updater, time.perf_counter(), batches.seconds
        figures = {f"optim{n}_lr0": optimiser.param_groups[0]["lr"] for n, optimiser in enumerate(updater.optimisers)}
        figures["loss_scale"] = updater.scale.value
        reported = updater.accumulate(model, batches, count)
        norm = updater.step(reporter.total_count + count)
        if math.isfinite(norm):
            figures |= {"grad_norm": norm, "clip": 100.0 * (norm > self.options.grad_clip)}
        figures |= {"iter_time": batches.seconds - waited, "train_time": time.perf_counter() - started}
        self._report(reporter, reported, figures, board)
        return math.isfinite(norm)

    def train(self, model: Any, espnet_loader: Any, reporter: SubReporter, board: Any) -> None:
        options, epoch, keys = self.options, reporter.epoch, espnet_loader.batch_sampler
        resumed = checkpoints.resume_within_epoch(self.checkpoint, self.updater, reporter)
        self._start(epoch)
        batches = _Timed(self.training.load(keys, (options.seed, epoch, self.rank), start=reporter.count))
        if resumed:  # after the loader has started, which draws a number
            checkpoints.restore_generators(resumed["random"], self.updater.device)
        has_learnt = bool(resumed and resumed["has_learnt"])
        if not self.progress.total:
            self.progress = Progress(options.max_epoch * len(keys), done=(epoch - 1) * len(keys) + reporter.count)
        self.timer.restart()
        model.train()
        while count := min(options.accum_grad, len(keys) - reporter.count):
            seed_python_and_numpy((options.seed, epoch, self.rank, reporter.count, 0))
            if self.rank > 0:  # a checkpoint holds the generators of rank 0 only
                torch.manual_seed(random.getrandbits(63))
            has_learnt |= self._update(model, batches, count, reporter, board)
            self.progress.advance(count)
            if self.rank == 0 and self.timer.should_save():
                checkpoints.save_within_epoch(self.checkpoint, self.updater, reporter, has_learnt)
                self._tell(epoch, f"batch {reporter.count} of {len(keys)}, training loss {_mean(reporter, 'loss')}")
                self.timer.restart()
        self.training_loss = _mean(reporter, "loss")
        if not has_learnt:  # ESPnet would stop here, and hand over the model as if it were trained
            advice = "lower the learning rate" + (", or pass --precision fp32" if self.updater.scale.is_needed else "")
            raise UserError(f"no update of epoch {epoch} had a finite gradient: {advice}")

    @torch.no_grad()
    def validate(self, model: Any, espnet_loader: Any, reporter: SubReporter) -> None:
        model.eval()
        for batch in self.validation.load(espnet_loader.batch_sampler, (0,)):
            _, figures, weight = self.updater.forward(model, batch)
            reporter.register(*Statistics.of(figures, weight).read())
            reporter.next()
        told = f"training loss {self.training_loss}, dev loss {_mean(reporter, 'loss')}"
        _, measure, _ = self.options.best_model_criterion[0]
        for name in dict.fromkeys(name for name in (measure, "word_errors", "acc") if name in reporter.stats):
            told += "" if name == "loss" else f", dev {_MEASURES.get(name, name)} {_mean(reporter, name)}"
        self._tell(reporter.epoch, told)
