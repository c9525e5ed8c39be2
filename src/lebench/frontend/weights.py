"""Load a transformers speech encoder, whole or not at all."""

import logging
from pathlib import Path
from typing import Any

import torch
import transformers

from lebench.data.sources import SAMPLE_RATE
from lebench.errors import UserError, summarize_error
from lebench.frontend.kinds import SPEECHBRAIN_WEIGHTS, TRANSFORMERS, transformers_folder
from lebench.frontend.registry import read_json
from lebench.frontend.regularization import RegularizationConfig

log = logging.getLogger(__name__)

MASK_EMBEDDING = "masked_spec_embed"
_QUANTIZER_PREFIXES = ("quantizer.", "project_")


def needs_remote_code(directory: Path) -> bool:
    """Return whether the model in `directory` can only be built by its own Python code."""
    config = read_json(directory / "config.json")
    return "auto_map" in config and config.get("model_type") not in transformers.CONFIG_MAPPING


def get_encoder_config(config: Any) -> Any:
    """Return the nested config of the audio encoder, or `config` itself if it has none."""
    return getattr(config, "encoder_config", None) or getattr(config, "audio_config", None) or config


def _preprocessor(folder: Path, config: Any, trust_remote_code: bool) -> Any:
    if any((folder / name).exists() for name in ("preprocessor_config.json", "processor_config.json")):
        return transformers.AutoFeatureExtractor.from_pretrained(
            folder, config=config, trust_remote_code=trust_remote_code
        )
    if not hasattr(config, "feat_extract_norm"):
        raise UserError(f"{folder} has no preprocessor_config.json, which says what the model takes as input")
    # Layer-norm convolutions are trained on standardised waveforms; a group norm does that job itself.
    standardise = config.feat_extract_norm == "layer"
    log.info("%s has no preprocessor_config.json: taking do_normalize=%s from the model", folder, standardise)
    return transformers.Wav2Vec2FeatureExtractor(do_normalize=standardise)


def _read_speechbrain_weights(path: Path) -> dict[str, torch.Tensor]:
    """Return the state dict of the transformers model that SpeechBrain's wrapper holds as its `model` attribute."""
    state_dict = torch.load(path, map_location="cpu", weights_only=True)
    return {name.removeprefix("model."): weight for name, weight in state_dict.items()}


def _load_weights(directory: Path, config: Any, trust_remote_code: bool, with_quantiser: bool) -> tuple[Any, dict]:
    """Return the model, and transformers' report of the missing and mismatched weights."""
    options = {
        "config": config,
        "dtype": torch.float32,
        "output_loading_info": True,
        "ignore_mismatched_sizes": True,  # so that they reach the report
        # Otherwise, once on a GPU, the model fetches compiled code from the hub when its mode changes.
        "use_kernels": False,
    }
    if TRANSFORMERS.weights_in(directory) == [checkpoint_path := directory / SPEECHBRAIN_WEIGHTS]:
        model_classes = transformers.MODEL_FOR_PRETRAINING_MAPPING if with_quantiser else transformers.MODEL_MAPPING
        state_dict = _read_speechbrain_weights(checkpoint_path)
        return model_classes[type(config)].from_pretrained(None, state_dict=state_dict, **options)
    auto_class = transformers.AutoModelForPreTraining if with_quantiser else transformers.AutoModel
    return auto_class.from_pretrained(directory, trust_remote_code=trust_remote_code, **options)


def _infer_quantizer_sizes(model: Any, checkpoint_shapes: dict[str, torch.Size]) -> dict[str, int]:
    """Return the config values that fit the checkpoint, given the shapes in which it differs from `model`."""
    shapes = {name: weight.shape for name, weight in model.named_parameters()} | checkpoint_shapes
    _, codevector_count, group_dim = shapes["quantizer.codevectors"]
    projection_dim, codevector_dim = shapes["project_q.weight"]
    group_count = codevector_dim // group_dim
    return {
        "codevector_dim": codevector_dim,
        "proj_codevector_dim": projection_dim,
        "num_codevector_groups": group_count,
        "num_codevectors_per_group": codevector_count // group_count,
    }


def _pretrained(folder: Path, config: Any, trust_remote_code: bool, with_quantiser: bool) -> Any:
    if with_quantiser and config.model_type != "wav2vec2":
        raise UserError(
            f"--adapt ssl continues wav2vec 2.0's pre-training, but {folder} is a {config.model_type} model"
        )
    model, report = _load_weights(folder, config, trust_remote_code, with_quantiser)
    if with_quantiser and any(name.startswith(_QUANTIZER_PREFIXES) for name in report["missing_keys"]):
        raise UserError(
            f"{folder} has no quantiser, which --adapt ssl needs: take a pre-training checkpoint, or --adapt asr"
        )
    checkpoint_shapes = {name: shape for name, shape, _ in report["mismatched_keys"]}
    if with_quantiser and any(name.startswith(_QUANTIZER_PREFIXES) for name in checkpoint_shapes):
        # A config that an early transformers wrote lacks these sizes, so transformers has taken its defaults.
        config.update(_infer_quantizer_sizes(model, checkpoint_shapes))
        del model
        model, report = _load_weights(folder, config, trust_remote_code, with_quantiser)
    absent = set(report["missing_keys"]) | {mismatch[0] for mismatch in report["mismatched_keys"]}
    if MASK_EMBEDDING in absent:  # only fine-tuning with masks uses it
        absent.remove(MASK_EMBEDDING)
        torch.nn.init.uniform_(getattr(model, MASK_EMBEDDING), generator=torch.Generator().manual_seed(0))
    if absent:
        raise UserError(f"{folder}: {len(absent)} weights are missing or of another shape, such as {min(absent)}")
    return model


def load(
    path: Path,
    settings: dict[str, Any],
    trust_remote_code: bool,
    with_weights: bool,
    with_quantiser: bool = False,
    regularization: RegularizationConfig | None = None,
) -> tuple[Any, Any]:
    """Return the model at `path` and its preprocessor.

    `settings` overrides the keys that the encoder's config has. Without `regularization`, dropout and masking keep
    the checkpoint's values.
    """
    folder = transformers_folder(path)
    if needs_remote_code(folder) and not trust_remote_code:
        raise UserError(f"{folder} needs its own Python code; if you trust it, pass --trust-remote-code true")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=trust_remote_code)
        if regularization:
            regularization.apply_to_config(config)
        encoder_config = get_encoder_config(config)
        encoder_config.update({name: value for name, value in settings.items() if hasattr(encoder_config, name)})
        preprocessor = _preprocessor(folder, config, trust_remote_code)
        if with_weights:
            model = _pretrained(folder, config, trust_remote_code, with_quantiser)
        else:
            model = transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=trust_remote_code)
    except UserError:
        raise
    except Exception as error:  # transformers, safetensors and torch each have their own
        raise UserError(f"transformers cannot load {folder}: {summarize_error(error)}") from None
    if getattr(preprocessor, "sampling_rate", None) != SAMPLE_RATE:
        raise UserError(f"{folder} is not a model of {SAMPLE_RATE} Hz speech")
    if regularization:
        regularization.apply_to_model(model)
    return model.eval(), preprocessor
