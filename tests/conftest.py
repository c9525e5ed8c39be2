import os
from pathlib import Path

import pytest
from support import random_wav2vec2, save_encoder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep our conversions out of the user's cache, but still find the hub's models there."""
    from huggingface_hub import constants

    os.environ["HF_HUB_CACHE"] = constants.HF_HUB_CACHE
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("LEBENCH_TEST_DATA"):
        pytest.skip("LEBENCH_TEST_DATA does not name the folder of real recordings")
    return Path(os.environ["LEBENCH_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def large_encoder(tmp_path_factory):
    return save_encoder(random_wav2vec2(large=True), tmp_path_factory.mktemp("large"))


@pytest.fixture(scope="session")
def base_encoder(tmp_path_factory):
    return save_encoder(random_wav2vec2(large=False), tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """An encoder with its quantiser."""
    import transformers

    sizes = {"num_codevectors_per_group": 8, "codevector_dim": 16, "proj_codevector_dim": 16}
    model = transformers.Wav2Vec2ForPreTraining(random_wav2vec2(num_hidden_layers=1, **sizes).config)
    return save_encoder(model, tmp_path_factory.mktemp("pretrained"))


@pytest.fixture(scope="session")
def spoken_corpus(tmp_path_factory):
    from lebench.corpora.synthetic.commonvoice import synthesise

    folder = tmp_path_factory.mktemp("corpus") / "cv-corpus-9.9-test"
    synthesise(folder, {"train": 32, "dev": 4, "test": 4})
    return folder
