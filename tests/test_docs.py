"""The manual's links and command lines, and the commands' help."""

import argparse
import re
import shlex

import pytest
from support import ROOT, run, util
from tutorials import TUTORIALS, shell_blocks

from lebench.cli import examples
from lebench.cli.kaldi_utils import PROGRAMS
from lebench.cli.main import build_parser
from lebench.option_groups import flag, recipe_fields
from lebench.results.record import versions
from lebench.stages.option_reading import all_groups

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("egs/*/README.md")]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r'(?:\]\(|src=")([^)"\s]+)', re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page.relative_to(ROOT)}: {link}"


def test_every_relative_link_resolves():
    assert [link for page in PAGES for link in broken_links(page)] == []


def lebench_commands(script):
    """The words after `lebench`, for each time that the script calls it."""
    lines = re.findall(r"(?:^|\| )lebench (.*)$", script.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def assert_accepted(words):
    args, others = build_parser(words).parse_known_args(words)
    assert not others or "passed_on" in args, words
    recipes_options = {flag(each.name) for group in all_groups() for each in recipe_fields(group.fields)}
    assert set(others[::2]) <= recipes_options, words


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_the_parser_accepts_a_tutorials_commands(page):
    commands = lebench_commands("".join(shell_blocks(page.read_text(encoding="utf-8"))))
    assert commands
    for words in commands:
        assert_accepted(words)


def parsers_of_commands():
    actions = build_parser(["import"])._actions
    return next(action for action in actions if isinstance(action, argparse._SubParsersAction)).choices


@pytest.mark.parametrize("name", parsers_of_commands())
def test_a_commands_help_describes_its_arguments_and_has_examples_that_parse(name):
    parser = parsers_of_commands()[name]
    assert [action.dest for action in parser._actions if not action.help] == []
    commands = lebench_commands(parser.format_help().partition("\nExample")[2].replace("\n  ", "\n"))
    assert commands
    for words in commands:
        assert words[0] == name
        assert_accepted(words)


def test_the_command_and_the_results_name_the_changelogs_latest_release():
    latest = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.MULTILINE)[0]
    assert run("lebench", "--version") == f"lebench {latest}\n"
    assert versions()["lebench"] == latest


def test_the_programs_in_utils_have_examples():
    assert examples.UTILS.keys() == PROGRAMS.keys()
    for name in ("subset_data_dir.sh", "run.pl", "slurm.pl"):
        assert f"Example:\n  {name} " in util(name, "--help")
