import numpy as np
import pytest
from support import run, table, util, write_files, write_wav

from lebench.data.traces import read_table

ARFF = """% a comment
@RELATION g
@attribute Instance_name string
@ATTRIBUTE 'frameTime' numeric
@attribute GoldStandard numeric

@DATA

'a, b',0.00,0.5
x, 0.04 ,-1e-1
"""


def avec(folder, **labels):
    for name, text in labels.items():
        write_wav(folder / f"unpacked/recordings_audio/{name}.wav")
        for dimension in ("arousal", "valence") if text else ():
            write_files(folder / "unpacked/ratings_gold_standard" / dimension, **{f"{name}.arff": text})
    return folder


def test_the_avec_package(tmp_path):
    withheld = ARFF.replace("0.5", "?").replace("-1e-1", "?")
    corpus = avec(tmp_path / "c", train_1=ARFF, train_2=ARFF.replace("\n", "\r\n"), dev_1=withheld, test_1="")
    for name in ("train", "dev", "test"):
        run("lebench", "import", "recola", corpus, tmp_path / name)
        util("validate_data_dir.sh", "--no-feats", "--no-text", tmp_path / name)
    assert table(tmp_path / "train/utt2trace_valence") == dict.fromkeys(["train_1", "train_2"], "0 0.5 0.04 -0.1")
    assert not [*tmp_path.glob("dev/utt2trace*"), *tmp_path.glob("test/utt2trace*")]
    util("subset_data_dir.sh", "--first", tmp_path / "train", 1, tmp_path / "one")
    assert list(table(tmp_path / "one/utt2trace_arousal")) == ["train_1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "train_2.arff is missing or holds no value"),
        (ARFF.replace("0.5", "?"), "train_2.arff:9: expected a number"),
        (ARFF + "x,0,08,0,1\n", "train_2.arff:11: 5 values"),
        (ARFF.replace("frameTime", "t"), "expected the attributes frameTime and GoldStandard, and found"),
        ("time;a\n0;1\n", "expected ARFF"),
    ],
)
def test_a_bad_label_file_is_named(tmp_path, text, message):
    corpus = avec(tmp_path, train_1=ARFF, train_2=text)
    assert message in run("lebench", "import", "recola", corpus, tmp_path / "train", fails=True)


def test_the_annotators_are_averaged_and_the_speakers_dealt_out(tmp_path):
    for number in range(16, 22):
        write_wav(tmp_path / f"RECOLA-Audio-recordings/P{number}.wav")
        for dimension in ("arousal", "valence"):
            folder = tmp_path / "RECOLA-Annotation/emotional_behaviour" / dimension
            write_files(folder, **{f"P{number}.csv": "time;FM1 ;FM2 ;FF1\n0;0.1;0.2;0.6\n0,04;0;0;-0,3\n"})
    run("lebench", "import", "recola", tmp_path, tmp_path / "out", "--split", "dev")
    traces = read_table(tmp_path / "out/utt2trace_arousal")
    assert list(traces) == ["P17", "P20"]
    np.testing.assert_allclose(traces["P20"], [[0, 0.04], [0.3, -0.1]])


def test_a_column_of_other_labels_is_left_alone(tmp_path):
    write_files(tmp_path, **{"t.csv": f"audio,text,labels\n{write_wav(tmp_path / 'a.wav')},oui,happy\n"})
    run("lebench", "import", "table", tmp_path / "t.csv", tmp_path / "out")
    assert table(tmp_path / "out/text") == {"a": "oui"}


def test_allosat_takes_its_times_from_the_second_column(tmp_path):
    write_wav(tmp_path / "audio/007.wav")
    write_files(tmp_path / "annotations/labels", **{"007.csv": ";t;Satisfaction\n0;0.25;0.5\n1;0.5;0.4\n"})
    write_files(tmp_path, **{"dev.txt": "\r\n007 \r\n"})
    run("lebench", "import", "allosat", tmp_path / "dev.txt", tmp_path / "out")
    assert table(tmp_path / "out/utt2trace_satisfaction") == {"007": "0.25 0.5 0.5 0.4"}
    assert "expected audio/ beside" in run("lebench", "import", "allosat", tmp_path / "out", tmp_path / "x", fails=True)
