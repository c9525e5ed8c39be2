"""Download a corpus. It may be interrupted at any point, since a file takes its name only once it is whole."""

import gzip
import logging
import tarfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lebench.corpora.remote import Download, File, Location, Shards
from lebench.corpora.transfer import BLOCK, Unavailable, download_file, is_available
from lebench.errors import UserError
from lebench.jobs.atomic import locked, new_folder

log = logging.getLogger(__name__)

_MOST_GROWTH = 20  # audio and text; an archive that unpacks to more is not the corpus
_MOST_SHARDS = 40


def _unpack(archive: Path, top: str, folder: Path) -> None:
    """Only plain files and folders under `top/`."""
    room = _MOST_GROWTH * archive.stat().st_size + BLOCK
    with tarfile.open(archive, "r:*") as members:
        for member in members:
            parts, room = Path(member.name).parts, room - member.size
            if parts[:1] not in ((), (top,)) or ".." in parts or not (member.isfile() or member.isdir()) or room < 0:
                raise tarfile.TarError(f"{member.name} is not a plain file of a usual size within {top}/")
            members.extract(member.replace(name=str(Path(*parts[1:]))), folder, filter="data")
        while members.fileobj and members.fileobj.read(BLOCK):  # gzip checks its sum only at the very end
            pass


def _download_and_install(location: Location, target: Path, install: Callable[[Path, Path], None]) -> None:
    """Unless `target` exists, download `location` and call `install` with the downloaded file and `target`."""
    with locked(target):
        if target.exists():
            return
        partial_path = target.with_name(f"{target.name}.download")
        log.info("Downloading %s", location)
        download_file(location, partial_path)
        try:
            install(partial_path, target)
        except (UserError, tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            partial_path.unlink()
            raise UserError(f"{location} is damaged or is not the corpus ({error}); it was deleted") from None
        partial_path.unlink(missing_ok=True)


def _install_archive(archive: Path, directory: Path) -> None:
    with new_folder(directory) as temporary_directory:
        _unpack(archive, directory.name, temporary_directory)


def _install_file(validate: Callable[[Path], object], path: Path, target: Path) -> None:
    validate(path)
    path.rename(target)


def _format_shard_suffix(index: int, shard_count: int) -> str:
    return f"-{index:05d}-of-{shard_count:05d}.parquet"


def _count_shards(location: Location) -> int:
    """The first shard's name holds their number. Asking for it works on any web server, whereas listing does not."""
    for shard_count in range(1, _MOST_SHARDS + 1):
        if is_available(location + _format_shard_suffix(0, shard_count)):
            return shard_count
    raise Unavailable(f"there is no {location}-00000-of-*.parquet")


def _download_shards(shards: Shards) -> None:
    from lebench.data.parquet import check_whole

    install = partial(_install_file, check_whole)
    try:
        shard_count = _count_shards(shards.location)
        for index in range(shard_count):
            suffix = _format_shard_suffix(index, shard_count)
            _download_and_install(shards.location + suffix, Path(f"{shards.target}{suffix}"), install)
    except Unavailable as error:
        raise UserError(f"{error.cause}. {shards.advice or error.ADVICE}") from None


def obtain(download: Download) -> None:
    match download:
        case Shards():
            _download_shards(download)
        case File():
            _download_and_install(download.location, download.target, partial(_install_file, download.check))
        case _:
            _download_and_install(download.location, download.target, _install_archive)
