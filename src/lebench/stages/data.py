"""Stages 0 and 1: from the corpus to checked data directories and their audio."""

import logging
from collections import defaultdict
from pathlib import Path

from lebench.corpora.generic import Tables
from lebench.corpora.importer import Importer, Source, forget_origin
from lebench.corpora.registry import READERS
from lebench.corpora.remote import DOWNLOADS, Download
from lebench.corpora.shows import show_key
from lebench.data.textfile import read_keyed
from lebench.errors import UserError
from lebench.experiments.options import Options
from lebench.experiments.sets import Set
from lebench.frontend.spec import PRECOMPUTED
from lebench.stages import data_script
from lebench.stages.option_reading import DATA_SCRIPT
from lebench.tasks.registry import TASKS

log = logging.getLogger(__name__)


def _recipe_with_tables(options: Options) -> Path | None:
    has_tables = any(path.name.lower().endswith(Tables.suffixes) for path in options.recipe_dir.iterdir())
    return options.recipe_dir if has_tables else None


def importer_of(options: Options) -> Importer:
    reader = READERS[options.recipe.reader]
    corpus = options.data.corpus or data_script.last_corpus(options)
    return Importer(
        reader,
        options.of(reader.option_group),
        Path(corpus) if corpus else None,
        options.folders.datadir,
        _recipe_with_tables(options),
    )


def downloads_due(options: Options) -> list[Download]:
    return importer_of(options).downloads(options.sets_to_prepare) if options.stages.stage <= 0 else []


def _find(importer: Importer, name: str, options: Options) -> Source | None:
    """The training set is looked for first, so a corpus that fails on the validation set does have one."""
    try:
        return importer.find(name)
    except UserError as fault:
        advice = TASKS[options.model.task].without_held_sets
        if advice and name == options.data.valid_set:
            raise UserError(f"{fault}. {advice}") from None
        raise


def check_corpus(options: Options) -> dict[str, Path]:
    """Where each set is. A user's script is left to find them itself, or to download them."""
    if downloads_due(options):
        return {}
    if data_script.is_users_script(options):
        corpus = Path(options.data.corpus)
        if not corpus.exists() and corpus.name != DOWNLOADS:
            raise UserError(f"the corpus {corpus} does not exist. If {DATA_SCRIPT} is to download it, make it first")
        return {}
    importer = importer_of(options)
    sources = {name: _find(importer, name, options) for name in options.sets_to_prepare}
    return {name: source.path if source else importer.datadir / name for name, source in sources.items()}


def find_corpus(options: Options) -> None:
    for wanted in downloads_due(options):
        from lebench.corpora.download import obtain

        obtain(wanted)
    for name, source in check_corpus(options).items():
        log.info("%s: %s", name, source)


def _take_over_from_the_script(options: Options) -> None:
    """The user's script may have rewritten what an earlier import made."""
    if data_script.forget_script(options.folders.datadir):
        for folder in options.folders.datadir.iterdir():
            forget_origin(folder)


def import_sets(options: Options) -> None:
    importer = importer_of(options)
    _take_over_from_the_script(options)
    importer.bring_up_to_date(options.sets_to_prepare)


def _with_corpus(arguments: list[str], corpus: object) -> list[str]:
    """The corpus is the last argument but one. run.sh leaves it empty when --corpus is not given."""
    is_left_out = len(arguments) >= 2 and not arguments[-2]
    return [*arguments[:-2], str(corpus or ""), arguments[-1]] if is_left_out else arguments


def run_data_script(options: Options, arguments: list[str]) -> None:
    if not (options.recipe_dir / DATA_SCRIPT).is_file():
        raise UserError(f"{options.recipe_dir / DATA_SCRIPT} is missing")
    importer = importer_of(options)
    if data_script.is_users_script(options):
        data_script.run_users_script(options, _with_corpus(arguments, importer.corpus or importer.recipe_with_tables))
        return
    _take_over_from_the_script(options)
    due = defaultdict(list)
    for step in importer.steps(options.sets_to_prepare):
        if step.why_to_run():
            due[importer.corpus_of(step.folder.name)].append(step.folder.name)
    if not due:
        log.info("Running %s: up to date", DATA_SCRIPT)
    for corpus, names in due.items():
        if status := data_script.call_script(
            options, DATA_SCRIPT, _with_corpus(arguments, corpus), sets=" ".join(names)
        ):
            raise SystemExit(status)  # `lebench import` has said why


def _refuse_shared_recordings(options: Options) -> None:
    def recordings(name: str) -> set[str]:
        return set(map(show_key, read_keyed(options.folders.datadir / name / "wav.scp")))

    training_sets = filter(None, [*options.adaptation_sets[:1], options.data.train_set])
    for training in training_sets if options.recipe.recording else ():
        for held in (name for name in options.data.held_sets if name != training):  # cross-validation has one set
            if shared := recordings(training) & recordings(held):
                raise UserError(f"the {options.recipe.recording} {min(shared)} is in both {training} and {held}")


def prepare_audio(options: Options) -> None:
    _refuse_shared_recordings(options)
    for each in Set.all_named(options, options.sets_to_prepare):
        if (each.data / "feats.scp").exists() and options.encoder.ssl != PRECOMPUTED:
            log.warning("%s is not used: only --ssl %s reads it", each.data / "feats.scp", PRECOMPUTED)
        each.prepare(options.jobs.launcher())


def require_audio(options: Options) -> None:
    for each in Set.all_named(options, options.sets_to_prepare):
        each.check_step().require()
        if each.was_read_by_an_earlier_release():
            each.prepare(options.jobs.launcher())
        each.audio_step().require()


def require_data(options: Options) -> None:
    for name in options.sets_to_prepare:
        if not (options.folders.datadir / name / "utt2spk").exists():
            raise UserError(f"there is no {options.folders.datadir / name}. Run again with --stage 1 and the corpus")
    if data_script.last_call(options) or data_script.last_corpus(options):
        if reason := data_script.why_to_run(options):
            raise UserError(f"{DATA_SCRIPT} is not up to date: {reason}. Run again with --stage 1")
    elif not data_script.is_users_script(options):
        importer = importer_of(options)
        if any(step.why_to_run() for step in importer.steps(options.sets_to_prepare)):
            importer.follow_an_upgrade(options.sets_to_prepare)
            for step in importer.steps(options.sets_to_prepare):
                step.require()
    require_audio(options)
    _refuse_shared_recordings(options)
