"""What the benchmarks share: timing, peak memory, and a row of the table."""

import os
import re
import signal
import subprocess
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from lebench.commands.scaffold import new_recipe


class Timing(NamedTuple):
    seconds: float
    peak_bytes: int | None = None
    output: object = None


class Row(NamedTuple):
    work: str
    ours: Timing
    peer: Timing | None = None
    check: str = ""  # how far the outputs agree, or what else was seen


def timed(work):
    """In this process."""
    import torch

    if on_gpu := torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
    started = time.perf_counter()
    output = work()
    if on_gpu:
        torch.cuda.synchronize()
    return Timing(time.perf_counter() - started, torch.cuda.max_memory_allocated() if on_gpu else None, output)


def _memory_in(process_id, session):
    """Pages that processes share count once."""
    try:
        rollup = Path(f"/proc/{process_id}/smaps_rollup").read_text() if os.getsid(process_id) == session else ""
    except OSError:
        return 0
    return sum(1024 * int(line.split()[1]) for line in rollup.splitlines() if line.startswith("Pss:"))


def _memory_of_session(session):
    """A recipe's steps are in its session, but are not its descendants."""
    return sum(_memory_in(int(name), session) for name in os.listdir("/proc") if name.isdecimal())


def process(*command, cwd=None, env=None):
    """A whole process, start-up included."""
    started, peaks, ended = time.perf_counter(), [0], threading.Event()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    child = subprocess.Popen(list(map(str, command)), cwd=cwd, env=os.environ | (env or {}), **pipes)

    def watch():
        while not ended.wait(min(1.0, 0.05 + (time.perf_counter() - started) / 20)):
            peaks.append(_memory_of_session(child.pid))

    threading.Thread(target=watch).start()
    try:
        output, errors = child.communicate()
    except KeyboardInterrupt:  # Ctrl-C does not reach another session
        os.killpg(child.pid, signal.SIGINT)
        raise
    finally:
        ended.set()
    if child.returncode:
        raise SystemExit(f"{command[0]} failed:\n{(output + errors)[-3000:]}")
    return Timing(time.perf_counter() - started, max(peaks), output)


def recipe(name, home, *arguments):
    """Through a recipe of its own, which works with an installed wheel too."""
    if not (home / "run.sh").exists():
        new_recipe(home, name)
    folders = [word for kind in ("data", "dump", "exp") for word in (f"--{kind}dir", home / kind)]
    return process(home / "run.sh", *folders, *arguments)


def random_wav2vec2(folder, **changes):
    """Of the large architecture, so that no network is needed."""
    from lebench.selftest import encoders

    return encoders.save_random(folder, "wav2vec2", encoders.LARGE | changes)


def write_noise_corpus(folder, sizes):
    """With the lengths of read speech."""
    generator = np.random.default_rng(0)
    folder.mkdir()
    for name, size in sizes.items():
        rows = ["audio\ttext"]
        for number in range(size):
            seconds = np.clip(generator.lognormal(1.4, 0.5), 1, 15)
            soundfile.write(folder / f"{name}{number:04d}.wav", generator.normal(0, 0.1, int(16000 * seconds)), 16000)
            words = ("".join(generator.choice([*"abcdeilnorst"], 4)) for _ in range(int(2 * seconds)))
            rows.append(f"{name}{number:04d}.wav\t{' '.join(words)}")
        (folder / f"{name}.tsv").write_text("\n".join(rows))
    return folder


def logged(name, experiment):
    """A figure of each batch, from a training with `log_interval: 1`."""
    values = re.findall(rf"\d+batch: .*\b{name}=([\d.e-]+)", (experiment / "train.log").read_text())
    return [*map(float, values)]
