"""No file that a user made or edited is lost."""

import shutil

from made_up_runs import made_up_run, sentences
from support import run, table, write_files, write_wav

from lebench.results.record import read_results


def test_a_folder_that_is_not_yet_a_data_directory_is_backed_up(finished_copy):
    recipe = finished_copy("e2e")
    shutil.rmtree(recipe.home / "data/dev")
    dev = write_files(recipe.home / "data/dev", text="a mon travail\n", segments="a r 0 1\n", notes="à finir")
    assert "Moved to data/dev/.backup" in recipe("--stop-stage", 1)
    assert (dev / ".backup/text").read_text() == "a mon travail\n"
    assert (dev / "notes").exists() and (dev / ".backup/segments").exists() and not (dev / "segments").exists()


def test_each_hand_edit_is_kept_and_announced(finished_copy):
    recipe = finished_copy("e2e")
    recipe("--stop-stage", 1)
    for word in ("premier", "second", None):
        if word:
            recipe.edit("data/test/text", ".\n", f" {word}.\n")
        recipe.edit("test.tsv", ".\n", " encore.\n")
        assert ("Moved to data/test/.backup" in recipe("--stop-stage", 1)) == bool(word)
    kept = {path.name: path.read_text() for path in (recipe.home / "data/test/.backup").iterdir()}
    assert kept.keys() == {"text", "text.1"}
    assert "second" in kept["text"] and "premier" in kept["text.1"]


def test_a_copy_of_a_data_directory_is_the_users_own(finished_copy):
    recipe = finished_copy("e2e")
    shutil.copytree(recipe.home / "data/test", recipe.home / "data/corrected")
    recipe.edit("data/corrected/text", ".\n", " encore.\n")
    recipe("--test-sets", "corrected", "--stop-stage", 1)
    assert "encore" in (recipe.home / "data/corrected/text").read_text()


def test_a_kaldi_experiment_of_the_same_name_is_not_touched(finished_copy):
    recipe = finished_copy("emotion")
    theirs = write_files(recipe.home / "exp/tri3/decode_test", **{"wer_10_0.0": "%WER 12"}) / "wer_10_0.0"
    assert "lebench did not make it" in recipe("--tag", "tri3", fails=True)
    assert theirs.exists()
    recipe("--tag", "tri3", "--force", "true")
    assert (recipe.home / "exp/tri3/.backup/decode_test/wer_10_0.0").read_text() == "%WER 12"


def test_a_copy_of_a_decoding_and_edited_files_outlive_a_model(finished_copy):
    recipe = finished_copy("e2e")
    folder = recipe.experiment
    shutil.copytree(folder / "decode_test", folder / "decode_test_kept")
    for name in ("config.yaml", "RESULTS.md", "decode_dev/notes"):
        (folder / name).write_text("mine")
    recipe("--max-epoch", 3)
    assert (folder / "decode_test_kept/text").exists() and (folder / "decode_test_kept/wer_0_0.0").exists()
    for name in (".backup/config.yaml", ".backup/RESULTS.md", "decode_dev/notes"):
        assert (folder / name).read_text() == "mine"


def test_a_report_replaces_only_its_own_files(tmp_path):
    references = sentences(10)
    experiment = made_up_run(tmp_path / "run", references, references)
    own = {"table3.tsv": "mine", "table2.tsv": "mine too"}
    paper = write_files(tmp_path / "paper", **own)
    for _ in range(2):
        run("lebench", "report", experiment, "--out", paper)
        assert {name: (paper / name).read_text() for name in own} == own
        assert sorted(path.name for path in paper.glob("table?*.tsv")) == ["table2.new.tsv", *sorted(own)]


def test_a_result_that_was_backed_up_is_not_reported(tmp_path):
    references = sentences(10)
    for name in ("run", "run/.backup"):
        made_up_run(tmp_path / name, references, references)
    assert [result["folder"].name for result in read_results([tmp_path])] == ["run"]


def test_a_report_of_an_earlier_release_is_replaced(tmp_path):
    references = sentences(10)
    experiment = made_up_run(tmp_path / "run", references, references)
    old = write_files(tmp_path / "old", **{"index.html": "<title>lebench report</title>", "table4.tsv": "BLEU"})
    run("lebench", "report", experiment, "--out", old)
    assert not (old / "table4.tsv").exists() and not list(old.glob("*.new.*"))


def test_a_speaker_whose_clips_cannot_be_aligned_stops_nothing(finished_copy):
    """One has too few frames for its words. The other, alone in its shard, is noise."""
    recipe = finished_copy("hybrid")
    rows = [row | {"speaker": "all"} for row in recipe.read_table("train")]
    write_wav(recipe.home / "audio/short.wav", 0.15)
    write_wav(recipe.home / "audio/noise.wav", 6, seed=1)
    words = " ".join(row["text"] for row in rows).split()
    rows.append(rows[0] | {"audio": "audio/short.wav", "speaker": "odd"})
    rows.append(rows[0] | {"audio": "audio/noise.wav", "speaker": "odd", "text": " ".join(words[:48])})
    recipe.write_table("train", rows)
    assert "too short for its words: 1; badly aligned: 1" in recipe("--force", "true")
    assert list(table(recipe.home / "exp/kaldi_small_tri3/unaligned")) == ["odd-noise"]
