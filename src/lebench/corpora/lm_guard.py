"""Remove copies of evaluation sentences from the text of a language model.

A run of MIN_COPY_WORDS words is a copy by itself. A shorter sentence may occur in any text by chance, so the training
set's sentences of the same length serve as a control.
"""

import itertools
import re
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from lebench.text.ngram import ngrams_of

MIN_COPY_WORDS = 6
_SIGNIFICANCE_LEVEL = 0.05
_MIN_LEAKED_SHARE = 0.25  # of the long evaluation sentences: evidence that needs no control

type Ngram = tuple[str, ...]


def _group_by_length(ngrams: Iterable[Ngram]) -> dict[int, set[Ngram]]:
    groups = defaultdict(set)
    for ngram in ngrams:
        groups[len(ngram)].add(ngram)
    return groups


def _find_spans(words: Sequence[str], ngrams: Iterable[Ngram]) -> Iterator[slice]:
    for length, group in _group_by_length(ngrams).items():
        for start in itertools.compress(itertools.count(), map(group.__contains__, ngrams_of(words, length))):
            yield slice(start, start + length)


def _count_occurrences(words: Sequence[str], ngrams: Iterable[Ngram]) -> Counter[Ngram]:
    counts: Counter[Ngram] = Counter()
    for length, group in _group_by_length(ngrams).items():
        counts.update(filter(group.__contains__, ngrams_of(words, length)))
    return counts


def _exceeds_control(counts: Counter[Ngram], evaluation: Collection[Ngram], control: Collection[Ngram]) -> bool:
    """Return whether more evaluation than control sentences occur, by Fisher's exact test stratified by length."""
    import numpy as np
    from scipy.stats import hypergeom

    # A text may include the training transcripts. Those copies are not chance, so they are discounted.
    control_counts = sorted(counts[ngram] for ngram in control)
    transcript_copies = control_counts[len(control_counts) // 10] if control_counts else 0
    controls = _group_by_length(control)
    distribution, observed = np.ones(1), 0
    for length, group in _group_by_length(evaluation).items():
        hit_count = sum(counts[ngram] > 0 for ngram in group)
        total_hits = hit_count + sum(counts[ngram] > transcript_copies for ngram in controls[length])
        null = hypergeom(len(group) + len(controls[length]), total_hits, len(group))
        distribution = np.convolve(distribution, null.pmf(np.arange(min(len(group), total_hits) + 1)))
        observed += hit_count
    return bool(distribution[observed:].sum() < _SIGNIFICANCE_LEVEL)


def _select_short_copies(counts: Counter[Ngram], evaluation: Counter[Ngram], training: Counter[Ngram]) -> set[Ngram]:
    """Return the short evaluation sentences that are in the text only because it copies the evaluation sets.

    Each argument counts the same candidates: in the text, in the evaluation sets and in the training set.
    """
    unseen = [ngram for ngram in evaluation if not training[ngram]]
    short = [ngram for ngram in unseen if len(ngram) < MIN_COPY_WORDS]
    if not any(counts[ngram] for ngram in short):
        return set()
    long_hits = [counts[ngram] > 0 for ngram in unseen if len(ngram) >= MIN_COPY_WORDS]
    has_long_copies = bool(long_hits) and statistics.mean(long_hits) >= _MIN_LEAKED_SHARE
    # A sentence that the training set has once is as unseen, by the rest of that set, as these are.
    control = [
        ngram
        for ngram, count in training.items()
        if count == 1 and len(ngram) < MIN_COPY_WORDS and ngram not in evaluation
    ]
    if not (has_long_copies or _exceeds_control(counts, short, control)):
        return set()
    # A sentence that occurs more often than the copying explains is common in the text, and stays.
    copy_count = statistics.median_low(counts[ngram] / evaluation[ngram] for ngram in unseen if counts[ngram])
    return {ngram for ngram in short if 0 < counts[ngram] <= max(1, copy_count) * evaluation[ngram]}


class EvaluationText:
    def __init__(self, sentences: Iterable[str], training_sentences: Iterable[str]) -> None:
        self.sentences = Counter(tuple(words) for words in map(str.split, sentences) if words)
        self.training_sentences = [tuple(words) for words in map(str.split, training_sentences) if words]
        # Each run of a long sentence, and each short sentence whole.
        self.runs = {run for words in self.sentences for run in ngrams_of(words, min(len(words), MIN_COPY_WORDS))}
        training_runs = (run for words in self.training_sentences for run in ngrams_of(words, MIN_COPY_WORDS))
        self.common_runs = self.runs.intersection(training_runs)

    def _is_common_phrase(self, words: Sequence[str]) -> bool:
        """Return whether the training text has these words too, and they are not a whole evaluation sentence."""
        return self.common_runs.issuperset(ngrams_of(words, MIN_COPY_WORDS)) and tuple(words) not in self.sentences

    def _find_long_copies(self, words: Sequence[str]) -> Iterator[slice]:
        """Yield each stretch of MIN_COPY_WORDS or more that is all evaluation text. Short sentences add up to one."""
        mask = bytearray(len(words))
        for span in _find_spans(words, self.runs):
            mask[span] = b"\1" * (span.stop - span.start)
        spans = (slice(*match.span()) for match in re.finditer(b"\1{%d,}" % MIN_COPY_WORDS, mask))
        return (span for span in spans if not self._is_common_phrase(words[span]))

    def _find_short_copies(self, words: Sequence[str]) -> Iterator[slice]:
        """Yield the copies of short sentences within or across lines. There, a single word is only vocabulary."""
        # A long sentence is counted by its first words.
        evaluation = Counter(sentence[:MIN_COPY_WORDS] for sentence in self.sentences.elements() if len(sentence) > 1)
        candidates = {
            *evaluation,
            *(sentence for sentence in self.training_sentences if len(sentence) < MIN_COPY_WORDS),
        }
        training = _count_occurrences(list(itertools.chain.from_iterable(self.training_sentences)), candidates)
        return _find_spans(words, _select_short_copies(_count_occurrences(words, candidates), evaluation, training))

    def _find_copied_lines(self, lines: Iterable[str]) -> set[str]:
        """Return the short sentences that are copied as whole lines, though their words may be common elsewhere."""
        training = Counter(self.training_sentences)
        candidates = {" ".join(sentence): sentence for sentence in (*self.sentences, *training)}
        counts = Counter(candidates[line] for line in lines if line in candidates)
        return {" ".join(sentence) for sentence in _select_short_copies(counts, self.sentences, training)}

    def remove_copies(self, lines: Sequence[str]) -> tuple[list[str], int]:
        """Return the remaining text, and the number of lines that lost words."""
        words = [sys.intern(word) for line in lines for word in line.split()]
        mask = bytearray(len(words))
        for span in itertools.chain(self._find_long_copies(words), self._find_short_copies(words)):
            mask[span] = b"\1" * (span.stop - span.start)
        copied_lines = self._find_copied_lines(lines)
        remaining, changed_count, start = [], 0, 0
        for line in lines:
            line_words = line.split()
            line_mask = b"\1" if line in copied_lines else mask[start : start + len(line_words)]
            remaining += [" ".join(line_words[slice(*match.span())]) for match in re.finditer(b"\0+", line_mask)]
            changed_count += any(line_mask)
            start += len(line_words)
        return remaining, changed_count
