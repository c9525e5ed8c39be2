"""The utterances that ESPnet trains and validates on, in the files that it reads."""

from pathlib import Path

from lebench.data.selection import select
from lebench.data.textfile import read_own, write_keyed
from lebench.text import concepts
from lebench.text.units import Units


def write_lists(
    sources: dict[str, str],
    units: Units | None,
    seconds: tuple[float, float],
    wizard_turns: bool,
    words_only: bool,
    folder: Path,
) -> dict[str, int]:
    """List in `left_out` the utterances that are not used, and return how many and why. Without units, no text is used.

    `shape` counts 10 ms frames whatever the input, so `batch_bins` gives every front end the same batches.
    """
    speech, held_out = read_own(Path(sources["speech"])), Path(sources["held_out"]) if "held_out" in sources else None

    def why_not(text: str, _seconds: float) -> str | None:
        if units is None:
            return None
        if text.endswith(concepts.WIZARD) and not wizard_turns:
            return "a wizard's turn"
        return None if text else "no words"

    selection = select(Path(sources["text"]), Path(sources["durations"]), held_out, seconds, why_not)
    text = selection.text
    write_keyed(folder / "speech.scp", {key: speech[key] for key in text})
    write_keyed(folder / "shape", {key: max(1, round(100 * selection.seconds[key])) for key in text})
    write_keyed(folder / "left_out", selection.left_out)
    if units:
        write_keyed(folder / "text_int", {key: " ".join(map(str, units.encode(line))) for key, line in text.items()})
    if units and words_only:
        words = {key: units.encode(concepts.words_alone(line) or concepts.NULL) for key, line in text.items()}
        write_keyed(folder / "words_int", {key: " ".join(map(str, numbers)) for key, numbers in words.items()})
    write_keyed(folder / "is_wizard", {key: int(line.endswith(concepts.WIZARD)) for key, line in text.items()})
    return selection.counts()
