"""The report's plots. Each is written as an SVG and a PDF, and shown on the page."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from lebench.results.figures import Figure
from lebench.results.layouts import with_published
from lebench.results.naming import checkpoints_among, in_natural_order, numbered_if_repeated, slug
from lebench.results.notes import cell, needs_apart_mark, own_marks
from lebench.results.probes import Probed, probe_by_layer, probe_by_step
from lebench.results.ranking import best_first, by_column
from lebench.results.record import Result
from lebench.results.selection import by_sub_task, runs_of, setting_order
from lebench.scoring.plots import (
    Estimate,
    Panel,
    colours_for,
    interval_plot,
    labels_of,
    line_plots,
    lines_through,
)

BY_STEP = "by_step"
_MARK_KEYS = {
    "≈": "not significantly worse than the best",
    "?": "not tested",
    "§": "not chosen by dev",
    "¶": "not selected on dev, so not ranked",
    "†": "not comparable with the paper",
    "‡": "tuned on this set",
}


class Chart(NamedTuple):
    name: str  # of its files, without the suffix
    title: str
    section: str  # of the page
    svg: str
    pdf: bytes


class _LineChart(NamedTuple):
    name: str
    title: str
    section: str
    x_label: str
    panels: list[Panel]


def _title(figure: Figure) -> str:
    return f"{figure.column.title}, {figure.column.heading}"


def by_step(measured: Sequence[Figure]) -> list[Panel]:
    """A panel for each sub-task that has checkpoints of one training, with a line for each setting. It shows dev."""
    panels = []
    for figures in by_sub_task(measured).values():
        checkpoints = checkpoints_among(figure.encoder for figure in figures if figure.is_local)
        has_several = len({each.series for each in checkpoints.values()}) > 1
        points = defaultdict(list)
        for run in sorted(runs_of(figures), key=setting_order):
            if run.any.is_local and run.any.encoder in checkpoints:
                series, step = checkpoints[run.any.encoder]
                rest = replace(run.any, encoder=series if has_several else "", encoder_alias="").contender
                label = ", ".join(filter(None, (rest, *run.setting)))
                points[_title(run.any), run.any.basis].append((label, step, run.any.value))
        panels += [
            Panel(title, figures[0].metric.axis_label, lines_through(each)) for (title, _), each in points.items()
        ]
    return panels


def by_layer(measured: Sequence[Figure]) -> list[Panel]:
    """A run that dev did not choose has no test score here, so only dev is drawn where dev was scored."""
    points = defaultdict(list)
    for figures in by_sub_task(measured).values():
        for run in sorted(runs_of(figures), key=lambda run: in_natural_order(run.any.front_end)):
            for figure in [run.dev] if run.dev else run.others.values():
                depth = figure.runs[0].result.get("encoder_depth")
                layer = str(depth) if figure.layer == "last" else figure.layer
                if layer.isdecimal() and figure.is_trained:
                    label = replace(figure, layer="last", alias="").front_end
                    points[_title(figure), figure.metric.axis_label, figure.basis].append(
                        (label, int(layer), figure.value)
                    )
    panels = [Panel(title, axis, lines_through(each)) for (title, axis, _), each in sorted(points.items())]
    return [panel for panel in panels if any(len(x) > 1 for x, _ in panel.lines.values())]


def _one_figure_each(measured: Sequence[Figure]) -> list[tuple[Result, Figure]]:
    """Each trained system, by its first seed, with a figure that names it."""
    found: dict[str, tuple[Result, Figure]] = {}
    for figure in sorted(measured, key=lambda figure: in_natural_order(figure.front_end)):
        found.setdefault(figure.runs[0].place, (figure.runs[0].result, figure))
    return list(found.values())


def _layer_weights(measured: Sequence[Figure]) -> list[Panel]:
    lines: dict[str, dict] = defaultdict(dict)
    for result, figure in _one_figure_each(measured):
        label = replace(figure, layer="last").front_end
        for model, weights in result.get("layer_weights", {}).items():
            title = f"{figure.column.title}, {figure.column.corpus} {model}".strip()
            lines[title][label] = range(len(weights)), weights
    return [Panel(title, "weight", each) for title, each in lines.items()]


def curve_unit(result: Result) -> str:
    return "iteration" if result["system"] == "hybrid" else "epoch"


def _curves(measured: Sequence[Figure]) -> list[_LineChart]:
    """A chart for each corpus and task, in which the systems share their axes."""
    charts: dict[tuple[str, str], dict] = defaultdict(lambda: defaultdict(dict))
    for result, figure in _one_figure_each(measured):
        subject = f"{figure.column.title}, {figure.column.corpus}"
        if not figure.metric.comes_in_rows and figure.column.table != 1:
            subject = f"{subject} {figure.column.condition}".strip()
        for quantity, lines in result.get("curves", {}).items():
            for line, values in lines.items():
                panel = charts[subject, curve_unit(result)][line, quantity]
                panel[figure.front_end] = range(1, len(values) + 1), values
    return [
        _LineChart(
            f"figure_curves_{slug(subject)}",
            f"Training curves: {subject}",
            "training",
            unit,
            [Panel(line, quantity, lines) for (line, quantity), lines in panels.items()],
        )
        for (subject, unit), panels in charts.items()
    ]


def _line_charts(measured: Sequence[Figure], probes: Sequence[Sequence[Probed]]) -> list[_LineChart]:
    steps = by_step(measured) + [panel for each in probes for panel in probe_by_step(each)]
    probed = [panel for each in probes for panel in probe_by_layer(each)]
    charts = [
        _LineChart("figure_by_layer", "Score by layer", "layers", "layer", by_layer(measured)),
        _LineChart("figure_probe_by_layer", "The probe's score by layer", "layers", "layer", probed),
        _LineChart("figure_layer_weights", "Learnt layer weights", "layers", "layer", _layer_weights(measured)),
        _LineChart(BY_STEP, "Score by training step", "overview", "training step", steps),
        *_curves(measured),
    ]
    return [chart for chart in charts if chart.panels]


def _estimate(figure: Figure, marks_apart: bool) -> Estimate:
    marks = "(published)" if figure.is_published else cell(figure, False, own_marks(figure, marks_apart)).marks
    is_best = bool(figure.standing and figure.standing.verdict == "best")
    return Estimate(f"{figure.front_end} {marks}".strip(), figure.value, figure.ci95, is_best, figure.is_published)


def _score_chart(measured: Sequence[Figure]) -> Chart:
    """A figure is seen without its table, so its title explains its marks."""
    figures = best_first(with_published(measured))
    marks_apart = needs_apart_mark(figures)
    estimates = [_estimate(figure, marks_apart) for figure in figures]
    marks = {mark for each in estimates for mark in each.label.rpartition(" ")[2]}
    keys = [f"{mark} {meaning}" for mark, meaning in _MARK_KEYS.items() if mark in marks]
    subject, metric = _title(measured[0]), measured[0].metric
    is_synthetic = measured[0].runs[0].result["corpus"].get("is_synthetic")
    title = f"{subject} (synthetic speech)" if is_synthetic else subject
    axis = f"{metric.axis_label}, with its 95% interval; {metric.direction}"
    plot = interval_plot(f"{title}\n{'; '.join(keys)}".strip(), axis, estimates)
    return Chart(f"figure_scores_{slug(subject)}", f"Scores: {subject}", "files", plot.svg(), plot.pdf())


def _score_charts(shown: Sequence[Figure]) -> list[Chart]:
    """One for each column that has several systems, but for dev."""
    columns = (figures for figures in by_column(shown).values() if figures[0].column.split != "dev")
    return [_score_chart(figures) for figures in columns if len(with_published(figures)) > 1]


def charts_of(shown: Sequence[Figure], probes: Sequence[Sequence[Probed]]) -> list[Chart]:
    line_charts = _line_charts(shown, probes)
    colours = colours_for(labels_of(chart.panels) for chart in line_charts) if line_charts else {}
    charts = _score_charts(shown)
    for chart in line_charts:
        plot = line_plots(chart.panels, chart.x_label, colours)
        charts.append(Chart(chart.name, chart.title, chart.section, plot.svg(), plot.pdf()))
    names = numbered_if_repeated(chart.name for chart in charts)
    return [chart._replace(name=name) for chart, name in zip(charts, names, strict=True)]
