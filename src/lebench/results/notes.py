"""The marks that a score can carry, and the notes under a table."""

from collections import defaultdict
from collections.abc import Sequence

from lebench.results.comparability import DIFFERENCES
from lebench.results.figures import LEVEL, SOURCE, Figure
from lebench.results.formats import Cell
from lebench.results.record import Result

APART_MARK = "†"
TUNED_MARK = "‡"
TUNED_NOTE = f"{TUNED_MARK} This set also chose the checkpoint or the settings, so its score is optimistic."
_STANDING_MARKS = {"not worse": "≈", "untested": "?", "not chosen": "§", "unranked": "¶"}
_STANDING_NOTES = {
    "not worse": f"≈ Not significantly worse than the best (paired test, Holm, p ≥ {LEVEL}).",
    "untested": "? Not tested against the best: the stored details of one of the two are missing or cannot be paired.",
    "not chosen": "§ Dev did not choose this run, so its score is not ranked.",
    "unranked": "¶ No common dev score selects among these runs, so this set has no best. Score them all on dev.",
}
_WORSE_NOTE = f"Other measured scores beside a best one are significantly worse (paired test, Holm, p < {LEVEL})."
_MOST_ROWS_NAMED = 6


def is_apart(figure: Figure) -> bool:
    """Whether it is in one of the paper's tables, and yet cannot be compared with the paper."""
    return bool(figure.column.table and figure.reasons)


def needs_apart_mark(figures: Sequence[Figure]) -> bool:
    """If it holds for every score of a table, a note says so once."""
    return any(map(is_apart, figures)) and not all(map(is_apart, figures))


def own_marks(figure: Figure, marks_apart: bool) -> str:
    """Where no row or column can carry them for it."""
    return APART_MARK * (marks_apart and is_apart(figure)) + TUNED_MARK * figure.chose_settings


def cell(figure: Figure, with_interval: bool, marks: str = "") -> Cell:
    verdict = figure.standing.verdict if figure.standing else ""
    spread = figure.plus_or_minus or (figure.interval if with_interval else "")
    return Cell(figure.metric.number(figure.value), spread, _STANDING_MARKS.get(verdict, "") + marks, verdict == "best")


def _on_synthesis(result: Result) -> list[str]:
    sentence = f"The corpus {result['corpus']['name']} is synthetic: its scores say nothing about real speech."
    return [sentence] if result["corpus"].get("is_synthetic") else []


def remarks(result: Result) -> list[str]:
    """What a reader of any of its scores should know."""
    return [*_on_synthesis(result), *result.get("notes", [])]


def _subject(concerned: Sequence[Figure], measured: Sequence[Figure]) -> str:
    """The corpora or the rows that a remark is about, unless it is about all of them."""
    corpora = list(dict.fromkeys(figure.column.corpus for figure in concerned))
    if len(concerned) == len(measured):
        return ""
    if len(concerned) == sum(figure.column.corpus in corpora for figure in measured):
        return f"{', '.join(corpora)}: "
    rows = list(dict.fromkeys(figure.front_end for figure in concerned))
    more = f" and {len(rows) - _MOST_ROWS_NAMED} more" if len(rows) > _MOST_ROWS_NAMED else ""
    is_one_corpus = all(figure.column.corpus == corpora[0] for figure in measured)
    where = "" if is_one_corpus else f" on {', '.join(corpora)}"
    return f"{'; '.join(rows[:_MOST_ROWS_NAMED])}{more}{where}: "


def remarks_on(figures: Sequence[Figure]) -> list[str]:
    measured = [figure for figure in figures if not figure.is_published]
    concerned = defaultdict(list)
    for figure in measured:
        for remark in dict.fromkeys(remark for run in figure.runs for remark in run.result.get("notes", [])):
            concerned[remark].append(figure)
    synthetic = dict.fromkeys(line for figure in measured for line in _on_synthesis(figure.runs[0].result))
    return [*synthetic, *(_subject(some, measured) + remark for remark, some in concerned.items())]


def _on_standings(figures: Sequence[Figure]) -> list[str]:
    verdicts = {figure.standing.verdict for figure in figures if figure.standing}
    notes = [note for verdict, note in _STANDING_NOTES.items() if verdict in verdicts]
    return [*notes, _WORSE_NOTE] if "worse" in verdicts else notes


def _on_comparability(figures: Sequence[Figure]) -> list[str]:
    """Only the first reason of each, which is enough and keeps the note short."""
    reasons = dict.fromkeys(figure.reasons[0] for figure in figures if is_apart(figure))
    mark = f"{APART_MARK} " if needs_apart_mark(figures) else ""
    return [f"{mark}Not comparable with published figures: {'; '.join(reasons)}."] if reasons else []


def _on_published(figures: Sequence[Figure], with_differences: bool) -> list[str]:
    tables = sorted({figure.column.table for figure in figures if figure.is_published})
    if not tables:
        return []
    notes = [f"Published: {SOURCE}; not rerun here."]
    if kinds := dict.fromkeys(figure.spread[1] for figure in figures if figure.spread):
        notes[0] += f" Its ± is {' or '.join(kinds)}."
    return notes + [f"Known differences of protocol: {DIFFERENCES[table]}." for table in tables if with_differences]


def notes_on(figures: Sequence[Figure], in_full: bool = True) -> list[str]:
    """A table that is not in full has no intervals, and leaves the differences of protocol to the others."""
    notes = [*_on_standings(figures), *_on_comparability(figures)]
    if any(figure.chose_settings for figure in figures):
        notes.append(TUNED_NOTE)
    units = sorted({figure.resampled for figure in figures if figure.interval and figure.deviation is None})
    if units and in_full:
        notes.append(f"In brackets, the 95% interval, from resampling {' or '.join(units)}.")
    if counts := sorted({len(figure.seeds) for figure in figures if figure.deviation is not None}):
        notes.append(f"A measured ± is the deviation over {' or '.join(map(str, counts))} seeds.")
    return [*notes, *_on_published(figures, in_full), *remarks_on(figures)]
