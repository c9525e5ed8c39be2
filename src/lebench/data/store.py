"""A few large Kaldi archives that hold audio or features, found by key.

A shard is `NAME.ark` and `NAME.index`. The index is published last, so an archive without one is
unfinished. Its first line is `FORMAT ARCHIVE_BYTES`; the others are `key offset length digest`.
`NAME.same` has `key digest` for the clips whose samples the store already held.
"""

import os
import struct
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from lebench.errors import UserError
from lebench.jobs import fingerprint
from lebench.jobs.atomic import locked, new_file, sweep, write_text

STORE_FORMAT = 1
MOST_SHARDS = 64
_SHARD_NAME = "[0-9a-f]" * fingerprint.DIGITS  # any other file in a store is the user's
_TWO_BYTES_A_VALUE = 3  # kaldiio's number for Kaldi's kTwoByteAuto


class Entry(NamedTuple):
    archive: str
    offset: int
    length: int  # samples or frames
    digest: str  # of the samples; "-" for features

    @property
    def position(self) -> str:
        return f"{self.archive}:{self.offset}"


def archives_of(entries: Iterable[Entry]) -> list[Path]:
    return [Path(archive) for archive in sorted({entry.archive for entry in entries})]


def plan_shards[T](items: Sequence[T], sizes: Sequence[float], total: float, least: float) -> list[list[T]]:
    """Cut in order. Sized from the `total` of the whole set, a resumed run makes the same shards."""
    limit = max(least, total / MOST_SHARDS)
    shards: list[list[T]] = []
    filled = limit
    for item, size in zip(items, sizes, strict=True):
        if filled >= limit:
            shards.append([])
            filled = 0
        shards[-1].append(item)
        filled += size
    return shards


class ShardWriter:
    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.lines: list[str] = []
        self.same: list[str] = []

    def _add(self, key: str, value: Any, length: int, digest: str, compression: int | None) -> None:
        import kaldiio

        offset = self.stream.tell() + len(key) + 1
        kaldiio.save_ark(self.stream, {key: value}, compression_method=compression)
        self.lines.append(f"{key} {offset} {length} {digest}\n")

    def add_audio(self, key: str, rate: int, samples: Any, stored_digests: Container[str] = ()) -> None:
        if (digest := fingerprint.of_bytes(samples.data)) in stored_digests:
            self.same.append(f"{key} {digest}\n")
        else:
            self._add(key, (rate, samples), len(samples), digest, None)

    def add_features(self, key: str, matrix: Any, compress: bool) -> None:
        # The compressed form divides by the range of the values.
        compression = _TWO_BYTES_A_VALUE if compress and matrix.max() > matrix.min() else None
        self._add(key, matrix, len(matrix), "-", compression)

    @contextmanager
    def adding_blocks(self, key: str, compress: bool) -> Iterator[Callable[[Any], None]]:
        """Yields a function that takes a long recording's next frames.

        They wait on disk until their number and range, which come first, are known.
        """
        import numpy as np
        from kaldiio.compression_header import GlobalHeader

        rows = columns = 0
        low, high = np.float32(np.inf), np.float32(-np.inf)

        def add(block: Any) -> None:
            nonlocal rows, columns, low, high
            waiting.write(block.tobytes())
            rows, columns = rows + len(block), block.shape[1]
            low, high = min(low, block.min()), max(high, block.max())

        with tempfile.TemporaryFile(dir=Path(self.stream.name).parent) as waiting:
            yield add
            self.lines.append(f"{key} {self.stream.tell() + len(key) + 1} {rows} -\n")
            self.stream.write(f"{key} \0B".encode())
            if header := compress and high > low and GlobalHeader("CM2", low, high - low, rows, columns):
                header.write(self.stream)
            else:
                self.stream.write(struct.pack("<3sbibi", b"FM ", 4, rows, 4, columns))
            waiting.seek(0)
            while data := waiting.read(1 << 22):
                self.stream.write(header.float_to_uint(np.frombuffer(data, np.float32)).tobytes() if header else data)


@dataclass(frozen=True)
class Store:
    folder: Path

    @contextmanager
    def filling(self) -> Iterator[None]:
        """Be the only run that adds to the store."""
        with locked(self.folder):
            sweep(self.folder)
            yield

    def files(self) -> list[Path]:
        """The indexes come first, so a store that is half deleted only lacks some keys."""
        return [path for suffix in ("index", "same", "ark") for path in self.folder.glob(f"{_SHARD_NAME}.{suffix}")]

    def entries(self) -> dict[str, Entry]:
        found = {}
        for index in sorted(self.folder.glob(f"{_SHARD_NAME}.index")):
            header, *lines = index.read_text(encoding="utf-8").splitlines()
            version, size = map(int, header.split())
            if version > STORE_FORMAT:
                raise UserError(f"{index} has format {version}, from a later lebench: upgrade to read it")
            archive = os.path.abspath(index.with_suffix(".ark"))
            if os.path.exists(archive) and os.path.getsize(archive) == size:
                for key, offset, length, digest in map(str.split, lines):
                    found[key] = Entry(archive, int(offset), int(length), digest)
        if lists := sorted(self.folder.glob(f"{_SHARD_NAME}.same")):
            by_digest = {entry.digest: entry for entry in found.values()}
            pairs = (line.split() for path in lists for line in path.read_text(encoding="utf-8").splitlines())
            found |= {key: by_digest[digest] for key, digest in pairs if digest in by_digest}
        return found

    @contextmanager
    def new_shard(self, keys: list[str]) -> Iterator[ShardWriter]:
        archive = self.folder / f"{fingerprint.of_value(keys)}.ark"
        archive.with_suffix(".index").unlink(missing_ok=True)
        with new_file(archive) as scratch, scratch.open("wb") as stream:
            writer = ShardWriter(stream)
            yield writer
        if writer.same:
            write_text(self.folder / f"{fingerprint.of_value(writer.same)}.same", "".join(writer.same))
        if writer.lines:
            header = f"{STORE_FORMAT} {archive.stat().st_size}\n"
            write_text(archive.with_suffix(".index"), header + "".join(writer.lines))
        else:
            archive.unlink(missing_ok=True)  # jobs that add nothing all have the same name for it
