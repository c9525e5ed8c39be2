"""Cross-validation. No speaker and no recording is in two folds, and no fold depends on the run's seed."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from lebench.jobs import fingerprint
from lebench.scoring.groups import label_components

_VALIDATION_PARTS = 5  # one of them validates, and the others train


def group_utterances(utt2spk: Mapping[str, str], recordings: Mapping[str, str]) -> dict[str, str]:
    """Map each utterance to a group of speakers who are connected by recordings, named by its first speaker.

    `recordings` maps each utterance to an utterance of the same recording.
    """
    groups = label_components((utt2spk[key], utt2spk[other_key]) for key, other_key in recordings.items())
    return {key: groups[speaker] for key, speaker in utt2spk.items()}


def assign_folds(labels: Mapping[str, str], groups: Mapping[str, str], fold_count: int) -> dict[str, int]:
    """Return each utterance's fold, from 1. Largest first, a group joins the fold with the fewest of its classes."""
    class_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for key in sorted(labels):
        class_counts[groups[key]][labels[key]] += 1
    totals = Counter(labels.values())
    folds: list[Counter[str]] = [Counter() for _ in range(fold_count)]
    fold_numbers = {}
    # Among groups of one size the order is arbitrary, since that of their names may follow a site or a date.
    for group in sorted(class_counts, key=lambda name: (-class_counts[name].total(), fingerprint.of_value(name))):
        counts = class_counts[group]
        costs = [
            (sum(fold[label] * size / totals[label] ** 2 for label, size in counts.items()), fold.total())
            for fold in folds
        ]
        index = costs.index(min(costs))
        folds[index] += counts
        fold_numbers[group] = index + 1
    return {key: fold_numbers[groups[key]] for key in labels}


def select_validation_part(labels: Mapping[str, str], groups: Mapping[str, str]) -> set[str]:
    """Return whole groups, with about a fifth of the utterances."""
    parts = assign_folds(labels, groups, _VALIDATION_PARTS)
    # The last part has the smallest groups, so the largest stay for training.
    last = max(parts.values())
    return {key for key, part in parts.items() if part == last}
