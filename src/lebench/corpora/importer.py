"""From a corpus to data directories, which record where they came from."""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from lebench.corpora.generic import Tables
from lebench.corpora.reader import Reader
from lebench.corpora.remote import DOWNLOADS, Download
from lebench.data.datadir import SPLITS, DataDir, is_data_dir, table_names
from lebench.data.validate import read_usable
from lebench.errors import UserError
from lebench.jobs.atomic import locked, write_json
from lebench.jobs.ownership import is_users_copy, listed_in, not_ours, note
from lebench.jobs.records import RECORD_FORMAT, read_versioned
from lebench.jobs.steps import Step

log = logging.getLogger(__name__)

_RECORD = ".import.json"
_SECONDS_TO_COPY_A_FOLDER = 1


class Origin(TypedDict, total=False):
    """What an import adds to its step's record."""

    source: str
    corpus: str
    datadir: str  # where the set's folder was then
    release: str | None
    is_home_made: bool
    seconds: float


class Source(NamedTuple):
    path: Path
    reader: Reader


def origin(folder: Path) -> Origin:
    """It is empty for a data directory that the user made, even from a copy of ours."""
    is_imported = (folder / _RECORD).exists() and not is_users_copy(folder)
    return read_versioned(folder / _RECORD, Origin, RECORD_FORMAT) if is_imported else {}


def forget_origin(folder: Path) -> None:
    if folder.is_dir():
        (folder / _RECORD).unlink(missing_ok=True)


def where_now(corpus: Path, datadir_then: Path, datadir: Path) -> Path:
    """A remembered corpus. One that lay beside the data directories has been copied or moved with them."""
    beside = Path(os.path.normpath(datadir.resolve() / os.path.relpath(corpus, datadir_then)))
    if beside == corpus or not beside.exists():
        return corpus
    if corpus.is_relative_to(datadir_then.parent) or not corpus.exists():
        return beside
    raise UserError(f"{datadir} was copied from {datadir_then}. Pass --corpus, as {corpus} or as {beside}")


def _report_optional_words(lines: Iterable[str], folder: Path) -> None:
    from lebench.text.ester import count_optional

    if counts := count_optional(lines):
        kinds = ", ".join(f"{kind}: {count}" for kind, count in counts.most_common())
        log.info("%s: words that the ester profile makes optional: %d (%s)", folder, counts.total(), kinds)


def _write(data: DataDir, folder: Path) -> list[Path]:
    written = data.write(folder)
    log.info("%s: %d utterances from %d speakers", folder, len(data.utt2spk), len(set(data.utt2spk.values())))
    if "text" in data.tables:
        _report_optional_words(data.tables["text"].values(), folder)
    return written


def import_split(reader: Reader, source: Path, folder: Path, split: str | None = None) -> None:
    if not source.exists():
        raise UserError(f"{source}: no such file or folder")
    _write(reader.read(source, split or (folder.name if folder.name in SPLITS else None)), folder)


def _differs_only_by_release(step: Step) -> bool:
    before = step.record()["inputs"] if step.record_path.exists() else step.inputs
    return {key for key in before | step.inputs if before.get(key) != step.inputs.get(key)} == {"version"}


def _was_edited(step: Step) -> bool:
    """Releases before 0.4.0 kept no list of what they wrote, so there only the times tell."""
    if written := listed_in(step.folder):
        return bool(not_ours(written))
    imported = step.record_path.stat().st_mtime + _SECONDS_TO_COPY_A_FOLDER
    return any((step.folder / name).stat().st_mtime > imported for name in table_names(step.folder))


@dataclass(frozen=True)
class Importer:
    reader: type[Reader]
    options: Any  # the reader's
    corpus: Path | None  # without one, each set comes from where it came before
    datadir: Path
    recipe_with_tables: Path | None = None

    def corpus_of(self, name: str) -> Path | None:
        """Without --corpus, it is the one that the set came from, or else the tables beside run.sh."""
        if self.corpus:
            return self.corpus
        if not (before := origin(self.datadir / name)):
            return None if is_data_dir(self.datadir / name) else self.recipe_with_tables
        corpus = where_now(Path(before["corpus"]), Path(before.get("datadir", self.datadir.resolve())), self.datadir)
        files = self.recipe_with_tables.glob(f"{name}.*", case_sensitive=False) if self.recipe_with_tables else ()
        has_table = any(path.name.lower().endswith(Tables.suffixes) for path in files)
        if has_table and ((corpus / "run.sh").exists() or not corpus.exists()):
            return self.recipe_with_tables  # and not those of the recipe that this one is a copy of
        return corpus

    def _where_downloads_go(self, name: str) -> str:
        if not self.corpus or self.corpus.name == DOWNLOADS:
            return ""
        can_download = self.reader(self.corpus / DOWNLOADS, self.options).downloads([name])
        return f". It is downloaded only into a folder named {DOWNLOADS}" if can_download else ""

    def find(self, name: str) -> Source | None:
        """None means that the set's data directory is used as it is."""
        folder = self.datadir / name
        before = origin(folder)
        exists = is_data_dir(folder)
        if not (corpus := self.corpus_of(name)):
            if not exists:
                raise UserError(f"there is no {folder}: pass --corpus DIR. --help has the layout")
            return None
        try:
            if not corpus.is_dir():
                raise UserError(f"the corpus {corpus} is not a folder{self._where_downloads_go(name)}")
            path = self.reader(corpus, self.options).find(name)
        except UserError:
            is_users_own = not before and corpus.is_dir()  # such as a subset
            is_source_gone = bool(before) and not self.corpus and not Path(before["source"]).exists()
            if exists and (is_users_own or is_source_gone):
                return None
            raise
        if path.resolve() == folder.resolve():
            return None
        return Source(path.parent.resolve() / path.name, self.reader(corpus.resolve(), self.options))

    def _step(self, name: str, source: Source) -> Step:
        inputs = {"source": str(source.path)} | source.reader.dependencies(source.path, name)
        if source.reader.version > 1:
            inputs["version"] = str(source.reader.version)
        return Step(f"Importing {self.datadir / name}", 1, self.datadir / name, inputs, _RECORD)

    def steps(self, names: Iterable[str]) -> Iterator[Step]:
        return (self._step(name, source) for name in names if (source := self.find(name)))

    def downloads(self, names: Iterable[str]) -> list[Download]:
        """Only into a folder named `downloads`, so that a mistyped --corpus fetches nothing."""
        if not self.corpus or self.corpus.name != DOWNLOADS:
            return []
        return self.reader(self.corpus, self.options).downloads(names)

    def read(self, name: str) -> DataDir:
        """From the corpus, without writing anything."""
        if source := self.find(name):
            return source.reader.read_set(source.path, name)
        return read_usable(self.datadir / name, ("wav.scp",))

    def bring_up_to_date(self, names: Iterable[str]) -> None:
        for name in names:
            with locked(self.datadir / name):
                if (source := self.find(name)) and (step := self._step(name, source)).is_due():
                    self._import(name, source, step)

    def follow_an_upgrade(self, names: Iterable[str]) -> None:
        """Import again the sets whose corpus is the same, but is now read otherwise."""
        self.bring_up_to_date(step.folder.name for step in self.steps(names) if _differs_only_by_release(step))

    def _import(self, name: str, source: Source, step: Step) -> None:
        if _differs_only_by_release(step) and _was_edited(step):
            log.warning("%s was edited by hand, so it is kept as it is. Delete it to import it again", step.folder)
            write_json(step.record_path, {**step.record(), "format": RECORD_FORMAT, "inputs": step.inputs})
            return
        started = time.monotonic()
        data = source.reader.read_set(source.path, name)
        written = _write(data, step.folder)
        note(written)
        release, is_home_made = source.reader.release(source.path)
        places = {"source": str(source.path), "corpus": str(source.reader.corpus)}
        places["datadir"] = str(self.datadir.resolve())
        tables = [path for path in written if path.name not in data.extras]
        step.finish(tables, time.monotonic() - started, True, **places, release=release, is_home_made=is_home_made)
