"""What `lebench predict` asks of a system that outputs text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from lebench.data.transcripts import Heard

if TYPE_CHECKING:
    from numpy import ndarray

    from lebench.data.pauses import Cutting

CUTTING_VERSION = 2  # raise it when `cut_at_pauses` comes to give other pieces


class Request(NamedTuple):
    gpu: bool = False
    needs_times: bool = False  # of words
    uses_lm: bool = True  # if the model was last scored with one
    trust_remote_code: bool = False  # as the user said, whatever the model's files say


class Transcriber(Protocol):
    """A system's `predictor` makes one from the model's folder, its front end and a `Request`."""

    cutting: "Cutting"
    batch_seconds: int
    can_time_words: bool

    def hear(self, pieces: Sequence["ndarray"], speakers: Sequence[int]) -> list[Heard]:
        """A piece is float samples, no longer than its `cutting` allows."""
