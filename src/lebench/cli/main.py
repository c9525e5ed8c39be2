"""The `lebench` command. Each handler imports what it needs, so that the others start quickly."""

import argparse
import sys
from pathlib import Path

from lebench.cli import benchmark, examples, scores
from lebench.cli.parsing import Handler, Parser, boolean, count, positive
from lebench.errors import UserError, run_program
from lebench.jobs.hardware import has_gpu, let_idle_threads_sleep
from lebench.probing import PROBE_FOLDER, PROBE_MINUTES
from lebench.release import VERSION


def _uses_gpu(args: argparse.Namespace) -> bool:
    return has_gpu() if args.ngpu is None else args.ngpu > 0


def _import(args: argparse.Namespace) -> None:
    from lebench.cli.importing import run_import

    run_import(args)


def _extract(args: argparse.Namespace) -> None:
    from lebench.experiments.features import extract
    from lebench.frontend.spec import Frontend
    from lebench.jobs.launch import Launcher, default_gpus, default_jobs

    if args.ssl != "none" and not args.features:
        frontends = Frontend.ssl(args.ssl, "last", args.trust_remote_code).at_layers(args.layer.split(","))
    elif args.ssl != "none" or args.layer != "last":
        raise UserError("--layer goes with --ssl NAME, and --features with --ssl none")
    else:
        kind = args.features or "fbank"
        frontends = [Frontend(kind, {"num_mel_bins": 80} if kind == "fbank" else {})]
    gpus = (default_gpus(args.cmd) if args.ngpu is None else args.ngpu) if frontends[0].kind == "ssl" else 0
    launcher = Launcher(args.cmd, gpus or args.nj or default_jobs(), gpus=min(gpus, 1))
    extract(frontends, args.data_dir, args.out_dir, launcher, args.compress)


def _probe(args: argparse.Namespace) -> None:
    from lebench.commands.probing import probe, prober_for
    from lebench.jobs.launch import default_gpus, default_jobs

    gpus = default_gpus(args.cmd) if args.ngpu is None else args.ngpu
    prober = prober_for(args.data, args.minutes, args.out, args.cmd, args.nj or default_jobs(), gpus, args.lang)
    probe(prober, args.ssl, args.trust_remote_code, args.json)


def _predict(args: argparse.Namespace) -> None:
    from lebench.commands.prediction import Prediction, predict

    asked = Prediction(
        format=args.format,
        out=args.out,
        gpu=_uses_gpu(args),
        ssl=args.ssl,
        trust_remote_code=args.trust_remote_code,
        uses_lm=args.lm,
        task=args.task,
        lang=args.lang,
    )
    predict(args.model, args.audio, asked)


def _export(args: argparse.Namespace) -> None:
    from lebench.commands.export import export_experiment

    export_experiment(args.experiment, args.folder, args.with_lm, args.ssl)


def _fetch(args: argparse.Namespace) -> None:
    from lebench.commands.fetch import fetch_model

    for name in args.name:
        print(fetch_model(name, args.revision, args.adapt, args.trust_remote_code))


def build_parser(words: list[str]) -> Parser:
    """For a command line with these words after `lebench`."""
    parser = Parser(prog="lebench", description="Measure self-supervised speech encoders on French.")
    parser.examples = [*examples.COMMANDS["probe"], examples.COMMANDS["run"][0], "lebench run --help"]
    parser.option("version", action="version", version=f"lebench {VERSION}", help="print the release")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", help="each has its own --help")

    def command(name: str, handler: Handler, summary: str) -> Parser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(handler=handler)
        added.examples = examples.COMMANDS[name]
        return added

    def model_options(added: Parser) -> None:
        added.option("ngpu", type=count, metavar="N", help="GPUs to use; default: 1 if there is one")
        add_trust_option(added)

    def add_trust_option(added: Parser) -> None:
        added.option(
            "trust-remote-code",
            type=boolean,
            default=False,
            metavar="true|false",
            help="run the encoder's own code",
        )

    benchmark.add_commands(command)
    added = command("import", _import, "Turn a corpus, or one of its splits, into Kaldi data directories")
    if words[:1] == ["import"]:  # the readers would slow the start of every other command
        from lebench.cli.importing import add_arguments

        add_arguments(added)

    added = command("extract", _extract, "Write OUT_DIR/feats.scp and its archives for a data directory")
    added.option("ssl", default="none", metavar="NAME", help="the encoder: a short name, hub id, folder, .pt or .py")
    added.option("layer", default="last", help="last (default), a number, or several with commas: 6,12,last")
    added.option("features", choices=("fbank", "mfcc", "spectrogram"), help="without an encoder; default: 80 fbank")
    added.option("compress", type=boolean, default=True, metavar="true|false", help="two bytes a value (default)")
    added.option("nj", type=positive, help="jobs on the CPU; default: the cores, up to 4")
    added.option("cmd", default="", help="a launcher with its options; default: run.pl")
    model_options(added)
    added.add_argument("data_dir", type=Path, metavar="DATA_DIR", help="a Kaldi data directory")
    added.add_argument("out_dir", type=Path, metavar="OUT_DIR", help="where the features go")

    added = command("probe", _probe, "Rank encoders and their layers in minutes, without training")
    added.add_argument(
        "data", type=Path, metavar="DATA", help="a table or a data directory: a training set, never test"
    )
    added.option("ssl", nargs="+", required=True, metavar="NAME", help="encoders; none is filterbanks")
    added.option("lang", default="fr", metavar="CODE", help="the speech's language, such as de or pt-br; default: fr")
    added.option("minutes", type=float, default=PROBE_MINUTES, help=f"how much speech to use; default: {PROBE_MINUTES}")
    added.option(
        "out", type=Path, default=PROBE_FOLDER, metavar="DIR", help=f"for scores and plots; default: {PROBE_FOLDER}"
    )
    added.option("json", action="store_true", help="print JSON instead of a table")
    added.option("nj", type=positive, help="jobs on the CPU; default: the cores, up to 4")
    added.option("cmd", default="", help="a launcher with its options; default: run.pl")
    model_options(added)

    added = command("predict", _predict, "Run a trained system, or an off-the-shelf one, on recordings")
    added.add_argument("model", metavar="EXP", help="an experiment, an export, or a model such as openai/whisper-small")
    added.add_argument("audio", type=Path, nargs="+", metavar="AUDIO", help="files, folders or data directories")
    added.option(
        "format", choices=("txt", "ctm", "srt", "json"), default="txt", help="all but txt, the default, give times"
    )
    added.option("out", type=Path, metavar="DIR", help="write a file for each recording there, instead of printing")
    added.option("lm", type=boolean, default=True, metavar="true|false", help="use the model's LM, if it has one")
    added.option("task", choices=("asr", "st"), help="of an off-the-shelf model: asr (default), or st to translate")
    added.option("lang", metavar="CODE", help="the speech's language, for an off-the-shelf model; default: fr")
    added.option("ssl", metavar="NAME", help="where the frozen encoder is now, if it was a folder and has moved")
    model_options(added)

    added = command("export", _export, "Write a small folder with a trained model, its scores and its model card")
    added.add_argument("experiment", type=Path, metavar="EXP", help="a scored experiment")
    added.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    added.option("with-lm", type=boolean, default=False, metavar="true|false", help="add the LM, made from its text")
    added.option("ssl", metavar="NAME", help="where the frozen encoder is now, if it was a folder and has moved")

    added = command("fetch", _fetch, "Download an encoder and check that it loads, for jobs without a network")
    added.add_argument("name", nargs="+", metavar="NAME", help="a short name such as fr-3k-large, or a hub id")
    added.option("revision", help="a commit of the hub's repository")
    adapt_help = "check it for this regime; ssl also fetches the quantiser, if it is kept apart"
    added.option("adapt", choices=("none", "ssl", "asr"), default="none", help=adapt_help)
    add_trust_option(added)

    scores.add_commands(command)
    return parser


def main() -> int:
    parser = build_parser(sys.argv[1:])
    args, others = parser.parse_known_args()
    if others and "passed_on" not in args:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    args.passed_on = others
    let_idle_threads_sleep()
    return run_program("lebench", lambda: args.handler(args))
