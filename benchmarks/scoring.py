"""`lebench score wer` beside Kaldi's compute-wer-bootci, as whole processes."""

import json
import random

from common import Row, process


def write_pair(folder, utterances):
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdeéfgilnoprstv", k=generator.randint(2, 9))) for _ in range(20_000)]
    with (folder / "ref").open("w") as references, (folder / "hyp").open("w") as hypotheses:
        for number in range(utterances):
            said = generator.choices(words, k=generator.randint(3, 18))
            heard = [generator.choice(words) if generator.random() < 0.15 else word for word in said[number % 3 == 0 :]]
            print(f"u{number:07d}", *said, file=references)
            print(f"u{number:07d}", *heard, file=hypotheses)


def measure(work):
    write_pair(work, 16_000)
    peer = min(process("compute-wer-bootci", "--mode=all", "ark:ref", "ark:hyp", cwd=work) for _ in range(3))
    for profile in ("none", "ester"):
        command = ["lebench", "score", "wer", "ref", "hyp", "--json", "--normalise", profile]
        ours = min(process(*command, cwd=work) for _ in range(3))
        found, expected = json.loads(ours.output)["value"], float(peer.output.split()[2])
        assert abs(found - expected) < 0.02
        yield Row(f"WER of 16,000 utterances, profile `{profile}`", ours, peer, f"{found:.2f} and {expected:.2f}")
