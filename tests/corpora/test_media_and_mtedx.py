import numpy as np
import pytest
import soundfile
from support import noise, reader_of, run, table, util, write_files, write_wav

from lebench.data.audio import read_recording
from lebench.errors import UserError

XML = """<?xml version="1.0" encoding="ISO-8859-1"?>
<dialogues><dialogue id="7" nameSpk="Zoé">
<turn id="0" speaker="compere" startTime="0" endTime="1" audioFilename="a/7.l.wav">
 <transcription>bonjour</transcription></turn>
<turn id="1" speaker="spk" startTime="1" endTime="2" audioFilename="a/7.r.wav">
 <transcription><Sync time="1"/>alors à<Sync time="1.5"/>Nîmes près d'ici</transcription>
 <semAnnotation withContext="true">
  <sem concept="other" specif=""><transcription>alors</transcription></sem></semAnnotation>
 <semAnnotation withContext="false">
  <sem concept="null" specif="null" mode="null"><transcription>alors</transcription></sem>
  <sem concept="ville" specif="-hotel" mode="+"><transcription>à<Sync time="1.5"/>Nîmes</transcription></sem>
  <sem concept="lieu" specif="Relative-reservation" mode="+"><transcription>près d'ici</transcription></sem>
 </semAnnotation>
</turn>
<turn id="2" speaker="spk" startTime="2" endTime="2" audioFilename="a/7.r.wav"><transcription/></turn>
</dialogue></dialogues>"""


@pytest.fixture
def calls(tmp_path):
    """The left channel is silent."""
    (tmp_path / "BLOCK l'a").mkdir()
    soundfile.write(tmp_path / "BLOCK l'a/7.wav", np.outer(noise(1.5), [0, 1]), 8000)
    (tmp_path / "x.xml").write_text(XML, encoding="latin-1")
    return tmp_path


def test_media_turns_labels_and_channels(calls):
    run("lebench", "import", "media", calls / "x.xml", calls / "data", "--audio", calls, "--wizard-turns", "true")
    util("validate_data_dir.sh", "--no-feats", calls / "data")
    assert table(calls / "data/text.concepts") == {
        "7-user-1": "alors <null> à Nîmes <ville> près d'ici <lieu>",
        "7-user-2": "",
        "7-wizard-0": "bonjour <wizard>",
    }
    assert table(calls / "data/text.concepts_full")["7-user-1"].endswith(
        "<ville-hotel> près d'ici <lieu-relative-reservation>"
    )
    user, wizard = map(read_recording, table(calls / "data/wav.scp").values())
    assert user.std() > 0.08 and not wizard.any()


def test_media_channels_can_be_overridden_and_a_quiet_one_is_reported(calls):
    write_files(calls, channels="Dialogue;Canal\r\n7;L\r\n")
    command = "lebench import media x.xml data --audio . --channels channels 2>&1"
    assert "the other channel is louder" in run("bash", "-c", command, cwd=calls)
    assert list(table(calls / "data/text")) == ["7-user-1", "7-user-2"]
    assert not read_recording(table(calls / "data/wav.scp")["7-user"]).any()


def test_media_as_real_files_have_it(calls):
    """The dialogue names its audio and channels, and a turn has a recogniser's transcription before the reference."""
    expected = reader_of("media", calls).read(calls / "x.xml", None).tables
    automatic = '<transcription origin="ASR" manual="false">alors anime</transcription>'
    real = XML.replace("<transcription><Sync", f'{automatic}<transcription origin="ELDA" manual="true"><Sync')
    real = real.replace('"compere"', '"woz"').replace("a/7.r.wav", "").replace("a/7.l.wav", "")
    real = real.replace('nameSpk="Zoé"', 'audioFilename="08730_7.wav" channelLeft="woz" channelRight="spk"')
    (calls / "x.xml").write_text(real, encoding="latin-1")
    (calls / "BLOCK l'a/7.wav").rename(calls / "BLOCK l'a/08730_7.wav")
    found = reader_of("media", calls).read(calls / "x.xml", None).tables
    assert read_recording(found.pop("wav.scp")["7-user"]).any()
    assert found == {name: table for name, table in expected.items() if name != "wav.scp"}

    write_files(calls, channels="L,7\nR,8\n")  # as SpeechBrain's
    found = reader_of("media", calls, channels=str(calls / "channels")).read(calls / "x.xml", None).tables
    assert not read_recording(found["wav.scp"]["7-user"]).any()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("7.r.wav", "7.wav", "give the user's channel in 7 with --channels"),
        ('startTime="1"', 'debut="1"', r"x\.xml:5: turn has no startTime; it has id, speaker, debut"),
        ('"spk"', '"user"', 'expected turn elements with speaker="spk"'),
    ],
)
def test_another_layout_of_media_is_named(calls, old, new, message):
    (calls / "x.xml").write_text(XML.replace(old, new), encoding="latin-1")
    with pytest.raises(UserError, match=message):
        reader_of("media", calls).read_set(calls / "x.xml", "test")


def test_a_mono_dialogue_is_refused(calls):
    write_wav(calls / "BLOCK l'a/7.wav", 3)
    with pytest.raises(UserError, match="expected a stereo dialogue"):
        reader_of("media", calls).read_set(calls / "x.xml", "test")


def test_mtedx_keeps_each_line_with_its_entry(tmp_path):
    for talk in ("-a_b", "0123e4"):
        write_wav(tmp_path / f"wav/{talk}.flac", 3)
    entries = [("0123e4", 2), ("-a_b", 0), ("0123e4", 0)]
    listing = "".join(
        f"- {{duration: 0.5, offset: {offset}, speaker_id: 1, wav: {talk}.wav}}\n" for talk, offset in entries
    )
    write_files(
        tmp_path / "txt",
        **{"valid.yaml": listing, "valid.fr": "un\ndeux\u2028bis\ntrois\n", "valid.en": "One\n\nTh\rree\n"},
    )
    data = reader_of("mtedx", tmp_path).read(tmp_path, None).tables
    assert [(data["segments"][key], data["text"][key], data["text.tc.en"][key]) for key in data["text"]] == [
        ("0123e4 2.0 2.5", "un", "One"),
        ("-a_b 0.0 0.5", "deux bis", ""),
        ("0123e4 0.0 0.5", "trois", "Th ree"),
    ]
    write_files(tmp_path / "txt", **{"valid.en": "One\nThree\n"})
    with pytest.raises(UserError, match=r"valid\.en has 2 lines, but valid\.yaml has 3 entries"):
        reader_of("mtedx", tmp_path).read(tmp_path, None)
