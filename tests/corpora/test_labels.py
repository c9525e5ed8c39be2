"""`utt2label`, from a column named `label`."""

import json

import pyarrow
import pyarrow.parquet
import pytest
from mirrors import Clip, massive_row, write_shards
from support import noise, reader_of, write_files, write_wav

from lebench.corpora import table
from lebench.corpora.rows import audio_column_of
from lebench.data.datadir import DataDir
from lebench.data.operations import combine
from lebench.data.validate import validate
from lebench.errors import UserError


@pytest.fixture
def imported(tmp_path):
    for name in "abc":
        write_wav(tmp_path / f"{name}.wav")
    return lambda content: table.read(write_files(tmp_path, **{"t.csv": content}) / "t.csv")


def test_labels_follow_their_utterances(tmp_path, imported):
    data = imported("audio,Label\na.wav,colère  froide\nb.wav,0\ngone.wav,joie\nc.wav,joie\n")
    labels = {"a": "colère froide", "b": "0", "c": "joie", "gone": "joie"}
    assert data.tables["utt2label"] == labels
    data.subset(["a"]).write(tmp_path / "first")
    data.subset(["b", "c", "gone"]).write(tmp_path / "others")
    assert DataDir.read(tmp_path / "first").tables["utt2label"] == {"a": "colère froide"}
    assert combine([tmp_path / "first", tmp_path / "others"]).tables["utt2label"] == labels
    assert len(audio_column_of(tmp_path / "t.csv")) == 4  # the probe still takes it as audio without transcripts
    write_files(tmp_path / "first", utt2label="a\n")
    with pytest.raises(UserError, match="utt2label:1: expected an utterance and its label"):
        validate(tmp_path / "first", ())


@pytest.mark.parametrize(
    ("first", "second", "marks"),
    [
        ("a.wav,anne\nb.wav,", "c.wav,paul", {"anne-a": "0", "b": "1", "paul-c": "0"}),
        ("a.wav,\nb.wav,", "c.wav,paul", {"a": "1", "b": "1", "paul-c": "0"}),
        ("a.wav,anne\nb.wav,", "c.wav,", {"anne-a": "0", "b": "1", "c": "1"}),
        ("a.wav,anne", "c.wav,paul", None),
        ("a.wav,", "c.wav,", None),
    ],
)
def test_a_combined_set_knows_which_utterances_lack_a_speaker(tmp_path, imported, first, second, marks):
    for name, rows in {"first": first, "second": second}.items():
        imported("audio,speaker,label\n" + "".join(f"{row},joie\n" for row in rows.split())).write(tmp_path / name)
    assert combine([tmp_path / "first", tmp_path / "second"]).tables.get("utt2unnamed") == marks


def test_an_empty_label_stops_only_a_table_that_has_no_other_target(imported):
    with pytest.raises(UserError, match=r"t\.csv:3: the label is empty"):
        imported("audio,label\na.wav,joie\nb.wav,\n")
    tables = imported("audio,text,label\na.wav,oui,checked\nb.wav,non,\n").tables
    assert tables["text"] == {"a": "oui", "b": "non"}
    assert "utt2label" not in tables


def test_classes_under_the_name_of_ratings_are_pointed_out(imported):
    with pytest.raises(UserError, match=r"t\.csv:2: .* call it label"):
        imported("audio,labels\na.wav,joie\n")


def test_a_parquet_files_classes_keep_their_names(tmp_path):
    rows = [{"audio": str(write_wav(tmp_path / f"{name}.wav")), "label": index} for index, name in enumerate("ab")]
    features = {"info": {"features": {"label": {"names": ["joie", "peur"], "_type": "ClassLabel"}}}}
    content = pyarrow.Table.from_pylist(rows, metadata={"huggingface": json.dumps(features)})
    pyarrow.parquet.write_table(content, tmp_path / "train.parquet")
    assert table.read(tmp_path / "train.parquet").tables["utt2label"] == {"a": "joie", "b": "peur"}


def test_speech_massives_label_is_the_intent(tmp_path):
    write_shards(tmp_path / "train", [massive_row(7, Clip("anne", "réveille-moi mardi", noise(0.2), 16000))], 1)
    reader = reader_of("speech_massive", tmp_path)
    tables = reader.read(reader.find("train"), None).tables
    assert tables["utt2label"] == {"anne-7": "alarm_set"}
    assert tables["text.concepts"] == {"anne-7": "réveille-moi <null> mardi <date>"}
