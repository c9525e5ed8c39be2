"""A language whose letters are tones. Any of the models can learn it, and making it needs no program."""

from pathlib import Path

import numpy as np

from lebench.data.audio import from_int16, to_int16
from lebench.data.sources import SAMPLE_RATE
from lebench.data.store import Store
from lebench.data.textfile import write_keyed
from lebench.frontend.extraction import Extractor

_ENGLISH = {"oui": "yes", "non": "no", "un": "one", "six": "six", "lit": "bed", "mer": "sea", "rue": "street"}
_CONCEPTS = {"oui": "<reponse>", "non": "<reponse>", "un": "<nombre>", "six": "<nombre>", "lit": "<chambre>"}
_LETTERS = sorted(set(" ".join(_ENGLISH)))
_HERTZ = dict(zip(_LETTERS, np.geomspace(200, 3600, len(_LETTERS)), strict=True))


def sentences(count: int, seed: int) -> list[str]:
    generator = np.random.default_rng(seed)
    return [" ".join(generator.choice(list(_ENGLISH), generator.integers(3, 6), replace=False)) for _ in range(count)]


def target(sentence: str, task: str) -> str:
    words = sentence.split()
    if task == "slu":
        return " ".join(f"{word} {_CONCEPTS.get(word, '<lieu>')}" for word in words)
    return " ".join(map(_ENGLISH.__getitem__, words)) if task == "st" else sentence


def speak(sentence: str, seed: int) -> np.ndarray:
    """16-bit samples. Each letter has its own length, loudness and a little mistuning."""
    generator, tones = np.random.default_rng(seed), []
    for letter in f" {sentence} ":
        times = np.arange(int(generator.uniform(0.06, 0.09) * SAMPLE_RATE)) / SAMPLE_RATE
        hertz = _HERTZ[letter] * generator.uniform(0.99, 1.01)
        tones.append(generator.uniform(0.2, 0.4) * np.sin(2 * np.pi * hertz * times))
    samples = np.concatenate(tones)
    return to_int16(samples + generator.normal(0, 0.003, len(samples)))


def write_set(folder: Path, said: list[str], task: str, extract: Extractor | None) -> dict[str, str]:
    """The files that the training job reads, by their role: features, or without an extractor the audio."""
    audio = {f"u{number:05d}": speak(sentence, number) for number, sentence in enumerate(said)}
    store = Store(folder / "store")
    with store.new_shard(list(audio)) as writer:
        for key, samples in audio.items():
            if extract:
                writer.add_features(key, extract([from_int16(samples)])[0], compress=True)
            else:
                writer.add_audio(key, SAMPLE_RATE, samples)
    write_keyed(folder / "speech", {key: entry.position for key, entry in store.entries().items()})
    write_keyed(folder / "durations", {key: len(samples) / SAMPLE_RATE for key, samples in audio.items()})
    write_keyed(folder / "text", {key: target(sentence, task) for key, sentence in zip(audio, said, strict=True)})
    return {name: str(folder / name) for name in ("speech", "durations", "text")}
