"""Download one file of a corpus: from the hub with its client, and from any other server with resumption."""

import http.client
import shutil
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_download
from huggingface_hub.errors import HTTPError as HubTransferError
from tqdm import tqdm

from lebench.corpora.remote import HubPath, Location
from lebench.data.network import call_with_retries, get_http_status, is_access_denied, is_transient
from lebench.errors import UserError, summarize_error

BLOCK = 1 << 20
_TIMEOUT_SECONDS = 60


class Unavailable(UserError):
    """Trying again will not help: the server lacks the file, or withholds it."""

    ADVICE = "Name a mirror with --corpus-url, or a copy with --corpus"

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. {self.ADVICE}")
        self.cause = cause


@contextmanager
def _explain_errors(location: Location) -> Iterator[None]:
    try:
        yield
    # urllib raises a ValueError for a malformed URL.
    except (OSError, ValueError, http.client.HTTPException, HubTransferError) as error:
        cause = f"could not download {location} ({summarize_error(error)})"
        if is_access_denied(error) or get_http_status(error) == HTTPStatus.NOT_FOUND or isinstance(error, ValueError):
            raise Unavailable(cause) from None
        raise UserError(f"{cause}. Run again to go on from where it stopped") from None


def _open_url(url: str, byte_range: str | None) -> http.client.HTTPResponse:
    request = urllib.request.Request(url, headers={"Range": f"bytes={byte_range}"} if byte_range else {})
    response = urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS)
    if response.headers.get_content_type() == "text/html":  # such as a proxy's error page, with status 200
        response.close()
        raise ConnectionResetError("the server sent a web page instead of the file")
    return response


def _request_metadata(location: Location) -> None:
    if isinstance(location, HubPath):
        get_hf_file_metadata(str(location))
    else:
        _open_url(location, "0-0").close()


def is_available(location: Location) -> bool:
    """Return whether the server has the file."""
    with _explain_errors(location):
        try:
            call_with_retries(partial(_request_metadata, location))
        except OSError as error:
            if get_http_status(error) != HTTPStatus.NOT_FOUND:
                raise
            return False
    return True


def _receive_remainder(url: str, path: Path) -> bool:
    """Write the bytes that `path` lacks, and return whether it is known to be complete."""
    initial_size = path.stat().st_size
    try:
        response = _open_url(url, f"{initial_size}-" if initial_size else None)
    except urllib.error.HTTPError as error:
        if error.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return True
        raise
    # A server that ignores Range starts from byte 0. The file is overwritten in place, so a failure loses nothing.
    offset = initial_size if response.status == HTTPStatus.PARTIAL_CONTENT else 0
    content_length = response.headers.get("Content-Length")
    expected_size = offset + int(content_length) if content_length else None
    progress_bar = tqdm(total=expected_size, initial=offset, unit="B", unit_scale=True, disable=None, leave=False)
    with response, progress_bar, path.open("r+b") as stream:
        stream.seek(offset)
        while block := response.read1(BLOCK):
            progress_bar.update(stream.write(block))
        if stream.tell() < (expected_size or initial_size):
            raise ConnectionResetError(f"the connection closed after {stream.tell()} bytes")
        stream.truncate()
        # Without a length or chunks, a dropped connection looks like the end: only another request can tell.
        is_delimited = expected_size is not None or getattr(response, "chunked", False)
        return is_delimited or stream.tell() == initial_size


def _try_to_complete(url: str, path: Path) -> bool:
    """Return whether `path` is complete. A connection that added bytes before it broke is not a failed attempt."""
    initial_size = path.stat().st_size
    try:
        return _receive_remainder(url, path)
    except (OSError, http.client.HTTPException) as error:
        if is_transient(error) and path.stat().st_size > initial_size:
            return False
        raise


def _download_from_hub(location: HubPath, path: Path) -> None:
    """The hub's own cache is bypassed: it is often in a small home directory, and the archive is only unpacked."""
    staging_directory = path.with_name(f"{path.name}.hub")
    options = {"repo_type": "dataset", "revision": location.revision, "local_dir": staging_directory}
    Path(call_with_retries(partial(hf_hub_download, location.repository, location.path, **options))).replace(path)
    shutil.rmtree(staging_directory)


def download_file(location: Location, path: Path) -> None:
    """Download `location` to `path`. A URL's download resumes after the bytes that `path` already has."""
    with _explain_errors(location):
        if isinstance(location, HubPath):
            _download_from_hub(location, path)
            return
        path.touch()
        while not call_with_retries(partial(_try_to_complete, location, path)):
            pass
