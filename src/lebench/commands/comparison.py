"""`lebench compare`: a baseline against other experiments or files of hypotheses, by paired resampling."""

import glob
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from lebench.errors import UserError
from lebench.experiments.decodings import PREFIX
from lebench.metrics.metric import Metric, Reference, Statistics
from lebench.metrics.registry import METRICS
from lebench.results.figures import LEVEL
from lebench.results.formats import Table
from lebench.results.identity import chose_settings, identity_of
from lebench.results.notes import TUNED_MARK, TUNED_NOTE
from lebench.results.record import RESULT_FILE, Result, Scored, read_results
from lebench.results.significance import difference, p_in_words, read_statistics, refuse_unlike
from lebench.scoring.paired import holm

type Comparison = dict[str, Any]  # one test, as --json prints it
type Side = dict[str, list[Scored]]  # a system's seeds, by the label under which they are compared


def _runs(name: Path) -> list[Result]:
    """An experiment; or, named without its `_seedN`, all its seeds."""
    folders = [name] if name.exists() else sorted(name.parent.glob(glob.escape(name.name) + "_seed*"))
    for folder in folders or [name]:
        if not (folder / RESULT_FILE).is_file():
            raise UserError(f"{folder} is not a scored experiment: it has no {RESULT_FILE}. For files, pass --ref")
    runs = read_results(folders)
    if len({run["seed"] for run in runs}) < len(runs):
        raise UserError(f"the runs {name}_seed* differ in more than their seed")
    return runs


def _side(name: Path) -> Side:
    """A decoding's folder, such as that of a language model, stands for the system's score on its set."""
    if name.name.startswith(PREFIX) and name.is_dir() and (name.parent / RESULT_FILE).is_file():
        (run,) = _runs(name.parent)
        if (label := name.name.removeprefix(PREFIX)) not in run["scores"]:
            raise UserError(f"{name} has no score: its experiment has {', '.join(run['scores'])}")
        return {run["scores"][label]["set"]: [Scored(run, label)]}
    runs = _runs(name.parent if name.name == RESULT_FILE else name)
    labels = (label for label in runs[0]["scores"] if all(label in run["scores"] for run in runs))
    return {label: [Scored(run, label) for run in runs] for label in labels}


def _judged_by(metric: Metric, run: Scored) -> Scored:
    """A classifier's score holds its UAR and its macro F1 beside its accuracy, and any of them may be tested."""
    score: dict[str, Any] = dict(run.score)
    if score["metric"] == metric.name:
        return run
    if metric.name not in score:
        raise UserError(f"{run.place} is scored by {METRICS[score['metric']].title}, and has no {metric.title}")
    score |= {"metric": metric.name, "value": score[metric.name]["value"]}
    return Scored(cast(Result, {**run.result, "scores": {**run.result["scores"], run.label: score}}), run.label)


def _refuse_other_systems(seeds: Sequence[Scored]) -> None:
    first = seeds[0]
    for run in seeds:
        if identity_of(run.result, run.score) != identity_of(first.result, first.score):
            names = f"{first.place} and {run.place}"
            raise UserError(f"{names} differ in more than their seed on {run.label}: in their data or their settings")


def _without_repeats(baseline: Path, others: Sequence[Path]) -> list[Path]:
    """A pattern such as exp/* names the baseline again, and a repeat would make the correction too strict."""
    distinct = {path.resolve(): path for path in others if path.resolve() != baseline.resolve()}
    return list(distinct.values()) or [baseline]


def _shared_labels(names: Sequence[Path], sides: Sequence[Side], only_set: str | None) -> list[str]:
    """Test's plain score comes last, since it is the headline."""
    scores = {label: seeds[0].score for label, seeds in sides[0].items()}
    labels = [label for label in scores if all(label in side for side in sides)]
    labels = [label for label in labels if only_set in (None, label, scores[label]["set"])]
    if not labels:
        where = f" on {only_set}" if only_set else ""
        found = " and ".join(", ".join(side) for side in sides)
        raise UserError(f"{' and '.join(map(str, names))} share no score{where}: they have {found}")
    return sorted(labels, key=lambda label: (scores[label]["set"].startswith("test"), label == scores[label]["set"]))


def _corrected(comparisons: list[Comparison]) -> list[Comparison]:
    """The tests of one score are a family."""
    return [
        each | {"p_holm": p} for each, p in zip(comparisons, holm([c["p_value"] for c in comparisons]), strict=True)
    ]


def compare_experiments(
    baseline: Path, others: Sequence[Path], only_set: str | None, by: Metric | None = None
) -> list[Comparison]:
    """Each score that all have. An emotion row also gets the mean of its cells, which comes last."""
    names = [baseline, *_without_repeats(baseline, others)]
    sides = [_side(name) for name in names]
    labels = _shared_labels(names, sides, only_set)
    for label in labels:
        refuse_unlike([run for side in sides for run in side[label]])
        for side in sides:
            _refuse_other_systems(side[label])
    if by:
        sides = [{label: [_judged_by(by, run) for run in side[label]] for label in labels} for side in sides]
    read = [{label: read_statistics(side[label]) for label in labels} for side in sides]

    scores = {label: seeds[0].score for label, seeds in sides[0].items()}
    headline = scores[labels[-1]]
    metric = METRICS[headline["metric"]]
    cells_by_title = {label: [label] for label in labels}
    if metric.comes_in_rows and len(labels) > 1:
        row = [label for label in labels if scores[label]["set"] == headline["set"]]
        cells_by_title[f"{headline['set']}, mean of the row"] = row

    comparisons = []
    for title, cells in cells_by_title.items():
        family = []
        for name, side, statistics in zip(names[1:], sides[1:], read[1:], strict=True):
            test = difference(metric, [read[0][cell] for cell in cells], [statistics[cell] for cell in cells])
            is_tuned = any(chose_settings(run.result, run.score) for run in (*sides[0][cells[0]], *side[cells[0]]))
            family.append(
                {"metric": metric.name, "set": title, "system": str(name), **test, "chose_settings": is_tuned}
            )
        comparisons += _corrected(family)
    return comparisons


def compare_files(metric: Metric, reference: Reference, baseline: Path, others: Sequence[Path]) -> list[Comparison]:
    others = _without_repeats(baseline, others)
    tables, units = metric.file_statistics(reference, [baseline, *others])
    family = []
    for name, table in zip(others, tables[1:], strict=True):
        test = difference(metric, [Statistics(tables[:1], units)], [Statistics([table], units)])
        family.append({"metric": metric.name, "set": reference.path.name, "system": str(name), **test})
    return _corrected(family)


def _is_one_pair(comparisons: Sequence[Comparison]) -> bool:
    return len({each["system"] for each in comparisons}) == 1


def as_json(baseline: Path, comparisons: Sequence[Comparison]) -> dict[str, Any]:
    """Only two systems have one headline."""
    headline = comparisons[-1] if _is_one_pair(comparisons) else {}
    return headline | {"baseline": str(baseline), "comparisons": comparisons}


def _figures(metric: Metric, test: Comparison) -> list[str]:
    interval = " to ".join(map(metric.number, test["ci95"] or ())) or "none"
    return [metric.number(test["b"]), metric.number(test["difference"]), interval, p_in_words(test["p_value"])]


def _set_name(test: Comparison) -> str:
    return f"{test['set']} {TUNED_MARK}" if test.get("chose_settings") else test["set"]


def _resampled(test: Comparison) -> str:
    return f"{test['resampled_count']} {test['resampled']}"


def _on_seeds(comparisons: Sequence[Comparison]) -> str:
    if all(min(each["seeds"]) > 1 for each in comparisons):
        return "The test covers the seed too."
    return "The test does not cover what another seed would change."


def _table_of_pair(metric: Metric, comparisons: Sequence[Comparison]) -> Table:
    rows = [["Set", "A", "B", "A - B", "95% interval", "p", "Resampled"]]
    rows += [
        [_set_name(test), metric.number(test["a"]), *_figures(metric, test), _resampled(test)] for test in comparisons
    ]
    of_a, of_b = comparisons[0]["seeds"]
    notes = [f"A has {of_a} seed{'s' * (of_a > 1)} and B {of_b}. {_on_seeds(comparisons)}"]
    if any(test.get("chose_settings") for test in comparisons):
        notes.append(TUNED_NOTE)
    return Table(f"{metric.title}: {metric.direction}", rows, notes)


def _verdict(metric: Metric, test: Comparison) -> str:
    if test["p_holm"] >= LEVEL:
        return "not significant"
    return "better" if (test["b"] > test["a"]) == metric.higher_is_better else "worse"


def _table_of_family(metric: Metric, baseline: Path, family: Sequence[Comparison]) -> Table:
    first = family[0]
    rows = [["B", "Seeds", metric.title, "A - B", "95% interval", "p", "Holm's p", "B is"]]
    for test in family:
        adjusted = p_in_words(test["p_holm"])
        rows.append([test["system"], str(test["seeds"][1]), *_figures(metric, test), adjusted, _verdict(metric, test)])
    resampled = " or ".join(dict.fromkeys(map(_resampled, family)))
    notes = [
        f"A is {baseline}, whose {metric.title} is {metric.number(first['a'])}. Resampled: {resampled}.",
        f"Holm's p is corrected for these {len(family)} tests, and judged at {LEVEL}. The intervals are not corrected.",
        _on_seeds(family),
    ]
    if any(test.get("chose_settings") for test in family):
        notes.append(TUNED_NOTE)
    name = max(map(_set_name, family), key=len)
    return Table(f"{metric.title} on {name}: {metric.direction}", rows, notes)


def comparison_tables(baseline: Path, comparisons: Sequence[Comparison]) -> list[Table]:
    """Two systems have a row for each score. More have a table for each score."""
    metric = METRICS[comparisons[0]["metric"]]
    if _is_one_pair(comparisons):
        return [_table_of_pair(metric, comparisons)]
    families = defaultdict(list)
    for test in comparisons:
        families[test["set"]].append(test)
    return [_table_of_family(metric, baseline, family) for family in families.values()]
