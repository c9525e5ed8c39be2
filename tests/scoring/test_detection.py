"""Trials, the equal error rate and the detection cost, against scikit-learn and Kaldi."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import ndtr
from sklearn.metrics import roc_curve
from support import run, write_files

import lebench
from lebench.errors import UserError
from lebench.metrics.eer import read_detection
from lebench.scoring.detection import Curve, Detection, eer_of_totals
from lebench.scoring.groups import Groups
from lebench.scoring.paired import paired_test
from lebench.scoring.trials import Trial, make_trials, read_trials, speakers_in


def make_separate_trials(utt2spk):
    """Return the trials of utterances that each have their own recording."""
    return make_trials(utt2spk, {key: key for key in utt2spk})


def random_scores(seed):
    generator = np.random.default_rng(seed)
    is_target = np.repeat([True, False], generator.integers(2, 400, 2))
    return generator.normal(generator.uniform(0, 4) * is_target, 1 + is_target * generator.random()), is_target


def kaldis_eer(scores, is_target):
    lines = (
        f"{score:.9f} {'target' if each else 'nontarget'}\n" for score, each in zip(scores, is_target, strict=True)
    )
    return float(run("compute-eer", "-", stdin="".join(lines)))


@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize("seed", range(15))
def test_eer_and_cost_are_those_of_scikit_learns_curve(seed, digits):
    scores, is_target = random_scores(seed)
    scores = scores.round(digits)
    false_alarms, hits, _ = roc_curve(is_target, scores)
    curve = Curve.of(scores, is_target)
    expected = brentq(lambda rate: 1 - rate - np.interp(rate, false_alarms, hits), -1e-9, 1)
    assert curve.equal_error_rate == pytest.approx(100 * expected, abs=1e-6)
    assert curve.minimum_cost(0.05) == pytest.approx(min(0.05 * (1 - hits) + 0.95 * false_alarms) / 0.05)


@pytest.mark.parametrize("seed", range(20))
def test_without_ties_kaldis_eer_is_within_one_trial(seed):
    scores, is_target = random_scores(seed)
    one_trial = 100 / is_target.sum() + 100 / (~is_target).sum()
    assert abs(Curve.of(scores, is_target).equal_error_rate - kaldis_eer(scores, is_target)) <= one_trial


def test_equal_scores_give_chance_where_kaldi_counts_them_against_the_system():
    scores, is_target = np.zeros(200), np.arange(200) < 100
    assert (Curve.of(scores, is_target).equal_error_rate, kaldis_eer(scores, is_target)) == (50, 99)


def test_a_trial_without_a_score_is_always_an_error():
    references = {(f"a{n}", f"b{n}"): n < 10 for n in range(20)}
    scores = {pair: float(is_target) for pair, is_target in references.items()}
    del scores["a0", "b0"], scores["a19", "b19"]
    summary = lebench.score("eer", references, scores)
    assert (summary["value"], summary["missing"]) == (pytest.approx(10), 2)
    assert summary["min_dcf"]["0.05"] == pytest.approx(0.1 + 19 * 0.1)


def test_kaldis_order_and_voxcelebs_give_the_same_score(tmp_path):
    write_files(
        tmp_path,
        kaldi="a b target\na c nontarget\nb c nontarget\n",
        voxceleb="1 a b\r\n0 a c\r\n\r\n0 b c",
        last="a c 0.5\na b 0.4\nb c 0.1\n",
        first="0.5 a c\n0.4 a b\n0.1 b c\n",
    )
    for trials, scores in itertools.product(("kaldi", "voxceleb"), ("last", "first")):
        summary = read_detection(tmp_path / trials, tmp_path / scores, Groups()).summary()
        assert (summary["value"], summary["ci95"]) == (50, None)


@pytest.mark.parametrize(
    ("trials", "scores", "message"),
    [
        ("a b target\n0 a c\n", "", "trials:2: expected"),
        ("a b target\na b nontarget\n", "", "trials:2: an earlier line"),
        ("a b target\n", "", "no nontarget trial"),
        ("1 a b\n0 a c\n", "a b 1\nc a 0\n", "scores:2: c a is not one of the trials"),
        ("1 a b\n0 a c\n", "a b nan\n", "scores:1: expected a score"),
        ("1 a b\n0 a c\n", "a b 1\na b 2\n", "scores:2: an earlier line"),
    ],
)
def test_bad_files_are_refused_by_line(tmp_path, trials, scores, message):
    write_files(tmp_path, trials=trials, scores=scores)
    with pytest.raises(UserError, match=message):
        read_detection(tmp_path / "trials", tmp_path / "scores", Groups())


def test_a_small_set_gets_every_pair():
    utt2spk = {f"u{n}": f"s{n % 3}" for n in range(10)}
    pairs = {frozenset(trial.pair): trial.is_target for trial in make_separate_trials(utt2spk)}
    assert pairs == {frozenset((a, b)): utt2spk[a] == utt2spk[b] for a, b in itertools.combinations(utt2spk, 2)}


def test_a_large_set_gets_the_same_sample_whatever_the_seed_and_the_order():
    utt2spk = {f"u{n}": f"s{min(n, 3000) // 300}" for n in range(6000)}
    random.seed(1)
    trials = make_separate_trials(utt2spk)
    random.seed(2)
    assert trials == make_separate_trials(dict(reversed(utt2spk.items())))
    assert len(set(trials)) == len(trials) <= 120_000
    assert len(set(Counter(utt2spk[trial.test] for trial in trials if trial.is_target).values())) == 1


def test_target_trials_link_speakers_where_utt2spk_does_not(tmp_path):
    trials = read_trials(write_files(tmp_path, trials="1 a b\n1 c b\n0 a d\n0 e a\n") / "trials")
    assert speakers_in(trials, {}) == {"a": 0, "b": 0, "c": 0, "d": 1, "e": 2}
    assert speakers_in(trials, {"d": "a", "e": "a"}) == {"a": 0, "b": 0, "c": 0, "d": 1, "e": 1}


def simulated_scores(generator, trials, speakers, separation):
    """Some speakers are harder than others, and so are some pairs of them. Both kinds have a variance of 1."""
    first, second = (np.array([speakers[trial.pair[side]] for trial in trials]) for side in (0, 1))
    count = max(speakers.values()) + 1
    as_target, as_impostor = generator.normal(size=(2, count))
    of_pairs = generator.normal(size=(count, count))[np.minimum(first, second), np.maximum(first, second)]
    shared = np.where(
        first == second,
        separation + 0.6 * as_target[first],
        (as_impostor[first] + as_impostor[second] + of_pairs) * 0.12**0.5,
    )
    scores = shared + 0.8 * generator.normal(size=len(trials))
    return {trial.pair: score for trial, score in zip(trials, scores, strict=True)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "separation"), [([8] * 10, 2), ([6] * 30, 3.5), ([2] * 80, 2), ([3, 5, 12] * 7, 2.5)]
)
def test_intervals_cover_the_true_eer_and_equal_systems_seldom_differ(sizes, separation):
    speakers = {f"{speaker}-{n}": speaker for speaker, size in enumerate(sizes) for n in range(size)}
    trials: list[Trial] = make_separate_trials({key: str(speaker) for key, speaker in speakers.items()})
    trials = [trial for number, trial in enumerate(trials) if trial.is_target or number % 4 == 0]
    generator, truth = np.random.default_rng(0), 100 * ndtr(-separation / 2)
    covered, rejected = [], []
    for _ in range(400):
        a, b = (Detection(trials, simulated_scores(generator, trials, speakers, separation), {}) for _ in range(2))
        low, high = a.summary()["ci95"]
        covered.append(low <= truth <= high)
        rejected.append(paired_test([[a.statistics()]], [[b.statistics()]], eer_of_totals, a.units)["p_value"] < 0.05)
    print(f"coverage {np.mean(covered):.3f}, false differences {np.mean(rejected):.3f}")
    assert 0.92 <= np.mean(covered) <= 0.99
    assert np.mean(rejected) <= 0.08


@pytest.mark.parametrize("seed", range(5))
def test_generated_trials_are_all_pairs_across_recordings(seed):
    generator = np.random.default_rng(seed)
    speakers, recordings = ({f"u{n:02d}": str(generator.integers(4)) for n in range(30)} for _ in range(2))
    expected = {frozenset((a, b)) for a in speakers for b in speakers if recordings[a] != recordings[b]}
    assert {frozenset(trial.pair) for trial in make_trials(speakers, recordings)} == expected
