"""The independent answer is ESPnet's search, on small models that have learnt something."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from support import ROOT
from toy_models import toy_batch, trained_toy

from lebench.systems.seq2seq import config
from lebench.systems.seq2seq.search.beam import Settings, beam_search
from lebench.systems.seq2seq.search.searcher import espnet_search, search


@pytest.fixture(scope="module", params=["transformer", "lstm", "gru"])
def model(request):
    return trained_toy(request.param, steps=200 if request.param == "lstm" else 60)


def spelt(model, hypotheses):
    return [[token for token in tokens if token not in (0, model.eos)] for tokens in hypotheses]


@pytest.mark.parametrize(
    "settings",
    [
        Settings(beam_size=5, normalize_length=True),
        Settings(beam_size=4, ctc_weight=0.3),
        Settings(beam_size=1, ctc_weight=0.5),
        Settings(beam_size=3, penalty=0.5, maxlenratio=-4),
        Settings(beam_size=3, ctc_weight=1.0),
    ],
    ids=str,
)
@torch.no_grad()
def test_the_search_finds_espnets_hypotheses_whatever_the_batch(model, settings):
    speech, speech_lengths, *_ = toy_batch(16, seed=1000, noise=1.5)
    frames, lengths = model.encode(speech, speech_lengths)
    expected = spelt(model, espnet_search(model, frames, lengths, settings))
    assert len(set(map(tuple, expected))) > 8
    assert spelt(model, search(model, frames, lengths, settings)) == expected
    alone = [search(model, frames[n : n + 1, : lengths[n]], lengths[n : n + 1], settings)[0] for n in range(4)]
    assert spelt(model, alone) == expected[:4]


class PerfectDecoder:
    """It gives the right token 0.9, as label smoothing teaches. Among the wrong ones, the end leads by 3."""

    always_tries_the_end = False

    def __init__(self, sentences, end):
        self.sentences, self.end, self.position = sentences, end, 0

    def step(self, tokens):
        logits = torch.zeros(*tokens.shape, self.end + 1)
        logits[..., self.end] = 3
        right = self.sentences[:, min(self.position, self.sentences.shape[1] - 1)]
        logits[torch.arange(len(right)), :, right] = torch.tensor(9.0 * self.end).log()
        self.position += 1
        return logits

    def follow(self, rows, _):
        self.sentences = self.sentences[rows]


def test_the_published_search_does_not_end_sentences_early():
    model = SimpleNamespace(vocab_size=500, sos=499, eos=499)
    sentences = torch.randint(2, 499, (8, 41), generator=torch.Generator().manual_seed(0))
    sentences[:, -1] = model.eos

    def whole_sentences(settings):
        decoder, frames = PerfectDecoder(sentences, model.eos), torch.zeros(8, 100, 1)
        found = beam_search(model, decoder, frames, torch.full((8,), 100), settings)
        return int((torch.tensor(found)[:, :41] == sentences).all(1).sum())

    published = Settings(**config.load([ROOT / "egs/template/conf/asr_paper_frozen.yaml"]).search)
    assert whole_sentences(published) == 8
    assert whole_sentences(replace(published, maxlenratio=0.0)) == 0  # with ESPnet's detection of the end


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@torch.no_grad()
def test_a_gpu_finds_the_same(model):
    frames, lengths = model.encode(*toy_batch(16, seed=1000)[:2])
    expected = search(model, frames, lengths, settings := Settings(beam_size=4, ctc_weight=0.3))
    assert search(model.cuda(), frames.cuda(), lengths.cuda(), settings) == expected
    model.cpu()
