"""From the runs' own files to the row's: for each dimension and head, the delay that did best on dev."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from lebench.jobs.atomic import new_file
from lebench.systems.emotion.config import MODELS, RUN_FILES, WEIGHTS, Cell, EmotionConfig, Run, model_name


def histories(folder: Path) -> dict[str, dict[str, list[dict[str, float]]]]:
    """Each epoch's figures, by run and head."""
    return {path.stem: json.loads(path.read_bytes()) for path in folder.glob(f"{RUN_FILES}.json")}


def gather(folder: Path, config: EmotionConfig, dimensions: Sequence[str], seeds: Sequence[int]) -> list[Cell]:
    """Write the chosen models' weights in one file, and describe each cell of the row."""
    import numpy as np
    from safetensors.numpy import load, save

    history = histories(folder)
    cells = []
    weights: dict[str, np.ndarray] = {}
    for dimension, head in itertools.product(dimensions, config.heads):
        curves = {delay: [history[Run(dimension, delay, seed).name][head] for seed in seeds] for delay in config.delays}
        losses = {delay: fmean(min(e["dev_loss"] for e in curve) for curve in each) for delay, each in curves.items()}
        delay, logits = min(losses, key=losses.__getitem__), []
        for seed in seeds:
            saved = load((folder / MODELS / f"{Run(dimension, delay, seed).name}.safetensors").read_bytes())
            owners = {"input": "input", head: model_name(dimension, head, seed)}
            for (owner, key), weight in ((name.split(".", 1), weight) for name, weight in saved.items()):
                weights |= {f"{owners[owner]}.{key}": weight} if owner in owners else {}
            logits += [saved[f"{head}.logits"]] if f"{head}.logits" in saved else []
        shares = [np.exp(each) / np.exp(each).sum() for each in logits]
        mixture = np.mean(shares, axis=0).tolist() if shares else None
        cells.append(Cell(dimension=dimension, head=head, delay=delay, dev_loss=losses[delay], layer_weights=mixture))
    with new_file(folder / WEIGHTS) as scratch:
        scratch.write_bytes(save(weights))
    return cells
