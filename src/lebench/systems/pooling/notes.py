"""What a reader of a pooling model's scores should know about its speakers and classes."""

from collections.abc import Iterator

from lebench.experiments.held_out import read_known_speakers, read_unnamed_utterances
from lebench.experiments.sets import Set
from lebench.experiments.training import Training
from lebench.systems.pooling.config import Choice
from lebench.systems.pooling.references import References


def _count_shared_speakers(first: Set, second: Set) -> int:
    return len(set(read_known_speakers(first).values()) & set(read_known_speakers(second).values()))


def on_speakers(of: Set, references: References, training: Training) -> Iterator[str]:
    train, valid, is_held_out = training.train, training.valid, references.task.holds_out_speakers
    if not read_known_speakers(of):
        yield f"{of.name} names no speakers, so training may have heard its voices."
    if count := len(read_unnamed_utterances(of)):
        yield f"{of.name} names no speaker for {count} of its utterances, so training may have heard their voices."
    for adaptation_set in Set.all_named(training.options, training.options.adaptation_sets[:1]):
        if not is_held_out and (count := _count_shared_speakers(of, adaptation_set)):
            yield f"The encoder was adapted on {count} of the speakers of {of.name}."
    if references.folds:
        return
    if count := _count_shared_speakers(of, train):
        effect = "left them out" if is_held_out else "has heard their voices"
        yield f"{of.name} shares {count} of its speakers with {train.name}: the model's training {effect}."
    if is_held_out and of != valid and (count := _count_shared_speakers(of, valid)):
        yield f"{of.name} shares {count} of its speakers with {valid.name}, which chose the settings."


def on_classes(of: Set, references: References, choices: list[Choice]) -> Iterator[str]:
    """About the utterances whose class is unknown to the classifier that scores them."""
    labels = references.labels(of)
    unknown_count = 0
    for number, choice in enumerate(choices, 1):
        if classes := set(choice["classes"]):
            scored = references.in_fold(of, number) if references.folds else labels
            unknown_count += sum(labels[key] not in classes for key in scored)
    if unknown_count:  # no label is quoted, since notes are published in exports and reports
        yield f"Training lacked the class of {unknown_count} of the utterances of {of.name}: they are errors."
