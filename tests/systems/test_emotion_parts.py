import numpy as np
import pytest
import torch

from lebench.data.traces import Trace
from lebench.frontend.extraction import load_extractor
from lebench.frontend.spec import Frames, Frontend
from lebench.systems.emotion.heads import Head, Input
from lebench.systems.emotion.recurrence import run_gru
from lebench.systems.emotion.training import targets_for


@pytest.mark.parametrize(("frames", "size", "scale"), [(1, 3, 1), (400, 32, 1), (50, 64, 300)])
def test_the_recurrence_and_its_gradients_are_torchs(frames, size, scale):
    torch.manual_seed(0)
    gru, x, mix = torch.nn.GRU(20, size), scale * torch.randn(frames, 20), torch.randn(frames, size)
    inputs = [x.requires_grad_(), *gru.parameters()]
    found, expected = run_gru(gru, x), gru(x)[0]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad((output * mix).sum(), inputs) for output in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4 * scale, rtol=1e-3)


@pytest.fixture(scope="module", params=["fbank", "ssl"])
def burst(request, tmp_path_factory):
    """How loud each frame of 300 s finds a burst that starts at 290 s; and the frames' times."""
    from support import random_wav2vec2, save_encoder

    samples = np.zeros(300 * 16000, np.float32)
    samples[290 * 16000 : 291 * 16000] = np.random.default_rng(0).normal(0, 0.3, 16000)
    if request.param == "fbank":
        frontend, frames = Frontend("fbank", {"num_mel_bins": 40}), Frames(0.0125, 0.01)
    else:
        model = random_wav2vec2(num_conv_pos_embeddings=1)  # so that layer 0 sees only its own frame
        frontend = Frontend.ssl(str(save_encoder(model, tmp_path_factory.mktemp("ssl"))), "0", window_seconds=15.98)
    extract = load_extractor(frontend, torch.device("cpu"))
    features = extract([samples])[0]
    frames = extract.frames if frontend.checkpoint else frames
    silence = features[round(289.5 / frames.period)]
    is_loud = (np.abs(features - silence).max(1) > 1e-2) & (np.arange(len(features)) * frames.period > 285)
    return is_loud.astype(np.float32), Input(frames, 1, is_spectral=False)


@pytest.mark.parametrize("rate", [25, 4])
@pytest.mark.parametrize("delay", [0, 2])
def test_an_event_at_290_s_stays_with_its_audio(burst, rate, delay):
    is_loud, source = burst
    times = np.arange(rate == 4, 300 * rate + 1) / rate
    gold = Trace(times, ((times >= 290 + delay) & (times <= 291 + delay)).astype(float))
    rated, targets = targets_for(gold, source.times(len(is_loud), delay))
    heard, labelled = np.flatnonzero(is_loud), rated.start + np.flatnonzero(targets > 0.999)
    assert abs(labelled[[0, -1]] - heard[[0, -1]]).max() <= 1

    head = Head("linth", 1, 1)
    head.load_state_dict({"output.weight": torch.tensor([[9.0]]), "output.bias": torch.zeros(1)})
    predicted = head.predict(source(is_loud[:, None]), source, delay, times)
    assert np.array_equal(predicted.values > 0.5, gold.values > 0.5)
