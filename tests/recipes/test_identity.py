"""A result follows the content of what it was made from, and not a path, a name or a count."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import soundfile
from own_recipes import OwnRecipe
from support import ROOT, Recipe, noise, run, table, write_files

from lebench.corpora.synthetic import emotion
from lebench.frontend.registry import as_known_before, resolve
from lebench.results.figures import measured
from lebench.results.record import read_results


def test_a_copy_reads_its_own_tables_in_whichever_format(finished_copy):
    recipe = finished_copy("e2e")
    trained, archives = (recipe.experiment / "model.pth").stat().st_mtime_ns, set(recipe.home.glob("dump/audio/*.ark"))
    rows = recipe.read_table("test")
    recipe.write_table("test", rows[:4])
    recipe()
    assert recipe.scores["test"]["sentences"] == 4
    recipe.write_table("test", rows[:1], ".csv")
    printed = recipe()
    assert (recipe.scores["test"]["sentences"], recipe.scores["test"]["ci95"]) == (1, None)
    assert " none " in printed
    assert (recipe.experiment / "model.pth").stat().st_mtime_ns == trained
    assert set(recipe.home.glob("dump/audio/*.ark")) == archives  # the same samples are stored once


@pytest.mark.parametrize("is_copied", [True, False])
def test_a_corpus_within_a_recipe_follows_it(finished_copy, tmp_path, is_copied):
    first = finished_copy("e2e")
    (first.home / "corpus").mkdir()
    for path in [*first.home.glob("*.tsv"), first.home / "audio"]:
        path.rename(first.home / "corpus" / path.name)
    first("--corpus", "corpus", "--stop-stage", 1)
    (shutil.copytree if is_copied else shutil.move)(first.home, tmp_path / "second", *[True] * is_copied)
    second = OwnRecipe(tmp_path / "second", first.options)
    second.edit("corpus/test.tsv", ".\n", " encore.\n")
    second("--stop-stage", 1)
    assert "encore" in (second.home / "data/test/text").read_text()


def test_audio_is_known_by_its_samples(finished_copy):
    recipe = finished_copy("e2e")
    recipe()
    before = recipe.scores["test"]
    clip = recipe.home / recipe.read_table("test")[0]["audio"]
    status = clip.stat()
    soundfile.write(clip, noise(soundfile.info(clip).duration), 16000)
    os.utime(clip, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert clip.stat().st_size == status.st_size
    assert "changed: audio files" in recipe("--stage", 5, fails=True)
    assert "1 utterances to extract" in recipe()
    assert recipe.scores["test"]["audio"] != before["audio"]


def test_an_encoder_is_known_by_its_processor_too(large_encoder, tmp_path):
    folder = shutil.copytree(large_encoder, tmp_path / "encoder")
    without = resolve(str(folder)).revision
    revisions = set()
    for standardise in (True, False):
        (folder / "processor_config.json").write_text(json.dumps({"feature_extractor": {"do_normalize": standardise}}))
        revisions.add(resolve(str(folder)).revision)
    assert len(revisions - {without}) == 2

    # A model of an earlier release holds the revision without it, which serves until the file is edited.
    (record := tmp_path / "record").touch()
    assert as_known_before(resolve(str(folder)), record).revision == without
    os.utime(record, (0, 0))
    assert as_known_before(resolve(str(folder)), record).revision in revisions


def test_two_runs_at_once_keep_their_own_language_models(finished_copy):
    recipe = finished_copy("hybrid")
    texts = {"good": "".join(f"{row['text']}\n" for row in recipe.read_table("train")), "bad": "un deux trois\n"}
    write_files(recipe.home, **texts)
    recipe("--stop-stage", 1)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: recipe("--tag", name, "--lm-text", name), texts))
    for name in texts:
        assert "Making" not in recipe("--tag", name, "--lm-text", name, "--stage", 5)
    assert set((recipe.experiment / "decode_test_large/text").read_text().split()) & {"le", "la"} == set()
    good = json.loads((recipe.home / "exp/good/result.json").read_text())["scores"]
    assert good["test_large"]["errors"] == good["test"]["errors"]
    assert good["test_large"]["language_model"]["oov_rate"] < recipe.scores["test_large"]["language_model"]["oov_rate"]


def test_runs_on_other_transcripts_are_not_seeds(finished_copy):
    recipe = finished_copy("emotion")
    recipe()
    recipe("--seed", 1)
    assert {len(figure.experiments) for figure in measured(read_results([recipe.home]))} == {2}
    recipe.edit("audio/train1.csv", "\n0.5,", "\n0.4,")
    recipe("--seed", 1, "--force", "true")
    assert {len(figure.experiments) for figure in measured(read_results([recipe.home]))} == {1}
    stem = str(recipe.experiment).removesuffix("_seed1")
    assert "differ in more than their seed" in run("lebench", "compare", stem, f"{stem}_seed0", fails=True)


def test_a_score_that_was_tuned_on_its_own_set_is_marked_and_not_reused(finished_copy):
    recipe = finished_copy("hybrid")
    honest = recipe.scores["test"]
    assert (recipe.scores["dev"]["chose_settings"], honest["chose_settings"]) == (True, False)
    (line,) = (line for line in recipe("--valid-set", "test").splitlines() if "seed0  test " in line)
    assert line.endswith("‡")
    assert all(figure.chose_settings for figure in measured(read_results([recipe.home])) if "test" in figure.column)
    assert "test ‡" in run("lebench", "compare", recipe.experiment, recipe.experiment)
    recipe()
    assert recipe.scores["test"] == honest

    recipe.write_table("copy", recipe.read_table("test"))
    recipe("--valid-set", "copy")
    assert recipe.scores["test"]["chose_settings"]


def test_a_replay_does_not_read_the_live_configs(finished_copy, tmp_path):
    recipe = finished_copy("hybrid")
    write_files(recipe.home / "texts", **{"a.txt": "le facteur cherche un vélo\n"})
    recipe("--lm-text", "texts")
    scores = recipe.scores
    copy = recipe.copy(tmp_path / "copy")
    shutil.rmtree(recipe.home)
    copy.edit("tiny.yaml", "width: 32", "width: 48")
    copy.edit("conf/asr_small_hybrid.yaml", "final_rate: 2e-4", "final_rate: 1e-4")
    run(copy.experiment / "run.sh")
    assert [path.parent for path in copy.home.glob("exp/*/result.json")] == [copy.experiment]
    assert copy.scores == scores
    copy.edit("texts/a.txt", "vélo", "piano")
    assert "cannot be replayed" in run(copy.experiment / "run.sh", fails=True)


def test_sets_and_searches_stand_side_by_side(finished_copy):
    recipe = finished_copy("e2e")
    first, hypotheses = recipe.scores, table(recipe.experiment / "decode_test/text")
    assert "Kept from earlier runs: dev, test." in recipe("--test-sets", "cv")
    assert recipe.scores.keys() == {"cv", "dev", "test"} and recipe.scores["test"] == first["test"]

    recipe.edit("tiny.yaml", "beam_size: 2", "beam_size: 1")
    recipe()
    assert recipe.scores["test@beam_size2"] == first["test"]
    assert table(recipe.experiment / "decode_test@beam_size2/text") == hypotheses
    assert recipe.scores["cv@beam_size2"] and "cv" not in recipe.scores  # a row of a table has one search
    assert recipe.scores["test"]["search"]["beam_size"] == 1
    assert "baseline, beam_size=2" in run("lebench", "report", cwd=recipe.home)

    recipe.edit("tiny.yaml", "beam_size: 1", "beam_size: 2")
    assert "Decoding test: up to date" in recipe()
    assert recipe.scores["test"] == first["test"] and "test@beam_size1" in recipe.scores

    recipe.edit("test.tsv", ".\n", " encore.\n")
    recipe()
    assert recipe.scores.keys() == {
        "cv@beam_size2",
        "dev",
        "dev@beam_size1",
        "test",
    }  # no score of the old references stays
    assert not list(recipe.experiment.glob("decode_test@*/wer_*"))


def test_an_edited_preset_and_empty_recordings_are_not_the_papers(tmp_path):
    emotion.synthesise(tmp_path / "corpus", dict.fromkeys(("train", "dev", "test"), 9), seconds=3)
    for number in range(1, 5):
        (tmp_path / f"corpus/recordings_audio/train_{number}.wav").write_bytes(b"")
    run("lebench", "new", tmp_path / "mine", "--from", "recola")
    preset = (ROOT / "egs/template/conf/emotion_paper.yaml").read_text()
    write_files(tmp_path / "mine/conf", **{"emotion_paper.yaml": f"{preset}\nseeds: 1\nmin_epoch: 1\nmax_epoch: 1\n"})
    recipe = Recipe("recola", tmp_path, "--corpus", tmp_path / "corpus")
    recipe.command[0] = str(tmp_path / "mine/run.sh")
    assert "Beside the paper" not in recipe()
    reasons = ["the config is a variant of the preset", "4 of the 9 clips of train are unusable"]
    assert recipe.result()["not_comparable"] == reasons


def test_features_that_are_not_used_are_named(finished_copy):
    recipe = finished_copy("e2e")
    recipe("--stop-stage", 1)
    write_files(recipe.home / "data/dev", feats_scp=(recipe.home / "data/dev/wav.scp").read_text())
    assert "data/dev/feats.scp is not used" in recipe("--stop-stage", 1)
