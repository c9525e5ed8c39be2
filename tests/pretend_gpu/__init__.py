"""A pretend GPU, for a process of its own: `install()` changes torch for good.

Its tensors say that they are on `cuda:0`, so they take CUDA's branches and CUDA's autocast rules, and refuse to mix
with the CPU's. Their values are computed on the CPU. It counts operator calls, waits for the device, and memory.
It runs no CUDA kernel, so it shows neither their faults nor their speed.
"""

from pretend_gpu.installing import install

__all__ = ["install"]
