"""What a fine-tuning step asks of a GPU, counted on the tests' pretend GPU: python benchmarks/counts.py

Nothing is computed, so this needs no GPU. It needs 12 GB of memory, to load the xlarge encoder.
"""

import gc
import sys
import tempfile
from pathlib import Path

import torch
from common import random_wav2vec2

from lebench.selftest.steps import Steps
from lebench.selftest.systems import System
from lebench.systems.seq2seq.fitting import make_fit

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from pretend_gpu import install

GIB = 1 << 30
XLARGE = {"hidden_size": 1280, "num_hidden_layers": 48, "intermediate_size": 5120}
LONGEST_ETAPE_BATCH = [20.0] * 12
# The encoder, its settings, and the cards that it is tried on, with their GiB.
CASES = (("large", {}, (("V100", 16), ("V100", 32), ("A100", 40))), ("xlarge", XLARGE, (("A100", 40), ("A100", 80))))
CONTEXT_GIB = 0.8  # what the driver and CUDA's libraries take of a card


def fine_tuning(gpu, encoder, card, gibibytes):
    gc.collect()
    gpu.card, gpu.memory = card, (gibibytes - CONTEXT_GIB) * GIB
    precision = "fp16" if card == "V100" else "bf16"
    return Steps(System.published("asr_paper_finetune"), encoder, torch.device("cuda"), precision)


def memory(gpu, steps):
    batch = steps.batch(LONGEST_ETAPE_BATCH)
    kept = make_fit(steps.updater, [batch])
    gpu.peak = 0
    for _ in range(2):  # the second has the optimisers' state
        steps.step(batch)
    return f"{gpu.peak / GIB:.1f} GiB, with {kept:.0%} of the activations kept"


def calls(gpu, steps, utterances):
    batch = steps.batch([5 - 0.1 * number for number in range(utterances)])
    for _ in range(2):
        gpu.calls.clear()
        gpu.waits.clear()
        steps.step(batch)
    return f"{gpu.calls.total():,} operator calls, {gpu.waits.total()} waits"


def main():
    gpu = install("A100", with_values=False)
    for size, settings, cards in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            encoder = random_wav2vec2(Path(scratch), **settings)
            for card, gibibytes in cards:
                found = memory(gpu, fine_tuning(gpu, encoder, card, gibibytes))
                print(f"{size}, {card} of {gibibytes} GiB, ETAPE's longest batch: {found}", flush=True)
            for card in ("V100", "A100") if size == "large" else ():
                steps = fine_tuning(gpu, encoder, card, 80)
                for utterances in (2, 12):
                    print(f"{size}, {card}, {utterances} utterances: {calls(gpu, steps, utterances)}", flush=True)
                del steps


if __name__ == "__main__":
    main()
