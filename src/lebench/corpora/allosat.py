"""AlloSat: call-centre calls, rated for satisfaction."""

from pathlib import Path
from typing import TYPE_CHECKING

from lebench.corpora.rated import Rated, RatedReader, folder_named, layout_error, read_list
from lebench.errors import UserError

if TYPE_CHECKING:
    from lebench.data.traces import Trace

_DIMENSION = "satisfaction"


def _root(corpus: Path) -> Path:
    labels = folder_named(corpus, "annotations/labels")
    if not labels or not (labels.parents[1] / "audio").is_dir():
        raise layout_error(corpus, "audio/ beside annotations/labels/")
    return labels.parents[1]


class AlloSat(RatedReader):
    name = "allosat"

    def find(self, name: str) -> Path:
        if not (listed := _root(self.corpus) / f"{name}.txt").is_file():
            raise UserError(f"{listed} is missing: it lists the calls of {name}, one a line")
        return listed

    def recordings(self, source: Path, split: str | None) -> list[Rated]:
        root = _root(self.corpus)
        if source.is_file() or split:
            names = read_list(source if source.is_file() else self.find(str(split)))
        else:
            names = sorted(path.stem for path in root.glob("annotations/labels/[!.]*.csv"))
        return [
            Rated(name, root / f"audio/{name}.wav", {_DIMENSION: root / f"annotations/labels/{name}.csv"})
            for name in names
        ]

    def trace(self, path: Path) -> "Trace":
        from lebench.data.traces import read_series, trace_of

        rows = read_series(path, (_DIMENSION,))
        names = [*rows[0][1]] if rows else ["time"]
        # No description of the corpus names the column of times; its readers take the second.
        time = next((name for name in names if "time" in name), names[1] if len(names) > 2 else _DIMENSION)
        if time == _DIMENSION:
            raise UserError(f"{path}: expected a column of times beside {_DIMENSION}, and found {', '.join(names)}")
        return trace_of(rows, time, [_DIMENSION], path)
