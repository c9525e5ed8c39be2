"""Make torch believe that it has a GPU."""

import types

import torch
import torch.nn.functional as F
from torch.optim import optimizer
from torch.utils import _foreach_utils, backend_registration
from torch.utils._pytree import tree_map

from pretend_gpu.tensors import Gpu, OnGpu

CARDS = {"P100": (6, 0), "V100": (7, 0), "A100": (8, 0)}


class _NoBackend(backend_registration._DummyBackendModule):
    def is_available(self):
        return False


def _autocast(tensors):
    if not torch.is_autocast_enabled("cuda"):
        return tensors
    dtype = torch.get_autocast_dtype("cuda")
    return tree_map(lambda x: x.to(dtype) if isinstance(x, OnGpu) and x.is_floating_point() else x, tensors)


def _replace_attention():
    """torch would ask the driver which kernel to take. Here it is always the memory-efficient one."""
    on_cpu = F.scaled_dot_product_attention

    def attention(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, scale=None):
        if not isinstance(query, OnGpu):
            return on_cpu(query, key, value, attn_mask, dropout_p, is_causal, scale=scale)
        if is_causal:
            attn_mask = torch.ones(query.shape[2], key.shape[2], dtype=torch.bool, device=query.device).tril()
        query, key, value, bias = _autocast((query, key, value, attn_mask))
        if scale is not None:
            query = query * (scale * query.shape[-1] ** 0.5)
        if bias is not None and bias.dtype == torch.bool:
            bias = torch.zeros_like(bias, dtype=query.dtype).masked_fill(~bias, -torch.inf)
        if bias is not None:
            bias = bias.expand(*query.shape[:3], key.shape[2])
        return torch.ops.aten._scaled_dot_product_efficient_attention(query, key, value, bias, True, dropout_p)[0]

    F.scaled_dot_product_attention = attention


def _replace_recurrence(gpu, module, name):
    """Without cuDNN, torch takes its general code only for a device that is not CUDA."""
    recurrence = getattr(module, name)

    def disguised(*arguments):
        if not isinstance(arguments[0], OnGpu):
            return recurrence(*arguments)
        arguments, gpu.is_disguised = _autocast(arguments), True
        gpu.calls[name] += 1
        try:
            return recurrence(*arguments)
        finally:
            gpu.is_disguised = False

    setattr(module, name, disguised)


def _replace_driver(gpu):
    answers = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_name": lambda: f"pretend {gpu.card}",
        "get_device_capability": lambda: CARDS[gpu.card],
        "get_device_properties": lambda: types.SimpleNamespace(total_memory=gpu.memory),
        "get_arch_list": lambda: ["sm_70", "sm_80", "sm_90a"],
        "is_bf16_supported": lambda: True,  # as on a real V100, where torch emulates it
        "is_current_stream_capturing": lambda: False,
    }
    answers |= dict.fromkeys(("_lazy_init", "set_device", "synchronize", "empty_cache"), lambda: None)
    answers |= dict.fromkeys(("_exchange_device", "_maybe_exchange_device"), lambda: 0)
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer())
    torch.cuda.default_generators = (torch.Generator(),)
    torch.backends.cudnn.enabled = False


def install(card, memory=16e9, with_values=True):
    """Returns the GPU, with its `calls`, `waits`, and `used` and `peak` bytes. Its `card` and `memory` may change."""
    gpu = Gpu(card, memory, with_values)
    torch._C._ensureCUDADeviceGuardSet()
    # With another accelerator declared, autograd keeps no streams for CUDA.
    backend_registration._setup_privateuseone_for_python_backend("absent", _NoBackend())
    is_enabled = torch.is_autocast_enabled  # which, without an argument, would now ask about that accelerator
    torch.is_autocast_enabled = lambda kind="cuda": is_enabled(kind)
    torch.autograd.set_multithreading_enabled(False)
    torch._C._set_only_lift_cpu_tensors(True)  # so that torch.tensor(..., device="cuda") is seen as a copy
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    optimizer._foreach_supported_types.append(OnGpu)
    _foreach_utils._foreach_supported_types.append(OnGpu)
    _replace_driver(gpu)
    _replace_attention()
    for module, name in ((torch, "lstm"), (torch, "gru"), (torch._VF, "lstm_cell"), (torch._VF, "gru_cell")):
        _replace_recurrence(gpu, module, name)
    gpu.__enter__()
    return gpu
