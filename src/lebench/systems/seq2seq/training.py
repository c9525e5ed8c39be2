"""The training job."""

import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from espnet2.train.reporter import Reporter

from lebench.data.matrices import column_sums, load_matrix
from lebench.data.settings import overlay
from lebench.data.textfile import read_own
from lebench.errors import UserError
from lebench.experiments.description import DESCRIPTION, read_description, write_description
from lebench.frontend.devices import torch_device
from lebench.frontend.opening import open_encoder
from lebench.frontend.spec import KALDI_KINDS, Frontend
from lebench.jobs.atomic import new_file, scratch_folder, write_text
from lebench.jobs.ownership import install
from lebench.systems.seq2seq import files
from lebench.systems.seq2seq.config import TrainConfig, TrainedModel
from lebench.systems.seq2seq.distributed import run_training
from lebench.systems.seq2seq.lists import write_lists
from lebench.systems.seq2seq.precision import resolve_precision
from lebench.systems.seq2seq.pruning import differs_from_one_go, stand_in_for_pruned_epochs
from lebench.text.units import WORD_START, Units

_DEFAULTS = {
    "model": "lebench",
    "normalize": None,
    "use_matplotlib": False,
    "use_tensorboard": False,
    "num_att_plot": 0,
    "keep_nbest_models": 1,
    "log_interval": 200,
}
_GPU_LOADERS = 3
_PHASES = {"training": "train", "dev": "valid"}


def _write_statistics(positions: list[str], target: Path) -> None:
    count, total, squares = column_sums(positions)
    with new_file(target) as scratch, scratch.open("wb") as stream:
        np.savez(stream, count=count, sum=total, sum_square=squares)


def _input_settings(
    folder: Path, espnet: dict, frontend: Frontend, finetune: bool, from_audio: bool
) -> tuple[dict, int]:
    """ESPnet's keys for what comes before the encoder, and the width of the features."""
    positions = list(read_own(folder / files.LISTS / "train/speech.scp").values())
    layers, settings = 1, {}
    if frontend.checkpoint and (from_audio or frontend.layer == "weighted"):
        loading = frontend.loading()
        encoder = open_encoder(**loading)
        layers, width = len(encoder.taps), encoder.width
        if finetune and not frontend.trust_remote_code:  # otherwise the encoder's own code builds it again
            with scratch_folder(folder / files.ENCODER) as scratch:
                encoder.save_description(scratch)
                install(scratch, folder / files.ENCODER)
        settings["frontend_conf"] = espnet.get("frontend_conf", {}) | loading | {"frozen": not finetune}
    if from_audio:
        settings["frontend"] = "ssl"
    else:
        width = load_matrix(positions[0]).shape[1]
        settings = {"input_size": width}
    if layers > 1:  # the layers' own standardisation takes the place of any other
        espnet["normalize"] = None
    if frontend.kind not in KALDI_KINDS and espnet["normalize"] is None:
        settings |= {"preencoder": "layer_mix", "preencoder_conf": {"input_size": width, "layers": layers}}
    if espnet["normalize"] == "global_mvn":
        if from_audio:
            raise UserError("global_mvn needs stored features: choose utterance_mvn")
        if not (folder / files.STATISTICS).exists():
            _write_statistics(positions, folder / files.STATISTICS)
        statistics = {"stats_file": str(folder / files.STATISTICS), "eps": 1e-8}
        settings["normalize_conf"] = espnet.get("normalize_conf", {}) | statistics
    return settings, width


def _run_espnet(espnet: dict[str, Any], output: Path, lists: Path, targets: str | None) -> Path:
    """Train in `output`, or find that it is done. Returns the best model."""
    inputs = [("speech.scp", "speech", "kaldi_ark")] + ([(targets, "text", "text_int")] if targets else [])
    if espnet.get("encoder_conf", {}).get("speaker_markers"):
        inputs.append(("is_wizard", "is_wizard", "text_int"))
    espnet = espnet | {"output_dir": str(output)}
    for name in ("train", "valid"):
        espnet[f"{name}_shape_file"] = [str(lists / name / "shape")]
        espnet[f"{name}_data_path_and_name_and_type"] = [[str(lists / name / file), *rest] for file, *rest in inputs]
    write_text(lists / "train.yaml", yaml.safe_dump(espnet, allow_unicode=True))
    run_training(lists / "train.yaml", espnet["dist_world_size"], espnet["ngpu"] > 0)
    phase, measure, _mode = espnet["best_model_criterion"][0]
    if not (best := output / f"{phase}.{measure}.ave.pth").exists():
        raise UserError(f"best_model_criterion names {phase}/{measure}, which this model does not report")
    return best


def _run_steps(espnet: dict[str, Any], home: Path) -> Path:
    """Each of the `first_steps` overrides some keys, and starts from the best model of the one before."""
    lists, start = home / files.LISTS, dict[str, Any]()
    first_steps = espnet.pop("first_steps", ())
    for number, changes in enumerate(() if (home / files.CHECKPOINT).exists() else first_steps, 1):
        step = overlay(espnet, changes) | start
        best = _run_espnet(
            step, home / f"step{number}", lists, "words_int" if step.pop("words_only", False) else "text_int"
        )
        start = {"init_param": [os.path.relpath(best)]}  # ESPnet would split a path at its colons
    return _run_espnet(espnet | start, home, lists, "text_int")


def _losses(home: Path) -> dict[str, list[float]]:
    epochs = torch.load(home / files.CHECKPOINT, "cpu", mmap=True)["reporter"]["stats"].values()
    return {name: [float(epoch[phase]["loss"]) for epoch in epochs] for name, phase in _PHASES.items()}


def _best_epochs(home: Path, espnet: dict[str, Any]) -> tuple[list[int], list[int]]:
    """Those that ESPnet keeps, and those that it averages. With fewer than it should keep, it takes the best alone."""
    reporter = Reporter()
    reporter.load_state_dict(torch.load(home / files.CHECKPOINT, "cpu", mmap=True)["reporter"])
    counts = np.atleast_1d(espnet["keep_nbest_models"]).tolist()
    kept = reporter.sort_epochs(*espnet["best_model_criterion"][0])[: max(counts)]
    return sorted(kept), sorted(kept[: max((count for count in counts if count <= len(kept)), default=1)])


def _layer_weights(home: Path) -> dict[str, list[float]]:
    logits = torch.load(home / files.WEIGHTS, "cpu", mmap=True).get("preencoder.logits")
    return {} if logits is None else {"": logits.softmax(0).tolist()}


def train(
    _: list[None],
    folder: str,
    config: dict[str, Any],
    frontend: dict[str, Any],
    sources: dict[str, dict[str, str]],
    finetune: bool,
    from_audio: bool,
    gpus: int,
    seed: int,
    precision: str = "auto",
) -> None:
    """Train, or go on training, in a folder that already holds the units."""
    gpu = gpus > 0
    home, settings = Path(folder), TrainConfig(**config)
    espnet: dict[str, Any] = _DEFAULTS | {"num_workers": _GPU_LOADERS if gpu else 0} | settings.espnet
    # Loaders are forked after the longest batch was read. An archive left open would share one position among them.
    espnet["max_cache_fd"] = 0
    espnet["dist_world_size"] = gpus or espnet.get("dist_world_size", 1)
    # ESPnet's own mixed precision is wrong for two optimisers, so its key only says whether ours is wanted.
    is_refused = espnet.pop("use_amp", True) is False and precision == "auto"
    espnet["precision"] = resolve_precision("fp32" if is_refused else precision, torch_device(gpu))
    units, lists = None if "pretraining" in espnet else Units(home), home / files.LISTS
    shortest, longest = settings.durations.get("min", 0), settings.durations.get("max", files.LONGEST_SECONDS)
    limits = {
        "train": (shortest, min(longest, files.LONGEST_SECONDS)),
        "valid": (0 if units else shortest, files.LONGEST_SECONDS),
    }
    wizard_turns = espnet.pop("wizard_turns", False)
    words_only = any(step.get("words_only") for step in espnet.get("first_steps", ()))
    utterances = {
        name: write_lists(sources[name], units, limits[name], wizard_turns, words_only, lists / name) for name in limits
    }

    # ESPnet adds the epoch to the seed: neighbouring seeds would share all their shuffles but one.
    espnet |= {"token_list": units.tokens if units else [], "ngpu": int(gpu), "resume": True, "seed": seed * 10_000}
    earlier = read_description(home, TrainedModel) if (home / DESCRIPTION).exists() else None
    if earlier:
        stand_in_for_pruned_epochs(home, earlier)
    if units:
        inputs, width = _input_settings(home, espnet, Frontend.from_json(frontend), finetune, from_audio)
        best = _run_steps(
            espnet | inputs | {"model_conf": {"sym_space": WORD_START} | espnet.get("model_conf", {})}, home
        )
    else:
        pretraining = espnet["pretraining"] | {"path": frontend["checkpoint"]["path"]}
        best, width = _run_espnet(espnet | {"pretraining": pretraining}, home, lists, None), 0
    with new_file(home / files.WEIGHTS) as scratch:
        shutil.copyfile(best, scratch)
    description = TrainedModel(
        system="e2e",
        frontend=frontend,
        finetune=finetune,
        input_size=width,
        search=settings.search,
        precision=espnet["precision"],
        curves={"loss": _losses(home)},
        layer_weights=_layer_weights(home),
        utterances=utterances["train"],
    )
    description["kept_epochs"], description["averaged_epochs"] = _best_epochs(home, espnet)
    if earlier and differs_from_one_go(earlier, description["averaged_epochs"]):
        description["is_extended"] = True
    if earlier and "pruned_epochs" in earlier:  # their stand-ins may still be there, should yet more epochs follow
        description["pruned_epochs"] = earlier["pruned_epochs"]
    write_description(home, description)
