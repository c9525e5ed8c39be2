"""A recipe calls Python ten times, and importing lebench takes longer than a step that is up to date.

So the first call leaves a server behind, which has done the imports and has run no step. It forks a process for each
later call, with that call's arguments, folder, environment and standard streams. This file is also the client, which
runs as a script and so must import nothing of lebench.
"""

import contextlib
import fcntl
import marshal
import os
import signal
import socket
import struct
import sys
from collections.abc import Callable

_IS_POSSIBLE = sys.platform == "linux" and os.path.exists("/proc/self/limits")
_STREAMS = (0, 1, 2)
_READ_AT_START = (b"PYTHON", b"LD_", b"LANG", b"LC_", b"TZ")  # the names of such variables start so
_SECONDS_BETWEEN_LOOKS = 0.2
_HEADER = struct.Struct("I")  # the length of a request
_DECLINED = b"declined"


def _fixed_at_start() -> list[object]:
    """What a fork cannot take over from its client. If a recipe changes any of it, its steps start afresh."""
    os.umask(mask := os.umask(0))
    with open("/proc/self/limits") as limits:
        variables = sorted(item for item in os.environb.items() if item[0].startswith(_READ_AT_START))
        return [sys.executable, mask, limits.read(), os.nice(0), sorted(os.sched_getaffinity(0)), variables]


def _is_same_user(connection: socket.socket) -> bool:
    """Any user of the machine could reach the socket, or take its name once it is closed."""
    _, user, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(user == os.getuid())


def _take_the_place_of(request: dict, streams: list[int], connection: socket.socket) -> None:
    for target, stream in zip(_STREAMS, streams, strict=True):
        os.dup2(stream, target)
        os.close(stream)
    # Python's objects remember what kind of file they had, such as whether it can seek.
    sys.stdin, sys.stdout, sys.stderr = (
        open(old.fileno(), old.mode, buffering=1, encoding=old.encoding, errors=old.errors, closefd=False)  # noqa: SIM115
        for old in (sys.stdin, sys.stdout, sys.stderr)
    )
    with contextlib.suppress(PermissionError):  # the client is in another session
        os.setpgid(0, request["group"])
    os.chdir(request["folder"])
    os.environb.clear()
    os.environb.update(request["environment"])
    # If the client is killed, the connection closes, and SIGIO ends the step too.
    fcntl.fcntl(connection, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(connection, fcntl.F_SETFL, os.O_ASYNC)


def _answer(connection: socket.socket, fixed: list[object]) -> list[str]:
    """Returns only in the step's process. Its parent waits, and tells the client how it ended."""
    header, streams, _, _ = socket.recv_fds(connection, _HEADER.size, len(_STREAMS))
    (length,) = _HEADER.unpack(header)
    with connection.makefile("rb") as stream:
        request = marshal.loads(stream.read(length))
    if request["fixed"] != fixed:
        connection.sendall(_DECLINED)
        os._exit(0)
    if not (step := os.fork()):
        _take_the_place_of(request, streams, connection)
        return request["arguments"]
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    status = os.waitstatus_to_exitcode(os.waitpid(step, 0)[1])
    connection.sendall(b"%d" % (status if status >= 0 else 128 - status))
    os._exit(0)


def _serve(listener: socket.socket, recipe: int, fixed: list[object]) -> list[str]:
    listener.settimeout(_SECONDS_BETWEEN_LOOKS)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no zombie is left
    while os.path.exists(f"/proc/{recipe}"):
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            continue
        if _is_same_user(connection) and not os.fork():
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return _answer(connection, fixed)
        connection.close()
    os._exit(0)


def leave_a_server(name: str, recipe: int, prepare: Callable[[], None]) -> list[str] | None:
    """Returns None at once. It returns again in each step's process, with that step's arguments.

    The server ends with the process `recipe`.
    """
    if not _IS_POSSIBLE:
        return None
    fixed = _fixed_at_start()
    try:
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(f"\0{name}")  # such a socket has no file, so a kill leaves nothing behind
        listener.listen()
    except OSError:  # a sandbox forbids sockets, so each step starts afresh
        return None
    if os.fork():
        return None
    with open(os.devnull, "r+b") as nowhere:  # whoever reads the recipe's output must not wait for the server
        for stream in _STREAMS:
            os.dup2(nowhere.fileno(), stream)
    prepare()
    return _serve(listener, recipe, fixed)


def ask(name: str, arguments: list[str]) -> int | None:
    """The step's exit status, or None if it was not started."""
    if not _IS_POSSIBLE:
        return None
    request = {
        "arguments": arguments,
        "folder": os.getcwd(),
        "environment": dict(os.environb),
        "group": os.getpgrp(),
        "fixed": _fixed_at_start(),
    }
    message = marshal.dumps(request)
    with contextlib.ExitStack() as stack:
        try:
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.connect(f"\0{name}")
            if not _is_same_user(connection):
                return None
            socket.send_fds(connection, [_HEADER.pack(len(message))], _STREAMS)
            connection.sendall(message)
        except OSError:
            return None
        # The step gets Ctrl-C too, and is given the time to stop its jobs.
        earlier = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            answer = connection.recv(len(_DECLINED))
        except ConnectionResetError:  # the server ended before it had read the request
            answer = _DECLINED
        signal.signal(signal.SIGINT, earlier)
    return None if answer == _DECLINED else int(answer or 1)


if __name__ == "__main__":
    if (status := ask(sys.argv[1], sys.argv[2:])) is None:
        os.execv(sys.executable, [sys.executable, "-P", "-m", "lebench.cli.recipe", *sys.argv[2:]])
    sys.exit(status)
