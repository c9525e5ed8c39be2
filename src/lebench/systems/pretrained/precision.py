"""Run a recognizer in fp16 on a GPU, with the check and the fallback to fp32 that extraction has."""

import copy
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lebench.frontend.frozen import HALF_TOLERANCE
from lebench.frontend.layered import relative_error, trial_signals

log = logging.getLogger(__name__)


@contextmanager
def observe_logits(model: torch.nn.Module, observer: Callable[[Tensor], None]) -> Iterator[None]:
    """Call `observer` with the logits of each forward pass of `model`, including those inside `generate`."""
    with model.register_forward_hook(lambda _model, _inputs, output: observer(output.logits)):
        yield


class MixedPrecisionModel:
    """A transformers model in fp32 and, on a GPU, its fp16 copy if that gives nearly the same logits."""

    def __init__(self, model: Any, decode_briefly: Callable[[Any, np.ndarray], object]) -> None:
        """`decode_briefly(model, samples)` must make at least one forward pass. The first one's logits are compared."""
        self.fp32 = model
        self.fp16 = None
        if model.device.type != "cuda":
            return
        samples = trial_signals(torch.device("cpu"))[0].numpy()

        def compute_first_logits(candidate: Any) -> list[Tensor]:
            logits: list[Tensor] = []
            with observe_logits(candidate, logits.append):
                decode_briefly(candidate, samples)
            return logits[:1]

        if not (expected := compute_first_logits(model)):  # `generate` bypasses `forward`, so no check is possible
            return
        fp16_model = copy.deepcopy(model).half()
        error = relative_error(compute_first_logits(fp16_model), expected)
        if error > HALF_TOLERANCE:
            log.warning("The logits in fp16 differ from those in fp32 by %.1e: using fp32", error)
        else:
            self.fp16 = fp16_model

    def run[T](self, decode: Callable[[Any], T]) -> T:
        """Return `decode(model)` in fp16 if possible. It is repeated in fp32 if any logit overflowed."""
        if self.fp16 is not None:
            sums: list[Tensor] = []  # read once at the end, to avoid a host-device synchronisation at each token
            with observe_logits(self.fp16, lambda logits: sums.append(logits.sum(dtype=torch.float32))):
                result = decode(self.fp16)
            if torch.stack(sums).isfinite().all():
                return result
            log.info("A batch overflowed in fp16: decoding it again in fp32")
        return decode(self.fp32)
