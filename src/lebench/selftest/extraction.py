"""Whether extraction on the device gives the features of transformers on the CPU, and how fast it is."""

from pathlib import Path

import torch

from lebench.data.audio import from_int16
from lebench.data.sources import SAMPLE_RATE
from lebench.frontend import plain
from lebench.frontend.encoder import Encoder
from lebench.frontend.frozen import HALF_TOLERANCE, FrozenEncoder
from lebench.frontend.layered import relative_error
from lebench.selftest import encoders, tones
from lebench.selftest.outcome import Outcome, Setup
from lebench.selftest.steps import seconds_taken

_EXACT_TOLERANCE = 1e-4
_TIMED_SECONDS = (2, 3, 4, 6, 15)


@torch.no_grad()
def _agreement(folder: Path, setup: Setup) -> tuple[Outcome, FrozenEncoder]:
    sentences = [*tones.sentences(3, seed=0), "un"]
    clips = [torch.from_numpy(from_int16(tones.speak(sentence, 0))) for sentence in sentences]
    encoder = Encoder(folder)
    expected = plain.forward(encoder.model, encoder.preprocessor, clips, encoder.taps, encoder.depth, in_batches=False)
    frozen = FrozenEncoder(encoder, setup.device)
    error = relative_error(frozen.encode(clips, torch.device("cpu")), expected)
    # The encoder chooses half precision on a signal of its own, and speech may be rounded a little more.
    name, tolerance = ("features in fp16", 2 * HALF_TOLERANCE) if frozen.half else ("features", _EXACT_TOLERANCE)
    return Outcome.of({name: error}, tolerance), frozen


def check_family(name: str, setup: Setup, folder: Path) -> Outcome:
    return _agreement(encoders.save_random(folder, *encoders.NARROW[name]), setup)[0]


def check_speed(setup: Setup, _: Path) -> Outcome:
    outcome, frozen = _agreement(setup.timed_encoder, setup)
    seconds = _TIMED_SECONDS * (20 if setup.published_sizes else 1)
    clips = [0.1 * torch.randn(each * SAMPLE_RATE).numpy() for each in seconds]
    taken = min(seconds_taken(lambda: frozen(clips), setup.device) for _ in range(2))
    return outcome._replace(speed=sum(seconds) / taken)
