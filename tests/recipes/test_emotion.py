import csv
import io
import json
import shutil

import numpy as np
import pytest
from rated_corpora import synthesise_allosat, synthesise_per_annotator
from support import Recipe, assert_anonymous, kill_when, random_wav2vec2, run, save_encoder, table, write_files

from lebench.corpora.synthetic import emotion
from lebench.data.traces import read_csv, read_table

QUICK = "gru_sizes: [8]\nseeds: 2\nlr: 0.02\nmin_epoch: 3\nmax_epoch: 8\npatience: 2\n"


def quick(name, home, corpus):
    write_files(home, **{"quick.yaml": QUICK})
    return Recipe(name, home, "--corpus", corpus, "--preset", "small", "--train-config", home / "quick.yaml", "--nj", 1)


@pytest.fixture(scope="module")
def avec(tmp_path_factory):
    emotion.synthesise(folder := tmp_path_factory.mktemp("avec"), {"train": 5, "dev": 2, "test": 2}, seconds=20)
    return folder


@pytest.fixture(scope="module")
def row(avec, tmp_path_factory):
    recipe = quick("recola", tmp_path_factory.mktemp("row"), avec)
    recipe()
    return recipe


def test_a_row_learns_and_can_be_scored_again_alone(row):
    scores, folder = row.result()["scores"], row.experiment() / "decode_test"
    assert len(scores) == 2 * 2 * 2
    score = scores["test_arousal_gru-8"]
    assert score["value"] > 0.6
    files = folder / "arousal_gold.csv", folder / "arousal_gru-8_seed1.csv"
    assert json.loads(run("lebench", "score", "ccc", *files, "--json"))["value"] == score["seeds"][1]
    assert score["sd"] == pytest.approx(np.std(score["seeds"], ddof=1))
    assert "test_2" in (folder / "valence.svg").read_text()

    for head, epochs in json.loads((row.experiment() / "models/arousal_delay0_seed0.json").read_text()).items():
        losses = [epoch["dev_loss"] for epoch in epochs]
        assert len(losses) in (8, max(3, np.argmin(losses) + 3))
        files = (row.experiment() / "decode_dev" / name for name in ("arousal_gold.csv", f"arousal_{head}_seed0.csv"))
        kept = json.loads(run("lebench", "score", "ccc", *files, "--json"))["per_recording_mean"]
        assert kept == pytest.approx(1 - min(losses), abs=1e-5)


def test_diverging_head_is_an_error_that_names_the_learning_rate(row, tmp_path):
    assert "Lower lr=3e+37" in row.copy(tmp_path)("--set", "lr=3e37", fails=True)


def test_predict_gives_the_decoded_series(row, avec, tmp_path):
    run("lebench", "export", row.experiment(), moved := tmp_path / "exported")
    assert_anonymous(moved, row)
    rows = list(csv.DictReader(io.StringIO(run("lebench", "predict", moved, avec / "recordings_audio/test_1.wav"))))
    assert [*rows[0]] == ["recording", "time", "arousal", "valence"]
    best = min(json.loads((moved / "model.json").read_text())["cells"][:2], key=lambda cell: cell["dev_loss"])["head"]
    decoded = [read_csv(row.experiment() / f"decode_test/arousal_{best}_seed{seed}.csv")["test_1"] for seed in (0, 1)]
    np.testing.assert_allclose(
        [[float(r["time"]), float(r["arousal"])] for r in rows], np.mean(decoded, 0).T, atol=1e-3
    )


def test_a_resumed_row_with_withheld_labels(row, avec, tmp_path):
    corpus = shutil.copytree(avec, tmp_path / "corpus")
    for path in corpus.glob("ratings*/*/test_*"):
        path.unlink()
    recipe = quick("recola", tmp_path, corpus)
    recipe("--max-epoch", 2, "--stop-stage", 4)
    kill_when(recipe, "exp/*/.decoding")
    assert "test has no labels, so it is not scored" in recipe()
    assert recipe.result()["scores"] == {name: s for name, s in row.result()["scores"].items() if s["set"] == "dev"}
    found, expected = (read_csv(each.experiment() / "decode_test/valence_gru-8_seed1.csv") for each in (recipe, row))
    np.testing.assert_array_equal(found["test_2"], expected["test_2"])


def test_the_template_finds_the_annotators_delay(row, avec, tmp_path):
    for name in ("train", "dev", "test"):
        lines = ["audio;labels"]
        for key, gold in read_table(row.home / f"data/{name}/utt2trace_arousal").items():
            rows = "".join(f"{t},{value}\n" for t, value in zip(gold.times, gold.at(gold.times - 3), strict=True))
            write_files(tmp_path, **{f"{key}.csv": f"time,Late arousal\n{rows}"})
            lines.append(f"{avec}/recordings_audio/{key}.wav;{key}.csv")
        write_files(tmp_path, **{f"{name}.csv": "\n".join(lines)})
    recipe = quick("template", tmp_path, tmp_path)
    recipe("--task", "emotion", "--delays", "0 3 6", "--max-epoch", 4)
    score = recipe.result()["scores"]["test_late_arousal_linth"]
    assert score["delay"] == 3
    assert score["value"] > 0.4

    write_files(tmp_path, **{"dev_1.csv": "time,late arousal\n0,0\n20000,1\n"})
    assert "dev_1 is rated until 20000 s" in recipe("--task", "emotion", fails=True)


def test_the_per_annotator_release_on_weighted_layers(tmp_path, large_encoder):
    synthesise_per_annotator(tmp_path / "corpus", 4, seconds=18)
    recipe = quick("recola", tmp_path, tmp_path / "corpus")
    assert "the split is home-made" in recipe("--ssl", large_encoder, "--layer", "weighted", "--max-epoch", 2)
    weights = recipe.result()["layer_weights"]["arousal gru-8"]
    assert len(weights) == 4
    assert sum(weights) == pytest.approx(1)
    assert np.std(weights) > 0


def test_allosat_on_an_adapted_encoder(tmp_path):
    import transformers

    synthesise_allosat(tmp_path / "corpus", {"train": 2, "dev": 1, "test": 2}, seconds=18)
    (tmp_path / "corpus/AlloSat_corpus/audio/test002.wav").write_bytes(b"")
    model = transformers.Wav2Vec2ForPreTraining(random_wav2vec2(codevector_dim=16, proj_codevector_dim=16).config)
    recipe = quick("allosat", tmp_path, tmp_path / "corpus")
    assert "no transcripts" in recipe("--ssl", "x", "--adapt", "asr", fails=True)
    recipe("--ssl", save_encoder(model, tmp_path / "encoder"), "--adapt", "ssl", "--max-epoch", 2)
    score = recipe.result("emotion*")["scores"]["test_satisfaction_gru-8"]
    assert (score["recordings"], score["points"], score["missing"]) == (2, 2 * 72, 1)
    assert len(table(recipe.experiment("adapt*") / "lists/train/shape")) == 4
