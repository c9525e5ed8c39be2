"""ETAPE and its like: long recordings, or shows, with timed transcripts."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from lebench.corpora import screening
from lebench.corpora.reader import Reader
from lebench.corpora.shows import (
    CAMPAIGN_SUFFIXES,
    OFFICIAL_LISTS,
    Split,
    files_under,
    read_show_list,
    read_transcript,
    show_key,
)
from lebench.corpora.transcript import TimedTranscript
from lebench.corpora.utterances import SHORTEST_SECONDS, Utterance, to_data_dir
from lebench.data.datadir import DataDir
from lebench.data.nist import COVERED_REGIONS, Region, StmSegment, format_stm, format_uem, read_uem
from lebench.data.overlap import OVERLAP_TABLE
from lebench.errors import UserError
from lebench.jobs import fingerprint
from lebench.option_groups import option

log = logging.getLogger(__name__)

_LIST_SUFFIXES = (".lst", ".list", ".txt")


class _Show(NamedTuple):
    path: Path
    transcript: TimedTranscript  # the whole file, which may have other shows
    segments: list[StmSegment]


def _official_list(corpus: Path, name: str) -> Path | None:
    """ETAPE's, if the corpus has a file that is named after one of its shows."""
    if not (path := OFFICIAL_LISTS / f"{name}.lst").is_file():
        return None
    shows = read_show_list(path)
    return path if any(show_key(each.stem) in shows for each in files_under(corpus)) else None


def _source_of(corpus: Path, name: str, suffixes: tuple[str, ...]) -> Path:
    """A list of shows, or else the shallowest folder of that name, or else the official list."""
    for pattern in ("*", "*/*", "*/*/*", "*/*/*/*"):
        paths = sorted(corpus.glob(pattern))
        lists = [path for path in paths if path.stem.lower() == name.lower() and path.suffix in _LIST_SUFFIXES]
        found = lists or [path for path in paths if path.name.lower() == name.lower() and path.is_dir()]
        if len(found) > 1 and not lists:  # such as audio/train and trs/train
            found = [path for path in found if any(p.suffix.lower() in suffixes for p in path.rglob("*"))]
        if len(found) > 1:
            raise UserError(f"both {found[0]} and {found[1]} could be the {name} set: list its shows in {name}.lst")
        if found:
            return found[0]
    if official := _official_list(corpus, name):
        return official
    raise UserError(f"{corpus} has neither a {name}/ folder nor a list of shows {name}.lst (see --lists)")


def _shows(split: Split, tiers: str) -> dict[str, _Show]:
    listed = read_show_list(split.show_list) if split.show_list else None
    shows: dict[str, _Show] = {}
    for path in split.transcripts:
        transcript = read_transcript(path, tiers)
        for segment in transcript.segments:
            if listed is None or show_key(segment.show) in listed or show_key(path.stem) in listed:
                show = shows.setdefault(show_key(segment.show), _Show(path, transcript, []))
                if show.path != path:
                    raise UserError(f"{path}:{segment.line}: the show {segment.show} is also in {show.path}: keep one")
                show.segments.append(segment)
    known = shows.keys() | {show_key(show.path.stem) for show in shows.values()}
    missing = {show: line for show, line in (listed or {}).items() if show not in known}
    if missing and split.show_list and split.show_list.parent == OFFICIAL_LISTS:
        log.warning("ETAPE's %s set lacks %d shows here: %s", split.show_list.stem, len(missing), ", ".join(missing))
    elif missing:
        raise UserError(f"{split.show_list}:{min(missing.values())}: found no transcript of this show")
    return shows


def _report_tiers(shows: Iterable[_Show], source: Path) -> None:
    tiers: dict[bool, dict[str, None]] = {True: {}, False: {}}
    for show in shows:
        for name, is_used in show.transcript.tiers.items():
            tiers[is_used][name] = None
        if untimed := show.transcript.untimed:
            log.warning(
                "%s: %d utterances have no times, so they can be neither learnt nor decoded", show.path, untimed
            )
    if tiers[True]:
        log.info("%s: tiers used: %s; ignored: %s", source, ", ".join(tiers[True]), ", ".join(tiers[False]) or "none")


def _utterance(segment: StmSegment, overlap: float, show: str, audio: Path, transcript: Path) -> Utterance:
    span = segment.start, max(segment.end, round(segment.start + SHORTEST_SECONDS, 3))
    speaker = f"{show}-{segment.speaker.removeprefix(show + '_')}"
    name = f"{speaker}-" + "-".join(f"{round(1000 * time):08d}" for time in span)
    where = f"{transcript}:{segment.line}"
    return Utterance(
        where, str(audio.absolute()), segment.text, name, speaker, span, show, {OVERLAP_TABLE: f"{overlap:g}"}
    )


def _hours(reference: list[StmSegment], source: Path) -> str:
    seconds: dict[str, float] = defaultdict(float)
    for segment in reference:
        seconds[screening.fate(segment)] += segment.end - segment.start
    hours = {fate: total / 3600 for fate, total in sorted(seconds.items(), key=lambda item: item[0] != screening.KEPT)}
    log.info("%s: %s", source, "; ".join(f"{fate} {amount:.3f} h" for fate, amount in hours.items()))
    return "".join(f"{amount:.6f} {fate}\n" for fate, amount in hours.items())


def _read(split: Split, source: Path, tiers: str) -> DataDir:
    regions = defaultdict(list)
    for region in (region for path in split.regions for region in read_uem(path)):
        regions[show_key(region.show)].append(region)
    shows = _shows(split, tiers)
    _report_tiers(shows.values(), source)
    utterances, channels = [], {}
    reference: list[StmSegment] = []
    covered: list[Region] = []
    for key, (path, transcript, segments) in shows.items():
        show, channel = segments[0].show, segments[0].channel
        if other := next((each for each in segments if each.channel != channel), None):
            raise UserError(f"{path}:{other.line}: a second channel of {show}; give each its own file and audio")
        audio = split.audio_of(show, path, transcript.media) or path.with_name(f"{show}.wav")
        channels[show] = f"{show} {channel}"
        covered += screening.covered_regions(show, segments, regions[key])
        for segment, overlap in screening.screened(segments, regions[key]):
            reference.append(segment)
            if screening.fate(segment) == screening.KEPT:
                utterances.append(_utterance(segment, overlap, show, audio, path))

    data = to_data_dir(utterances, source)
    if set(data.tables[OVERLAP_TABLE].values()) == {"0"}:
        del data.tables[OVERLAP_TABLE]
    data.tables["reco2file_and_channel"] = {show: channels[show] for show in data.tables["wav.scp"]}
    data.extras = {
        "ref.stm": format_stm(screening.for_scoring(reference)),
        COVERED_REGIONS: format_uem(covered),
        "hours": _hours(reference, source),
    }
    return data


@dataclass(frozen=True)
class BroadcastOptions:
    lists: str = option("", "a folder with train.lst, dev.lst and test.lst, one show a line", is_path=True)


@dataclass(frozen=True)
class TierOptions:
    tiers: str = option("", "those that hold the transcript, joined by commas; * stands for any text")


class Broadcast(Reader):
    name = "broadcast"
    version = 3
    option_group: ClassVar[type] = BroadcastOptions
    suffixes: ClassVar[tuple[str, ...]] = CAMPAIGN_SUFFIXES

    @property
    def tiers(self) -> str:
        return self.options.tiers if isinstance(self.options, TierOptions) else ""

    def find(self, name: str) -> Path:
        lists = self.options.lists if isinstance(self.options, BroadcastOptions) else ""
        return _source_of(Path(lists or self.corpus), name, self.suffixes)

    def dependencies(self, source: Path, name: str) -> dict[str, str]:
        split = Split.find(source, self.corpus, self.suffixes)
        texts = [source, *split.transcripts, *split.regions]
        return {
            "transcripts": fingerprint.of_value([(str(path), fingerprint.of_file(path)) for path in texts]),
            "audio_files": fingerprint.of_value([str(path) for paths in split.audio.values() for path in paths]),
        } | ({"tiers": self.tiers} if self.tiers else {})

    def read(self, source: Path, split: str | None) -> DataDir:
        return _read(Split.find(source, self.corpus, self.suffixes), source, self.tiers)


class OnlyTrs(Broadcast):
    name = "trs"
    suffixes = (".trs",)


class OnlyStm(Broadcast):
    name = "stm"
    suffixes = (".stm",)


class Elan(Broadcast):
    name = "eaf"
    option_group = TierOptions
    suffixes = (".eaf",)


class TextGrids(Elan):
    name = "textgrid"
    suffixes = (".textgrid",)


class Chat(Broadcast):
    name = "chat"
    suffixes = (".cha",)
