"""What `lebench probe` found for each encoder, as a record, a table and plots."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from lebench.jobs.records import read_versioned
from lebench.results.formats import Table
from lebench.results.naming import checkpoints_among, in_natural_order, short_names
from lebench.scoring.plots import Panel, lines_through

PROBE_FORMAT = 1
SUFFIX = ".probe.json"
_PLACES = ("", "*/", "probe/*/", "exp/probe/*/", "*/exp/probe/*/", "egs/*/exp/probe/*/")
_SHORT_LIST = 5
_FEW_MINUTES = 3

type Panels = list[Panel]


class LayerScore(TypedDict):
    layer: int | None  # filterbanks have none
    value: float | None  # phone errors in percent; audio without transcripts has none
    ci95: list[float] | None
    effective_rank: float


class SampleFacts(TypedDict):
    name: str  # of the table or the data directory
    digest: str
    minutes: float
    utterances: int
    holds_speakers_out: bool


class Probed(TypedDict):
    format: int
    method: int
    encoder: str
    revision: str
    sample: SampleFacts
    layers: list[LayerScore]
    resampled: NotRequired[str]
    resampled_count: NotRequired[int]


def read_probed(path: Path) -> Probed:
    return read_versioned(path, Probed, PROBE_FORMAT)


def read_probes(folders: Iterable[Path]) -> list[list[Probed]]:
    """Grouped by sample and method, since only those can be compared."""
    paths = {path.resolve() for folder in folders for place in _PLACES for path in folder.glob(f"{place}*{SUFFIX}")}
    groups = defaultdict(list)
    for probed in map(read_probed, sorted(paths)):
        groups[probed["sample"]["digest"], probed["method"]].append(probed)
    return list(groups.values())


def _badness(score: LayerScore) -> float:
    return -score["effective_rank"] if score["value"] is None else score["value"]


def best_layer(probed: Probed) -> LayerScore:
    return min(probed["layers"], key=_badness)


def ranking(probes: Sequence[Probed]) -> list[dict[str, Any]]:
    """Each layer of each encoder, from the best down."""
    scores = [(probed["encoder"], score) for probed in probes for score in probed["layers"]]
    return [{"encoder": name, **score} for name, score in sorted(scores, key=lambda pair: _badness(pair[1]))]


def _by_name(probes: Sequence[Probed]) -> dict[str, Probed]:
    names = short_names(each["encoder"] for each in probes)
    named = {names[each["encoder"]]: each for each in probes}
    return {name: named[name] for name in sorted(named, key=in_natural_order)}


def _has_errors(probes: Sequence[Probed]) -> bool:
    return probes[0]["layers"][0]["value"] is not None


def _title(probes: Sequence[Probed]) -> str:
    sample = probes[0]["sample"]
    return f"Probe on {sample['minutes']:.1f} minutes of {sample['name']}"


def _row(name: str, probed: Probed) -> list[str]:
    best = best_layer(probed)
    layer, rank = "" if best["layer"] is None else str(best["layer"]), f"{best['effective_rank']:.0f}"
    if best["value"] is None:
        return [name, layer, rank]
    interval, highest = (
        ("{:.1f}-{:.1f}".format(*best["ci95"]), best["ci95"][1]) if best["ci95"] else ("", best["value"])
    )
    _, *close = (str(each["layer"]) for each in sorted(probed["layers"], key=_badness) if _badness(each) <= highest)
    return [name, layer, f"{best['value']:.1f}", interval, " ".join(close), rank]


def probe_table(probes: Sequence[Probed]) -> Table:
    rows = [_row(name, probed) for name, probed in _by_name(probes).items()]
    if not _has_errors(probes):
        note = "Without transcripts there is only the effective rank. It shows a collapse, but cannot choose a layer."
        header = ["Encoder", "Layer of highest rank", "Effective rank"]
        return Table(_title(probes), [header, *rows], [note], name="table_probe")
    names, first = short_names(each["encoder"] for each in probes), probes[0]
    listed = [
        names[each["encoder"]]
        + ("" if each["layer"] is None else f" layer {each['layer']}")
        + f" ({each['value']:.1f})"
        for each in ranking(probes)[:_SHORT_LIST]
    ]
    speakers = (
        "other speakers" if first["sample"]["holds_speakers_out"] else "other sentences; the speakers may be the same"
    )
    notes = [
        f"Short list: {', '.join(listed)}.",
        f"Judged on {speakers}. Intervals are over {first['resampled_count']} {first['resampled']}.",
        "A probe makes a short list. Train on it before you publish a ranking.",
    ]
    if first["sample"]["minutes"] < _FEW_MINUTES:
        notes.append("On so little speech the alignment is poor, and these figures are rough.")
    header = ["Encoder", "Best layer", "Phone errors", "95% interval", "Layers within it", "Effective rank"]
    return Table(_title(probes), [header, *rows], notes, name="table_probe")


def _measures(probes: Sequence[Probed]) -> dict[str, Any]:
    """Each one's title, and its key in a layer's score."""
    return {"phone errors (%)": "value"} if _has_errors(probes) else {"effective rank": "effective_rank"}


def probe_by_layer(probes: Sequence[Probed]) -> Panels:
    scores: list[tuple[str, Any]] = [
        (name, each) for name, probed in _by_name(probes).items() for each in probed["layers"]
    ]
    return [
        Panel(_title(probes), title, lines_through((name, each["layer"] or 0, each[key]) for name, each in scores))
        for title, key in _measures(probes).items()
    ]


def probe_by_step(probes: Sequence[Probed]) -> Panels:
    """Of each checkpoint's best layer."""
    named = _by_name(probes)
    if not (checkpoints := checkpoints_among(name for name, each in named.items() if _may_be_a_checkpoint(each))):
        return []
    best: dict[str, Any] = {name: best_layer(named[name]) for name in checkpoints}
    return [
        Panel(
            f"{_title(probes)}, at each checkpoint's best layer",
            title,
            lines_through((*checkpoints[name], best[name][key]) for name in named if name in best),
        )
        for title, key in _measures(probes).items()
    ]


def _may_be_a_checkpoint(probed: Probed) -> bool:
    """The numbers in a hub's names are sizes, and not steps."""
    return probed["encoder"].startswith("/") or "/" not in probed["encoder"]
