"""RECOLA: the AVEC 2016 package, or the public release with each annotator's ratings."""

from pathlib import Path
from typing import TYPE_CHECKING

from lebench.corpora.arff import read_arff
from lebench.corpora.rated import Rated, RatedReader, folder_named, layout_error, read_list
from lebench.corpora.reader import Release
from lebench.data.datadir import SPLITS
from lebench.errors import UserError

if TYPE_CHECKING:
    from lebench.data.traces import Trace

AVEC, PER_ANNOTATOR = "AVEC 2016", "per annotator"
_DIMENSIONS = ("arousal", "valence")
# The audio's folder, the labels' folder and their suffix.
_LAYOUTS = {
    AVEC: ("recordings_audio", "ratings_gold_standard", ".arff"),
    PER_ANNOTATOR: ("RECOLA-Audio-recordings", "emotional_behaviour", ".csv"),
}


def _layout(corpus: Path) -> tuple[str, Path, Path]:
    for name, (audio, labels, _) in _LAYOUTS.items():
        if (sounds := folder_named(corpus, audio)) and (ratings := folder_named(corpus, labels)):
            return name, sounds, ratings
    expected = ", or ".join(f"{audio}/ and {labels}/" for audio, labels, _ in _LAYOUTS.values())
    raise layout_error(corpus, expected)


class Recola(RatedReader):
    name = "recola"

    def find(self, name: str) -> Path:
        """A list of the split's recordings if the corpus has one, else the corpus."""
        if (listed := self.corpus / f"{name}.txt").is_file():
            return listed
        if not self.recordings(self.corpus, name):
            raise UserError(f"{self.corpus} has no recording for {name}, and no list {listed.name}")
        return self.corpus

    def release(self, source: Path) -> Release:
        layout = _layout(self.corpus)[0]
        return Release(layout, is_home_made=layout != AVEC or source.is_file())

    def recordings(self, source: Path, split: str | None) -> list[Rated]:
        layout, audio, labels = _layout(self.corpus)
        suffix = _LAYOUTS[layout][2]
        rated = {path.stem for path in labels.glob(f"*/[!.]*{suffix}") if path.parent.name in _DIMENSIONS}
        if source.is_file():
            names = read_list(source)
        elif layout == AVEC:
            names = sorted(rated | {path.stem for path in audio.glob("[!.]*.wav")})
            names = [name for name in names if not split or name.startswith(f"{split}_")]
        else:  # it comes without a split: the speakers are dealt out in turn
            names = [name for rank, name in enumerate(sorted(rated)) if split in (None, SPLITS[rank % 3])]
        return [
            Rated(name, audio / f"{name}.wav", {each: labels / each / f"{name}{suffix}" for each in _DIMENSIONS})
            for name in names
        ]

    def trace(self, path: Path) -> "Trace | None":
        from lebench.data.traces import numeric_columns, read_series, trace_of

        if path.suffix == ".csv":
            annotators = numeric_columns(rows := read_series(path, ("time",)))
            if rows and not annotators:
                raise UserError(f"{path}: expected the header time;FM1;FM2;FM3;FF1;FF2;FF3, and found no annotator")
            return trace_of(rows, "time", annotators, path)
        names, rows = read_arff(path)
        value = "goldstandard" if "goldstandard" in names else names[-1] if names else ""
        if "frametime" not in names or value == "frametime":
            raise UserError(f"{path}: expected the attributes frameTime and GoldStandard, and found {', '.join(names)}")
        is_withheld = bool(rows) and all(cells[value] == "?" for _, cells in rows)
        return None if is_withheld else trace_of(rows, "frametime", [value], path)
