"""Figures arranged as a table for each task, as one overview, and as a flat list."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from lebench.results.figures import BASELINE, SOURCE, Column, Figure, Standing, beside
from lebench.results.formats import WIDTH, Row, Table, width_of
from lebench.results.naming import slug
from lebench.results.notes import TUNED_MARK, cell, notes_on
from lebench.results.pivot import pivot

HIDDEN_NOTE = "A run that dev, or the inner folds, did not choose shows no other score."


def with_published(figures: Sequence[Figure]) -> list[Figure]:
    return [*figures, *dict.fromkeys(each for figure in figures for each in beside(figure))]


def _without_spare_dev(figures: list[Figure]) -> list[Figure]:
    """The paper gives emotion on test alone, and dev would double its nine columns."""
    if not figures[0].metric.comes_in_rows:
        return figures
    tested = {figure.column.corpus for figure in figures if figure.column.split != "dev"}
    return [each for each in figures if each.column.split != "dev" or each.column.corpus not in tested]


def _span(column: Column) -> str:
    """The start of a heading, which it shares with its neighbours in the paper."""
    return f"{column.corpus} {column.condition}".strip() if column.table <= 3 else column.corpus


def _paper_table(number: int, measured: list[Figure]) -> Table:
    figures = _without_spare_dev(with_published(measured))
    grid = pivot(figures, lambda figure: figure.column.heading, with_intervals=True)
    first = figures[0]
    return Table(
        f"Table {number}. {first.column.title} ({first.metric.title}, {first.metric.direction})",
        grid.rows,
        notes_on(figures),
        name=f"table{number}",
        spans=["", *map(_span, grid.columns)],
        rule_before=grid.first_published,
    )


def _own_table(measured: list[Figure]) -> Table:
    figures = _without_spare_dev(measured)
    grid = pivot(figures, lambda figure: figure.column._replace(corpus="").heading, with_intervals=True)
    header, *body = grid.rows
    column, metric = figures[0].column, figures[0].metric
    return Table(
        f"{column.title} on {column.corpus} ({metric.title}, {metric.direction})",
        [["System", *header[1:]], *body],
        notes_on(figures),
        name=f"table_{slug(f'{column.title} {column.corpus}')}",
    )


def task_tables(measured: Sequence[Figure], hidden: Collection[Figure] = ()) -> list[Table]:
    """The paper's layouts for the benchmark's corpora, and then a table for each other corpus and task."""
    groups = defaultdict(list)
    for figure in measured:
        column = figure.column
        groups[(0, column.table) if column.table else (1, column.corpus, column.title, column.metric)].append(figure)
    tables = []
    for _, figures in sorted(groups.items()):
        shown = [figure for figure in figures if figure not in hidden]
        number = shown[0].column.table
        table = _paper_table(number, shown) if number else _own_table(shown)
        tables.append(table._replace(notes=[*table.notes, HIDDEN_NOTE]) if len(shown) < len(figures) else table)
    return tables


def numbered_sheets(measured: Sequence[Figure]) -> dict[int, Table]:
    """For spreadsheets: all scores, on any corpus and without ranks, by the paper's table for their kind of system."""
    groups = defaultdict(list)
    for figure in measured:
        if figure.paper_table:
            groups[figure.paper_table].append(replace(figure, standing=None))
    return {number: _paper_table(number, figures) for number, figures in groups.items()}


def overview(measured: Sequence[Figure]) -> Table:
    """Each sub-task, on test where that was scored."""
    tested = {figure.column.sub_task for figure in measured if figure.column.split == "test"}
    figures = [each for each in measured if each.column.split == "test" or each.column.sub_task not in tested]
    figures += dict.fromkeys(each for figure in figures for each in beside(figure) if each.encoder == BASELINE)

    # Where every encoder is fine-tuned the sub-task says so, and each encoder keeps one name.
    encoders = [each for each in figures if each.encoder != BASELINE]
    tuned = {each.column for each in encoders} - {each.column for each in encoders if each.regime != "finetuned"}
    figures = [replace(each, regime="") if each.column in tuned else each for each in figures]

    def heading(figure: Figure) -> str:
        title = figure.column.title + (" (fine-tuned)" if figure.column in tuned else "")
        return f"{title}, {figure.column.heading}: {figure.metric.title} {figure.metric.arrow}"

    by_system = pivot(figures, heading, with_intervals=False).rows
    by_sub_task = [list(row) for row in zip(*by_system, strict=True)]
    by_system[0][0] = "System"
    by_sub_task[0][0] = "Sub-task"
    is_too_wide = width_of(by_sub_task) > max(WIDTH, width_of(by_system))
    arrows = dict.fromkeys(f"{figure.metric.arrow} {figure.metric.direction.capitalize()}." for figure in figures)
    notes = [" ".join(arrows), *notes_on(figures, in_full=False)]
    return Table("Overview", by_system if is_too_wide else by_sub_task, notes, name="table_overview")


def _in_full(number: float | None) -> str:
    return "" if number is None else f"{number:.6f}".rstrip("0").rstrip(".")


def _flat_row(figure: Figure) -> dict[str, str]:
    low, high = figure.ci95 or (None, None)
    standing = figure.standing or Standing("untested")
    return {
        "table": str(figure.paper_table or ""),
        "corpus": figure.column.corpus,
        "condition": figure.column.condition,
        "set": figure.column.split,
        "metric": figure.column.metric,
        "front_end": figure.front_end,
        "source": SOURCE if figure.is_published else "measured",
        "value": _in_full(figure.value),
        "low": _in_full(low),
        "high": _in_full(high),
        "seeds": _in_full(len(figure.seeds) or None),
        "deviation": _in_full(figure.deviation),
        "published_spread": _in_full(figure.spread[0] if figure.spread else None),
        "basis": figure.basis,
        "not_comparable": "; ".join(figure.reasons),
        "experiments": " ".join(figure.experiments),
        "resampled": figure.resampled,
        "chose_settings": "yes" if figure.chose_settings else "",
        "task": figure.column.title,
        "standing": standing.verdict if figure.standing else "",
        "p_value": "" if standing.p_value is None else f"{standing.p_value:.6g}",
        "p_holm": "" if standing.p_holm is None else f"{standing.p_holm:.6g}",
    }


def flat(measured: Sequence[Figure]) -> Table:
    """A number a cell, for programs and spreadsheets."""
    rows = [_flat_row(figure) for figure in with_published(measured)]
    return Table("Scores", [list(rows[0]), *(list(row.values()) for row in rows)] if rows else [])


def against_published(measured: Sequence[Figure]) -> Table | None:
    """One run's scores, beside the paper's for the same front end and for the baseline."""
    rows: list[Row] = [["Set", "Ours", "Published", "Published baseline"]]
    shown = []
    for figure in measured:
        if others := {each.front_end: each for each in beside(figure)}:
            pair = others.get(figure.front_end), others[BASELINE]
            ours = cell(figure, with_interval=True, marks=TUNED_MARK * figure.chose_settings)
            rows.append([figure.column.heading, ours, *(each.text if each else "none" for each in pair)])
            shown += [figure, *filter(None, pair)]
    return Table("Beside the paper", rows, notes_on(shown)) if shown else None
