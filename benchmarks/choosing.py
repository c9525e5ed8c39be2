"""Choosing the best of 13 layers by the probe, beside training on each. It needs LEBENCH_TEST_DATA, and the model."""

import json
import os
from pathlib import Path

from common import Row, Timing, process, recipe

MODEL, LAYERS = "facebook/wav2vec2-base-960h", 13


def measure(work):
    """The trainings all take the same steps, so one is timed and counts for each."""
    corpus = Path(os.environ["LEBENCH_TEST_DATA"], "corpora/fr-mini")
    ours = process("lebench", "probe", corpus / "train.tsv", "--ssl", MODEL, "--out", work / "probe", "--json")
    best = json.loads(ours.output)["results"][0]["layer"]
    options = ["--corpus", corpus, "--preset", "small", "--test-sets", "dev", "--ssl", MODEL, "--layer", best]
    every_layer = " ".join(map(str, range(LAYERS)))
    extraction = recipe("template", work / "recipe", *options, "--other-layers", every_layer, "--stop-stage", 3)
    training = recipe("template", work / "recipe", *options, "--stage", 4)
    peer = Timing(extraction.seconds + LAYERS * training.seconds)
    check = f"layer {best}; extraction {extraction.seconds:.0f} s, and {training.seconds:.0f} s for each training"
    yield Row(f"The best of {LAYERS} layers, on fr-mini", ours, peer, check)
