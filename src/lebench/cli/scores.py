"""The commands that normalise, pronounce, score, compare and report."""

import argparse
import json
import sys
from pathlib import Path

from lebench.cli.parsing import AddCommand, Parser
from lebench.data.textfile import read_lines
from lebench.errors import UserError
from lebench.metrics.metric import Metric, Reference
from lebench.metrics.registry import METRICS_BY_COMMAND
from lebench.text.normalise import PROFILE_VERSIONS, Normaliser

REPORT_FOLDER = Path("lebench-report")


def _normalise(args: argparse.Namespace) -> None:
    normalise = Normaliser(args.profile, args.spelling, args.lang or "fr").reference
    sys.stdout.writelines(normalise(line) + "\n" for line in read_lines(Path("-")))


def _lexicon(args: argparse.Namespace) -> None:
    from lebench.text.lexicon import Pronouncer, read_lexicon

    normaliser = Normaliser(args.profile, args.spelling, args.lang)
    normalise = normaliser.training_text
    words = {word for line in read_lines(Path("-")) for word in normalise(line).split()}
    lexicon = Pronouncer(read_lexicon(args.lexicon, normalise) if args.lexicon else {}, normaliser.lang).lexicon(words)
    sys.stdout.writelines(f"{word} {' '.join(phones)}\n" for word in sorted(lexicon) for phones in lexicon[word])
    if silent := words - lexicon.keys():
        print(f"lebench: {len(silent)} words have no sound and are left out, such as {min(silent)}", file=sys.stderr)


def _reference(args: argparse.Namespace, metric: Metric, path: Path) -> Reference:
    given = {name: getattr(args, name, None) for name in ("lines", "ids", "dimension", "plot")}
    for name in (name for name, value in given.items() if value and name not in metric.file_options):
        takers = (each.command for each in METRICS_BY_COMMAND.values() if name in each.file_options)
        raise UserError(f"--{name} is for {', '.join(takers)}")
    if args.lines and args.ids:
        raise UserError("give either --lines or --ids")
    normaliser = Normaliser(args.normalise, args.spelling, args.lang or "fr")
    return Reference(path, normaliser, args.lines, args.ids, args.dimension, given["plot"])


def _score(args: argparse.Namespace) -> None:
    metric = METRICS_BY_COMMAND[args.metric]
    summary, lines = metric.score_file(_reference(args, metric, args.reference), args.hypothesis)
    print(json.dumps(summary, indent=2) if args.json else "\n".join(lines))


def _compare(args: argparse.Namespace) -> None:
    from lebench.commands.comparison import as_json, compare_experiments, compare_files, comparison_tables
    from lebench.results.formats import terminal

    if args.ref and not args.set:
        metric = METRICS_BY_COMMAND[args.metric or ("ccc" if args.ref.suffix.lower() == ".csv" else "wer")]
        comparisons = compare_files(metric, _reference(args, metric, args.ref), args.baseline, args.others)
    elif any((args.ref, args.normalise, args.lang, args.spelling, args.lines, args.ids, args.dimension)):
        raise UserError("experiments take only --set, --metric and --json; the other options are for files, with --ref")
    else:
        comparisons = compare_experiments(args.baseline, args.others, args.set, METRICS_BY_COMMAND.get(args.metric))
    if args.json:
        print(json.dumps(as_json(args.baseline, comparisons), indent=2))
    else:
        print(*map(terminal, comparison_tables(args.baseline, comparisons)), sep="\n\n")


def _report(args: argparse.Namespace) -> None:
    from lebench.commands.report import report
    from lebench.results.renaming import parse_renaming, read_renamings

    renamings = read_renamings(args.names) if args.names else []
    renamings += [parse_renaming(text, "--name") for text in args.name]
    report(args.folders, args.out, args.brief, renamings, args.all_scores)


def _text_options(added: Parser, name: str, default: str | None) -> None:
    added.option(
        name, choices=PROFILE_VERSIONS, default=default, help="text profile; default: ester in French, or basic"
    )
    added.option("lang", metavar="CODE", help="the text's language, such as de or pt-br; default: fr")
    added.option("spelling", type=Path, metavar="FILE", help="a spelling map or GLM, applied after the profile")


def _file_options(added: Parser) -> None:
    _text_options(added, "normalise", None)
    added.option("lines", action="store_true", help="the files have no ids, and go line by line")
    added.option("ids", action="store_true", help="each line's first word is its id, whatever it looks like")
    added.option("dimension", help="ccc: the column to score, in a file that has several")
    added.option("json", action="store_true", help="print JSON")


def add_commands(command: AddCommand) -> None:
    added = command("normalise", _normalise, "Normalise lines of text, from standard input to standard output")
    _text_options(added, "profile", None)

    added = command("lexicon", _lexicon, "Write a Kaldi lexicon for the words on standard input")
    added.option("profile", choices=PROFILE_VERSIONS, default="none", help="applied first; default: none")
    added.option("lang", default="fr", metavar="CODE", help="of the words, such as de or pt-br; default: fr")
    added.option("spelling", type=Path, metavar="FILE", help="a spelling map or GLM, applied after the profile")
    added.option("lexicon", type=Path, metavar="FILE", help="yours, which is completed in its own phones")

    added = command("score", _score, "Score hypotheses against references, joined on the id")
    added.add_argument("metric", choices=METRICS_BY_COMMAND, help="what to compute")
    added.add_argument(
        "reference",
        type=Path,
        help="a Kaldi text file, .trn, .stm or .ctm; ccc: a CSV of recording,time,value; "
        "accuracy, uar and f1: an id and a label on each line; eer: trials",
    )
    added.add_argument("hypothesis", type=Path, help="the same, or a .ctm for an .stm; eer: two ids and a score")
    _file_options(added)
    added.option("plot", type=Path, metavar="FILE.svg", help="plot the ratings, the confusion matrix or the DET curve")

    added = command("compare", _compare, "Test whether systems differ from a baseline, by paired resampling")
    added.add_argument("baseline", type=Path, metavar="A", help="an experiment; without its _seedN, all its seeds")
    added.add_argument("others", type=Path, nargs="+", metavar="B", help="several get Holm's correction")
    added.option("set", help="only this set or score")
    added.option("ref", type=Path, metavar="FILE", help="references: A and B are then files of hypotheses")
    added.option("metric", choices=METRICS_BY_COMMAND, help="default: an experiment's own, wer, or ccc for a .csv")
    _file_options(added)

    added = command("report", _report, "Write the scores of experiments as tables, figures and one HTML page")
    added.add_argument("folders", type=Path, nargs="*", default=[Path()], metavar="DIR", help="experiments or recipes")
    added.option("out", type=Path, default=REPORT_FOLDER, metavar="DIR", help=f"the report; default: {REPORT_FOLDER}")
    added.option("brief", action="store_true", help="print only the overview")
    added.option(
        "name", action="append", default=[], metavar="PATTERN=NAME", help="rename an encoder, a row or an experiment"
    )
    added.option("names", type=Path, metavar="FILE", help="the same, with one PATTERN=NAME a line")
    added.option("all-scores", action="store_true", help="also show the test scores of runs that dev did not choose")
