"""Try a config on ESPnet, so that a mistake shows before the hours of work that come before training."""

import argparse
import copy
import difflib
import importlib.util
import inspect
import logging
import re
from dataclasses import fields
from typing import Any

import torch
from espnet2.tasks import abs_task, asr

from lebench.data.overrides import flattened
from lebench.data.settings import overlay
from lebench.errors import UserError
from lebench.systems.seq2seq.augment import WaveformPreprocessor
from lebench.systems.seq2seq.task import Task, build_optimizer

_KEYS_OF_THE_JOB = {"first_steps", "words_only", "wizard_turns"}
# ESPnet's keys that take effect under our trainer. Any other may only have its default value.
_SUPPORTED_KEYS = """
    accum_grad augment batch_bins batch_size batch_type best_model_criterion checkpoint_minutes ctc_conf ctc_epochs
    cudnn_benchmark cudnn_deterministic cudnn_enabled ddp_comm_hook decoder decoder_conf detect_anomaly
    dist_world_size drop_last_iter early_stopping_criterion encoder encoder_conf fold_length freeze_param
    frontend_conf grad_clip grad_clip_type grad_noise gradient_as_bucket_view ignore_init_mismatch init init_param
    keep_nbest_models log_interval log_level max_cache_size max_epoch min_batch_size model model_conf normalize
    normalize_conf num_iters_per_epoch num_workers optim optim2 optim2_conf optim_conf patience postencoder
    postencoder_conf preencoder preencoder_conf pretraining scheduler scheduler2 scheduler2_conf scheduler_conf
    shuffle_batches shuffle_within_batch sort_batch sort_in_batch specaug specaug_conf unused_parameters use_amp
    use_tf32 val_scheduler_criterion valid_batch_bins valid_batch_size valid_batch_type valid_max_cache_size
"""
_KEYS_BY_LIBRARY = {"tensorboard": r"use_tensorboard", "matplotlib": r"use_matplotlib", "wandb": r"use_wandb|wandb_\w+"}
_OWN_DEFAULTS = {"use_matplotlib": False, "use_tensorboard": False, "num_att_plot": 0, "max_cache_fd": 0}
# These would train, but stage 5 has no search for them.
_UNSUPPORTED_CLASSES = {"model": ("maskctc", "pit_espnet"), "decoder": ("transducer", "mlm", "linear_decoder")}
_BATCH_TYPES = ("unsorted", "sorted", "folded", "length", "numel")
_ENCODER_KEYS = ("freeze_convolutions", "frozen_batches", "window_seconds", "with_weights")
_INPUT_SIZE = 480  # any usual number of attention heads divides it
_TOKENS = ["<blank>", "<unk>", "<space>", "<sos/eos>"]


def _check_names(settings: dict[str, Any], defaults: dict[str, Any]) -> None:
    for key in sorted(settings.keys() - defaults.keys() - _KEYS_OF_THE_JOB):
        within_sections = [name for name, _ in flattened(settings) if name.endswith(f".{key}")]
        guesses = " or ".join(within_sections or difflib.get_close_matches(key, defaults, 1))
        guess = f"; did you mean {guesses}?" if guesses else ""
        raise UserError(f"there is no key {key}{guess}")
    for key, value in settings.items():
        if type(defaults.get(key)) in (int, float) and not re.fullmatch(r"[-+.\deE]+|inf|[Nn]one", str(value)):
            raise UserError(f"{key} takes a number, not {value}")
    classes = {choices.name: choices.classes for choices in asr.ASRTask.class_choices_list}
    classes |= dict.fromkeys(("optim", "optim2"), abs_task.optim_classes)
    classes |= dict.fromkeys(("scheduler", "scheduler2"), abs_task.scheduler_classes)
    for key in settings.keys() & classes.keys():
        if str(settings[key]).lower() not in (*classes[key], "none"):
            raise UserError(f"{key} takes {', '.join(classes[key])}, not {settings[key]}")


def _check_support(settings: dict[str, Any], defaults: dict[str, Any]) -> None:
    for key in sorted(settings.keys() - {*_SUPPORTED_KEYS.split(), *_KEYS_OF_THE_JOB}):
        if settings[key] == (defaults | _OWN_DEFAULTS)[key]:
            continue
        library = next((name for name, pattern in _KEYS_BY_LIBRARY.items() if re.fullmatch(pattern, key)), None)
        if not library:
            raise UserError(f"ESPnet's key {key} is not supported by lebench's trainer: remove it")
        if not importlib.util.find_spec(library):
            raise UserError(f"{key} needs {library}: list it in tools/extra-requirements.txt, and run tools/install.sh")
    for key, names in _UNSUPPORTED_CLASSES.items():
        if str(settings.get(key)).lower() in names:
            raise UserError(f"lebench cannot decode with {key}: {settings[key]}")
    for key in ("batch_type", "valid_batch_type"):
        if settings.get(key) not in (None, *_BATCH_TYPES):
            raise UserError(f"{key} takes {', '.join(_BATCH_TYPES)}, not {settings[key]}")
        if settings.get(key) == "folded" and len(settings.get("fold_length") or ()) != 1:
            raise UserError(f"{key}: folded needs a fold_length with one value, in frames of 10 ms, such as [800]")


def _check_sections(settings: dict[str, Any]) -> None:
    """Check the keys of the sections that are not built here."""
    known_keys = {"augment": [field.name for field in fields(WaveformPreprocessor)]}
    if "frontend_conf" in settings:
        from lebench.frontend.regularization import RegularizationConfig  # imports transformers

        known_keys["frontend_conf"] = [*_ENCODER_KEYS, *(field.name for field in fields(RegularizationConfig))]
    if "pretraining" in settings:
        from lebench.systems.seq2seq.pretraining import Pretraining  # imports transformers

        known_keys["pretraining"] = [name for name in inspect.signature(Pretraining).parameters if name != "path"]
    if normalize_class := asr.normalize_choices.classes.get(str(settings.get("normalize")).lower()):
        parameters = inspect.signature(normalize_class).parameters
        known_keys["normalize_conf"] = [name for name in parameters if name != "stats_file"]
    for section, names in known_keys.items():
        for key in sorted(set(settings.get(section) or ()).difference(names)):
            raise UserError(f"there is no key {section}.{key}")


def _check_frozen_parameters(args: argparse.Namespace, model: torch.nn.Module) -> None:
    names = [f"{name}." for name, _ in model.named_parameters()]
    for prefix in args.freeze_param:
        is_built_later = prefix.partition(".")[0] in ("preencoder", *(["frontend"] if args.frontend_conf else []))
        if not is_built_later and not any(name.startswith(f"{prefix}.") for name in names):
            raise UserError(f"freeze_param names {prefix}, which is no part of the model")


def _build(settings: dict[str, Any]) -> None:
    """The model on stored features, its optimisers and their schedules."""
    args = Task.get_parser().parse_args([])
    _check_names(settings, vars(args))
    _check_support(settings, vars(args))
    _check_sections(settings)
    settings = {
        key: None if str(value).lower() == "none" else value for key, value in settings.items()
    }  # as ESPnet reads it
    vars(args).update({"model": "lebench"} | settings, token_list=_TOKENS, input_size=_INPUT_SIZE, normalize=None)
    for suffix in ("", "2"):
        name, optimizer_conf = getattr(args, f"optim{suffix}"), getattr(args, f"optim{suffix}_conf")
        optimizer = build_optimizer(name, [torch.nn.Parameter(torch.zeros(1))], optimizer_conf)
        if scheduler_class := abs_task.scheduler_classes.get(str(getattr(args, f"scheduler{suffix}")).lower()):
            scheduler_class(optimizer, **getattr(args, f"scheduler{suffix}_conf"))
    if "pretraining" not in settings:  # that model is the encoder itself, which may not be downloaded yet
        _check_frozen_parameters(args, Task.build_model(copy.copy(args)))


def check(espnet: dict[str, Any], path: str) -> None:
    logging.getLogger().setLevel(logging.ERROR)  # ESPnet warns about ordinary things
    steps: list[dict[str, Any]] = [*espnet.get("first_steps", ()), {}]
    for changes in steps:
        try:
            _build(overlay(espnet, changes))
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
        except Exception as error:  # ESPnet's classes raise whatever their arguments lead to
            cause = re.sub(r"\s+", " ", str(error)) or type(error).__name__
            raise UserError(f"{path}: ESPnet cannot build this model: {cause}") from None
