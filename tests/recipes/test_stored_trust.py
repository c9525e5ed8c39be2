"""No file of a model's directory can make `lebench predict` run code."""

import json
import shutil

import pytest
import yaml
from support import write_files, write_wav

from lebench.commands.prediction import Prediction, predict
from lebench.errors import UserError
from lebench.experiments.description import write_description
from lebench.frontend.registry import Checkpoint
from lebench.frontend.spec import Frontend
from lebench.systems.pretrained.experiment import off_the_shelf


@pytest.fixture
def marker_code(tmp_path):
    """Python code that leaves a file if it is run, which it must not be."""
    yield f"open({str(tmp_path / 'marker')!r}, 'w').close()\n"
    assert not (tmp_path / "marker").exists()


def assert_refused(directory, message):
    with pytest.raises(UserError, match=message):
        predict(str(directory), [write_wav(directory.parent / "clip.wav")], Prediction())


def test_stored_search_cannot_name_code(tmp_path, marker_code):
    directory = write_files(tmp_path / "model", **{"custom_generate/generate.py": marker_code})
    description = {"system": "pretrained", "finetune": False, "utterances": {}}
    description["frontend"] = off_the_shelf("openai/whisper-tiny", None, None).to_json()
    write_description(
        directory, description | {"search": {"custom_generate": str(directory), "trust_remote_code": True}}
    )
    assert_refused(directory, "search.custom_generate")


def test_stored_encoder_cannot_be_a_link_to_code(finished, tmp_path, marker_code):
    directory = shutil.copytree(finished.experiment(), tmp_path / "model")
    write_files(directory, **{"code.py": marker_code})
    (directory / "encoder").symlink_to("code.py")
    description = json.loads((directory / "model.json").read_text())
    checkpoint = Checkpoint("./encoder", "./encoder", "any")
    write_description(directory, description | {"frontend": Frontend("ssl", {}, checkpoint).to_json()})
    assert_refused(directory, "would be run as Python code")


@pytest.mark.parametrize(("key", "name"), [("decoder", "s4"), ("postencoder", "hugging_face_transformers")])
def test_stored_espnet_config_cannot_choose_a_class_that_loads_code(finished, tmp_path, key, name):
    directory = shutil.copytree(finished.experiment(), tmp_path / "model")
    config = yaml.safe_load((directory / "config.yaml").read_text())
    (directory / "config.yaml").write_text(yaml.safe_dump(config | {key: name}))
    assert_refused(directory, "--trust-remote-code")
