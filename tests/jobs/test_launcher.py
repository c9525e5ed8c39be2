import re

import pytest
from support import ROOT, run, util, write_files

from lebench.jobs.hardware import GpuPool


def test_an_array_writes_kaldi_logs(tmp_path):
    options = ["--gpu", 0, "--mem", "4G", "--num-threads", 2, "--time", "1:00", "JOB=1:3"]
    util("run.pl", *options, tmp_path / "log/x.JOB.log", "echo", "part JOB", "|", "tr", "a-z", "A-Z")
    lines = (tmp_path / "log/x.2.log").read_text().splitlines()
    assert lines[0] == "# echo 'part 2' | tr a-z A-Z"
    assert lines[1].startswith("# Started at ")
    assert lines[3] == "PART 2"
    assert re.fullmatch(r"# Accounting: time=\d+ threads=2", lines[4])
    assert re.fullmatch(r"# Ended \(code 0\) at .*, elapsed time \d+ seconds", lines[5])


def test_failures_are_counted_and_picked_up_again(tmp_path):
    command = ["JOB=1:3", "x.JOB.log", "echo", "JOB", ">>runs", ";", "test", "JOB", "!=", 2]
    assert "1 / 3 failed, log is in x.2.log" in util("run.pl", *command, cwd=tmp_path, fails=True)
    util("run.pl", "--pick", "failed", *command, cwd=tmp_path, fails=True)
    assert sorted((tmp_path / "runs").read_text().split()) == ["1", "2", "2", "3"]


def test_arguments_stay_text(tmp_path):
    text = '$(touch made) `touch made`; l\'"été"'
    util("run.pl", "log", "echo", text, cwd=tmp_path)
    assert text in (tmp_path / "log").read_text().splitlines()
    assert not (tmp_path / "made").exists()


def parse_options(*arguments, **options):
    script = f'stop_stage=6 force=false name=; . "{ROOT}/utils/parse_options.sh"; echo "$stop_stage|$force|$name|$*"'
    return run("bash", "-euc", script, "recipe", *arguments, **options).strip()


def test_options_follow_kaldi(tmp_path):
    (tmp_path / "conf").write_bytes(b"stop_stage=2\r\nforce=true\r\n")
    assert parse_options("--stop-stage", 1, "--stop_stage", 3, "a", "b") == "3|false||a b"
    assert parse_options("--stop-stage=4", "--config", tmp_path / "conf") == "4|true||"
    assert parse_options("--name", "$(exit 1) l'\"a") == "6|false|$(exit 1) l'\"a|"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--nope", "1"], "unknown option"), (["--force", "yes"], "true or false"), (["--name"], "needs a value")],
)
def test_bad_options_are_fatal(arguments, message):
    assert message in parse_options(*arguments, fails=True)


@pytest.mark.parametrize("folder", [".", "egs/template"])
def test_path_sh_works_from_the_root_and_from_a_recipe(folder):
    script = '. ./path.sh; command -v lebench compute-wer run.pl; echo "$LC_ALL"'
    lines = run("env", "-i", "PATH=/usr/bin:/bin", "bash", "-c", script, cwd=ROOT / folder).splitlines()
    assert lines == [f"{ROOT}/tools/env/bin/lebench", f"{ROOT}/tools/env/bin/compute-wer", f"{ROOT}/utils/run.pl", "C"]


def test_a_backend_replaces_earlier_defaults_but_not_choices():
    script = 'decode_cmd=run.pl; . ./cmd.sh; cmd_backend=slurm; . ./cmd.sh; echo "$train_cmd $decode_cmd $cuda_cmd"'
    assert run("bash", "-euc", script, cwd=ROOT) == "slurm.pl run.pl slurm.pl\n"


def test_a_users_own_kaldi_comes_first(tmp_path):
    for name in ("bin", "gmmbin"):
        (tmp_path / "src" / name).mkdir(parents=True)
    (tmp_path / "src/gmmbin/gmm-est").touch(0o755)
    found = run("bash", "-c", ". ./path.sh; command -v gmm-est", cwd=ROOT, env={"KALDI_ROOT": str(tmp_path)})
    assert found == f"{tmp_path}/src/gmmbin/gmm-est\n"


@pytest.mark.parametrize(("visible", "expected"), [(None, ["0", "1", "2", "1"]), ("5,3", ["5", "3", "5", "3"])])
def test_runs_side_by_side_get_the_least_used_gpu(tmp_path, monkeypatch, visible, expected):
    write_files(tmp_path, **{"nvidia-smi": "#!/bin/sh\nprintf 'GPU 0: a\\nGPU 1: a\\nGPU 2: a\\n'\n"})
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    pool = GpuPool()
    with pool.lend(1) as first, pool.lend(1) as second:
        lent = [first, second]
        with pool.lend(1) as third:
            lent.append(third)
    with pool.lend(1), pool.lend(1) as again:  # all were given back
        lent.append(again)
    assert [variables["CUDA_VISIBLE_DEVICES"] for variables in lent] == expected
