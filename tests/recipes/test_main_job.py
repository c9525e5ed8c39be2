"""The users' main job. Other weights stand for the French encoders, in their repositories' layouts."""

import kaldiio
import numpy as np
import pytest
import transformers
from cluster import running_cluster
from file_server import COMMIT, serve_directory
from hub_repositories import write_preprocessor_config, write_speechbrain_checkpoint
from support import BASE_MODEL, Recipe, run, write_files

from lebench.corpora.synthetic.etape import synthesise
from lebench.frontend.registry import SHORT_NAMES, resolve
from lebench.jobs.hardware import has_gpu
from lebench.selftest import encoders

pytestmark = pytest.mark.slow
REVISION = "0" * 40


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """The `paper` preset, with a random model of the large architecture as fr-3k-large."""
    home = tmp_path_factory.mktemp("main")
    repository = home / "hub/models--LeBenchmark--wav2vec2-FR-3K-large"
    encoders.save_random(repository / "snapshots" / REVISION, "wav2vec2", encoders.LARGE)
    write_files(repository / "refs", main=REVISION)
    synthesise(home / "corpus", {"train": 24, "dev": 4, "test": 4})
    options = ["--corpus", home / "corpus", "--system", "e2e", "--ngpu", int(has_gpu())]
    recipe = Recipe("etape", home, *options, env={"HF_HUB_CACHE": str(home / "hub"), "HF_HUB_OFFLINE": "1"})
    recipe("--stop-stage", 2)
    return recipe


@pytest.mark.parametrize(("finetune", "system"), [("false", "frozen"), ("true", "finetune")])
def test_it_reaches_a_score(recipe, finetune, system):
    recipe("--stage", 3, "--ssl", "fr-3k-large", "--finetune", finetune, "--max-epoch", 1, "--tag", system)
    result = recipe.result(system)
    assert result["encoder"] == {"name": "LeBenchmark/wav2vec2-FR-3K-large", "revision": REVISION}
    assert (result["system"], result["encoder_depth"], result["options"]["preset"]) == (system, 24, "paper")
    assert result["scores"]["test"]["sentences"] >= 4
    assert result["scores"]["test"]["missing"] == 0
    print(f"{system}: seconds by stage {result['seconds']}")


def test_hybrid_system_on_a_speechbrain_checkpoint_under_slurm(real_data, tmp_path):
    """fr-14k-large's repository holds the real weights of wav2vec2-base-960h, and is fetched from a mock hub."""
    (repository := tmp_path / "hub" / SHORT_NAMES["fr-14k-large"]).mkdir(parents=True)
    model = transformers.Wav2Vec2ForPreTraining.from_pretrained(resolve(BASE_MODEL).path)
    model.config.save_pretrained(repository)
    write_preprocessor_config(repository, do_normalize=True)
    write_speechbrain_checkpoint(model, repository)
    cache = {"HF_HUB_CACHE": str(tmp_path / "cache")}
    with serve_directory(tmp_path / "hub") as hub:
        run("lebench", "fetch", "fr-14k-large", env=cache | {"HF_ENDPOINT": hub.url})

    options = ["--corpus", real_data / "corpora/fr-mini", "--system", "hybrid", "--preset", "small", "--nj", 2]
    with running_cluster() as cluster:
        environment = cache | cluster.env | {"HF_HUB_OFFLINE": "1", "cmd_backend": "slurm"}
        recipe = Recipe("template", tmp_path, *options, env=environment)
        recipe("--tag", "baseline")
        recipe("--stage", 3, "--ssl", "fr-14k-large", "--tag", "ssl")
    assert recipe.result("ssl")["encoder"] == {"name": SHORT_NAMES["fr-14k-large"], "revision": COMMIT}
    for tag in ("baseline", "ssl"):
        scores = {name: score["value"] for name, score in recipe.result(tag)["scores"].items()}
        print(f"{tag}: {scores}, seconds by stage {recipe.result(tag)['seconds']}")
        assert recipe.result(tag)["scores"]["test"]["missing"] == 0
    assert recipe.result("baseline")["scores"]["dev"]["value"] < 40

    for name, environment in {"fr-14k-large": cache, BASE_MODEL: {}}.items():
        run("lebench", "extract", "--ssl", name, tmp_path / "data/dev", tmp_path / "features" / name, env=environment)
    actual, expected = (
        kaldiio.load_scp(f"{tmp_path}/features/{name}/feats.scp") for name in ("fr-14k-large", BASE_MODEL)
    )
    assert len(expected) == 129
    assert all(np.array_equal(actual[key], features) for key, features in expected.items())
