"""Reports that hold several kinds of system: their names, their ranks, and the files for a paper."""

import base64
import csv
import gzip
import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from made_up_runs import (
    AS_PUBLISHED,
    FROZEN,
    HYBRID,
    OWN_CORPUS,
    add_score,
    garbled,
    made_up_run,
    sentences,
    untrained_run,
)
from support import run

from lebench.commands.comparison import compare_experiments
from lebench.commands.report import report
from lebench.errors import UserError
from lebench.metrics.details import Details
from lebench.metrics.error_rates import WordErrorRate
from lebench.metrics.registry import METRICS
from lebench.results import formats
from lebench.results.card import model_card
from lebench.results.figures import measured
from lebench.results.layouts import task_tables
from lebench.results.page.experiments import Experiments
from lebench.results.ranking import ranked
from lebench.results.record import read_results
from lebench.results.renaming import parse_renaming, renamed
from lebench.results.storing import standing_alone
from lebench.results.sweeps import overviews
from lebench.results.tables import caveats, results_page
from lebench.scoring.plots import colours_for
from lebench.tasks.registry import TASKS
from lebench.tasks.task import Task

TEST = sentences(120)
DEV = sentences(100)
WHISPER = "openai/whisper-small"
SEEN = "The corpus is in the encoder's pre-training data."
ODD_NAME = r"α_1 & 5% \input{x} <é>"
FROZEN_ROW = f"{WHISPER}, layer 6, frozen encoder, end-to-end"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Every kind of recogniser on a user's corpus. Dev prefers layer 6, though test would prefer layer 3."""
    home = tmp_path_factory.mktemp("study")
    corpus = OWN_CORPUS, {"corpus": {"is_synthetic": True}}
    curves = {"curves": {"loss": {"training": [3, 2, 1], "dev": [3, 2.5, 2]}}, "notes": [SEEN]}
    for layer, on_dev, on_test in (("3", 0.4, 0.01), ("6", 0.3, 0.3)):
        changes = *corpus, FROZEN, curves
        folder = made_up_run(home / layer, TEST, garbled(TEST, on_test, 1), *changes, encoder=WHISPER, layer=layer)
        add_score(folder, "dev", DEV, garbled(DEV, on_dev, 1))
    add_score(home / "6", "dev_big", DEV, garbled(DEV, 0.1, 2), lm="big")
    add_score(home / "6", "test_big", TEST, garbled(TEST, 0.11, 2), lm="big")
    made_up_run(home / "hybrid", TEST, {}, *corpus, HYBRID)
    add_score(home / "hybrid", "test", TEST, garbled(TEST, 0.2, 3), lm="train")
    untrained_run(home / "whisper", "pretrained", WHISPER, TEST, garbled(TEST, 0.09, 4), *corpus)
    add_score(home / "whisper", "dev", DEV, garbled(DEV, 0.09, 4))
    untrained_run(home / "vendor", "external", "vendor", TEST, garbled(TEST, 0.5, 5), *corpus)
    shutil.rmtree(home / "vendor/decode_test")
    return home


@pytest.fixture(scope="module")
def written(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("paper")
    (names := out / "names.txt").write_text(f"# for the paper\nvendor={ODD_NAME}\n", encoding="utf-8")
    (out / "figure_by_layer.pdf").write_text("mine")
    printed = run("lebench", "report", study, "--out", out, "--names", names, "--name", "*hybrid, LM*=TDNN-F")
    return out, printed


def score_of(folder, label="test"):
    return f"{json.loads((folder / 'result.json').read_text())['scores'][label]['value']:.2f}"


def test_all_the_systems_of_a_users_corpus_are_ranked_in_one_table(study):
    figures = ranked(measured(read_results([study])))
    (table,) = task_tables(figures)
    assert table.title == "Recognition on mine (WER, lower is better)"
    on_test = {figure.front_end: figure.standing for figure in figures if figure.column.split == "test"}
    assert {name: standing.verdict for name, standing in on_test.items()} == {
        f"{WHISPER}, layer 3, frozen encoder, end-to-end": "not chosen",
        FROZEN_ROW: "worse",
        f"{FROZEN_ROW}, LM big": "not worse",
        "baseline, hybrid, LM train": "worse",
        f"{WHISPER}, off the shelf": "best",
        "vendor, external output": "untested",
    }
    (pair,) = compare_experiments(study / "hybrid", [study / "whisper"], "test")
    hybrid = on_test["baseline, hybrid, LM train"]
    assert (hybrid.difference, hybrid.p_value) == (pair["difference"], pair["p_value"])
    assert hybrid.p_holm == 2 * hybrid.p_value  # the second smallest of three


def test_the_tables_mark_ranks_and_hide_what_dev_did_not_choose(study, written):
    out, printed = written
    markdown, tex = ((out / name).read_text() for name in ("tables.md", "tables.tex"))
    best, close, hidden = score_of(study / "whisper"), score_of(study / "6", "test_big"), score_of(study / "3")
    assert re.search(rf"{best} \[.*\] best", printed)
    assert f"**{best}**" in markdown
    assert rf"\textbf{{{best}}}" in tex
    assert re.search(rf"{close} \[.*\] ≈", printed)
    assert re.search(rf"{score_of(study / 'vendor')} \[.*\] \?", printed)
    for text in (printed, markdown, tex, (out / "index.html").read_text()):
        assert not re.search(rf"(?<![\d.:]){hidden}(?!\d)", text)
        assert all(words in " ".join(text.split()) for words in ("is synthetic", "pre-training data", "TDNN-F"))
        assert "Table 2" not in text
    assert "†" not in markdown
    with (out / "scores.tsv").open() as stream:
        (row,) = (row for row in csv.DictReader(stream, delimiter="\t") if row["standing"] == "not chosen")
    assert f"{float(row['value']):.2f}" == hidden
    assert hidden in (out / "table2.tsv").read_text()


def test_a_sweep_marks_no_rank_across_different_references(study, tmp_path):
    made_up_run(tmp_path / "other", DEV, DEV, OWN_CORPUS, encoder="lab/other")
    (overview,) = overviews(ranked(measured(read_results([study, tmp_path]))))
    assert "not all have the same references" in overview.notes[-1]
    assert not re.search(r"\] (best|≈)", formats.terminal(overview))


def test_each_figure_is_a_pdf_and_an_svg_that_the_page_links(written):
    out, _ = written
    axes = {
        "figure_by_layer": {"layer", "WER (%)"},
        "figure_curves_recognition_mine": {"epoch", "loss"},
        "figure_scores_recognition_mine_test": {"system", "WER (%), with its 95% interval; lower is better"},
    }
    assert {path.stem for path in out.glob("*.svg")} == axes.keys()
    for name, labels in axes.items():
        assert labels <= set(ElementTree.parse(out / f"{name}.svg").getroot().itertext())
    assert (out / "figure_by_layer.pdf").read_text() == "mine"
    links = set(re.findall(r'href="([^#"]+)"', (out / "index.html").read_text()))
    assert links == {path.name for path in out.glob("[!.]*")} - {"index.html", "names.txt", "figure_by_layer.pdf"}
    assert all((out / name).read_bytes().startswith(b"%PDF") for name in links if name.endswith(".pdf"))


def test_the_latex_compiles(written, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on PATH")
    out, _ = written
    body = rf"\input{{{out}/tables.tex}} \ref{{tab:recognition-mine}} \includegraphics{{{out}/figure_by_layer.new.pdf}}"
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex", cwd=tmp_path)
    labels = re.findall(r"\\newlabel\{(.*?)\}", (tmp_path / "paper.aux").read_text())
    assert labels == ["tab:overview-recognition-mine", "tab:recognition-mine"]


def test_a_label_keeps_its_colour_and_no_other_takes_it():
    colours = colours_for([["a", "b"], ["gold", "b", "c"], ["training", "dev"]])
    assert len(set(colours.values())) == len(colours) == 6
    assert colours["gold"] == colours_for([["linth", "gold"]])["gold"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vendor", "expected PATTERN=NAME"),
        ("nobody=X", "matches no encoder, row or experiment"),
        ("*, layer *=Ours", "would both be called 'Ours'"),
    ],
)
def test_a_bad_name_is_one_line(study, text, message):
    with pytest.raises(UserError, match=message):
        renamed(measured(read_results([study])), [parse_renaming(text, "--name")])


@pytest.mark.parametrize("pattern", ["*/whisper-small", "whisper-small"])
def test_an_encoder_is_renamed_in_all_its_rows(study, pattern):
    figures = renamed(measured(read_results([study])), [parse_renaming(f"{pattern}=Whisper", "--name")])
    assert {"Whisper, off the shelf", FROZEN_ROW.replace(WHISPER, "Whisper")} <= {each.front_end for each in figures}


@pytest.mark.parametrize(("hours", "words"), [(0.0123456, "0.0123"), (99.96, "100"), (1050.2, "1,050")])
def test_a_model_card_gives_hours_in_plain_figures(tmp_path, hours, words):
    folder = made_up_run(tmp_path, DEV, DEV, {"corpus": {"sets": {"train": {"hours": hours}}}})
    assert f" on {words} hours of " in model_card(read_results([folder])[0], None, [])


def test_a_system_that_was_not_trained_has_no_preset_and_no_rival(study):
    for name in ("whisper", "vendor"):
        (result,) = map(standing_alone, read_results([study / name]))
        assert not re.search("preset|layer|epoch|seed|‡", results_page(result))
        assert caveats(result)[0].endswith("the system was not trained by the benchmark's recipe.")
    assert SEEN in caveats(*read_results([study / "6"]))
    (overview,) = overviews(measured(read_results([study])))
    (row,) = (row for row in overview.rows if row[0] == f"{WHISPER}, off the shelf")
    assert (row[-2], row[-1].number) == (score_of(study / "whisper", "dev"), score_of(study / "whisper"))


def test_on_the_benchmark_only_the_papers_own_kind_of_run_is_comparable(tmp_path):
    renamed_recipe = AS_PUBLISHED, {"corpus": {"name": "my-cv"}}
    ours = made_up_run(tmp_path / "a", DEV, garbled(DEV, 0.2, 0), *renamed_recipe, encoder="mine/new")
    add_score(ours, "test_big", DEV, garbled(DEV, 0.1, 0), lm="big")
    untrained_run(tmp_path / "b", "pretrained", WHISPER, DEV, DEV, *renamed_recipe)
    (table,) = task_tables(measured(read_results([tmp_path])))
    assert table.title.startswith("Table 2.")
    assert table.rows[0] == ["Front end", "commonvoice test"]
    names = ["mine/new, fine-tuned", "mine/new, fine-tuned, LM big †", f"{WHISPER}, off the shelf †"]
    assert [row[0] for row in table.rows[1:4]] == names
    assert formats.terminal(table).count("†") == 3  # two rows and their note


def test_a_task_without_a_table_in_the_paper_brings_its_own_title_and_plots(tmp_path, monkeypatch, capsys):
    class Verification(Task):
        title = "speaker verification"
        metric = "eer"

    class EqualErrorRate(WordErrorRate):
        name = "eer"
        title = "EER"

        def page_details(self, experiment, labels):
            return {"test": Details(plots=[{"title": "DET curve", "svg": "<svg/>"}])}

    monkeypatch.setitem(TASKS, "asv", Verification)
    monkeypatch.setitem(METRICS, "eer", EqualErrorRate())
    made_up_run(tmp_path / "a", DEV, DEV, {"task": "asv", "scores": {"test": {"metric": "eer"}}})
    report([tmp_path], tmp_path / "out", brief=False)
    assert "Speaker verification on commonvoice (EER, lower is better)" in capsys.readouterr().out
    assert "Speaker verification: commonvoice test" in (tmp_path / "out/index.html").read_text()
    results = read_results([tmp_path])
    (pack,) = Experiments(results, results, measured(results)).packs()
    assert json.loads(gzip.decompress(base64.b64decode(pack)))["plots"][0]["title"] == "DET curve"
