"""A web server on loopback that serves a directory as a plain mirror and as the Hugging Face hub, with injected faults.

As the hub, it serves the repository `owner/name` from the subdirectory `owner/name`, and every data set from the root.
"""

import hashlib
import http.server
import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from typing import NamedTuple

COMMIT = "c" * 40
TOKEN = "a-made-up-token"


class Request(NamedTuple):
    method: str
    path: str  # relative to the served directory
    range: str | None
    authorization: str | None


class Fault(NamedTuple):
    """The response to one GET request."""

    status: int | None = None  # sent instead of the file, with a web page
    drop_after: int | None = None  # bytes of the body that are sent before the connection closes
    omits_length: bool = False
    retry_after: int = 0


class _Handler(http.server.BaseHTTPRequestHandler):
    def respond(self, status, body=b"", headers=None, fault=None):
        fault = fault or Fault()
        self.send_response(status)
        for name, value in (({} if fault.omits_length else {"Content-Length": len(body)}) | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: fault.drop_after])

    def serve_model_api(self, repository, is_tree):
        directory = self.server.directory / repository
        if not directory.is_dir():
            return self.respond(401, headers={"X-Error-Code": "RepoNotFound"})
        sizes = {path.name: path.stat().st_size for path in directory.iterdir()}
        tree = [{"type": "file", "path": name, "size": size, "oid": COMMIT} for name, size in sizes.items()]
        metadata = {"id": repository, "sha": COMMIT, "siblings": [{"rfilename": name} for name in sizes]}
        self.respond(200, json.dumps(tree if is_tree else metadata).encode())

    def serve_file(self, request, fault):
        server = self.server
        if any(part in request.path for part in server.gated_paths) and request.authorization != f"Bearer {TOKEN}":
            return self.respond(401, headers={"X-Error-Code": "GatedRepo"})
        if not (server.directory / request.path).is_file():
            return self.respond(404, headers={"X-Error-Code": "EntryNotFound"})
        content = (server.directory / request.path).read_bytes()
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": COMMIT}
        if not request.range or not server.supports_ranges:
            return self.respond(200, content, headers, fault)
        first, last = request.range.removeprefix("bytes=").split("-")
        if int(first) >= len(content):
            return self.respond(416)
        self.respond(206, content[int(first) : int(last) + 1 if last else None], headers, fault)

    def do_GET(self):
        url_path = self.path.partition("?")[0].lstrip("/")
        path = re.sub(r"^(?:datasets/[^/]+/[^/]+/|([^/]+/[^/]+/))resolve/[^/]+/", r"\1", url_path)
        request = Request(self.command, path, self.headers["Range"], self.headers["Authorization"])
        self.server.requests.append(request)
        faults = self.server.faults[path]
        fault = faults.pop(0) if faults and self.command == "GET" and request.range != "bytes=0-0" else Fault()
        if fault.status:
            headers = {"Content-Type": "text/html", "Retry-After": fault.retry_after}
            self.respond(fault.status, b"<html>Try again later</html>", headers)
        elif api_match := re.match(r"api/models/([^/]+/[^/]+)(/tree)?", path):
            self.serve_model_api(api_match[1], is_tree=bool(api_match[2]))
        else:
            self.serve_file(request, fault)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class FileServer(http.server.ThreadingHTTPServer):
    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.directory = directory
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = defaultdict(list)  # by path, in the order of its next requests
        self.gated_paths = []  # a path that contains one of these needs TOKEN
        self.supports_ranges = True

    def get_ranges(self, path):
        """Return the Range header of each GET request for `path`."""
        return [request.range for request in self.requests if (request.method, request.path) == ("GET", path)]


@contextmanager
def serve_directory(directory):
    with FileServer(directory) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def redirect_hub_client(monkeypatch, server, cache_directory):
    """Point the hub's client in this process, and in its children, at `server` and at an empty cache."""
    from huggingface_hub import constants, hf_api

    for name, value in {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": cache_directory}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(cache_directory / "token"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache_directory))
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(hf_api.api, "endpoint", server.url)
