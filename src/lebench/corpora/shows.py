"""Find a broadcast corpus's transcripts, audio and scoring regions, and match them by show."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from lebench.corpora.chat import read_chat
from lebench.corpora.eaf import read_eaf
from lebench.corpora.textgrid import read_textgrid
from lebench.corpora.transcript import TimedTranscript, names_of
from lebench.corpora.trs import read_trs
from lebench.data.nist import read_stm
from lebench.data.textfile import read_lines
from lebench.errors import UserError
from lebench.text.garbled import mended

# Of a show's files, the one with the earliest suffix is taken. An STM is what a campaign scored against.
CAMPAIGN_SUFFIXES = (".stm", ".trs")
TRANSCRIPT_SUFFIXES = (*CAMPAIGN_SUFFIXES, ".eaf", ".textgrid", ".cha")
AUDIO_SUFFIXES: tuple[str, ...] = (
    ".wav",
    ".flac",
    ".sph",
    ".aif",
    ".aiff",
    ".ogg",
    ".opus",
    ".mp3",
    ".m4a",
    ".aac",
    ".wma",
)
AUDIO_SUFFIXES += (".webm", ".mp4", ".mov", ".mkv", ".avi", ".mpg", ".mpeg")
OFFICIAL_LISTS = Path(__file__).with_name("etape")
_SIBLINGS = (".ne.stm", ".ne_e2.stm", ".spk.stm")  # named entities and speakers, not transcripts


def show_key(name: str) -> str:
    """Transcripts and audio differ in case and in their separators."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", name.lower())).strip("_")


def _mended(text: str) -> str:
    """Transcriber files that declare Latin-1 also hold Windows-1252's own letters, such as œ."""
    return re.sub(r"[\x80-\x9f]", lambda match: match[0].encode("latin-1").decode("cp1252", "ignore"), mended(text))


def _without_marks_of_overlap(texts: list[str]) -> list[str]:
    """A file whose angle brackets mostly hold several words marks overlaps with them, so `<dire>` is no noise there."""
    bracketed = [inside for text in texts for inside in re.findall(r"<([^<>=]*)>", text)]
    if 2 * sum(len(inside.split()) > 1 for inside in bracketed) <= len(bracketed):
        return texts
    return [re.sub("[<>]", "", text) for text in texts]


def files_under(folder: Path) -> list[Path]:
    """Follows links to folders, once each, and skips hidden files such as macOS's `._` copies."""
    found, seen = [], set()
    for root, folders, names in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(root))
        folders[:] = sorted(n for n in folders if n[0] != "." and os.path.realpath(Path(root, n)) not in seen)
        found += [Path(root, name) for name in sorted(names) if name[0] != "."]
    return found


def _by_show(paths: Iterable[Path], suffixes: tuple[str, ...]) -> dict[str, list[Path]]:
    """For each show, the files of the best suffix that it has."""
    shows = defaultdict(list)
    for path in paths:
        if path.suffix.lower() in suffixes and not path.name.lower().endswith(_SIBLINGS):
            shows[show_key(path.stem)].append(path)
    for key, files in shows.items():
        best = min((file.suffix.lower() for file in files), key=suffixes.index)
        shows[key] = [file for file in files if file.suffix.lower() == best]
    return shows


def transcripts_among(paths: Iterable[Path], suffixes: tuple[str, ...] = CAMPAIGN_SUFFIXES) -> list[Path]:
    chosen = []
    for first, *others in _by_show(paths, suffixes).values():
        for other in others:
            if other.read_bytes() != first.read_bytes():
                raise UserError(f"{first} and {other} are different transcripts of one show: keep one")
        chosen.append(first)
    return chosen


def _format_of(path: Path) -> str:
    """As `lebench import` names it."""
    return "chat" if path.suffix.lower() == ".cha" else path.suffix.lower().lstrip(".")


def read_transcript(path: Path, tiers: str = "") -> TimedTranscript:
    show = "_".join(path.stem.split())
    transcript = {
        "stm": lambda: TimedTranscript(read_stm(path)),
        "trs": lambda: read_trs(path, show),
        "eaf": lambda: read_eaf(path, show, tiers),
        "textgrid": lambda: read_textgrid(path, show, tiers),
        "chat": lambda: read_chat(path, show),
    }[_format_of(path)]()
    texts = _without_marks_of_overlap([_mended(each.text) for each in transcript.segments])
    segments = [
        each._replace(text=text, speaker="_".join(_mended(each.speaker).split()))
        for each, text in zip(transcript.segments, texts, strict=True)
    ]
    return transcript._replace(segments=segments)


def read_show_list(path: Path) -> dict[str, int]:
    """The line of each show. A line may be a path, with or without its suffix."""
    shows = {}
    for number, line in enumerate(read_lines(path), 1):
        if (name := re.split(r"[/\\]", line.strip(' \t;,"'))[-1]) and not name.startswith("#"):
            stem, suffix = os.path.splitext(name)
            shows[show_key(stem if suffix.lower() in (*TRANSCRIPT_SUFFIXES, *AUDIO_SUFFIXES) else name)] = number
    return shows


@dataclass(frozen=True)
class Split:
    transcripts: list[Path]
    regions: list[Path]
    audio: dict[str, list[Path]]
    show_list: Path | None = None  # keeps only those shows of the transcripts

    @classmethod
    def find(cls, source: Path, corpus: Path, suffixes: tuple[str, ...]) -> "Split":
        """`source` is a transcript, a folder of them, or a list of shows. Audio and UEM may be anywhere in `corpus`."""
        everything = files_under(corpus)
        is_list = source.is_file() and source.suffix.lower() not in TRANSCRIPT_SUFFIXES
        if source.is_file() and not is_list and source.suffix.lower() not in suffixes:
            raise UserError(
                f"{source} is not a {' or '.join(suffixes)} file: use `lebench import {_format_of(source)}`"
            )
        candidates = everything if is_list else [source] if source.is_file() else files_under(source)
        if is_list:  # where each show has its own file, the others need not be read
            listed = read_show_list(source).keys()
            named = [path for path in candidates if show_key(path.stem) in listed]
            candidates = named if _by_show(named, suffixes).keys() == listed else candidates
        if not (transcripts := transcripts_among(candidates, suffixes)):
            raise UserError(f"{corpus if is_list else source}: found no {' or '.join(suffixes)} file")
        regions = [path for path in everything if path.suffix.lower() == ".uem"]
        return cls(transcripts, regions, _by_show(everything, AUDIO_SUFFIXES), source if is_list else None)

    def audio_of(self, show: str, transcript: Path, media: Sequence[str]) -> Path | None:
        """One that is named like the transcript, or else one that it names, since that name is often left from a copy.

        Of several copies, it is the nearest to the transcript.
        """
        names = [show, transcript.stem, *(name for each in media for name in names_of(each))]
        copies = next(filter(None, (self.audio.get(show_key(name)) for name in names)), [])
        copies = copies or [path for each in media if (path := transcript.parent / unquote(each)).is_file()]
        return max(
            copies, key=lambda path: len(os.path.commonpath([path.absolute(), transcript.absolute()])), default=None
        )
