"""The steps that a `run.sh` calls by name, and what `begin` checks before them."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lebench.errors import UserError
from lebench.experiments.decodings import make_room_for
from lebench.experiments.experiment import Experiment
from lebench.frontend.registry import is_at_hand
from lebench.jobs.atomic import locked
from lebench.jobs.steps import carry_out, require
from lebench.stages import data
from lebench.stages.data_script import SCORE_SCRIPT, call_script
from lebench.stages.replay import check_replay, write_replay
from lebench.stages.scoring import score_experiment, scoring_step

log = logging.getLogger(__name__)


def begin(experiment: Experiment) -> Path | None:
    """Refuse what cannot run, and see that the stages to be skipped are up to date.

    Returns the experiment's folder, unless an encoder that this run does not need would have to be fetched to name it.
    """
    options = experiment.options
    first, last = options.stages.stage, options.stages.stop_stage
    check_replay(options)
    if first <= 4 and (last >= 4 or experiment.overrides.lines):
        experiment.check_config()
    if first <= 3 <= last and experiment.adaptation:
        experiment.adaptation.check_config()
    if first <= 1:
        data.check_corpus(options)
    else:
        data.require_data(options)
    if first > 2:
        require(experiment.targets())
    if last < 3 and options.encoder.ssl != "none" and not is_at_hand(options.encoder.ssl):
        return None
    log.info("The experiment is %s", experiment.folder)
    if first > 3 and experiment.adaptation:
        require(experiment.adaptation.plan())
    if first in (4, 5):
        require(experiment.features_plan())
    if first > 4:
        experiment.training_step().require()
    for step in experiment.decoding_steps() if first > 5 else ():
        step.require()
    if first > 6:
        scoring_step(experiment).require()
    return experiment.folder


def _targets(experiment: Experiment) -> None:
    for name in experiment.target_steps:
        carry_out(experiment.target_plan(name))


def _adapt(experiment: Experiment) -> None:
    if experiment.adaptation:
        carry_out(experiment.adaptation.plan())


def _features(experiment: Experiment) -> None:
    if experiment.adaptation:
        require(experiment.adaptation.plan())
    if experiment.layer_choice:
        carry_out(experiment.layer_choice.plan())
    experiment.claim_features()
    carry_out(experiment.features_plan())


def _require_inputs(experiment: Experiment) -> None:
    """A recipe of one's own may leave a step out, or change the data between two."""
    data.require_audio(experiment.options)
    require(experiment.targets())
    require(experiment.front_end_plan())
    experiment.claim_features()


def _train(experiment: Experiment) -> None:
    _require_inputs(experiment)
    if experiment.run_training():
        write_replay(experiment)


def _decode(experiment: Experiment) -> None:
    with locked(experiment.folder):
        experiment.training_step().require()
        experiment.claim_features()
        make_room_for(experiment.decoding_steps(), experiment.evaluation[0].name, experiment.search)
        experiment.decode()


def _score(experiment: Experiment) -> None:
    options = experiment.options
    score_experiment(experiment)
    experiment.tidy()
    if scored_file := options.programs.scored_file:
        with open(scored_file, "a") as stream:
            print(json.dumps(str(experiment.folder)), file=stream)
    has_script = (options.recipe_dir / SCORE_SCRIPT).is_file()
    if has_script and (status := call_script(options, SCORE_SCRIPT, [str(experiment.folder)], **options.own)):
        raise UserError(f"{SCORE_SCRIPT} failed with status {status}")


class NamedStep(NamedTuple):
    stage: int
    meaning: str
    run: Callable[[Experiment], None]


STEPS = {
    "find_corpus": NamedStep(0, "find the sets, or download them", lambda each: data.find_corpus(each.options)),
    "import": NamedStep(1, "data directories, without a local/data.sh", lambda each: data.import_sets(each.options)),
    "audio": NamedStep(1, "check them, and store their audio at 16 kHz", lambda each: data.prepare_audio(each.options)),
    "targets": NamedStep(2, "all the steps of this stage that the run's system has", _targets),
    "adapt": NamedStep(3, "adapt the encoder, with --adapt", _adapt),
    "features": NamedStep(3, "extract and store the features", _features),
    "train": NamedStep(4, "train, or go on from the last checkpoint", _train),
    "decode": NamedStep(5, "decode --test-sets", _decode),
    "score": NamedStep(6, f"score them; then run {SCORE_SCRIPT}, if there is one", _score),
}


def run_step(experiment: Experiment, name: str) -> None:
    if name in STEPS:
        STEPS[name].run(experiment)
    elif name in experiment.target_steps:
        carry_out(experiment.target_plan(name))
    else:
        steps = ", ".join([*STEPS, *experiment.target_steps])
        raise UserError(f"the {experiment.name} system has no step {name}; its steps are {steps}")
