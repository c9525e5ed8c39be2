"""A step that the recipe's server forks behaves as one that starts afresh."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import run, write_files

from lebench.cli import warm_start

SERVER = """
import os, sys, time
from lebench.cli.warm_start import leave_a_server

if arguments := leave_a_server(sys.argv[1], int(sys.argv[2]), lambda: None):
    print(os.getpid(), os.getcwd(), os.environ.get("WORD"), *arguments, flush=True)
    print(sys.stdin.read(), file=sys.stderr)
    sys.exit(3)
"""


def has_ended(is_running):
    for _ in range(200):
        if not is_running():
            return True
        time.sleep(0.05)
    return False


def is_alive(process):
    status = Path(f"/proc/{process}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.fixture
def client():
    name = f"lebench-test-{os.urandom(8).hex()}"
    with subprocess.Popen(["sleep", "100"]) as recipe:
        run(sys.executable, "-c", SERVER, name, recipe.pid)
        yield [sys.executable, "-I", "-S", warm_start.__file__, name]
        recipe.kill()
    assert has_ended(lambda: name in Path("/proc/net/unix").read_text())


def test_a_step_gets_its_callers_world_and_gives_its_status(client, tmp_path):
    for word in ("un", "deux"):
        options = {"cwd": tmp_path, "env": os.environ | {"WORD": word}, "capture_output": True, "text": True}
        done = subprocess.run([*client, "à b", "$c"], input="entrée", **options)
        assert (done.returncode, done.stderr) == (3, "entrée\n")
        assert done.stdout.partition(" ")[2] == f"{tmp_path} {word} à b $c\n"


@pytest.mark.parametrize("victim", ["client", "step", "group"])
def test_a_kill_ends_both_the_client_and_its_step(client, victim):
    with subprocess.Popen([*client, "x"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0) as process:
        step = int(process.stdout.readline().split()[0])
        assert os.getpgid(step) == process.pid
        os.kill({"client": process.pid, "step": step, "group": -process.pid}[victim], signal.SIGKILL)
        assert has_ended(lambda: is_alive(step))
        assert process.wait() == (128 + signal.SIGKILL if victim == "step" else -signal.SIGKILL)


def test_a_recipe_that_changes_how_python_starts_is_obeyed(tmp_path):
    run("lebench", "new", tmp_path / "recipe")
    write_files(tmp_path / "site", **{"sitecustomize.py": "import sys; print('started afresh', file=sys.stderr)"})
    script = f"""
        . utils/recipe.sh
        read_options
        step nothing 2>&1 || echo "status $?"
        export PYTHONPATH={tmp_path}/site
        step nothing 2>&1 || echo "status $?"
    """
    warm, cold, _ = run("bash", "-c", script, "./run.sh", cwd=tmp_path / "recipe").split("status 1\n")
    assert "has no step nothing" in warm
    assert cold == f"started afresh\n{warm}"


def test_a_recipe_runs_where_sockets_are_forbidden(tmp_path):
    """The recipe's first call is refused its socket, so the steps find no server."""
    run("lebench", "new", tmp_path / "recipe")
    sandbox = "import socket\ndef forbidden(*_): raise PermissionError\nsocket.socket.bind = forbidden\n"
    write_files(tmp_path / "site", **{"sitecustomize.py": sandbox})
    script = '. utils/recipe.sh; read_options; step nothing 2>&1 || echo "status $?"'
    printed = run("bash", "-c", script, "./run.sh", cwd=tmp_path / "recipe", env={"PYTHONPATH": f"{tmp_path}/site"})
    assert "has no step nothing" in printed
    assert "Traceback" not in printed


def test_steps_start_afresh_where_sockets_are_forbidden(monkeypatch):
    def forbidden(*_):
        raise PermissionError

    monkeypatch.setattr(warm_start.socket, "socket", forbidden)
    assert warm_start.leave_a_server("name", os.getpid(), lambda: None) is None
    assert warm_start.ask("name", ["step"]) is None


def test_checking_a_finished_recipe_needs_no_numpy():
    """With scipy, it would double the time."""
    imports = "import sys, lebench.cli.recipe as recipe; recipe._prepare(); print('numpy' in sys.modules)"
    assert run(sys.executable, "-c", imports) == "False\n"
