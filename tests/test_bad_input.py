"""Every reader of users' files, on damaged copies of a good file and on files past its limits."""

import logging
import random
import resource
import signal
import subprocess

import pytest
from support import ROOT, reader_of, write_files, write_wav

from lebench.corpora import table
from lebench.corpora.importer import import_split
from lebench.corpora.synthetic import media as synthetic_media
from lebench.data import nist, traces
from lebench.data.validate import read_usable
from lebench.errors import UserError
from lebench.jobs.slurm_config import sbatch_command
from lebench.scoring.files import score_files
from lebench.systems.emotion import config as emotion_config
from lebench.systems.hybrid import config as hybrid_config
from lebench.systems.seq2seq import config as seq2seq_config
from lebench.text import ngram
from lebench.text.lexicon import read_lexicon
from lebench.text.normalise import Normaliser

PRESETS = ROOT / "egs/template/conf"
TRS = """<?xml version="1.0" encoding="UTF-8"?>
<Trans audio_filename="a"><Speakers><Speaker id="s1" name="Zoé"/></Speakers><Episode>
<Section type="report" startTime="0" endTime="2"><Turn speaker="s1" startTime="0" endTime="1"><Sync time="0"/>oui
<Event desc="en" type="language" extent="begin"/>yes sir<Event desc="en" type="language" extent="end"/>
<Sync time="0.5"/>euh bou(teille)</Turn><Turn speaker="s1 s2" startTime="1" endTime="2"><Sync time="1"/>
<Who nb="1"/>non</Turn></Section></Episode></Trans>"""
STM = ";; a\na 1 zoé 0 1 <o,f0,female> le { chat / chien } (euh)\na 1 luc 1 2 ignore_time_segment_in_scoring\n"
CTM = "a 1 0.1 0.2 le 0.9\na 1 * * <ALT_BEGIN>\na 1 0.4 0.2 chat\na 1 * * <ALT>\na 1 * * <ALT_END>\n"
ARFF = (
    "@relation g\n@attribute name string\n@attribute frameTime numeric\n@attribute GoldStandard real\n@data\na,0,0.5\n"
)
PIECES = [
    *"\t\n\r;,\"'<>&/\\{}[]()*-.:!@#%?0 é\0",
    "1e999",
    "nan",
    "9" * 5000,
    "&a ",
    "*a",
    "!!",
    "<Turn>",
    "\ufeff",
    "²",
]


def imported(kind):
    return lambda path: import_split(reader_of(kind, path.parent), path.with_suffix(f".{kind}"), path.parent / "out")


def read_with(name, levels_up=0):
    def read(path):
        source = [path, *path.parents][levels_up]
        return reader_of(name, source).read(source, None)

    return read


def both_profiles(path):
    return [Normaliser(profile).reference(path.read_text(errors="replace")) for profile in ("ester", "none")]


# A file's name, a good content, and what reads it. All of them lie in one folder.
READERS = {
    "t.csv": ('id;audio;text;start;end;en\nu;a.wav;"L\'été; oui";0,1;0,4;yes\nv;a.wav;non;;;no\n', table.read),
    "rated.tsv": ("audio\tlabels\na.wav\tlabels.csv\n", table.read),
    "labels.csv": ("time,arousal\n0,0.1\n0.5,-0.2\n", lambda path: table.read(path.with_name("rated.tsv"))),
    "cv.tsv": ('client_id\tpath\tsentence\nx\ta.wav\t"Oui, dit-il.\n', read_with("commonvoice")),
    "a.trs": (TRS, imported("trs")),
    "a.stm": (STM, imported("stm")),
    "a.uem": ("a 1 0 2\n", imported("stm")),
    "a.ctm": (CTM, nist.read_ctm),
    "a.trn": ("le (euh) { a / @ } (s_1)\n", lambda path: score_files(path, path, Normaliser("none"))),
    "text": ("u 18h30 : 3,5 % du 1er [rire] { a / b } p(e)tit 25 000 € S.N.C.F.\n", both_profiles),
    "d/segments": ("u a 0 0.4\n", lambda path: read_usable(path.parent, ())),
    "d/utt2spk": ("u s\n", lambda path: read_usable(path.parent, ())),
    "d/utt2trace_x": ("u 0 0.1 0.5 -0.2\n", traces.read_table),
    "series.csv": ("recording,time,value\na,0,1\na,0.5,2\n", traces.read_csv),
    "r/ratings_gold_standard/arousal/a.arff": (ARFF, read_with("recola", levels_up=3)),
    "s/annotations/labels/a.csv": (
        "n;t;satisfaction\na;0.25;0.5\n",
        read_with("allosat", levels_up=3),
    ),
    "m/txt/v.yaml": (
        "- {duration: 0.3, offset: 0.1, speaker_id: s, wav: a.wav}\n",
        read_with("mtedx", levels_up=2),
    ),
    "media.xml": (None, lambda path: reader_of("media", path.parent / "media").read_set(path, "train")),
    "map.glm": ("clef\tclé\n[A] => [{B / C}] / [ ] __ [ ]\n", lambda path: Normaliser("ester", path).parse("a clef")),
    "lexicon": ("oui 1.0 w i\noui(2) u i\n", lambda path: read_lexicon(path, str.lower)),
    "lm.arpa": (
        "\\data\\\n\\1-grams:\n-1 <s> -0.5\n-1 </s>\n-1 a -0.2\n\\2-grams:\n-0.3 <s> a\n\\end\\\n",
        lambda path: (ngram.vocabulary(path), ngram.evaluate(path, ["a b"])),
    ),
    "e2e.yaml": (
        "max_epoch: 3\nunits: {kind: bpe, size: 9}\nsearch: &a {beam_size: 2}\nx: [*a, 1e-3, 2027-01-01x]\n",
        lambda path: seq2seq_config.load([PRESETS / "asr_small_baseline.yaml", path]).digest,
    ),
    "hybrid.yaml": (
        "gmm: {tri1: [6, 50]}\nleaves: 9\n",
        lambda path: hybrid_config.load([PRESETS / "asr_small_hybrid.yaml", path]),
    ),
    "emotion.yaml": (
        "gru_sizes: [8]\nlr: 1e-3\n",
        lambda path: emotion_config.load([PRESETS / "emotion_paper.yaml", path]),
    ),
    "slurm.conf": (
        "command sbatch\ndefault gpu=0\noption gpu=* -p '$0'\n",
        lambda path: sbatch_command({"config": str(path)}),
    ),
}


@pytest.fixture(scope="module")
def good_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("readers")
    for name in ("a", "clips/a", "r/recordings_audio/a", "s/audio/a", "m/wav/a"):
        write_wav(folder / f"{name}.wav", 2)
    synthetic_media.synthesise(folder / "media", {"train": 8, "dev": 2, "test": 2})
    others = {"m/txt/v.fr": "oui\n", "r/ratings_gold_standard/valence/a.arff": ARFF}
    for name, text in ({name: text for name, (text, _) in READERS.items()} | others).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if text else next(folder.rglob("media_testHC.xml")).read_bytes())
    return folder


def damaged(data, generator):
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(data) + 1)
        end, other = start + generator.choice([0, 0, 1, 1, 3, 20]), generator.randrange(len(data) + 1)
        choices = [b"", generator.choice(PIECES).encode(), generator.choice(PIECES).encode(), data[other : other + 30]]
        data = data[:start] + generator.choice([*choices, generator.randbytes(1)]) + data[end:]
    return data


def _give_up(*_):
    raise TimeoutError("the reader hangs")


@pytest.mark.parametrize("copies", [60, pytest.param(4000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused(good_files, name, copies, caplog):
    caplog.set_level(logging.CRITICAL, "lebench")
    path, read, generator = good_files / name, READERS[name][1], random.Random(0)
    good, refused = path.read_bytes(), 0
    read(path)
    previous = signal.signal(signal.SIGVTALRM, _give_up)
    try:
        for _ in range(copies):
            path.write_bytes(data := damaged(good, generator))
            signal.setitimer(signal.ITIMER_VIRTUAL, 30)
            try:
                read(path)
            except (UserError, FileNotFoundError, IsADirectoryError):
                refused += 1
            except OSError as error:
                assert error.strerror == "File name too long", data
            except Exception as error:
                raise AssertionError(f"{data[:600]!r}") from error
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
        path.write_bytes(good)
    assert refused or name == "text"


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
ENTITIES = "<!DOCTYPE t [<!ENTITY a0 'x'>" + "".join(f"<!ENTITY a{n} '&a{n - 1};&a{n - 1};'>" for n in range(1, 60))
CONFIG = [ROOT / "egs/template/run.sh", "--train-config", "f.yaml"]


@pytest.mark.parametrize(
    ("name", "content", "command", "message"),
    [
        ("f.yaml", ALIASES, CONFIG, "past a config's limits"),
        ("f.yaml", "- " * 100_000 + "x", CONFIG, "past a config's limits"),
        ("f.yaml", "a: &a [*a]", CONFIG, "past a config's limits"),
        ("txt/v.yaml", "- " * 100_000 + "x", ["lebench", "import", "mtedx", ".", "out"], "levels deep"),
        (
            "f.trs",
            ENTITIES + "]><Trans>&a59;</Trans>",
            ["lebench", "import", "trs", "f.trs", "out"],
            "declares no entity",
        ),
        (
            "f",
            "u " + "{ a / b } " * 20_000,
            ["lebench", "score", "wer", "f", "f", "--normalise", "none"],
            "10000 words",
        ),
        ("f", None, ["lebench", "score", "wer", "f", "f"], "larger than the limit of 2048 MiB"),
        ("f.trs", None, ["lebench", "import", "trs", "f.trs", "out"], "larger than the limit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_past_a_limit_is_refused_within_a_gigabyte(tmp_path, name, content, command, message):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    write_files(tmp_path / "txt", **{"v.fr": ""})
    with (tmp_path / name).open("w") as stream:
        stream.write(content) if content else stream.truncate(3 << 30)
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr
