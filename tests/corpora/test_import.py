import csv
import random

import pytest
from support import run, table, util, write_wav

from lebench.corpora import table as table_reader
from lebench.data.delimited import read_rows
from lebench.data.validate import validate
from lebench.errors import UserError

CLEAN = "audio\tspeaker\tstart\tend\ttext\na.wav\tÉric\t0\t0.25\tL'été, déjà\na.wav\tzoé\t0.25\t0.5\tŒuvre\n"


def imported(folder, content):
    write_wav(folder / "a.wav")
    (folder / "t.tsv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return table_reader.read(folder / "t.tsv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_french_spreadsheet_gives_the_same_as_a_clean_file(tmp_path, encoding):
    saved = "Mon corpus;;;;\r\nAudio ;SPEAKER;Start;End;Text;\r\n;;;;\r\na.wav;Éric;0;0,25;L'été, déjà;\r\n\r\n"
    saved += 'a.wav;zoé ;0,25;0,5;"Œuvre"\r\n'
    clean = imported(tmp_path, CLEAN)
    assert clean.tables["segments"]["zoé-a-00000250-00000500"] == "a 0.25 0.5"
    assert imported(tmp_path, saved.encode(encoding)) == clean


@pytest.mark.parametrize("delimiter", ["\t", ";"])
def test_quotes_and_words_for_nothing_are_text(tmp_path, delimiter):
    sentences = ['"Bonjour, dit-il.', "NA", "null", 'Adieu."', "$(touch made)"]
    rows = [["id", "text", "audio"], *([f"u{n}", sentence, "a.wav"] for n, sentence in enumerate(sentences))]
    data = imported(tmp_path, "".join(delimiter.join(row) + "\n" for row in rows))
    assert list(data.tables["text"].values()) == sentences


@pytest.mark.parametrize(
    ("delimiter", "quoting"), [(",", csv.QUOTE_MINIMAL), (";", csv.QUOTE_ALL), ("\t", csv.QUOTE_ALL)]
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path, delimiter, quoting):
    generator = random.Random(0)
    texts = ["".join(generator.choices("aé ,;\"'", k=generator.randint(0, 9))).strip() for _ in range(300)]
    rows = [{"audio": f"{n}.wav", "text": text, "en": "x"} for n, text in enumerate([*texts, "deux\nlignes"])]
    with (tmp_path / "t.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter=delimiter, quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
    assert [row for _, row in read_rows(tmp_path / "t.csv", ("audio", "text"))] == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("son\ttext\na.wav\toui\n", "t.tsv:1: expected a header with the columns audio and text"),
        ("audio,text\na.wav,oui, non\n", "t.tsv:2: 3 cells"),
        ("audio\ttext\na.wav\toui\n\na.wav\tnon\n", "t.tsv:4: the utterance a is already at .*t.tsv:2"),
        ("audio\ttext\tstart\tend\na.wav\toui\t2\t1\n", "t.tsv:2: the end"),
        ("audio\ttext\tstart\tend\na.wav\toui\t1 s\tfin\n", "t.tsv:2: start and end must both be in seconds"),
        ("audio\ttext\n", "lists no utterance"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not a text file"),
    ],
)
def test_bad_tables_name_the_line(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        imported(tmp_path, content)


def test_awkward_ids_validate(tmp_path):
    rows = "".join(f"{key}\t{key.split('_')[0]}\ta.wav\toui\n" for key in ("1_2", "13_1", "-x_1"))
    imported(tmp_path, "id\tspeaker\taudio\ttext\n" + rows).write(tmp_path / "data")
    util("validate_data_dir.sh", "--no-feats", tmp_path / "data")
    assert list(table(tmp_path / "data/text")) == ["-x+-x_1", "1+1_2", "13+13_1"]
    run("bash", "-c", "LC_ALL=C sort -k2 -C utt2spk && LC_ALL=C sort -C utt2spk", cwd=tmp_path / "data")


def test_any_speakers_and_ids_validate(tmp_path):
    generator = random.Random(0)
    for _ in range(100):
        speakers = ["".join(generator.choices("1a-_é#+,", k=generator.randint(1, 3))) for _ in range(6)]
        rows = [f"{generator.choice(['', s, s + '_'])}u{n}\t{s}\ta.wav\toui\n" for n, s in enumerate(speakers)]
        data = imported(tmp_path, "id\tspeaker\taudio\ttext\n" + "".join(rows))
        data.write(tmp_path / "data")
        validate(tmp_path / "data", ["text"])
        assert sorted(data.utt2spk.values()) == sorted(speakers)


def test_clips_with_one_name_in_two_folders_stay_apart(tmp_path):
    paths = [write_wav(tmp_path / folder / "1.wav") for folder in ("x", "y z")]
    data = imported(tmp_path, "audio\ttext\ten\nx/1.wav\tun\tone\ny z\\1.wav\tdeux\n")
    assert list(data.tables["wav.scp"].values()) == list(map(str, paths))
    assert list(data.tables["text.tc.en"].values()) == ["one", ""]


def test_common_voice_2020(real_data, tmp_path):
    run("lebench", "import", "commonvoice", real_data / "corpora/commonvoice-6.1", tmp_path)
    util("validate_data_dir.sh", "--no-feats", tmp_path)
    assert (len(table(tmp_path / "text")), len(table(tmp_path / "spk2utt"))) == (100, 76)


def test_common_voice_2024(real_data, tmp_path):
    sample = real_data / "samples/commonvoice-2024"
    error = run("lebench", "import", "commonvoice", sample / "validated.tsv", tmp_path / "data", fails=True)
    assert "most clips are missing" in error
    assert not (tmp_path / "data").exists()

    header, *rows = (line.split("\t") for line in (sample / "validated.tsv").read_text().splitlines())
    present = [row for row in rows if (sample / "clips" / row[1]).exists()]
    (tmp_path / "cut.tsv").write_text("".join("\t".join(row) + "\n" for row in [header, *present]))
    (tmp_path / "clips").symlink_to(sample / "clips")
    run("lebench", "import", "commonvoice", tmp_path / "cut.tsv", tmp_path / "data")
    assert len(present) == 3
    assert table(tmp_path / "data/text") == {f"{row[0]}-{row[1][:-4]}": " ".join(row[3].split()) for row in present}
