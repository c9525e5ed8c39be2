"""A trained row on stored features, which is the decoding job, and on new recordings."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load

from lebench.data.audio import from_int16
from lebench.data.datadir import TRACE_PREFIX
from lebench.data.matrices import load_matrix
from lebench.data.sources import SAMPLE_RATE
from lebench.data.textfile import read_own
from lebench.data.traces import Trace, read_table, write_csv
from lebench.experiments.description import read_description
from lebench.frontend.devices import torch_device
from lebench.frontend.extraction import load_extractor
from lebench.frontend.spec import Frames, Frontend
from lebench.systems.emotion.config import WEIGHTS, Cell, TrainedRow, model_name
from lebench.systems.emotion.heads import Head, Input


class Row:
    def __init__(self, folder: Path) -> None:
        self.facts = read_description(folder, TrainedRow)
        weights = load((folder / WEIGHTS).read_bytes())
        frames, width = Frames(*self.facts["frames"]), self.facts["input_size"]
        self.source = Input(frames, width, is_spectral=not self.facts["frontend"]["checkpoint"])
        self.heads = {
            model_name(cell["dimension"], cell["head"], seed): Head(cell["head"], width, frames.layers)
            for cell in self.facts["cells"]
            for seed in self.facts["seeds"]
        }
        for name, module in (("input", self.source), *self.heads.items()):
            own = {key.removeprefix(f"{name}."): w for key, w in weights.items() if key.startswith(f"{name}.")}
            module.load_state_dict(own)

    def usual_times(self, seconds: float) -> np.ndarray:
        """At the rate of the training set's ratings."""
        first, period = self.facts["ratings"]["first"], self.facts["ratings"]["period"]
        return (first + period * np.arange(1 + max(0, int((seconds - first) / period + 1e-6)))).round(6)

    def predict(self, features: Any, cell: Cell, times: np.ndarray) -> dict[str, Trace]:
        """By each seed's model."""
        names = (model_name(cell["dimension"], cell["head"], seed) for seed in self.facts["seeds"])
        traces = {name: self.heads[name].predict(features, self.source, cell["delay"], times) for name in names}
        return {name: Trace(times, trace.values.round(6)) for name, trace in traces.items()}


def decode(sets: list[dict[str, str]], folder: str) -> None:
    """A CSV file for each model: at the times of the set's ratings, if it has any."""
    row = Row(Path(folder))
    for paths in sets:
        durations, predictions = read_own(Path(paths["durations"])), dict[str, list]()
        tables = {
            cell["dimension"]: Path(paths["data"], TRACE_PREFIX + cell["dimension"]) for cell in row.facts["cells"]
        }
        ratings = {dimension: read_table(table) for dimension, table in tables.items() if table.exists()}
        for key, position in read_own(Path(paths["features"])).items():
            features = row.source(load_matrix(position))
            for cell in row.facts["cells"]:
                gold = ratings.get(cell["dimension"])
                times = gold[key].times if gold else row.usual_times(float(durations[key]))
                for name, trace in row.predict(features, cell, times).items():
                    predictions.setdefault(name, []).append((key, [trace]))
        for name, recordings in predictions.items():
            with Path(paths["output"], f"{name}.csv").open("w", encoding="utf-8", newline="") as stream:
                write_csv(stream, ["value"], recordings)


def print_ratings(folder: Path, frontend: Frontend, gpu: bool, recordings: Iterable[tuple[str, np.ndarray]]) -> None:
    """As CSV. For each dimension, it is the mean of the seeds of the head that did best on dev."""
    row = Row(folder)
    extract = load_extractor(frontend, torch_device(gpu))
    best = [
        min((cell for cell in row.facts["cells"] if cell["dimension"] == dimension), key=lambda cell: cell["dev_loss"])
        for dimension in row.facts["dimensions"]
    ]

    def rate(samples: np.ndarray) -> list[Trace]:
        features = row.source(extract([from_int16(samples)])[0])
        times = row.usual_times(len(samples) / SAMPLE_RATE)
        by_seed = ([trace.values for trace in row.predict(features, cell, times).values()] for cell in best)
        return [Trace(times, np.mean(values, axis=0).round(6)) for values in by_seed]

    write_csv(sys.stdout, row.facts["dimensions"], ((name, rate(samples)) for name, samples in recordings))
