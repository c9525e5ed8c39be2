"""`lebench selftest`: one job, where the user's jobs run, that checks and times each kind of computation."""

import json
import logging
import os
import shutil
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lebench.commands.site import site_settings
from lebench.jobs import fingerprint
from lebench.jobs.launch import Launcher, default_gpus
from lebench.jobs.slurm_config import config_path
from lebench.release import VERSION
from lebench.results.formats import Table, terminal

log = logging.getLogger(__name__)


def _pass_record(cuda_cmd: str) -> Path:
    """A pass holds for one launcher and one installation."""
    libraries = [VERSION, *map(version, ("torch", "transformers", "espnet"))]
    site = [cuda_cmd, fingerprint.of_file(config_path({})), sys.prefix, libraries]
    return fingerprint.cache_folder() / "selftest" / fingerprint.of_value(site)


def last_pass(cuda_cmd: str) -> str | None:
    """The GPU and the day."""
    return fingerprint.read_cache_entry(_pass_record(cuda_cmd))


def _table(report: dict[str, Any]) -> Table:
    rows = [["Check", "Verdict", "Relative difference from the CPU in fp32", "Audio seconds a second"]]
    for check in report["checks"]:
        speed = "" if check["speed"] is None else f"{check['speed']:,.0f}"
        rows.append([check["name"], check["verdict"], check["found"], speed])
    title = f"{report['device']} on {report['host']}: torch {report['torch']}, training in {report['precision']}"
    sizes = "the published sizes, but the search's of narrow models" if report["published_sizes"] else "narrow models"
    return Table(title, rows, [f"Speeds are of {sizes}. The test took {report['seconds']:.0f} s."])


def selftest(cmd: str | None, gpus: int | None, precision: str, as_json: bool) -> int:
    os.environ |= (settings := site_settings())
    gpus = default_gpus(cmd or settings["cuda_cmd"]) if gpus is None else gpus
    launcher = Launcher(cmd or settings["cuda_cmd" if gpus else "train_cmd"], gpus=gpus)
    # Not under /tmp, which a cluster's nodes do not share.
    folder = Path(tempfile.mkdtemp(prefix="lebench-selftest-", dir=Path.cwd()))
    target, job_log = folder / "report.json", folder / "selftest.log"
    if gpus and last_pass(launcher.cmd):
        _pass_record(launcher.cmd).unlink()
    log.info("Testing, which takes at most a few minutes once the job has started (log: %s)", job_log)
    launcher.run("Self-test", "lebench.selftest.job:run", [str(target)], job_log, gpus=gpus, precision=precision)
    report = json.loads(target.read_bytes())
    print(json.dumps(report, indent=2) if as_json else terminal(_table(report)))
    if not report["passed"]:
        log.info("The details of each fault are in %s", job_log)
        return 1
    shutil.rmtree(folder)
    if gpus:
        fingerprint.write_cache_entry(_pass_record(launcher.cmd), f"{report['device']}, {time.strftime('%Y-%m-%d')}")
    return 0
