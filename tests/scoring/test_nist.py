import random
import re
import shutil

import pytest
from support import run, write_files

from lebench.errors import UserError
from lebench.scoring.files import score_files
from lebench.text.normalise import Normaliser


def by_sclite(reference, hypothesis):
    files = ["-r", reference, reference.suffix[1:], "-h", hypothesis, hypothesis.suffix[1:]]
    printed = run(
        "sclite", *files, *(["-i", "wsj"] if reference.suffix == ".trn" else []), "-D", "-F", "-o", "rsum", "stdout"
    )
    _, words, _, *errors = map(int, re.findall(r"\d+", re.search(r"\|\s*Sum\s.*", printed)[0])[:6])
    return words, *errors


def ours(reference, hypothesis, profile="none"):
    return score_files(reference, hypothesis, Normaliser(profile)).counts[2:]


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("lvc_ref.stm", "lvc_hyp.ctm"),
        ("lvc_refe.stm", "lvc_hyp.ctm"),
        ("stm2ctm_missing.ref.stm", "stm2ctm_missing.hyp-missfile1.ctm"),
        ("csrnab.ref", "csrnab.hyp"),
    ],
)
def test_counts_equal_sclite_on_its_own_samples(real_data, tmp_path, reference, hypothesis):
    names = (name if name.endswith("tm") else f"{name}.trn" for name in (reference, hypothesis))
    pair = [tmp_path / name for name in names]
    for name, copy in zip((reference, hypothesis), pair, strict=True):
        shutil.copyfile(real_data / "samples/sclite" / name, copy)
    assert ours(*pair) == by_sclite(*pair)


@pytest.mark.parametrize("seed", range(10))
def test_counts_equal_sclite_on_random_shows(tmp_path, seed):
    generator, stm, ctm = random.Random(seed), [], []
    said = ["un", "Deux", "trois", "(euh)", "{ oui / ouais / @ }", "bou-"]
    for show in ("a", "b"):
        end = 1.0
        for _ in range(12):
            start = end + generator.choice([0, 0, 1.5])
            end = start + generator.randint(1, 3)
            text = " ".join(generator.choices(said, k=generator.randint(0, 5)))
            stm.append(
                f"{show} 1 s {start} {end} <o> {generator.choice([text] * 4 + ['ignore_time_segment_in_scoring'])}\n"
            )
        for start in sorted(generator.sample(range(int(2 * end) + 6), 30)):
            word = generator.choice(["un", "deux", "euh", "(euh)", "oui", "bouche"])
            ctm.append(f"{show} 1 {start / 2 - 0.25 * (start > 0)} 0.5 {word}\n")
    write_files(tmp_path, **{"r.stm": "".join(stm), "h.ctm": "".join(ctm)})
    assert ours(tmp_path / "r.stm", tmp_path / "h.ctm") == by_sclite(tmp_path / "r.stm", tmp_path / "h.ctm")


def test_both_sides_are_normalised_and_ignored_time_is_not_scored(tmp_path):
    stm = "s 1 a 0 2 <o,f0,male> Euh, l'été à 18h30 [rire]\ns 1 excluded_region 2 4 ignore_time_segment_in_scoring\n"
    words = [
        "0.1 0.2 l'été",
        "0.5 0.1 À",
        "0.7 0.2 dix-huit",
        "1 0.2 heures",
        "1.5 0.2 30",
        "2.5 0.5 bruit",
        "4.5 0.2 non",
    ]
    (tmp_path / "r.stm").write_bytes((stm + "s 1 inter_segment_gap 4 5 <o,f0,>\n").encode("cp1252"))
    (tmp_path / "h.ctm").write_text("".join(f"S 1 {word}\n" for word in reversed(words)))
    assert ours(tmp_path / "r.stm", tmp_path / "h.ctm", "ester") == (8, 0, 0, 1)


@pytest.mark.parametrize(
    ("stm", "ctm", "message"),
    [
        ("s 1 a 0 oui\n", "", "r.stm:1: 'oui' is not a time"),
        ("s 1 a 2 1 oui\n", "", "r.stm:1: the end"),
        ("s 1 a 0 1 oui\n", ";;\ns 1 0 oui\n", "h.ctm:2: expected"),
        ("s 1 a 0 1 oui\n", "s A 0 1 oui\n", "the file s with channel a is not in the reference"),
    ],
)
def test_bad_files(tmp_path, stm, ctm, message):
    write_files(tmp_path, **{"r.stm": stm, "h.ctm": ctm})
    with pytest.raises(UserError, match=message):
        ours(tmp_path / "r.stm", tmp_path / "h.ctm")


def random_transcript(generator, depth=0):
    items = []
    for _ in range(generator.randint(depth > 0, 4)):
        if depth < 2 and generator.random() < 0.3:
            space = generator.choice(["", " "])
            choices = [random_transcript(generator, depth + 1) for _ in range(generator.randint(2, 3))]
            items.append("{" + space + f"{space}/{space}".join(choices) + space + "}")
        else:
            items.append(generator.choice(["un", "deux", "Deux", "de-", "(un)", "@", "un;tag", "trois"]))
    return " ".join(items)


@pytest.mark.parametrize("seed", range(5))
def test_counts_equal_sclite_with_nested_alternatives_on_both_sides(tmp_path, seed):
    generator = random.Random(seed)
    for name in ("r.trn", "h.trn"):
        (tmp_path / name).write_text("".join(f"{random_transcript(generator)} (abc{n})\n" for n in range(100)))
    assert ours(tmp_path / "r.trn", tmp_path / "h.trn") == by_sclite(tmp_path / "r.trn", tmp_path / "h.trn")


def test_a_ctm_reference(tmp_path):
    for name, words in (("r.ctm", "le bac part"), ("h.ctm", "le bar part là")):
        (tmp_path / name).write_text("".join(f"s 1 {n} 0.5 {word}\n" for n, word in enumerate(words.split())))
    assert ours(tmp_path / "r.ctm", tmp_path / "h.ctm") == by_sclite(tmp_path / "r.ctm", tmp_path / "h.ctm")
