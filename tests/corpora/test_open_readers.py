"""The readers of the corpora that need no licence, their downloads, and what is known of their use in pre-training."""

import pytest
from file_server import serve_directory
from mirrors import Clip, fleurs_line, massive_row, write_open_corpora, write_shards
from support import noise, reader_of, write_files, write_wav

from lebench.commands import runs
from lebench.corpora.download import obtain
from lebench.corpora.pretraining import notes_on
from lebench.corpora.speech_massive import with_concepts
from lebench.errors import UserError
from lebench.experiments.description import write_description
from lebench.frontend.registry import SHORT_NAMES
from lebench.stages.corpus_notes import published_model

CLIP = Clip("anne", "Réveille-moi mardi", noise(0.2), 16000)


@pytest.fixture
def mirror(tmp_path):
    clips = dict.fromkeys(("train", "dev", "test"), [CLIP] * 3)
    with serve_directory(write_open_corpora(tmp_path / "mirror", clips)) as server:
        yield server


def downloaded(name, folder, sets, **options):
    reader = reader_of(name, folder / "downloads", **options)
    for wanted in reader.downloads(sets):
        obtain(wanted)
    return reader


def test_fleurs_keeps_each_reading_of_a_sentence_and_the_words_in_parentheses(tmp_path):
    for name in "abc":
        write_wav(tmp_path / f"audio/test/{name}.wav")
    quoted = '7\t{}.wav\t"Il dit ""oui"" (enfin)."\t"il dit "oui" enfin\ti l |\t8000\tMALE\n'
    write_files(tmp_path, **{"test.tsv": quoted.format("a") + quoted.format("b") + fleurs_line(8, "c.wav", "Non")})
    reader = reader_of("fleurs", tmp_path)
    said = '"il dit "oui" enfin'
    assert reader.read(reader.find("test"), None).tables["text"] == {"a": said, "b": said, "c": "non"}


def test_a_fleurs_table_that_was_cut_short_is_noticed(tmp_path, caplog):
    for name in "ab":
        write_wav(tmp_path / f"audio/test/{name}.wav")
    line = fleurs_line(1, "a.wav", "oui")
    write_files(tmp_path, **{"test.tsv": line + "2\tb.wav\tNon\tno"})
    with pytest.raises(UserError, match=r"test\.tsv:2: expected FLEURS's table"):
        reader_of("fleurs", tmp_path).read(tmp_path / "test.tsv", None)
    write_files(tmp_path, **{"test.tsv": line})
    with caplog.at_level("WARNING"):
        reader_of("fleurs", tmp_path).read(tmp_path / "test.tsv", None)
    assert "has no row for 1 clips" in caplog.text


@pytest.mark.parametrize(
    ("annotated", "expected"),
    [
        ("quelle heure est-il", "quelle heure est-il <null>"),
        ("à [time : six heures] [date : lundi] merci", "à <null> six heures <time> lundi <date> merci <null>"),
        ("[date : lundi] [date : mardi]", "lundi <date> mardi <date>"),
        ("l'[event_name\u00a0: expo] à [time : 10:30]", "l' <null> expo <event_name> à <null> 10:30 <time>"),
    ],
)
def test_slots_become_concepts(annotated, expected):
    assert with_concepts(annotated, "") == expected


def test_a_broken_annotation_names_its_row(tmp_path):
    rows = [massive_row(1, CLIP), massive_row(2, CLIP) | {"annot_utt": "à [time six heures]"}]
    write_shards(tmp_path / "train", rows, 1)
    reader = reader_of("speech_massive", tmp_path)
    with pytest.raises(UserError, match=r"train-00000-of-00001\.parquet:2: expected slots like"):
        reader.read(reader.find("train"), None)


@pytest.mark.parametrize(("name", "path"), [("fleurs", "fr_fr/dev.tsv"), ("speech_massive", "fr-FR/validation*1-of*")])
def test_a_file_that_is_not_whole_is_not_kept(tmp_path, mirror, name, path):
    (served,) = mirror.directory.glob(path)
    whole = served.read_bytes()
    served.write_bytes(whole[:-40])
    with pytest.raises(UserError, match="is damaged"):
        downloaded(name, tmp_path, ["dev"], corpus_url=mirror.url)
    assert not list(tmp_path.glob(f"downloads/{path}*"))
    served.write_bytes(whole)
    reader = downloaded(name, tmp_path, ["dev"], corpus_url=mirror.url)
    assert len(reader.read(reader.find("dev"), None).utt2spk) == 3


def test_a_download_that_was_killed_after_its_last_byte_is_finished(tmp_path, mirror):
    whole = (mirror.directory / "fr_fr/dev.tsv").read_text(encoding="utf-8")
    write_files(tmp_path / "downloads/fr_fr", **{"dev.tsv.download": whole})
    reader = downloaded("fleurs", tmp_path, ["dev"], corpus_url=mirror.url + "/")
    assert reader.find("dev").read_text(encoding="utf-8") == whole


def test_the_gated_set_is_refused_before_the_others_are_fetched(tmp_path, mirror):
    mirror.gated_paths = ["test"]
    with pytest.raises(UserError, match="--test-sets dev"):
        downloaded("speech_massive", tmp_path, ["train", "dev", "test"], corpus_url=mirror.url)
    assert len(mirror.requests) == 1


def test_only_a_run_that_names_a_corpus_downloads_it(tmp_path, mirror, monkeypatch):
    monkeypatch.setattr(runs, "site_settings", lambda: dict.fromkeys(("FLEURS", "SPEECH_MASSIVE"), "downloads"))
    monkeypatch.setattr(runs, "_home", lambda recipe: tmp_path)
    write_files(tmp_path, **{"run.sh": ""})

    def chosen(*names):
        planned, _ = runs.Benchmark(["none"], ["last"], [0], names, {"mtedx": "/corpora/mtedx"}, {}, {}).runs()
        return {run.title.split(",")[0]: run.command for run in planned}

    pairs = {"mtedx-en", "mtedx-es", "mtedx-pt"}
    downloaded("fleurs", tmp_path, ["test"], corpus_url=mirror.url)
    assert chosen().keys() == chosen("mtedx").keys() == pairs
    downloaded("fleurs", tmp_path, ["train", "dev"], corpus_url=mirror.url)
    assert chosen().keys() == pairs | {"fleurs"}
    assert chosen("free").keys() == pairs | {"mtedx-asr", "fleurs", "speech_massive-slots", "speech_massive-intents"}
    assert "--test-sets dev --corpus" in " ".join(chosen("free")["speech_massive-slots"])


@pytest.mark.parametrize(
    ("reader", "model", "words"),
    [
        ("commonvoice", SHORT_NAMES["xlsr-53"], "XLSR-53"),
        ("commonvoice", "facebook/wav2vec2-xls-r-300m", "XLS-R"),
        ("commonvoice", "utter-project/mHuBERT-147", "Common Voice 11"),
        ("commonvoice", "/cache/hub/models--facebook--mms-1b/snapshots/0a1b", "pre-training data of MMS"),
        ("fleurs", "facebook/mms-1b-all", "fine-tuned on FLEURS"),
        ("fleurs", "facebook/mms-1b", None),
        ("fleurs", SHORT_NAMES["xlsr-53"], None),
        ("commonvoice", SHORT_NAMES["fr-7k-large"], None),
    ],
)
def test_what_a_model_is_known_to_have_heard(reader, model, words):
    assert [words in note for note in notes_on(reader, published_model(model))] == ([True] if words else [])


def test_an_adapted_encoder_has_heard_what_its_original_has(tmp_path):
    frontend = {"checkpoint": {"name": SHORT_NAMES["xlsr-53"]}}
    write_description(tmp_path, {"system": "e2e", "frontend": frontend, "finetune": True, "utterances": {}})
    assert published_model(str(tmp_path / "adapted")) == SHORT_NAMES["xlsr-53"]
