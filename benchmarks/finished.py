"""A finished recipe of 300,000 utterances, run again. Each has its own file, but few are long enough to train on."""

import numpy as np
import soundfile
from common import Row, recipe

SIZES = {"train": 300_000, "dev": 20, "test": 20}
LONG_ENOUGH = 20


def write_corpus(folder):
    generator = np.random.default_rng(0)
    (folder / "clips").mkdir(parents=True)
    soundfile.write(folder / "short.wav", generator.normal(0, 0.1, 800), 16000)
    short = (folder / "short.wav").read_bytes()
    for name, size in SIZES.items():
        with (folder / f"{name}.tsv").open("w") as table:
            print("audio", "speaker", "text", sep="\t", file=table)
            for number in range(size):
                clip = folder / f"clips/{name}{number:06d}.wav"
                if number < LONG_ENOUGH:
                    soundfile.write(clip, generator.normal(0, 0.1, 32000), 16000)
                else:
                    clip.write_bytes(short)
                print(clip, f"speaker{number % 3000:04d}", "L'été fut très chaud à Évry.", sep="\t", file=table)


def measure(work):
    write_corpus(work / "corpus")
    options = ["--corpus", work / "corpus", "--preset", "small", "--max-epoch", 1]
    recipe("template", work, *options)
    yield Row("A finished recipe of 300,000 utterances", recipe("template", work, *options))
