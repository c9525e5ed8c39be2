"""The commands that run the whole benchmark, check the site and make recipes."""

import argparse
import re
import sys
from pathlib import Path

from lebench.cli.parsing import AddCommand, count, positive
from lebench.cli.scores import REPORT_FOLDER
from lebench.data.overrides import key_and_value, swept_values
from lebench.errors import UserError
from lebench.jobs.hardware import PRECISIONS


def _recipe_options(words: list[str]) -> dict[str, str]:
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if len(words) % 2 or not all(name.startswith("--") for name in words[::2]):
        found = f"and found {' '.join(words)}. Commas separate the values of --set"
        raise UserError(f"expected the recipes' options as --name value, {found}")
    return {name[2:].replace("-", "_"): value for name, value in zip(words[::2], words[1::2], strict=True)}


def _names_in(word: str) -> list[str]:
    return [word] if Path(word).is_dir() else word.replace(",", " ").split()


def _sweep_of(word: str) -> tuple[str, list[str]]:
    key, value = key_and_value(word)
    if not all(values := swept_values(value)):
        raise UserError(f"--set {word}: one of the values is empty")
    if any(re.fullmatch(r"0\d+", each) for each in values):
        raise UserError(f"--set {word}: commas separate the values, so write decimals with a point")
    return key, list(dict.fromkeys(values))


def _run(args: argparse.Namespace) -> int:
    from lebench.commands.benchmark import dry_run, run_benchmark
    from lebench.commands.runs import Benchmark

    if not all("=" in word for word in args.corpus):
        raise UserError("--corpus takes RECIPE=DIR, as in commonvoice=/data/cv")
    corpora = {name: str(Path(place).expanduser()) for name, place in (word.split("=", 1) for word in args.corpus)}
    benchmark = Benchmark(
        encoders=list(dict.fromkeys(args.ssl)),
        layers=list(dict.fromkeys(layer for word in args.layer for layer in word.split(","))),
        seeds=range(args.seed, args.seed + args.seeds),
        names=[name for word in args.recipes for name in _names_in(word)],
        corpora=corpora,
        options=_recipe_options(args.passed_on),
        sweep=dict(map(_sweep_of, args.set)),
    )
    if args.dry_run:
        return dry_run(benchmark)
    if args.submit:
        from lebench.commands.submission import submit_benchmark

        submit_benchmark(benchmark, [word for word in sys.argv[1:] if word != "--submit"])
        return 0
    return run_benchmark(benchmark, args.at_once, args.out, args.free_features)


def _clean(args: argparse.Namespace) -> None:
    from lebench.commands.cleaning import clean

    clean(args.folders, args.all, args.dry_run)


def _doctor(args: argparse.Namespace) -> int:
    from lebench.commands.doctor import doctor

    return doctor(args.ssl, args.ngpu)


def _selftest(args: argparse.Namespace) -> int:
    from lebench.commands.selftest import selftest

    return selftest(args.cmd, args.ngpu, args.precision, args.json)


def _new(args: argparse.Namespace) -> None:
    from lebench.commands.scaffold import new_recipe

    new_recipe(args.folder, getattr(args, "from"))
    next_step = "Put train.tsv, dev.tsv and test.tsv there, then run" if getattr(args, "from") == "template" else "See"
    option = "--preset small" if getattr(args, "from") == "template" else "--help"
    print(f"Made {args.folder}. {next_step} {args.folder / 'run.sh'} {option}")


def _synthesise(args: argparse.Namespace) -> None:
    from lebench.commands.synthesising import synthesise

    synthesise(args.layout, args.folder)


def add_commands(command: AddCommand) -> None:
    added = command("run", _run, "Run each sub-task whose corpus is set; other options go to the recipes")
    added.set_defaults(passed_on=[])
    added.option("ssl", nargs="+", required=True, metavar="NAME", help="encoders; none is the baseline")
    recipes = "such as media, mtedx-es or a recipe's folder; free is all that need no licence, and downloads them"
    added.option("recipes", nargs="+", default=[], metavar="NAME", help=recipes)
    added.option("layer", nargs="+", default=["last"], help="last (default), numbers, best or weighted")
    added.option(
        "set", action="append", default=[], metavar="KEY=A,B", help="a key of the config; a run for each value"
    )
    added.option("seeds", type=positive, default=1, metavar="N", help="how many seeds to train with; default: 1")
    added.option("seed", type=count, default=0, metavar="N", help="the first seed; default: 0")
    added.option(
        "corpus",
        nargs="+",
        action="extend",
        default=[],
        metavar="RECIPE=DIR",
        help="where a recipe's corpus is; overrides site.sh",
    )
    added.option("at-once", type=positive, default=1, metavar="N", help="runs side by side, as on a cluster")
    added.option("out", type=Path, default=REPORT_FOLDER, metavar="DIR", help=f"the report; default: {REPORT_FOLDER}")
    added.option("dry-run", action="store_true", help="list what would run and why, with the disk it needs")
    added.option("submit", action="store_true", help="run this command itself as a Slurm job, and return at once")
    added.option("free-features", action="store_true", help="delete each encoder's features once its runs are scored")

    added = command("clean", _clean, "Free the encoders' features that no run still needs")
    added.add_argument(
        "folders",
        type=Path,
        nargs="*",
        default=[Path()],
        metavar="DIR",
        help="recipes or their dump folders; default: the current folder",
    )
    added.option("all", action="store_true", help="also those of runs that are not finished; none may be running")
    added.option("dry-run", action="store_true", help="list them, and delete nothing")

    added = command("doctor", _doctor, "Check the tools, GPU, launcher, corpora and disk before a long run")
    added.option("ssl", nargs="+", default=[], metavar="NAME", help="encoders that must be here already")
    added.option("ngpu", type=count, metavar="N", help="0 if jobs will run without GPUs")

    added = command("selftest", _selftest, "Where jobs run, check each computation against the CPU, and time it")
    added.option("ngpu", type=count, metavar="N", help="GPUs; default: 1 if there is one, or under Slurm")
    added.option("precision", choices=PRECISIONS, default="auto", help="the type to train in; default: auto")
    added.option("cmd", help="a launcher with its options; default: that of cmd.sh")
    added.option("json", action="store_true", help="print JSON instead of a table")

    added = command("new", _new, "Make a recipe of your own")
    added.add_argument("folder", type=Path, metavar="DIR", help="the recipe's folder, which may hold the corpus")
    added.option(
        "from", default="template", metavar="RECIPE", help="the recipe to copy, such as etape; default: template"
    )

    added = command("synthesise", _synthesise, "Make a small corpus of synthetic French speech, to try the recipes on")
    layouts = ("commonvoice", "etape", "media", "mtedx", "recola")
    added.add_argument("layout", choices=layouts, help="the real corpus whose files it imitates")
    added.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
