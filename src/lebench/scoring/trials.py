"""The trials of speaker verification, and their scores. A trial asks whether two utterances have one speaker."""

import bisect
import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lebench.data.textfile import read_lines
from lebench.errors import UserError
from lebench.scoring.groups import label_components

_KALDI_ANSWERS = {"target": True, "nontarget": False}
_VOXCELEB_ANSWERS = {"1": True, "0": False}
_TARGETS_IN_ALL = 20_000  # they are shared equally among the speakers, so that a talkative one does not decide
_LEAST_TARGETS_A_SPEAKER = 10
_MOST_NONTARGETS = 100_000

type Pair = tuple[str, str]


class Trial(NamedTuple):
    enrolment: str
    test: str
    is_target: bool

    @property
    def pair(self) -> Pair:
        return self.enrolment, self.test


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each line's place, for messages, and its fields."""
    for number, line in enumerate(read_lines(path), 1):
        if fields := line.split():
            yield f"{path}:{number}", fields


def require_a_repeated_speaker(utt2spk: Mapping[str, str], where: object) -> None:
    if len(set(utt2spk.values())) == len(utt2spk):
        raise UserError(f"no speaker of {where} has two utterances: give the corpus a column named speaker")


def require_both_kinds(trials: Sequence[Trial], where: object) -> None:
    for kind, is_target in _KALDI_ANSWERS.items():
        if not any(trial.is_target == is_target for trial in trials):
            raise UserError(f"{where}: there is no {kind} trial, and an equal error rate needs both kinds")


def read_trials(path: Path, identify: Callable[[str], str] = str) -> list[Trial]:
    """In Kaldi's order or in VoxCeleb's, as the first line is. `identify` gives the utterance that a name means."""
    trials: list[Trial] = []
    answers: dict[Pair, bool] = {}
    is_kaldis = None
    for where, fields in _rows(path):
        if is_kaldis is None:
            is_kaldis = fields[-1].lower() in _KALDI_ANSWERS
        *names, answer = fields if is_kaldis else (*fields[1:], fields[0])
        is_target = (_KALDI_ANSWERS if is_kaldis else _VOXCELEB_ANSWERS).get(answer.lower())
        if len(names) != 2 or is_target is None:
            raise UserError(f"{where}: expected `ID ID target|nontarget` on every line, or `1|0 ID ID` on every line")
        try:
            trial = Trial(identify(names[0]), identify(names[1]), is_target)
        except UserError as error:
            raise UserError(f"{where}: {error}") from None
        if answers.setdefault(trial.pair, is_target) != is_target:
            raise UserError(f"{where}: an earlier line gives this trial the opposite answer")
        trials.append(trial)
    require_both_kinds(trials, path)
    return trials


def as_kaldi_text(trials: Iterable[Trial]) -> str:
    return "".join(f"{each.enrolment} {each.test} {'target' if each.is_target else 'nontarget'}\n" for each in trials)


def read_scores(path: Path, trials: Sequence[Trial]) -> dict[Pair, float]:
    """The score comes after the two ids, or before them."""
    pairs = {trial.pair for trial in trials}
    scores: dict[Pair, float] = {}
    is_last = None
    for where, fields in _rows(path):
        if len(fields) != 3:
            raise UserError(f"{where}: expected two ids and a score, with spaces between them")
        if is_last is None:
            is_last = (fields[0], fields[1]) in pairs or (fields[1], fields[2]) not in pairs
        enrolment, test, number = fields if is_last else (*fields[1:], fields[0])
        if (enrolment, test) not in pairs:
            raise UserError(f"{where}: {enrolment} {test} is not one of the trials")
        try:
            score = float(number)
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise UserError(f"{where}: expected a score such as 0.25, not {number}")
        if scores.setdefault((enrolment, test), score) != score:
            raise UserError(f"{where}: an earlier line gives this trial another score")
    return scores


def _drawn_pairs(partners: Mapping[int, range], most: int, generator: random.Random) -> Iterator[tuple[int, int]]:
    """Distinct pairs of a number and one of its partners. Not all are listed, since there may be billions."""
    firsts = list(partners)
    starts = [0, *itertools.accumulate(map(len, partners.values()))]
    for index in sorted(generator.sample(range(starts[-1]), min(most, starts[-1]))):
        place = bisect.bisect_right(starts, index) - 1
        yield firsts[place], partners[firsts[place]][index - starts[place]]


def make_trials(utt2spk: Mapping[str, str], recordings: Mapping[str, str]) -> list[Trial]:
    """Return every pair of a small set, or a sample of a large one's. The seed is fixed, so all systems get the same.

    No pair is within one of the `recordings`, whose channel and noise would identify the speaker.
    """
    generator = random.Random(0)
    keys = sorted(utt2spk, key=lambda key: (utt2spk[key], recordings[key], key))
    sizes = Counter(utt2spk[key] for key in keys)
    recording_ends = {(utt2spk[key], recordings[key]): end for end, key in enumerate(keys, 1)}
    other_recording_starts = [recording_ends[utt2spk[key], recordings[key]] for key in keys]
    max_targets = max(_LEAST_TARGETS_A_SPEAKER, _TARGETS_IN_ALL // len(sizes))
    pairs: list[tuple[int, int]] = []
    of_later_speakers: dict[int, range] = {}
    for start, end in itertools.pairwise([0, *itertools.accumulate(sizes.values())]):
        partners = {first: range(other_recording_starts[first], end) for first in range(start, end)}
        pairs += _drawn_pairs(partners, max_targets, generator)
        of_later_speakers |= dict.fromkeys(range(start, end), range(end, len(keys)))
    pairs += _drawn_pairs(of_later_speakers, _MOST_NONTARGETS, generator)
    trials = (Trial(keys[a], keys[b], utt2spk[keys[a]] == utt2spk[keys[b]]) for a, b in pairs)
    return sorted(trial for trial in trials if recordings[trial.enrolment] != recordings[trial.test])


def speakers_in(trials: Sequence[Trial], utt2spk: Mapping[str, str]) -> dict[str, int]:
    """A number for each id. Two ids have the same if utt2spk says so, or if a chain of target trials links them."""
    ids = sorted({key for trial in trials for key in trial.pair})
    first_ids: dict[str, str] = {}
    edges = [(key, first_ids.setdefault(utt2spk[key], key) if key in utt2spk else key) for key in ids]
    roots = label_components([*edges, *(trial.pair for trial in trials if trial.is_target)])
    numbers: dict[str, int] = {}
    return {key: numbers.setdefault(roots[key], len(numbers)) for key in ids}
