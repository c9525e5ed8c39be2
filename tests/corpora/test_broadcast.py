import random

import pytest
from support import reader_of, run, table, util, write_files, write_wav

from lebench.corpora import lm_text
from lebench.corpora.shows import read_transcript
from lebench.data.audio import read_recording
from lebench.data.nist import read_stm
from lebench.errors import UserError


def trs(turns, encoding="UTF-8"):
    speakers = '<Speakers><Speaker id="a" name="Zoé Léger"/><Speaker id="b" name="B"/></Speakers>'
    section = f'<Section type="report" startTime="0" endTime="99">{turns}</Section>'
    body = f"<Trans>{speakers}<Episode>{section}</Episode></Trans>"
    return f'<?xml version="1.0" encoding="{encoding}"?>\n<!DOCTYPE Trans SYSTEM "trans-14.dtd">\n{body}'.encode(
        encoding
    )


def turn(speaker, start, end, content):
    return f'<Turn speaker="{speaker}" startTime="{start}" endTime="{end}"><Sync time="{start}"/>{content}</Turn>\n'


def foreign(words):
    return (
        '<Event desc="en" type="language" extent="begin"/>' + words + '<Event desc="en" type="language" extent="end"/>'
    )


TURNS = [
    turn("a", 0, 2, 'Été<Comment desc="note"/>à<Event desc="r"/>Évry<Sync time="1"/>le' + foreign("week-end")),
    turn("a b", 2, 3, '<Who nb="1"/>oui<Who nb="2"/>non'),
    turn("", 3, 4, '<Event desc="jingle"/>'),
    turn("", 4, 5, "qui parle"),
    turn("b", 5, 8, foreign('yes<Sync time="6"/>we can') + '<Sync time="7"/>voilà'),
]


def imported(source, corpus=None):
    return reader_of("broadcast", corpus or source).read(source, None)


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1"])
def test_every_kind_of_turn(tmp_path, encoding):
    write_wav(tmp_path / "audio/show_1.WAV", 8)
    (tmp_path / "Show-1.trs").write_bytes(trs("".join(TURNS), encoding))
    data = imported(tmp_path)
    assert sorted(zip(data.tables["segments"].values(), data.tables["text"].values(), strict=True)) == [
        ("Show-1 0.0 1.0", "Été à [r] Évry"),
        ("Show-1 1.0 2.0", "le week-end"),
        ("Show-1 4.0 5.0", "qui parle"),
        ("Show-1 7.0 8.0", "voilà"),
    ]
    seconds = {
        why: round(3600 * float(hours))
        for hours, why in (line.split(" ", 1) for line in data.extras["hours"].splitlines())
    }
    assert seconds == {"kept": 4, "overlapped speech": 1, "no speech": 1, "foreign language": 2}
    assert data.tables["wav.scp"] == {"Show-1": str(tmp_path / "audio/show_1.WAV")}


def test_random_turns_keep_their_words_and_tile_the_show(tmp_path):
    generator = random.Random(0)
    for _ in range(50):
        turns, words = "", []
        for start in range(0, 20, 4):
            pieces = [
                generator.choice(["mot", "l'été", '<Event desc="a b"/>', '<Comment desc="x"/>', ""]) for _ in range(6)
            ]
            words += [piece for piece in pieces if piece and piece[0] != "<"]
            pieces.insert(generator.randint(0, 6), f'<Sync time="{start + generator.randint(0, 4)}"/>')
            turns += turn("a", start, start + 4, "\n".join(pieces))
        (tmp_path / "s.trs").write_bytes(trs(turns))
        segments = read_transcript(tmp_path / "s.trs").segments
        assert [word for each in segments for word in each.text.split() if word[0] != "["] == words
        assert [0, *(each.end for each in segments)] == [*(each.start for each in segments), 20]


@pytest.mark.parametrize("name", ["11420", "11430", "11440", "11450", "41011", "41013"])
def test_segments_agree_with_transcribers_own_export(real_data, name):
    def timed(segments):
        return [(round(each.start, 3), round(each.end, 3), each.text) for each in segments]

    path = real_data / f"samples/trs/wol_{name}.trs"
    assert timed(read_transcript(path).segments) == timed(read_stm(path.with_suffix(".stm")))


def test_a_french_broadcast_imports_with_its_accents_and_audio(real_data, tmp_path):
    run("lebench", "import", "trs", real_data / "samples/trs/frint980428.trs", tmp_path)
    util("validate_data_dir.sh", "--no-feats", tmp_path)
    assert "[i] grand débat aujourd'hui et demain à Lyon" in table(tmp_path / "text").values()
    assert len(read_recording(table(tmp_path / "wav.scp")["frint980428"])) == 20 * 16000


STM = """;; comment
one 1 x 0 1 <o,f0,male> dÃ©jÃ\xa0 le cÅ“ur
one 1 x 1 3.5 <o> tous les deux
one 1 y 1.5 4 <o> en même temps
one 1 x 4 5 <o> avant la fin
one 1 x 6 7 <o> hors champ
"""


def test_stm_with_uem_overlap_mojibake_and_siblings(tmp_path):
    write_wav(tmp_path / "one.wav", 8)
    write_files(tmp_path, **{"one.stm": STM, "one.ne.stm": STM, "all.uem": "ONE 1 0 5.2\n"})
    data = imported(tmp_path)
    assert list(data.tables["text"].values()) == ["déjà le cœur", "avant la fin"]
    (tmp_path / "one.stm").write_text(STM, encoding="cp1252")
    assert imported(tmp_path) == data
    assert data.extras["ref.stm"].count("ignore_time_segment_in_scoring") == 3


def test_lists_choose_the_shows(tmp_path):
    for show in ("one", "two"):
        write_wav(tmp_path / f"audio/{show}.wav")
        write_files(tmp_path / "trans/deep", **{f"{show}.stm": f"{show} 1 x 0 0.5 oui\n"})
    write_files(tmp_path, **{"dev.lst": "\r\naudio\\TWO.wav\r\n", "test.lst": "one\nthree\n"})
    assert list(imported(reader_of("broadcast", tmp_path).find("dev"), tmp_path).tables["wav.scp"]) == ["two"]
    with pytest.raises(UserError, match=r"test\.lst:2: found no transcript"):
        imported(tmp_path / "test.lst", tmp_path)
    with pytest.raises(UserError, match="neither a train/ folder nor a list"):
        reader_of("broadcast", tmp_path).find("train")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (trs(TURNS[0])[:-9], r"s\.trs:4: not well-formed"),
        (trs(TURNS[0], "ISO-8859-1").replace(b"ISO-8859-1", b"UTF-8"), "declared encoding"),
        (trs(turn("a", "x", 2, "oui")), r"s\.trs:3: 'x' is not a time"),
        (b'<!DOCTYPE T [<!ENTITY a "b">]><T>&a;</T>', "declares no entity"),
        (trs(TURNS[0]), "most clips are missing"),
    ],
)
def test_bad_transcripts(tmp_path, content, message):
    (tmp_path / "s.trs").write_bytes(content)
    with pytest.raises(UserError, match=message):
        imported(tmp_path)


def test_evaluation_text_is_kept_out_of_a_language_model(tmp_path):
    long = "une phrase assez longue pour être une copie"
    write_files(tmp_path, **{"all.stm": f"Dev-1 1 x 0 1 secret\nold 1 x 0 1 merci bien\nold 1 x 1 2 {long}\n"})
    assert lm_text.read_sentences(tmp_path, str.strip, ["dev_1"], [("a", long), ("b", "merci")]) == ["merci bien"]
