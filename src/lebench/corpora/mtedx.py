"""Multilingual TEDx, French speech with its transcript (fr-fr), or with a translation too."""

import filecmp
import glob
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import yaml

from lebench.corpora.reader import Reader, fingerprints
from lebench.corpora.remote import Archive, Download, MirrorOptions
from lebench.corpora.utterances import SHORTEST_SECONDS, Utterance, to_data_dir
from lebench.data.datadir import SPLITS, DataDir
from lebench.data.nist import seconds
from lebench.data.settings import MOST_NESTING
from lebench.data.textfile import read_lines
from lebench.errors import UserError

_URL = "https://www.openslr.org/resources/100/"
_SET_NAME = re.compile(r"(train|dev|valid|test)\.(fr-[a-z]{2})")
# The sizes of fr-es and fr-pt are estimated from their hours.
_ARCHIVE_BYTES = {"fr-fr": 34e9, "fr-en": 10e9, "fr-es": 8e9, "fr-pt": 5e9}
_KEYS = ("wav", "offset", "duration")


def _text_files(split: Path) -> list[Path]:
    """The YAML list, the French text, and the translation."""
    lists = sorted(path for path in split.glob("txt/*.yaml") if path.name[0] != ".")
    if len(lists) != 1:
        raise UserError(f"{split}: expected one txt/*.yaml, and found {len(lists)}")
    languages = sorted(split.glob(f"txt/{lists[0].stem}.[a-z][a-z]"), key=lambda path: path.suffix != ".fr")
    if not languages or languages[0].suffix != ".fr":
        raise UserError(f"{lists[0].with_suffix('.fr')} is missing")
    return [*lists, *languages]


def _entries(path: Path) -> list[tuple[str, dict[str, str]]]:
    """Read as events, so every value stays a string: a talk's id can look like a number."""
    entries: list[tuple[str, dict[str, str]]] = []
    scalars: list[str] = []
    depth = 0
    try:
        for event in yaml.parse("\n".join(read_lines(path)), getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MOST_NESTING:
                raise UserError(f"{path}: nested more than {MOST_NESTING} levels deep")
            if isinstance(event, yaml.MappingStartEvent):
                where, scalars = f"{path}:{event.start_mark.line + 1 if event.start_mark else 1}", []
            elif isinstance(event, yaml.ScalarEvent):
                scalars.append(event.value)
            elif isinstance(event, yaml.MappingEndEvent):
                entry = dict(zip(scalars[::2], scalars[1::2], strict=False))
                if not entry.keys() >= set(_KEYS):
                    raise UserError(f"{where}: expected the keys {', '.join(_KEYS)}, and found {', '.join(entry)}")
                entries.append((where, entry))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise UserError(f"{path}:{mark.line + 1 if mark else 1}: not valid YAML") from None
    return entries


def _audio(split: Path, talk: str) -> Path:
    """Each pair ships its own copy of a talk. All name the first, so that its audio is stored once."""
    own = (split / "wav" / f"{talk}.flac").absolute()  # the list says .wav
    if not own.exists():
        return own.with_suffix(".wav") if own.with_suffix(".wav").exists() else own
    copies = sorted(
        (split.absolute() / "../../..").resolve().glob(f"fr-??/data/{split.name}/wav/{glob.escape(own.name)}")
    )
    return next((copy for copy in copies if copy == own or filecmp.cmp(copy, own, shallow=False)), own)


def _read(split: Path) -> DataDir:
    """Line i of each text goes with entry i of the list."""
    listing, *texts = _text_files(split)
    entries, lines = _entries(listing), {}
    for path in texts:
        found = read_lines(path, only_line_feeds=True)
        if len(found) < len(entries) or any(line.strip() for line in found[len(entries) :]):
            raise UserError(f"{path} has {len(found)} lines, but {listing.name} has {len(entries)} entries")
        lines[path.suffix[1:]] = found
    french, utterances, ranks = lines.pop("fr"), [], Counter[str]()
    talks: dict[str, Path] = {}
    for index, (where, entry) in enumerate(entries):
        talk, start = entry["wav"].rsplit(".", 1)[0], seconds(entry["offset"], where)
        span = start, round(start + max(seconds(entry["duration"], where), SHORTEST_SECONDS), 6)
        audio = talks[talk] = talks.get(talk) or _audio(split, talk)
        translations = {f"text.tc.{language}": text[index] for language, text in lines.items()}
        utterances.append(
            Utterance(where, str(audio), french[index], f"{talk}_{ranks[talk]:04d}", talk, span, talk, translations)
        )
        ranks[talk] += 1
    return to_data_dir(utterances, listing)


def _archive_of(pair: str) -> str:
    return "mtedx_fr.tgz" if pair == "fr-fr" else f"mtedx_{pair}.tgz"


class Mtedx(Reader):
    name = "mtedx"
    option_group = MirrorOptions

    def find(self, name: str) -> Path:
        if not (match := _SET_NAME.fullmatch(name)):
            raise UserError(f"an mTEDx set is named like train.fr-en, dev.fr-en or test.fr-en, not {name}")
        folder = self.corpus / match[2] / "data" / match[1].replace("dev", "valid")
        if not (folder / "txt").is_dir():
            raise UserError(
                f"{folder} is missing: unpack {_archive_of(match[2])} in {self.corpus}, "
                "or leave out --corpus to download it"
            )
        return folder

    def dependencies(self, source: Path, name: str) -> dict[str, str]:
        return fingerprints(_text_files(source))

    def read(self, source: Path, split: str | None) -> DataDir:
        return _read(source)

    def usual_sets(self) -> list[str]:
        pairs = [path.name for path in self.corpus.glob("fr-??")] or ["fr-en"]
        return [f"{split}.{pair}" for pair in pairs for split in SPLITS]

    def downloads(self, names: Iterable[str]) -> list[Download]:
        pairs = {match[2] for match in map(_SET_NAME.fullmatch, names) if match}
        return [
            Archive(self.options.get_location(_URL, _archive_of(pair)), self.corpus / pair, size)
            for pair, size in _ARCHIVE_BYTES.items()
            if pair in pairs and not (self.corpus / pair).exists()
        ]
