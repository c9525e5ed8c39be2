"""Trigram models: estimated by OpenGrm, read and evaluated as ARPA files."""

import gzip
import itertools
import math
import re
import shutil
import subprocess
import tempfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from lebench.errors import UserError
from lebench.jobs.programs import require

MOST_WORDS = 200_000
NOT_WORDS = frozenset({"<s>", "</s>", "<unk>", "<UNK>", "<eps>", "<epsilon>", "#0"})
_ORDERS = (2, 3, 4)  # that are checked for a leak
_FEWEST_NEW_NGRAMS = 10
_SHARE_LISTED_IN_A_LEAK = 0.98
_ESTIMATE = """
farcompilestrings --fst_type=compact --symbols=words --keep_symbols text |
  ngramcount --order=3 | ngrammake --method=kneser_ney | ngramprint --ARPA
"""


def estimate(sentences: Sequence[str], arpa: Path) -> None:
    """Interpolated Kneser-Ney, unpruned, over the most frequent words."""
    require("ngramcount")
    counts = Counter(word for sentence in sentences for word in sentence.split() if word not in NOT_WORDS)
    if not counts:
        raise UserError("the language model's text holds no word")
    words = dict(counts.most_common(MOST_WORDS))
    with tempfile.TemporaryDirectory(dir=arpa.parent) as folder, arpa.open("wb") as output:
        # For each context, ngrammake walks through the words in this order, so the frequent ones come first.
        symbols = ["<epsilon>", "<unk>", *words]
        Path(folder, "words").write_text("".join(f"{word} {n}\n" for n, word in enumerate(symbols)), encoding="utf-8")
        with Path(folder, "text").open("w", encoding="utf-8") as text:
            for sentence in filter(None, sentences):
                print(*(word if word in words else "<unk>" for word in sentence.split()), file=text)
        bash = ["bash", "-o", "pipefail", "-c", _ESTIMATE]
        done = subprocess.run(bash, cwd=folder, stdout=output, stderr=subprocess.PIPE, text=True, errors="replace")
    if done.returncode:
        raise UserError(f"OpenGrm failed: {done.stderr.strip()[-300:]}")


def estimate_from_file(_: list[None], text: str, arpa: str) -> None:
    """As a job."""
    estimate(Path(text).read_bytes().decode().split("\n"), Path(arpa))


def is_gzipped(path: Path) -> bool:
    return path.suffix == ".gz"


def _ngrams(arpa: Path) -> Iterator[tuple[tuple[str, ...], float, float]]:
    """Each n-gram with its log10 probability and back-off weight, shortest first."""
    order, number = 0, 0
    try:
        with (gzip.open if is_gzipped(arpa) else open)(arpa, "rb") as lines:
            for number, raw in enumerate(lines, 1):  # noqa: B007 (the handler names the line)
                fields = raw.decode("utf-8").split()
                if len(fields) == 1 and (section := re.fullmatch(r"\\(\d+)-grams:", fields[0])):
                    order = int(section[1])
                elif fields == ["\\end\\"]:
                    return
                elif order and fields:
                    probability, *words = fields[: order + 1]
                    if len(words) < order:
                        raise ValueError
                    yield tuple(words), float(probability), float(fields[-1]) if len(fields) > order + 1 else 0.0
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile):
        raise UserError(f"{arpa}:{number}: not a line of an ARPA model in UTF-8") from None
    raise UserError(f"{arpa} is not a whole ARPA model: it has no \\end\\ line")


def vocabulary(arpa: Path) -> list[str]:
    words = []
    for ngram, _, _ in _ngrams(arpa):
        if len(ngram) > 1:
            break
        words += [ngram[0]] if ngram[0] not in NOT_WORDS else []
    return words


def add_word(arpa: Path, word: str, chance: float, target: Path) -> None:
    """Write a plain copy that has one more unigram. The chance is that of the word once the model has backed off."""
    with (gzip.open if is_gzipped(arpa) else open)(arpa, "rb") as lines, target.open("wb") as copy:
        try:
            for line in lines:
                count = re.fullmatch(rb"ngram\s+1\s*=\s*(\d+)\s*", line)
                copy.write(b"ngram 1=%d\n" % (int(count[1]) + 1) if count else line)
                if line.strip() == b"\\1-grams:":
                    copy.write(f"{math.log10(chance):.6f}\t{word}\n".encode())
                    break
            shutil.copyfileobj(lines, copy)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise UserError(f"{arpa} is damaged or cut short") from None


def ngrams_of(words: Sequence[str], order: int) -> Iterator[tuple[str, ...]]:
    return zip(*(itertools.islice(words, start, None) for start in range(order)), strict=False)


def _of_sentences(sentences: Collection[str], order: int) -> Iterator[tuple[str, ...]]:
    """With the marks of their starts and ends."""
    for sentence in filter(None, sentences):
        yield from ngrams_of(("<s>", *sentence.split(), "</s>"), order)


def learnt_from(arpa: Path, texts: Mapping[str, Collection[str]], known: Collection[str]) -> str | None:
    """The name of a text that the model was estimated on, if that can be told.

    Such a model lists nearly all the text's longest n-grams. Those of the `known` sentences prove nothing.
    """
    wanted = {ngram for text in texts.values() for n in _ORDERS for ngram in _of_sentences(text, n)}
    listed, order = set(), 1
    for ngram, _, _ in _ngrams(arpa):
        order = min(len(ngram), _ORDERS[-1])
        if ngram in wanted:
            listed.add(ngram)
    expected = wanted.intersection(_of_sentences(known, order))
    for name, text in texts.items() if order in _ORDERS else ():
        new = set(_of_sentences(text, order)) - expected
        if len(new) >= _FEWEST_NEW_NGRAMS and len(new & listed) >= _SHARE_LISTED_IN_A_LEAK * len(new):
            return name
    return None


def evaluate(arpa: Path, sentences: Collection[str], longest: int = 6) -> dict[str, float]:
    """The percentage of words out of the vocabulary, and the perplexity of the others and of sentence ends."""
    padded = [("<s>", *sentence.split(), "</s>") for sentence in sentences if sentence]
    wanted = {ngram for n in range(1, longest + 1) for ngram in _of_sentences(sentences, n)}
    model = {ngram: weights for ngram, *weights in _ngrams(arpa) if ngram in wanted}
    total, known, unknown = 0.0, 0, 0
    for each in padded:
        for end in range(2, len(each) + 1):
            ngram = each[max(0, end - longest) : end]
            if ngram[-1:] not in model:
                unknown += 1
                continue
            while ngram not in model:
                total += model.get(ngram[:-1], (0, 0))[1]
                ngram = ngram[1:]
            total, known = total + model[ngram][0], known + 1
    words = known + unknown - len(padded)
    return {"oov_rate": 100 * unknown / max(words, 1), "perplexity": 10 ** (-total / max(known, 1))}
