"""The keys of an end-to-end config that have no effect, given the run and the config's other keys."""

from collections.abc import Iterator
from typing import Any

from lebench.errors import UserError
from lebench.experiments.training import IgnoredKeys
from lebench.systems.seq2seq.config import TrainConfig

FINE_TUNING_KEYS = ("augment", "frontend_conf", "optim2", "optim2_conf", "scheduler2", "scheduler2_conf")
_OPTIONAL_CLASSES = ("specaug", "normalize", "preencoder", "postencoder", "decoder", "scheduler", "scheduler2")
_MODEL_CLASSES = ("model", "specaug", "normalize", "preencoder", "encoder", "postencoder", "decoder")
_BATCH_TYPES = {  # the values of batch_type that read each key
    "batch_size": ("unsorted", "sorted", "folded"),
    "batch_bins": ("length", "numel"),
}
_SPECAUG_SWITCHES = {
    "apply_time_warp": ("time_warp_window", "time_warp_mode"),
    "apply_freq_mask": ("freq_mask_width_range", "num_freq_mask"),
    "apply_time_mask": ("time_mask_width_range", "time_mask_width_ratio_range", "num_time_mask"),
}
_VALIDATED_SCHEDULERS = ("newbob", "reducelronplateau", "warmupreducelronplateau")
_DECODER_MEASURES = ("acc", "loss_att", "cer", "wer")
_CTC_MEASURES = ("word_errors", "loss_ctc")


def _get_class_name(espnet: dict[str, Any], key: str) -> str:
    return str(espnet.get(key)).lower()


def _get_ctc_weight(espnet: dict[str, Any]) -> float:
    model_conf = espnet.get("model_conf")
    return model_conf.get("ctc_weight", 0.5) if isinstance(model_conf, dict) else 0.5


def _find_ignored_training_keys(espnet: dict[str, Any]) -> Iterator[IgnoredKeys]:
    for key in _OPTIONAL_CLASSES:
        if _get_class_name(espnet, key) == "none":
            yield [f"{key}_conf"], f"there is no {key}"
    specaug_conf = espnet.get("specaug_conf")
    for switch, keys in _SPECAUG_SWITCHES.items():
        if isinstance(specaug_conf, dict) and specaug_conf.get(switch) is False:
            yield [f"specaug_conf.{key}" for key in keys], f"specaug_conf.{switch} is false"
    batch_type = espnet.get("batch_type", "folded")
    valid_batch_type = espnet.get("valid_batch_type") or batch_type
    for key, batch_types in _BATCH_TYPES.items():
        if batch_type not in batch_types and valid_batch_type not in batch_types:
            yield [key, f"valid_{key}"], f"batch_type is {batch_type}"
    if "folded" not in (batch_type, valid_batch_type):
        yield ["fold_length"], f"batch_type is {batch_type}"
    if batch_type in ("sorted", "unsorted"):
        yield ["min_batch_size"], f"batch_type is {batch_type}"
    if batch_type == "unsorted":
        yield ["sort_batch", "sort_in_batch"], "batch_type is unsorted"
    if _get_class_name(espnet, "patience") == "none":
        yield ["early_stopping_criterion"], "there is no patience"
    if not any(_get_class_name(espnet, key) in _VALIDATED_SCHEDULERS for key in ("scheduler", "scheduler2")):
        yield ["val_scheduler_criterion"], "no scheduler follows the validation set"
    if not espnet.get("init_param"):
        yield ["ignore_init_mismatch"], "there is no init_param"


def _find_ignored_model_keys(config: TrainConfig) -> Iterator[IgnoredKeys]:
    ctc_weight, search = _get_ctc_weight(config.espnet), config.search
    if ctc_weight == 1:
        keys = ["decoder", "decoder_conf", "ctc_epochs", "model_conf.lsm_weight", "model_conf.scaled_embeddings"]
        yield keys, "model_conf.ctc_weight is 1, so there is no decoder"
        if search.get("ctc_weight") != 1:
            yield ["search.ctc_weight"], "model_conf.ctc_weight is 1, so there is no decoder"
    if ctc_weight == 0:
        yield ["ctc_conf", "ctc_epochs"], "model_conf.ctc_weight is 0"
    if ctc_weight == 1 or search.get("ctc_weight") == 1:
        yield ["search.temperature"], "the search uses only CTC"
        if search.get("beam_size") == 1:
            keys = ["search.penalty", "search.maxlenratio", "search.normalize_length"]
            yield keys, "the search takes CTC's best path; raise search.beam_size"


def find_ignored_keys(config: TrainConfig) -> Iterator[IgnoredKeys]:
    yield from _find_ignored_training_keys(config.espnet)
    if "pretraining" not in config.espnet:
        yield from _find_ignored_model_keys(config)
        return
    keys = [*_MODEL_CLASSES, *(f"{key}_conf" for key in _MODEL_CLASSES), *FINE_TUNING_KEYS]
    yield [*keys, "units", "init", "ctc_conf", "ctc_epochs", "first_steps"], "--adapt ssl trains only the encoder"


def check_consistency(config: TrainConfig, source: str) -> None:
    """Refuse the combinations that would fail only after an epoch, or after the whole training."""
    espnet = config.espnet
    ctc_weight = _get_ctc_weight(espnet)
    if ctc_weight == 0 and config.search.get("ctc_weight"):
        raise UserError(f"{source}: model_conf.ctc_weight is 0, so search.ctc_weight must be 0 too")
    if "pretraining" in espnet:
        return
    measures = {"loss", *(_DECODER_MEASURES if ctc_weight != 1 else ()), *(_CTC_MEASURES if ctc_weight != 0 else ())}
    criteria = {key: espnet.get(key) for key in ("val_scheduler_criterion", "early_stopping_criterion")}
    for key, criterion in (criteria | {"best_model_criterion": espnet["best_model_criterion"][0]}).items():
        measure = criterion[1] if isinstance(criterion, list) and len(criterion) > 1 else "loss"
        if measure not in measures and not str(measure).startswith("loss_inter"):
            raise UserError(f"{source}: {key} names {measure}, but this model reports {', '.join(sorted(measures))}")
