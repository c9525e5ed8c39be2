"""Transcriber's `.trs` files, as the segments of an STM."""

import re
from pathlib import Path

from lebench.corpora.transcript import TimedTranscript
from lebench.corpora.xmlfile import XmlReader
from lebench.data.nist import EXCLUDED_SPEAKER, GAP_SPEAKER, IGNORED, OVERLAP_SPEAKER, StmSegment, on_one_line, seconds
from lebench.errors import UserError

# The speakers that say why a segment is ignored.
UNTRANSCRIBED = f"{EXCLUDED_SPEAKER}_untranscribed"
FOREIGN = f"{EXCLUDED_SPEAKER}_foreign"
UNKNOWN_SPEAKER = "unknown"
_NOISE_FORMS = {"begin": " [{}-] ", "end": " [-{}] "}
_MARKS = re.compile(r"\[[^\[\]]*\]")


class _Reader(XmlReader):
    """A segment runs from one Sync to the next. An overlapped turn, or an untranscribed section, is one segment."""

    def __init__(self, path: Path, show: str) -> None:
        self.show = show
        self.segments: list[StmSegment] = []
        self.audio_filename = ""
        self.names: dict[str, str] = {}
        self.open: StmSegment | None = None
        self.text: list[str] = []
        self.turn_end = 0.0
        self.skip_until: str | None = None
        self.foreign_from: int | None = None  # where in `text` a foreign span began
        self.is_foreign = False
        super().__init__(path, self.text.append)

    def _time(self, element: str, attributes: dict[str, str], name: str) -> float:
        return seconds(self.attribute(element, attributes, name), self.where)

    def _segment(self, speaker: str, start: float, end: float, text: str = "") -> StmSegment:
        return StmSegment(self.show, "1", speaker, start, end, text, self.line)

    def _close(self, end: float) -> None:
        assert self.open is not None
        text, speaker = on_one_line("".join(self.text)), self.open.speaker
        if self.is_foreign or self.foreign_from is not None:
            speaker, text = FOREIGN, IGNORED
        elif "[nontrans" in text:
            speaker, text = UNTRANSCRIBED, IGNORED
        elif not _MARKS.sub("", text).strip():
            speaker, text = GAP_SPEAKER, ""
        if end > self.open.start or text not in ("", IGNORED):
            self.segments.append(self.open._replace(speaker=speaker, end=max(end, self.open.start), text=text))
        self.text.clear()
        self.is_foreign = False
        self.foreign_from = None if self.foreign_from is None else -1

    def _event(self, attributes: dict[str, str]) -> None:
        kind, extent = attributes.get("type", "noise"), attributes.get("extent", "instantaneous")
        description = re.sub(r"[\s\[\]]+", "_", attributes.get("desc", ""))
        if kind == "noise" or description in ("pi", "pif"):  # unintelligible
            self.text.append(_NOISE_FORMS.get(extent, " [{}] ").format(description))
        elif kind == "language" and extent == "begin":
            self.foreign_from = len(self.text)
        elif kind == "language" and extent == "end" and self.foreign_from is not None:
            # As in Transcriber's export, a single foreign word is scored.
            self.is_foreign |= self.foreign_from < 0 or len("".join(self.text[self.foreign_from :]).split()) > 1
            self.foreign_from = None
        elif kind == "language" and extent == "instantaneous":
            self.is_foreign = True

    def start(self, element: str, attributes: dict[str, str]) -> None:
        if self.skip_until:
            return
        self.text.append(" ")
        speakers = attributes.get("speaker", "").split()
        if element == "Trans":
            self.audio_filename = attributes.get("audio_filename", "")
        elif element == "Speaker":
            self.names[attributes.get("id", "")] = re.sub(r"[\W_]+", "_", attributes.get("name", "")).strip("_")
        elif element == "Turn" or (element == "Section" and attributes.get("type") == "nontrans"):
            start, self.turn_end = (self._time(element, attributes, name) for name in ("startTime", "endTime"))
            if element == "Section" or len(speakers) > 1:
                why = OVERLAP_SPEAKER if element == "Turn" else UNTRANSCRIBED
                self.segments.append(self._segment(why, start, self.turn_end, IGNORED))
                self.skip_until = element
            else:
                speaker = (self.names.get(speakers[0]) or speakers[0]) if speakers else UNKNOWN_SPEAKER
                self.open = self._segment(speaker, start, start)
                self.text.clear()
        elif element == "Sync" and self.open:
            time = max(self._time(element, attributes, "time"), self.open.start)
            if time > self.open.start:
                self._close(time)
                self.open = self._segment(self.open.speaker, time, time)
        elif element == "Event" and self.open:
            self._event(attributes)

    def end(self, element: str) -> None:
        if element == self.skip_until:
            self.skip_until = None
        elif element == "Turn" and self.open:
            self._close(self.turn_end)
            self.open = None


def read_trs(path: Path, show: str) -> TimedTranscript:
    reader = _Reader(path, show)
    reader.parse()
    if not reader.segments:
        raise UserError(f"{path}: expected Transcriber's Turn elements, and found none")
    if reader.foreign_from is not None:
        raise UserError(f"{path}: a foreign-language Event begins and never ends, which would exclude all the rest")
    return TimedTranscript(reader.segments, [reader.audio_filename])
