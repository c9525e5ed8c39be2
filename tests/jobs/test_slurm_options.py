"""How slurm.pl's options become sbatch's, and what it does with the reasons for which a job waits."""

import os
import subprocess
import time

import pytest
from support import write_files

from lebench.errors import UserError
from lebench.jobs.slurm import PendingReasons
from lebench.jobs.slurm_config import build_sbatch_command


def test_kaldi_config_is_understood(tmp_path):
    rules = (
        "command sbatch -A 'my lab' # here\r\noption time=* --time $0\noption mem=0\noption mem=* --mem-per-cpu $0\n"
    )
    write_files(tmp_path, conf=rules + "default gpu=0\noption gpu=0 -p cpu\noption gpu=* --gres=gpu:$0 --time 4:0:0")
    config = ["--config", str(tmp_path / "conf")]
    assert build_sbatch_command([*config, "--mem", "0"]) == ["sbatch", "-A", "my lab", "-p", "cpu", "--time=8:00:00"]
    command = build_sbatch_command([*config, "--time", "9", "--gpu", "2", "-q", "long"])
    assert " ".join(command[3:]) == "--gres=gpu:2 --time 4:0:0 --time 9 -q long"
    with pytest.raises(UserError, match="has no line for --num-threads 1"):
        build_sbatch_command([*config, "--num-threads", "1"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--qos=qos_gpu-t4", "--qos=qos_gpu-t4"),
        ("--qos qos_gpu-t4", "--qos=qos_gpu-t4"),
        ("-Cv100-32g", "-Cv100-32g"),
        ("-C v100-32g -Alab@v100", "-C v100-32g -Alab@v100"),
        ("--exclusive", "--exclusive"),
        ("--exclusive=user -k", "--exclusive=user -k"),
        ("--export=ALL,A=b", "--export=ALL,A=b"),
        ("-x a -x b -V -pe smp 4", "-x a -x b"),
    ],
)
def test_sbatch_syntax_passes_through_and_keeps_the_gpu(options, expected):
    default_command = build_sbatch_command(["--gpu", "1"])
    assert "--gres=gpu:1" in default_command
    assert build_sbatch_command([*options.split(), "--gpu", "1"]) == [*default_command, *expected.split()]


def test_launcher_options_take_an_equals_sign():
    command = build_sbatch_command(["--time=2:00:00", "--gpu=2", "--num_threads=3", "--mem-per-cpu=4G"])
    assert command[4:] == ["--gres=gpu:2", "--cpus-per-task=3", "--time=2:00:00", "--mem-per-cpu=4G"]


@pytest.mark.parametrize("options", ["--quiet", "-W", "--test-only", "--chdir /tmp", "-D/tmp", "--wrap=true"])
def test_option_that_would_hide_the_job_is_refused(options):
    with pytest.raises(UserError, match="cannot follow"):
        build_sbatch_command(options.split())


def test_option_without_its_value_is_refused():
    with pytest.raises(UserError, match="`--gpu 1 -p`"):
        build_sbatch_command(["--gpu", "1", "-p"])


def test_job_requests_more_resources_with_more_gpus(tmp_path):
    def get_resource_options(cmd, gpus):
        script = f"from lebench.jobs.launch import *; Launcher({cmd!r}, gpus={gpus}).run('', 'a:b', [0], Path('a.log'))"
        subprocess.run(["python", "-c", script], cwd=tmp_path, env=os.environ | path, capture_output=True)
        arguments = (tmp_path / "arguments").read_text().split()
        return {word for word in arguments if word.startswith(("--mem", "--cpus", "--gres"))}

    write_files(tmp_path, sbatch='#!/bin/sh\necho "$@" > arguments\nexit 1\n')
    (tmp_path / "sbatch").chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert get_resource_options("slurm.pl", 1) == {"--gres=gpu:1", "--cpus-per-task=4", "--mem=16G"}
    assert get_resource_options("slurm.pl", 4) == {"--gres=gpu:4", "--cpus-per-task=16", "--mem=64G"}
    expected = {"--gres=gpu:4", "--cpus-per-task=6", "--mem=20G"}
    assert get_resource_options("slurm.pl --mem 20G --num-threads=6", 4) == expected


@pytest.mark.parametrize(
    "reason",
    [
        "QOSMaxWallDurationPerJobLimit",
        "QOSMaxGRESPerJob",
        "AssocMaxCpuPerJobLimit",
        "QOSMaxMemoryPerNode",
        "QOSMinGRES",
        "InvalidQOS",
        "AccountNotAllowed",
        "BadConstraints",
        "JobHeldAdmin",
        "launch failed requeued held",
    ],
)
def test_permanent_pending_reason_is_an_error(reason):
    with pytest.raises(UserError, match=reason):
        PendingReasons("7").update({reason})


@pytest.mark.parametrize(
    "reason",
    [
        "Priority",
        "QOSMaxJobsPerUserLimit",
        "QOSMaxNodePerUserLimit",
        "AssocMaxJobsLimit",
        "AssocGrpGRES",
        "ReqNodeNotAvail, Reserved for maintenance",
    ],
)
def test_temporary_pending_reason_is_printed_once(reason, capsys):
    pending_reasons = PendingReasons("7")
    for reasons in ({"None"}, {reason}, set(), {reason}):
        pending_reasons.update(reasons)
    (line,) = capsys.readouterr().err.splitlines()
    assert reason in line


def test_invalid_account_is_an_error_only_if_it_lasts(monkeypatch):
    pending_reasons = PendingReasons("7")
    for seconds, reason in ((0, "InvalidAccount"), (30, "Priority"), (60, "InvalidAccount"), (90, "InvalidAccount")):
        monkeypatch.setattr(time, "monotonic", lambda seconds=seconds: seconds)
        pending_reasons.update({reason})
    monkeypatch.setattr(time, "monotonic", lambda: 120)
    with pytest.raises(UserError, match="InvalidAccount"):
        pending_reasons.update({"InvalidAccount"})
