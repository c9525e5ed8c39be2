"""ELAN's `.eaf` files, through expat: pympi refuses those without a schema, and loses annotations whose id recurs."""

import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path

from lebench.corpora.chat import spoken_words
from lebench.corpora.tiers import Interval, Tier, segments_of
from lebench.corpora.transcript import TimedTranscript
from lebench.corpora.xmlfile import XmlReader
from lebench.data.nist import seconds

_DEEPEST_TIER = 20
# A tier of a file that was converted from CHAT, and has kept its codes.
_OF_CHAT = re.compile(r"^\*[A-Z]{3}$|^%\w+@|^[A-Z]{3}-(?:mor|gra|com|act|sit|pho)$")


@dataclass
class _Annotation:
    slots: tuple[str, str] | None  # where it starts and ends, unless it takes that from its parent
    parent: str
    pieces: list[str] = field(default_factory=list)


class _Reader(XmlReader):
    def __init__(self, path: Path) -> None:
        super().__init__(path, self._add_text)
        self.media: list[dict[str, str]] = []
        self.milliseconds: dict[str, float] = {}  # by slot; one that divides a span may have no time
        self.tiers: list[tuple[dict[str, str], list[_Annotation]]] = []
        self.annotations: dict[str, _Annotation] = {}
        self.open: _Annotation | None = None

    def _add_text(self, text: str) -> None:
        if self.open:
            self.open.pieces.append(text)

    def start(self, element: str, attributes: dict[str, str]) -> None:
        def required(name: str) -> str:
            return self.attribute(element, attributes, name)

        if element == "MEDIA_DESCRIPTOR":
            self.media.append(attributes)
        elif element == "TIME_SLOT" and "TIME_VALUE" in attributes:
            self.milliseconds[required("TIME_SLOT_ID")] = seconds(attributes["TIME_VALUE"], self.where)
        elif element == "TIER":
            self.tiers.append((attributes | {"TIER_ID": required("TIER_ID")}, []))
        elif element == "ALIGNABLE_ANNOTATION":
            self.open = _Annotation((required("TIME_SLOT_REF1"), required("TIME_SLOT_REF2")), "")
        elif element == "REF_ANNOTATION":
            self.open = _Annotation(None, required("ANNOTATION_REF"))
        if self.open and self.tiers and element.endswith("_ANNOTATION"):
            self.annotations[attributes.get("ANNOTATION_ID", "")] = self.open
            self.tiers[-1][1].append(self.open)

    def end(self, element: str) -> None:
        if element.endswith("_ANNOTATION"):
            self.open = None

    def slots_of(self, annotation: _Annotation) -> tuple[str, str]:
        for _ in range(_DEEPEST_TIER):
            if annotation.slots:
                return annotation.slots
            annotation = self.annotations.get(annotation.parent, annotation)
        return "", ""  # converters leave references that lead nowhere

    def intervals(self, annotations: list[_Annotation], offset: float) -> tuple[list[Interval], int]:
        """And how many annotations have no times. Those that divide one span between them are joined."""
        intervals: list[Interval] = []
        texts: list[str] = []
        start, untimed = None, 0
        for (first, last), group in itertools.groupby(annotations, self.slots_of):
            if first in self.milliseconds:
                untimed += len(texts)
                texts, start = [], self.milliseconds[first]
            texts += filter(None, ("".join(each.pieces).strip() for each in group))
            if start is not None and last in self.milliseconds:
                end = self.milliseconds[last]
                intervals.append(Interval((start + offset) / 1000, (end + offset) / 1000, " ".join(texts)))
                texts, start = [], None
        return intervals, untimed + len(texts)


def read_eaf(path: Path, show: str, patterns: str) -> TimedTranscript:
    reader = _Reader(path)
    reader.parse()
    media = sorted(reader.media, key=lambda each: not each.get("MIME_TYPE", "").startswith("audio"))
    offset = seconds(media[0].get("TIME_ORIGIN") or "0", f"{path}: TIME_ORIGIN") if media else 0
    tiers, untimed = [], {}
    for attributes, annotations in reader.tiers:
        name, kind, speaker = (attributes.get(key, "") for key in ("TIER_ID", "LINGUISTIC_TYPE_REF", "PARTICIPANT"))
        intervals, untimed[name] = reader.intervals(annotations, offset)
        tiers.append(Tier(name, intervals, kind, speaker.strip(), "PARENT_REF" in attributes))
    segments, used = segments_of(tiers, patterns, path, show)
    if any(_OF_CHAT.search(tier.name) for tier in tiers):
        texts = spoken_words([each.text for each in segments])
        segments = [each._replace(text=text) for each, text in zip(segments, texts, strict=True)]
    addresses = [each[key] for each in media for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if each.get(key)]
    return TimedTranscript(segments, addresses, used, sum(untimed[name] for name in used if used[name]))
