"""ELAN, Praat and CHAT transcripts, overlapped speech, and ETAPE's official split."""

import random

import numpy as np
import pytest
from praatio import textgrid
from pympi.Elan import Eaf
from support import reader_of, run, table, write_files, write_wav

from lebench.corpora.shows import OFFICIAL_LISTS
from lebench.data.nist import StmSegment
from lebench.data.overlap import overlapped_seconds
from lebench.errors import UserError

SAID = {"Zoé": [(0, 2, 'elle dit "déjà"'), (5, 6, "à bientôt")], "MOT": [(2.5, 4, "le cœur y est")]}
EXPECTED = {(speaker, *interval) for speaker, intervals in SAID.items() for interval in intervals}


def imported(name, path, **options):
    write_wav(path.with_name("visite.wav"), 8)
    data = reader_of(name, path.parent, **options).read(path, None)
    assert set(data.tables["wav.scp"].values()) == {str(path.with_name("visite.wav"))}
    return {
        (data.utt2spk[key].partition("-")[2], start, end, data.tables["text"][key])
        for key, (_, start, end) in data.segments().items()
    }


def write_textgrid(path, tiers, form="long_textgrid"):
    grid = textgrid.Textgrid()
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, 8))
    grid.save(str(path), form, includeBlankSpaces=True)
    return path


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_textgrid_as_praat_saves_it(tmp_path, form, encoding):
    others = {"phones": [(0, 1, "E"), (1, 2, "l")], "Zoé-lemmes": [(0, 2, "dire")], "Commentaires": [(6, 7, "porte")]}
    path = write_textgrid(tmp_path / "visite.TextGrid", SAID | others, form)
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert imported("textgrid", path) == EXPECTED


def test_an_aligners_words_are_joined_between_pauses(tmp_path):
    words = [(0, 0.5, "le"), (0.5, 1, "bac"), (1, 2, "sil"), (2, 3, "part")]
    path = write_textgrid(tmp_path / "visite.TextGrid", {"words": words, "phones": words})
    assert imported("textgrid", path) == {("words", 0, 1, "le bac"), ("words", 2, 3, "part")}


def test_angle_brackets_that_mark_overlaps_keep_their_words(tmp_path):
    path = write_textgrid(tmp_path / "visite.TextGrid", {"A": [(0, 2, "<on utili>se <ça> et <le reste>")]})
    assert imported("textgrid", path) == {("A", 0, 2, "on utilise ça et le reste")}


def test_parallel_tiers_must_be_told_apart(tmp_path):
    path = write_textgrid(tmp_path / "visite.TextGrid", {"un": SAID["MOT"], "deux": [(2.5, 4, "the heart")]})
    with pytest.raises(UserError, match="'un' and 'deux' cover the same time"):
        imported("textgrid", path)
    assert imported("textgrid", path, tiers="U*") == {("un", *SAID["MOT"][0])}


def test_a_textgrid_that_is_cut_short_is_refused(tmp_path):
    path = write_textgrid(tmp_path / "visite.TextGrid", SAID)
    path.write_text(path.read_text().rpartition("intervals [")[0])
    with pytest.raises(UserError, match="has 2 of its 3 intervals"):
        imported("textgrid", path)


@pytest.mark.parametrize("under_references", [False, True])
def test_an_elan_file_and_the_recording_that_it_names(tmp_path, under_references):
    eaf = Eaf()
    eaf.add_linked_file("file:///C:/Mes%20sons/visite.wav", mimetype="audio/x-wav")
    eaf.add_linguistic_type("dependent", "Symbolic_Association", timealignable=False)
    for speaker, intervals in SAID.items():
        parent = f"ref@{speaker}" if under_references else speaker
        eaf.add_tier(parent, part=speaker)
        children = [f"ft@{speaker}", f"tx@{speaker}"][: 1 + under_references]
        for child in children:
            eaf.add_tier(child, "dependent", parent, part=speaker)
        for start, end, text in intervals:
            eaf.add_annotation(parent, int(1000 * start), 1000 * end, "001" if under_references else text)
            for child, value in zip(children, ("a translation", text), strict=False):
                eaf.add_ref_annotation(child, parent, 1000 * end - 1, value)
    eaf.to_file(str(tmp_path / "séance 1.eaf"))
    assert imported("eaf", tmp_path / "séance 1.eaf") == EXPECTED


CHAT = """@UTF8
@Begin
@Media:\tvisite, audio
*CHI:\t<je veux> [/] je &-euh veux &+ga un p(e)tit (..) gâteau@c &=rit +... \x150_2000\x15
%com:\til tend la main
*MOT:\t+< quat(re) pommes_de_terre \x152500_3000\x15 xxx
\tet c' est tout [!] ? \x153000_4000\x15
*MOT:\twww . \x154000_5000\x15
*CHI:\t0 [=! pleure] . \x155000_6000\x15
*CHI:\tsans temps .
@End
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_chat_file_gives_what_was_said(tmp_path, newline, caplog):
    (tmp_path / "a.cha").write_text(CHAT, newline=newline, encoding="utf-8-sig")
    assert imported("chat", tmp_path / "a.cha") == {
        ("CHI", 0, 2, "je veux je euh veux ga- un petit gâteau"),
        ("MOT", 2.5, 4, "quatre pommes de terre et c' est tout"),
    }
    assert "1 utterances have no times" in caplog.text


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("eaf", "a.eaf", "<ANNOTATION_DOCUMENT>\n<HEADER>", r"a\.eaf:2: not well-formed"),
        ("eaf", "a.eaf", "<ANNOTATION_DOCUMENT/>", "no tier of speech"),
        ("textgrid", "a.TextGrid", 'File type = "ooTextFile"\n', "not a whole TextGrid"),
        ("textgrid", "a.TextGrid", "ooBinaryFile\x08TextGrid", "save it as a text file"),
        ("chat", "a.cha", "@Begin\n*CHI:\toui .\n@End\n", "none of its 1 utterances has times"),
        ("trs", "a.cha", CHAT, "use `lebench import chat`"),
    ],
)
def test_bad_files(tmp_path, name, file, content, message):
    with pytest.raises(UserError, match=message):
        imported(name, write_files(tmp_path, **{file: content}) / file)


def test_a_trs_file_names_its_audio(tmp_path):
    turn = '<Turn startTime="0" endTime="1"><Sync time="0"/>oui</Turn>'
    write_files(tmp_path, **{"visite_v2.trs": f'<Trans audio_filename="D:\\sons\\Visite.MP3">{turn}</Trans>'})
    assert imported("trs", tmp_path / "visite_v2.trs") == {("unknown", 0, 1, "oui")}


@pytest.mark.parametrize("seed", range(20))
def test_overlapped_seconds_equal_a_count_of_frames(seed):
    generator = random.Random(seed)
    starts = [generator.randrange(50) for _ in range(15)]
    segments = [StmSegment("s", "1", generator.choice("abc"), t, t + generator.randint(1, 9), "mot") for t in starts]
    talks = np.zeros((3, 60))
    for each in segments:
        talks["abc".index(each.speaker), each.start : each.end] = 1
    assert overlapped_seconds(segments) == [(talks.sum(0)[each.start : each.end] > 1).sum() for each in segments]


def test_a_segment_is_kept_unless_most_of_it_is_overlapped(tmp_path):
    write_wav(tmp_path / "s.wav", 12)
    stm = ["b 0 1 mais enfin", "a 0.2 6 il pleut sur Brest", "b 3 3.4 oui", "b 7 9 tant pis"]
    ctm = ["0.3 0.2 il", "2 0.2 pleut", "3.1 0.2 sous", "5 0.2 Brest", "7 0.2 tant", "8 0.2 pis"]
    write_files(tmp_path, **{"s.stm": "".join(f"s 1 {x}\n" for x in stm), "h.ctm": "".join(f"s 1 {x}\n" for x in ctm)})
    run("lebench", "import", "stm", "s.stm", "data", cwd=tmp_path)
    text = table(tmp_path / "data/text")
    assert {text[key]: value for key, value in table(tmp_path / "data/utt2overlap").items()} == {
        "il pleut sur Brest": "1.2",
        "tant pis": "0",
    }
    (tmp_path / "hyp").write_text((tmp_path / "data/text").read_text().replace("sur", "sous"))
    for files in (("data/text", "hyp"), ("data/ref.stm", "h.ctm")):
        printed = run("lebench", "score", "wer", *files, cwd=tmp_path)
        assert "%WER 16.67 [ 1 / 6," in printed
        assert "Without overlapped segments: 0.00 [ 0 / 2," in printed


def test_etapes_shows_find_their_sets_by_name(tmp_path):
    lists = {path.stem: path.read_text().splitlines()[1:] for path in OFFICIAL_LISTS.glob("*.lst")}
    assert {name: len(shows) for name, shows in lists.items()} == {"train": 44, "dev": 15, "test": 15}
    for shows in lists.values():
        for show in shows[:2]:
            write_wav(tmp_path / f"corpus/audio/{show.lower()}.wav")
            write_files(tmp_path / "corpus/texts", **{f"{show}.stm": f"{show} 1 a 10 20 oui\n"})
            write_files(tmp_path / "corpus/uem", **{f"{show}.uem": f"{show} 1 0 1800\n{show} 1 900 3600\n"})
    printed = run("bash", "-c", "lebench import broadcast --sets 'train dev test' corpus data 2>&1", cwd=tmp_path)
    assert "test set lacks 13 shows" in printed
    for name, shows in lists.items():
        assert list(table(tmp_path / f"data/{name}/wav.scp")) == shows[:2]
        assert table(tmp_path / f"data/{name}/regions") == dict.fromkeys(shows[:2], "1 0.000 3600.000")
