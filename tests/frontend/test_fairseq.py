"""The independent answer is torchaudio, whose own importer reads fairseq's names."""

import os

import pytest
import torch
import torchaudio
from fairseq_checkpoints import CONVOLUTIONS, checkpoint, fairseq_weights
from support import noise, relative_error
from torchaudio.models.wav2vec2.utils.import_fairseq import _convert_state_dict

from lebench.errors import UserError
from lebench.frontend.encoder import Encoder
from lebench.frontend.registry import resolve


def torchaudios_model(weights, large, convolutions=CONVOLUTIONS):
    mode = "layer_norm" if large else "group_norm"
    model = torchaudio.models.wav2vec2_model(
        mode, convolutions, large, 32, 0, 128, 16, 2, 4, 0, 48, 0, 0, large, 0, None
    )
    model.load_state_dict(_convert_state_dict(weights))
    return model.eval()


def features_of(model, large, clip):
    return model((torch.nn.functional.layer_norm(clip, clip.shape) if large else clip)[None])[0][0]


@pytest.mark.parametrize("large", [True, False])
@pytest.mark.parametrize("layout", ["namespace", "omegaconf", "ctc"])
@torch.no_grad()
def test_checkpoints_give_torchaudios_features(tmp_path, large, layout):
    weights, clip = fairseq_weights(large), torch.from_numpy(0.05 * noise(1))
    saved = checkpoint(weights, large, layout)
    torch.save(saved, tmp_path / "checkpoint_best.pt", _use_new_zipfile_serialization=layout != "namespace")
    (found,) = Encoder(resolve(str(tmp_path)).path)([clip])
    assert relative_error(found, features_of(torchaudios_model(weights, large), large, clip)) < 1e-4


@torch.no_grad()
def test_convolutions_as_wide_as_the_transformer_have_no_projection(tmp_path):
    wide = [(32, kernel, stride) for _, kernel, stride in CONVOLUTIONS]
    weights, clip = fairseq_weights(True, wide), torch.from_numpy(noise(1))
    model = torchaudios_model(weights, True, wide)
    model.encoder.feature_projection.projection = torch.nn.Identity()
    saved = checkpoint({name: each for name, each in weights.items() if "post_extract" not in name}, True, "namespace")
    saved["args"].conv_feature_layers = str(wide)
    torch.save(saved, tmp_path / "model.pt")
    assert relative_error(Encoder(tmp_path / "model.pt")([clip])[0], features_of(model, True, clip)) < 1e-4


@torch.no_grad()
def test_a_ctc_checkpoint_may_only_name_the_model_that_it_started_from(tmp_path):
    weights, clip = fairseq_weights(True), torch.from_numpy(noise(1))
    tuned = checkpoint(weights, True, "ctc") | {"cfg": {"model": {"w2v_path": "gone/base.pt", "w2v_args": None}}}
    torch.save(tuned, tmp_path / "ctc.pt")
    with pytest.raises(UserError, match=r"fine-tuned from, gone/base\.pt"):
        Encoder(tmp_path / "ctc.pt")
    torch.save(checkpoint(fairseq_weights(False), False, "omegaconf"), tmp_path / "base.pt")
    with pytest.raises(UserError, match="it was not fine-tuned from"):
        Encoder(tmp_path / "ctc.pt")
    before_tuning = {name: 2 * weight for name, weight in weights.items()}
    torch.save(checkpoint(before_tuning, True, "omegaconf"), tmp_path / "base.pt")
    (found,) = Encoder(tmp_path / "ctc.pt")([clip])
    assert relative_error(found, features_of(torchaudios_model(weights, True), True, clip)) < 1e-4


@pytest.mark.parametrize("zipped", [True, False])
def test_pickled_code_does_not_run(tmp_path, zipped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    saved = checkpoint(fairseq_weights(True), True, "namespace") | {"extra_state": MakesAFolder()}
    torch.save(saved, tmp_path / "model.pt", _use_new_zipfile_serialization=zipped)
    assert Encoder(tmp_path / "model.pt").width == 32
    assert not (tmp_path / "ran").exists()


def test_incomplete_checkpoints_are_errors(tmp_path):
    weights = fairseq_weights(True)
    del weights["encoder.layers.1.fc2.bias"]
    torch.save(checkpoint(weights, True, "namespace"), tmp_path / "model.pt")
    with pytest.raises(UserError, match=r"output_dense\.bias"):
        Encoder(tmp_path / "model.pt")
    (tmp_path / "model.pt").write_bytes((tmp_path / "model.pt").read_bytes()[:5000])
    with pytest.raises(UserError, match="not a readable fairseq checkpoint"):
        Encoder(tmp_path / "model.pt")
