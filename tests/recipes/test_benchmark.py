import csv
import json
import os
import subprocess
import sys
import sysconfig

import pytest
import torch
from support import ROOT, run, write_files

QUICK = "max_epoch: 1\nencoder_conf: {projection_size: 32, rnn_layers: 1, rnn_size: 32}\n"


def write_tables(folder, spoken_corpus):
    for name in ("train", "dev", "test"):
        rows = csv.DictReader((spoken_corpus / f"fr/{name}.tsv").read_text().splitlines(), delimiter="\t")
        lines = [f"{spoken_corpus}/fr/clips/{row['path']}\t{row['sentence']}\n" for row in rows]
        write_files(folder, **{f"{name}.tsv": "audio\ttext\n" + "".join(lines)})


def test_run_goes_on_past_a_failure_and_resumes(tmp_path, spoken_corpus, large_encoder):
    write_files(tmp_path, **{"quick.yaml": QUICK})
    command = ["lebench", "run", "--ssl", "none", large_encoder, "--preset", "small", "--train-config", "quick.yaml"]
    command += ["--datadir", "data", "--dumpdir", "dump", "--expdir", "exp", "--ngpu", 0, "--lm-name", "x", "--nj", 1]
    options = {"cwd": tmp_path, "env": {"COMMONVOICE": str(spoken_corpus), "LEBENCH_SITE": os.devnull}}

    planned = run(*command, "--ssl", "none", "fr-7k-large", "--seeds", 2, "--dry-run", **options)
    assert planned.count("run from stage 1") == 4
    assert "skip: no corpus: set ETAPE" in planned
    assert 27 < float(planned.split("About ")[1].split()[0]) < 29  # two fine-tuned large encoders
    assert [path.name for path in tmp_path.iterdir()] == ["quick.yaml"]

    broken = [*map(str, command), "--corpus", f"allosat={tmp_path}", "--at-once", "2"]
    done = subprocess.run(broken, cwd=tmp_path, env=os.environ | options["env"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("FAILED: allosat")) == (1, 2), done.stderr
    assert len(list(tmp_path.glob("exp/commonvoice/asr_f[ib]*/result.json"))) == 2
    assert "fine-tuned" in done.stdout.split("Overview")[1]
    assert done.stdout.endswith(f"Report: {tmp_path}/lebench-report/index.html\n")
    assert run(*command, "--dry-run", **options).count("up to date") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "there is nothing to run"),
        (["--recipes", "timit"], "there is no recipe timit"),
        (["--prest", "small"], "--prest is not an option"),
        (["--corpus", "media=.", "--ssl", "fr-3k"], "is not a folder, a hub id"),
    ],
)
def test_run_refuses_before_any_work(tmp_path, arguments, message):
    options = {"cwd": tmp_path, "env": {"LEBENCH_SITE": os.devnull}}
    assert message in run("lebench", "run", "--ssl", "none", *arguments, **options, fails=True)


def test_doctor_names_what_is_wrong(tmp_path, spoken_corpus):
    assert f"{spoken_corpus}" in run("lebench", "doctor", env={"COMMONVOICE": str(spoken_corpus)})
    done = subprocess.run(
        ["lebench", "doctor", "--ssl", "a/b"],
        env=os.environ | {"RECOLA": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "expected recordings_audio/" in done.stdout
    assert "run `lebench fetch a/b`" in done.stdout


def test_an_installed_wheel_makes_a_recipe_that_scores(tmp_path, spoken_corpus):
    """The libraries are borrowed from this environment; its programs and its lebench are not."""
    run("uv", "--system-certs", "build", "-q", "--wheel", "-b", ROOT / "tools/pins/build.txt", "-o", tmp_path, ROOT)
    run("uv", "venv", "-q", "--python", sys.executable, tmp_path / "env")
    run("uv", "pip", "install", "-q", "--no-deps", "--python", tmp_path / "env", *tmp_path.glob("*.whl"))
    borrow = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    write_files(next(tmp_path.glob("env/lib/python3.*/site-packages")), **{"borrowed.pth": borrow})
    bare = ["env", "-i", "PATH=/usr/bin:/bin", f"HOME={tmp_path}"]

    recipe = tmp_path / "ma recette"
    run(*bare, tmp_path / "env/bin/lebench", "new", recipe)
    write_tables(recipe, spoken_corpus)
    write_files(recipe / "conf", **{"quick.yaml": QUICK})
    run(*bare, "./run.sh", "--preset", "small", "--train-config", "conf/quick.yaml", "--ngpu", 0, cwd=recipe)
    result = json.loads(next(recipe.glob("exp/*/result.json")).read_text())
    assert (result["scores"]["test"]["sentences"], result["versions"]["commit"]) == (4, None)
    script = ". ./path.sh && utils/validate_data_dir.sh --no-feats data/dev && lebench report"
    assert "ma recette" in run(*bare, "bash", "-c", script, cwd=recipe)
    assert "install Kaldi (conda-forge's" in run(*bare, recipe / "run.sh", "--system", "hybrid", fails=True)
    assert "already exists" in run(*bare, tmp_path / "env/bin/lebench", "new", recipe, fails=True)

    run(*bare, tmp_path / "env/bin/lebench", "new", tmp_path / "cv", "--from", "commonvoice")
    run(*bare, tmp_path / "cv/run.sh", "--corpus", spoken_corpus, "--stop-stage", 0)


def test_two_processes_make_the_updates_of_one(quick_recipe):
    """As --ngpu 2 would train, on the CPU. Without noise, sharing out a batch changes only the rounding."""
    recipe = quick_recipe()
    still = "max_epoch: 2\nbatch_type: sorted\nbatch_size: 4\nspecaug: null\nmodel_conf: {ctc_weight: 1.0}\n"
    still += "encoder_conf: {cnn_channels: [], projection_size: 32, rnn_layers: 1, rnn_size: 32, dropout: 0}\n"
    still += "optim_conf: {lr: 0.02, eps: 1.0}\nscheduler: null\n"
    weights = []
    for count in (1, 2):
        write_files(recipe.home, **{"still.yaml": f"{still}dist_world_size: {count}\n"})
        recipe("--train-config", recipe.home / "still.yaml", "--tag", f"by{count}", "--stop-stage", 4)
        weights.append(torch.load(recipe.experiment(f"by{count}") / "model.pth"))
    assert ":0/2]" in (recipe.experiment("by2") / "train.log").read_text()
    losses = json.loads((recipe.experiment("by2") / "model.json").read_text())["curves"]["loss"]["training"]
    assert losses[1] < 0.9 * losses[0]
    torch.testing.assert_close(*weights, atol=1e-3, rtol=1e-3)
