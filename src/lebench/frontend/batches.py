"""Group a stream into batches of bounded size, and split those that a GPU cannot hold."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch

from lebench.errors import UserError

log = logging.getLogger(__name__)

_LEAST_SHARE_OF_LONGEST = 0.7


def batches[T](items: Iterable[T], size_of: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """In order. An item larger than `most` makes a batch of its own."""
    batch: list[T] = []
    size = 0
    for item in items:
        if batch and size + size_of(item) > most:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += size_of(item)
    if batch:
        yield batch


def like_lengths(lengths: Sequence[int]) -> list[list[int]]:
    """Groups of indices, longest first, that can be padded together with little waste."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        if groups and lengths[index] >= _LEAST_SHARE_OF_LONGEST * lengths[groups[-1][0]]:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def within_memory[T, R](work: Callable[[list[T]], list[R]], batch: list[T]) -> list[R]:
    """`work` must give each item the same result whatever shares its batch."""
    try:
        return work(batch)
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise UserError("one utterance alone does not fit in the GPU's memory: free it, or pass --ngpu 0") from None
    # Outside the handler, whose traceback holds the failed batch's tensors.
    log.warning("The GPU's memory cannot hold a batch of %d: splitting it", len(batch))
    torch.cuda.empty_cache()
    return within_memory(work, batch[: len(batch) // 2]) + within_memory(work, batch[len(batch) // 2 :])
