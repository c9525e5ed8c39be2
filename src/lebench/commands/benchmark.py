"""`lebench run`: the whole benchmark, by calling the recipes."""

import json
import logging
import shlex
import subprocess
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from lebench.commands.runs import Benchmark, Run, ask
from lebench.commands.site import free_bytes, gigabytes
from lebench.data.store import Store
from lebench.errors import UserError
from lebench.experiments.freeing import free
from lebench.frontend.registry import PRECOMPUTED, is_at_hand, resolve, with_quantiser
from lebench.jobs.hardware import GpuPool
from lebench.results.formats import Table, terminal
from lebench.results.record import read_result

log = logging.getLogger(__name__)


class _Outcome(NamedTuple):
    has_failed: bool
    scored: list[Path]


def _print_downloads(sizes: dict[str, float]) -> None:
    rows = [["To download", "Size, roughly"], *([url, gigabytes(size)] for url, size in sizes.items())]
    total = f"The downloads take about {gigabytes(sum(sizes.values()))}, and an archive as much again while it unpacks."
    print()
    print(terminal(Table("", rows, [total, "New disk leaves out the audio and features of what is not here yet."])))


def dry_run(benchmark: Benchmark) -> int:
    runs, skipped = benchmark.runs()
    rows = [["Run", "What it would do", "New disk"]]
    needs: dict[str, float] = {}
    downloads: dict[str, float] = {}
    dump = Path()
    status = 0
    for run in runs:
        try:
            plan = ask(run.command, "--plan-file")
        except UserError as error:
            rows.append([run.title, f"fail: {error}", ""])
            status = 1
            continue
        before = sum(needs.values())
        needs |= plan["disk"]
        downloads |= plan.get("downloads", {})
        dump = Path(plan["dump"])
        action = f"run from {plan['why']}" if plan["why"] else "nothing: it is up to date"
        rows.append([run.title, action, gigabytes(sum(needs.values()) - before)])
    rows += [[name, f"skip: {why}", ""] for name, why in skipped.items()]
    needed, free = gigabytes(sum(needs.values())), gigabytes(free_bytes(dump))
    print(terminal(Table("", rows, [f"About {needed} in all, besides downloads; {free} are free."])))
    if downloads:
        _print_downloads(downloads)
    return status


class _Runner:
    def __init__(self, runs: list[Run], gpus_each: int, frees_features: bool) -> None:
        self.gpus, self.gpus_each, self.frees_features = GpuPool(), gpus_each, frees_features
        self._folders = {run.model: threading.Lock() for run in runs}
        self._runs_left = Counter(run.encoder for run in runs)
        self._scored: dict[tuple[Path, str], list[Path]] = defaultdict(list)
        self._counting = threading.Lock()

    def _free_after_the_last(self, run: Run, scored: list[Path]) -> None:
        with self._counting:
            self._runs_left[run.encoder] -= 1
            self._scored[run.encoder] += scored
            finished = [] if self._runs_left[run.encoder] else self._scored[run.encoder]
        for result in map(read_result, finished):
            if "features" in result:
                free(Store(Path(result["options"]["dumpdir"], "features", result["features"])))

    def __call__(self, run: Run) -> _Outcome:
        """Its tables are printed when it ends, so that those of two runs do not mix."""
        with self._folders[run.model], self.gpus.lend(self.gpus_each) as variables, NamedTemporaryFile() as listing:
            log.info("Running %s", run.title)
            command = [*run.command, "--scored-file", listing.name]
            done = subprocess.run(command, stdout=subprocess.PIPE, env=variables, text=True, errors="surrogateescape")
            print(done.stdout, end="", flush=True)
            scored = [Path(json.loads(line)) for line in listing]
        if self.frees_features:
            self._free_after_the_last(run, scored)
        return _Outcome(done.returncode != 0, scored)


def download_encoders(names: Sequence[str], for_pretraining: bool = False) -> None:
    """Download the encoders that are not cached, so that a misspelt name is refused before any work."""
    for name in names:
        if name in ("none", PRECOMPUTED):
            continue
        if for_pretraining:
            with_quantiser(resolve(name))
        elif not is_at_hand(name):
            resolve(name)


def run_benchmark(benchmark: Benchmark, at_once: int, out: Path, frees_features: bool) -> int:
    """A failed run stops no other. Recipes resume by themselves, so the same command goes on where this one stopped."""
    from lebench.commands.report import report

    runs, skipped = benchmark.runs()
    download_encoders(benchmark.encoders)
    asked = benchmark.options.get("ngpu", "")
    gpus_each = int(asked) if asked.isdecimal() else 1
    pool = ThreadPoolExecutor(at_once)
    try:
        outcomes = list(pool.map(_Runner(runs, gpus_each if at_once > 1 else 0, frees_features), runs))
    finally:
        pool.shutdown(cancel_futures=True)
    for name, why in skipped.items():
        print(f"Skipped {name}: {why}")
    failed = [run for run, outcome in zip(runs, outcomes, strict=True) if outcome.has_failed]
    for run in failed:
        print(f"FAILED: {run.title}. Its error is above, and this runs it alone: {shlex.join(run.command)}")
    if scored := [folder for outcome in outcomes for folder in outcome.scored]:
        print()
        report(scored, out, brief=True)
    return 1 if failed else 0
