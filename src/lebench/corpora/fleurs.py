"""FLEURS French: for each split, a table without a header and a folder of clips."""

import logging
from collections.abc import Iterable
from pathlib import Path

from lebench.corpora import table
from lebench.corpora.reader import Reader
from lebench.corpora.remote import Archive, Download, File, HubPath, MirrorOptions
from lebench.corpora.rows import Records
from lebench.data.datadir import SPLITS, DataDir
from lebench.data.textfile import read_lines
from lebench.errors import UserError

log = logging.getLogger(__name__)

_ORIGIN = HubPath("google/fleurs", "70bb2e84b976b7e960aa89f1c648e09c59f894dd", "data/")
_LANGUAGE = "fr_fr"
_TABLE_BYTES = {"train": 2_064_047, "dev": 180_518, "test": 456_972}
_ARCHIVE_BYTES = {"train": 1_730_529_959, "dev": 142_638_560, "test": 349_036_055}
_COLUMNS = ("id", "file_name", "raw_transcription", "transcription", "characters", "num_samples", "gender")


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Lines are split at tabs alone, since a cell may open a quote that it never closes."""
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        cells = [cell.strip() for cell in line.split("\t")]
        row = dict(zip(_COLUMNS, cells, strict=False))
        if len(cells) < len(_COLUMNS) or any(cells[len(_COLUMNS) :]) or not row["num_samples"].isdecimal():
            expected = f"no header, and the tab-separated columns {', '.join(_COLUMNS)}"
            raise UserError(f"{path}:{number}: expected FLEURS's table, which has {expected}")
        rows.append((number, row))
    if not rows:
        raise UserError(f"{path} lists no utterance")
    return rows


def _clips_of(path: Path) -> Path:
    """The archive is in audio/, and may have been unpacked there or beside the table."""
    usual, beside = path.parent / "audio" / path.stem, path.with_suffix("")
    return beside if beside.is_dir() and not usual.is_dir() else usual


def _records(path: Path) -> Records:
    """The id is that of the sentence, which several people read, so the clip's name takes its place.

    The raw transcription is not used: Whisper's normaliser would delete the words that it has in parentheses.
    """
    clips, rows = _clips_of(path).resolve(), _rows(path)
    if unlisted := {clip.name for clip in clips.glob("[!.]*.wav")} - {row["file_name"] for _, row in rows}:
        log.warning("%s has no row for %d clips, such as %s. Is it whole?", path, len(unlisted), clips / min(unlisted))
    return [(number, {"audio": str(clips / row["file_name"]), "text": row["transcription"]}) for number, row in rows]


class Fleurs(Reader):
    name = "fleurs"
    option_group = MirrorOptions

    @property
    def _folder(self) -> Path:
        """The one with the tables, given it or a folder above it."""
        folders = self.corpus / _LANGUAGE, self.corpus / "data" / _LANGUAGE, self.corpus
        return next((each for each in folders if any((each / f"{name}.tsv").exists() for name in SPLITS)), folders[0])

    def find(self, name: str) -> Path:
        path = self._folder / f"{name}.tsv"
        if not path.is_file():
            raise UserError(f"{path} is missing. FLEURS has train, dev and test; leave out --corpus to download them")
        if not _clips_of(path).is_dir():
            raise UserError(f"{_clips_of(path)} is missing: unpack {name}.tar.gz in {_clips_of(path).parent}")
        return path

    def read(self, source: Path, split: str | None) -> DataDir:
        if source.is_dir():
            raise UserError(f'{source} is a folder: give one table, such as test.tsv, or --sets "train dev test"')
        return table.read(source, read_records=_records)

    def downloads(self, names: Iterable[str]) -> list[Download]:
        wanted: list[Download] = []
        remote_directory = self.options.get_location(_ORIGIN, _LANGUAGE)
        for name in (name for name in dict.fromkeys(names) if name in SPLITS):
            # A table beside other downloads need not be FLEURS's, so all goes in the language's own folder.
            path = self.corpus / _LANGUAGE / f"{name}.tsv"
            wanted.append(File(remote_directory + f"/{name}.tsv", path, _TABLE_BYTES[name], check=_rows))
            wanted.append(Archive(remote_directory + f"/audio/{name}.tar.gz", _clips_of(path), _ARCHIVE_BYTES[name]))
        return [each for each in wanted if not each.target.exists()]
