"""The leaderboard: a board for each column of scores."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from lebench.results.figures import Figure, published
from lebench.results.formats import Cell
from lebench.results.layouts import with_published
from lebench.results.notes import APART_MARK, TUNED_NOTE, cell, is_apart, needs_apart_mark, own_marks, remarks_on
from lebench.results.page.experiments import view_of
from lebench.results.ranking import best_first, by_column
from lebench.results.significance import p_in_words

_VERDICTS = {
    "best": "best",
    "not worse": "not significantly worse",
    "worse": "significantly worse",
    "untested": "not tested",
    "not chosen": "not chosen by dev",
    "unranked": "not ranked",
}


class BoardRow(NamedTuple):
    figure: Figure
    score: Cell
    verdict: str
    evidence: str
    link: str  # to its utterances, beside those of the best


class Board(NamedTuple):
    title: str
    basis: str  # none if it has only published figures
    is_dev: bool
    rows: list[BoardRow]
    summary: str
    notes: list[str]

    def position(self, value: float) -> float:
        """From 0 to 100, across the range of the board's scores and intervals."""
        ends = [end for row in self.rows for end in (row.figure.value, *(row.figure.ci95 or ()))]
        return round(100 * (value - min(ends)) / (max(ends) - min(ends) or 1), 2)


def _link(figure: Figure, best: Figure, ids: Mapping[str, str]) -> str:
    run = figure.runs[0]
    view = {"section": "experiment", "run": ids[run.place], "set": view_of(run)}
    if figure is not best:
        view |= {"against": ids[best.runs[0].place], "against-set": view_of(best.runs[0])}
    return f"#{urlencode(view)}"


def _verdict(figure: Figure) -> tuple[str, str]:
    """In words, and then the test's figures."""
    standing = figure.standing
    if not standing:
        return "", ""
    if standing.difference is None or standing.p_holm is None:
        return _VERDICTS[standing.verdict], ""
    number = figure.metric.number
    interval = f" [{number(standing.ci95[0])}, {number(standing.ci95[1])}]" if standing.ci95 else ""
    p_value = p_in_words(standing.p_holm)
    relation = "" if p_value.startswith("<") else "= "
    sign = "+" if standing.difference > 0 else ""
    return _VERDICTS[standing.verdict], f"{sign}{number(standing.difference)}{interval}, p {relation}{p_value}"


def _summary(measured: Sequence[Figure]) -> str:
    """Whether the lead is more than noise."""
    best, *others = measured
    verdicts = [figure.standing.verdict for figure in others if figure.standing]
    if not verdicts:
        return ""
    if "unranked" in verdicts:
        return "There is no best: no common dev score selects among the runs of one system."
    level = verdicts.count("not worse") + verdicts.count("best")
    if level:
        subject = "1 other system is" if level == 1 else f"{level} other systems are"
        return f"The lead may be noise: {subject} not significantly worse than the best."
    if "untested" in verdicts:
        return "The lead could not be tested against every other system."
    seeds = "" if all(len(figure.seeds) > 1 for figure in measured) else " Another seed could change that."
    return f"{best.front_end} is significantly better than every other system measured here.{seeds}"


def _notes(measured: Sequence[Figure], figures: Sequence[Figure]) -> list[str]:
    """Unlike a table's notes, these give every reason, and say whose it is."""
    notes = []
    apart = defaultdict(list)
    for figure in filter(is_apart, measured):
        apart["; ".join(figure.reasons)].append(figure.front_end)
    for reasons, names in apart.items():
        mark = f"{APART_MARK} " if needs_apart_mark(figures) else ""
        subject = "" if len(names) == len(figures) else f" ({'; '.join(names)})"
        notes.append(f"{mark}Not comparable with published figures{subject}: {reasons}.")
    if any(figure.chose_settings for figure in measured):
        notes.append(TUNED_NOTE)
    untested = (figure.standing.why_untested for figure in measured if figure.standing)
    notes += [f"? Not tested: {reason}." for reason in dict.fromkeys(untested) if reason]
    if kinds := dict.fromkeys(figure.spread[1] for figure in figures if figure.spread):
        notes.append(f"A published ± is {' or '.join(kinds)}.")
    if any(figure.deviation is not None for figure in measured):
        notes.append("A measured ± is the deviation over seeds.")
    if units := sorted({figure.resampled for figure in measured if figure.ci95}):
        notes.append(f"Intervals and tests resample {' or '.join(units)}.")
    return [*notes, *remarks_on(measured)]


def _board(figures: Sequence[Figure], basis: str, ids: Mapping[str, str]) -> Board:
    figures = best_first(figures)
    measured = [figure for figure in figures if not figure.is_published]
    ranked = [figure for figure in measured if not figure.standing or figure.standing.verdict != "not chosen"]
    marks_apart = needs_apart_mark(figures)
    rows = []
    for figure in figures:
        marks = own_marks(figure, marks_apart)
        link = "" if figure.is_published else _link(figure, (ranked or measured)[0], ids)
        rows.append(BoardRow(figure, cell(figure, False, marks), *_verdict(figure), link))
    column = figures[0].column
    summary = _summary(ranked) if ranked else ""
    return Board(
        f"{column.title}: {column.heading}", basis, column.split == "dev", rows, summary, _notes(measured, figures)
    )


def boards(measured: Sequence[Figure], ids: Mapping[str, str]) -> list[Board]:
    """`ids` are the page's names for the experiments, by folder."""
    return [_board(with_published(figures), basis, ids) for (_, basis), figures in by_column(measured).items()]


def published_boards(measured: Sequence[Figure]) -> list[Board]:
    """The paper's figures for these tasks that no run may stand beside."""
    shown = set(with_published(measured))
    tables = {figure.paper_table for figure in measured}
    others = (figure for figure in published() if figure.paper_table in tables and figure not in shown)
    return [_board(figures, "", {}) for figures in by_column(others).values()]
