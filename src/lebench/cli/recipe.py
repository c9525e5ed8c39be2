"""What utils/recipe.sh calls: `recipe ACTIONS name=value... [-- ARGUMENTS]`. An action is a step, or one named here."""

import gc
import os
import shlex
import sys
from pathlib import Path

from lebench.cli import examples, warm_start
from lebench.errors import run_program
from lebench.frontend.registry import pin_of
from lebench.jobs.atomic import write_json
from lebench.option_groups import recipe_fields
from lebench.typed import adapter_of


def _describe(words: dict[str, str]) -> None:
    """For --options-file and --plan-file."""
    from lebench.stages import option_reading
    from lebench.stages.planning import plan

    options = option_reading.read_options(words)
    if path := options.programs.options_file:
        groups = option_reading.groups_in_use(options)
        write_json(Path(path), [*(each.name for group in groups for each in recipe_fields(group.fields)), *options.own])
    if path := options.programs.plan_file:
        write_json(Path(path), plan(option_reading.experiment_of(options)))


def _run(actions: str, *others: str) -> None:
    from lebench.stages import data, demo, help, option_reading, steps

    end = others.index("--") if "--" in others else len(others)
    words = dict(word.split("=", 1) for word in others[:end])
    if actions == "help":
        print(*help.help_lines(words), sep="\n")
        print(f"\n{examples.section(examples.of_recipe(option_reading.recipe_of(words).reader))}")
    elif actions == "describe":
        _describe(words)
    elif actions == "synthesise":
        demo.synthesise_corpora(Path(option_reading.read_options(words).data.corpus))
    elif actions == "data_script":
        data.run_data_script(option_reading.read_options(words), list(others[end + 1 :]))
    else:
        experiment = option_reading.experiment_of(option_reading.read_options(words))
        if actions == "begin":
            folder = steps.begin(experiment)
            pin = pin_of(experiment.unadapted.checkpoint) if folder else ""
            print(f"experiment={shlex.quote(str(folder or ''))} _snapshot={shlex.quote(pin)}")
            print(f"normalise={experiment.options.by_name()['normalise']}")  # the language may have chosen it
            return
        for name in actions.split():
            steps.run_step(experiment, name)


def _prepare() -> None:
    """What every step would do first."""
    from lebench.stages import data, demo, help, option_reading, steps  # noqa: F401

    for group in option_reading.all_groups():
        adapter_of(group.fields)
    gc.freeze()


def _print_defaults(recipe_dir: str, server: str) -> None:
    from lebench.stages.option_reading import shell_defaults

    client = shlex.join([warm_start.__file__, server])
    print(*shell_defaults(Path(recipe_dir)), f"_client=({client})", sep="\n", flush=True)


def _first_call(recipe_dir: str, recipe_process: str) -> int:
    """Print the defaults, and leave a server for the recipe's later calls. Each of those ends here too, in a fork."""
    server = f"lebench-{os.urandom(16).hex()}"
    if status := run_program("run.sh", lambda: _print_defaults(recipe_dir, server)):
        return status
    later_call = warm_start.leave_a_server(server, int(recipe_process), _prepare)
    return main(later_call) if later_call else 0


def main(arguments: list[str]) -> int:
    # A step that is up to date makes few objects but modules, and collecting them would take a tenth of its time.
    gc.set_threshold(200_000)
    if arguments[0] == "defaults":
        return _first_call(*arguments[1:])
    return run_program("run.sh", lambda: _run(*arguments))


if __name__ == "__main__":
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
