"""Encoders of each family with random weights."""

from pathlib import Path
from typing import Any

import torch
import transformers

_LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
_NARROW = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
_PRE_NORM = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
_NARROW_CONVOLUTIONS = _NARROW | {"conv_dim": [32] * 7}
_NARROW_WHISPER = {"d_model": 64, "encoder_layers": 2, "encoder_attention_heads": 4, "encoder_ffn_dim": 128}
_NARROW_WHISPER |= {"decoder_layers": 1, "decoder_attention_heads": 4, "decoder_ffn_dim": 16}

# transformers' name for each family, and its settings.
NARROW: dict[str, tuple[str, dict[str, Any]]] = {
    "wav2vec 2.0 large": ("wav2vec2", _NARROW_CONVOLUTIONS | _PRE_NORM),
    "wav2vec 2.0 base": ("wav2vec2", _NARROW_CONVOLUTIONS),
    "HuBERT": ("hubert", _NARROW_CONVOLUTIONS | _PRE_NORM),
    "data2vec": ("data2vec-audio", _NARROW_CONVOLUTIONS),
    "WavLM": ("wavlm", _NARROW_CONVOLUTIONS),
    "w2v-BERT": ("wav2vec2-bert", _NARROW),
    "Whisper": ("whisper", _NARROW_WHISPER),
}
LARGE = _LARGE | _PRE_NORM | {"codevector_dim": 768, "proj_codevector_dim": 768}

_PREPROCESSORS = {"wav2vec2-bert": "SeamlessM4TFeatureExtractor", "whisper": "WhisperFeatureExtractor"}


def save_random(folder: Path, family: str, settings: dict[str, Any]) -> Path:
    """A wav2vec 2.0 model comes with its quantiser."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    kind = transformers.AutoModelForPreTraining if family == "wav2vec2" else transformers.AutoModel
    kind.from_config(transformers.AutoConfig.for_model(family, **settings)).save_pretrained(folder)
    getattr(transformers, _PREPROCESSORS.get(family, "Wav2Vec2FeatureExtractor"))().save_pretrained(folder)
    return folder
