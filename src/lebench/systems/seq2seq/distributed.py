"""ESPnet's training in one process, or in one for each GPU of a node."""

import os
import tempfile
from pathlib import Path

import torch

from lebench.errors import UserError
from lebench.systems.seq2seq.task import Task


def _train_share(rank: int, words: list[str], threads: int) -> None:
    torch.set_num_threads(threads)
    Task.main(cmd=[*words, "--dist_rank", str(rank), "--local_rank", str(rank)])
    torch.distributed.destroy_process_group()


def run_training(config: Path, processes: int, gpu: bool) -> None:
    """Each batch is shared out between the processes, so its size stays the config's."""
    if processes == 1:
        Task.main(cmd=["--config", str(config)])
        return
    if gpu and torch.cuda.device_count() < processes:
        raise UserError(f"--ngpu is {processes}, but this job sees {torch.cuda.device_count()} GPUs")
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):  # they all run on this node
        os.environ.setdefault(name, "lo")
    with tempfile.TemporaryDirectory() as scratch:
        words = ["--config", str(config), "--dist_world_size", str(processes), "--multiprocessing_distributed", "false"]
        words += ["--dist_backend", "nccl" if gpu else "gloo", "--dist_init_method", f"file://{scratch}/meeting"]
        words += ["--unused_parameters", "true"]  # LayerDrop, and losses that are switched off
        torch.multiprocessing.spawn(_train_share, (words, max(1, torch.get_num_threads() // processes)), processes)
