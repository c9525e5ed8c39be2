"""Measured and published scores in one shape, from which every table is made."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from statistics import fmean, stdev
from typing import Literal, NamedTuple

from lebench.data.delimited import read_rows
from lebench.metrics.metric import Metric
from lebench.metrics.registry import METRICS
from lebench.results.comparability import benchmark_corpus, published_lm, split_of, why_not_comparable
from lebench.results.differences import Differences, differences
from lebench.results.identity import chose_settings, identity_of
from lebench.results.inputs import describe_ambiguous_inputs, merge_corpus_names
from lebench.results.naming import in_natural_order, short_names
from lebench.results.record import Result, Scored, is_trained
from lebench.results.row_names import decoding_words, system_words
from lebench.tasks.registry import TASKS

SOURCE = "Le et al., JEP 2022 (hal-03767742)"
BASELINE = "baseline"
LEVEL = 0.05  # of significance
PAPER_TITLES = {
    1: "Hybrid recognition",
    2: "End-to-end recognition",
    3: "Understanding",
    4: "Translation",
    5: "Emotion",
}
_ENCODERS = {
    "LeBenchmark/wav2vec2-FR-3K-large": "Fr-3K-large",
    "LeBenchmark/wav2vec2-FR-7K-large": "Fr-7K-large",
    "facebook/wav2vec2-large-xlsr-53": "XLSR-53-large",
}
_REGIMES = {"ssl": "b", "asr": "c"}
_REGIME_NAMES = {"b": "adapted (b)", "c": "adapted (c)", "finetuned": "fine-tuned"}
_SPREADS = {
    "ci95": "a 95% interval",
    "bootstrap_sd": "a bootstrap deviation",
    "unstated": "a spread that the paper does not define",
}


class Column(NamedTuple):
    table: int  # the paper's, or 0 for a corpus or a task that the paper does not have
    title: str  # of its table
    corpus: str
    condition: str  # the hybrid system's language model, the language pair, or the dimension and head
    split: str
    metric: str

    @property
    def sub_task(self) -> "Column":
        return self._replace(split="")

    @property
    def heading(self) -> str:
        return " ".join(filter(None, (self.corpus, self.condition, self.split)))


class Standing(NamedTuple):
    """How a figure compares with the best of its column."""

    verdict: Literal["best", "not worse", "worse", "untested", "not chosen", "unranked"]
    difference: float | None = None  # its score minus the best
    ci95: tuple[float, float] | None = None
    p_value: float | None = None
    p_holm: float | None = None
    why_untested: str = ""


@dataclass(frozen=True)
class Figure:
    column: Column
    encoder: str  # or BASELINE, or a whole system that lebench did not train
    value: float
    paper_table: int = 0  # where the paper has this kind of system, whatever the corpus
    layer: str = "last"
    best_layer: str = ""  # what --layer best chose
    regime: str = ""
    system: str = ""  # what kind of system it is, where its table holds several
    variant: str = ""  # what tells it from another run that would have its place, besides what is tuned
    tag: str = ""  # where nothing else tells it from another run
    tuned: tuple[str, ...] = ()  # the settings of its config that other runs have otherwise
    encoder_alias: str = ""  # the user's name for the encoder
    alias: str = ""  # the user's name for the whole row
    is_local: bool = False  # whether the encoder is a file or a folder
    is_trained: bool = True
    ci95: tuple[float, float] | None = None
    resampled: str = ""
    chose_settings: bool = False
    seeds: tuple[float, ...] = ()  # none for a published figure
    spread: tuple[float, str] | None = None  # as published, and its kind
    reasons: tuple[str, ...] = ()  # why it cannot stand beside a published figure
    basis: str = ""  # scores on another basis have other references or another normaliser
    standing: Standing | None = None  # none if it is alone in its column
    runs: tuple[Scored, ...] = field(default=(), compare=False, repr=False)

    @property
    def is_published(self) -> bool:
        return not self.seeds

    @property
    def experiments(self) -> tuple[str, ...]:
        return tuple(run.result["name"] for run in self.runs)

    @property
    def layer_name(self) -> str:
        return f"layer {self.layer} ({self.best_layer})" if self.best_layer else f"layer {self.layer}"

    @property
    def front_end(self) -> str:
        """The name of its row."""
        layer = {"last": "", "weighted": "weighted"}.get(self.layer, self.layer_name)
        encoder = self.encoder_alias or self.encoder
        parts = encoder, layer, _REGIME_NAMES.get(self.regime), self.system, self.variant, self.tag, *self.tuned
        return self.alias or ", ".join(filter(None, parts))

    @property
    def contender(self) -> str:
        """The front end without what dev may choose: its layer and its tuned settings."""
        return replace(self, layer="last", tuned=(), alias="").front_end

    @property
    def family(self) -> str:
        """The contender without its tag."""
        return replace(self, tag="").contender

    @property
    def deviation(self) -> float | None:
        return stdev(self.seeds) if len(self.seeds) > 1 else None

    @property
    def metric(self) -> Metric:
        return METRICS[self.column.metric]

    @property
    def plus_or_minus(self) -> str:
        spread = self.spread[0] if self.spread else self.deviation
        return "" if spread is None else f"± {self.metric.number(spread)}"

    @property
    def text(self) -> str:
        return f"{self.metric.number(self.value)} {self.plus_or_minus}".rstrip()

    @property
    def interval(self) -> str:
        return "[{}, {}]".format(*map(self.metric.number, self.ci95)) if self.ci95 else ""


@cache
def published() -> list[Figure]:
    figures = []
    for _, row in read_rows(Path(__file__).with_name("published.tsv"), ("table", "value")):
        table = int(row["table"])
        condition = row["condition"].strip("-").replace("lm-", "LM ")
        condition += f" {row['system']}" if table == 5 else ""
        figure = Figure(
            Column(table, PAPER_TITLES[table], row["corpus"], condition, row["split"], row["metric"]),
            BASELINE if row["regime"] == "none" else row["frontend"],
            float(row["value"]),
            paper_table=table,
            regime=row["regime"] if row["regime"] in _REGIME_NAMES else "",
            spread=(float(row["spread"]), _SPREADS[row["spread_kind"]]) if row["spread"] != "-" else None,
        )
        figures.append(figure)
    return figures


def beside(figure: Figure) -> list[Figure]:
    """The published figures of its column, if it may stand beside them."""
    return [] if figure.reasons else [each for each in published() if each.column == figure.column]


def _paper_table(result: Result) -> int:
    if result["options"]["system"] == "hybrid":
        return 1
    return getattr(TASKS[result["task"]], "paper_table", None) or 0


def _column(run: Scored, corpus: str) -> Column:
    """On a corpus that is not the benchmark's, all the systems of a task share their columns."""
    result, score = run.result, run.score
    task = TASKS[result["task"]]
    table = _paper_table(result) if benchmark_corpus(result) else 0
    if table == 1:
        name = score["language_model"]["name"]
        condition = f"LM {name if why_not_comparable(result, score) else published_lm(name)}"
    else:
        condition = task.condition(result["options"], score)
    title = PAPER_TITLES.get(table) or task.title[:1].upper() + task.title[1:]
    return Column(table, title, corpus, condition, split_of(result, score["set"]), score["metric"])


def _columns(runs: Sequence[Scored]) -> list[Column]:
    """If one run of a recipe is comparable with the paper, all of them call their corpus as the paper does."""
    names = merge_corpus_names(runs)
    recipes = [(names[run.result["corpus"]["name"]], run.result["options"]["corpus_format"]) for run in runs]
    paper_names = {
        recipe: benchmark_corpus(run.result)
        for run, recipe in zip(runs, recipes, strict=True)
        if not why_not_comparable(run.result, run.score)
    }
    return [_column(run, paper_names.get(recipe) or recipe[0]) for run, recipe in zip(runs, recipes, strict=True)]


def _pair(interval: Sequence[float] | None) -> tuple[float, float] | None:
    return (interval[0], interval[1]) if interval else None


def _figure(run: Scored, column: Column, system: str, names: dict[str, str], differs: Differences) -> Figure:
    result, score = run.result, run.score
    options, encoder = result["options"], result["encoder"]
    adaptation = _REGIMES.get(options.get("adapt", "none"), "")
    # A fine-tuned encoder's regime is that, so its adaptation has to be said beside it.
    also_adapted = _REGIME_NAMES[adaptation] if adaptation and options["finetune"] else ""
    return Figure(
        column,
        _ENCODERS.get(encoder["name"], names[encoder["name"]]) if encoder else BASELINE,
        score["value"],
        paper_table=_paper_table(result),
        layer=options["layer"],
        best_layer=result.get("best_layer", ""),
        regime="finetuned" if options["finetune"] else adaptation,
        system=system,
        variant=", ".join(filter(None, (also_adapted, differs.study, decoding_words(run)))),
        tuned=differs.tuned,
        is_local=bool(encoder and encoder["name"].startswith("/")) and is_trained(result),
        is_trained=is_trained(result),
        ci95=_pair(score.get("ci95_of_set", score["ci95"])),
        resampled=score.get("resampled", "recordings" if "recordings" in score else "utterances"),
        chose_settings=chose_settings(result, score),
        seeds=tuple(score.get("seeds", [score["value"]])),
        reasons=tuple(why_not_comparable(result, score)),
        basis=" ".join(filter(None, (score.get("normaliser"), f"references {score['references'][:6]}"))),
        runs=(run,),
    )


def _of_each_run(runs: Sequence[Scored]) -> list[Figure]:
    names = short_names(run.result["encoder"]["name"] for run in runs if run.result["encoder"])
    columns = _columns(runs)
    systems = defaultdict(set)
    for run, column in zip(runs, columns, strict=True):
        systems[column.title, column.corpus].add(run.result["options"]["system"])
    figures = []
    settings = differences(runs, [column.corpus for column in columns])
    ambiguities = describe_ambiguous_inputs(runs, [column.sub_task for column in columns])
    for run, column, differs, phrases in zip(runs, columns, settings, ambiguities, strict=True):
        study = ", ".join(filter(None, (differs.study, *phrases)))
        system = system_words(run, systems[column.title, column.corpus], is_in_paper_table=column.table > 0)
        figures.append(_figure(run, column, system, names, differs._replace(study=study)))
    return figures


def _joined(figures: Sequence[Figure]) -> Figure:
    """The mean of the seeds. Its interval counts their spread, besides the choice of the evaluation set."""
    seeds = tuple(value for figure in figures for value in figure.seeds)
    if len(seeds) == 1:
        return figures[0]
    from lebench.scoring.intervals import over_seeds

    intervals = [figure.ci95 for figure in figures if figure.ci95]
    of_set = [fmean(ends) for ends in zip(*intervals, strict=True)] if len(intervals) == len(figures) else None
    interval = over_seeds(of_set, seeds, figures[0].metric.bounds)
    # One seed may have been decoded again since. Its label then says which search this is.
    named = max(figures, key=lambda figure: len(figure.variant))
    runs = tuple(run for figure in figures for run in figure.runs)
    return replace(named, value=fmean(seeds), ci95=_pair(interval), seeds=seeds, runs=runs)


def _is_one_system(row: Sequence[Figure]) -> bool:
    """Two figures never share a cell, and one experiment's dev never stands beside another's test."""
    places: dict[str, set[str]] = defaultdict(set)
    for figure in row:
        places[figure.column.split].update(run.place for run in figure.runs)
    cells = {(figure.column, figure.basis) for figure in row}
    return len(cells) == len(row) and bool(set.intersection(*places.values()))


def _told_apart(row: list[Figure]) -> list[Figure]:
    """Systems that would have one name take their tags, or else their recipes' names, or else numbers."""
    if _is_one_system(row):
        return row
    repeats: Counter[tuple] = Counter()
    keys = []
    results = {}
    for figure in row:
        first = figure.runs[0]
        repeats[first.place, figure.column] += 1
        keys.append((first.place, repeats[first.place, figure.column]))
        results[keys[-1]] = first.result
    namings = (
        {key: result["options"].get("tag", "") for key, result in results.items()},
        {key: result["corpus"]["name"] for key, result in results.items()},
        {key: f"run {number}" for number, key in enumerate(results, 1)},
    )
    tags = next(naming for naming in namings if len(set(naming.values())) == len(naming))
    return [replace(figure, tag=tags[key]) for figure, key in zip(row, keys, strict=True)]


def measured(results: Iterable[Result]) -> list[Figure]:
    """Runs that differ only in their seed make one figure."""
    by_seed: dict[tuple, dict[int, Figure]] = defaultdict(dict)
    # Of two runs with one seed, the same one must be the repeat on all its sets, in whatever order they are given.
    results = sorted(
        results, key=lambda result: (-len(result["scores"]), in_natural_order(str(result.get("folder", ""))))
    )
    for figure in _of_each_run([Scored(result, label) for result in results for label in result["scores"]]):
        (run,) = figure.runs
        key: tuple = figure.column, figure.basis, figure.reasons, figure.system, identity_of(run.result, run.score)
        while run.result["seed"] in by_seed[key]:  # a repeat is not another seed
            key += ("again",)
        by_seed[key][run.result["seed"]] = figure
    rows = defaultdict(list)
    for figure in (_joined(list(seeds.values())) for seeds in by_seed.values()):
        rows[figure.column.sub_task, figure.front_end].append(figure)
    return [figure for row in rows.values() for figure in _told_apart(row)]
