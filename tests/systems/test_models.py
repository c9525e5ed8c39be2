import numpy as np
import pytest
import torch
from support import noise

from lebench.errors import UserError
from lebench.systems.seq2seq import config
from lebench.systems.seq2seq.augment import WaveformPreprocessor
from lebench.systems.seq2seq.conv_transformer import ConvTransformerEncoder
from lebench.systems.seq2seq.crdnn import CrdnnEncoder
from lebench.systems.seq2seq.pyramid import PyramidEncoder
from lebench.systems.seq2seq.recurrent import Bidirectional
from lebench.systems.seq2seq.schedules import NewBob, WarmupDecay
from lebench.systems.seq2seq.ssl_input import LayerMix


@pytest.mark.parametrize(
    "settings", [{"cnn_channels": [4, 4], "time_pooling": 4}, {"frame_stacking": 2, "projection_size": 8}]
)
def test_padding_changes_nothing(settings):
    mix, encoder = (
        LayerMix(32, layers=2),
        CrdnnEncoder(16, rnn_layers=2, rnn_size=8, dense_layers=1, dense_size=8, **settings),
    )
    batch = torch.randn(2, 50, 32)
    together, lengths, _ = encoder.eval()(*mix(batch, torch.tensor([50, 13])))
    alone, _, _ = encoder(*mix(batch[1:, :13], torch.tensor([13])))
    torch.testing.assert_close(together[1:, : lengths[1]], alone)


def test_the_recurrent_layer_is_torchs_bidirectional_one():
    encoder, reference = (
        CrdnnEncoder(5, rnn_layers=1, rnn_size=3),
        torch.nn.LSTM(5, 3, bidirectional=True, batch_first=True),
    )
    layer = encoder.recurrent[0]
    backwards = {f"{name}_reverse": weight for name, weight in layer.backwards.state_dict().items()}
    reference.load_state_dict(layer.forwards.state_dict() | backwards)
    batch = torch.randn(2, 9, 5)
    torch.testing.assert_close(encoder(batch, torch.tensor([9, 4]))[0][1:, :4], reference(batch[1:, :4])[0])


@pytest.mark.parametrize("kind", ["lstm", "gru"])
def test_both_directions_in_one_call_are_those_in_two(kind):
    layer, batch, lengths = Bidirectional(kind, 5, 3), torch.randn(3, 9, 5), torch.tensor([4, 9, 1])
    is_speech = (torch.arange(9) < lengths[:, None])[..., None]
    outputs = [run(batch, lengths) * is_speech for run in (layer.in_one_call, layer.in_two_calls)]
    torch.testing.assert_close(*outputs)
    gradients = (torch.autograd.grad(each.square().sum(), list(layer.parameters())) for each in outputs)
    torch.testing.assert_close(*gradients)


def test_the_rate_falls_when_the_loss_improves_too_little():
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=1.0)
    schedule, rates = NewBob(optimiser, 0.8, 0.0025), []
    for loss in (100, 90, 89.9, 95, 92):
        schedule.step(loss)
        rates.append(optimiser.param_groups[0]["lr"])
    assert rates == pytest.approx([1, 1, 0.8, 0.64, 0.64])


def test_waveform_augmentation():
    def augmented(**settings):
        return WaveformPreprocessor(**settings)("utterance", {"speech": 32768 * noise(1)})["speech"]

    np.random.seed(0)
    assert np.array_equal(augmented(), noise(1))
    assert len(augmented(speeds=[0.95])) == round(16000 / 0.95)
    assert 1000 <= (augmented(dropped_chunks=[1, 1]) == 0).sum() <= 2000
    assert 200 <= (abs(np.fft.rfft(augmented(dropped_bands=[1, 1]))) < 1e-3).sum() <= 400


BASE = "units: {kind: char}\nmax_epoch: 2\nbest_model_criterion: [[valid, loss, min]]\n"
BASE += "optim: adam\noptim_conf: {lr: 0.1, fused: true}\n"


def variant(folder, text):
    (folder / "base.yaml").write_text(BASE)
    (folder / "variant.yaml").write_text(text)
    return config.load([folder / "base.yaml", folder / "variant.yaml"])


def test_a_variant_overrides_only_what_it_names(tmp_path):
    assert variant(tmp_path, "optim_conf: {lr: 1e-4}").espnet["optim_conf"] == {"lr": 0.0001, "fused": True}
    assert variant(tmp_path, "optim: sgd\noptim_conf: {lr: 1}").espnet["optim_conf"] == {"lr": 1}
    assert variant(tmp_path, "max_epoch: 9\nsearch: {beam_size: 3}").digest == variant(tmp_path, "").digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\n b: 2", "variant.yaml:2: not valid YAML"),
        ("search: {beam: 3}", "there is no key search.beam"),
        ("seed: 3", "set by the recipe"),
        ("extends: variant.yaml", "extends itself"),
    ],
)
def test_bad_configs(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        variant(tmp_path, text)


@pytest.mark.parametrize("frames", [1, 13, 75])
@pytest.mark.parametrize("kind", ["pyramid", "transformer"])
def test_the_other_encoders_ignore_padding_too(kind, frames):
    sizes = {"projection_size": 8, "conv_channels": 8, "width": 8, "layers": 1}
    encoder = (
        PyramidEncoder(6, size=4, speaker_markers=True) if kind == "pyramid" else ConvTransformerEncoder(6, **sizes)
    )
    batch = torch.randn(2, 90, 6)
    together, lengths, _ = encoder.eval()(batch, torch.tensor([90, frames]))
    assert lengths[1] == (max(15, -(-(frames + 6) // 4)) if kind == "pyramid" else -(-frames // 4))
    torch.testing.assert_close(together[1:, : lengths[1]], encoder(batch[1:, :frames], torch.tensor([frames]))[0])


def test_markers_say_who_speaks():
    encoder = PyramidEncoder(1, speaker_markers=True)
    encoder.is_wizard = torch.tensor([0, 1])
    marked, _ = encoder._marked(torch.ones(2, 2, 1), torch.tensor([2, 1]))
    assert marked[..., 0].tolist() == [[5, 5, 5, 1, 1, 5, 5, 5], [-5, -5, -5, 1, -5, -5, -5, -5]]


def test_the_rate_warms_up_then_decays_by_epoch():
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=1.0)
    schedule, rates = WarmupDecay(optimiser, warmup_steps=4, factor=0.5), []
    for epoch in (1, 2):
        schedule.start_epoch(epoch)
        for _ in range(3):
            rates.append(optimiser.param_groups[0]["lr"])
            schedule.step()
    assert rates == [0.25, 0.5, 0.75, 0.5, 0.5, 0.5]
