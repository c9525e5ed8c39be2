"""The recipes that need no licence, from a mirror on loopback that has real speech in each corpus's layout."""

import os
import re
import shutil

import pytest
from file_server import Fault, serve_directory
from mirrors import real_clips, write_fleurs, write_open_corpora
from support import Recipe, reader_of, run, table, write_files

from lebench.corpora.download import obtain
from lebench.corpora.synthetic.commonvoice import synthesise
from lebench.data.network import MAX_ATTEMPTS
from lebench.errors import UserError
from lebench.text.concepts import words_alone

# For each recipe: its options, the set that is scored, the file whose transfer breaks, and the references.
CASES = {
    "fleurs": ([], "test", "fr_fr/audio/test.tar.gz", "text"),
    "speech_massive": ([], "dev", "fr-FR/validation-00001-of-00002.parquet", "text.concepts"),
    "mtedx": (["--task", "asr"], "test.fr-fr", "mtedx_fr.tgz", "text"),
}
CUT = 20_000
RANGES_AFTER_OUTAGE = [None] + [f"bytes={CUT}-"] * (MAX_ATTEMPTS + 1)


@pytest.fixture(scope="module")
def few_clips(real_data, tmp_path_factory):
    clips = real_clips(real_data, {"train": 3, "dev": 4, "test": 4})
    return write_open_corpora(tmp_path_factory.mktemp("mirror"), clips), clips


def interrupted(name, home, mirror, *options):
    """A recipe whose download has broken. That is done in this process, which is quicker than starting run.sh."""
    own_options, scored, broken, _ = CASES[name]
    places = ["--corpus", home / "downloads", "--corpus-url", mirror.url]
    recipe = Recipe(name, home, *own_options, *places, "--test-sets", scored, "--nj", 1, *options)
    mirror.faults[broken] = [Fault(drop_after=CUT)] + [Fault(status=503)] * MAX_ATTEMPTS
    with pytest.raises(UserError, match="Run again to go on"):
        for wanted in reader_of(name, home / "downloads", corpus_url=mirror.url).downloads([scored]):
            obtain(wanted)
    assert not (home / "downloads" / broken).exists()
    return recipe


def test_fleurs_scores_after_a_broken_download_of_its_test_set_alone(tmp_path, few_clips):
    folder, clips = few_clips
    # The last clip gets no word.
    lines = [f"4{index:018d}.wav {clip.text * (index < 3)}\n" for index, clip in enumerate(clips["test"])]
    write_files(tmp_path, hypotheses="".join(lines))
    with serve_directory(folder) as mirror:
        external = ["--system", "external", "--hypotheses", tmp_path / "hypotheses", "--normalise", "commonvoice"]
        recipe = interrupted("fleurs", tmp_path, mirror, *external)
        recipe()
    assert {request.path for request in mirror.requests} == {"fr_fr/test.tsv", "fr_fr/audio/test.tar.gz"}
    assert mirror.get_ranges("fr_fr/audio/test.tar.gz") == RANGES_AFTER_OUTAGE
    result = recipe.result()
    words = [len(re.findall(r"\w+", clip.text)) for clip in clips["test"]]
    assert result["scores"]["test"]["value"] == pytest.approx(100 * words[-1] / sum(words), abs=0.01)
    assert "is_synthetic" not in result["corpus"] and "notes" not in result


@pytest.mark.parametrize("name", ["speech_massive", "mtedx"])
def test_a_recipe_imports_after_a_broken_download(tmp_path, few_clips, name):
    folder, clips = few_clips
    _, scored, broken, references = CASES[name]
    with serve_directory(folder) as mirror:
        untrained = ["--system", "external", "--hypotheses", os.devnull]
        interrupted(name, tmp_path, mirror, *untrained, "--stop-stage", 1)()
    assert mirror.get_ranges(broken) == RANGES_AFTER_OUTAGE
    assert not any("train" in request.path or "test" in request.path for request in mirror.requests)
    expected = clips[scored.partition(".")[0]]
    found = table(tmp_path / "data" / scored / references).values()
    assert sorted(words_alone(line).lower() for line in found) == sorted(
        " ".join(clip.text.lower().split()) for clip in expected
    )
    (durations,) = tmp_path.glob("dump/sets/*/audio/utt2dur")
    seconds = sorted(len(clip.samples) / clip.rate for clip in expected)
    assert sorted(map(float, table(durations).values())) == pytest.approx(seconds, abs=0.002)


def test_a_dry_run_lists_the_downloads_and_makes_none(tmp_path):
    with serve_directory(tmp_path) as mirror:
        command = ["lebench", "run", "--ssl", "none", "--recipes", "fleurs", "--dry-run", "--corpus-url", mirror.url]
        printed = run(*command, "--corpus", f"fleurs={tmp_path}/downloads", env={"LEBENCH_SITE": os.devnull})
    assert re.search(r"/fr_fr/audio/train\.tar\.gz +1\.73 GB", printed)
    assert "The downloads take about 2.22 GB" in printed
    assert (mirror.requests, list(tmp_path.iterdir())) == ([], [])


def test_shards_are_listed_as_a_pattern(tmp_path):
    (wanted,) = reader_of("speech_massive", tmp_path / "downloads").downloads(["dev"])
    assert wanted.files.endswith("/fr-FR/validation-*.parquet")


def test_a_mistaken_folder_or_mirror_is_explained(tmp_path):
    recipe = Recipe("fleurs", tmp_path, "--corpus", tmp_path / "fleurs")
    assert "is not a folder. It is downloaded only into a folder named downloads" in recipe(fails=True)
    assert "a whole address, such as http://localhost:1" in recipe("--corpus-url", "localhost:1", fails=True)


def test_a_synthetic_corpus_is_known_by_its_marker(finished):
    assert finished.result()["corpus"]["is_synthetic"] is True


@pytest.mark.slow
def test_a_scored_run_gets_its_note_when_stage_6_is_run_again(tmp_path, large_encoder):
    """A tiny random encoder has the place of XLSR-53 in a cache of the hub's."""
    cached = tmp_path / "hub/models--facebook--wav2vec2-large-xlsr-53"
    shutil.copytree(large_encoder, cached / "snapshots" / ("a" * 40))
    write_files(cached / "refs", main="a" * 40)
    corpus = tmp_path / "corpus"
    synthesise(corpus, {"train": 16, "dev": 2, "test": 2})
    options = ["--corpus", corpus, "--ssl", "xlsr-53", "--preset", "small", "--max-epoch", 1, "--nj", 1]
    recipe = Recipe("commonvoice", tmp_path, *options, env={"HF_HUB_CACHE": str(cached.parent), "HF_HUB_OFFLINE": "1"})
    recipe()
    assert "notes" not in recipe.result()
    (corpus / "SYNTHETIC_SPEECH").unlink()
    recipe("--stage", 6)
    (note,) = recipe.result()["notes"]
    assert note.startswith("Common Voice, French included, is in the pre-training data of XLSR-53.")
    assert "is_synthetic" not in recipe.result()["corpus"]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_recipe_trains_to_a_score_after_a_broken_download(tmp_path, real_data, name):
    sizes = {"train": 150, "dev": 20, "test": 20}
    folder = write_open_corpora(tmp_path / "mirror", real_clips(real_data, sizes))
    with serve_directory(folder) as mirror:
        recipe = interrupted(name, tmp_path, mirror, "--preset", "small", "--max-epoch", 4)
        recipe()
    result, scored = recipe.result(), CASES[name][1]
    score, losses = result["scores"][scored], result["curves"]["loss"]["training"]
    assert (score["sentences"], score["missing"]) == (20, 0)
    assert {each["utterances"] - each["unusable"] for each in result["corpus"]["sets"].values()} == {150, 20}
    assert losses[-1] < 0.8 * losses[0]
    assert "the corpus and task are not the benchmark's" in result["not_comparable"]
    assert name in run("lebench", "report", tmp_path / "exp", "--out", tmp_path / "report")


@pytest.mark.slow
def test_intents_reach_a_score_after_a_broken_download(tmp_path, real_data):
    folder = write_open_corpora(tmp_path / "mirror", real_clips(real_data, {"train": 150, "dev": 20, "test": 20}))
    with serve_directory(folder) as mirror:
        recipe = interrupted("speech_massive", tmp_path, mirror, "--task", "classify", "--preset", "small")
        recipe()
    predictions = table(recipe.experiment() / "decode_dev/predictions")
    labels = table(tmp_path / "data/dev/utt2label")
    right = [predictions[key] == label for key, label in labels.items()]
    assert len(right) == 20
    assert recipe.result()["scores"]["dev"]["value"] == pytest.approx(100 * sum(right) / len(right))


@pytest.mark.slow
def test_whisper_recognises_the_speech_of_a_fleurs_mirror(tmp_path, real_data):
    """Clips that were joined with the wrong rows would give a WER of about 100."""
    write_fleurs(tmp_path / "mirror", real_clips(real_data, {"test": 16}))
    whisper = ["--system", "pretrained", "--model", "openai/whisper-tiny", "--set", "search.num_beams=5"]
    with serve_directory(tmp_path / "mirror") as mirror:
        recipe = interrupted("fleurs", tmp_path, mirror, *whisper, "--normalise", "whisper")
        recipe()
    score = recipe.result()["scores"]["test"]
    assert score["sentences"] == 16
    assert score["value"] < 75
