"""A pooling model's files in an export."""

from pathlib import Path

from lebench.experiments.description import read_description
from lebench.experiments.exporting import ENCODER, Export, copy_configs
from lebench.jobs.loading import load_function
from lebench.systems.pooling.config import ENCODER_STRUCTURE, TrainedPooling, weights_path


def export_models(export: Export) -> None:
    """After cross-validation each fold has an encoder of its own, so those stay among their models' weights."""
    description = read_description(export.source, TrainedPooling)
    count, frontend = len(description["models"]), description["frontend"]
    copy_configs(export.source / ENCODER_STRUCTURE, export.target / ENCODER_STRUCTURE)
    if description["finetune"] and count == 1 and not frontend["trust_remote_code"]:
        split = load_function("lebench.systems.pooling.tuned_encoder:save_apart")
        split(export.source, export.target, frontend["layer"])
        copy_configs(export.target / ENCODER, export.target / ENCODER)
    else:
        export.copy(str(weights_path(Path(), number + 1)) for number in range(count))
