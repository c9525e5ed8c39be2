"""Before the first update: make the longest batch fit in the GPU's memory, or say that it cannot."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from lebench.errors import UserError
from lebench.frontend.recomputing import Recomputes
from lebench.systems.seq2seq.loading import Batch, Keys
from lebench.systems.seq2seq.updates import Updater

_KEPT_SHARES = (math.inf, 0.8, 0.6, 0.4, 0.2, 0.0)
_SPARE_SHARE = 0.1  # of the GPU, for fragmentation and for batches that are slowed down or have longer texts
_OPTIMISER_COPIES = 2  # Adam and Adadelta keep two values for each weight

TOO_LARGE = "Free the GPU, raise --ngpu, or lower the config's batch_size or batch_bins"


def longest_batches(batches: Sequence[Keys], lengths: dict[str, int]) -> list[Keys]:
    """The batch with the most audio, and the one whose attention is largest."""
    by_audio = max(batches, key=lambda keys: sum(lengths[key] for key in keys))
    by_attention = max(batches, key=lambda keys: len(keys) * max(lengths[key] for key in keys) ** 2)
    return [by_audio] if by_audio == by_attention else [by_audio, by_attention]


@contextmanager
def _leaving_no_trace(model: Any) -> Iterator[None]:
    """A trial must not count in batch norms' statistics. It also trains what is frozen for the first batches."""
    saved = [(buffer, buffer.clone()) for buffer in model.buffers()]
    waits = [(module, module.frozen_batches) for module in model.modules() if hasattr(module, "frozen_batches")]
    for module, _ in waits:
        module.frozen_batches = 0
    try:
        yield
    finally:
        for buffer, before in saved:
            buffer.copy_(before)
        for module, batches in waits:
            module.frozen_batches = batches


def _fits(updater: Updater, batches: Sequence[Batch], set_aside: int) -> bool:
    try:
        reserve = torch.empty(set_aside, dtype=torch.uint8, device=updater.device)
        for batch in batches:
            updater.forward(updater.model, batch)[0].backward()
        del reserve
        return True
    except torch.OutOfMemoryError:
        return False
    finally:
        updater.forget_gradients()


def _bytes_still_to_come(updater: Updater) -> int:
    """What training holds besides a first step's memory."""
    copies = _OPTIMISER_COPIES
    # Accumulated gradients outlive a backward pass, as does the buffer in which processes exchange them.
    copies += updater.options.accum_grad > 1 or torch.distributed.is_initialized()
    spare = _SPARE_SHARE * torch.cuda.get_device_properties(updater.device).total_memory
    return int(spare + copies * sum(weight.nbytes for weight in updater.weights))


def make_fit(updater: Updater, batches: Sequence[Batch]) -> float:
    """Keep as many activations as there is room for, and return their share. The others will be recomputed.

    The optimisers must not have their state yet.
    """
    encoders = [module for module in updater.model.modules() if isinstance(module, Recomputes)]
    samples = max(int(batch["speech_lengths"].sum()) for batch in batches)
    with _leaving_no_trace(updater.model.train()):
        for share in _KEPT_SHARES if encoders else _KEPT_SHARES[:1]:
            for encoder in encoders:
                encoder.kept_samples = share * samples
            has_fitted = _fits(updater, batches, _bytes_still_to_come(updater))
            torch.cuda.empty_cache()
            if has_fitted:
                logging.info("The longest batch fits, with %.0f%% of its activations kept", 100 * min(1, share))
                return min(1, share)
    utterances, name = len(batches[0]["speech"]), torch.cuda.get_device_name(updater.device)
    raise UserError(f"the longest batch, of {utterances} utterances, does not fit in the {name}. {TOO_LARGE}")
