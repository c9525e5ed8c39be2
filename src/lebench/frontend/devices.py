"""The device that a job computes on, and how to feed a GPU without waiting for it."""

import os
from typing import Any

import torch
from torch import Tensor

from lebench.errors import UserError
from lebench.jobs.progress import JOB_NUMBER

_AMPERE = 8


def _check_build() -> None:
    """A torch without code for this GPU would fail later, with CUDA's "no kernel image"."""
    generations = [int(name[3:].rstrip("af")) // 10 for name in torch.cuda.get_arch_list() if name.startswith("sm_")]
    if generations and torch.cuda.get_device_capability()[0] < min(generations):
        raise UserError(
            f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name()}: "
            "run tools/install.sh --torch cu126"
        )


def torch_device(gpu: bool) -> torch.device:
    if not gpu:
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise UserError(
            f"torch {torch.__version__} finds no usable GPU here. "
            "If the driver is older than 580, run tools/install.sh --torch cu126; without a GPU, pass --ngpu 0"
        )
    # Local jobs all see every GPU, and take one each. A scheduler shows a job only its own.
    torch.cuda.set_device((int(os.environ.get(JOB_NUMBER, 1)) - 1) % torch.cuda.device_count())
    _check_build()
    # By default cuDNN rounds fp32 to ten bits, which would make hypotheses depend on the GPU.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda")


def is_ampere_or_later(device: torch.device) -> bool:
    """Flash attention and bf16 both came with that generation. torch only emulates bf16 on earlier ones."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= _AMPERE


def sent(values: Any, device: torch.device) -> Tensor:
    """Copy to the device. A plain copy would wait until the GPU has finished all its queued work."""
    return torch.as_tensor(values).to(device, non_blocking=True)


def autocast(device: torch.device, dtype: torch.dtype = torch.float32) -> torch.autocast:
    """Mixed precision in `dtype`. With fp32 it is switched off."""
    is_mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if is_mixed else None, enabled=is_mixed)


def compute_type(weight: Tensor) -> torch.dtype:
    """The type in which a product with this weight would be computed now."""
    kind = weight.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
