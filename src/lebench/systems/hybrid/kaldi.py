"""Run Kaldi's binaries in a folder.

Scripts name files relative to that folder and reach other folders through links. So no user's path,
which may hold spaces or quotes, ever stands inside one of Kaldi's pipes.
It stands for the `$cmd JOB=1:$nj` lines of the scripts in steps/.
"""

import os
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from lebench.jobs.launch import Launcher, run_here

CUDA_BUILD = "KALDI_CUDA_BIN"  # path.sh sets it
# One BLAS thread: jobs already fill the cores. malloc keeps the matrices that nnet3 frees and asks for again.
_PREAMBLE = """set -euo pipefail
cd {folder}
export LC_ALL=C OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
export MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=536870912
JOB=${{1:-1}}
feed() {{ {python} -P -m lebench.systems.hybrid.feed "$@"; }}
input_transform() {{ {python} -P -m lebench.systems.hybrid.input_transform "$@"; }}
"""
# Jobs that start together would all choose the GPU that has the most free memory.
_ONE_GPU_EACH = """IFS=, read -ra gpus <<< "${CUDA_VISIBLE_DEVICES:-}"
if [ ${#gpus[@]} -gt 1 ]; then export CUDA_VISIBLE_DEVICES=${gpus[(JOB - 1) % ${#gpus[@]}]}; fi
"""
# Prints the option for tensor cores, if the program has it. The job asks: a CUDA build needs a driver even for --help.
_TF32_OPTION = """tf32_option() {
  if [[ $("$1" --help 2>&1 || true) == *--cuda-use-tf32-compute* ]]; then echo --cuda-use-tf32-compute=true; fi
}
"""
# These end with status 1 when they had no utterance to work on, having written their output. An error gives 255.
_ALIGNERS = """align-equal-compiled gmm-align-compiled gmm-latgen-faster convert-ali ali-to-post ali-to-phones
    weight-silence-post acc-tree-stats acc-lda gmm-acc-stats-ali gmm-acc-stats-twofeats gmm-acc-mllt gmm-est-fmllr"""


@dataclass(frozen=True)
class JobDirectory:
    folder: Path
    launcher: Launcher
    shards: int = 1
    may_align_nothing: bool = False  # whether a shard may have no utterance that can be aligned

    def link(self, **targets: Path) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, target in targets.items():
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / name).symlink_to(os.path.relpath(target.resolve(), self.folder.resolve()))

    def _script(self, name: str, commands: str) -> Path:
        script = self.folder / "log" / f"{name}.sh"
        script.parent.mkdir(parents=True, exist_ok=True)
        preamble = _PREAMBLE.format(folder=shlex.quote(str(self.folder.absolute())), python=shlex.quote(sys.executable))
        for program in _ALIGNERS.split() if self.may_align_nothing else ():
            preamble += f'{program}() {{ command {program} "$@" || [ $? = 1 ]; }}\n' if program in commands else ""
        if self.launcher.gpu:
            preamble += _ONE_GPU_EACH + _TF32_OPTION
        if self.launcher.gpu and (folder := os.environ.get(CUDA_BUILD)):
            preamble += f"export PATH={shlex.quote(folder)}:$PATH\n"
        script.write_text(preamble + textwrap.dedent(commands).strip() + "\n", encoding="utf-8")
        return script

    def run(self, name: str, commands: str) -> str:
        """Light work, on this machine. Returns its standard output."""
        script = self._script(name, commands)
        return run_here(f"{self.folder.name}: {name}", ["bash", str(script)], script.with_suffix(".log"))

    def jobs(self, name: str, commands: str, count: int | None = None) -> None:
        """Through the launcher, once for each shard or `count` times, with $JOB counting from 1."""
        script = self._script(name, commands)
        title, log = f"{self.folder.name}: {name}", script.with_suffix(".JOB.log")
        self.launcher.start(title, ["bash", str(script)], count or self.shards, log)

    def in_one_job(self, name: str, work: Callable[["JobDirectory"], object]) -> None:
        """Under a scheduler, work of many short rounds gets one allocation, and runs its rounds there."""
        if self.launcher.is_local:
            work(self)
            return
        cpus = self.launcher.cpus_on_one_node(min(self.launcher.jobs, self.shards))
        inside = replace(self, launcher=Launcher(jobs=cpus))
        self.launcher.call(self.folder.name, partial(work, inside), self.folder / f"log/{name}.log", cpus)

    def format_training_command(self, program: str) -> str:
        """Return the shell words that start an nnet3 program on this launcher's device, in TF32 where possible."""
        return f"{program} --use-gpu=wait $(tf32_option {program})" if self.launcher.gpu else f"{program} --use-gpu=no"

    def each(self, pattern: str, count: int | None = None) -> str:
        """The shards' files, in order: `acc.$JOB` gives `acc.1 acc.2`."""
        return " ".join(pattern.replace("$JOB", str(job)) for job in range(1, (count or self.shards) + 1))

    def remove(self, *patterns: str) -> None:
        for path in [path for pattern in patterns for path in self.folder.glob(pattern)]:
            path.unlink()

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8").strip()

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, encoding="utf-8")


def can_use_gpu() -> bool:
    return CUDA_BUILD in os.environ or subprocess.run(["cuda-compiled"], capture_output=True).returncode == 0


def reported_number(report: str, name: str) -> int:
    """A number from what `gmm-info`, `tree-info` or `nnet3-info` prints."""
    return next(int(line.split()[-1]) for line in report.splitlines() if line.startswith(name))
