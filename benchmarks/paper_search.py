"""The published searches beside ESPnet's, on narrow models that are trained here on the language of tones."""

import contextlib
import logging
from dataclasses import replace
from functools import partial

import torch
from common import Row, timed

from lebench.data.sources import SAMPLE_RATE
from lebench.selftest import tones
from lebench.selftest.systems import System
from lebench.systems.seq2seq.recogniser import Recogniser
from lebench.systems.seq2seq.search.searcher import espnet_search
from lebench.text.units import words_of

ON_GPU = torch.cuda.is_available()
UTTERANCES = 48
# A search's time depends on when its hypotheses end, so the models must have learnt. These settings make that quick.
QUICKLY = {"batch_type": "sorted", "batch_size": 12, "accum_grad": 1, "shuffle_batches": True, "max_epoch": 12}
QUICKLY |= {"optim": "adam", "optim_conf": {"lr": 3e-3}, "scheduler": None, "keep_nbest_models": 1}
SYSTEMS = {
    "translation": System.published("st_paper_baseline"),
    "recognition": System.published("asr_paper_baseline").changed(
        encoder_conf={"cnn_channels": [], "rnn_layers": 1, "frame_stacking": 2}
    ),
}


def espnet(recogniser, inputs):
    """One utterance at a time. Its batched inference takes no RNN decoder."""
    with torch.no_grad():
        found = [espnet_search(recogniser.model, *recogniser.encode([each]), recogniser.settings)[0] for each in inputs]
    return [" ".join(words_of(recogniser.model.token_list, tokens)) for tokens in found]


def measure(work):
    for title, published in SYSTEMS.items():
        system, folder = published.narrow().without_dropout().changed(**QUICKLY), work / title
        sets = system.write_sets(folder, None, train=tones.sentences(480, seed=0), valid=tones.sentences(12, seed=1))
        logging.disable(logging.WARNING)
        with (work / "progress").open("w") as progress, contextlib.redirect_stderr(progress):
            system.train(folder / "model", None, sets, int(ON_GPU), "auto")
        recogniser = Recogniser(folder / "model", system.frontend(None), ON_GPU, system.config.search)
        recogniser.settings = replace(recogniser.settings, temperature=1.0)  # ESPnet has none
        sentences = tones.sentences(UTTERANCES, seed=2)
        clips = [tones.speak(sentence, seed) for seed, sentence in enumerate(sentences)]
        utterances = [(recogniser.input_for(clip), len(clip) / SAMPLE_RATE) for clip in clips]
        first, ours = (timed(partial(recogniser.transcribe, utterances)) for _ in range(2))
        peer = timed(partial(espnet, recogniser, [features for features, _ in utterances]))
        same = sum(found == expected for found, expected in zip(ours.output, peer.output, strict=True))
        right = sum(
            found == tones.target(said, system.task) for found, said in zip(ours.output, sentences, strict=True)
        )
        check = f"{same} of {UTTERANCES} the same, {right} right; first pass {first.seconds:.2f} s"
        yield Row(f"The `paper` search, {title}, beam {recogniser.settings.beam_size}", ours, peer, check)
