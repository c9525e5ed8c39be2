"""Dropout, LayerDrop and masking in an encoder. A checkpoint's config holds whatever values its exporter left."""

import re
from dataclasses import dataclass
from typing import Any

import torch
import transformers

_DROPOUT_KEY = re.compile(r"dropout|layerdrop|drop_path|_drop$")
_HIDDEN_DROPOUT_KEYS = ("dropout", "hidden_dropout", "encoder_dropout", "post_mlp_drop", "prenet_dropout")


@dataclass(frozen=True)
class RegularizationConfig:
    """The only sources of randomness that an encoder has in training. All others are set to zero."""

    dropout: float = 0.0
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0
    layerdrop: float = 0.0
    mask_time_prob: float = 0.0
    mask_feature_prob: float = 0.0

    def _get_dropout_rate(self, key: str) -> float:
        rates = dict.fromkeys(_HIDDEN_DROPOUT_KEYS, self.dropout)
        rates |= dict.fromkeys(("layerdrop", "encoder_layerdrop"), self.layerdrop)
        rates |= {"attention_dropout": self.attention_dropout, "activation_dropout": self.activation_dropout}
        return rates.get(key, 0.0)

    def apply_to_config(self, config: transformers.PretrainedConfig | dict[str, Any]) -> None:
        """Overwrite the dropout and masking keys of `config` and of its nested configs."""
        masking = {
            "apply_spec_augment": self.mask_time_prob + self.mask_feature_prob > 0,
            "mask_time_prob": self.mask_time_prob,
            "mask_time_length": 10,
            "mask_time_min_masks": 0,
            "mask_feature_prob": self.mask_feature_prob,
            "mask_feature_length": 64,
        }
        values = config if isinstance(config, dict) else vars(config)
        for key, value in values.items():
            if isinstance(value, transformers.PretrainedConfig | dict):
                self.apply_to_config(value)
            elif key in masking:
                values[key] = masking[key]
            elif type(value) in (int, float) and _DROPOUT_KEY.search(str(key)):
                values[key] = self._get_dropout_rate(key)

    def apply_to_model(self, model: torch.nn.Module) -> None:
        """Disable the dropout modules whose rate is hard-coded in the model, and so is not one of this config's."""
        rates = (self.dropout, self.attention_dropout, self.activation_dropout)
        for module in model.modules():
            if isinstance(module, torch.nn.modules.dropout._DropoutNd) and module.p not in rates:
                module.p = 0.0
