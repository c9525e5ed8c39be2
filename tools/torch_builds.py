"""Which build of torch suits a machine. Runs on the system's python3, 3.10 or later."""

import shutil
import subprocess

DEFAULT = "cu130"  # the one that the pins describe
# The oldest driver, and the range of compute capabilities, of each build of torch 2.14. The newest comes first.
_BUILDS = {"cu130": (580, 7.5, 99), "cu126": (525, 5.0, 9.9)}
# PyTorch stopped building for CUDA 12.6 before the pinned torchaudio, and another build of it refuses that torch.
TORCHAUDIO_PINS = {"cu126": "torchaudio==2.11.0"}
NAMES = (*sorted(_BUILDS), "cpu")


def local_gpus():
    """Each GPU's compute capability and driver."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    rows = [line.split(",") for line in done.stdout.splitlines()] if done.returncode == 0 else []
    return [(float(row[0]), int(row[1].split(".")[0])) for row in rows if row[0][:1].isdigit()]


def suiting(gpus):
    """The newest build that runs on all these GPUs, or None."""
    for name, (oldest_driver, lowest, highest) in _BUILDS.items():
        if all(driver >= oldest_driver and lowest <= capability <= highest for capability, driver in gpus):
            return name
    return None


def is_part_of_torch(pin):
    """Whether a line of the pins is torch, or a library that comes with one build of it."""
    name = pin.partition("==")[0]
    return name in ("torch", "torchaudio", "triton") or name.startswith(("nvidia-", "cuda-"))
