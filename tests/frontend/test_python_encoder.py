"""`--ssl FILE.py`: the contract, its checks, and the encoder's identity."""

import os
import shutil

import numpy as np
import pytest
import torch
import transformers
from support import ROOT, noise, relative_error, run, write_files

import lebench
from lebench.errors import UserError
from lebench.experiments.description import frontend_of, write_description
from lebench.frontend import python_file
from lebench.frontend.opening import open_encoder
from lebench.frontend.registry import Checkpoint, resolve
from lebench.frontend.spec import Frontend

CONVOLUTIONS = """
import torch

def load(weights=None):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv1d(1, 8, 480, 160), torch.nn.Linear(8, 8), torch.nn.Dropout())
    if weights:
        model.load_state_dict(torch.load(weights))
    return model

def layers(model, waveforms, lengths):
    first = model[0](waveforms[:, None]).mT
    return {}
"""
SOUND = "[first, model[1:](first)]"


def open_trusted(*arguments, **settings):
    return open_encoder(*arguments, trust_remote_code=True, **settings)


def get_revision(name):
    python_file.facts_of.cache_clear()
    return resolve(name).revision


def file_that_returns(folder, expression=SOUND):
    return write_files(folder, **{"mine.py": CONVOLUTIONS.format(expression)}) / "mine.py"


def test_the_frames_are_measured_and_long_clips_keep_their_times(tmp_path):
    path = file_that_returns(tmp_path)
    whole, windowed = open_trusted(path, "weighted"), open_trusted(path, "weighted", window_seconds=1)
    assert (whole.depth, whole.width, whole.takes_batches) == (1, 16, True)
    assert whole.frames == (240 / 16000, 0.01, 2)
    clips = [torch.from_numpy(noise(3.21)), torch.zeros(5)]
    with torch.no_grad():
        assert [len(each) for each in whole(clips)] == [(51360 - 480) // 160 + 1, 2]
        assert relative_error(windowed(clips)[0], whole(clips)[0]) < 1e-6


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("first", "must return a list"),
        ("[first[0]]", r"For 1 clip\(s\) it gave \(48, 8\)"),
        ("[first.mT]", "the last dimension grows"),
        ("[first.transpose(0, 1)]", "a tensor of .clips, frames, width."),
        ("[first, first[:, ::2]]", "all layers must have one shape"),
        ("[first[:, :20]]", "a longer clip gives no more frames"),
        ("[first[:, : int(len(first[0]) ** 0.9)]]", "steady rate"),
        ("[first + 0.01 * torch.randn_like(first)]", "other features the second time"),
        ("[first / 0]", "not finite"),
        ("[torch.ones_like(first)]", "two different clips give the same"),
        ("[frist]", r"mine.py:13: NameError: name 'frist'"),
        ("[first", r"mine.py:13: SyntaxError"),
    ],
)
def test_a_broken_contract_is_one_line(tmp_path, expression, message):
    with pytest.raises(UserError, match=message):
        open_trusted(file_that_returns(tmp_path, expression))


def test_a_model_that_hears_its_batch_takes_one_clip_at_a_time(tmp_path):
    assert not open_trusted(file_that_returns(tmp_path, "[first - first.mean(1, keepdim=True)]")).takes_batches


def test_a_model_without_a_gradient_is_not_fine_tuned(tmp_path):
    encoder = open_trusted(file_that_returns(tmp_path, "[first.detach()]")).train()
    with pytest.raises(UserError, match="cannot be fine-tuned"):
        encoder([torch.from_numpy(noise(0.5))])


def test_the_code_its_modules_and_its_weights_are_its_identity(tmp_path):
    path, weights = file_that_returns(tmp_path / "a"), tmp_path / "weights.pt"
    path.write_text("import helper\n" + path.read_text())
    write_files(path.parent, **{"helper.py": "GAIN = 1\n"})
    model = torch.nn.Sequential(torch.nn.Conv1d(1, 8, 480, 160), torch.nn.Linear(8, 8))

    def revision(file=path):
        python_file.facts_of.cache_clear()
        return resolve(f"{file}:{weights}").revision

    torch.save(model.state_dict(), weights)
    first = revision()
    assert revision(shutil.copytree(path.parent, tmp_path / "b") / path.name) == first
    write_files(path.parent, **{"helper.py": "GAIN = 2\n"})
    other_code = revision()
    torch.nn.init.zeros_(model[1].bias)
    torch.save(model.state_dict(), weights)
    assert len({first, other_code, revision()}) == 3
    with pytest.raises(UserError, match="not those that it loaded before"):
        open_trusted(f"{path}:{weights}", revision=other_code)


CONFIGURABLE = """
import json, pathlib, sys, torch
sys.path.insert(0, str(pathlib.Path(__file__).with_name("lib")))

def load(argument):
    torch.manual_seed(0)
    model = torch.nn.Conv1d(1, 8, 480, 160)
    model.gain = json.loads(pathlib.Path(argument.rpartition("=")[2]).read_text())
    model.gain *= json.loads(pathlib.Path(__file__).with_name("beside.json").read_text())
    return model

def layers(model, waveforms, lengths):
    import late, nested
    return [model(waveforms[:, None]).mT * model.gain * late.GAIN * nested.GAIN]
"""


def test_identity_covers_the_files_that_the_code_reads_but_not_their_paths(tmp_path):
    files = {"mine.py": CONFIGURABLE, "beside.json": "1", "late.py": "GAIN = 1", "lib/nested.py": "GAIN = 1"}
    directory = write_files(tmp_path / "first", **{f"code/{name}": text for name, text in files.items()})
    write_files(directory, **{"config.json": "1"})
    revisions = [get_revision(f"{directory}/code/mine.py:kind={directory}/config.json")]
    directory = directory.rename(tmp_path / "moved")
    name = f"{directory}/code/mine.py:kind={directory}/config.json"
    assert get_revision(name) == revisions[0]
    for filename in ("config.json", "code/beside.json", "code/late.py", "code/lib/nested.py"):
        (directory / filename).write_text((directory / filename).read_text() + "0")
        revisions.append(get_revision(name))
    assert len(set(revisions)) == 5


def test_model_of_release_0_7_opens_until_its_config_is_edited(tmp_path):
    """That release left the argument's content out of the revision."""
    script = CONVOLUTIONS.format(SOUND).replace("    if weights:", "    if False:")
    write_files(tmp_path, **{"mine.py": script, "config.json": "1"})
    revision, name = get_revision(str(tmp_path / "mine.py")), f"{tmp_path}/mine.py:{tmp_path}/config.json"
    frontend = Frontend("ssl", {}, Checkpoint(name, name, revision), trust_remote_code=True)
    description = {"system": "e2e", "frontend": frontend.to_json(), "finetune": False, "utterances": {}}
    write_description(tmp_path, description)
    assert frontend_of(tmp_path, description, None, True).checkpoint.revision != revision
    write_files(tmp_path, **{"config.json": "2"})
    python_file.facts_of.cache_clear()
    with pytest.raises(UserError, match="is not the encoder"):
        frontend_of(tmp_path, description, None, True)


def test_a_torchaudio_copy_gives_the_features_of_transformers(tmp_path, monkeypatch):
    """The shipped example, with the weights where torchaudio keeps those that it has downloaded."""
    import torchaudio
    from torchaudio.models.wav2vec2.utils import import_huggingface_model

    source = resolve("facebook/wav2vec2-base-960h").path
    copy = import_huggingface_model(transformers.Wav2Vec2Model.from_pretrained(source, use_kernels=False))
    (cache := tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save(copy.state_dict(), cache / torchaudio.pipelines.WAV2VEC2_BASE._path)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    clip = noise(1)
    clip = (clip - clip.mean()) / clip.std()  # transformers' preprocessor does that, and torchaudio has none
    with torch.no_grad():
        example = f"{ROOT}/examples/torchaudio_encoder.py:WAV2VEC2_BASE"
        found, expected = (open_trusted(name, "weighted")([torch.from_numpy(clip)])[0] for name in (example, source))
    assert found.shape == (49, 13 * 768)
    assert relative_error(found, expected) < 1e-4


def test_the_api_takes_a_file(tmp_path):
    (features,) = lebench.load_encoder(file_that_returns(tmp_path), layer=0)([noise(1)])
    torch.manual_seed(0)
    expected = torch.nn.Conv1d(1, 8, 480, 160)(torch.from_numpy(noise(1))[None]).T.detach()
    np.testing.assert_allclose(features, expected, atol=1e-6)


LIKE_PANTAGRUEL = """
import torch, transformers

class Config(transformers.PretrainedConfig):
    model_type = "pairs"

class Block(torch.nn.Linear):
    def forward(self, x):
        target = super().forward(x).tanh()
        return x + target, target

class Model(transformers.PreTrainedModel):
    config_class = Config

    def __init__(self, config):
        super().__init__(config)
        self.local_encoder = torch.nn.Conv1d(1, 8, 400, 320)
        self.context = torch.nn.ModuleList([Block(8, 8)])
        self.blocks = torch.nn.ModuleList([Block(8, 8), Block(8, 8)])
        self.post_init()

    def forward(self, input_values):
        x, _ = self.context[0](self.local_encoder(input_values[:, None]).mT)
        states = [x]
        for block in self.blocks:
            states.append(block(states[-1])[0])
        return states[-1], states
"""
COMPARISON = """
import sys, torch, transformers
sys.path.insert(0, sys.argv[1])
from pairs import Config, Model
from lebench.frontend.encoder import Encoder
model = Model(Config(auto_map={"AutoConfig": "pairs.Config", "AutoModel": "pairs.Model"}))
model.save_pretrained(sys.argv[1])
transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(sys.argv[1])
encoder, clip = Encoder(sys.argv[1], "weighted", True, window_seconds=1), torch.randn(40_400)
print(torch.allclose(encoder([clip])[0], torch.cat(model(clip[None])[1], dim=2)[0], atol=1e-5))
"""


def test_layers_are_the_main_blocks_outputs_where_blocks_give_pairs(tmp_path):
    """As Pantagruel's do, after a context encoder that has blocks of its own."""
    folder = write_files(tmp_path / "model", **{"pairs.py": LIKE_PANTAGRUEL})
    assert run("python", "-c", COMPARISON, folder, env={"HF_MODULES_CACHE": os.fspath(tmp_path)}) == "True\n"
