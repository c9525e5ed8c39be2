"""Run every check, whatever the earlier ones found, and write the report."""

import gc
import logging
import os
import platform
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch

from lebench.errors import summarize_error
from lebench.frontend.devices import torch_device
from lebench.jobs.atomic import write_json
from lebench.jobs.progress import JOB_NUMBER, Progress
from lebench.selftest import encoders, extraction, optimizers, others, recognizers, training
from lebench.selftest.outcome import Outcome, Setup
from lebench.selftest.systems import System
from lebench.systems.seq2seq.precision import resolve_precision

log = logging.getLogger(__name__)

type Check = Callable[[Setup, Path], Outcome]

_SYSTEMS = {
    "recognition, filterbanks": "asr_paper_baseline",
    "recognition, frozen encoder": "asr_paper_frozen",
    "recognition, fine-tuning": "asr_paper_finetune",
    "understanding": "slu_paper_frozen",
    "translation": "st_paper_frozen",
    "--adapt ssl": "adapt_paper_ssl",
    "--adapt asr": "adapt_paper_asr",
}


def _checks(setup: Setup) -> Iterator[tuple[str, Check, str]]:
    """Each with its name and its folder's. A search takes the model that its training left."""
    first, *other_families = encoders.NARROW
    yield f"Extraction: {first}", extraction.check_speed, "large"
    for family in other_families:
        yield f"Extraction: {family}", partial(extraction.check_family, family), family
    systems = {title: System.published(name) for title, name in _SYSTEMS.items()}
    for title, system in systems.items():
        yield f"Training: {title}", partial(training.check_training, system), system.name
    if setup.published_sizes:
        yield "Training: ETAPE's longest batch", training.check_longest_batch, "longest"
    if setup.gpus > 1:
        yield f"Training: on {setup.gpus} GPUs", training.check_several_gpus, "several"
    yield "Training: optimisers", optimizers.check_optimizers, "optimizers"
    yield "Training: emotion, on the CPU", others.check_emotion, "emotion"
    yield "Kaldi's network", others.check_kaldi, "kaldi"
    for title, system in systems.items():
        if system.task != "adapt":
            yield f"Search: {title}", partial(training.check_search, system), system.name
    yield "Off the shelf: CTC", partial(recognizers.check_recognizer, recognizers.save_random_ctc_model), "ctc"
    yield "Off the shelf: Whisper", partial(recognizers.check_recognizer, recognizers.save_random_whisper), "seq2seq"


def _outcome(name: str, check: Check, setup: Setup, folder: Path) -> Outcome:
    log.info("Checking %s", name)
    try:
        torch_device(setup.gpus > 0)  # a training leaves cuDNN set for its own precision
        return check(setup, folder)
    except Exception as error:  # finding any fault is the purpose here
        log.exception("%s failed", name)
        return Outcome("FAULT", summarize_error(error))
    finally:
        gc.collect()


def prepare(folder: Path, gpus: int, precision: str, published_sizes: bool) -> Setup:
    device = torch_device(gpus > 0)
    precision = resolve_precision(precision, device)
    narrow = encoders.save_random(folder / "narrow", *encoders.NARROW["wav2vec 2.0 large"])
    timed = encoders.save_random(folder / "timed", "wav2vec2", encoders.LARGE) if published_sizes else narrow
    return Setup(device, gpus, precision, narrow, timed, published_sizes)


def run(targets: list[str], gpus: int, precision: str) -> None:
    started, found = time.monotonic(), []
    with tempfile.TemporaryDirectory() as scratch:
        setup = prepare(Path(scratch), gpus, precision, published_sizes=gpus > 0)
        checks = list(_checks(setup))
        progress = Progress(len(checks))
        os.environ.pop(JOB_NUMBER, None)  # so that the checks' own trainings report only to the log
        for name, check, folder in checks:
            found.append({"name": name} | _outcome(name, check, setup, Path(scratch, folder))._asdict())
            progress.advance()
    report = {
        "passed": all(check["verdict"] != "FAULT" for check in found),
        "host": platform.node(),
        "device": torch.cuda.get_device_name() if gpus else "CPU",
        "torch": torch.__version__,
        "precision": setup.precision,
        "published_sizes": setup.published_sizes,
        "seconds": time.monotonic() - started,
        "checks": found,
    }
    write_json(Path(targets[0]), report)
