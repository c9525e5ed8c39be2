"""ESPnet's trainer runs the epochs, keeps the best models and stops early. What happens inside an epoch is ours."""

import argparse
import dataclasses
import logging
from pathlib import Path
from typing import Any

import torch
from espnet2.train import trainer

from lebench.errors import UserError
from lebench.systems.seq2seq import checkpoints
from lebench.systems.seq2seq.epochs import Epochs
from lebench.systems.seq2seq.fitting import TOO_LARGE
from lebench.systems.seq2seq.precision import TYPES
from lebench.systems.seq2seq.updates import Updater


@dataclasses.dataclass
class Options(trainer.TrainerOptions):
    ctc_epochs: int | None
    precision: str
    checkpoint_minutes: float
    train_shape_file: list[str]

    @property
    def dtype(self) -> torch.dtype:
        return TYPES[self.precision]


def _is_informative(record: logging.LogRecord) -> bool:
    """Drop ESPnet's warning about tracing, which its attention decoder would log for every batch."""
    return record.funcName != "make_pad_mask"


class Trainer(trainer.Trainer):
    epochs: Epochs  # of the training in progress: ESPnet calls its trainer as a class

    @classmethod
    def build_options(cls, args: argparse.Namespace) -> Options:
        return Options(**{field.name: getattr(args, field.name) for field in dataclasses.fields(Options)})

    @classmethod
    def run(cls, **arguments: Any) -> None:
        logging.getLogger().addFilter(_is_informative)
        options = arguments["trainer_options"]
        updater = Updater(arguments["model"], arguments["optimizers"], arguments["schedulers"], options)
        logging.info("Training on %s in %s", updater.device, options.precision)
        cls.epochs = Epochs(updater, arguments["train_iter_factory"], arguments["valid_iter_factory"])
        try:
            with checkpoints.saving_whole():
                super().run(**arguments)
            cls.epochs.checkpoint.unlink(missing_ok=True)
        except torch.OutOfMemoryError:
            raise UserError(f"training ran out of GPU memory, although its longest batch fitted. {TOO_LARGE}") from None
        finally:
            del cls.epochs

    @classmethod
    def resume(cls, checkpoint: Path, model: torch.nn.Module, reporter: Any, **_: Any) -> None:
        saved = checkpoints.load_lazily(checkpoint)
        checkpoints.restore(cls.epochs.updater, saved)
        reporter.load_state_dict(saved["reporter"])
        logging.info("The training was resumed using %s", checkpoint)
        # The epoch's model is written after the checkpoint, so a kill can come between the two.
        of_the_epoch = checkpoint.with_name(f"{reporter.get_epoch()}epoch.pth")
        if cls.epochs.rank == 0 and not of_the_epoch.exists():
            checkpoints.save_whole(saved["model"], of_the_epoch)

    @classmethod
    def train_one_epoch(cls, model: Any, iterator: Any, reporter: Any, summary_writer: Any, **_: Any) -> bool:
        cls.epochs.train(model, iterator, reporter, summary_writer)
        return False

    @classmethod
    def validate_one_epoch(cls, model: Any, iterator: Any, reporter: Any, **_: Any) -> None:
        cls.epochs.validate(model, iterator, reporter)
