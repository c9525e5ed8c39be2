"""Stage 6: scores, their details, `result.json` and `RESULTS.md`."""

import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lebench.corpora.importer import origin
from lebench.data.nist import COVERED_REGIONS, read_uem
from lebench.data.overlap import OVERLAP_TABLE
from lebench.data.textfile import read_own
from lebench.experiments.decodings import keep_earlier_scores
from lebench.experiments.description import Description, read_description
from lebench.experiments.experiment import Experiment
from lebench.experiments.sets import Set
from lebench.frontend.spec import PRECOMPUTED
from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked
from lebench.jobs.ownership import discard, listed_in, not_ours, noting
from lebench.jobs.steps import Step
from lebench.results import record
from lebench.results.comparability import why_not_comparable
from lebench.results.figures import measured
from lebench.results.formats import terminal
from lebench.results.layouts import against_published
from lebench.results.record import RESULTS_PAGE, CorpusFacts, EncoderFacts, Result, SetFacts
from lebench.results.storing import standing_alone, write_result
from lebench.results.tables import caveats, experiments_tables
from lebench.stages.corpus_notes import is_synthetic, missing_notes, pretraining_notes
from lebench.stages.provenance import departures_from_the_paper, identify, validation_digest
from lebench.stages.replay import get_input_files, write_replay


def _notes(experiment: Experiment) -> list[str]:
    return [*pretraining_notes(experiment), *experiment.notes()]


def scoring_step(experiment: Experiment) -> Step:
    options = experiment.options
    inputs = {"normaliser": experiment.normaliser.id, "sets": " ".join(options.data.evaluation_sets)}
    inputs |= {"valid": validation_digest(experiment), "aligner": options.recipe.aligner}
    inputs["recipe"] = options.recipe_dir.resolve().name  # it names the corpus
    inputs["not_comparable"] = fingerprint.of_value([options.data.valid_set, departures_from_the_paper(experiment)])
    inputs |= {step.folder.name: fingerprint.of_file(step.record_path) for step in experiment.decoding_steps()}
    for each in experiment.held_sets:
        for table in (*experiment.reference_tables(), "utt2spk", "segments", OVERLAP_TABLE):
            inputs[f"{each.name}/{table}"] = fingerprint.of_file(each.data / table)
    # These are inputs only where they apply, so that other runs are not scored again.
    if notes := _notes(experiment):
        inputs["notes"] = fingerprint.of_value(notes)
    if is_synthetic(experiment):
        inputs["synthetic"] = "true"
    if options.model.task == "classify" or (options.model.task == "asr" and not experiment.normaliser.lang.is_french):
        inputs["version"] = "2"  # of the interval of accuracy, and of the raw WER in other languages
    return Step(f"Scoring {experiment.folder}", 6, experiment.folder, inputs, ".scored.json")


def _set_facts(of: Set) -> SetFacts:
    durations = read_own(of.audio / "utt2dur")
    unusable = len(read_own(of.audio / "unusable"))
    facts = SetFacts(
        utterances=len(durations) + unusable,
        unusable=unusable,
        hours=sum(map(float, durations.values())) / 3600,
        source=origin(of.data).get("source", str(of.data.resolve())),
    )
    if (regions := of.data / COVERED_REGIONS).exists() and origin(of.data):
        facts["covered_hours"] = sum(region.end - region.start for region in read_uem(regions)) / 3600
    return facts


def _corpus(experiment: Experiment) -> CorpusFacts:
    return CorpusFacts(
        name=experiment.options.recipe_dir.resolve().name,
        release=origin(experiment.sets[0].data).get("release"),
        sets={each.name: _set_facts(each) for each in experiment.sets},
    )


def _seconds(experiment: Experiment) -> dict[str, float]:
    """By stage. A step that several runs share counts in each."""
    steps = [each.audio_step() for each in experiment.sets]
    steps += [step for plan in (experiment.targets(), experiment.front_end_plan()) for step, _ in plan]
    seconds = dict.fromkeys("12345", 0.0)
    for step in [*steps, experiment.training_step(), *experiment.decoding_steps()]:
        seconds[str(step.stage)] += step.record()["seconds"] if step.record_path.exists() else 0
    seconds["1"] += sum(origin(each.data).get("seconds", 0) for each in experiment.sets)
    return seconds


def _encoder(experiment: Experiment) -> EncoderFacts | None:
    if checkpoint := experiment.unadapted.checkpoint:
        return EncoderFacts(name=checkpoint.name, revision=checkpoint.revision)
    is_precomputed = experiment.frontend.kind == PRECOMPUTED
    return EncoderFacts(name=PRECOMPUTED, revision=experiment.frontend.digest) if is_precomputed else None


def _result(experiment: Experiment, scores: dict[str, Any], seconds: float) -> Result:
    options = experiment.options
    checkpoint = experiment.unadapted.checkpoint
    description = read_description(experiment.folder, Description)
    named = {"recipe_dir": options.recipe_dir, "corpus_format": options.recipe.reader} | options.by_name()
    named |= {name: path.absolute() for name, path in get_input_files(options).items()}
    result = Result(
        format=record.RESULT_FORMAT,
        name=experiment.folder.name,
        task=options.model.task,
        system=experiment.system,
        corpus=_corpus(experiment),
        encoder=_encoder(experiment),
        encoder_depth=checkpoint.depth() if checkpoint else None,
        adapted=asdict(experiment.frontend)["checkpoint"] if experiment.adaptation else None,
        options={name: str(value) if isinstance(value, Path) else value for name, value in named.items()},
        config=asdict(experiment.config),
        epochs=experiment.epochs,
        training_utterances=description["utterances"],
        seed=options.model.seed,
        precision=description.get("precision", "fp32"),
        normaliser=experiment.normaliser.id,
        trained_with=experiment.earlier_editions(),
        not_comparable=departures_from_the_paper(experiment),
        scores=scores,
        unscored=experiment.unscored(),
        curves=experiment.curves(),
        layer_weights=experiment.layer_weights(),
        seconds=_seconds(experiment) | {"6": seconds},
        versions=record.versions(),
    )
    if experiment.layer_choice:
        result["best_layer"] = experiment.frontend.layer
    if experiment.store:
        result["features"] = experiment.store.folder.name
    if notes := [*_notes(experiment), *missing_notes(experiment, scores)]:
        result["notes"] = notes
    if is_synthetic(experiment):
        result["corpus"]["is_synthetic"] = True
    result["not_comparable"] = why_not_comparable(result)
    return result


def _print(stored: Result, sets: list[str]) -> None:
    """The other sets may have changed since they were scored, so their scores are not repeated."""
    folder = stored["folder"]
    result = stored.copy()
    result["scores"] = {label: score for label, score in stored["scores"].items() if score["set"] in sets}
    for table in filter(None, [*experiments_tables([result]), against_published(measured([result]))]):
        print(terminal(table), end="\n\n")
    for name in result.get("unscored", ()):
        print(f"{name} has no labels, so it is not scored. Its predictions are in {folder / f'decode_{name}'}")
    for line in caveats(result):
        print(line)
    if others := [label for label in stored["scores"] if label not in result["scores"]]:
        print(f"Kept from earlier runs: {', '.join(others)}.")
    print(f"Details: {folder / RESULTS_PAGE}")
    sys.stdout.flush()


def _score(experiment: Experiment) -> tuple[Result, list[Path]]:
    started = time.monotonic()
    with ExitStack() as folders:
        for step in experiment.decoding_steps():
            # Details are written again, so those that the user has edited are kept first.
            details = set(listed_in(step.folder)) - {step.folder / name for name in step.record()["outputs"]}
            discard(not_ours(details), step.folder)
            folders.enter_context(noting(step.folder))
        scores, outputs = experiment.score()
    identify(experiment, scores)
    result = standing_alone(_result(experiment, scores, time.monotonic() - started))
    keep_earlier_scores(result, experiment.folder)
    return result, outputs


def score_experiment(experiment: Experiment) -> None:
    folder = experiment.folder
    with locked(folder):
        for step in (experiment.training_step(), *experiment.decoding_steps()):
            step.require()
        if (step := scoring_step(experiment)).is_due():
            result, details = _score(experiment)
            write_replay(experiment)
            step.finish([*write_result(folder, result), *details], result["seconds"]["6"])
        stored = record.read_result(folder)
    _print(stored, experiment.options.data.evaluation_sets)
