"""The settings that may reach `generate`. They come from `--set`, or from a model.json that anyone may have written."""

import inspect
from typing import Any

import transformers

from lebench.errors import UserError

_OPTION_OF_KEY = {"language": "--lang", "task": "--task"}
# transformers runs these searches by downloading code.
_REMOTE_CODE_KEYS = {"penalty_alpha", "dola_layers", "num_beam_groups", "diversity_penalty", "force_words_ids"}


def validate_search(directory: str, config: dict[str, Any], search: dict[str, Any]) -> None:
    """Refuse the keys that are unknown, that `generate` would ignore, or that would make it run a model's code."""
    if not search:
        return
    if "".join(config.get("architectures") or ()).endswith("ForCTC"):
        raise UserError("this is a CTC recogniser: it has no search to set")
    is_whisper = config.get("model_type") == "whisper"
    fields = transformers.GenerationConfig().to_dict().keys() - _REMOTE_CODE_KEYS
    whisper_parameters = inspect.signature(transformers.WhisperForConditionalGeneration.generate).parameters
    for key in search:
        if is_whisper and key in _OPTION_OF_KEY:
            raise UserError(f"search.{key} is set by {_OPTION_OF_KEY[key]}")
        if key not in fields and not (is_whisper and key in whisper_parameters):
            raise UserError(f"search.{key} is not a setting of transformers' generate that lebench accepts")
    if type(beam_count := search.get("num_beams", 1)) is not int or beam_count < 1:
        raise UserError(f"search.num_beams takes a positive integer, not {beam_count}")
    settings = {key: value for key, value in search.items() if key in fields}
    if is_whisper:  # it samples if and only if it has a temperature
        temperature = settings.pop("temperature", None)
        if settings.get("do_sample") and not temperature:
            raise UserError("search.do_sample has no effect on Whisper: set search.temperature")
        settings["do_sample"] = bool(temperature)
    try:
        defaults = transformers.GenerationConfig.from_pretrained(directory)
    except OSError:  # the model has no generation_config.json
        defaults = transformers.GenerationConfig()
    try:
        modes = {"num_beams": defaults.num_beams, "do_sample": defaults.do_sample}
        transformers.GenerationConfig(**modes | settings).validate(strict=True)
    except (ValueError, TypeError) as error:
        problem = next((line for line in str(error).splitlines() if line.startswith("- ")), str(error))
        raise UserError(f"the search is invalid: {problem.removeprefix('- ')}") from None
