"""`lebench run --submit`: do on the login node what needs a network, and submit the rest as a Slurm job."""

import logging
import os
import shlex
import subprocess
import sys
from pathlib import Path

from lebench.commands.benchmark import download_encoders
from lebench.commands.runs import Benchmark
from lebench.commands.site import site_settings
from lebench.errors import UserError
from lebench.jobs import fingerprint
from lebench.jobs.driver_job import DriverJob
from lebench.jobs.launch import DEFAULT_MOST_JOBS
from lebench.jobs.programs import require
from lebench.jobs.slurm import check_submission
from lebench.jobs.slurm_config import build_sbatch_command

log = logging.getLogger(__name__)


def _get_slurm_arguments(name: str, options: dict[str, str], settings: dict[str, str]) -> list[str] | None:
    """Return the options of the launcher `name`, such as train_cmd, or None if it is not slurm.pl."""
    launcher, *arguments = shlex.split(options.get("cmd") or options.get(name) or settings[name])
    return arguments if Path(launcher).name == "slurm.pl" else None


def _check_launchers(options: dict[str, str], settings: dict[str, str]) -> None:
    """Ask sbatch about the jobs that the run will submit, perhaps hours from now."""
    extra_arguments = {"train_cmd": [], "decode_cmd": [], "cuda_cmd": ["--gpu", options.get("ngpu", "1")]}
    if options.get("ngpu") == "0":
        del extra_arguments["cuda_cmd"]
    for name, extra in extra_arguments.items():
        if (arguments := _get_slurm_arguments(name, options, settings)) is not None:
            check_submission(build_sbatch_command([*arguments, *extra]))


def _build_driver_sbatch(options: dict[str, str], settings: dict[str, str]) -> list[str]:
    """Return the sbatch command of the driver's job, which has the account and partition of the run's CPU jobs."""
    arguments = _get_slurm_arguments("train_cmd", options, settings)
    if arguments is None and options.get("cmd_backend") != "slurm":
        log.info("train_cmd is not slurm.pl, so the CPU steps will run inside the driver's job")
    # The recipes' default --nj follows the CPUs that the driver sees.
    sbatch = build_sbatch_command(["--num-threads", str(DEFAULT_MOST_JOBS), *(arguments or ())])
    return [word for word in sbatch if not word.startswith("--exclusive")]  # it would keep a node from the run's jobs


def _prepare_inputs(benchmark: Benchmark) -> None:
    """Download the encoders and corpora, and check each sub-task's options, since a job may have no network."""
    runs, _ = benchmark.runs()
    download_encoders(benchmark.encoders, for_pretraining=benchmark.options.get("adapt") == "ssl")
    if "stage" in benchmark.options:  # stage 0 may be left out
        return
    for run in {run.sub_task: run for run in runs}.values():
        if subprocess.run([*run.command, "--stop-stage", "0"]).returncode:
            raise UserError(f"{run.title} failed before any job was submitted: see its error above")


def submit_benchmark(benchmark: Benchmark, arguments: list[str]) -> None:
    """Submit `lebench ARGUMENTS` as a job that renews itself at its time limit."""
    require("sbatch")
    os.environ |= (settings := site_settings())
    _check_launchers(benchmark.options, settings)
    sbatch = _build_driver_sbatch(benchmark.options, settings)
    _prepare_inputs(benchmark)
    name = f"lebench-run-{fingerprint.of_value([str(Path.cwd()), arguments])[:6]}"
    log_path = Path(f"{name}.log").absolute()
    job = DriverJob(name, [sys.executable, "-P", "-m", "lebench", *arguments], sbatch, str(log_path))
    print(f"Submitted job {job.start()}. Its log is {log_path}\nTo stop the run: scancel --name={name}")
