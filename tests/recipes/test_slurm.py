import json
import os
import re
import signal
import subprocess

import pytest
import torch
from cluster import running_cluster, wait_until
from support import ROOT, Recipe, run, util, write_files


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as running:
        yield running


def start(cluster, command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    return subprocess.Popen([*map(str, command)], env=os.environ | cluster.env, **pipes, **options)


def job_names(cluster):
    return [name.split(".")[0] for name in cluster.queue("--states=all", fields="%j")]


def test_an_array_gives_true_exit_states(cluster, tmp_path):
    command = ["--max-jobs-run", 2, "JOB=1:3", "l'été %j/x.JOB.log", "echo", "$HOME JOB", ";", "test", "JOB", "!=", 2]
    assert "1 / 3 failed, log is in l'été %j/x.2.log" in util(
        "slurm.pl", *command, cwd=tmp_path, env=cluster.env, fails=True
    )
    lines = (tmp_path / "l'été %j/x.3.log").read_text().splitlines()
    assert lines[3] == "$HOME 3"
    assert lines[-1].startswith("# Ended (code 0)")
    assert "PartitionTimeLimit" not in cluster.queue(fields="%r")
    for options, message in ((["--gpu", 1], "refused the job"), (["--time", "2-0"], "above its partition's limit")):
        assert message in util("slurm.pl", *options, "log", "true", cwd=tmp_path, env=cluster.env, fails=True)
    assert not cluster.queue()
    assert "all" in run("lebench", "doctor", env=cluster.env | {"train_cmd": "slurm.pl -p all"})


def test_held_job_is_cancelled_with_its_reason(cluster, tmp_path):
    assert "JobHeldUser" in util("slurm.pl", "--hold", "log", "true", cwd=tmp_path, env=cluster.env, fails=True)
    assert not cluster.queue()


def test_pending_reason_is_printed_once(cluster, tmp_path):
    job_id = cluster.ask("sbatch", "--parsable", "--output=/dev/null", "--wrap=sleep 3")
    launcher = start(
        cluster,
        [ROOT / "utils/slurm.pl", f"--dependency=afterany:{job_id}", "JOB=1:2", "x.JOB.log", "true"],
        cwd=tmp_path,
    )
    assert launcher.communicate()[0].count("Dependency") == 1
    assert launcher.returncode == 0


def test_training_survives_requeue_preemption_and_node_failure(cluster, quick_recipe, finished):
    recipe = quick_recipe()
    recipe("--stop-stage", 3)
    driver = start(cluster, [*recipe.command, "--stage", 4, "--stop-stage", 4, "--cmd-backend", "slurm"])

    def wait_for_running_job(previous_id=None):
        job_ids = wait_until(lambda: set(cluster.queue("--states=running", "--partition=all")) - {previous_id})
        return job_ids.pop()

    wait_until(lambda: any(recipe.home.glob("exp/*/checkpoint.pth")))
    job_id = wait_for_running_job()
    cluster.ask("scontrol", "requeue", job_id)
    wait_until(lambda: cluster.queue("--states=pending") == [job_id])
    # Slurm would wait for two minutes. Within the second of the requeue, the node refuses the job's new credential.
    cluster.ask("scontrol", "update", f"job={job_id}", "StartTime=now+3")
    wait_until(lambda: (recipe.experiment() / "train.log").read_text().count("# Started") == 2)

    cluster.ask("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")
    job_id = wait_for_running_job(previous_id=job_id)
    cluster.ask("scontrol", "update", f"job={job_id}", "Requeue=0")
    cluster.ask("scontrol", "update", "node=node", "State=DOWN", "Reason=test")
    cluster.ask("scontrol", "update", "node=node", "State=RESUME")

    output = driver.communicate()[0]
    assert driver.returncode == 0, output
    earlier_logs = (recipe.experiment() / "train.log.old").read_text()
    assert re.findall(r"^# Slurm: (\w+)", earlier_logs, re.MULTILINE) == ["PREEMPTED", "NODE_FAIL"]
    actual, expected = (torch.load(run.experiment() / "model.pth") for run in (recipe, finished))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def start_run(cluster, recipe, *options, env=None, fails=False):
    """Submit the recipe's baseline with `lebench run --submit`, and return the command's output."""
    command = ["lebench", "run", "--submit", "--ssl", "none", "--corpus", f"commonvoice={recipe.corpus}"]
    command += ["--recipes", "commonvoice", "--preset", "small", "--train-config", recipe.home / "quick.yaml"]
    command += ["--datadir", "data", "--dumpdir", "dump", "--expdir", "exp", "--ngpu", 0, "--nj", 1, *options]
    return run(*command, cwd=recipe.home, env=cluster.env | {"LEBENCH_SITE": os.devnull} | (env or {}), fails=fails)


def submit_run(cluster, recipe, *options, env=None):
    """Submit the run, wait for its last job, and return its log."""
    start_run(cluster, recipe, *options, env=env)
    assert not list(recipe.home.glob("exp/*/*/result.json"))
    wait_until(lambda: not cluster.queue(), seconds=600)
    (log_path,) = recipe.home.glob("lebench-run-*.log")
    return log_path.read_text()


def test_submitted_run_reaches_the_local_score(cluster, quick_recipe, finished):
    recipe = quick_recipe()
    log = submit_run(cluster, recipe, "--cmd", "slurm.pl --partition=all --num-threads=1")
    assert (recipe.home / "lebench-report/index.html").exists(), log
    assert recipe.result("commonvoice/asr_*")["scores"] == finished.result()["scores"]


def test_run_that_could_not_finish_is_not_submitted(cluster, quick_recipe):
    recipe = quick_recipe()
    assert "Invalid partition" in start_run(cluster, recipe, "--decode-cmd", "slurm.pl -p absent", fails=True)
    assert "PartitionTimeLimit" in start_run(cluster, recipe, "--cmd", "slurm.pl --time 2-0", fails=True)
    assert not cluster.queue()


def test_stop_command_cancels_the_jobs_of_a_submitted_run(cluster, quick_recipe):
    recipe = quick_recipe()
    write_files(recipe.home, launcher=f'#!/bin/sh\nexec {ROOT}/utils/slurm.pl --begin now+1hour "$@"\n')
    (recipe.home / "launcher").chmod(0o755)
    options = ["--cmd", recipe.home / "launcher"]
    stop_command = start_run(cluster, recipe, *options).partition("To stop the run: ")[2].splitlines()[0]
    assert "already submitted" in start_run(cluster, recipe, *options, fails=True)
    wait_until(lambda: "BeginTime" in cluster.queue(fields="%r"))
    cluster.ask(*stop_command.split())
    wait_until(lambda: not cluster.queue(), seconds=30)


def test_doctor_does_not_pass_gpus_that_it_has_not_seen(cluster):
    env = cluster.env | {"cmd_backend": "slurm"}
    done = subprocess.run(["lebench", "doctor"], env=os.environ | env, capture_output=True, text=True)
    assert (done.returncode, "run `lebench selftest`" in done.stdout) == (1, True)
    assert "FAULT" not in run("lebench", "doctor", "--ngpu", 0, env=env)


def test_the_selftest_is_one_job_and_leaves_nothing(cluster, tmp_path):
    options = ["--ngpu", 0, "--precision", "bf16", "--cmd", "slurm.pl", "--json"]
    report = json.loads(run("lebench", "selftest", *options, cwd=tmp_path, env=cluster.env))
    assert {check["verdict"] for check in report["checks"]} == {"ok"}
    assert {check["name"].split(":")[0] for check in report["checks"]} >= {"Extraction", "Training", "Search"}
    assert job_names(cluster).count("selftest") == 1
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_job_outlives_an_interruption(cluster, tmp_path, number):
    def hear_interruptions():  # tests that a shell started in the background ignore them
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [ROOT / "utils/slurm.pl", "JOB=1:2", "x.JOB.log", "sleep", 600]
    launcher = start(cluster, command, cwd=tmp_path, preexec_fn=hear_interruptions)
    wait_until(lambda: (tmp_path / "x.2.log").exists())
    os.killpg(launcher.pid, number)
    launcher.communicate()
    if number == signal.SIGKILL:  # it cannot be caught, so the next run cancels what is left
        assert cluster.queue()
        util("slurm.pl", "JOB=1:2", "x.JOB.log", "true", cwd=tmp_path, env=cluster.env)
    assert not cluster.queue()


def test_a_job_out_of_memory_says_so(cluster, quick_recipe):
    recipe = quick_recipe(env=cluster.env)
    recipe("--stop-stage", 3)
    printed = recipe("--stage", 4, "--cmd", "slurm.pl --mem 60M", fails=True)
    assert "Training failed: OUT_OF_MEMORY: the job ran out of memory" in printed
    assert "The end of" in printed


def test_a_recipe_gives_the_local_score_and_outlasts_a_time_limit(cluster, quick_recipe, finished):
    """Slurm looks at limits twice a minute, so two runs wait for the same look."""
    recipe, stuck = quick_recipe(), quick_recipe()
    write_files(stuck.home, bad=f'#!/bin/sh\nexec {ROOT}/utils/slurm.pl --num-threads 1 "$5" "$6" sleep 600\n')
    (stuck.home / "bad").chmod(0o755)
    runs = [start(cluster, [*recipe.command, "--cmd-backend", "slurm"])]
    runs.append(start(cluster, [*stuck.command, "--cmd", stuck.home / "bad"]))

    wait_until(lambda: any(recipe.home.glob("exp/*/checkpoint.pth")))
    for job in cluster.queue("--states=running"):
        cluster.ask("scancel", "--signal=STOP", "--full", job)
        cluster.ask("scontrol", "update", f"job={job}", "EndTime=now+1")
    printed = [process.communicate()[0] for process in runs]

    assert "goes on from its last checkpoint" in printed[0]
    assert recipe.result()["scores"] == finished.result()["scores"]
    assert recipe.result()["curves"] == finished.result()["curves"]
    assert set(job_names(cluster)) >= {"audio", "extract", "train", "decode"}
    assert runs[1].returncode == 1
    assert "Audio of train failed: TIMEOUT: the job reached its time limit" in printed[1]


HYBRID = """
gmm: {mono: 200, tri1: [100, 300], tri2: [100, 300], tri3: [100, 300], mono_iterations: 6, iterations: 4}
decode_gmms: false
leaves: 100
network: {width: 32, bottleneck: 16, time_strides: [1, 3], head_width: 16}
training: {epochs: 4, minibatch: 16}
"""


@pytest.mark.slow
def test_a_hybrid_training_is_one_job(cluster, spoken_corpus, tmp_path):
    write_files(tmp_path, **{"quick.yaml": HYBRID})
    options = ["--system", "hybrid", "--preset", "small", "--train-config", tmp_path / "quick.yaml", "--nj", 2]
    recipe = Recipe("commonvoice", tmp_path, "--corpus", spoken_corpus, *options, env=cluster.env)
    recipe("--stop-stage", 1)
    recipe("--stage", 2, "--stop-stage", 3, "--cmd-backend", "slurm")
    assert job_names(cluster).count("gmm") == 4  # one for each of the four models
    before = set(cluster.queue("--states=all"))
    recipe("--stage", 4, "--stop-stage", 4, "--cmd-backend", "slurm")
    assert len(set(cluster.queue("--states=all")) - before) == 1
    assert len((recipe.experiment("asr_*") / "train.log").read_text().splitlines()) >= 4
    recipe("--stage", 5)
    assert recipe.result("asr_*")["scores"]["test"]["sentences"] == 4


_SLOW_UPDATES = """
import os, time
if os.environ.get("SLURM_JOB_NAME", "").startswith("train"):
    from torch.optim.optimizer import register_optimizer_step_post_hook
    register_optimizer_step_post_hook(lambda *_: time.sleep(1))
"""


@pytest.mark.slow
def test_an_epoch_that_is_longer_than_the_time_limit_finishes(cluster, quick_recipe, tmp_path):
    """The limit is one minute, which Slurm may overrun by half a minute. The epoch takes 100 s or more."""
    write_files(tmp_path, **{"sitecustomize.py": _SLOW_UPDATES})
    recipe = quick_recipe(env=cluster.env | {"PYTHONPATH": str(tmp_path)})
    with (recipe.home / "quick.yaml").open("a") as config:
        config.write("num_iters_per_epoch: 100\n")
    recipe("--max-epoch", 1, "--tag", "local", "--cmd", "run.pl --num-threads 1")
    printed = recipe("--max-epoch", 1, "--tag", "limited", "--cmd", "slurm.pl --time 1 --num-threads 1")
    assert "goes on from its last checkpoint" in printed
    logs = "".join(path.read_text() for path in recipe.experiment("limited").glob("train.log*"))
    assert "Saved a checkpoint after batch" in logs
    assert "resumed after batch" in logs
    found, expected = (torch.load(recipe.experiment(tag) / "model.pth") for tag in ("limited", "local"))
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.slow
def test_submitted_run_outlives_its_time_limit_without_cancelling_its_training(cluster, quick_recipe, tmp_path):
    """The driver's limit is one minute, and the training's job, which has a longer one, takes 100 s or more."""
    write_files(tmp_path, **{"sitecustomize.py": _SLOW_UPDATES})
    write_files(tmp_path, launcher=f'#!/bin/sh\nexec {ROOT}/utils/slurm.pl --num-threads 1 "$@"\n')
    (tmp_path / "launcher").chmod(0o755)
    write_files(tmp_path, driver_conf="command sbatch\noption num_threads=*\ndefault time=1\ndefault mem=4G\n")
    recipe = quick_recipe()
    with (recipe.home / "quick.yaml").open("a") as config:
        config.write("num_iters_per_epoch: 100\n")
    earlier_job_ids = set(cluster.queue("--states=all", fields="%F"))
    options = ["--max-epoch", 1, "--cmd", f"{tmp_path}/launcher --config {ROOT}/conf/slurm.conf"]
    log = submit_run(
        cluster, recipe, *options, env={"PYTHONPATH": str(tmp_path), "slurm_conf": f"{tmp_path}/driver_conf"}
    )
    assert recipe.result("commonvoice/asr_*")["scores"]["test"]["missing"] == 0, log
    jobs = [row.split() for row in cluster.queue("--states=all", fields="%F %j %T")]
    jobs = [(name, state) for job_id, name, state in jobs if job_id not in earlier_job_ids]
    assert sum(name.startswith("lebench-run-") for name, _ in jobs) >= 2
    assert {state for _, state in jobs} == {"COMPLETED"}
