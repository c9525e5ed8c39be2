"""The overview of a sub-task that has many runs: every dev score, and the test score of each encoder's best run."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lebench.results.figures import Figure
from lebench.results.formats import WIDTH, Cell, Row, Table, width_of
from lebench.results.layouts import overview
from lebench.results.naming import slug
from lebench.results.notes import cell, needs_apart_mark, notes_on, own_marks, remarks_on
from lebench.results.selection import INNER_FOLDS, Run, best_of, by_sub_task, rivals_among, runs_of, setting_order

_MOST_ENCODERS_SIDE_BY_SIDE = 6
_CHOSEN = "*"


def _has_several_bases(figures: Sequence[Figure]) -> bool:
    """Whether one set was scored on different references or normalisers."""
    return len({(each.column, each.basis) for each in figures}) > len({each.column for each in figures})


class _Sweep:
    """The runs of one sub-task, in groups within which dev chooses."""

    def __init__(self, groups: list[list[Run]]) -> None:
        self.groups = groups
        self.chosen = [best_of(rivals) for rivals in groups]
        self.dev = "/".join(dict.fromkeys(run.dev.column.split for run in self.chosen if run.dev)) or "dev"
        self.sets = sorted({name for run in self.chosen for name in run.others} - {self.dev})
        self.tests = [run.others[name] for run in self.chosen for name in self.sets if name in run.others]
        self.marks_apart = needs_apart_mark(self.tests)

    def dev_figure(self, run: Run) -> Figure | None:
        """A run may have a score on dev, though another set chose its checkpoint."""
        return run.dev or run.others.get(self.dev)

    def dev_cell(self, run: Run, rivals: list[Run], with_layer: bool) -> str:
        """Only the choice within a group is marked. Ranks on dev are in the other tables."""
        figure = self.dev_figure(run)
        text = figure.text if figure else ""
        if len(rivals) > 1 and run is best_of(rivals):
            text += _CHOSEN
        return f"{text} (layer {run.any.best_layer})".lstrip() if with_layer and run.any.best_layer else text

    def test_cells(self, run: Run) -> list[str | Cell]:
        figures = [run.others.get(name) for name in self.sets]
        return [cell(each, True, own_marks(each, self.marks_apart)) if each else "" for each in figures]

    def as_grid(self) -> Table | None:
        """A row for each encoder and a column for each setting. Each part of the settings has a line of the header."""
        if any(len({run.setting for run in rivals}) < len(rivals) for rivals in self.groups):
            return None
        runs = sorted((run for rivals in self.groups for run in rivals), key=setting_order)
        # A run with neither a setting nor a dev score needs no column.
        settings = list(dict.fromkeys(run.setting for run in runs if any(run.setting) or self.dev_figure(run)))
        parts = max(map(len, settings), default=0)
        lines = [[(*setting, *[""] * parts)[part] for setting in settings] for part in range(parts)]
        header: list[Row] = [["Encoder", *[self.dev] * len(settings), *self.sets]]
        header += [["", *line, *[""] * len(self.sets)] for line in lines if len(set(line)) > 1]
        body = []
        for rivals, chosen in zip(self.groups, self.chosen, strict=True):
            devs = {run.setting: self.dev_cell(run, rivals, with_layer=True) for run in rivals}
            name = chosen.any.alias or chosen.any.contender
            body.append([name, *(devs.get(each, "") for each in settings), *self.test_cells(chosen)])
        layers = {run.setting[0] for run in runs} - {""}
        is_one_layer = len(layers) == 1 and not layers & {"layer last", "layer best"}
        notes = [f"All encoders are at {min(layers)}."] if is_one_layer else []
        return Table("", [*header, *body], notes, header_lines=len(header))

    def as_list(self) -> Table:
        rows: list[Row] = [["Encoder", "Setting", self.dev, *self.sets]]
        for rivals, chosen in zip(self.groups, self.chosen, strict=True):
            for run in rivals:
                name = (chosen.any.alias or run.any.contender) if run is rivals[0] else ""
                setting = ", ".join(filter(None, (run.setting[0] and run.any.layer_name, *run.any.tuned)))
                tests = self.test_cells(run) if run is chosen else [""] * len(self.sets)
                rows.append([name, setting, self.dev_cell(run, rivals, with_layer=False), *tests])
        return Table("", rows, text_columns=2)

    def table(self) -> Table:
        grid = self.as_grid()
        table = grid if grid and width_of(grid.rows) <= WIDTH else self.as_list()
        devs = [figure for run in self.chosen if (figure := self.dev_figure(run))]
        notes = [*table.notes, *(notes_on(self.tests) if self.tests else remarks_on(devs))]
        if any(len(rivals) > 1 for rivals in self.groups):
            notes.insert(0, f"{_CHOSEN} The encoder's best run on {self.dev}. Only that run's other scores are shown.")
        if _has_several_bases([*self.tests, *devs]):
            notes.append("The rows do not all have the same references and normaliser: scores.tsv gives each one's.")
        column, metric = self.chosen[0].any.column, self.chosen[0].any.metric
        if INNER_FOLDS in self.dev:
            notes.insert(
                1, "An inner fold is scored in another fold, so the chosen run's score is slightly optimistic."
            )
        # A condition such as `3-fold cross-validation on` is written to precede a set's name.
        subject = re.sub(" (on|of)$", "", f"{column.title}, {column.sub_task.heading}")
        title = f"Overview: {subject} ({metric.title}, {metric.direction})"
        return table._replace(title=title, notes=notes, name=f"table_overview_{slug(subject)}")


def overviews(measured: Sequence[Figure]) -> list[Table]:
    """One table for the sub-tasks that have a run for each of a few encoders, and one for each other sub-task."""
    plain = []
    tables = []
    for figures in by_sub_task(measured).values():
        # A sweep has one column for each set, and ranks on different references must not meet in it.
        unranked = [replace(figure, standing=None) for figure in figures]
        groups = rivals_among(runs_of(unranked if _has_several_bases(figures) else figures))
        if len(groups) > _MOST_ENCODERS_SIDE_BY_SIDE or any(len(rivals) > 1 for rivals in groups):
            tables.append(_Sweep(groups).table())
        else:
            plain += figures
    return [overview(plain), *tables] if plain else tables
