"""Commands whose cost could grow faster than their input, at one size and at ten times that, under a cap on memory."""

import random

import numpy as np
import openpyxl
import soundfile
import transformers
from common import Row, process
from openpyxl.styles import Font

from lebench.selftest import encoders

MEMORY_CAP_KB = 2_000_000  # of a process's data segment
LAST_COLUMN = 16_384


def run_capped(*arguments):
    return process("bash", "-c", f'ulimit -d {MEMORY_CAP_KB} && exec "$@"', "bash", "lebench", *arguments)


def save_recognizer(directory):
    """Save a narrow CTC model, so that the time is that of reading and writing the files."""
    directory.mkdir()
    (directory / "vocab.json").write_text('{"<pad>": 0, "|": 1, "a": 2}')
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(directory / "vocab.json"))
    transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer).save_pretrained(directory)
    _, settings = encoders.NARROW["wav2vec 2.0 base"]
    transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(**settings, vocab_size=3)).save_pretrained(directory)
    return directory


def measure_predict(directory, model, file_count):
    generator = np.random.default_rng(0)
    paths = [directory / f"{index}.wav" for index in range(file_count)]
    for path in paths:
        soundfile.write(path, generator.normal(0, 0.1, 4000), 16000)
    return Row(f"`predict --out`, {file_count} files", run_capped("predict", model, *paths, "--out", directory / "out"))


def measure_accuracy(directory, utterance_count):
    generator, class_count = random.Random(0), utterance_count // 2
    labels = [generator.randrange(class_count) for _ in range(utterance_count)]
    predictions = [label if generator.random() < 0.7 else generator.randrange(class_count) for label in labels]
    for name, values in (("references", labels), ("predictions", predictions)):
        (directory / name).write_text("".join(f"u{index} c{value}\n" for index, value in enumerate(values)))
    timing = run_capped("score", "accuracy", directory / "references", directory / "predictions")
    return Row(f"`score accuracy`, {utterance_count} utterances of {class_count} classes", timing)


def measure_workbook(directory, row_count):
    soundfile.write(directory / "talk.wav", np.zeros(16000), 16000)
    workbook = openpyxl.Workbook()
    workbook.active.append(["id", "audio", "text"])
    for index in range(row_count):
        workbook.active.append([f"u{index}", "talk.wav", "oui"])
        workbook.active.cell(index + 2, LAST_COLUMN).font = Font(bold=True)
    workbook.save(directory / "table.xlsx")
    timing = run_capped("import", "table", directory / "table.xlsx", directory / "data")
    return Row(f"`import` of .xlsx, {row_count} rows with an empty cell in the last column", timing)


def measure(scratch_directory):
    model = save_recognizer(scratch_directory / "model")
    for factor in (1, 10):
        (directory := scratch_directory / str(factor)).mkdir()
        yield measure_predict(directory, model, 1000 * factor)
        yield measure_accuracy(directory, 10_000 * factor)
        yield measure_workbook(directory, 10_000 * factor)
