import json

import numpy as np
import pytest
from support import run

from lebench.data.traces import Trace, read_csv, write_csv
from lebench.scoring.ccc import Concordance, concordance, concordance_of_totals, summarise


def traces(generator, lengths):
    return {
        f"r{n}": Trace(np.arange(length) / 25, generator.normal(generator.normal(), 0.5, length))
        for n, length in enumerate(lengths)
    }


def save(path, recordings):
    with path.open("w") as stream:
        write_csv(stream, ["value"], ((key, [trace]) for key, trace in recordings.items()))
    return path


@pytest.mark.parametrize("seed", range(5))
def test_ccc_equals_torchmetrics(seed, tmp_path):
    import torch
    from torchmetrics.functional import concordance_corrcoef

    def expected(x, y):
        """torchmetrics divides the moments by N - 1, so the gap between the means is scaled alike."""
        y = y + (x.mean() - y.mean()) * (1 - np.sqrt(len(x) / (len(x) - 1)))
        return concordance_corrcoef(torch.tensor(y), torch.tensor(x)).item()

    generator = np.random.default_rng(seed)
    gold = traces(generator, lengths := generator.integers(5, 300, 6))
    noise = traces(generator, lengths)
    found = {key: Trace(times, values + noise[key].values) for key, (times, values) in gold.items()}
    files = save(tmp_path / "gold.csv", gold), save(tmp_path / "found.csv", dict(reversed(found.items())))
    score = json.loads(run("lebench", "score", "ccc", *files, "--json"))
    joined = (np.concatenate([trace.values for trace in side.values()]) for side in (gold, found))
    assert score["value"] == pytest.approx(expected(*joined), abs=1e-6)
    by_recording = [expected(gold[key].values, found[key].values) for key in gold]
    assert score["per_recording_mean"] == pytest.approx(np.mean(by_recording), abs=1e-6)
    assert score["ci95"][0] < score["value"] < score["ci95"][1]
    assert concordance_of_totals(Concordance.of(gold, found).moments().sum(0)) == pytest.approx(score["value"])


def test_population_moments_by_hand():
    assert concordance(np.array([0.0, 2.0]), np.array([1.0, 3.0])) == pytest.approx(2 / 3)


@pytest.mark.parametrize("levels", [(0, 0), (0.3, 0.3), (1e6 + 0.1, 1e6 + 0.1), (0.1, -0.7)])
def test_constant_signals_give_zero(levels):
    gold, found = ({key: Trace(np.arange(7.0), np.full(7, level)) for key in "abc"} for level in levels)
    score = summarise([Concordance.of(gold, found)])
    assert [score["value"], score["per_recording_mean"], *score["ci95"]] == pytest.approx([0] * 4, abs=1e-3)


def test_predictions_are_joined_by_time_and_what_is_missing_counts():
    def sampled(rate, seconds=20):
        return Trace(times := np.arange(rate * seconds + 1) / rate, np.sin(times))

    gold = {"a": sampled(4), "b": sampled(4)}
    assert Concordance.of(gold, {"a": sampled(50), "b": sampled(100)}).value == pytest.approx(1, abs=1e-4)
    halved = Concordance.of(gold, {"a": sampled(50, 10)})
    assert (halved.missing, halved.missing_points) == (1, 81 + 39)
    assert halved.value == pytest.approx(0.4, abs=0.03)


def test_files_as_people_save_them(tmp_path):
    text = "Notes\r\n\r\n Recording ;Time;Arousal;Remarks\r\né;0,04;−0,5;vu\r\n;;\r\né;0;0,25\r\nTotal;0,04;-0,25"
    (tmp_path / "a.csv").write_text(text, encoding="utf-16")
    assert [list(each) for each in read_csv(tmp_path / "a.csv")["é"]] == [[0, 0.04], [0.25, -0.5]]
    names = ["=1+1", "'=x", "-a", "a,b", "'c"]
    saved = save(tmp_path / "b.csv", dict.fromkeys(names, Trace(np.zeros(1), np.ones(1))))
    assert list(read_csv(saved)) == names
    assert not any(line.startswith(("=", "-")) for line in saved.read_text().splitlines())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,0,1\na,0.0,2", "hyp.csv:3: the time 0.0 is already at line 2"),
        ("a,0,nan", "hyp.csv:2: expected a number"),
        ("a,0,0,5", "hyp.csv:2: 4 cells"),
        ("z,0,1", "the hypothesis z has no reference"),
    ],
)
def test_bad_files_are_named(tmp_path, rows, message):
    (tmp_path / "ref.csv").write_text("recording,time,value\na,0,1\n")
    (tmp_path / "hyp.csv").write_text(f"recording,time,value\n{rows}\n")
    assert message in run("lebench", "score", "ccc", "ref.csv", "hyp.csv", cwd=tmp_path, fails=True)


def test_the_plot_has_each_recording_as_text(tmp_path):
    from xml.etree import ElementTree

    names = ["<b>&$\\x$", "other"]
    saved = save(tmp_path / "a.csv", dict.fromkeys(names, Trace(np.arange(9.0), np.arange(9.0))))
    run("lebench", "score", "ccc", saved, saved, "--plot", tmp_path / "plot.svg")
    assert {*names, "gold", "prediction"} <= set(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
