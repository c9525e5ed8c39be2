"""What a run would do and the disk that it would take, found without doing any of it."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from lebench.data.clips import clips_of, read_clips
from lebench.data.sources import SAMPLE_RATE
from lebench.data.textfile import read_own
from lebench.errors import UserError
from lebench.experiments.experiment import Experiment
from lebench.experiments.features import feature_step
from lebench.experiments.sets import Set
from lebench.frontend.registry import is_at_hand, read_json
from lebench.frontend.spec import PRECOMPUTED
from lebench.jobs.steps import Step
from lebench.stages import data, data_script
from lebench.stages.option_reading import DATA_SCRIPT
from lebench.stages.scoring import scoring_step

_CLIPS_TIMED = 40
_SPECTRAL_BYTES_A_SECOND = 100 * 2 * 81
# A checkpoint holds the weights and Adam's two moments. There is one of the last epoch, one from within the next, and
# one being written. The best and the last epoch's weights make two more copies.
_COPIES_OF_A_TRAINED_ENCODER = 11


def _has_encoder(experiment: Experiment) -> bool:
    return experiment.options.encoder.ssl == "none" or is_at_hand(experiment.options.encoder.ssl)


def _steps(experiment: Experiment) -> Iterator[Step | str]:
    """In order. Each can be described only if those before it are up to date."""
    options = experiment.options
    if data.downloads_due(options):
        yield "stage 0: the corpus is to be downloaded"
    if not data_script.is_users_script(options):
        yield from data.importer_of(options).steps(options.sets_to_prepare)
    elif reason := data_script.why_to_run(options):
        yield f"stage 1: Running {DATA_SCRIPT}: {reason}"
    for each in Set.all_named(options, options.sets_to_prepare):
        yield from (each.check_step(), each.audio_step())
    if not _has_encoder(experiment):
        yield "stage 3: the encoder is to be downloaded"
    yield from (step for step, _ in itertools.chain(experiment.targets(), experiment.front_end_plan()))
    yield experiment.training_step()
    yield from experiment.decoding_steps()
    yield scoring_step(experiment)


def _seconds(experiment: Experiment, of: Set) -> float:
    """Of the stored audio; else of the segments, and of a sample of the whole recordings."""
    if (of.audio / "utt2dur").exists():
        return sum(map(float, read_own(of.audio / "utt2dur").values()))
    clips = list(clips_of(data.importer_of(experiment.options).read(of.name)).values())
    whole = [clip for clip in clips if clip.end is None]
    sample = (samples for _, samples in read_clips(whole[:: len(whole) // _CLIPS_TIMED + 1]))
    timed = [len(samples) / SAMPLE_RATE for samples in sample if not isinstance(samples, str)]
    return sum(clip.end - clip.start for clip in clips if clip.end) + len(whole) * fmean(timed or [0])


def _encoder_shape(experiment: Experiment) -> tuple[int, int]:
    """Its width and depth; a large one's, if its config is not here."""
    checkpoint = experiment.unadapted.checkpoint if _has_encoder(experiment) else None
    if not checkpoint or not (config := Path(checkpoint.path, "config.json")).is_file():
        return 1024, 24
    settings = read_json(config)
    return settings.get("d_model") or settings.get("hidden_size", 1024), checkpoint.depth() or 24


def _has_features(experiment: Experiment, of: Set) -> bool:
    try:
        return _has_encoder(experiment) and not feature_step(experiment.frontend, of).why_to_run()
    except UserError:  # the encoder is not adapted yet, or its layer is not chosen
        return False


def _sets_at_hand(experiment: Experiment) -> list[Set]:
    """Nothing is known of a set that is still to be downloaded, or to be made by the user's script."""
    sets = experiment.sets
    if data_script.is_users_script(experiment.options):
        return [each for each in sets if (each.audio / "utt2dur").exists()]
    return [] if data.downloads_due(experiment.options) else sets


def _disk(experiment: Experiment) -> dict[str, float]:
    """Bytes still to be written, by a name that runs which share them have in common."""
    encoder = experiment.options.encoder
    front_end = f"{encoder.ssl} {encoder.layer} {encoder.adapt}"
    width, depth = _encoder_shape(experiment)
    layers = 0 if encoder.ssl == PRECOMPUTED else depth + 1 if encoder.layer == "weighted" else 1
    of_an_encoder = experiment.frames_a_second * 2 * width * layers
    bytes_a_second = _SPECTRAL_BYTES_A_SECOND if encoder.ssl == "none" else of_an_encoder
    needs = {}
    for each in _sets_at_hand(experiment):
        seconds = _seconds(experiment, each)
        audio_copies, feature_copies = experiment.stored_copies if each == experiment.train else (1, 1)
        if not each.audio.exists():
            needs[f"audio of {each.view}"] = 2 * SAMPLE_RATE * seconds * audio_copies
        if not experiment.reads_audio and not _has_features(experiment, each):
            needs[f"features of {each.view} {front_end}"] = bytes_a_second * seconds * feature_copies
    weights = _COPIES_OF_A_TRAINED_ENCODER * 4 * 12.5 * depth * width**2
    place = f"{experiment.options.folders.expdir} {experiment.options.model.seed}"
    if experiment.system == "finetune":
        needs[f"{experiment.label} in {place} {front_end} {experiment.overrides}"] = weights
    if experiment.adaptation:
        needs[f"adaptation in {place} {encoder.ssl}"] = weights
    return needs


def plan(experiment: Experiment) -> dict[str, Any]:
    experiment.check_config()
    why, needs_disk = None, False
    for step in _steps(experiment):
        if isinstance(step, str):
            why, needs_disk = step, True
        elif reason := step.why_to_run():
            why, needs_disk = f"stage {step.stage}: {step.action}: {reason}", step.stage <= 4
        if why:
            break
    return {
        "why": why,
        "disk": _disk(experiment) if needs_disk else {},
        "downloads": {each.files: each.size for each in data.downloads_due(experiment.options)},
        "dump": str(experiment.options.folders.dumpdir),
    }
