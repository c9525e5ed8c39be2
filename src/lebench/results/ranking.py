"""The best figure of each column, and which others are not significantly worse."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lebench.errors import UserError
from lebench.results.figures import LEVEL, Column, Figure, Standing
from lebench.results.selection import find_unselected, passed_over
from lebench.results.significance import difference, read_statistics, refuse_unlike
from lebench.scoring.paired import holm


def by_column(measured: Iterable[Figure]) -> dict[tuple[Column, str], list[Figure]]:
    """By column and basis, since only scores on the same references and normaliser can be ranked."""
    columns = defaultdict(list)
    for figure in measured:
        columns[figure.column, figure.basis].append(figure)
    return dict(sorted(columns.items()))


def best_first(figures: Sequence[Figure]) -> list[Figure]:
    return sorted(figures, key=lambda figure: figure.value, reverse=figures[0].metric.higher_is_better)


def _standings(figures: Sequence[Figure]) -> dict[Figure, Standing]:
    """The tests are those of `lebench compare BEST OTHER...`. Each run's files are read once."""
    best, *others = best_first(figures)
    standings = {best: Standing("best")}
    try:
        of_best = read_statistics(best.runs)
    except UserError as error:
        return standings | dict.fromkeys(others, Standing("untested", why_untested=str(error)))
    tests = {}
    for figure in others:
        try:
            refuse_unlike([*best.runs, *figure.runs])
            tests[figure] = difference(best.metric, [read_statistics(figure.runs)], [of_best])
        except UserError as error:
            standings[figure] = Standing("untested", why_untested=str(error))
    adjusted = holm([test["p_value"] for test in tests.values()])
    for (figure, test), p_holm in zip(tests.items(), adjusted, strict=True):
        interval = (test["ci95"][0], test["ci95"][1]) if test["ci95"] else None
        standing = Standing("not worse", test["difference"], interval, test["p_value"], p_holm)
        standings[figure] = standing._replace(verdict="worse") if p_holm < LEVEL else standing
    return standings


def ranked(measured: Sequence[Figure]) -> list[Figure]:
    """The bold figure must not be chosen on test.

    So the score of a run that dev passed over takes no part, and a set has no best while it holds unselected runs.
    """
    hidden, unselected = passed_over(measured), find_unselected(measured)
    standings = dict.fromkeys(hidden, Standing("not chosen"))
    for figures in by_column(figure for figure in measured if figure not in hidden).values():
        if not unselected.isdisjoint(figures):
            standings |= dict.fromkeys(unselected.intersection(figures), Standing("unranked"))
        elif len(figures) > 1:
            standings |= _standings(figures)
            best_value = best_first(figures)[0].value
            for figure in (figure for figure in figures if figure.value == best_value):
                standings[figure] = Standing("best")
    return [replace(figure, standing=standings.get(figure)) for figure in measured]
