"""What several test files need: running our programs, and making small inputs."""

import contextlib
import copy
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import soundfile

ROOT = Path(__file__).resolve().parents[1]
BASE_MODEL = "facebook/wav2vec2-base-960h"


def run(*command, fails=False, stdin=None, cwd=None, env=None):
    """Return standard output; or, when the command must fail, its standard error."""
    done = subprocess.run(
        list(map(str, command)), input=stdin, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True
    )
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stderr if fails else done.stdout


def util(name, *arguments, **options):
    return run(ROOT / "utils" / name, *arguments, **options)


def table(path):
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return dict(line.partition(" ")[::2] for line in lines)


def write_files(folder, **contents):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name.replace("_scp", ".scp")).write_text(content, encoding="utf-8")
    return folder


def noise(seconds, seed=0):
    return (0.1 * np.random.default_rng(seed).standard_normal(round(16000 * seconds))).astype(np.float32)


def save_random_recognizer(directory, seed=0):
    """Save a narrow CTC model with its processor, and return both."""
    import torch
    import transformers

    write_files(directory, **{"vocab.json": json.dumps({name: n for n, name in enumerate(["<pad>", "|", *"abé"])})})
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(directory / "vocab.json"))
    processor = transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer)
    config = random_wav2vec2(vocab_size=5).config
    torch.manual_seed(seed)
    model = transformers.Wav2Vec2ForCTC(config).eval()
    for part in (model, processor):
        part.save_pretrained(directory)
    return model, processor


def write_wav(path, seconds=0.5, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, noise(seconds, seed), 16000)
    return path


def relative_error(found, expected):
    found, expected = np.asarray(found, dtype=np.float64), np.asarray(expected, dtype=np.float64)
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def random_wav2vec2(large=True, seed=0, **changes):
    """Small, with the real strides and positional convolution. No weight is left at 0 or 1."""
    import torch
    import transformers

    settings = {
        "hidden_size": 64,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "intermediate_size": 128,
        "conv_dim": [32] * 7,
        "conv_bias": large,
        "feat_extract_norm": "layer" if large else "group",
        "do_stable_layer_norm": large,
    }
    torch.manual_seed(seed)
    model = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**settings | changes)).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.05 * torch.randn_like(weight)
    return model


def save_encoder(model, folder):
    import transformers

    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=True).save_pretrained(folder)
    return folder


class Recipe:
    """A run.sh whose data, dump and exp folders are under `home`."""

    def __init__(self, name, home, *arguments, env=None):
        self.home, self.env = home, os.environ | (env or {})
        folders = [word for kind in ("data", "dump", "exp") for word in (f"--{kind}dir", home / kind)]
        self.command = [str(word) for word in (ROOT / "egs" / name / "run.sh", *folders, "--ngpu", 0, *arguments)]

    def __call__(self, *arguments, fails=False):
        """Return all that it printed."""
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert bool(done.returncode) == fails, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def copy(self, home):
        """For a test that adds runs. The corpus and the configs stay where they are."""
        for kind in ("data", "dump", "exp"):
            shutil.copytree(self.home / kind, home / kind, symlinks=True)
        other = copy.copy(self)
        other.home = home
        other.command = [
            *self.command,
            *(f"{w}" for kind in ("data", "dump", "exp") for w in (f"--{kind}dir", home / kind)),
        ]
        return other

    def experiment(self, pattern="*"):
        (folder,) = (path for path in (self.home / "exp").glob(pattern) if path.is_dir())
        return folder

    def result(self, pattern="*"):
        return json.loads((self.experiment(pattern) / "result.json").read_text())

    def archives(self):
        return {path: path.stat().st_mtime_ns for path in (self.home / "dump").rglob("*.ark")}


def kill_when(recipe, pattern):
    """kill -9 the whole recipe as soon as it has made such a file."""
    process = subprocess.Popen(recipe.command, stderr=subprocess.DEVNULL, start_new_session=True)
    while process.poll() is None and not any(recipe.home.glob(pattern)):
        time.sleep(0.002)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert any(recipe.home.glob(pattern))


def assert_anonymous(exported, recipe):
    """No file of an export has a path of this machine, or a sentence of the corpus."""
    sentences = [text for path in recipe.home.glob("data/*/text") for text in table(path).values() if len(text) > 20]
    secrets = [f"{recipe.home.parent}/", f"{ROOT}/", *sentences, *map(str.lower, sentences)]
    for path in (path for path in exported.rglob("*") if path.is_file()):
        content = path.read_bytes()
        assert not [secret for secret in secrets if secret.encode() in content], path


def reader_of(name, corpus, **options):
    from lebench.corpora.registry import READERS

    return READERS[name](corpus, READERS[name].option_group(**options))
