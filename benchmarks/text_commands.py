"""The commands that read text, on 2,000 and on 20,000 utterances. No peer does the same work, so there is no ratio."""

import json
import random

import numpy as np
import openpyxl
import pyarrow.parquet
import soundfile
from common import Row, process, recipe
from praatio import textgrid
from pympi import Eaf

SIZES = (2_000, 20_000)
SECONDS = 0.25  # of an utterance, since these commands hardly look at the audio
SYSTEMS = 4
SYLLABLES = [consonant + vowel for consonant in "bdfglmnprstv" for vowel in ("a", "é", "i", "o", "ou", "an", "eu")]


def sentences(count):
    """Words that can be pronounced and follow Zipf's law, with a few numbers."""
    generator = random.Random(0)
    words = ["".join(generator.choices(SYLLABLES, k=generator.randint(1, 4))) for _ in range(count)]
    words[20::50] = map(str, range(1900, 1900 + len(words[20::50])))
    cumulated = np.cumsum(1 / np.arange(1, count + 1)).tolist()
    generator.seed(0)
    return [" ".join(generator.choices(words, cum_weights=cumulated, k=generator.randint(3, 18))) for _ in range(count)]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def write_corpora(home, texts):
    """The same utterances in each format. Returns each reader's file."""
    soundfile.write(
        home / "talk.wav", np.random.default_rng(0).normal(0, 0.1, int(16000 * SECONDS * len(texts))), 16000
    )
    spans = [(SECONDS * number, SECONDS * (number + 1), text) for number, text in enumerate(texts)]
    rows = [
        {"id": f"u{n:06d}", "audio": "talk.wav", "start": start, "end": end, "speaker": f"s{n % 50}", "text": text}
        for n, (start, end, text) in enumerate(spans)
    ]
    write_lines(home / "test.tsv", ["\t".join(rows[0]), *("\t".join(map(str, row.values())) for row in rows)])
    write_lines(home / "talk.jsonl", map(json.dumps, rows))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), home / "talk.parquet")
    sheet = (book := openpyxl.Workbook()).active
    for cells in (rows[0], *(row.values() for row in rows)):
        sheet.append([*cells])
    book.save(home / "talk.xlsx")
    (grid := textgrid.Textgrid()).addTier(textgrid.IntervalTier("Zoé", spans, 0, spans[-1][1]))
    grid.save(str(home / "talk.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    (elan := Eaf()).add_tier("Zoé")
    for start, end, text in spans:
        elan.add_annotation("Zoé", int(1000 * start), int(1000 * end), text)
    elan.to_file(str(home / "talk.eaf"))
    turns = (f"*MOT:\t{text} . \x15{1000 * start:.0f}_{1000 * end:.0f}\x15" for start, end, text in spans)
    write_lines(home / "talk.cha", ["@UTF8", "@Begin", "@Media:\ttalk, audio", *turns, "@End"])
    suffixes = {"table": "xlsx", "jsonl": "jsonl", "parquet": "parquet", "textgrid": "TextGrid", "eaf": "eaf"}
    return {reader: home / f"talk.{suffix}" for reader, suffix in (suffixes | {"chat": "cha"}).items()}


def write_hypotheses(path, texts, rate):
    generator = random.Random(rate)
    heard = (" ".join("euh" * 2 if generator.random() < rate else word for word in text.split()) for text in texts)
    return write_lines(path, (f"u{number:06d} {text}" for number, text in enumerate(heard)))


def utterance_scores(home, count):
    generator = random.Random(0)
    classes = [generator.randrange(60) for _ in range(count)]
    write_lines(home / "labels", (f"u{n} c{label}" for n, label in enumerate(classes)))
    write_lines(home / "guesses", (f"u{n} c{label * (generator.random() < 0.8)}" for n, label in enumerate(classes)))
    yield "`score accuracy`, 60 classes", process("lebench", "score", "accuracy", home / "labels", home / "guesses")
    pairs = {(generator.randrange(count), generator.randrange(count)) for _ in range(10 * count)}
    pairs |= {(number, number + 100) for number in range(count - 100)}
    trials = {f"u{a} u{b}": a % 100 == b % 100 for a, b in sorted(pairs) if a < b}
    write_lines(home / "voices/utt2spk", (f"u{number} s{number % 100}" for number in range(count)))
    write_lines(home / "voices/trials", (f"{pair} {'non' * (not same)}target" for pair, same in trials.items()))
    write_lines(home / "scores", (f"{pair} {generator.gauss(2 * same):.4f}" for pair, same in trials.items()))
    yield (
        "`score eer`, 6 trials an utterance",
        process("lebench", "score", "eer", home / "voices/trials", home / "scores"),
    )


def timings(home, count):
    texts = sentences(count)
    for reader, path in write_corpora(home, texts).items():
        yield f"`import` of {path.suffix}", process("lebench", "import", reader, path, home / reader)
    plain = write_lines(home / "plain", texts)
    for command in ("normalise", "normalise --lang de", "lexicon", "lexicon --lang de"):
        yield f"`{command}`", process("bash", "-c", f'lebench {command} < "$0"', plain)
    files = [write_hypotheses(home / f"system{number}", texts, number / 10) for number in range(1 + SYSTEMS)]
    yield "`score bleu`", process("lebench", "score", "bleu", *files[:2])
    yield f"`compare` of {SYSTEMS} files", process("lebench", "compare", "--ref", *files)
    (home / "voices").mkdir()
    yield from utterance_scores(home, count)
    options = ["--corpus", home, "--test-sets", "test", "--system", "external", "--hypotheses"]
    runs = [recipe("template", home / "recipe", *options, path) for path in files[1:]]
    yield "`--system external`, stages 0 to 6", runs[0]
    yield "The same, for a second file", runs[1]
    experiments = sorted(home.glob("recipe/exp/asr_*"))
    yield f"`compare` of {SYSTEMS} experiments", process("lebench", "compare", *experiments)
    yield "`report` of those", process("lebench", "report", *experiments, "--out", home / "report")


def measure(work):
    for count in SIZES:
        (home := work / str(count)).mkdir()
        yield from (Row(f"{title}, {count:,} utterances", timing) for title, timing in timings(home, count))
