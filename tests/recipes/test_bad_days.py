"""Kills, a full disk and a shared dump: each run must end with the scores of an undisturbed one."""

import contextlib
import itertools
import os
import random
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from rated_corpora import synthesise_allosat
from support import Recipe, write_files

from lebench.corpora.synthetic import commonvoice, emotion, etape, media, mtedx

pytestmark = pytest.mark.slow
KILLS = 20
SIZES = {"train": 40, "dev": 6, "test": 6}
STEPS = "first_steps: [{words_only: true, model_conf: {ctc_weight: 1.0}}]\n"
HYBRID = """
gmm: {mono: 300, tri1: [150, 600], tri2: [150, 600], tri3: [150, 600], mono_iterations: 8, iterations: 5}
decode_gmms: false
leaves: 150
network: {width: 96, bottleneck: 32, time_strides: [1, 0, 3], head_width: 48}
training: {epochs: 4, minibatch: 16}
"""
RECIPES = {
    "commonvoice": (commonvoice.synthesise, SIZES, "max_epoch: 4\nencoder_conf: {rnn_layers: 1, rnn_size: 64}\n"),
    "etape": (etape.synthesise, SIZES | {"train": 100}, HYBRID),
    "media": (media.synthesise, SIZES, f"max_epoch: 2\n{STEPS}"),
    "mtedx": (mtedx.synthesise, SIZES, "max_epoch: 4\n"),
    "recola": (emotion.synthesise, {"train": 3, "dev": 2, "test": 2}, "seeds: 2\nmax_epoch: 6\n"),
    "allosat": (synthesise_allosat, {"train": 3, "dev": 2, "test": 2}, "seeds: 2\nmax_epoch: 12\n"),
}


def outcome(recipe):
    """Tiny models can all score alike, so their losses are compared too."""
    (path,) = recipe.home.glob("exp/*/result.json")
    result = recipe.result(path.parent.name)
    return result["scores"], result["curves"]


@pytest.mark.parametrize("name", RECIPES)
def test_twenty_kills_change_nothing(name, tmp_path):
    synthesise, sizes, config = RECIPES[name]
    synthesise(tmp_path / "corpus", sizes)
    write_files(tmp_path, **{"quick.yaml": config})
    options = ["--corpus", tmp_path / "corpus", "--preset", "small", "--train-config", tmp_path / "quick.yaml"]
    calm, troubled = (Recipe(name, tmp_path / home, *options) for home in ("calm", "troubled"))
    started = time.monotonic()
    calm()
    generator, longest, kills = random.Random(0), 0.6 * (time.monotonic() - started), 0
    while kills < KILLS:
        process = subprocess.Popen(troubled.command, start_new_session=True)
        try:
            assert process.wait(longest * generator.random() ** 1.5) == 0
            assert outcome(troubled) == outcome(calm)
            shutil.rmtree(troubled.home)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            kills += process.wait() != 0
    troubled()
    assert outcome(troubled) == outcome(calm)


def test_a_disk_that_fills_in_each_stage(quick_recipe, finished, tmp_path):
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", tmp_path]).returncode:
        pytest.skip("this user cannot mount a small file system")
    recipe = quick_recipe()
    (disk := recipe.home / "disk").mkdir()
    command = [
        *recipe.command,
        *itertools.chain(*((f"--{kind}dir", f"{disk}/{kind}") for kind in ("data", "dump", "exp"))),
    ]
    script = f"""mount -t tmpfs none disk
    for size in 16k 100k 1500k 3500k 4500k 5500k 7m 10m 14m 18m 22m 26m 30m 200m; do
      mount -o remount,size=$size disk
      {shlex.join(command)} && break || echo "full at $size"
    done 2>&1
    cp -r disk/exp ."""
    printed = subprocess.run(
        ["unshare", "-rm", "bash", "-c", script], cwd=recipe.home, capture_output=True, text=True
    ).stdout
    errors = [line for line in printed.splitlines() if "error: " in line]
    print(*errors, sep="\n")
    assert len(errors) == printed.count("full at") > 5
    assert all("No space left" in line for line in errors), printed
    assert "Traceback" not in printed
    assert outcome(recipe) == outcome(finished)


def test_two_encoders_at_once_on_one_dump(quick_recipe, large_encoder, base_encoder):
    together, apart = quick_recipe(), quick_recipe()
    choices = [["--ssl", str(encoder), "--tag", encoder.name] for encoder in (large_encoder, base_encoder)]
    assert [process.wait() for process in [subprocess.Popen(together.command + each) for each in choices]] == [0, 0]
    for each in choices:
        apart(*each)
        assert all(together.result(each[-1])[key] == apart.result(each[-1])[key] for key in ("scores", "curves"))
