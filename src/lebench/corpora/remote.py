"""What a reader asks to have downloaded. Describing it needs no network, so a dry run can list it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from lebench.errors import UserError
from lebench.option_groups import option

DOWNLOADS = "downloads"  # the name of the only folder that a corpus is downloaded into


@dataclass(frozen=True)
class HubPath:
    """A path in a data set's repository on the Hugging Face hub."""

    repository: str
    revision: str
    path: str = ""

    def __add__(self, suffix: str) -> "HubPath":
        return replace(self, path=self.path + suffix)

    def __str__(self) -> str:
        """Return the URL. The hub's client reads the same variable, but is slow to import."""
        endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        return f"{endpoint}/datasets/{self.repository}/resolve/{self.revision}/{self.path}"


type Location = str | HubPath  # a string is a URL


@dataclass(frozen=True)
class MirrorOptions:
    corpus_url: str = option("", "a mirror to download from")

    def __post_init__(self) -> None:
        if self.corpus_url and "://" not in self.corpus_url:
            raise UserError(f"--corpus-url takes a whole address, such as http://{self.corpus_url}")

    def get_location(self, origin: Location, path: str) -> Location:
        """Return the location of `path` on the mirror, or without a mirror under the directory `origin`."""
        return f"{self.corpus_url.rstrip('/')}/{path}" if self.corpus_url else origin + path


@dataclass(frozen=True)
class Download:
    location: Location
    target: Path
    size: float  # roughly, in bytes

    @property
    def files(self) -> str:
        """The address, as a dry run lists it."""
        return str(self.location)


@dataclass(frozen=True)
class Archive(Download):
    """A tar file whose top folder has the target's name."""


@dataclass(frozen=True)
class File(Download):
    check: Callable[[Path], object]  # raises a UserError if the file is not what was asked for


@dataclass(frozen=True)
class Shards(Download):
    """The numbered parquet files of one set. The address and the target lack the ending, `-00000-of-00009.parquet`."""

    advice: str = ""  # what to do if the server withholds them

    @property
    def files(self) -> str:
        return f"{self.location}-*.parquet"
