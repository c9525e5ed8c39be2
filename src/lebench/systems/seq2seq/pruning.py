"""A scored model keeps its weights and its last checkpoint. The epochs that it is the mean of are deleted."""

import shutil
from pathlib import Path

from lebench.experiments.description import read_description, update_description
from lebench.jobs.atomic import new_file
from lebench.systems.seq2seq import files
from lebench.systems.seq2seq.config import TrainedModel


def prune(folder: Path) -> None:
    """A model from before `kept_epochs` was recorded could not go on without their files, so it keeps them."""
    description = read_description(folder, TrainedModel)
    if not (kept := description.get("kept_epochs")):
        return
    if description.get("pruned_epochs") != kept:
        update_description(folder, pruned_epochs=kept)
    steps = list(folder.glob("step[0-9]"))
    for home in (folder, *steps):
        for path in [path for pattern in files.EPOCHS_AND_MEANS for path in home.glob(pattern)]:
            if files.IS_ESPNETS.fullmatch(path.name):
                path.unlink()
    for step in steps:  # the last training has its own checkpoint, so it never needs them again
        (step / files.CHECKPOINT).unlink(missing_ok=True)


def stand_in_for_pruned_epochs(folder: Path, earlier: TrainedModel) -> None:
    """Before more epochs. The model takes the place of each."""
    for epoch in earlier.get("pruned_epochs", ()):
        if not (target := folder / f"{epoch}epoch.pth").exists():
            with new_file(target) as scratch:
                shutil.copyfile(folder / files.WEIGHTS, scratch)


def differs_from_one_go(earlier: TrainedModel, averaged: list[int]) -> bool:
    """The stand-ins add up to the true epochs only if the new mean takes all that the model was the mean of."""
    stand_ins = sorted(set(averaged).intersection(earlier.get("pruned_epochs", ())))
    return earlier.get("is_extended", False) or stand_ins not in ([], earlier.get("averaged_epochs"))
