"""After any edits, a run gives what a run from nothing gives, or stops and says why. The user's files survive."""

import os
import random
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
import soundfile
from own_recipes import SETS
from support import random_wav2vec2, run, save_encoder, save_random_recognizer, write_files

from lebench.results.figures import measured
from lebench.results.record import read_results

PLANTED = ("notes.txt", "mine.pth", "best.mdl", "my.index", "wer_notes", "table3.tsv", "decode_mine/text", ".hidden")
# Pairs of settings, of which either may be in the config.
SETTINGS = {
    "e2e": [("beam_size: 2", "beam_size: 3"), ("rnn_size: 32", "rnn_size: 24"), ("max_epoch: 2", "max_epoch: 3")],
    "hybrid": [("{beam: 8", "{beam: 6"), ("mono: 200", "mono: 150"), ("width: 32", "width: 24"), ("[9, 10]", "[5, 6]")],
    "emotion": [("lr: 0.02", "lr: 0.01"), ("max_epoch: 3", "max_epoch: 4"), ("seeds: 2", "seeds: 1")],
    "pooling": [("lr: 0.02", "lr: 0.01"), ("max_epoch: 3", "max_epoch: 4"), ("size: 16", "size: 12")],
    "pretrained": [],
    "external": [],
}
OPTIONS = {"seed": [0, 1], "tag": ["", "mine"], "valid-set": ["dev", "test", "cv"], "test-sets": ["dev test", "cv"]}
PYTHON_ENCODER = """
import pathlib, torch

def load(config_path):
    torch.manual_seed(0)
    model = torch.nn.Linear(64, 16)
    model.first_bin = int(pathlib.Path(config_path).read_text())
    return model

def layers(model, waveforms, lengths):
    from compression_exponent import EXPONENT
    spectra = torch.fft.rfft(waveforms.unfold(1, 400, 320))[..., model.first_bin : model.first_bin + 64]
    return [model(spectra.abs() ** EXPONENT)]
"""


class Editor:
    def __init__(self, recipe, system, seed, scratch):
        self.recipe, self.system, self.random = recipe, system, random.Random(seed)
        self.folders = (scratch / f"recipe {number}" for number in range(1000))
        self.planted = set()
        self.is_trained = bool(SETTINGS[system])
        self.snapshots = {}  # of each scored experiment: the content of its training set and encoder

    def a_row(self):
        name = self.random.choice(SETS)
        rows = self.recipe.read_table(name)
        return name, rows, self.random.choice(rows)

    def edit_a_target(self):
        name, rows, row = self.a_row()
        if "label" in row:
            row["label"] = 1 - int(row["label"])
            self.recipe.write_table(name, rows)
        elif "text" in row:
            row["text"] = " ".join(self.random.sample(row["text"].split(), len(row["text"].split())))
            self.recipe.write_table(name, rows)
        else:
            header, _, *lines = (self.recipe.home / row["labels"]).read_text().splitlines(keepends=True)
            (self.recipe.home / row["labels"]).write_text(
                "".join([header, f"0.25,{self.random.random():.3f}\n", *lines])
            )

    def save_a_table_otherwise(self):
        name, rows, _ = self.a_row()
        self.recipe.write_table(name, rows[1:] if len(rows) > 3 else rows, self.random.choice([".tsv", ".csv"]))

    def replace_audio_unseen(self):
        clip = self.recipe.home / self.a_row()[2]["audio"]
        status = clip.stat()
        soundfile.write(clip, soundfile.read(clip)[0][::-1], 16000)
        os.utime(clip, ns=(status.st_atime_ns, status.st_mtime_ns))

    def edit_the_config(self):
        pair = self.random.choice(SETTINGS[self.system])
        self.recipe.edit(
            "tiny.yaml", *(pair if pair[0] in (self.recipe.home / "tiny.yaml").read_text() else pair[::-1])
        )

    def change_an_option(self):
        name = self.random.choice(sorted(OPTIONS) if self.is_trained else ["tag", "test-sets"])
        self.recipe.options[name] = self.random.choice(OPTIONS[name])

    def change_the_encoder(self):
        model = random_wav2vec2(seed=self.random.randrange(100), num_hidden_layers=1)
        save_encoder(model, self.recipe.home / "encoder")
        self.recipe.options["ssl"] = "encoder"

    def change_the_python_encoder(self):
        """After the first time, only its argument's file or a module that `layers` imports changes."""
        files = {"first_bin.json": str(self.random.randrange(30))}
        files["compression_exponent.py"] = f"EXPONENT = {self.random.random()}"
        if (self.recipe.home / "mine.py").exists():
            files = dict([self.random.choice(sorted(files.items()))])
        write_files(self.recipe.home, **files, **{"mine.py": PYTHON_ENCODER})
        self.recipe.options["ssl"] = "mine.py:first_bin.json"

    def change_the_recognizer(self):
        save_random_recognizer(self.recipe.home / "recognizer", self.random.randrange(100))

    def change_the_hypotheses(self):
        self.recipe.options["hypotheses"] = path = self.random.choice(["kaldi/hyp.txt", "nemo/hyp.txt"])
        self.recipe.write_hypotheses(path, self.random.randint(1, 6))

    def clean_beside_extracted_features(self):
        home = self.recipe.home
        save_encoder(random_wav2vec2(num_hidden_layers=1), home / "extractor")
        run("lebench", "extract", "--ssl", "extractor", "--ngpu", 0, "--nj", 1, "data/dev", "features", cwd=home)
        archives = set(home.glob("features/*/*.ark"))
        run("lebench", "clean", cwd=home)
        assert archives and set(home.glob("features/*/*.ark")) == archives

    def change_the_lexicon(self):
        write_files(self.recipe.home, lexicon=f"le l {self.random.choice('aeiou')}\nla l a\n")
        self.recipe.options["lexicon"] = "lexicon"

    def change_the_lm(self):
        rows = self.random.sample(self.recipe.read_table("train"), 20) + self.recipe.read_table("test")
        write_files(self.recipe.home, **{"lm.txt": " ".join(row["text"] for row in rows)})
        self.recipe.options["lm-text"] = "lm.txt"

    def copy_the_recipe(self):
        self.recipe = self.recipe.copy(next(self.folders))

    def move_the_recipe(self):
        self.recipe.home = shutil.move(self.recipe.home, next(self.folders))

    def edit(self):
        edits = [self.edit_a_target, self.save_a_table_otherwise, self.replace_audio_unseen]
        edits += [self.change_an_option] * 2 + [self.copy_the_recipe, self.move_the_recipe]
        if self.is_trained:
            edits += [self.edit_the_config, self.change_the_python_encoder] * 2 + [self.change_the_encoder]
            edits += [self.clean_beside_extracted_features] * (self.recipe.home / "data/dev").exists()
        edits += [self.change_the_lexicon, self.change_the_lm] * (self.system == "hybrid")
        edits += [self.change_the_recognizer] * 2 * (self.system == "pretrained")
        edits += [self.change_the_hypotheses] * 3 * (self.system == "external")
        (edit := self.random.choice(edits))()
        print(edit.__name__, self.recipe.options)

    def output_folders(self):
        tops = [self.recipe.home / name for name in ("data", "dump", "exp", "lebench-report")]
        return sorted(folder for top in tops for folder, _, _ in top.walk())

    def plant(self):
        """One file in every folder."""
        for folder in self.output_folders():
            if not (path := folder / self.random.choice(PLANTED)).exists() and "decode_mine" not in folder.parts:
                path.parent.mkdir(exist_ok=True)
                path.write_text(mark := f"planted {len(self.planted)}")
                self.planted.add(mark.encode())

    def lost(self):
        files = (path for folder in self.output_folders() for path in folder.iterdir() if path.is_file())
        return self.planted - {path.read_bytes() for path in files if path.stat().st_size < 20}

    def run(self):
        """It may start late, and follows the advice that it gets."""
        arguments = ["--stage", self.random.choice([0, 0, 3, 6])]
        for _ in range(3):
            has_ended, printed = self.recipe.attempt(*arguments)
            if has_ended:
                run("lebench", "report", cwd=self.recipe.home)
                self.check_report_rows()
                return
            print(error := printed.splitlines()[-1])
            assert error.startswith("run.sh: error: ") and (
                "Run again with --stage" in error or "--force true" in error
            )
            arguments += ["--stage", 0] if "--stage" in error else ["--force", "true"]
        raise AssertionError(printed)

    def take_snapshot(self):
        home, options = self.recipe.home, self.recipe.options
        rows = self.recipe.read_table("train") if self.is_trained else []
        paths = [home / row[column] for row in rows for column in ("audio", "labels") if column in row]
        if options.get("ssl") == "mine.py:first_bin.json":
            paths += [home / "first_bin.json", home / "compression_exponent.py"]
        elif model_name := options.get("ssl") or options.get("model"):
            paths.append(home / model_name / "model.safetensors")
        return hash((*(row.get("label", row.get("text")) for row in rows), *map(Path.read_bytes, paths)))

    def check_report_rows(self):
        """Runs that share a row, as seeds or as rivals on dev, had the same training set and encoder."""
        self.snapshots[self.recipe.experiment.name] = self.take_snapshot()
        rows = defaultdict(set)
        for figure in measured(read_results([self.recipe.home])):
            rows[figure.column, figure.basis, figure.contender].update(map(self.snapshots.get, figure.experiments))
        assert all(len(snapshots) == 1 for snapshots in rows.values()), rows

    def check_against_a_run_from_nothing(self):
        fresh = self.recipe.copy(next(self.folders), with_outputs=False)
        fresh()
        assert {label: self.recipe.scores.get(label) for label in fresh.scores} == fresh.scores
        for path in fresh.experiment.glob("decode_*/*"):
            if path.name in ("text", "predictions") or path.suffix == ".csv":
                assert (self.recipe.experiment / path.relative_to(fresh.experiment)).read_text() == path.read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("system", "seed", "rounds"), [(each, seed, 6) for each in SETTINGS for seed in range(4)])
def test_a_run_after_random_edits(finished_copy, tmp_path, system, seed, rounds):
    editor = Editor(finished_copy(system), system, f"{system} {seed}", tmp_path)
    editor.run()
    for round_number in range(1, rounds + 1):
        editor.plant()
        for _ in range(editor.random.randint(1, 3)):
            editor.edit()
        editor.run()
        assert not editor.lost()
        if round_number % 2 == 0:
            editor.check_against_a_run_from_nothing()
