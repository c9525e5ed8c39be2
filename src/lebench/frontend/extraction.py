"""The job that turns clips into shards of the feature store."""

import logging
from collections.abc import Container, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from lebench.data.clips import Clip, read_clips
from lebench.data.sources import SAMPLE_RATE
from lebench.data.store import ShardWriter, Store
from lebench.frontend.batches import batches
from lebench.frontend.devices import torch_device
from lebench.frontend.frozen import FrozenEncoder
from lebench.frontend.opening import open_encoder
from lebench.frontend.pooling import PooledFeatures
from lebench.frontend.spec import FRAMES_FILE, POOLED, Frontend
from lebench.frontend.spectral import SpectralFeatures
from lebench.jobs.atomic import write_json
from lebench.jobs.progress import Progress

log = logging.getLogger(__name__)

_SECONDS_READ_AHEAD = 300
_FEW_LAYERS = 6


class Extractor(Protocol):
    def __call__(self, waveforms: Sequence[np.ndarray]) -> list[np.ndarray]: ...

    def blocks(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        """One recording's features, some frames at a time."""


def load_extractor(frontend: Frontend, device: torch.device) -> Extractor:
    if POOLED in frontend.options:
        options = {key: value for key, value in frontend.options.items() if key != POOLED}
        return PooledFeatures(load_extractor(replace(frontend, options=options), device))
    if frontend.checkpoint is None:
        return SpectralFeatures(frontend.kind, frontend.options)
    return FrozenEncoder(open_encoder(**frontend.loading(), **frontend.options), device)


def _usable(clips: list[Clip]) -> Iterator[tuple[str, np.ndarray]]:
    for clip, samples in read_clips(clips):
        if isinstance(samples, str):
            log.warning("%s", samples)
        else:
            yield clip.key, samples


class _Writers:
    """One shard in each store. Features come with the stores' layers side by side."""

    def __init__(self, writers: list[ShardWriter], present: list[Container[str]], compress: bool) -> None:
        self.writers, self.present, self.compress = writers, present, compress

    def _lacking(self, key: str) -> list[int]:
        return [number for number, keys in enumerate(self.present) if key not in keys]

    def add(self, key: str, matrix: np.ndarray) -> None:
        layers = np.hsplit(matrix, len(self.writers))
        for number in self._lacking(key):
            self.writers[number].add_features(key, np.ascontiguousarray(layers[number]), self.compress)

    def add_blocks(self, key: str, blocks: Iterator[np.ndarray]) -> None:
        with ExitStack() as stack:
            adders = {
                n: stack.enter_context(self.writers[n].adding_blocks(key, self.compress)) for n in self._lacking(key)
            }
            for block in blocks:
                layers = np.hsplit(block, len(self.writers))
                for number, add in adders.items():
                    add(layers[number])


def _fill(writers: _Writers, clips: list[Clip], extractor: Extractor, progress: Progress) -> None:
    """One thread reads the next batch and another writes the last, while this one computes."""

    def write(keys: Sequence[str], matrices: list[np.ndarray]) -> None:
        for key, matrix in zip(keys, matrices, strict=True):
            writers.add(key, matrix)
        progress.advance(len(keys))

    frames = getattr(extractor, "frames", None)
    # With all of an encoder's layers, five minutes of features would take gigabytes.
    most = _SECONDS_READ_AHEAD * SAMPLE_RATE // (5 if frames and frames.layers > _FEW_LAYERS else 1)
    stream = batches(_usable(clips), lambda item: len(item[1]), most)
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as compressor:
        reading = reader.submit(next, stream, None)
        writing: Future[None] = compressor.submit(write, [], [])
        while batch := reading.result():
            keys, waveforms = zip(*batch, strict=True)
            if len(waveforms[0]) > most:  # alone in its batch
                writing.result()
                writers.add_blocks(keys[0], extractor.blocks(waveforms[0]))
                progress.advance()
                reading = reader.submit(next, stream, None)
                continue
            reading = reader.submit(next, stream, None)
            matrices = extractor(waveforms)
            writing.result()
            writing = compressor.submit(write, keys, matrices)
        writing.result()


def store_features(
    shards: list[list[list]], stores: list[str], frontend: dict[str, Any], gpu: bool, compress: bool
) -> None:
    """With several stores, the front end has as many layers, and each store takes one."""
    device, targets = torch_device(gpu), [Store(Path(folder)) for folder in stores]
    extractor = load_extractor(Frontend.from_json(frontend), device)
    if frames := getattr(extractor, "frames", None):
        for store in targets:
            write_json(store.folder / FRAMES_FILE, frames._replace(layers=frames.layers // len(targets)))
    present: list[Container[str]] = [set(store.entries()) for store in targets]
    progress = Progress(sum(map(len, shards)))
    for shard in shards:
        # A requeued job finds the shards of its first attempt.
        clips = [Clip(*fields) for fields in shard]
        clips = [clip for clip in clips if not all(clip.key in keys for keys in present)]
        progress.advance(len(shard) - len(clips))
        with ExitStack() as stack:
            writers = [
                stack.enter_context(store.new_shard([clip.key for clip in clips if clip.key not in keys]))
                for store, keys in zip(targets, present, strict=True)
            ]
            _fill(_Writers(writers, present, compress), clips, extractor, progress)
