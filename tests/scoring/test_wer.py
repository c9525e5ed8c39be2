import json
import random
import re

import jiwer
import numpy as np
import pytest
from support import run, write_files

from lebench.scoring.groups import Units
from lebench.scoring.intervals import of_error_rate, resample
from lebench.scoring.wer import Scorer
from lebench.text.normalise import Normaliser


def score(references, hypotheses, profile="ester"):
    return Scorer(references, Normaliser(profile)).score(hypotheses)


def scored(reference, hypothesis, *options):
    return json.loads(run("lebench", "score", "wer", reference, hypothesis, "--json", *options))


def kaldi_totals(folder):
    printed = run("compute-wer", "--text", "--mode=all", f"ark:{folder}/ref", f"ark:{folder}/hyp")
    errors, words, wrong = re.search(r"\[ (\d+) / (\d+),.*?%SER \S+ \[ (\d+)", printed, re.DOTALL).groups()
    return int(errors), int(words), int(wrong)


def totals(summary):
    return summary["errors"], summary["ref_tokens"], summary["wrong_sentences"]


def write_pairs(folder, pairs):
    sides = ("".join(f"u{number:05d} {pair[side]}\n" for number, pair in enumerate(pairs)) for side in (0, 1))
    return write_files(folder, **dict(zip(("ref", "hyp"), sides, strict=True)))


def random_pairs(count, words, shortest=0):
    generator = random.Random(0)
    return [[" ".join(generator.choices(words, k=generator.randint(shortest, 9))) for _ in "rh"] for _ in range(count)]


@pytest.mark.parametrize("column", [1, 3])
def test_counts_equal_kaldi_on_real_recognisers(real_data, tmp_path, column):
    rows = [line.split("\t") for line in (real_data / "samples/hats/hats.txt").read_text().splitlines()[1:]]
    write_pairs(tmp_path, [(row[0], row[column]) for row in rows])
    assert totals(scored(tmp_path / "ref", tmp_path / "hyp", "--normalise", "none")) == kaldi_totals(tmp_path)


def test_counts_equal_kaldi_on_random_text(tmp_path):
    write_pairs(tmp_path, random_pairs(500, ["a", "é", "ab", "A", "*", ";;", "/", "("]))
    assert totals(scored(tmp_path / "ref", tmp_path / "hyp", "--normalise", "none")) == kaldi_totals(tmp_path)


def test_character_errors_equal_jiwer():
    references, hypotheses = zip(*random_pairs(200, ["le", "été", "a"], shortest=1), strict=True)
    result = score(*({str(n): text for n, text in enumerate(side)} for side in (references, hypotheses)), "none")
    assert result.character_error_rate() == pytest.approx(100 * jiwer.cer(list(references), list(hypotheses)))


@pytest.mark.parametrize("reference", ["", "[rire] !"])
def test_a_word_against_an_empty_reference_is_one_insertion(reference):
    counts = score({"a": reference, "b": "non"}, {"a": "oui", "b": "non"}).counts
    assert (counts.insertions, counts.errors, counts.words) == (1, 1, 1)


def test_optional_words_and_alternatives_cost_nothing():
    result = score({"a": "euh il (ne) dort { pas / point }"}, {"a": "il dort point"})
    assert (result.counts.errors, result.counts.words, result.character_error_rate()) == (0, 5, 0)
    assert result.aligner.startswith("sclite")


def test_markup_in_a_hypothesis_earns_nothing():
    counts = score({"a": "il (ne) dort"}, {"a": "il ne dort (bien) euh"}).counts
    assert (counts.insertions, counts.words) == (2, 3)


def test_punctuation_that_is_not_markup_is_text_to_sclite():
    odd = ';; a { b } / ( * "c:d,e" @ \\ %41% É'
    references = {"a": odd, "b": "il (ne) dort"}
    assert score(references, {"a": odd, "b": "il dort"}, "none").counts.errors == 0
    alignment = score(references, {"a": odd.replace("*", "}").lower()}, "none").alignments["a"]
    assert (alignment.reference, alignment.errors) == (odd.split(), 2)


def test_any_text_scores_no_error_against_itself():
    words = ["euh", "(ne)", "{ a / b c / @ }", "bou()", "{", "}", "(", "l'un", "12 %", "[b]", "/", "-", "x-"]
    texts = {str(number): pair[0] for number, pair in enumerate(random_pairs(300, words))}
    for profile in ("ester", "commonvoice", "none"):
        assert score(texts, texts, profile).counts.errors == 0


def test_hypotheses_are_joined_on_the_id(tmp_path):
    write_files(tmp_path, ref="a un deux\nb trois\nc quatre cinq\n", hyp="b trois\na un deux\n")
    summary = scored(tmp_path / "ref", tmp_path / "hyp")
    assert (summary["value"], summary["deletions"], summary["missing"]) == (40, 2, 1)
    assert run("lebench", "score", "wer", tmp_path / "ref", tmp_path / "hyp").splitlines()[:3] == [
        "%WER 40.00 [ 2 / 5, 0 ins, 2 del, 0 sub ]",
        "%SER 33.33 [ 1 / 3 ]",
        "Scored 3 sentences, 1 not present in hyp.",
    ]


@pytest.mark.parametrize(("hypotheses", "message"), [("a un\na deux\n", "hyp:2: the id a"), ("z un\n", "z has no")])
def test_repeated_and_unknown_ids_are_errors(tmp_path, hypotheses, message):
    write_files(tmp_path, ref="a un\n", hyp=hypotheses)
    assert message in run("lebench", "score", "wer", tmp_path / "ref", tmp_path / "hyp", fails=True)


def test_the_interval_is_that_of_resampling_utterances():
    generator = np.random.default_rng(1)
    lengths = generator.integers(1, 20, 300)
    errors = generator.binomial(lengths, generator.beta(1, 4, 300))
    draws = generator.integers(0, 300, (10_000, 300))
    expected = np.percentile(100 * errors[draws].sum(1) / lengths[draws].sum(1), [2.5, 97.5])
    assert of_error_rate(resample(np.column_stack([errors, lengths]), Units("utterances"))) == pytest.approx(
        expected, abs=0.15
    )
