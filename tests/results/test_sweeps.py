"""Tables and plots of many runs, from made-up scores."""

import itertools
import json
import random
import re
from pathlib import Path

import pytest
from made_up_runs import STORED
from support import run

from lebench.data.overrides import Overrides, swept_values
from lebench.data.settings import overlay, read_settings
from lebench.errors import UserError
from lebench.results.charts import by_step
from lebench.results.figures import measured
from lebench.results.formats import terminal
from lebench.results.naming import checkpoints_among, in_natural_order, short_names
from lebench.results.probes import probe_table
from lebench.results.ranking import ranked
from lebench.results.sweeps import overviews


def scored(encoder, layer, rate, dev, test, seed=0, **options):
    result = json.loads(STORED.read_text())
    changes = {"options": {"layer": layer} | options, "config": {"espnet": {"optim_conf": {"lr": rate}}}, "seed": seed}
    result = overlay(result, changes | {"encoder": {"name": encoder, "revision": encoder}})
    result["name"] = f"asr_{encoder.replace('/', '_')}_{layer}_{rate}_{seed}{''.join(options.values())}"
    score = next(iter(result["scores"].values()))
    values = {name: value for name, value in (("dev", dev), ("test", test)) if value}
    result["scores"] = {
        name: score | {"set": name, "value": value, "ci95": [value - 1, value + 1]} for name, value in values.items()
    }
    return result


def overview_of(results):
    return "\n\n".join(map(terminal, overviews(measured(results))))


def test_only_the_run_that_dev_prefers_shows_its_test_score():
    results = [
        scored("/lab/run/checkpoint-1000", "6", 0.005, dev=20.1, test=31.1),
        scored("/lab/run/checkpoint-1000", "6", 0.001, dev=22.2, test=12.2),  # test would choose this one
        scored("/lab/run/checkpoint-900", "6", 0.005, dev=25.3, test=33.3),
        scored("/lab/run/checkpoint-900", "12", 0.005, dev=24.4, test=34.4),
    ]
    shown = overview_of(results)
    assert re.findall(r"\d\d\.\d\d?(?![\],\d])", shown) == ["25.30", "24.40", "34.40", "22.20", "20.10", "31.10"]
    assert "lr=0.005" in shown
    assert "/lab" not in shown
    assert shown.index("checkpoint-900") < shown.index("checkpoint-1000")


@pytest.mark.parametrize("layers", [["best"], ["best", "last"], ["best", *map(str, range(14))]])
def test_the_best_layer_is_given_with_its_number(layers):
    results = [scored(f"/run/step{step}", layer, 0.1, 20, 30) for step in range(7) for layer in layers]
    for result in results:
        if result["options"]["layer"] == "best":
            result["best_layer"] = str(20 + int(result["encoder"]["name"][-1]))
    assert re.findall(r"layer (?:best \()?(2\d)\)", overview_of(results)) == [str(20 + step) for step in range(7)]
    assert "step0, layer best (20)" in overview_of(results[:1])


def test_dev_chooses_by_the_mean_of_the_seeds():
    results = [scored("/a", "last", 0.1, dev, 40.5, seed) for seed, dev in enumerate((10, 30))]
    results += [scored("/a", "last", 0.2, dev, 50.5, seed) for seed, dev in enumerate((18, 19))]
    assert ("50.50" in overview_of(results), "40.50" in overview_of(results)) == (True, False)


def test_no_score_is_lost_when_two_runs_have_other_references():
    results = [
        scored("/a", "6", 0.1, 10, 11.5),
        scored("/a", "6", 0.2, 20, 21.5),
        scored("/a", "6", 0.2, 30, 31.5, seed=1),
    ]
    for score in results[2]["scores"].values():
        score["references"] = "corrected"
    shown = overview_of(results)
    assert ("11.50" in shown, "21.50" in shown, "31.50" in shown) == (True, False, True)
    assert "not all have the same references" in shown


def test_runs_on_other_training_sets_or_without_dev_are_not_rivals():
    results = [scored("/a", "last", 0.1, 30, 31.5), scored("/a", "last", 0.1, 20, 21.5, preset="paper")]
    results += [scored("/b", "last", 0.1, None, 41.5), scored("/b", "last", 0.2, None, 51.5)]
    assert all(value in overview_of(results) for value in ("31.50", "21.50", "41.50", "51.50", "preset=paper"))


@pytest.mark.parametrize(("checkpoints", "layers"), [(3, 2), (40, 2), (40, 1), (2, 13)])
def test_a_study_fits_100_columns_and_is_drawn_by_step(tmp_path, checkpoints, layers):
    generator, steps = random.Random(0), [5000 * number for number in range(1, checkpoints + 1)]
    settings = list(itertools.product(map(str, range(layers)), (0.001, 0.005)))
    results = [
        scored(f"/scratch/lab/pretraining/checkpoint-{step}", layer, rate, generator.uniform(10, 60), 33.0)
        for step in sorted(steps, key=str)
        for layer, rate in settings
    ]
    for result in results:
        (tmp_path / result["name"]).mkdir()
        (tmp_path / result["name"] / "result.json").write_text(json.dumps(result))
    *table, plot, _ = run("lebench", "report", "--brief", "--out", tmp_path / "report", tmp_path).splitlines()
    assert max(map(len, table)) <= 100
    assert [int(step) for step in re.findall(r"checkpoint-(\d+)", "\n".join(table))] == steps
    assert sum("33.00" in line for line in table) == checkpoints
    assert plot == f"Scores by step: {tmp_path / 'report/by_step.svg'}"
    ((_, axis, lines),) = by_step(measured(results))
    assert axis == "WER (%)"
    assert list(lines) == [f"layer {layer}, lr={rate}" for layer, rate in settings]
    assert all(list(x) == steps for x, _ in lines.values())


@pytest.mark.parametrize(
    ("paths", "names", "steps"),
    [
        (
            ["/r/checkpoint_2_900.pt", "/r/checkpoint_11_4000.pt"],
            ["checkpoint_2_900", "checkpoint_11_4000"],
            [900, 4000],
        ),
        (["/r/step900/hf", "/r/step2k/hf"], ["step900", "step2k"], [900, 2000]),
        (["/r/a/last", "/r/b/last"], ["a", "b"], []),
        (["/r/mine.py:/c/50.pt", "/r/mine.py:/c/100.pt"], ["50", "100"], [50, 100]),
        (["/r/a.py:/c/x", "/r/b.py:/c/x", "/c/x"], ["a.py:x", "b.py:x", "x"], []),
        (["/r/a/c-10", "/r/a/c-20", "/r/b/c-10"], ["a/c-10", "a/c-20", "b/c-10"], [10, 20]),
    ],
)
def test_checkpoints_are_named_by_what_differs(paths, names, steps):
    assert list(short_names(paths).values()) == names == sorted(names, key=in_natural_order)
    assert sorted(each.step for each in checkpoints_among(names).values()) == steps


def test_short_names_never_clash():
    generator = random.Random(0)
    for _ in range(500):
        parts = ["a", "b", "a.pt", "1", "m.py:x"]
        paths = {"/" + "/".join(generator.choices(parts, k=generator.randint(1, 4))) for _ in range(4)}
        names = short_names(paths)
        assert len({*names.values()} - {""}) == len(paths), names


def test_overrides_are_typed_as_in_a_file(tmp_path):
    (preset := tmp_path / "preset.yaml").write_text("optim: adam\noptim_conf: {lr: 1, eps: 2}\nsizes: [1]\n")
    overrides = Overrides("optim_conf.lr=7\noptim_conf.lr=1e-3\noptim=sgd\nsizes=[2, 3]\nspecaug=null")
    assert read_settings([preset, overrides]) == {
        "optim": "sgd",
        "optim_conf": {"lr": 0.001},
        "sizes": [2, 3],
        "specaug": None,
    }
    assert swept_values("1e-3, [1, [2, 3]],{a: 1, b: 2},'x,y'") == ["1e-3", "[1, [2, 3]]", "{a: 1, b: 2}", "'x,y'"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("lr", "takes KEY=VALUE"),
        ("lr=1,2", "`lebench run` sweeps"),
        ("lr=[1", "not valid YAML"),
        ("a=1\na.b=2", "both"),
    ],
)
def test_a_bad_override_is_one_line(lines, message):
    with pytest.raises(UserError, match=message):
        read_settings([Overrides(lines)])


def get_standings(results):
    for result in results:
        result["folder"] = Path("absent", result["name"])
    figures = [figure for figure in ranked(measured(results)) if figure.column.split != "dev"]
    return {figure.value: figure.standing and figure.standing.verdict for figure in figures}


@pytest.mark.parametrize("first_dev", [None, 20])
def test_sweep_without_common_dev_scores_has_no_winner(first_dev):
    results = [scored("a", "6", 0.1, first_dev, 30), scored("a", "6", 0.2, None, 10), scored("b", "6", 0.1, 20, 15)]
    assert get_standings(results) == {30: "unranked", 10: "unranked", 15: None}


@pytest.mark.parametrize(("devs", "expected"), [((20, 25), (None, "not chosen")), ((None, None), ("unranked",) * 2)])
def test_searches_of_an_off_the_shelf_model_are_selected_on_dev(devs, expected):
    results = [
        scored("whisper", "last", 0.1, dev, test, system="pretrained") for dev, test in zip(devs, (30, 10), strict=True)
    ]
    for beam_count, result in enumerate(results, 1):
        result["name"] += str(beam_count)
        for score in result["scores"].values():
            score["search"] = {"num_beams": beam_count}
    assert get_standings(results) == dict(zip((30, 10), expected, strict=True))


def test_repeated_seed_neither_hides_a_sweep_nor_makes_the_order_matter():
    results = [scored("a", "6", 0.1, None, 30), scored("a", "6", 0.2, None, 10)]
    results += [scored("a", "6", 0.2, 20, 11, tag="again"), scored("a", "6", 0.2, 22, 13, seed=1)]
    for ordered_results in itertools.permutations(results):
        assert get_standings(ordered_results) == dict.fromkeys((30, 10, 12), "unranked")


def test_cross_validated_sweep_is_selected_on_its_inner_folds():
    results = [scored("a", "6", 0.1, None, 60), scored("a", "6", 0.2, None, 90)]
    for result, errors in zip(results, ([50, 20, 25], [40, 35, 30]), strict=True):
        result["options"]["folds"] = 2
        result["curves"] = {"dev errors (%)": {"fold 1": errors, "fold 2": errors}}
        result["scores"]["test"]["metric"] = "accuracy"
    assert get_standings(results) == {60: None, 90: "not chosen"}
    assert re.search(r"inner folds.*80\.00\*.*70\.00", overview_of(results), re.DOTALL)


def test_runs_on_other_content_under_one_name_are_not_rivals():
    grown, overwritten, relabelled = ([scored("/a/last.pt", "6", rate, 20, 30) for rate in (1, 2)] for _ in range(3))
    for result, count in zip(grown, (15, 36), strict=True):
        result["corpus"]["sets"]["train"]["utterances"] = count
    overwritten[1]["encoder"]["revision"] = "123456789"
    for index, result in enumerate(relabelled):
        for score in result["scores"].values():
            score["inputs"] = {"train_set": {"audio": "same", "text": str(index)}}
    for results in (grown, overwritten, relabelled):
        assert len({figure.contender for figure in measured(results)}) == 2
    assert measured(grown)[-1].front_end == "last, layer 6, train of 36 utterances, lr=2"


@pytest.mark.parametrize(("second_audio", "corpus_count"), [("same", 1), ("other", 2)])
def test_recipes_share_a_table_if_they_have_the_same_audio_and_references(second_audio, corpus_count):
    results = [scored(name, "last", 0.1, None, 30) for name in "ab"]
    for result, name, audio in zip(results, ("mine", "yours"), ("same", second_audio), strict=True):
        result["corpus"]["name"], result["scores"]["test"]["audio"] = name, audio
    assert len({figure.column for figure in measured(results)}) == corpus_count


def test_report_takes_the_files_of_results(tmp_path):
    paths = [tmp_path / "result.json", tmp_path / "colleague.json"]
    for path, encoder in zip(paths, "ab", strict=True):
        path.write_text(json.dumps(scored(encoder, "last", 0.1, 20, 30 + len(path.name))))
    output = run("lebench", "report", *paths, "--out", tmp_path / "report")
    assert "41.00" in output and "44.00" in output


def test_probe_lists_every_layer_within_the_interval():
    layers = [{"layer": n, "value": 20.0 + n, "ci95": [15.0, 27.5], "effective_rank": 1.0} for n in range(12)]
    sample = {"name": "train", "minutes": 10.0, "holds_speakers_out": True}
    probed = {"encoder": "a", "layers": layers, "sample": sample, "resampled": "speakers", "resampled_count": 5}
    assert probe_table([probed]).rows[1][4] == "1 2 3 4 5 6 7"
