"""The installer's choices. `.ci/run` does the installation itself."""

import json
import runpy
import shutil
import subprocess
import sys

import pytest
from support import ROOT, run, write_files

TORCH_BUILDS = runpy.run_path(ROOT / "tools/torch_builds.py")


@pytest.mark.parametrize(
    ("listed", "build"),
    [
        ("", "cu130"),
        ("9.0, 580.65.06", "cu130"),
        ("7.0, 580.65.06", "cu126"),
        ("8.0, 535.104.05", "cu126"),
        ("8.0, 580.65.06\n7.0, 580.65.06", "cu126"),
        ("12.0, 570.86.10", None),
        ("7.0, 470.82.01", None),
    ],
)
def test_the_build_of_torch_suits_the_gpus_and_their_driver(tmp_path, monkeypatch, listed, build):
    write_files(tmp_path, **{"nvidia-smi": f"#!/bin/sh\necho '{listed}'\n"})
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert TORCH_BUILDS["suiting"](TORCH_BUILDS["local_gpus"]()) == build


@pytest.fixture
def checkout(tmp_path):
    ignored = shutil.ignore_patterns("env", "env.previous", "install-choices.json", "extra-requirements.txt")
    shutil.copytree(ROOT / "tools", tmp_path / "tools", ignore=ignored)
    shutil.copytree(ROOT / "src", tmp_path / "src")
    for name in ("pyproject.toml", ".python-version", "README.md", "LICENSE", "path.sh", "cmd.sh", "db.sh"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("egs/template", "utils", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True)
    return tmp_path


def test_a_python_without_torch_is_refused_before_anything_is_deleted(checkout):
    write_files(checkout / "tools/env", kept="")
    run(sys.executable, "-m", "venv", "--without-pip", checkout / "bare")
    error = run(checkout / "tools/install.sh", "--python", checkout / "bare/bin/python", fails=True)
    assert "--python needs Python 3.12 to 3.14 with torch 2.11 or later" in error
    assert (checkout / "tools/env/kept").exists()


@pytest.mark.slow
def test_a_users_own_torch_and_packages(checkout):
    """The environment that runs this test stands for a cluster's module."""
    write_files(checkout / "tools", **{"extra-requirements.txt": "cowsay==6.1\n"})
    run(checkout / "tools/install.sh", "--python", sys.executable)
    script = "import cowsay, json, lebench, torch; print(json.dumps([torch.__file__, lebench.__file__]))"
    of_torch, of_lebench = json.loads(run(checkout / "tools/env/bin/python", "-c", script))
    assert of_torch.startswith(sys.prefix)
    assert of_lebench.startswith(str(checkout))

    stamp = (checkout / "tools/env/installed").stat().st_mtime_ns
    run(checkout / "tools/install.sh")  # as a recipe does: the choice is remembered
    write_files(checkout / "tools", **{"extra-requirements.txt": "transformers==4.40.0\n"})
    assert "transformers" in run(checkout / "tools/install.sh", fails=True)
    assert (checkout / "tools/env/installed").stat().st_mtime_ns == stamp


def test_a_remembered_build_that_torch_has_dropped_is_refused_before_anything_is_deleted(checkout):
    write_files(checkout / "tools/env", kept="")
    write_files(checkout / "tools", **{"install-choices.json": '{"torch": "cu128", "python": null, "kaldi": "cpu"}'})
    assert "torch has no cu128 build now" in run(checkout / "tools/install.sh", fails=True)
    assert (checkout / "tools/env/kept").exists()


class FakeInstaller:
    """The checkout's install.py, with a working environment, and with its external commands recorded instead of run."""

    def __init__(self, checkout, monkeypatch):
        monkeypatch.syspath_prepend(checkout / "tools")
        self.main = runpy.run_path(str(checkout / "tools/install.py"))["main"]
        self.main.__globals__.update(run=self.record, unpack_espeak=lambda _: None)
        self.monkeypatch = monkeypatch
        self.env = write_files(checkout / "tools/env", installed="an earlier stamp", old_file="")
        self.choices_path = checkout / "tools/install-choices.json"
        self.failing_word = None
        self.torch_requirements = None

    def record(self, *command):
        words = [str(word) for word in command]
        if "compile" in words:
            self.torch_requirements = command[-1].read_text().split()
            assert (self.env / "old_file").exists()
        if "conda.txt" in words:
            write_files(self.env, new_file="")
        if self.failing_word in words:
            raise subprocess.CalledProcessError(1, words)

    def install(self, *arguments):
        self.monkeypatch.setattr(sys, "argv", ["install.py", *arguments])
        self.main()

    def list_files(self):
        return sorted(f"{path.parent.name}/{path.name}" for path in self.env.parent.glob("env*/*_file"))


@pytest.mark.parametrize("failing_word", ["compile", "conda.txt", "--editable", "import torch, torchaudio"])
def test_failed_installation_keeps_the_working_environment(checkout, monkeypatch, failing_word):
    installer = FakeInstaller(checkout, monkeypatch)
    installer.failing_word = failing_word
    with pytest.raises(subprocess.CalledProcessError):
        installer.install("--torch", "cu126")
    assert installer.list_files() == ["env/old_file"]
    assert (installer.env / "installed").read_text() == "an earlier stamp"
    assert not installer.choices_path.exists()


def test_cu126_replaces_the_environment_with_a_torchaudio_built_for_it(checkout, monkeypatch):
    installer = FakeInstaller(checkout, monkeypatch)
    installer.install("--torch", "cu126")
    assert installer.torch_requirements[1] == "torchaudio==2.11.0"
    assert installer.list_files() == ["env/new_file"]
    assert json.loads(installer.choices_path.read_text())["torch"] == "cu126"


def test_environment_is_restored_after_a_killed_installation(checkout, monkeypatch):
    installer = FakeInstaller(checkout, monkeypatch)
    installer.install("--torch", "cu130")
    installer.env.rename(checkout / "tools/env.previous")
    write_files(installer.env, unfinished_file="")
    installer.failing_word = "conda.txt"  # nothing may be built
    installer.install()
    assert installer.list_files() == ["env/new_file"]


def test_the_installer_takes_the_projects_python():
    pinned = (ROOT / "tools/pins/conda-python.txt").read_text().partition("==")[2]
    assert pinned.rpartition(".")[0] == (ROOT / ".python-version").read_text().strip()
