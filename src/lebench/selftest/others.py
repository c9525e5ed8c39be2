"""The systems that ESPnet does not train: the emotion heads and Kaldi's network."""

import shutil
from pathlib import Path

import kaldiio
import numpy as np
import torch

from lebench.frontend.frozen import HALF_TOLERANCE
from lebench.frontend.layered import relative_error
from lebench.jobs.launch import Launcher
from lebench.selftest.outcome import Outcome, Setup
from lebench.selftest.steps import seconds_taken
from lebench.systems.emotion.recurrence import run_gru
from lebench.systems.hybrid.kaldi import JobDirectory, can_use_gpu
from lebench.systems.hybrid.network import Network, full_config

_TOLERANCE = 1e-3
_EMOTION_SECONDS = 20
_CEPSTRA = 40


def check_emotion(setup: Setup, _: Path) -> Outcome:
    """The heads always train on a CPU, by a compiled recurrence. The answer is torch's own GRU."""
    torch.manual_seed(0)
    gru, features = torch.nn.GRU(1024, 64), torch.randn(50 * _EMOTION_SECONDS, 1024)

    def gradient(outputs: torch.Tensor) -> list[torch.Tensor]:
        return [each.flatten() for each in torch.autograd.grad(outputs.square().sum(), list(gru.parameters()))]

    error = relative_error(gradient(run_gru(gru, features)), gradient(gru(features)[0]))
    taken = seconds_taken(lambda: gradient(run_gru(gru, features)), torch.device("cpu"))
    return Outcome.of({"gradient": error}, _TOLERANCE)._replace(speed=_EMOTION_SECONDS / taken)


def check_kaldi(setup: Setup, folder: Path) -> Outcome:
    """One pass through a random TDNN-F shows that Kaldi's build runs on this device."""
    if not shutil.which("nnet3-compute"):
        return Outcome("skipped", "Kaldi is not on PATH")
    if setup.gpus and not can_use_gpu():
        return Outcome("skipped", "this Kaldi cannot use a GPU: the hybrid system needs tools/install.sh --cuda")
    folder.mkdir()
    on_cpu, on_device = (JobDirectory(folder, Launcher(gpus=gpus)) for gpus in (0, min(1, setup.gpus)))
    network = Network(64, 16, [1, 0, 3], head_width=32, bypass_scale=0.66, l2=0.0, output_l2=0.0)
    # For training, the output layers start at zero, which would hide any fault.
    on_cpu.write("network.config", full_config(network, _CEPSTRA, 0, 50, 0.1).replace("param-stddev=0 ", ""))
    kaldiio.save_mat(str(folder / "lda.mat"), np.eye(3 * _CEPSTRA, 3 * _CEPSTRA + 1, dtype=np.float32))
    features = np.random.default_rng(0).standard_normal((300, _CEPSTRA), dtype=np.float32)
    kaldiio.save_ark(str(folder / "features"), {"clip": features})
    on_cpu.run("initialise", "nnet3-init network.config network.raw")

    def outputs(work: JobDirectory) -> list[torch.Tensor]:
        work.jobs("compute", f"{work.format_training_command('nnet3-compute')} network.raw ark:features ark:outputs")
        return [torch.tensor(matrix) for _, matrix in kaldiio.load_ark(str(folder / "outputs"))]

    actual = outputs(on_device)
    uses_tf32 = "--cuda-use-tf32-compute=true" in on_device.read("log/compute.1.log")  # Kaldi logs its command line
    name, tolerance = ("outputs in TF32", HALF_TOLERANCE) if uses_tf32 else ("outputs", _TOLERANCE)
    return Outcome.of({name: relative_error(actual, outputs(on_cpu))}, tolerance)
