"""Corpora of whole recordings that are rated over time."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lebench.corpora.reader import Reader
from lebench.corpora.utterances import Utterance, to_data_dir
from lebench.data.datadir import TRACE_PREFIX, DataDir
from lebench.data.textfile import read_lines
from lebench.errors import UserError
from lebench.jobs import fingerprint

if TYPE_CHECKING:
    from lebench.data.traces import Trace

_DEEPEST = 3


class Rated(NamedTuple):
    name: str
    audio: Path
    labels: dict[str, Path]  # by dimension; the file may not exist


def folder_named(corpus: Path, name: str) -> Path | None:
    """The nearest one, wherever an archive was unpacked."""
    for depth in range(_DEEPEST + 1):
        found = sorted(filter(Path.is_dir, corpus.glob("*/" * depth + name, case_sensitive=False)))
        if len(found := [path for path in found if "__MACOSX" not in path.parts]) > 1:
            raise UserError(f"{corpus} holds both {found[0]} and {found[1]}: name the folder of one copy")
        if found:
            return found[0]
    return None


def layout_error(corpus: Path, expected: str) -> UserError:
    found = ", ".join(sorted(path.name for path in corpus.glob("*"))[:8]) or "nothing"
    return UserError(f"{corpus}: expected {expected}; found {found}")


def read_list(path: Path) -> list[str]:
    """One recording a line."""
    lines: dict[str, int] = {}
    for number, line in enumerate(read_lines(path), 1):
        name = line.strip().removesuffix(".wav")
        if name and lines.setdefault(name, number) != number:
            raise UserError(f"{path}:{number}: {name} is already at line {lines[name]}")
    return list(lines)


class RatedReader(Reader):
    has_transcripts = False

    @abstractmethod
    def recordings(self, source: Path, split: str | None) -> list[Rated]: ...

    @abstractmethod
    def trace(self, path: Path) -> "Trace | None":
        """None for a file whose values are withheld."""

    def dependencies(self, source: Path, name: str) -> dict[str, str]:
        found = self.recordings(source, name)
        ratings = [fingerprint.of_file(path) for each in found for path in each.labels.values()]
        return {
            "recordings": fingerprint.of_value([str(each.audio) for each in found]),
            "labels": fingerprint.of_value(ratings),
        }

    def read(self, source: Path, split: str | None) -> DataDir:
        """A set has all its labels, or none."""
        recordings = self.recordings(source, split)
        paths = [path for each in recordings for path in each.labels.values()]
        traces = {path: trace for path in paths if path.is_file() and (trace := self.trace(path))}
        if traces and (lacking := [path for path in paths if path not in traces]):
            raise UserError(
                f"{lacking[0]} is missing or holds no value, although other recordings of the set have labels"
            )
        utterances = []
        for name, audio, labels in recordings:
            targets = {TRACE_PREFIX + dimension: traces[path].as_line() for dimension, path in labels.items() if traces}
            utterances.append(Utterance(str(audio), str(audio.absolute()), None, name, targets=targets))
        return to_data_dir(utterances, source)
