"""A user's own corpus: for each split, a table, a manifest, parquet files or a Kaldi data directory."""

import glob
import re
from pathlib import Path
from typing import ClassVar

from lebench.corpora import table
from lebench.corpora.manifests import recordings_beside
from lebench.corpora.reader import Reader, fingerprints
from lebench.corpora.rows import is_manifest
from lebench.data.datadir import TRIALS, DataDir, is_data_dir, table_names
from lebench.data.sources import anchored
from lebench.data.textfile import read_lines
from lebench.data.validate import read_usable
from lebench.errors import UserError
from lebench.jobs import fingerprint

_OTHER_NAMES_OF_DEV = ("validation", "valid", "val")
_NUMBERED_PART = re.compile(r"(.+)-\d+-of-(\d+).*\.parquet")


def _names_of(name: str) -> list[str]:
    return [name.lower(), *(_OTHER_NAMES_OF_DEV if name == "dev" else ())]


def files_of(source: Path) -> list[Path]:
    """The tables of one set: a file, all the parquet files that are numbered like it, or those of a folder."""
    if source.is_file():
        numbered = _NUMBERED_PART.fullmatch(source.name)
        if not numbered:
            return [source]
        parts = sorted(source.parent.glob(f"{glob.escape(numbered[1])}-[0-9]*-of-{numbered[2]}*.parquet"))
        if len(parts) != int(numbered[2]):
            raise UserError(f"{source.parent} has {len(parts)} of the {int(numbered[2])} files of {numbered[1]}")
        return parts
    found = sorted(source.glob("metadata.*"))[:1] or sorted(source.glob("[!.]*.parquet"))
    if not found:
        raise UserError(f"{source} is not a data directory, and has no metadata table and no parquet file")
    if len(sets := {part[1] for path in found if (part := _NUMBERED_PART.fullmatch(path.name))}) > 1:
        raise UserError(f'{source} has several sets: give the first file of one, or --sets "{" ".join(sorted(sets))}"')
    return found


class Tables(Reader):
    name = "table"
    version = 5
    suffixes: ClassVar[tuple[str, ...]] = (".tsv", ".csv", ".xlsx", ".jsonl", ".jsonl.gz", ".parquet")

    def _files_named(self, name: str) -> list[Path]:
        files = sorted(self.corpus.iterdir())
        return [path for path in files if path.name.lower() in [name + suffix for suffix in self.suffixes]]

    def _folders_named(self, name: str) -> list[Path]:
        """A data directory, or one of Hugging Face's folders."""
        if is_data_dir(self.corpus / name):
            return [self.corpus / name]
        folders = self.corpus / name, self.corpus / "data" / name
        return [path for path in folders if any(path.glob("metadata.*")) or any(path.glob("*.parquet"))]

    def _named_by_toolkits(self, name: str) -> list[Path]:
        name = re.escape(name)
        patterns = (
            rf"{name}-0+-of-\d+.*\.parquet",
            rf"({name}[_-]manifest|manifest[_-]{name})\.jsonl?",
            rf"(.*_)?cuts_{name}\.jsonl?(\.gz)?",
            rf"(.*_)?supervisions_{name}\.jsonl?(\.gz)?",
            rf"{name}\.json",
        )
        files = sorted([*self.corpus.iterdir(), *self.corpus.glob("data/*.parquet")])
        matches = ([path for path in files if re.fullmatch(pattern, path.name.lower())] for pattern in patterns)
        return next(filter(None, matches), [])

    def find(self, name: str) -> Path:
        for each in _names_of(name):
            found = self._files_named(each) + self._folders_named(name if each == name.lower() else each)
            # A table that was exported from a workbook or a manifest often stands beside it.
            if any(path.suffix.lower() in (".tsv", ".csv") for path in found):
                found = [path for path in found if path.suffix.lower() in (".tsv", ".csv") or is_data_dir(path)]
            found = found or self._named_by_toolkits(each)
            if len(found) > 1:
                raise UserError(f"{self.corpus} has both {found[0].name} and {found[1].name}: keep one")
            if found:
                return found[0]
        files = ", ".join(name + suffix for suffix in self.suffixes[:2])
        raise UserError(f"{self.corpus} has neither {files} nor a data directory {name}/")

    def dependencies(self, source: Path, name: str) -> dict[str, str]:
        if is_data_dir(source):
            return fingerprints([*(source / each for each in table_names(source)), *source.glob(TRIALS)])
        files = files_of(source)
        ratings = [fingerprint.of_file(path) for path in table.label_files(files[0])]
        inputs = fingerprints([*files, *map(recordings_beside, filter(is_manifest, files))])
        return inputs | ({"labels": fingerprint.of_value(ratings)} if ratings else {})

    def read(self, source: Path, split: str | None) -> DataDir:
        if not is_data_dir(source):
            return table.read(*files_of(source))
        data = read_usable(source, required=("wav.scp",))
        for name in data.tables.keys() & {"wav.scp", "feats.scp"}:
            data.tables[name] = anchored(data.tables[name], source, Path.cwd())
        if (source / TRIALS).is_file():
            data.extras[TRIALS] = "".join(f"{line}\n" for line in read_lines(source / TRIALS))
        return data


class Manifests(Tables):
    name = "jsonl"
    suffixes = (".jsonl", ".json", ".jsonl.gz")


class Parquet(Tables):
    name = "parquet"
    suffixes = (".parquet",)
