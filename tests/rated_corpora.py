"""The synthetic emotion corpus, in the two layouts that the demo does not use."""

import numpy as np

from lebench.corpora.synthetic.emotion import numbered, record, write_ascii

_ANNOTATORS = ("FM1", "FM2", "FM3", "FF1", "FF2", "FF3")


def synthesise_per_annotator(folder, speakers, seconds=30):
    times = np.arange(25 * seconds + 1) / 25
    for seed in range(speakers):
        name, generator = f"P{16 + seed}", np.random.default_rng(seed)
        curves = record(folder / f"RECOLA-Audio-recordings/{name}.wav", seconds, 44100, seed)
        for dimension, curve in zip(("arousal", "valence"), curves, strict=True):
            ratings = curve(times)[:, None] + generator.normal(0, 0.04, (len(times), len(_ANNOTATORS)))
            rows = (";".join(f"{cell:.2f}" for cell in row) + "\n" for row in np.column_stack([times, ratings]))
            header = f"time;{' ;'.join(_ANNOTATORS)}\n"
            write_ascii(
                folder / f"RECOLA-Annotation/emotional_behaviour/{dimension}/{name}.csv", header + "".join(rows)
            )


def synthesise_allosat(folder, sizes, seconds=30):
    root, times = folder / "AlloSat_corpus", np.arange(1, 4 * seconds + 1) / 4
    for seed, (split, number) in numbered(sizes):
        name = f"{split}{number:03d}"
        energy, _ = record(root / f"audio/{name}.wav", seconds, 8000, seed)
        rows = (f"{name};{time};{0.5 - value / 2:.4f}\n" for time, value in zip(times, energy(times), strict=True))
        write_ascii(root / f"annotations/labels/{name}.csv", "name;time;satisfaction\n" + "".join(rows))
    for split, size in sizes.items():
        write_ascii(root / f"{split}.txt", "".join(f"{split}{number:03d}\n" for number in range(1, size + 1)))
