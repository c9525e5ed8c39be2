"""The demo's corpora."""

import importlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from lebench.corpora.synthetic.marker import mark_as_synthetic
from lebench.jobs import fingerprint
from lebench.jobs.hardware import cores
from lebench.jobs.steps import Step

# The folder, the module of lebench.corpora.synthetic that fills it, and the utterances of each split.
_CORPORA = {
    "cv-corpus-synthetic": ("commonvoice", {"train": 240, "dev": 30, "test": 40}),
    "etape-synthetic": ("etape", {"train": 120, "dev": 20, "test": 20}),
    "media-synthetic": ("media", {"train": 240, "dev": 20, "test": 40}),
    "mtedx-synthetic": ("mtedx", {"train": 240, "dev": 20, "test": 40}),
    "recola-synthetic": ("emotion", {"train": 9, "dev": 3, "test": 5}),
}


def _synthesise(module: str, sizes: dict[str, int], scratch: Path) -> None:
    importlib.import_module(f"lebench.corpora.synthetic.{module}").synthesise(scratch, sizes)


def synthesise_corpus(name: str, folder: Path) -> None:
    module, sizes = _CORPORA[name]
    step = Step(f"Synthesising {name}", 0, folder, {"sizes": fingerprint.of_value(sizes)})
    step.run(partial(_synthesise, module, sizes))
    mark_as_synthetic(folder)  # a corpus from an earlier release lacks the marker


def synthesise_corpora(folder: Path) -> None:
    with ThreadPoolExecutor(cores()) as pool:  # most of the time is spent waiting for espeak-ng
        list(pool.map(lambda name: synthesise_corpus(name, folder / name), _CORPORA))
