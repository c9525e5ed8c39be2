"""What shaped a score: its identity, whether its set was tuned on, and how its run departs from the paper's."""

from pathlib import Path
from typing import Any

from lebench.corpora.importer import origin
from lebench.corpora.lm_text import text_files
from lebench.data.textfile import read_own
from lebench.experiments.decodings import folder_name
from lebench.experiments.experiment import Experiment
from lebench.experiments.held_out import shared_utterances
from lebench.experiments.options import Text
from lebench.experiments.sets import Set
from lebench.jobs import fingerprint
from lebench.jobs.ownership import listed_in, not_ours
from lebench.stages import data_script
from lebench.tasks.recognition import TRAINING_LM

# Of a decoding's inputs. The model's weights differ with the seed, and the others hold paths.
_NOT_IDENTIFYING = ("model", "wav.scp", "other_sets")
_LEAST_SHARE_TO_HAVE_CHOSEN = 0.05  # a few clips are in two sets of most corpora


def _digest_references(experiment: Experiment, of: Set) -> dict[str, str]:
    return {table: fingerprint.of_file(of.data / table) for table in experiment.reference_tables()}


def validation_digest(experiment: Experiment) -> str:
    if not experiment.valid.name:
        return ""
    return fingerprint.of_value([experiment.valid.audio_digest(), _digest_references(experiment, experiment.valid)])


def _digest_named_inputs(experiment: Experiment) -> dict[str, dict[str, str]]:
    """Return the digests by which a report tells apart two inputs that have one name."""
    options = experiment.options.by_name()
    sets = {"train_set": experiment.train, "valid_set": experiment.valid}
    digests = {
        role: {"audio": data_set.audio_digest(), **_digest_references(experiment, data_set)}
        for role, data_set in sets.items()
        if data_set.name
    }
    if experiment.adaptation:
        digests["adaptation"] = {"inputs": fingerprint.of_value(experiment.adaptation.shaping_inputs())}
    if options.get("lexicon"):
        digests["lexicon"] = {"file": fingerprint.of_file(Path(options["lexicon"]))}
    if source := options.get("lm_text") or options.get("lm_arpa"):
        digests["LM"] = {"files": fingerprint.of_value([*map(fingerprint.of_file, text_files(Path(source)))])}
    return digests


def _has_chosen_settings(experiment: Experiment, of: Set) -> bool:
    """Under its own name or another."""
    options = experiment.options
    choosers = Set.all_named(options, {options.data.valid_set, *options.adaptation_sets[1:]} - {""})
    if not choosers:
        return False
    count = len(read_own(of.audio / "utt2digest"))
    return of in choosers or len(shared_utterances(of, choosers)) > _LEAST_SHARE_TO_HAVE_CHOSEN * count


def identify(experiment: Experiment, scores: dict[str, Any]) -> None:
    """Add to each score what shaped it."""
    model = [experiment.shaping_inputs(), experiment.departures(), validation_digest(experiment)]
    decodings = {step.folder.name: step.inputs for step in experiment.decoding_steps()}
    of_sets = {
        each.name: {"audio": each.audio_digest(), "chose_settings": _has_chosen_settings(experiment, each)}
        for each in experiment.evaluation
    }
    inputs = _digest_named_inputs(experiment)
    for label, score in scores.items():
        has_given_lm = score.get("language_model", {}).get("name", TRAINING_LM) != TRAINING_LM
        score["inputs"] = {role: digests for role, digests in inputs.items() if role != "LM" or has_given_lm}
        decoding = {
            key: value for key, value in decodings[folder_name(label, score)].items() if key not in _NOT_IDENTIFYING
        }
        score["identity"] = fingerprint.of_value(
            [model, decoding, *map(score.get, ("references", "normaliser", "aligner"))]
        )
        score |= of_sets[score["set"]] | ({"search": experiment.search} if experiment.search else {})


def departures_from_the_paper(experiment: Experiment) -> list[str]:
    if not experiment.is_trained:
        return ["the system is not one of the paper's"]
    options, reasons = experiment.options, experiment.departures()
    if options.model.preset != "paper":
        reasons.append(f"the preset is {options.model.preset}")
    elif any(each.config != each.shipped_preset for each in filter(None, (experiment, experiment.adaptation))):
        reasons.append("the config is a variant of the preset")
    if options.recipe.published and not options.of(Text).language.is_french:
        reasons.append("the language is not French")
    if origin(experiment.train.data).get("is_home_made"):
        reasons.append("the split is home-made")
    if options.recipe.published and data_script.last_call(options):
        reasons.append("the sets were made by a local/data.sh of one's own")
    for each in experiment.sets if options.recipe.published else ():
        reasons += [f"{each.name}/{path.name} was edited by hand" for path in sorted(not_ours(listed_in(each.data)))]
    return reasons
