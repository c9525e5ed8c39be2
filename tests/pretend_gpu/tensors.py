"""The pretend GPU's tensors, and what happens when an operator meets one."""

import collections
import weakref

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from pretend_gpu.kernels import CUDA_ONLY

aten = torch.ops.aten
CUDA = torch.device("cuda", 0)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
# Their result's value or shape must come back to the host. CUDA's CTC sends the lengths with a blocking copy.
_WAITING = (aten._local_scalar_dense, aten.nonzero, aten.equal, aten.masked_select, aten.unique_consecutive)
_WAITING += (aten.repeat_interleave, aten._ctc_loss, aten._ctc_loss_backward)
_TAKE_HOST_LENGTHS = (aten._ctc_loss, aten._ctc_loss_backward, aten._use_cudnn_ctc_loss, aten._use_miopen_ctc_loss)
_TAKE_HOST_LENGTHS += (aten._pack_padded_sequence,)


def _is_in_autograds_engine():
    return torch._C._current_graph_task_id() != -1 and not torch.is_grad_enabled()


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    gpu = None
    device = property(lambda _: CUDA)

    @staticmethod
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        tensor = cls._make_wrapper_subclass(cls, held.shape, **layout, device=CUDA, dispatch_device=True)
        torch._C._set_conj(tensor, held.is_conj())
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), named=None):
        return cls.gpu.__torch_dispatch__(operator, types, arguments, named)

    def tolist(self):
        return self.detach().cpu().tolist()

    def __reduce_ex__(self, protocol):
        return self.held.__reduce_ex__(protocol)

    def __repr__(self):
        return f"OnGpu({self.held})"


class Gpu(TorchDispatchMode):
    def __init__(self, card, memory, with_values):
        """Without values it computes nothing, so it can count the memory of a model of any size."""
        super().__init__()
        self.card, self.memory = card, memory
        self.home = torch.device("cpu" if with_values else "meta")
        self.calls, self.waits = collections.Counter(), collections.Counter()
        self.used = self.peak = 0
        self.is_disguised = False
        self._storages = set()
        OnGpu.gpu = self

    def _stated_device(self):
        """Autograd's engine would ask the missing driver for streams, so it is told of another device."""
        return torch.device("meta") if self.is_disguised or _is_in_autograds_engine() else CUDA

    def _free(self, storage, size):
        self._storages.remove(storage)
        self.used -= size

    def _wrapped(self, held):
        if not isinstance(held, torch.Tensor):
            return held
        if (storage := held.untyped_storage())._cdata not in self._storages:
            if self.used + storage.nbytes() > self.memory:
                raise torch.OutOfMemoryError("the pretend GPU is out of memory")
            self._storages.add(storage._cdata)
            self.used += storage.nbytes()
            self.peak = max(self.peak, self.used)
            weakref.finalize(storage, self._free, storage._cdata, storage.nbytes())
        return OnGpu(held)

    def _check_and_count(self, operator, arguments, named, arrives, leaves):
        kind, tensors = operator.overloadpacket, [x for x in tree_leaves((arguments, named)) if torch.is_tensor(x)]
        from_host = [tensor for tensor in tensors if not isinstance(tensor, OnGpu) and tensor.dim()]
        if kind in (aten._to_copy, aten.copy_):
            is_blocking = not (named.get("non_blocking") or arguments[2:] == (True,))
            waits = leaves or (arrives and is_blocking)
        elif kind in _INDEXING and isinstance(arguments[0], OnGpu):
            is_masked = any(index is not None and index.dtype == torch.bool for index in arguments[1])
            waits = is_masked or bool(from_host)
        elif from_host and not (arrives or kind in _TAKE_HOST_LENGTHS):
            raise RuntimeError(f"{operator} was given tensors of both the CPU and the GPU")
        else:
            waits = kind in _WAITING
        self.calls[str(kind)] += not operator.is_view
        self.waits[str(kind)] += waits

    def _without_values(self, operator, arguments):
        """What must come back to the host is all ones."""
        if operator is aten._local_scalar_dense.default:
            return True if arguments[0].dtype == torch.bool else 1
        return torch.ones(arguments[0].shape, dtype=arguments[0].dtype)

    def __torch_dispatch__(self, operator, types, arguments=(), named=None):
        named = named or {}
        if operator is torch.ops.prim.device.default:
            return self._stated_device()
        has_ours = any(isinstance(leaf, OnGpu) for leaf in tree_leaves((arguments, named)))
        target = named.get("device") and torch.device(named["device"]).type
        is_for_us = target in ("cuda", self._stated_device().type)
        if not has_ours and not is_for_us:
            return operator(*arguments, **named)

        is_copy = operator is aten.copy_.default
        arrives = not isinstance(arguments[1], OnGpu) if is_copy else not has_ours
        leaves = not isinstance(arguments[0], OnGpu) if is_copy else target == "cpu"
        self._check_and_count(operator, arguments, named, arrives, leaves)
        if self.home.type == "meta" and (leaves or operator is aten._local_scalar_dense.default):
            return self._without_values(operator, arguments)
        held, held_named = tree_map(lambda x: x.held if isinstance(x, OnGpu) else x, (arguments, named))
        if is_for_us:
            held_named["device"] = self.home
        result = CUDA_ONLY.get(operator.overloadpacket, operator)(*held, **held_named)
        if torch.Tag.inplace_view in operator.tags:
            with torch.utils._mode_utils.no_dispatch():
                torch.Tensor.as_strided_(arguments[0], result.shape, result.stride(), result.storage_offset())
        if operator._schema.is_mutable and result is held[0]:
            return arguments[0]
        if operator is aten._pack_padded_sequence.default:  # the batch sizes stay on the host
            return self._wrapped(result[0]), result[1]
        return result if leaves else tree_map(self._wrapped, result)
