"""Batches for training, from processes that live as long as the training does."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

type Keys = Sequence[str]
type Batch = dict[str, Tensor]
type Seed = tuple[int, ...]

_BATCHES_AHEAD = 4  # for each process


def seed_python_and_numpy(seed: Seed) -> None:
    random.seed(str(seed))
    np.random.seed(seed)


class _Batches(Dataset):
    """A batch's augmentation depends on its seed alone: not on which process loads it, nor on a resumed run."""

    def __init__(self, loader: Any) -> None:
        self.utterances, self.collate = loader.dataset, loader.collate_fn

    def __getitem__(self, request: tuple[Seed, Keys]) -> Batch:
        seed, keys = request
        seed_python_and_numpy(seed)
        return self.collate([self.utterances[key] for key in keys])[1]


class Loader:
    """Loads the batches of ESPnet's loaders, each of which would start new processes for its one epoch."""

    def __init__(self, espnet_loader: Any) -> None:
        self.batches = _Batches(espnet_loader)
        self.requests: list[tuple[Seed, Keys]] = []
        workers = espnet_loader.num_workers
        self._loader = DataLoader(
            self.batches,
            batch_size=None,
            sampler=self.requests,
            num_workers=workers,
            pin_memory=espnet_loader.pin_memory,
            # Python 3.14's default would have each process import torch and ESPnet again.
            multiprocessing_context="fork" if workers else None,
            persistent_workers=workers > 0,
            prefetch_factor=_BATCHES_AHEAD if workers else None,
        )

    def load(self, batches: Sequence[Keys], seed: Seed, start: int = 0) -> Iterator[Batch]:
        self.requests[:] = [((*seed, index), keys) for index, keys in enumerate(batches)][start:]
        return iter(self._loader)
