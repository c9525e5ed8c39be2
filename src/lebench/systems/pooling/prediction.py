"""Trained models on a set, which is the decoding job, and on new recordings."""

import csv
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lebench.data.audio import from_int16
from lebench.data.datadir import TRIALS
from lebench.data.delimited import as_text_cell
from lebench.data.textfile import read_own, write_keyed
from lebench.errors import UserError
from lebench.experiments.description import read_description
from lebench.frontend.devices import torch_device
from lebench.frontend.extraction import load_extractor
from lebench.frontend.spec import Frontend
from lebench.jobs.atomic import write_text
from lebench.metrics.classes import PREDICTIONS
from lebench.metrics.eer import SCORES
from lebench.scoring.label_files import PREDICT_COLUMNS
from lebench.scoring.trials import read_trials
from lebench.systems.pooling import config as configs
from lebench.systems.pooling.inputs import Batch, open_inputs
from lebench.systems.pooling.model import Head, Model, tuned_encoder
from lebench.systems.pooling.objectives import cosines, trial_rows, unit_vectors
from lebench.systems.pooling.tuned_encoder import read_weights


class Trained:
    """One model of an experiment or of an export."""

    def __init__(self, folder: Path, number: int, frontend: Frontend, device: torch.device) -> None:
        description = read_description(folder, configs.TrainedPooling)
        self.config = configs.from_json(description["config"])
        self.choice = choice = description["models"][number - 1]
        head = Head(self.config, choice["input_size"], choice["layers"], choice["outputs"])
        self.model = Model(head, tuned_encoder(folder, frontend) if description["finetune"] else None)
        self.model.load_state_dict(read_weights(folder, number))
        self.model.to(device)

    @torch.no_grad()
    def probabilities(self, batches: Iterable[Batch]) -> np.ndarray:
        return self.model.head.output(self.model.embed(batches)).softmax(1).cpu().numpy()

    def vectors(self, batches: Iterable[Batch]) -> np.ndarray:
        return unit_vectors(self.model.embed(batches))


def _classify(trained: Trained, keys: list[str], batches: Iterable[Batch]) -> dict[str, str]:
    winners = trained.probabilities(batches).argmax(1)
    return {key: trained.choice["classes"][winner] for key, winner in zip(keys, winners, strict=True)}


def _score_trials(trained: Trained, keys: list[str], batches: Iterable[Batch], references: Path) -> Iterator[str]:
    trials = read_trials(references / TRIALS)
    scores = cosines(trained.vectors(batches), trial_rows(trials, keys))
    for trial, score in zip(trials, scores, strict=True):
        if not np.isnan(score):
            yield f"{trial.enrolment} {trial.test} {score:.8f}\n"


def decode(sets: list[dict[str, Any]], folder: str, task: str, frontend: dict[str, Any], gpu: bool) -> None:
    """A set has a list of inputs for each model. In cross-validation that is the fold which it has not heard."""
    device, front_end = torch_device(gpu), Frontend.from_json(frontend)
    for paths in sets:
        output = Path(paths["output"])
        predictions: dict[str, str] = {}
        scores: list[str] = []
        for number, listing in enumerate(paths["lists"], 1):
            if not (positions := read_own(Path(listing))):
                continue
            trained, keys = Trained(Path(folder), number, front_end, device), list(positions)
            batches = open_inputs(positions, trained.config, front_end, output).parts(keys)
            if task == "classify":
                predictions |= _classify(trained, keys, batches)
            else:
                scores += _score_trials(trained, keys, batches, Path(paths["references"]))
        if task == "classify":
            write_keyed(output / PREDICTIONS, predictions)
        else:
            write_text(output / SCORES, "".join(scores))


def _label_rows(models: list[Trained], inputs: Iterable[tuple[str, np.ndarray]]) -> Iterator[list[str]]:
    """The models of the folds vote with their probabilities."""
    yield list(PREDICT_COLUMNS)
    for name, utterance in inputs:
        mean: dict[str, float] = {}
        for model in models:
            for label, probability in zip(model.choice["classes"], model.probabilities([[utterance]])[0], strict=True):
                mean[label] = mean.get(label, 0.0) + probability / len(models)
        winner = max(mean, key=mean.__getitem__)
        yield [as_text_cell(name), as_text_cell(winner), f"{mean[winner]:.4f}"]


def _trial_rows(model: Trained, inputs: Iterable[tuple[str, np.ndarray]]) -> Iterator[list[str]]:
    """The first recording against each of the others."""
    vectors = [(as_text_cell(name), model.vectors([[utterance]])[0]) for name, utterance in inputs]
    if len(vectors) < 2:
        raise UserError("speaker verification compares the first recording with the others: give at least two")
    (first, enrolment), *others = vectors
    yield ["enrolment", "recording", "score", "same_speaker"]
    for name, vector in others:
        score = float(enrolment @ vector)
        yield [first, name, f"{score:.4f}", "yes" if score >= (model.choice["threshold"] or 0) else "no"]


def print_answers(folder: Path, frontend: Frontend, gpu: bool, recordings: Iterable[tuple[str, np.ndarray]]) -> None:
    """As CSV."""
    description, device = read_description(folder, configs.TrainedPooling), torch_device(gpu)
    models = [Trained(folder, number + 1, frontend, device) for number in range(len(description["models"]))]
    inputs: Iterable[tuple[str, np.ndarray]] = ((name, from_int16(samples)) for name, samples in recordings)
    if not description["finetune"]:
        extractor = load_extractor(frontend, device)
        inputs = ((name, next(extractor.blocks(samples))) for name, samples in inputs)
    rows = _label_rows(models, inputs) if description["task"] == "classify" else _trial_rows(models[0], inputs)
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
