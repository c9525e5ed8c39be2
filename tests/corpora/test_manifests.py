"""One small corpus in each form that toolkits and spreadsheets give it."""

import csv
import gzip
import json

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import soundfile
from support import noise, reader_of, run, table, write_files, write_wav

from lebench.data.audio import read_recording
from lebench.data.clips import clips_in, read_clips
from lebench.data.workbook import sheets
from lebench.errors import UserError

ROWS = [("a.wav", "anne", "Oui, « déjà »", 0.5, 1.25), ("b.wav", "luc", 'il dit "non"', 0, 1)]


@pytest.fixture
def corpus(tmp_path):
    for seed, (name, *_) in enumerate(ROWS):
        write_wav(tmp_path / name, 2, seed)
    return tmp_path


def rows_of(data):
    sources, text = data.tables["wav.scp"], data.tables["text"]
    return [
        (sources[recording].rpartition("/")[2], data.utt2spk[key], text[key], start, end)
        for key, (recording, start, end) in sorted(data.segments().items())
    ]


def read(name, corpus, split="train"):
    reader = reader_of(name, corpus)
    return reader.read(reader.find(split), split)


def write_lines(path, records):
    text = "".join(json.dumps(record) + "\n" for record in records).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("Fichier|Locuteur|Transcription|Début (s)|Fin (s)", lambda start, end: (start, end)),
        ("wav|spk_id|wrd|start_ms|end_ms", lambda start, end: (1000 * start, 1000 * end)),
        ("path|speaker_id|sentence|offset|duration", lambda start, end: (start, end - start)),
        ("file|spk|transcript|onset|offset", lambda start, end: (start, end)),
        ("file_name|speaker|text|Begin Time|End Time", lambda *times: [f"00:00:{time:06.3f}" for time in times]),
    ],
)
@pytest.mark.parametrize("suffix", ["tsv", "xlsx", "jsonl"])
def test_the_usual_names_of_columns(corpus, header, times, suffix):
    names, rows = header.split("|"), [[*row[:3], *times(*row[3:])] for row in ROWS]
    if suffix == "xlsx":
        workbook = openpyxl.Workbook()
        sheet = workbook.create_sheet()
        for row in (["Mon corpus"], [], names, *rows):
            sheet.append(row)
        workbook.save(corpus / "train.xlsx")
    elif suffix == "jsonl":
        write_lines(corpus / "train.jsonl", (dict(zip(names, row, strict=True)) for row in rows))
    else:
        with (corpus / "train.tsv").open("w") as stream:
            csv.writer(stream, delimiter="\t").writerows([names, *rows])
    assert rows_of(read("table", corpus)) == ROWS


def test_importing_says_which_columns_it_used_and_which_words_are_optional(corpus):
    write_files(corpus, **{"t.csv": "path;sentence;age\na.wav;euh je p- (ne) pars (pas du tout);20\n"})
    printed = run("bash", "-c", "lebench import table t.csv data 2>&1", cwd=corpus)
    assert "columns used: path (as audio), sentence (as text); ignored: age" in printed
    assert "optional: 3 (hesitations: 1, fragments: 1, in parentheses: 1)" in printed


def test_only_common_voice_keeps_the_quotes_around_a_cell(corpus):
    write_files(corpus, **{"train.tsv": 'audio\ttext\na.wav\t"Oui, merci."\nb.wav\t"Oui" ou "non"\n'})
    assert list(read("table", corpus).tables["text"].values()) == ["Oui, merci.", '"Oui" ou "non"']
    write_wav(corpus / "clips/c.wav")
    write_files(corpus, **{"train.tsv": 'client_id\tpath\tsentence\nx\tc.wav\t"Oui, merci."\n'})
    for name in ("table", "commonvoice"):
        assert read(name, corpus).tables["text"] == {"x-c": '"Oui, merci."'}


@pytest.mark.parametrize("as_cuts", [False, True])
def test_lhotses_manifests(corpus, as_cuts):
    (corpus / "manifests").mkdir()
    recordings = [{"id": name, "sources": [{"type": "file", "channels": [0], "source": name}]} for name, *_ in ROWS]
    supervisions = [
        {"id": speaker, "recording_id": name, "start": start, "duration": end - start, "channel": 0}
        | {"speaker": speaker, "text": text}
        for name, speaker, text, start, end in ROWS
    ]
    if as_cuts:
        cuts = [
            {"start": each["start"], "supervisions": [each | {"start": 0}], "recording": recording}
            for each, recording in zip(supervisions, recordings, strict=True)
        ]
        write_lines(corpus / "manifests/x_cuts_train.jsonl.gz", cuts)
    else:
        write_lines(corpus / "manifests/x_recordings_train.jsonl.gz", recordings)
        write_lines(corpus / "manifests/x_supervisions_train.jsonl.gz", supervisions)
    assert rows_of(read("jsonl", corpus / "manifests")) == ROWS


def test_a_supervision_is_read_from_its_own_channel(tmp_path):
    soundfile.write(tmp_path / "call.wav", np.outer(noise(1), [0, 1]), 16000)
    recording = {"id": "r", "sources": [{"type": "file", "channels": [0, 1], "source": "call.wav"}]}
    said = [{"id": f"u{n}", "start": 0, "duration": 1, "channel": n, "text": "oui"} for n in (0, 1)]
    write_lines(tmp_path / "train.jsonl", [{"start": 0, "supervisions": said, "recording": recording}])
    left, right = map(read_recording, read("jsonl", tmp_path).tables["wav.scp"].values())
    assert right.std() > 0.08 and not left.any()


def test_parquet_files_hold_their_audio(corpus):
    (corpus / "data").mkdir()
    for part in range(2):
        clips = [{"bytes": (corpus / name).read_bytes(), "path": f"{part}{name}"} for name, *_ in ROWS]
        rows = pyarrow.table({"id": [7, 7], "audio": clips, "transcription": ["un", "deux"], "tokens": [[1], [2]]})
        path = corpus / f"data/validation-0000{part}-of-00002.parquet"
        pyarrow.parquet.write_table(rows, path, row_group_size=1 + part)
    run("lebench", "import", "parquet", "--sets", "dev", corpus, corpus / "out")
    assert table(corpus / "out/dev/text") == {"0a": "un", "0b": "deux", "1a": "un", "1b": "deux"}
    for key, clip in clips_in(corpus / "out/dev").items():
        ((_, samples),) = read_clips([clip])
        assert np.array_equal(samples, read_recording(str(corpus / f"{key[1]}.wav")))
    path.unlink()
    with pytest.raises(UserError, match="has 1 of the 2 files of validation"):
        read("parquet", corpus, "dev")


def test_an_audio_folder(tmp_path):
    write_wav(tmp_path / "train/a.wav")
    write_files(tmp_path / "train", **{"metadata.csv": "file_name,transcription\na.wav,oui\n"})
    assert read("table", tmp_path).tables["text"] == {"a": "oui"}


def test_spontaneous_speech_has_its_splits_in_one_table(tmp_path):
    rows = ["client_id\taudio_file\tprompt\ttranscription\tsplit", "x\ta.wav\tQuoi ?\tle [noise] bac\ttrain"]
    rows += ["y\tb.wav\tQuoi ?\tnon\ttest", "y\tc.wav\tQuoi ?\t\t"]
    write_files(tmp_path / "sps-corpus-1.0-fr", **{"ss-corpus-fr.tsv": "\n".join(rows)})
    for name in "abc":
        write_wav(tmp_path / f"sps-corpus-1.0-fr/audios/{name}.wav")
    assert read("commonvoice", tmp_path, "train").tables["text"] == {"x-a": "le bac"}
    assert read("commonvoice", tmp_path, "test").tables["text"] == {"y-b": "non"}


def test_spontaneous_speech_that_is_not_split_yet_is_imported_whole(tmp_path):
    rows = ["client_id\taudio_file\ttranscription\tsplit\tquality_tags", 'x\ta.wav\t"le ""bac"""\t\tshort|low']
    write_files(tmp_path, **{"ss-corpus-fr.tsv": "\n".join(rows)})
    write_wav(tmp_path / "audios/a.wav")
    with pytest.raises(UserError, match="not split into sets"):
        read("commonvoice", tmp_path, "train")
    run("lebench", "import", "commonvoice", tmp_path, tmp_path / "all")
    assert table(tmp_path / "all/text") == {"x-a": 'le "bac"'}


def test_a_formula_without_a_value_is_not_an_empty_transcript(corpus):
    workbook = openpyxl.Workbook()
    for row in (["audio", "text"], ["a.wav", "oui"], ["b.wav", "=LOWER(B2)"]):
        workbook.active.append(row)
    workbook.save(corpus / "train.xlsx")
    with pytest.raises(UserError, match=r"train.xlsx:3: the formula in B3 was never computed"):
        read("table", corpus)


def test_workbook_keeps_only_the_columns_that_hold_values(tmp_path):
    workbook = openpyxl.Workbook()
    for row_number, name in ((1, "audio"), (1_000_000, "a.wav")):
        workbook.active.cell(row_number, 2, name)
        workbook.active.cell(row_number, 9000, row_number)
        workbook.active.cell(row_number, 16_384).font = openpyxl.styles.Font(bold=True)
    workbook.save(tmp_path / "wide.xlsx")
    assert sheets(tmp_path / "wide.xlsx") == [[(1, ["audio", "1"]), (1_000_000, ["a.wav", "1000000"])]]


def test_speechbrains_concepts_are_taken_from_the_words(corpus):
    write_files(corpus, **{"train.csv": "wav,wrd\na.wav,alors <nombre> deux > nuits\n"})
    tables = read("table", corpus).tables
    assert tables["text"] == {"a": "alors deux nuits"}
    assert tables["text.concepts"] == {"a": "alors <null> deux <nombre> nuits <null>"}


def test_a_data_directory_without_speakers(corpus):
    write_files(corpus / "train", wav_scp="a ../a.wav\n", text="a oui\n")
    assert read("table", corpus).utt2spk == {"a": "a"}
    assert clips_in(corpus / "train")["a"].source == str(corpus / "train/../a.wav")
    run("fix_data_dir.sh", corpus / "train")
    assert table(corpus / "train/utt2spk") == {"a": "a"}


COMMAND = {"id": "r", "sources": [{"type": "command", "channels": [0], "source": "touch made"}]}
BY_A_COMMAND = {"start": 0, "supervisions": [{"start": 0, "duration": 1, "text": "oui"}], "recording": COMMAND}
COMMON_VOICE = "client_id\tpath\tsentence\tup_votes\tdown_votes\tsegment\nx\ta.wav\tle\tbac\t2\t0\t\n"


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("jsonl", "train.jsonl", '{"audio": "a.wav", "text": "oui"}\n{"audio": \n', r"jsonl:2: not JSON"),
        ("jsonl", "train.jsonl", '{"audio": "a.wav", "text": "oui"}\n{"audio": "b.wav"}\n', "2: it has no text"),
        ("jsonl", "train.jsonl", '{"son": "a.wav", "text": "oui"}\n', "expected audio .* found son, text"),
        ("jsonl", "train.jsonl", json.dumps(BY_A_COMMAND), "of the type command"),
        ("table", "train.xlsx", "audio,text", "not a whole Excel workbook"),
        ("parquet", "train.parquet", "audio,text", "not a whole parquet file"),
        ("table", "train.csv", "audio,text,start,end\na.wav,oui,0,1500\n", "csv:2: it ends at 1500, in a recording"),
        ("table", "train.csv", "id,audio,text,t1\nu,a.wav,oui,0\nv,a.wav,non,1\n", "csv:3: the same audio as"),
        ("table", "train.csv", "audio,text,start\na.wav,oui,1\n", "start and end must both be"),
        ("table", "train.tsv", "audio\ttext\tx\na.wav\toui\t\nb.wav\tle\tbac\t\n", "tsv:3: 4 cells"),
        ("commonvoice", "train.tsv", COMMON_VOICE, "tsv:2: up_votes is not a number"),
    ],
)
def test_bad_files(corpus, name, file, content, message):
    write_files(corpus, **{file: content})
    (corpus / "clips").mkdir()
    with pytest.raises(UserError, match=message):
        read(name, corpus)
