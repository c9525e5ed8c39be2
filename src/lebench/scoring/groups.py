"""Utterances of one speaker or show are alike, so they are resampled together."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lebench.data.overlap import OVERLAP_TABLE
from lebench.data.textfile import read_keyed, read_own, write_keyed

FEWEST_GROUPS = 5
_STORED = "utt2groups"  # in a decoding's folder


class Units(NamedTuple):
    """What is resampled."""

    name: str
    of_utterances: list[str] | None = None  # the unit that each belongs to, unless each is its own


def label_components(edges: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map each node of a graph to the smallest node of its connected component."""
    parents: dict[str, str] = {}

    def find_root(node: str) -> str:
        while parents.setdefault(node, node) != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for edge in edges:
        first_root, second_root = sorted(map(find_root, edge))
        parents[second_root] = first_root
    return {node: find_root(node) for node in parents}


class Groups(NamedTuple):
    """By utterance."""

    speakers: Mapping[str, str] = {}
    shows: Mapping[str, str] = {}
    overlapped: frozenset[str] = frozenset()  # those in which another speaker talks too

    @classmethod
    def of(cls, data: Path) -> "Groups":
        """Those of a data directory. Another folder has none."""
        if not (data / "utt2spk").is_file():
            return cls()
        segments = read_keyed(data / "segments") if (data / "segments").exists() else {}
        shows = {key: segment.split()[0] for key, segment in segments.items() if segment}
        overlaps = read_keyed(data / OVERLAP_TABLE) if (data / OVERLAP_TABLE).exists() else {}
        overlapped = frozenset(key for key, seconds in overlaps.items() if seconds.strip("0."))
        return cls(read_keyed(data / "utt2spk"), shows, overlapped)

    @classmethod
    def stored_in(cls, decoding: Path) -> "Groups":
        table = read_own(decoding / _STORED) if (decoding / _STORED).exists() else {}
        fields = {key: line.partition(" ") for key, line in table.items()}
        return cls(
            {key: each[0] for key, each in fields.items()}, {key: each[2] for key, each in fields.items() if each[2]}
        )

    def store_in(self, decoding: Path) -> Path:
        write_keyed(
            decoding / _STORED, {key: f"{name} {self.shows.get(key, '')}" for key, name in self.speakers.items()}
        )
        return decoding / _STORED

    def units(self, keys: Sequence[str], single: str = "utterances") -> Units:
        """The largest kind of group of which there are enough."""
        best, fewest = Units(single), len(keys)
        for name, table in (("speakers", self.speakers), ("shows", self.shows)):
            members = [table.get(key, key) for key in keys]
            if FEWEST_GROUPS <= len(set(members)) < fewest:
                best, fewest = Units(name, members), len(set(members))
        return best


NO_GROUPS = Groups()
