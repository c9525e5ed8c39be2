"""Probe a model that a training loop holds, in that loop's own process."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from lebench.errors import UserError
from lebench.frontend.contract import Layers, UsersModel, weights_digest
from lebench.frontend.extraction import Extractor
from lebench.frontend.frozen import FrozenEncoder
from lebench.frontend.opening import open_encoder
from lebench.frontend.python_encoder import PythonEncoder
from lebench.jobs.atomic import write_json
from lebench.jobs.progress import Progress
from lebench.probing.judging import judge
from lebench.probing.running import Prober
from lebench.results.probes import Probed, read_probed


@contextmanager
def _leaving_no_trace(model: torch.nn.Module, device: torch.device) -> Iterator[None]:
    """The training must go on as if it had not been probed."""
    modes = [(module, module.training) for module in model.modules()]
    trained = [(weight, weight.requires_grad) for weight in model.parameters()]
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else [], device_type="cuda"):
            yield
    finally:
        for module, is_training in modes:
            module.training = is_training
        for weight, is_trained in trained:
            weight.requires_grad_(is_trained)


def _extractor(model: Any, name: str, layers: Layers | None, device: torch.device) -> Extractor:
    if layers:
        return FrozenEncoder(PythonEncoder(UsersModel(name, model, layers), "weighted"), device)
    if not hasattr(model, "save_pretrained"):
        raise UserError("a model that is not of transformers needs layers=, a function that returns its layers")
    with tempfile.TemporaryDirectory() as scratch:  # a copy, which gives the scores that its checkpoint would
        model.save_pretrained(scratch)
        return FrozenEncoder(open_encoder(Path(scratch), "weighted"), device)


def probe_model(prober: Prober, model: Any, name: str, layers: Layers | None) -> Probed:
    if not isinstance(model, torch.nn.Module):
        raise UserError(f"expected an encoder's name or a torch.nn.Module, and found a {type(model).__name__}")
    prober.align()
    device = next(model.parameters(), torch.zeros(())).device
    with _leaving_no_trace(model, device):
        scores = judge(prober.sample, _extractor(model, name, layers, device), device, Progress(1))
    revision = weights_digest(model)
    record = prober.record_of(re.sub(r"[^\w.-]", "_", name), revision)
    write_json(record, prober.facts(name, revision) | scores)
    prober.forget_others(record)
    return read_probed(record)
