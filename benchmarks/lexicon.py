"""Phone errors of the lexicon against WikiPron, weighted by word frequency.

Usage: python benchmarks/lexicon.py fra_latn_broad.tsv FREQUENCIES
The first file is WikiPron's. The second has a word and its frequency on each line, the commonest first.
"""

import sys
from collections import defaultdict
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from lebench.text import espeak, g2p, phones

RANKS = ((0, 2000), (2000, 6000), (6000, 20000))
# Lists of frequencies drop the apostrophe.
ELIDED = {"c", "d", "j", "l", "m", "n", "s", "qu", "jusqu", "lorsqu", "puisqu", "quelqu"}


def rows(path):
    return [line.split("\t") for line in Path(path).read_text(encoding="utf-8").splitlines()]


def phone_errors(pronunciations, dictionary, frequencies):
    errors = total = 0
    for word, frequency in frequencies.items():
        distance, nearest = min((Levenshtein.distance(pronunciations[word], each), each) for each in dictionary[word])
        errors += frequency * distance
        total += frequency * len(nearest)
    return 100 * errors / total


def main(dictionary_file, frequency_file):
    dictionary = defaultdict(list)
    for word, sounds in rows(dictionary_file):
        dictionary[word.replace("œ", "oe")].append(phones.split(sounds))
    ranked = [(word.replace("œ", "oe"), float(count)) for word, count in rows(frequency_file) if word.isalpha()]
    ranked = [(word + "'" * (word in ELIDED), count) for word, count in ranked]
    for first, last in RANKS:
        frequencies = {word: count for word, count in ranked[first:last] if word in dictionary}
        answers = espeak.transcribe({word: word for word in frequencies})
        alone = {word: phones.split(ipa.replace("(en)", "").replace("(fr)", "")) for word, ipa in answers.items()}
        ours = {word: variants[0] for word, variants in g2p.pronounce(frequencies).items()}
        rates = " | ".join(f"{phone_errors(each, dictionary, frequencies):.2f}%" for each in (alone, ours))
        print(f"| {first + 1:,} to {last:,} ({len(frequencies):,}) | {rates} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
