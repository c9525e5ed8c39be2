"""The job that takes each encoder once over the sample, and writes the score of every layer."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError
from lebench.frontend.batches import batches
from lebench.frontend.devices import sent, torch_device
from lebench.frontend.extraction import Extractor, load_extractor
from lebench.frontend.mixing import standardised_layers
from lebench.frontend.spec import Frames, Frontend
from lebench.jobs.atomic import write_json
from lebench.jobs.progress import Progress
from lebench.probing.measures import Phones, Regression, Sums, effective_ranks
from lebench.probing.sample import PAUSE, PHONES_FILE, Sample, Utterance
from lebench.results.probes import LayerScore
from lebench.scoring import intervals
from lebench.scoring.groups import Groups

_BATCH_SECONDS = 30
_FRAMES_APART = 3  # of those that give the rank: neighbours are nearly alike
_KALDI_FRAMES = Frames(first=0.0125, period=0.01)


class _Alignment:
    def __init__(self, sample: Sample) -> None:
        self.timed = json.loads((sample.folder / PHONES_FILE).read_bytes()) if sample.has_words else {}
        names = sorted({name for phones in self.timed.values() for name, _ in phones} - {PAUSE})
        self.numbers = {name: number for number, name in enumerate([PAUSE, *names])}

    def phones(self, key: str, layers: Tensor, frames: Frames) -> Phones:
        """Each of an encoder's frames takes the phone that is heard at its centre."""
        names, lengths = zip(*self.timed[key], strict=True)
        ends = _KALDI_FRAMES.first + _KALDI_FRAMES.period * (np.cumsum(lengths) - 0.5)
        owners = np.searchsorted(ends[:-1], frames.first + frames.period * np.arange(layers.shape[1]) + 1e-6)
        numbers = [self.numbers[name] for name in names]
        return Phones.of(layers, sent(numbers, layers.device), sent(owners, layers.device))


def _layers(
    sample: Sample, extract: Extractor, layers: int, device: torch.device, progress: Progress
) -> Iterator[tuple[Utterance, Tensor]]:
    """(layers, frames, width), each standardised over its utterance, as the end-to-end system takes them."""
    for batch in batches(sample.waveforms(), lambda item: len(item[1]), _BATCH_SECONDS * SAMPLE_RATE):
        utterances, waveforms = zip(*batch, strict=True)
        for utterance, features in zip(utterances, extract(waveforms), strict=True):
            # The baseline standardises each filter apart.
            parts = layers if hasattr(extract, "frames") else features.shape[1]
            standardised = standardised_layers(sent(features, device), parts)
            yield utterance, standardised if parts == layers else standardised.permute(2, 1, 0)
        progress.advance(len(batch))


def _with_intervals(judged: dict[Utterance, tuple[Tensor, int]]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Each layer's errors, and what was resampled."""
    speakers = {each.key: each.speaker for each in judged if each.speaker}
    units = Groups(speakers).units([each.key for each in judged])
    errors, counts = torch.stack([each for each, _ in judged.values()]).cpu().numpy(), [n for _, n in judged.values()]
    scores = []
    for of_layer in errors.T:
        resampling = intervals.resample(np.stack([of_layer, counts], axis=1), units)
        scores.append({"value": float(100 * of_layer.sum() / sum(counts)), "ci95": intervals.of_error_rate(resampling)})
    return scores, {"resampled": units.name, "resampled_count": resampling.units}


@torch.no_grad()
def judge(sample: Sample, extract: Extractor, device: torch.device, progress: Progress) -> dict[str, Any]:
    """The utterances that are fitted come first, so one pass does for the judged ones too."""
    alignment, frames = _Alignment(sample), getattr(extract, "frames", _KALDI_FRAMES)
    of_frames, of_phones, regression, judged = Sums(), Sums(), None, {}
    for utterance, layers in _layers(sample, extract, frames.layers, device, progress):
        of_frames.add(layers[:, ::_FRAMES_APART])
        if utterance.key not in alignment.timed:
            continue
        phones = alignment.phones(utterance.key, layers, frames)
        if not utterance.is_judged:
            of_phones.add(phones.with_targets(len(alignment.numbers)))
        elif of_phones.count:
            regression = regression or Regression(of_phones, width=layers.shape[2])
            judged[utterance] = regression.errors(phones), len(phones.numbers)
    if sample.has_words and not any(count for _, count in judged.values()):
        raise UserError("too few of the transcripts could be aligned with their audio to probe with")
    ranks = effective_ranks(of_frames)
    scores, resampled = _with_intervals(judged) if judged else ([{"value": None, "ci95": None}] * len(ranks), {})
    numbers = range(len(ranks)) if hasattr(extract, "frames") else [None]
    listed = zip(numbers, scores, ranks, strict=True)
    found = [
        LayerScore(layer=n, value=each["value"], ci95=each["ci95"], effective_rank=rank) for n, each, rank in listed
    ]
    return {"layers": found, **resampled}


def judge_encoders(tasks: list[dict[str, Any]], folder: str, gpu: bool) -> None:
    """A checkpoint that cannot be loaded, such as one that is still being written, stops none of the others."""
    sample, device, faults = Sample.read(Path(folder)), torch_device(gpu), []
    progress = Progress(len(tasks) * len(sample.utterances))
    for task in tasks:
        try:
            scores = judge(sample, load_extractor(Frontend.from_json(task["frontend"]), device), device, progress)
            write_json(Path(task["target"]), task["facts"] | scores)
        except UserError as fault:
            faults.append(fault)
    if faults:
        raise faults[0]
