"""A Kaldi data directory in memory."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lebench.data.textfile import read_keyed, write_keyed
from lebench.errors import UserError
from lebench.jobs.atomic import scratch_folder, write_text
from lebench.jobs.ownership import discard, is_copy

SPLITS = ("train", "dev", "test")
TRACE_PREFIX = "utt2trace_"  # then a dimension; a line has pairs of a time and a rating
LABEL_TABLE = "utt2label"  # an utterance, then its class, which may be several words
UNNAMED_TABLE = "utt2unnamed"  # where only some speakers are known: 1 for an utterance that stands for its own
TRIALS = "trials"  # of speaker verification: two utterances, then whether they have one speaker
_SCRATCH = "tables"
_UTTERANCE_FILES = ("text", "text.concepts", "text.concepts_full", "segments", "feats.scp", "vad.scp")
_RECORDING_FILES = ("reco2dur", "reco2file_and_channel")
_SPEAKER_FILES = ("spk2gender", "spk2warp", "cmvn.scp")


class Segment(NamedTuple):
    recording: str
    start: float = 0.0
    end: float | None = None  # None: the end of the recording


def parse_segment(value: str) -> Segment:
    recording, start, end = value.split()
    segment = Segment(recording, float(start), None if float(end) == -1 else float(end))
    if not 0 <= segment.start < math.inf or not (segment.end is None or segment.start < segment.end < math.inf):
        raise ValueError(value)
    return segment


def speakers_to_utterances(utt2spk: Mapping[str, str]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for utterance, speaker in utt2spk.items():
        groups.setdefault(speaker, []).append(utterance)
    return {speaker: " ".join(utterances) for speaker, utterances in groups.items()}


def names_no_speaker(utt2spk: Mapping[str, str]) -> bool:
    """Where a corpus has no speakers, Kaldi's utt2spk only repeats the utterance."""
    return all(speaker == utterance for utterance, speaker in utt2spk.items())


def remove_speaker_prefix(utterance_id: str, speaker: str) -> str:
    """Return the id as the corpus had it, before an import put `speaker-` or `speaker+` in front."""
    has_prefix = utterance_id.startswith((f"{speaker}-", f"{speaker}+"))
    return utterance_id[len(speaker) + 1 :] if has_prefix else utterance_id


def out_of_speaker_order(utt2spk: Mapping[str, str]) -> str | None:
    """The first utterance whose speaker sorts before the previous utterance's, which Kaldi forbids."""
    pairs = itertools.pairwise(sorted(utt2spk))
    return next((after for before, after in pairs if utt2spk[after] < utt2spk[before]), None)


def table_names(folder: Path) -> list[str]:
    """The files of a data directory that hold one line per utterance, recording or speaker, less spk2utt."""
    fixed = ("wav.scp", *_UTTERANCE_FILES, *_RECORDING_FILES, *_SPEAKER_FILES)
    names = (path.name for path in folder.iterdir() if path.is_file())
    # text.tc.en is a translation; text.bak and utt2spk~ are an editor's leavings.
    return sorted(
        name
        for name in names
        if name in fixed
        or (name.startswith("utt2") and name.isidentifier())
        or (name.startswith(("text.tc.", "text.lc.")) and name.rsplit(".", 1)[1].isalpha())
    )


def is_data_dir(folder: Path) -> bool:
    """One may lack utt2spk, unless that is because `DataDir.write` was killed in it."""
    if (folder / "utt2spk").is_file():
        return True
    return (folder / "wav.scp").is_file() and not any(folder.glob(f".{_SCRATCH}.*"))


def with_speakers(tables: dict[str, dict[str, str]], folder: Path) -> dict[str, dict[str, str]]:
    """Without utt2spk or spk2utt, each utterance is its own speaker."""
    if "utt2spk" in tables:
        return tables
    if (folder / "spk2utt").is_file():
        speakers = read_keyed(folder / "spk2utt")
        return tables | {"utt2spk": {key: speaker for speaker, keys in speakers.items() for key in keys.split()}}
    return tables | {"utt2spk": {key: key for key in tables.get("segments", tables["wav.scp"])}}


def dimensions_in(folder: Path) -> list[str]:
    return [name.removeprefix(TRACE_PREFIX) for name in table_names(folder) if name.startswith(TRACE_PREFIX)]


@dataclass
class DataDir:
    tables: dict[str, dict[str, str]]
    extras: dict[str, str] = field(default_factory=dict)  # files that are written as they are, such as `ref.stm`

    @classmethod
    def read(cls, folder: Path) -> "DataDir":
        if not is_data_dir(folder):
            raise UserError(f"{folder} is not a data directory: it has no utt2spk")
        return cls(with_speakers({name: read_keyed(folder / name) for name in table_names(folder)}, folder))

    @property
    def utt2spk(self) -> dict[str, str]:
        return self.tables["utt2spk"]

    def keyed_by(self, name: str) -> str:
        if name in _SPEAKER_FILES:
            return "speaker"
        if name == "wav.scp" or name in _RECORDING_FILES:
            return "recording" if "segments" in self.tables else "utterance"
        return "utterance"

    def key_of(self, utterance: str, kind: str) -> str:
        if kind == "recording":
            return self.tables["segments"].get(utterance, "").replace("\t", " ").partition(" ")[0]
        return self.utt2spk[utterance] if kind == "speaker" else utterance

    def segments(self) -> dict[str, Segment]:
        if "segments" in self.tables:
            return {utterance: parse_segment(value) for utterance, value in self.tables["segments"].items()}
        return {utterance: Segment(utterance) for utterance in self.tables["wav.scp"]}

    def subset(self, utterances: Iterable[str]) -> "DataDir":
        kept = [utterance for utterance in utterances if utterance in self.utt2spk]
        tables = {}
        for name, table in self.tables.items():
            kind = self.keyed_by(name)
            keys = (self.key_of(utterance, kind) for utterance in kept)
            tables[name] = {key: table[key] for key in keys if key in table}
        return DataDir(tables)

    def write(self, folder: Path) -> list[Path]:
        """Write the tables. Those that were there go to `.backup/`, unless lebench wrote them as they are."""
        tables = self.tables | {"spk2utt": speakers_to_utterances(dict(sorted(self.utt2spk.items())))}
        with scratch_folder(folder / _SCRATCH) as scratch:
            for name, text in self.extras.items():
                write_text(scratch / name, text)
            for name, table in tables.items():
                write_keyed(scratch / name, table)
            names = [*self.extras, *sorted(tables, key=lambda name: name == "utt2spk")]
            changed = {name for name in (*table_names(folder), *names) if not is_copy(scratch / name, folder / name)}
            discard((folder / name for name in changed), folder)
            # utt2spk is absent meanwhile: a half-written folder is not a data directory.
            (folder / "utt2spk").unlink(missing_ok=True)
            for name in names:
                (scratch / name).replace(folder / name)
        return [folder / name for name in names]
