import os
import shutil
import subprocess
import sys

import pytest
from own_recipes import OwnRecipe
from support import ROOT, Recipe

from lebench.jobs.atomic import locked

QUICK = """
max_epoch: 3
batch_bins: 1000
keep_nbest_models: 2
search: {beam_size: 1, ctc_weight: 1.0}
encoder_conf: {projection_size: 32, rnn_layers: 1, rnn_size: 32}
"""


@pytest.fixture(scope="session", autouse=True)
def warm_jobs(private_cache):
    """Importing torch and ESPnet for each job would take a third of the suite's time."""
    folder, name = ROOT / "tests/warm_jobs", f"lebench-tests-{os.urandom(16).hex()}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEBENCH_TEST_JOB_SERVER", name)
        patch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")])))
        subprocess.run([sys.executable, folder / "server.py", name, str(os.getpid())], check=True)
        yield


@pytest.fixture(scope="session")
def quick_recipe(tmp_path_factory, spoken_corpus):
    """Makes a Common Voice recipe with a tiny model, on its own copy of the corpus."""

    def make(home=None, **options):
        home = home or tmp_path_factory.mktemp("run")
        corpus = shutil.copytree(spoken_corpus, home / spoken_corpus.name)
        (home / "quick.yaml").write_text(QUICK)
        arguments = ["--corpus", corpus, "--preset", "small", "--train-config", home / "quick.yaml", "--nj", 1]
        recipe = Recipe("commonvoice", home, *arguments, **options)
        recipe.corpus = corpus / "fr"
        return recipe

    return make


@pytest.fixture(scope="session")
def finished(quick_recipe, tmp_path_factory):
    """The baseline, run once and undisturbed. Tests only read it."""
    recipe = quick_recipe(tmp_path_factory.mktemp("JOB") / 'l\'été "à" $HOME')
    recipe.output = recipe()
    return recipe


@pytest.fixture(scope="session")
def finished_copy(tmp_path_factory):
    """Gives a copy of a system's own recipe, which has run once. pytest's processes share the original."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def copy(system):
        home = shared / f"original_{system}" / "original"
        with locked(home):
            if not (home / "scored").exists():
                shutil.rmtree(home, ignore_errors=True)
                OwnRecipe.new(home, system)()
        return OwnRecipe.at(home, system).copy(tmp_path_factory.mktemp(system) / "ma copie")

    return copy
