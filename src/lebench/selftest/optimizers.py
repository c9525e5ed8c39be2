"""Whether the device's fused and multi-tensor optimizer kernels make the updates of the CPU's plain loop."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from lebench.frontend.layered import relative_error
from lebench.selftest.outcome import Outcome, Setup
from lebench.systems.seq2seq.task import build_optimizer

_TOLERANCE = 1e-4
_STEP_COUNT = 3


def _compute_updates(name: str, device: torch.device, **settings: Any) -> list[Tensor]:
    generator = torch.Generator().manual_seed(0)
    parameters = [torch.nn.Parameter(torch.zeros(size, device=device)) for size in (7, 1000)]
    optimizer = build_optimizer(name, parameters, settings)
    for _ in range(_STEP_COUNT):
        for parameter in parameters:
            parameter.grad = torch.randn(parameter.shape, generator=generator).to(device)
        optimizer.step()
    return [parameter.detach().cpu() for parameter in parameters]


def check_optimizers(setup: Setup, _: Path) -> Outcome:
    cpu = torch.device("cpu")
    expected = {
        "adam": _compute_updates("adam", cpu, fused=False),
        "adamw": _compute_updates("adamw", cpu, fused=False),
        "adadelta": _compute_updates("adadelta", cpu),
    }
    errors = {name: relative_error(_compute_updates(name, setup.device), expected[name]) for name in expected}
    return Outcome.of(errors, _TOLERANCE)
