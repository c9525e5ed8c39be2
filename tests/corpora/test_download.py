"""Corpus downloads from a mirror and from the hub, against a server that throttles and drops connections."""

import io
import os
import tarfile
import time

import pytest
from file_server import TOKEN, Fault, redirect_hub_client, serve_directory
from mirrors import Clip, write_fleurs, write_speech_massive
from support import Recipe, noise, reader_of, table

from lebench.corpora.download import obtain
from lebench.corpora.remote import Archive
from lebench.corpora.synthetic.mtedx import synthesise
from lebench.corpora.transfer import Unavailable, download_file
from lebench.data.network import MAX_ATTEMPTS
from lebench.errors import UserError

CONTENT = bytes(range(256)) * 40
CLIPS = dict.fromkeys(("train", "dev", "test"), [Clip("anne", "Réveille-moi mardi", noise(0.2), 16000)] * 3)


@pytest.fixture
def delays(monkeypatch):
    """Record the retry delays instead of waiting."""
    recorded = []
    monkeypatch.setattr(time, "sleep", recorded.append)
    return recorded


@pytest.fixture
def server(tmp_path, delays):
    (tmp_path / "served").mkdir()
    (tmp_path / "served/file").write_bytes(CONTENT)
    with serve_directory(tmp_path / "served") as running_server:
        yield running_server


@pytest.fixture
def hub(server, tmp_path, monkeypatch):
    write_fleurs(server.directory / "data", CLIPS)
    write_speech_massive(server.directory, CLIPS)
    redirect_hub_client(monkeypatch, server, tmp_path / "hub_cache")
    return server


def download_sets(name, directory, sets, **options):
    reader = reader_of(name, directory / "downloads", **options)
    for download in reader.downloads(sets):
        obtain(download)
    return reader


@pytest.mark.parametrize("supports_ranges", [True, False])
@pytest.mark.parametrize(
    "faults",
    [
        [Fault(status=429), Fault(status=503), Fault(status=502)],
        [Fault(drop_after=1000), Fault(status=503), Fault(drop_after=0), Fault(drop_after=500)],
        [Fault(drop_after=1000, omits_length=True), Fault(omits_length=True)],
        [Fault(drop_after=1000), Fault(status=200)],
    ],
    ids=["throttled", "dropped", "dropped without a length", "web page with status 200"],
)
def test_download_completes_after_transient_faults(server, tmp_path, faults, supports_ranges):
    server.faults["file"], server.supports_ranges = list(faults), supports_ranges
    download_file(f"{server.url}/file", tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == CONTENT
    assert not server.faults["file"]


def test_connections_that_make_progress_are_not_limited(server, tmp_path):
    server.faults["file"] = [Fault(drop_after=100)] * 3 * MAX_ATTEMPTS
    download_file(f"{server.url}/file", tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == CONTENT
    assert server.get_ranges("file")[-1] == f"bytes={300 * MAX_ATTEMPTS}-"


def test_retries_wait_for_retry_after_or_back_off(server, tmp_path, delays):
    server.faults["file"] = [Fault(drop_after=0), Fault(drop_after=0), Fault(status=429, retry_after=37)]
    download_file(f"{server.url}/file", tmp_path / "file")
    assert delays == [1, 2, 37]


@pytest.mark.parametrize("fault", [Fault(status=503), Fault(status=200), Fault(drop_after=10)])
def test_outage_keeps_the_partial_file(server, tmp_path, fault):
    (tmp_path / "file").write_bytes(CONTENT[:5000])
    server.faults["file"], server.supports_ranges = [fault] * MAX_ATTEMPTS, False
    with pytest.raises(UserError, match="Run again"):
        download_file(f"{server.url}/file", tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == CONTENT[:5000]


def test_missing_file_is_not_retried(server, tmp_path):
    with pytest.raises(Unavailable, match="404"):
        download_file(f"{server.url}/other", tmp_path / "file")
    assert len(server.requests) == 1


def test_hub_corpus_comes_from_hf_endpoint_despite_faults(hub, tmp_path):
    archive = "data/fr_fr/audio/dev.tar.gz"
    hub.faults[archive] = [Fault(status=503), Fault(status=429), Fault(drop_after=1000)]
    hub.faults["data/fr_fr/dev.tsv"] = [Fault(drop_after=100, omits_length=True)]
    reader = download_sets("fleurs", tmp_path, ["dev"])
    assert len(reader.read(reader.find("dev"), None).utt2spk) == 3
    assert not any(hub.faults.values())
    assert not list(tmp_path.glob("downloads/**/*.download*"))
    assert not list(tmp_path.glob("hub_cache/datasets--*/blobs/*"))


def test_token_is_sent_to_the_hub_but_not_to_a_mirror(hub, tmp_path, monkeypatch):
    hub.gated_paths = ["test-"]
    with pytest.raises(UserError, match=r"401.*Accept the terms.*--test-sets dev"):
        download_sets("speech_massive", tmp_path, ["test"])
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert download_sets("speech_massive", tmp_path, ["test"]).find("test").is_file()
    with serve_directory(hub.directory) as mirror:
        reader = download_sets("speech_massive", tmp_path / "other", ["dev"], corpus_url=mirror.url)
    assert reader.find("dev").is_file()
    assert {request.authorization for request in mirror.requests} == {None}


def test_stage_0_survives_a_dropped_connection(server, tmp_path):
    synthesise(tmp_path / "source", {"train": 8, "dev": 2, "test": 2})
    with tarfile.open(server.directory / "mtedx_fr-es.tgz", "w:gz") as archive:
        archive.add(tmp_path / "source/fr-es", "fr-es")
    server.faults["mtedx_fr-es.tgz"] = [Fault(drop_after=50_000), Fault(status=429)]
    options = ["--tgt-lang", "es", "--corpus", tmp_path / "downloads", "--corpus-url", server.url]
    recipe = Recipe("mtedx", tmp_path, *options)
    recipe("--stop-stage", 1)
    recipe("--stop-stage", 0)
    assert server.get_ranges("mtedx_fr-es.tgz") == [None, "bytes=50000-", "bytes=50000-"]
    assert len(table(tmp_path / "data/train.fr-es/text.tc.es")) == 8


@pytest.mark.parametrize(
    ("name", "kind"), [("fr-en/../../out", tarfile.REGTYPE), ("other/a", tarfile.REGTYPE), ("fr-en/a", tarfile.SYMTYPE)]
)
def test_archive_cannot_leave_its_directory(server, tmp_path, name, kind):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, ".."
    with tarfile.open(server.directory / "archive.tgz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO())
    with pytest.raises(UserError, match="is not the corpus"):
        obtain(Archive(f"{server.url}/archive.tgz", tmp_path / "recipe/downloads/fr-en", size=0))
    assert [name for _, _, names in os.walk(tmp_path / "recipe") for name in names] == [".fr-en.lock"]
