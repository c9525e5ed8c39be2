"""The commands of a study, at two sizes. The encoders are narrow, so a time is what lebench adds to a model."""

import functools
import http.server
import shutil
import tarfile
import threading

import numpy as np
import soundfile
from common import Row, process, random_wav2vec2, recipe

from lebench.commands.scaffold import new_recipe
from lebench.corpora.synthetic.commonvoice import synthesise
from lebench.selftest.encoders import NARROW

CHECKPOINTS = (4, 40)
SWEPT_VALUES = (2, 6)
DOWNLOADED_CLIPS = (100, 1_000)  # of ten seconds, as in FLEURS


def write_checkpoints(home, count):
    """Copies of one model would be probed once, so each has a setting of its own."""
    _, settings = NARROW["wav2vec 2.0 large"]
    return [
        random_wav2vec2(home / f"checkpoint-{step}", **settings, initializer_range=0.02 + step / 1000)
        for step in range(count)
    ]


def probes(work, corpus):
    for count in CHECKPOINTS:
        checkpoints = write_checkpoints(work / f"pretraining{count}", count)
        command = ["lebench", "probe", corpus / "train.tsv", "--out", work / f"probe{count}", "--ssl", *checkpoints]
        yield Row(f"`probe` of {count} checkpoints", process(*command))
        yield Row(f"The same again, {count} checkpoints", process(*command))


def sweeps(work, corpus):
    for count in SWEPT_VALUES:
        new_recipe(home := work / f"sweep{count}", "template")
        rates = ",".join(f"{number + 1}e-3" for number in range(count))
        command = ["lebench", "run", "--recipes", home, "--corpus", f"{home.name}={corpus}", "--ssl", "none"]
        command += ["--preset", "small", "--max-epoch", 1, "--set", f"optim_conf.lr={rates}"]
        yield Row(f"`run`, a sweep of {count} values for one epoch", process(*command, cwd=home))
        yield Row(f"The same again, {count} values", process(*command, cwd=home))


def write_fleurs_test_set(folder, count):
    (clips := folder / "audio/test").mkdir(parents=True)
    generator = np.random.default_rng(0)
    for number in range(count):
        soundfile.write(clips / f"{number}.wav", generator.normal(0, 0.1, 160_000), 16000, "FLOAT")
    with tarfile.open(clips.with_suffix(".tar.gz"), "w:gz", compresslevel=1) as archive:
        archive.add(clips, "test")
    shutil.rmtree(clips)
    rows = (f"{number}\t{number}.wav\tOui.\toui\to u i |\t160000\tMALE\n" for number in range(count))
    (folder / "test.tsv").write_text("".join(rows))


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def downloads(work):
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=work)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for count in DOWNLOADED_CLIPS:
            write_fleurs_test_set(work / f"mirror{count}/fr_fr", count)
            home, url = work / f"fleurs{count}", f"http://127.0.0.1:{server.server_port}/mirror{count}"
            options = ["--corpus", home / "downloads", "--corpus-url", url, "--test-sets", "test", "--stop-stage", 1]
            timing = recipe("fleurs", home, *options, "--system", "external", "--hypotheses", "/dev/null")
            yield Row(f"FLEURS from a mirror on this machine, stages 0 and 1, {count:,} clips", timing)
        server.shutdown()


def measure(work):
    synthesise(work / "corpus", {"train": 300, "dev": 30, "test": 40})
    yield from probes(work, work / "corpus/fr")
    yield from sweeps(work, work / "corpus/fr")
    yield from downloads(work)
    yield Row("`selftest`", process("lebench", "selftest"))
