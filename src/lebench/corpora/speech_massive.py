"""Speech-MASSIVE French: requests to a voice assistant, with their slots and intents, in parquet files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lebench.corpora import table
from lebench.corpora.generic import Parquet, files_of
from lebench.corpora.reader import Reader, fingerprints
from lebench.corpora.remote import Download, HubPath, MirrorOptions, Shards
from lebench.corpora.rows import Records
from lebench.data.datadir import DataDir
from lebench.errors import UserError
from lebench.option_groups import NoOptions
from lebench.text.concepts import NULL

_OPEN_ORIGIN = HubPath("FBK-MT/Speech-MASSIVE", "ff792febc16187a21e5bca38fb02a55daf91dc05")
_GATED = "FBK-MT/Speech-MASSIVE-test"
_LANGUAGE = "fr-FR"
_COLUMNS = ("id", "speaker_id", "audio", "utt", "annot_utt", "intent_str")
_SLOT = re.compile(r"\[\s*(\w+)\s*:([^\[\]]*)\]")
_BYTES_AN_HOUR = 3600 * 48_000 * 2
_HOW_TO_GET_THE_TEST_SET = (
    f"The test set of Speech-MASSIVE is gated. Accept the terms of the data set {_GATED} on the Hugging Face hub, "
    "log in with `hf auth login` or set HF_TOKEN, and run again without --corpus-url. "
    "To do without an account, pass --test-sets dev"
)


class _Split(NamedTuple):
    stem: str  # of its files
    hours: float
    is_gated: bool = False


# The gated set comes first, so that a refusal does not follow gigabytes of the others.
_SPLITS = {
    "test": _Split("test", 2.65, is_gated=True),
    "dev": _Split("validation", 2.20),
    "train": _Split("train", 12.42),
    "train_115": _Split("train_115", 0.12),
}


def with_concepts(annotated: str, where: str) -> str:
    """`réveille-moi [date : mardi]` becomes `réveille-moi <null> mardi <date>`."""
    pieces = _SLOT.split(annotated)
    if any(re.search(r"[\[\]]", outside) for outside in pieces[::3]):
        raise UserError(f"{where}: expected slots like [date : mardi] in annot_utt, and found {annotated!r}")
    runs = [f"{pieces[0]} {NULL}"] if pieces[0].strip() else []
    for slot, value, following in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        runs.append(f"{value} <{slot}>")
        if following.strip():
            runs.append(f"{following} {NULL}")
    return " ".join(" ".join(runs).split())


def _records(path: Path) -> Records:
    """Slots come from annot_utt. The column `labels` cannot tell two neighbouring slots of one type from one."""
    from lebench.data import parquet

    for number, row in parquet.records(path):
        where = f"{path}:{number}"
        if lacking := [name for name in _COLUMNS if name not in row]:
            raise UserError(f"{path}: not a file of Speech-MASSIVE, since it has no column {lacking[0]}")
        if not isinstance(row["annot_utt"], str):
            raise UserError(f"{where}: annot_utt has no text")
        record = {"id": row["id"], "speaker": row["speaker_id"], "audio": row["audio"], "text": row["utt"]}
        record["concepts"] = with_concepts(row["annot_utt"], where)
        record["label"] = row["intent_str"]
        yield number, record


def _first_shard(folder: Path, name: str) -> Path:
    """Of a set that has them all."""
    try:
        first = Parquet(folder, NoOptions()).find(name)
    except (UserError, FileNotFoundError):
        stem = _SPLITS[name].stem if name in _SPLITS else name
        advice = "Leave out --corpus to download it" + (", or pass --test-sets dev" if name == "test" else "")
        raise UserError(f"{folder}: expected one set of files {stem}-00000-of-*.parquet. {advice}") from None
    return files_of(first)[0]


class SpeechMassive(Reader):
    name = "speech_massive"
    option_group = MirrorOptions

    def find(self, name: str) -> Path:
        folder = self.corpus / _LANGUAGE
        return _first_shard(folder if folder.is_dir() else self.corpus, name)

    def dependencies(self, source: Path, name: str) -> dict[str, str]:
        return fingerprints(files_of(source))

    def read(self, source: Path, split: str | None) -> DataDir:
        return table.read(*files_of(source), read_records=_records)

    def usual_sets(self) -> list[str]:
        """A copy that lacks the gated set is of use too."""
        return ["train", "dev"]

    def _is_here(self, name: str) -> bool:
        try:
            _first_shard(self.corpus / _LANGUAGE, name)
        except UserError:
            return False
        return True

    def _shards(self, split: _Split) -> Shards:
        path = f"{_LANGUAGE}/{split.stem}"
        return Shards(
            self.options.get_location(HubPath(_GATED, "main") if split.is_gated else _OPEN_ORIGIN, path),
            self.corpus / path,
            split.hours * _BYTES_AN_HOUR,
            advice=_HOW_TO_GET_THE_TEST_SET if split.is_gated else "",
        )

    def downloads(self, names: Iterable[str]) -> list[Download]:
        needed = set(names)
        return [self._shards(split) for name, split in _SPLITS.items() if name in needed and not self._is_here(name)]
