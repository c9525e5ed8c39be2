import random

import pytest
from support import table, util, write_files, write_wav

from lebench.data.operations import split_evenly
from lebench.data.textfile import decode

FILES = {
    "wav_scp": "r1 /a.wav\nr2 sox b.flac -t wav - |\n",
    "segments": "a-1 r1 0 1.5\na-2 r1 1.5 2\nb-1 r2 0 3\nc-1 r2 3 3.2\n",
    "text": "a-1 été\na-2\nb-1 Œuvre\nc-1 oui\n",
    "utt2spk": "a-1 a\na-2 a\nb-1 b\nc-1 c\n",
    "spk2utt": "a a-1 a-2\nb b-1\nc c-1\n",
}


@pytest.fixture
def data(tmp_path):
    return write_files(tmp_path / "data", **FILES)


def validate(folder, **options):
    return util("validate_data_dir.sh", "--no-feats", folder, env={"LC_ALL": "C"}, **options)


def test_accented_text_validates_in_the_c_locale(data):
    assert "Successfully validated" in validate(data)
    assert "feats.scp is missing" in util("validate_data_dir.sh", data, fails=True)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("text", "a-2\n", "", "text: no line for the utterance a-2"),
        ("text", "oui", "<s>", "text:4: the word <s>"),
        ("text", "a-1 été\na-2\n", "a-2\na-1 été\n", "text:2: not in byte order"),
        ("text", "oui\n", "oui", "no newline"),
        ("segments", "1.5 2", "2 1.5", "segments:2: expected"),
        ("wav_scp", "/a.wav", "~/a.wav", "wav.scp:1: expected"),
        ("spk2utt", " a-2", "", "not the inverse"),
        ("utt2spk", "b-1 b", "b-1 z", "utt2spk:4: not in order by speaker"),
    ],
)
def test_each_fault_is_named_with_its_line(data, name, old, new, message):
    write_files(data, **{name: FILES[name].replace(old, new)})
    assert message in validate(data, fails=True)


def test_fix_sorts_filters_and_keeps_the_originals(data):
    original = "b-1 Œuvre\r\na-1 été\r\n\r\na-1 été\r\nz-9 trop\r\n".encode("cp1252")
    (data / "text").write_bytes(original)
    util("fix_data_dir.sh", data)
    validate(data)
    assert table(data / "text") == {"a-1": "été", "b-1": "Œuvre"}
    assert (data / ".backup/text").read_bytes() == original


def test_copy_and_combine(data, tmp_path):
    util("copy_data_dir.sh", "--utt-prefix", "x", "--spk-prefix", "x", data, tmp_path / "copy")
    util("combine_data.sh", tmp_path / "both", data, tmp_path / "copy")
    validate(tmp_path / "both")
    assert table(tmp_path / "both/spk2utt")["xa"] == "xa-1 xa-2"
    assert len(table(tmp_path / "both/text")) == 8


@pytest.mark.parametrize(
    ("options", "kept"),
    [([], "a-1 b-1"), (["--first"], "a-1 a-2"), (["--last"], "b-1 c-1"), (["--shortest"], "a-2 c-1")],
)
def test_subsets(data, tmp_path, options, kept):
    util("subset_data_dir.sh", *options, data, 2, tmp_path / "part")
    validate(tmp_path / "part")
    assert list(table(tmp_path / "part/text")) == kept.split()


def test_a_subset_by_list_keeps_only_its_recordings(data, tmp_path):
    write_files(tmp_path, ids="b-1 anything\n")
    util("subset_data_dir.sh", "--utt-list", tmp_path / "ids", data, tmp_path / "part")
    assert list(table(tmp_path / "part/wav.scp")) == ["r2"]


def test_split_keeps_speakers_whole(data):
    util("split_data.sh", data, 2)
    assert [list(table(data / f"split2/{n}/spk2utt")) for n in (1, 2)] == [["a"], ["b", "c"]]
    assert "cannot make 4 parts" in util("split_data.sh", data, 4, fails=True)


def test_even_splits_cover_everything_once():
    generator = random.Random(0)
    for _ in range(500):
        sizes = [generator.choice([1, 2, 50]) for _ in range(generator.randint(1, 12))]
        runs = split_evenly(sizes, count := generator.randint(1, len(sizes)))
        assert len(runs) == count and all(runs)
        assert [index for run in runs for index in run] == list(range(len(sizes)))


def test_durations(tmp_path):
    write_files(tmp_path, wav_scp=f"a {write_wav(tmp_path / 'a.wav', 0.75)}\n", utt2spk="a a\n")
    util("data/get_utt2dur.sh", tmp_path)
    assert table(tmp_path / "utt2dur") == {"a": "0.75"}


def test_line_filters(data, tmp_path):
    assert util("utt2spk_to_spk2utt.pl", data / "utt2spk") == FILES["spk2utt"]
    assert util("spk2utt_to_utt2spk.pl", stdin=FILES["spk2utt"]) == FILES["utt2spk"]
    write_files(tmp_path, ids="a-1\nc-1 x\n")
    assert util("filter_scp.pl", tmp_path / "ids", data / "text") == "a-1 été\nc-1 oui\n"
    assert util("filter_scp.pl", "--exclude", tmp_path / "ids", stdin=FILES["text"]) == "a-2\nb-1 Œuvre\n"
    util("split_scp.pl", data / "text", tmp_path / "1", tmp_path / "2")
    assert (tmp_path / "2").read_text() == "b-1 Œuvre\nc-1 oui\n"


def test_best_wer():
    lines = (
        "e/wer_7:%WER 10.50 [ 21 / 200, 0 ins, 0 del, 21 sub ]\ne/wer_8:%WER 9.00 [ 18 / 200, 1 ins, 0 del, 17 sub ]\n"
    )
    assert util("best_wer.sh", stdin=lines) == "%WER 9.00 [ 18 / 200, 1 ins, 0 del, 17 sub ] e/wer_8\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_decoded_however_short_or_odd(encoding):
    words = [
        "été",
        "Œuvre",
        "l’usine",
        "À",
        "«",
        "»",
        "5 €",
        "…",
        "ça",
        "a_1.wav",
        "\t",
        ";",
        "\n",
        "{}",
        "où",
        "°",
        "x",
    ]
    generator = random.Random(0)
    for _ in range(400):
        text = " ".join(generator.choices(words, k=generator.randint(1, 30)))
        assert decode(text.encode(encoding), "text") == text
