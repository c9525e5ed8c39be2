"""What an earlier release stored is used as it is."""

import json
import shutil

import pytest
from support import write_files

from lebench.jobs import fingerprint
from lebench.systems.hybrid.features import HIRES


def rewrite(record, change):
    stored = json.loads(record.read_text())
    change(stored)
    record.write_text(json.dumps(stored))


def as_format_1(record):
    phrases = {
        key: f"the {key[6:]} step" if key.startswith("after/") else "settings or data" for key in record["inputs"]
    }
    record |= {"format": 1, "inputs": {phrases[key]: value for key, value in record["inputs"].items()}}
    del record["digest"]


def as_release_0_2_0_left_it(recipe):
    """Shared folders were under their readable names, and neither results nor audio knew their content."""
    for link in (
        *recipe.home.glob("exp/kaldi_small_*"),
        *recipe.home.glob("data/lang"),
        *recipe.home.glob("data/lang_lm*"),
    ):
        folder = link.resolve()
        link.unlink()
        folder.rename(link)
    for record in recipe.home.glob("exp/kaldi_small_*/.step.json"):
        rewrite(record, as_format_1)
    supervision = json.loads((recipe.home / "exp/kaldi_small_supervision/.step.json").read_text())["inputs"]
    earlier = {"frontend": HIRES.key, "supervision": fingerprint.of_value(supervision)}
    for name in (".started.json", ".trained.json"):
        rewrite(recipe.experiment / name, lambda record: record["inputs"].update(earlier))
    rewrite(recipe.experiment / ".scored.json", lambda record: record["inputs"].pop("valid"))
    for record in recipe.home.glob("dump/sets/*/audio/.step.json"):
        rewrite(record, lambda record: record["inputs"].pop("version"))
    for path in list(recipe.home.rglob(".written.json")):
        path.unlink()


def test_a_hybrid_system_of_an_earlier_release_is_not_trained_again(finished_copy):
    recipe = finished_copy("hybrid")
    recipe()
    scores, trained = recipe.scores, (recipe.experiment / "final.mdl").stat().st_mtime_ns
    as_release_0_2_0_left_it(recipe)
    recipe("--stage", 3)
    recipe()
    assert not list(recipe.home.glob("*/*_store/*/"))

    for folder in recipe.home.glob("exp/kaldi_small_*"):  # as users do to free the disk
        shutil.rmtree(folder)
    recipe()
    assert (recipe.experiment / "final.mdl").stat().st_mtime_ns == trained
    assert recipe.scores == scores


# A later release, in which a word is normalised otherwise and the lexicon and the reader have changed.
LATER_RELEASE = """
from lebench.corpora.generic import Tables
from lebench.systems.hybrid import language
from lebench.text import abbreviations, normalise

abbreviations.IN_FULL["le"] = "le dit"
normalise.PROFILE_VERSIONS["ester"] += 1
language.LEXICON_VERSION += 1
Tables.version += 1
"""


@pytest.mark.parametrize(("system", "weights"), [("e2e", "model.pth"), ("hybrid", "final.mdl")])
def test_a_model_is_scored_under_a_new_profile_without_training(finished_copy, tmp_path, monkeypatch, system, weights):
    recipe = finished_copy(system)
    recipe("--stop-stage", 1)
    edited = recipe.home / "data/test/text"
    edited.write_text(edited.read_text() + "\n")
    recipe()
    before, trained = recipe.scores["test"], (recipe.experiment / weights).stat().st_mtime_ns
    monkeypatch.setenv("PYTHONPATH", str(write_files(tmp_path, **{"sitecustomize.py": LATER_RELEASE})))

    printed = recipe("--stage", 6) + recipe()
    assert f"trained before an upgrade, with the text profile {before['normaliser']}" in printed
    assert recipe.scores["test"]["normaliser"] != before["normaliser"]
    assert recipe.scores["test"]["ref_tokens"] > before["ref_tokens"]
    assert edited.read_text().endswith("\n\n")
    moved = recipe.copy(tmp_path / "moved")
    moved()
    assert {(each.experiment / weights).stat().st_mtime_ns for each in (recipe, moved)} == {trained}

    recipe.edit("train.tsv", " le ", " la ")
    assert "is stale" in recipe("--stage", 1, fails=True)
