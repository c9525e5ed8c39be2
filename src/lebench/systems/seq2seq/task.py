"""ESPnet's ASR task, with what the published training needs."""

import argparse
from typing import Any

import torch
from espnet2.tasks import abs_task
from espnet2.tasks.asr import ASRTask

import lebench.systems.seq2seq.model  # noqa: F401 (registers our classes)
from lebench.systems.seq2seq.augment import WaveformPreprocessor
from lebench.systems.seq2seq.trainer import Trainer

_FUSABLE_OPTIMIZERS = ("adam", "adamw")  # torch has no fused Adadelta, and uses its multi-tensor kernels on a GPU


def build_optimizer(name: str, weights: list[torch.nn.Parameter], settings: dict[str, Any]) -> torch.optim.Optimizer:
    # Fused, Adam makes one pass over the weights and needs no copy of them.
    can_fuse = name in _FUSABLE_OPTIMIZERS and not settings.get("foreach")
    return abs_task.optim_classes[name](weights, **({"fused": True} if can_fuse else {}) | settings)


class Task(ASRTask):
    """For training only: the models that it saves are the stock task's."""

    trainer = Trainer
    num_optimizers = 2  # the second is the SSL encoder's, when that is trained

    @classmethod
    def add_task_arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().add_task_arguments(parser)
        parser.add_argument("--pretraining", help="Pretraining's settings: train that instead of a task's model")
        parser.add_argument("--ctc_epochs", type=int, help="After this many epochs, drop the CTC loss")
        parser.add_argument("--shuffle_batches", default=True, help="If false, keep the order of sort_batch")
        parser.add_argument("--precision", default="fp32", help="fp32, bf16 or fp16")
        parser.add_argument("--checkpoint_minutes", type=float, default=30, help="Between checkpoints inside an epoch")
        parser.add_argument("--augment", default={}, help="WaveformPreprocessor's settings, for fine-tuning")

    @classmethod
    def required_data_names(cls, train: bool = True, inference: bool = False) -> tuple[str, ...]:
        return ("speech",)

    @classmethod
    def optional_data_names(cls, train: bool = True, inference: bool = False) -> tuple[str, ...]:
        return ("text", "is_wizard")

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> Any:
        if args.pretraining is None:
            return super().build_model(args)
        from lebench.systems.seq2seq.pretraining import Pretraining  # imports transformers

        return Pretraining(**args.pretraining)

    @classmethod
    def build_optimizers(cls, args: argparse.Namespace, model: Any) -> list[torch.optim.Optimizer]:
        own: list[torch.nn.Parameter] = []
        encoders: list[torch.nn.Parameter] = []
        for name, weight in model.named_parameters():
            (encoders if name.startswith("frontend.") else own).append(weight)
        groups = [(args.optim, own, args.optim_conf), (args.optim2, encoders, args.optim2_conf)]
        return [build_optimizer(name, weights, settings) for name, weights, settings in groups if weights]

    @classmethod
    def build_preprocess_fn(cls, args: argparse.Namespace, train: bool) -> WaveformPreprocessor | None:
        return WaveformPreprocessor(**args.augment if train else {}) if args.frontend else None

    @classmethod
    def build_sequence_iter_factory(cls, args: argparse.Namespace, iter_options: Any, mode: str) -> Any:
        factory = super().build_sequence_iter_factory(args, iter_options, mode)
        factory.shuffle = factory.shuffle and args.shuffle_batches
        return factory
