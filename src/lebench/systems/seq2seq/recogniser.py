"""A trained model that transcribes."""

import argparse
import logging
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from espnet2.tasks.asr import ASRTask
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lebench.data.audio import from_int16
from lebench.data.pauses import Cutting
from lebench.experiments.description import read_description
from lebench.frontend.batches import batches, within_memory
from lebench.frontend.devices import sent, torch_device
from lebench.frontend.extraction import Extractor, load_extractor
from lebench.frontend.spec import Frontend
from lebench.systems.seq2seq import files
from lebench.systems.seq2seq.config import Search, TrainedModel
from lebench.systems.seq2seq.search.beam import Settings
from lebench.systems.seq2seq.search.searcher import search
from lebench.systems.seq2seq.tuned_encoder import read_weights
from lebench.text.units import words_of

CUTTING = Cutting(whole_seconds=files.LONGEST_SECONDS, piece_seconds=15)
_BATCH_SECONDS = {"cpu": 100, "cuda": 600}
_WIDE_BEAM = 20  # from here up, batches shrink: attention holds a vector for each hypothesis and frame

type Input = tuple[np.ndarray, float]  # what the model takes for an utterance, and its seconds


def read_espnet_config(directory: Path) -> dict[str, Any]:
    return yaml.safe_load((directory / files.ESPNET_CONFIG).read_text(encoding="utf-8"))


def _load_model(folder: Path, description: TrainedModel, frontend: Frontend) -> Any:
    """Paths in ESPnet's config are those of the training machine, so they are set again."""
    args = argparse.Namespace(**read_espnet_config(folder))
    if args.normalize == "global_mvn":
        args.normalize_conf["stats_file"] = folder / files.STATISTICS
    if not description["finetune"]:
        args.input_size = description["input_size"]
    else:
        assert frontend.checkpoint is not None
        path = frontend.checkpoint.path if frontend.trust_remote_code else files.encoder_structure(folder)
        args.frontend = "ssl"
        args.frontend_conf |= {
            "path": path,
            "with_weights": False,
            "trust_remote_code": frontend.trust_remote_code,
        }
    model = ASRTask.build_model(args)
    model.load_state_dict(read_weights(folder))
    return model.eval().requires_grad_(False)


class Recogniser:
    def __init__(self, folder: Path, frontend: Frontend, gpu: bool, search: Search) -> None:
        logging.getLogger().setLevel(logging.ERROR)  # ESPnet warns about ordinary things
        description = read_description(folder, TrainedModel)
        self.frontend = frontend
        self.device = torch_device(gpu)
        self.takes_audio = description["finetune"]
        self.model = _load_model(folder, description, frontend).to(self.device)
        self.settings = Settings(**search)

    @cached_property
    def _extractor(self) -> Extractor:
        return load_extractor(self.frontend, self.device)

    def input_for(self, samples: np.ndarray) -> np.ndarray:
        """From 16 kHz, 16-bit samples to what the model takes: features, or the waveform if it was fine-tuned."""
        return from_int16(samples) if self.takes_audio else self._extractor([from_int16(samples)])[0]

    @torch.no_grad()
    def encode(self, inputs: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        """ESPnet's own encoders let padding leak in, so they take one utterance at a time."""
        encoder = self.model.encoder
        tensors = [torch.tensor(each, dtype=torch.float32) for each in inputs]
        groups = [tensors] if getattr(encoder, "ignores_padding", False) else [[each] for each in tensors]
        lengths_device = "cpu" if getattr(encoder, "takes_host_lengths", False) else self.device
        outputs = []
        for group in groups:
            speech = sent(pad_sequence(group, True), self.device)
            frames, lengths = self.model.encode(speech, torch.tensor([*map(len, group)], device=lengths_device))
            outputs += [row[:length] for row, length in zip(frames, lengths.tolist(), strict=True)]
        return pad_sequence(outputs, True), sent([*map(len, outputs)], self.device)

    def _in_batches[T](self, work: Callable[[Tensor, Tensor], list[T]], inputs: Sequence[Input]) -> list[T]:
        """`work` takes the encoder's frames and their lengths."""
        most_seconds = _BATCH_SECONDS[self.device.type] / max(1, self.settings.beam_size / _WIDE_BEAM)
        by_length = sorted(range(len(inputs)), key=lambda index: inputs[index][1])
        results: dict[int, T] = {}
        for batch in batches(by_length, lambda index: math.ceil(inputs[index][1]), int(most_seconds)):
            found = within_memory(lambda speech: work(*self.encode(speech)), [inputs[index][0] for index in batch])
            results.update(zip(batch, found, strict=True))
        return [results[index] for index in range(len(inputs))]

    def _search(self, frames: Tensor, lengths: Tensor) -> list[list[int]]:
        return search(self.model, frames, lengths, self.settings)

    def _ctc(self, frames: Tensor, lengths: Tensor) -> list[np.ndarray]:
        outputs = self.model.ctc.log_softmax(frames).cpu().numpy()
        return [rows[:length] for rows, length in zip(outputs, lengths.tolist(), strict=True)]

    def units(self, inputs: Sequence[Input]) -> list[list[int]]:
        return self._in_batches(self._search, inputs)

    def ctc_outputs(self, inputs: Sequence[Input]) -> list[np.ndarray]:
        """Log probabilities, by frame and unit."""
        return self._in_batches(self._ctc, inputs)

    def units_and_ctc_outputs(self, inputs: Sequence[Input]) -> list[tuple[list[int], np.ndarray]]:
        return self._in_batches(lambda *batch: [*zip(self._search(*batch), self._ctc(*batch), strict=True)], inputs)

    def transcribe(self, inputs: Sequence[Input]) -> list[str]:
        return [" ".join(words_of(self.model.token_list, units)) for units in self.units(inputs)]
