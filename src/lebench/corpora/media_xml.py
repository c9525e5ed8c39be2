"""The turns in one of MEDIA's XML files."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from lebench.corpora.xmlfile import XmlReader
from lebench.data.nist import seconds
from lebench.errors import UserError


@dataclass
class Span:
    concept: str  # "null" where the words support none
    specifier: str
    pieces: list[str] = field(default_factory=list)


@dataclass
class Turn:
    where: str
    dialogue: str
    name: str
    is_user: bool
    start: float
    end: float
    channel: str | None  # "l" or "r", as the corpus marks it
    recording: str  # the dialogue's own name for its audio
    users_channel: str | None  # as the dialogue marks it
    pieces: list[str] = field(default_factory=list)
    spans: list[Span] | None = None


def _rank(attributes: dict[str, str]) -> tuple[bool, bool]:
    """Of several transcriptions or annotations, the reference is ELDA's manual one."""
    return attributes.get("manual", "true").lower() == "true", attributes.get("origin", "ELDA").upper() == "ELDA"


class _Reader(XmlReader):
    def __init__(self, path: Path) -> None:
        super().__init__(path, self._add_text)
        self.turns: list[Turn] = []
        self.dialogue: dict[str, str] = {}
        self.turn: Turn | None = None
        self.annotation: list[Span] | None = None
        self.pieces: list[str] | None = None  # of the transcription that is open, if it is the best so far
        self.best: dict[str, tuple[bool, bool]] = {}  # the rank of the turn's, its annotation's and its last span's

    def _add_text(self, text: str) -> None:
        if self.pieces is not None:
            self.pieces.append(text)

    def _is_best(self, kind: str, attributes: dict[str, str]) -> bool:
        if is_best := kind not in self.best or _rank(attributes) > self.best[kind]:
            self.best[kind] = _rank(attributes)
        return is_best

    def _start_transcription(self, turn: Turn, attributes: dict[str, str]) -> None:
        if self.annotation is None and self._is_best("turn", attributes):
            self.pieces = turn.pieces = []
        elif self.annotation and self._is_best("span", attributes):
            self.pieces = self.annotation[-1].pieces = []
        elif self.annotation and _rank(attributes) == self.best["span"]:  # a span's words may come in several parts
            self.pieces = self.annotation[-1].pieces
            self.pieces.append(" ")

    def _start_turn(self, attributes: dict[str, str]) -> None:
        if not self.dialogue:
            raise UserError(f"{self.where}: expected this turn to be within a dialogue")
        name, speaker, *times = (
            self.attribute("turn", attributes, key) for key in ("id", "speaker", "startTime", "endTime")
        )
        start, end = (seconds(time, self.where) for time in times)
        mark = re.search(r"\.([lr])(\.[^/\\]*)?$", attributes.get("audioFilename", "").lower())
        sides = {self.dialogue.get("channelLeft"): "l", self.dialogue.get("channelRight"): "r"}
        channel, recording = mark[1] if mark else None, self.dialogue.get("audioFilename", "")
        dialogue = self.dialogue["id"]
        self.turn = Turn(self.where, dialogue, name, speaker == "spk", start, end, channel, recording, sides.get("spk"))
        self.best = {}
        self.turns.append(self.turn)

    def start(self, element: str, attributes: dict[str, str]) -> None:
        self._add_text(" ")
        if element == "dialogue":
            self.dialogue = attributes | {"id": self.attribute(element, attributes, "id")}
        elif element == "turn":
            self._start_turn(attributes)
        elif element == "transcription" and self.turn:
            self._start_transcription(self.turn, attributes)
        elif element == "semAnnotation" and self.turn:
            self.annotation = []
            # The annotation in context would give each concept a second time.
            if self.attribute(element, attributes, "withContext") == "false" and self._is_best(
                "annotation", attributes
            ):
                self.turn.spans = self.annotation
        elif element == "sem" and self.annotation is not None:
            concept = "null" if attributes.get("mode") == "null" else self.attribute(element, attributes, "concept")
            self.annotation.append(Span(concept or "null", attributes.get("specif", "")))
            self.best.pop("span", None)

    def end(self, element: str) -> None:
        if element == "transcription":
            self.pieces = None
        elif element == "semAnnotation":
            self.annotation = None
        elif element == "turn":
            self.turn = None


def read_turns(path: Path) -> list[Turn]:
    reader = _Reader(path)
    reader.parse()
    if not any(turn.spans for turn in reader.turns if turn.is_user):
        expected = 'turn elements with speaker="spk" and a semAnnotation with withContext="false"'
        raise UserError(f"{path}: expected {expected}, and found none among {len(reader.turns)} turns")
    return reader.turns
