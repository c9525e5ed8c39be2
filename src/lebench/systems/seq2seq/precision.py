"""Mixed precision: which type to compute in, and the loss scale that fp16 needs."""

from typing import Any

import torch

from lebench.errors import UserError
from lebench.frontend.devices import is_ampere_or_later

TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

_FIRST_SCALE = 256.0
_MIN_SCALE = 1e-4  # as in fairseq
_UPDATES_BEFORE_DOUBLING = 256


def resolve_precision(asked: str, device: torch.device) -> str:
    if device.type == "cpu":
        return "fp32" if asked == "auto" else asked
    if asked == "auto":
        return "bf16" if is_ampere_or_later(device) else "fp16"
    if asked == "bf16" and not is_ampere_or_later(device):
        raise UserError(f"the {torch.cuda.get_device_name(device)} has no bf16: pass --precision fp16 or auto")
    return asked


class LossScale:
    """Lifts small gradients into fp16's range. There is one for all the optimisers, since they share the loss.

    Its state lives in an optimiser's settings, so that every checkpoint holds it.
    """

    def __init__(self, optimiser: torch.optim.Optimizer, dtype: torch.dtype) -> None:
        self.optimiser, self.is_needed = optimiser, dtype == torch.float16

    @property
    def _state(self) -> dict[str, Any]:
        return self.optimiser.param_groups[0].setdefault("loss_scale", {"value": _FIRST_SCALE, "updates": 0})

    @property
    def value(self) -> float:
        return self._state["value"] if self.is_needed else 1.0

    def adjust(self, has_overflowed: bool) -> None:
        if not self.is_needed:
            return
        state = self._state
        state["updates"] += 1
        if has_overflowed or state["updates"] == _UPDATES_BEFORE_DOUBLING:
            state.update(value=state["value"] * (0.5 if has_overflowed else 2), updates=0)
        if state["value"] < _MIN_SCALE:
            raise UserError(
                f"training diverged: the gradient is not finite even at a loss scale of {state['value']:.0e}. "
                "Lower the learning rate, or pass --precision fp32"
            )
