"""What clusters do to a run: read-only homes, file systems without flock, aborted and requeued jobs."""

import errno
import fcntl
import hashlib
import os
from pathlib import Path

import pytest
from support import write_files, write_wav

from lebench.commands.doctor import doctor
from lebench.data.clips import store_audio
from lebench.data.store import Store
from lebench.errors import UserError
from lebench.frontend.extraction import store_features
from lebench.frontend.spec import Frontend
from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked
from lebench.jobs.launch import Launcher


@pytest.fixture
def unwritable_cache(tmp_path, monkeypatch):
    """Below a regular file, since permissions do not stop root."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(write_files(tmp_path, home="") / "home/.cache"))


@pytest.fixture
def no_flock(monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", fail)


def test_large_file_has_a_digest_without_a_writable_cache(tmp_path, unwritable_cache):
    content = bytes(fingerprint.REMEMBER_FROM_BYTES)
    (tmp_path / "weights").write_bytes(content)
    assert fingerprint.of_file(tmp_path / "weights") == hashlib.sha256(content).hexdigest()[: fingerprint.DIGITS]


def test_lock_error_names_flock_and_the_path(tmp_path, no_flock):
    with pytest.raises(OSError, match=f"flock.*{tmp_path}"), locked(tmp_path / "experiment"):
        pass


def test_doctor_reports_flock_caches_and_all_of_sbatchs_refusal(
    tmp_path, monkeypatch, capsys, no_flock, unwritable_cache
):
    write_files(
        tmp_path, sbatch="#!/bin/sh\necho 'Please specify an account' >&2\necho 'Unspecified error' >&2\nexit 1\n"
    )
    (tmp_path / "sbatch").chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "train_cmd": "slurm.pl", "LEBENCH_SITE": os.devnull}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(os, "environ", os.environ.copy())  # doctor adds the site's settings
    assert doctor([], gpus=0) == 1
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert any(row.startswith("FAULT flock") for row in rows)
    assert any(row.startswith("note lebench cache") and "XDG_CACHE_HOME" in row for row in rows)
    assert any(row.startswith("FAULT train_cmd") and "Please specify an account" in row for row in rows)


def test_abort_during_import_leaves_its_message_in_the_log(tmp_path, monkeypatch):
    write_files(tmp_path, **{"aborting.py": "import os\nos.write(2, b'OMP: Error #15\\n')\nos.abort()\n"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(UserError, match="OMP: Error #15"):
        Launcher().run("Import", "aborting:main", [None], tmp_path / "job.log")


def test_requeued_jobs_keep_the_shards_of_their_first_attempt(tmp_path):
    shards = [[[f"clip{seed}", str(write_wav(tmp_path / f"{seed}.wav", seed=seed))]] for seed in range(3)]
    audio, features = Store(tmp_path / "audio"), Store(tmp_path / "features")
    for attempted_shards in (shards[:2], shards):
        store_audio(attempted_shards, str(audio.folder))
        store_features(attempted_shards, [str(features.folder)], Frontend("fbank").to_json(), gpu=False, compress=True)
    for store in (audio, features):
        assert sorted(store.entries()) == ["clip0", "clip1", "clip2"]
        assert all(Path(entry.archive).exists() for entry in store.entries().values())
