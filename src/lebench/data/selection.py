"""Which utterances a model learns from. Evaluation never leaves any out."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lebench.data.textfile import read_own
from lebench.errors import UserError


@dataclass(frozen=True)
class Selection:
    text: dict[str, str]
    seconds: dict[str, float]
    left_out: dict[str, str]  # why

    def counts(self) -> dict[str, int]:
        return {"used": len(self.text)} | Counter(self.left_out.values())


def select(
    text_file: Path,
    utt2dur: Path,
    held_out_file: Path | None,
    limits: tuple[float, float],
    why_not: Callable[[str, float], str | None] = lambda text, _seconds: None if text else "no words",
) -> Selection:
    """`why_not` takes an utterance's text and its seconds."""
    text, held_out = read_own(text_file), read_own(held_out_file) if held_out_file else {}
    seconds = {key: float(value) for key, value in read_own(utt2dur).items()}

    def why_left_out(key: str) -> str | None:
        if key not in seconds:
            return "unusable audio"
        if key in held_out:
            return held_out[key] or "the same audio is in an evaluation set"
        if reason := why_not(text[key], seconds[key]):
            return reason
        if not limits[0] <= seconds[key] <= limits[1]:
            return f"outside {limits[0]}-{limits[1]} s"
        return None

    left_out = {key: reason for key in text if (reason := why_left_out(key))}
    selection = Selection({key: words for key, words in text.items() if key not in left_out}, seconds, left_out)
    if not selection.text:
        listed = "; ".join(f"{reason}: {count}" for reason, count in selection.counts().items())
        raise UserError(f"no utterance of {text_file} is left to learn from ({listed})")
    return selection
