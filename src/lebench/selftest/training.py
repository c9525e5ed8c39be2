"""Whether a published system trains and searches on the device as it does on the CPU, and how fast."""

import math
from pathlib import Path
from typing import Any

import torch

from lebench.data.sources import SAMPLE_RATE
from lebench.frontend.layered import relative_error
from lebench.selftest import tones
from lebench.selftest.outcome import Outcome, Setup
from lebench.selftest.steps import Steps, seconds_taken
from lebench.selftest.systems import System
from lebench.systems.seq2seq import files
from lebench.systems.seq2seq.fitting import make_fit
from lebench.systems.seq2seq.recogniser import Recogniser

# Rounding gives up to a third of these. A wrong kernel or loss scale gives about 1.
TOLERANCES = {"fp32": 0.003, "fp16": 0.1, "bf16": 0.3}
_BATCH = 8
_USUAL_SECONDS = 8
_TIMED_STEPS = 3
_LONGEST_ETAPE_BATCH = [20.0] * 12


def _for_one_update(system: System) -> System:
    """Narrow, and without the noise that a GPU draws with its own generator."""
    system = system.narrow().without_dropout()
    if system.trains_encoder:  # the other systems check those layers
        system = system.without_dense_layers()
    espnet = system.config.espnet
    changes: dict[str, Any] = {"specaug": None, "keep_nbest_models": 1}
    changes |= {"batch_type": "sorted", "batch_size": _BATCH, "accum_grad": 2, "num_iters_per_epoch": None}
    if "first_steps" in espnet:  # the last step's model has all the parts
        changes["first_steps"] = []
    if "frontend_conf" in espnet:
        changes["frontend_conf"] = {"frozen_batches": 0}
    return system.changed(**changes | {"max_epoch": 1})


def _first_update(folder: Path) -> tuple[float, list[torch.Tensor]]:
    """The loss, and the gradient that each optimiser was given, as its first moments show it."""
    checkpoint = torch.load(folder / files.CHECKPOINT, "cpu", weights_only=True)
    gradients = []
    for optimiser in checkpoint["optimizers"]:
        states = (state for _, state in sorted(optimiser["state"].items()))
        moments = (state["exp_avg"] if "exp_avg" in state else state["square_avg"].sqrt() for state in states)
        gradients.append(torch.cat([moment.flatten() for moment in moments]))
    return checkpoint["reporter"]["stats"][1]["valid"]["loss"], gradients


def agreement(system: System, setup: Setup, folder: Path, gpus: int) -> Outcome:
    """Leaves the CPU's model in `folder/cpu`."""
    system = _for_one_update(system)
    said = {"train": tones.sentences(2 * _BATCH, seed=0), "valid": tones.sentences(_BATCH, seed=1)}
    sets = system.write_sets(folder, setup.narrow_encoder, **said)
    system.train(folder / "cpu", setup.narrow_encoder, sets, 0, "fp32")
    system.train(folder / "device", setup.narrow_encoder, sets, gpus, setup.precision)
    (expected_loss, expected), (loss, found) = _first_update(folder / "cpu"), _first_update(folder / "device")
    errors = {"dev loss": abs(loss / expected_loss - 1)}
    if "pretraining" not in system.config.espnet:  # its quantiser cannot train without noise
        pairs = zip(("gradient", "encoder's gradient"), found, expected, strict=False)
        errors |= {name: relative_error([ours], [exact]) for name, ours, exact in pairs}
    return Outcome.of(errors, TOLERANCES[setup.precision])


def _speed(steps: Steps, seconds: list[float], device: torch.device) -> tuple[float, float]:
    """Seconds of audio a second, and the share of the activations that is kept."""
    batch = steps.batch(seconds)
    kept_share = make_fit(steps.updater, [batch]) if device.type == "cuda" else 1.0
    if not math.isfinite(steps.step(batch)):
        raise FloatingPointError("the loss is not finite")
    taken = seconds_taken(lambda: [steps.step(batch) for _ in range(_TIMED_STEPS)], device)
    return _TIMED_STEPS * sum(seconds) / taken, kept_share


def check_training(system: System, setup: Setup, folder: Path) -> Outcome:
    outcome, espnet = agreement(system, setup, folder, min(1, setup.gpus)), system.config.espnet
    seconds = [1.0, 0.9]
    if setup.published_sizes:
        count = espnet.get("batch_size") or espnet["batch_bins"] // (100 * _USUAL_SECONDS)
        seconds = torch.linspace(_USUAL_SECONDS, 0.9 * _USUAL_SECONDS, count).tolist()
    steps = Steps(
        system if setup.published_sizes else system.narrow(), setup.timed_encoder, setup.device, setup.precision
    )
    return outcome._replace(speed=_speed(steps, seconds, setup.device)[0])


def check_several_gpus(setup: Setup, folder: Path) -> Outcome:
    """With a model in which no utterance's loss depends on those that share its GPU."""
    system = System.published("st_paper_frozen").changed(model_conf={"length_normalized_loss": False})
    return agreement(system, setup, folder, setup.gpus)


def check_longest_batch(setup: Setup, _: Path) -> Outcome:
    steps = Steps(System.published("asr_paper_finetune"), setup.timed_encoder, setup.device, setup.precision)
    speed, kept_share = _speed(steps, _LONGEST_ETAPE_BATCH, setup.device)
    return Outcome("ok", f"fits, keeping {kept_share:.0%} of its activations", speed)


def check_search(system: System, setup: Setup, trained: Path) -> Outcome:
    """A model that has learnt so little has close ties, so rounding may change a quarter of the hypotheses."""
    frontend, search = system.frontend(setup.narrow_encoder), system.config.search
    on_cpu, on_device = (Recogniser(trained / "cpu", frontend, gpu, search) for gpu in (False, setup.gpus > 0))
    words = (sentence.split()[0] for sentence in tones.sentences(_BATCH, seed=2))
    clips = [tones.speak(word, seed) for seed, word in enumerate(words)]
    utterances = [(on_cpu.input_for(clip), len(clip) / SAMPLE_RATE) for clip in clips]
    expected = [on_cpu.transcribe([utterance])[0] for utterance in utterances]
    same = sum(ours == exact for ours, exact in zip(on_device.transcribe(utterances), expected, strict=True))
    taken = seconds_taken(lambda: on_device.transcribe(utterances), setup.device)
    speed = sum(seconds for _, seconds in utterances) / taken
    return Outcome("ok" if same >= 0.75 * _BATCH else "FAULT", f"{same} of {_BATCH} hypotheses the same", speed)
