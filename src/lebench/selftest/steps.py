"""A system's training step outside the job, on noise, so that it can be timed without checkpoints."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from lebench.data.sources import SAMPLE_RATE
from lebench.frontend.extraction import load_extractor
from lebench.frontend.registry import read_json
from lebench.selftest.systems import System
from lebench.systems.seq2seq.loading import Batch
from lebench.systems.seq2seq.task import Task
from lebench.systems.seq2seq.trainer import Trainer
from lebench.systems.seq2seq.updates import Updater

_CHARACTERS = 76
_TOKENS_A_SECOND = {"char": 14, "none": 1}  # subwords and words come at about 5


def seconds_taken(work: Callable[[], object], device: torch.device) -> float:
    started = time.perf_counter()
    work()
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - started


class Steps:
    def __init__(self, system: System, encoder: Path, device: torch.device, precision: str) -> None:
        self.system, self.vocabulary = system, system.config.units.get("size") or _CHARACTERS
        width = read_json(encoder / "config.json")["hidden_size"]
        self.frame_shape: tuple[int, ...] = () if system.trains_encoder else (width,)
        self.frames_a_second = SAMPLE_RATE if system.trains_encoder else 50
        if not (frontend := system.frontend(encoder)).checkpoint:
            (features,) = load_extractor(frontend, torch.device("cpu"))([torch.zeros(SAMPLE_RATE).numpy()])
            self.frame_shape, self.frames_a_second = features.shape[1:], 100

        args = Task.get_parser().parse_args([])
        vars(args).update(system.config.espnet | self._input_settings(encoder, width))
        vars(args).update(model="lebench", normalize=None, precision=precision)
        args.token_list = ["<blank>", *map(str, range(self.vocabulary - 2)), "<sos/eos>"]
        model = Task.build_model(args).to(device).train()
        optimisers = Task.build_optimizers(args, model)
        self.updater = Updater(model, optimisers, [None] * len(optimisers), Trainer.build_options(args))

    def _input_settings(self, encoder: Path, width: int) -> dict[str, Any]:
        espnet = self.system.config.espnet
        if "pretraining" in espnet:
            return {"pretraining": espnet["pretraining"] | {"path": str(encoder)}}
        if not self.system.trains_encoder:
            return {"input_size": self.frame_shape[0]}
        frontend = espnet["frontend_conf"] | {"path": encoder, "frozen_batches": 0}
        standardising = {"preencoder": "layer_mix", "preencoder_conf": {"input_size": width}}
        return {"frontend": "ssl", "frontend_conf": frontend} | standardising

    def batch(self, seconds: Sequence[float]) -> Batch:
        rate = _TOKENS_A_SECOND.get(self.system.config.units["kind"], 5)
        speech = [0.1 * torch.randn(int(each * self.frames_a_second), *self.frame_shape) for each in seconds]
        text = [torch.randint(2, self.vocabulary - 1, (1 + int(each * rate),)) for each in seconds]
        return {
            "speech": pad_sequence(speech, batch_first=True),
            "speech_lengths": torch.tensor([len(each) for each in speech]),
            "text": pad_sequence(text, batch_first=True, padding_value=-1),
            "text_lengths": torch.tensor([len(each) for each in text]),
        }

    def step(self, batch: Batch) -> float:
        """Returns the loss."""
        (reported,) = self.updater.accumulate(self.updater.model, iter([batch]), 1)
        self.updater.step(batches_seen=1)
        return reported.read()[0]["loss"]
