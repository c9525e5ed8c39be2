"""Accuracy, UAR and macro F1, against scikit-learn."""

import csv
import json
import warnings
from functools import partial

import numpy as np
import pytest
import scipy.stats
from sklearn import metrics
from support import run, write_files

import lebench
from lebench.commands.comparison import compare_files
from lebench.errors import UserError
from lebench.metrics.metric import Reference
from lebench.metrics.registry import METRICS
from lebench.scoring import classes
from lebench.scoring.groups import Groups, Units
from lebench.scoring.label_files import read_predictions
from lebench.scoring.utterance_plots import confusion_plot
from lebench.text.normalise import Normaliser


@pytest.mark.parametrize("seed", range(30))
def test_figures_and_confusions_are_scikit_learns(seed):
    generator = np.random.default_rng(seed)
    count, names = generator.integers(1, 45), [f"class {n}" for n in range(generator.integers(2, 8))]
    expected = generator.choice(names[1:], count, p=generator.dirichlet(np.ones(len(names) - 1))).tolist()
    found = [label if generator.random() < 0.5 else str(generator.choice([*names, "absent"])) for label in expected]
    references = {f"u{n}": label for n, label in enumerate(expected)}
    predictions = {f"u{n}": label for n, label in enumerate(found) if label != "absent"}
    present = sorted({*expected, *found} - {"absent"})
    summary = lebench.score("accuracy", references, predictions)
    with warnings.catch_warnings(action="ignore"):
        uar = metrics.balanced_accuracy_score(expected, found)
        f1 = metrics.f1_score(expected, found, labels=present, average="macro")
        matrix = metrics.confusion_matrix(expected, found, labels=[*present, "absent"])
    assert summary["value"] == pytest.approx(100 * metrics.accuracy_score(expected, found))
    assert summary["uar"]["value"] == pytest.approx(100 * uar)
    assert summary["macro_f1"]["value"] == pytest.approx(100 * f1)
    assert summary["missing"] == found.count("absent")
    text = classes.confusion_csv(classes.confusions(references, predictions), present)
    assert [[*map(int, row[1:])] for row in [*csv.reader(text.splitlines())][1:]] == matrix[:-1].tolist()


def test_a_perfect_score_on_few_utterances_has_a_wide_interval():
    references = {f"u{n}": "ab"[n % 2] for n in range(20)}
    assert lebench.score("accuracy", references, references)["ci95"] == pytest.approx([83.16, 100], abs=0.01)


def test_accuracy_of_independent_utterances_has_the_exact_interval():
    references = {f"u{index}": "a" for index in range(12)}
    predictions = {f"u{index}": "a" if index < 9 else "b" for index in range(12)}
    expected = scipy.stats.binomtest(9, 12).proportion_ci(method="exact")
    assert lebench.score("accuracy", references, predictions)["ci95"] == pytest.approx([100 * end for end in expected])


@pytest.mark.parametrize(("speaker_count", "utterance_count"), [(0, 12), (0, 40), (6, 24), (8, 80), (20, 400)])
@pytest.mark.parametrize("accuracy", [0.5, 0.8])
def test_interval_of_accuracy_covers_the_truth_without_excess(speaker_count, utterance_count, accuracy):
    """An exact interval covers up to 99% at 12 utterances, since its ends are discrete."""
    generator, hits = np.random.default_rng(0), []
    references = {f"u{index}": "a" for index in range(utterance_count)}
    speakers = {key: f"s{index % speaker_count}" for index, key in enumerate(references)} if speaker_count else {}
    for _ in range(1000):
        rates = generator.beta(6 * accuracy, 6 * (1 - accuracy), speaker_count) if speakers else [accuracy]
        is_correct = generator.random(utterance_count) < np.resize(rates, utterance_count)
        predictions = dict(zip(references, np.where(is_correct, "a", "b").tolist(), strict=True))
        low, high = classes.summarise("accuracy", references, predictions, Groups(speakers))["ci95"]
        hits.append(low <= 100 * accuracy <= high)
    print("FIGURE", speaker_count, utterance_count, accuracy, np.mean(hits))
    assert 0.93 <= np.mean(hits) <= 0.995


@pytest.mark.parametrize("seed", range(10))
def test_jackknife_equals_scoring_without_each_speaker(seed):
    generator = np.random.default_rng(seed)
    expected, predicted, speakers = (generator.integers(0, count, 40).astype(str) for count in (12, 14, 6))
    keys = [f"u{index:02d}" for index in range(40)]
    table = classes.statistics(dict(zip(keys, expected, strict=True)), dict(zip(keys, predicted, strict=True)))
    (resampling,) = classes.resample_together([table], Units("speakers", speakers.tolist()), 0)
    oracles = {"uar": metrics.balanced_accuracy_score, "macro_f1": partial(metrics.f1_score, average="macro")}
    for name, oracle in oracles.items():
        with warnings.catch_warnings(action="ignore"):
            scores = [oracle(expected[speakers != key], predicted[speakers != key]) for key in np.unique(speakers)]
        assert classes.OF_TOTALS[name](resampling.totals[1:]) == pytest.approx(100 * np.array(scores))


def test_labels_stay_text_in_the_matrix_and_its_plot():
    counts = classes.confusions({"a": "=1+1", "b": "<script>$x^$"}, {"a": "=1+1"})
    cells = [cell for row in csv.reader(classes.confusion_csv(counts, ["=1+1"]).splitlines()) for cell in row]
    assert not [cell for cell in cells if cell.startswith("=")]
    assert "&lt;script&gt;$x^$" in confusion_plot(counts).svg()


def test_the_command_scores_files(tmp_path):
    write_files(
        tmp_path, ref="a colère  froide\nb joie\nc joie\nd peur\n", hyp="c joie\na cole\u0300re froide\nb peur\n"
    )
    summary = json.loads(run("lebench", "score", "uar", tmp_path / "ref", tmp_path / "hyp", "--json"))
    assert (summary["value"], summary["accuracy"]["value"], summary["missing"]) == (50, 50, 1)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "message"),
    [
        ("a x\nb\n", "a x\n", "ref:2: expected an utterance"),
        ("a x\n", "a x\nb x\n", "hyp:2: the utterance b has no"),
        ("a x\n", "a X\n", "hyp: the class X is in no reference, but x is"),
        ("a 1\n", "a 1.0\n", "1.0 is in no reference, but 1 is"),
    ],
)
def test_bad_files_are_refused_by_line(tmp_path, reference, hypothesis, message):
    write_files(tmp_path, ref=reference, hyp=hypothesis)
    with pytest.raises(UserError, match=message):
        METRICS["accuracy"].score_file(Reference(tmp_path / "ref", Normaliser("none")), tmp_path / "hyp")


def test_a_paired_test_resamples_the_speakers_beside_the_references(tmp_path):
    keys = range(120)
    write_files(
        tmp_path,
        utt2spk="".join(f"u{n} s{n // 10}\n" for n in keys),
        ref="".join(f"u{n} {n % 2}\n" for n in keys),
        poor="".join(f"u{n} {n % 3}\n" for n in keys),
    )
    reference = Reference(tmp_path / "ref", Normaliser("none"))
    (test,) = compare_files(METRICS["uar"], reference, tmp_path / "ref", [tmp_path / "poor"])
    assert (test["a"], test["b"]) == pytest.approx((100, 100 / 3))
    assert (test["resampled_count"], test["resampled"]) == (12, "speakers")
    assert test["p_value"] < 0.001


@pytest.mark.parametrize(
    "content",
    [
        'recording,label,probability\na,"joie, vive",0.9\nb,\'-1,0.5\n',
        "Essai 3;;\r\n\r\nRecording;Label;Probability\r\na;joie, vive;0,9\r\n;;\r\nb;'-1;0,5\r\n",
        'label,recording\n"joie, vive",a\n-1,b\n',
        '"recording"\t"label"\t"probability"\n"a"\t"joie, vive"\t0.9\n"b"\t-1\t0.5\n',
    ],
)
def test_the_table_of_predict_is_read_as_a_spreadsheet_saves_it(tmp_path, content):
    references = {"a": "joie, vive", "b": "-1"}
    assert read_predictions(write_files(tmp_path, found=content) / "found", references) == references
    with pytest.raises(UserError, match=r"found:\d: 'b' has no reference"):
        read_predictions(tmp_path / "found", {"a": "joie"})
    write_files(tmp_path, twice="recording,label,probability\na,x,1\na,y,1\n")
    with pytest.raises(UserError, match="twice:3: the id a is repeated"):
        read_predictions(tmp_path / "twice", references)


def test_piped_predictions_are_compared_as_files_are(tmp_path):
    """A pipe can be read only once."""
    keys = range(60)
    write_files(tmp_path, ref="".join(f"u{n} {n % 2}\n" for n in keys), poor="".join(f"u{n} {n % 3}\n" for n in keys))
    printed = run("bash", "-c", "lebench compare --ref ref --metric accuracy <(cat ref) <(cat poor)", cwd=tmp_path)
    assert "100.00  33.33" in printed
