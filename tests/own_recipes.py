"""Tiny recipes of each system, with their tables, audio and configs inside, as `lebench new` leaves them."""

import csv
import json
import shutil
import subprocess

import numpy as np
import soundfile
from support import run, save_random_recognizer, write_files

from lebench.corpora.synthetic import commonvoice, emotion
from lebench.data.audio import read_file

SETS = ("train", "dev", "test", "cv")
CONFIGS = {
    "e2e": """
max_epoch: 2
batch_bins: 1000
encoder_conf: {projection_size: 32, rnn_layers: 1, rnn_size: 32}
search: {beam_size: 2, ctc_weight: 0.9, penalty: 3}
""",
    "hybrid": """
gmm: {mono: 200, tri1: [100, 300], tri2: [100, 300], tri3: [100, 300], mono_iterations: 6, iterations: 4}
decode_gmms: false
leaves: 100
network: {width: 32, bottleneck: 16, time_strides: [1, 3], head_width: 16}
training: {epochs: 2, minibatch: 16}
search: {beam: 8, lattice_beam: 3, lm_weights: [9, 10], penalties: [0, 1]}
""",
    "emotion": "gru_sizes: [8]\nseeds: 2\nlr: 0.02\nmin_epoch: 2\nmax_epoch: 3\npatience: 2\n",
    "pooling": "lr: 0.02\nmax_epoch: 3\nembedding_size: 16\n",
    "pretrained": "",
    "external": "",
}
_OPTIONS = {
    "e2e": {},
    "hybrid": {"system": "hybrid"},
    "emotion": {"task": "emotion"},
    "pooling": {"task": "classify"},
    "pretrained": {"system": "pretrained", "model": "recognizer"},
    "external": {"system": "external", "hypotheses": "kaldi/hyp.txt"},
}


def _write_speech(home):
    commonvoice.synthesise(home / "voices", {"train": 48, "dev": 6, "test": 12})
    rows = {}
    for name in SETS[:3]:
        rows[name] = []
        for row in csv.DictReader((home / f"voices/fr/{name}.tsv").read_text().splitlines(), delimiter="\t"):
            clip = f"audio/{row['path'][-8:-4]}.wav"
            soundfile.write(home / clip, read_file(home / "voices/fr/clips" / row["path"]), 16000)
            rows[name].append({"audio": clip, "speaker": row["client_id"][:6], "text": row["sentence"]})
    shutil.rmtree(home / "voices")
    return rows | {"test": rows["test"][:6], "cv": rows["test"][6:]}


def _write_ratings(home):
    rows, times = {}, np.arange(1, 40) / 4
    for seed, (name, number) in emotion.numbered(dict.fromkeys(SETS, 2) | {"train": 4}):
        stem = f"audio/{name}{number}"
        energy, _ = emotion.record(home / f"{stem}.wav", 10, 16000, seed)
        lines = (f"{time},{value:.3f}\n" for time, value in zip(times, energy(times), strict=True))
        (home / f"{stem}.csv").write_text("time,arousal\n" + "".join(lines))
        rows.setdefault(name, []).append({"audio": f"{stem}.wav", "labels": f"{stem}.csv"})
    return rows


class OwnRecipe:
    def __init__(self, home, options):
        self.home, self.options = home, dict(options)

    @classmethod
    def at(cls, home, system):
        return cls(home, {"preset": "small", "train-config": "tiny.yaml", "nj": 1, "ngpu": 0} | _OPTIONS[system])

    @classmethod
    def new(cls, home, system):
        run("lebench", "new", home)
        (home / "audio").mkdir()
        write_files(home, **{"tiny.yaml": CONFIGS[system]})
        recipe = cls.at(home, system)
        for name, rows in (_write_ratings if system == "emotion" else _write_speech)(home).items():
            if system == "pooling":
                rows = [row | {"label": len(row["text"]) % 2} for row in rows]
            recipe.write_table(name, rows)
        if system == "pretrained":
            save_random_recognizer(home / "recognizer")
        if system == "external":
            recipe.write_hypotheses("kaldi/hyp.txt", word_count=3)
        return recipe

    def write_hypotheses(self, name, word_count):
        rows = [row for set_name in SETS for row in self.read_table(set_name)]
        lines = (f"{row['audio']} {' '.join(row['text'].split()[:word_count])}\n" for row in rows)
        write_files(self.home, **{name: "".join(lines)})

    def copy(self, home, with_outputs=True):
        run("cp", "-a", self.home, home)
        for name in () if with_outputs else ("data", "dump", "exp", "lebench-report"):
            shutil.rmtree(home / name, ignore_errors=True)
        return OwnRecipe(home, self.options)

    def read_table(self, name):
        (path,) = self.home.glob(f"{name}.[tc]sv")
        return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t" if path.suffix == ".tsv" else ","))

    def write_table(self, name, rows, suffix=".tsv"):
        for path in self.home.glob(f"{name}.[tc]sv"):
            path.unlink()
        with (self.home / name).with_suffix(suffix).open("w", newline="") as stream:
            writer = csv.DictWriter(stream, rows[0], delimiter="\t" if suffix == ".tsv" else ",")
            writer.writeheader()
            writer.writerows(rows)

    def edit(self, name, old, new):
        text = (self.home / name).read_text()
        assert old in text
        (self.home / name).write_text(text.replace(old, new, 1))

    def attempt(self, *arguments):
        """Return whether it reached its end, and all that it printed."""
        words = [word for name, value in self.options.items() for word in (f"--{name}", value)]
        command = ["./run.sh", *map(str, [*words, "--scored-file", "scored", *arguments])]
        done = subprocess.run(command, cwd=self.home, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert "Traceback" not in done.stdout, done.stdout
        return done.returncode == 0, done.stdout

    def __call__(self, *arguments, fails=False):
        has_ended, printed = self.attempt(*arguments)
        assert has_ended != fails, printed
        return printed

    @property
    def experiment(self):
        """The last that was scored."""
        return self.home / json.loads((self.home / "scored").read_text().splitlines()[-1])

    @property
    def scores(self):
        return json.loads((self.experiment / "result.json").read_text())["scores"]
