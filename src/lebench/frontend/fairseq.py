"""A fairseq wav2vec 2.0 checkpoint, rewritten as a transformers folder."""

import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from lebench.errors import UserError
from lebench.frontend import fairseq_pickle
from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked, new_folder, write_json

CONVERTER_VERSION = 1
_CTC_PREFIX = "w2v_encoder.w2v_model."
_LAYER, _CONVOLUTION = r"(encoder\.layers\.\d+)", r"(feature_extractor\.conv_layers\.\d+)"
_RENAMINGS = {
    rf"{_CONVOLUTION}\.0\.": r"wav2vec2.\1.conv.",
    rf"{_CONVOLUTION}\.2\.(?:1\.)?": r"wav2vec2.\1.layer_norm.",
    r"layer_norm\.": "wav2vec2.feature_projection.layer_norm.",
    r"post_extract_proj\.": "wav2vec2.feature_projection.projection.",
    r"mask_emb": "wav2vec2.masked_spec_embed",
    r"encoder\.pos_conv\.0\.weight_g": "wav2vec2.encoder.pos_conv_embed.conv.parametrizations.weight.original0",
    r"encoder\.pos_conv\.0\.weight_v": "wav2vec2.encoder.pos_conv_embed.conv.parametrizations.weight.original1",
    r"encoder\.pos_conv\.0\.": "wav2vec2.encoder.pos_conv_embed.conv.",
    r"encoder\.layer_norm\.": "wav2vec2.encoder.layer_norm.",
    rf"{_LAYER}\.self_attn\.": r"wav2vec2.\1.attention.",
    rf"{_LAYER}\.self_attn_layer_norm\.": r"wav2vec2.\1.layer_norm.",
    rf"{_LAYER}\.fc1\.": r"wav2vec2.\1.feed_forward.intermediate_dense.",
    rf"{_LAYER}\.fc2\.": r"wav2vec2.\1.feed_forward.output_dense.",
    rf"{_LAYER}\.final_layer_norm\.": r"wav2vec2.\1.final_layer_norm.",
    r"quantizer\.vars": "quantizer.codevectors",
    r"(quantizer\.weight_proj|project_q)\.": r"\1.",
    r"final_proj\.": "project_hid.",
}
# fairseq's defaults, which an old checkpoint leaves unsaid.
_DEFAULT_CONVOLUTIONS = "[(512, 10, 5)] + [(512, 3, 2)] * 4 + [(512, 2, 2)] * 2"
_CONVOLUTIONS = re.compile(r"\[([^\]]*)\](?:\s*\*\s*(\d{1,2}))?")


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMINGS.items():
        if match := re.match(pattern, name):
            return match.expand(replacement) + name[match.end() :]
    raise UserError(f"the weight {name} is not one of wav2vec 2.0's")


def _settings(content: dict[str, Any]) -> dict[str, Any]:
    """The pre-training settings, flat. A CTC checkpoint nests them under `w2v_args`."""
    settings = fairseq_pickle.plain(content.get("cfg") or content.get("args")) or {}
    while True:
        sections = (settings.get(name) for name in ("task", "model"))
        for section in [section for section in sections if isinstance(section, dict)]:
            settings = settings | section
        if not isinstance(settings.get("w2v_args"), dict):
            return settings
        settings = settings["w2v_args"]


def _settings_of_original(checkpoint: Path, stated: Path, weights: dict[str, torch.Tensor]) -> dict[str, Any]:
    """For a CTC checkpoint that only names the model that it was fine-tuned from.

    The weights show neither the number of heads nor the place of the norms, and a guess would give wrong features.
    """
    places = (stated, checkpoint.parent / stated, checkpoint.parent / stated.name)
    found = next((place for place in places if place.is_file() and not place.samefile(checkpoint)), None)
    if not found:
        raise UserError(
            f"its architecture is described only in the checkpoint that it was fine-tuned from, {stated}. "
            "Put that file there, or beside this one"
        )
    original = fairseq_pickle.load(found)
    shapes = {name: weight.shape for name, weight in original["model"].items()}
    if any(shapes.get(name) != weight.shape for name, weight in weights.items()):
        raise UserError(f"it was not fine-tuned from {found}, whose weights have other shapes")
    return _settings(original)


def _identity_projection(config: dict[str, Any]) -> dict[str, torch.Tensor]:
    """fairseq has no projection where the convolutions are as wide as the Transformer. transformers always has one."""
    width = config["hidden_size"]
    if config["conv_dim"][-1] != width:
        return {}
    return {"post_extract_proj.weight": torch.eye(width), "post_extract_proj.bias": torch.zeros(width)}


def _config(settings: dict[str, Any], weights: dict[str, torch.Tensor]) -> dict[str, Any]:
    convolutions = [
        [int(number) for number in shape]
        for group, repeats in _CONVOLUTIONS.findall(settings.get("conv_feature_layers") or _DEFAULT_CONVOLUTIONS)
        for shape in re.findall(r"(\d+)\s*,\s*(\d+)\s*,\s*(\d+)", group) * int(repeats or 1)
    ]
    width, group_width, kernel = weights["encoder.pos_conv.0.weight_v"].shape
    has_layer_norms = "feature_extractor.conv_layers.0.2.1.weight" in weights
    config = {
        "model_type": "wav2vec2",
        "hidden_size": width,
        "intermediate_size": len(weights["encoder.layers.0.fc1.weight"]),
        "num_hidden_layers": sum(name.endswith(".fc1.weight") for name in weights),
        "num_attention_heads": settings["encoder_attention_heads"],
        "hidden_act": settings.get("activation_fn", "gelu"),
        "do_stable_layer_norm": bool(settings.get("layer_norm_first")),
        "feat_extract_norm": "layer" if has_layer_norms else "group",
        "conv_bias": "feature_extractor.conv_layers.0.0.bias" in weights,
        "num_conv_pos_embeddings": kernel,
        "num_conv_pos_embedding_groups": width // group_width,
    } | dict(zip(("conv_dim", "conv_kernel", "conv_stride"), zip(*convolutions, strict=True), strict=True))
    if "quantizer.vars" in weights:
        groups, (_, vectors, size) = settings.get("latent_groups", 2), weights["quantizer.vars"].shape
        config |= {"num_codevector_groups": groups, "num_codevectors_per_group": vectors // groups}
        config |= {"codevector_dim": size * groups, "proj_codevector_dim": len(weights["project_q.weight"])}
    return config


def _convert(checkpoint: Path, folder: Path) -> None:
    content = fairseq_pickle.load(checkpoint)
    weights = {
        name.removeprefix(_CTC_PREFIX): tensor
        for name, tensor in content["model"].items()
        if not name.startswith("w2v_encoder.proj.")
    }
    try:
        settings = _settings(content)
        if "encoder_attention_heads" not in settings and settings.get("w2v_path"):
            settings = _settings_of_original(checkpoint, Path(str(settings["w2v_path"])), weights)
        config = _config(settings, weights)
        weights = _identity_projection(config) | weights
        renamed = {_renamed(name): tensor.detach().float().contiguous().clone() for name, tensor in weights.items()}
    except KeyError as missing:
        raise UserError(f"{checkpoint} is not a whole wav2vec 2.0 checkpoint: it lacks {missing}") from None
    except UserError as error:
        raise UserError(f"{checkpoint}: {error}") from None
    save_file(renamed, folder / "model.safetensors", metadata={"format": "pt"})
    write_json(folder / "config.json", config)
    preprocessor = {"feature_extractor_type": "Wav2Vec2FeatureExtractor", "sampling_rate": 16000}
    # fairseq standardises with a layer norm, whose epsilon matters for quiet audio.
    preprocessor |= {"do_normalize": bool(settings.get("normalize")), "normalize_epsilon": 1e-5}
    write_json(folder / "preprocessor_config.json", preprocessor)


def converted(checkpoint: Path) -> Path:
    """The folder, in the user's cache, made at the first call."""
    folder = fingerprint.cache_folder() / "fairseq" / f"{fingerprint.of_file(checkpoint)}-{CONVERTER_VERSION}"
    with locked(folder):
        if not folder.exists():
            with new_folder(folder) as scratch:
                _convert(checkpoint, scratch)
    return folder
