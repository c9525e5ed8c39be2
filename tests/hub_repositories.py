"""Narrow random models in the file layouts of the hub repositories that the short names stand for."""

import json
from typing import NamedTuple

import torch
import transformers
from fairseq_checkpoints import checkpoint, fairseq_weights
from safetensors.torch import save_file
from support import random_wav2vec2

from lebench.frontend.registry import SHORT_NAMES

_QUANTIZER_SIZES = {"codevector_dim": 48, "proj_codevector_dim": 48}  # not transformers' defaults, like the real 768


class Layout(NamedTuple):
    is_large: bool  # pre-norm blocks on standardised waveforms
    weight_files: tuple[str, ...]  # the first is the one to load
    has_quantizer: bool = False  # in the files other than fairseq's, which always has one


_BIN_AND_FAIRSEQ = ("pytorch_model.bin", "checkpoint_best.pt")
_ALL_FORMATS = ("model.safetensors", *_BIN_AND_FAIRSEQ)
WAV2VEC2_LAYOUTS = {
    **dict.fromkeys(("fr-1k-base", "fr-2.6k-base", "fr-2.7k-base", "fr-7k-base"), Layout(False, _ALL_FORMATS)),
    "fr-3k-base": Layout(False, _BIN_AND_FAIRSEQ),
    **dict.fromkeys(("fr-1k-large", "fr-7k-large"), Layout(True, _ALL_FORMATS)),
    "fr-3k-large": Layout(True, _ALL_FORMATS, has_quantizer=True),
    **dict.fromkeys(("fr-14k-light", "fr-14k-large", "fr-14k-xlarge"), Layout(True, ("wav2vec2.ckpt",), True)),
    "xlsr-53": Layout(True, ("pytorch_model.bin",), has_quantizer=True),
}

# Pantagruel's config keys and block interface, around a toy model.
_PANTAGRUEL_CODE = """
import numpy, torch, transformers

class Config(transformers.PretrainedConfig):
    model_type = "pantagruel_uni"

class Block(torch.nn.Module):
    def __init__(self, *rates):
        super().__init__()
        self.mlp = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh(), *map(torch.nn.Dropout, rates))

    def forward(self, x):
        target = self.mlp(x)
        return x + target, target

class Model(transformers.PreTrainedModel):
    config_class = Config

    def __init__(self, config):
        super().__init__(config)
        self.local_encoder = torch.nn.Conv1d(1, 8, 400, 320)
        self.context = torch.nn.ModuleList([Block(config.modalities["audio"]["prenet_dropout"])])
        self.dropout_input = torch.nn.Dropout(config.dropout_input)
        self.blocks = torch.nn.ModuleList(Block(config.encoder_dropout, config.post_mlp_drop) for _ in range(3))
        self.post_init()

    def forward(self, input_values):
        x = self.dropout_input(self.context[0](self.local_encoder(input_values[:, None]).mT)[0])
        for block in self.blocks:
            if not self.training or numpy.random.random() >= self.config.layerdrop:
                x = block(x)[0]
        return transformers.modeling_outputs.BaseModelOutput(last_hidden_state=x)
"""


def write_preprocessor_config(directory, do_normalize):
    """As the real files do, omit `feature_extractor_type`."""
    config = {"do_normalize": do_normalize, "feature_size": 1, "padding_side": "right", "padding_value": 0.0}
    config |= {"return_attention_mask": do_normalize, "sampling_rate": 16000}
    (directory / "preprocessor_config.json").write_text(json.dumps(config))


def get_legacy_state_dict(model):
    """Return the weights under the names that torch's earlier weight norm gave them."""
    prefix = "parametrizations.weight.original"
    weights = model.state_dict().items()
    return {
        name.replace(f"{prefix}0", "weight_g").replace(f"{prefix}1", "weight_v"): weight for name, weight in weights
    }


def write_speechbrain_checkpoint(model, directory):
    weights = {f"model.{name}": weight for name, weight in get_legacy_state_dict(model).items()}
    torch.save(weights, directory / "wav2vec2.ckpt")


def _write_wav2vec2(layout, directory):
    encoder = random_wav2vec2(layout.is_large, num_hidden_layers=2, **_QUANTIZER_SIZES)
    model = encoder
    if layout.has_quantizer:
        model = transformers.Wav2Vec2ForPreTraining(encoder.config)
        model.wav2vec2 = encoder
    config = {key: value for key, value in encoder.config.to_dict().items() if "codevector" not in key}
    (directory / "config.json").write_text(json.dumps(config))
    write_preprocessor_config(directory, layout.is_large)
    for filename in layout.weight_files:
        match filename:
            case "model.safetensors":
                save_file(get_legacy_state_dict(model), directory / filename, metadata={"format": "pt"})
            case "pytorch_model.bin":
                torch.save(get_legacy_state_dict(model), directory / filename)
            case "wav2vec2.ckpt":
                write_speechbrain_checkpoint(model, directory)
            case "checkpoint_best.pt":
                weights = fairseq_weights(layout.is_large)
                torch.save(checkpoint(weights, layout.is_large, "omegaconf"), directory / filename)
    return encoder


def _write_pantagruel(directory):
    (directory / "modeling_pantagruel_uni.py").write_text(_PANTAGRUEL_CODE)
    auto_map = {"AutoConfig": "modeling_pantagruel_uni.Config", "AutoModel": "modeling_pantagruel_uni.Model"}
    config = {"model_type": "pantagruel_uni", "auto_map": auto_map, "modalities": {"audio": {"prenet_dropout": 0.1}}}
    config |= dict.fromkeys(("encoder_dropout", "post_mlp_drop", "dropout_input", "layerdrop"), 0.1)
    (directory / "config.json").write_text(json.dumps(config))
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(directory)
    torch.manual_seed(0)
    loaded_config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=True)
    model = transformers.AutoModel.from_config(loaded_config, trust_remote_code=True)
    save_file(model.state_dict(), directory / "model.safetensors", metadata={"format": "pt"})
    return model.eval()


def write_repository(hub_directory, short_name):
    """Write the repository of `short_name` under `hub_directory`, and return the transformers encoder in it."""
    directory = hub_directory / SHORT_NAMES[short_name]
    directory.mkdir(parents=True)
    if short_name.startswith("pantagruel"):
        return _write_pantagruel(directory)
    return _write_wav2vec2(WAV2VEC2_LAYOUTS[short_name], directory)
