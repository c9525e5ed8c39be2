"""A file is read as what it is, or refused with the cause."""

import json
import unicodedata

import numpy as np
import pytest
from support import run, write_files

import lebench
from lebench.errors import UserError
from lebench.scoring.files import score_files
from lebench.text.normalise import Normaliser

REFERENCES = {"u1": "Oui, le bac part", "u2": "il pleut"}
HYPOTHESES = {"u1": "Oui, le bar part", "u2": "il pleut"}


def counts(folder, reference, hypothesis, **options):
    write_files(folder, ref=reference, hyp=hypothesis)
    found = score_files(folder / "ref", folder / "hyp", Normaliser(), **options).counts
    return found.errors, found.words


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{0}\t{1}"),
        ("", '{0},"{1}"'),
        ("", "{0},{1}"),
        ("", "{0};{1}"),
        ("", "{0}|{1}"),
        ("", "{1} ({0})"),
        ("", "{1} ({0} -1234)"),
        ("id text\n", "{0} {1}"),
        (",text\n", '{0},"{1}"'),
        ("segment\tcontenu\n", "{0}\t{1}"),
        ("Résultats\n\nUtt ID\tTranscription\n", "{0}\t{1}"),
        ("speaker,sentence,id\n", 'anne,"{1}",{0}'),
    ],
)
def test_layouts_of_ids_and_texts(tmp_path, header, line):
    sides = (header + "\n".join(line.format(*pair) for pair in side.items()) for side in (REFERENCES, HYPOTHESES))
    assert counts(tmp_path, *sides) == (1, 6)


def test_ids_of_a_data_directory_may_look_like_words(tmp_path):
    write_files(tmp_path / "data", text="Zoé oui\n", utt2spk="Zoé Zoé\n")
    write_files(tmp_path, hyp="Zoé non\n")
    assert score_files(tmp_path / "data/text", tmp_path / "hyp", Normaliser()).counts.errors == 1


def test_stm_and_ctm_under_other_names(tmp_path):
    assert counts(tmp_path, "s 1 anne 0 2 le bac\n", "s 1 0.1 0.2 le\ns 1 0.5 0.2 bar\n") == (1, 2)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "message"),
    [
        ("il pleut\nnous partons\n", "il pleut\nnous parlons\n", "such as 'il', and seem to have no ids"),
        ("Paris dort\nLyon veille\n", "Paris dort\nLyon veille\n", "seem to have no ids"),
        ("Oui, merci\nNon, jamais\n", "Oui, merci\nNon, jamais\n", "seem to have no ids"),
        ("u1\tanne\toui\n", "u1 oui\n", "ref:1: more than two columns"),
        ("id,ref,hyp\nu1,oui,non\n", "u1 oui\n", "both ref and hyp could be the text"),
        ('{"id": "u1", "text": "oui"}\n', "u1 oui\n", "found JSON or subtitles"),
        ("id,text,en\nu1,oui je pars,yes I am leaving\n", "u1 oui\n", "both text and en could be the text"),
        ("u1 0.00 2.50 oui\n", "u1 0.00 2.50 non\n", "each id is followed by two times"),
        ("oui (u1)\n", "u1 oui\n", "has TRN and .* lines with an id"),
        ("s 1 a 0.0 2.0 le bac\n", "s 1 100.0 200 le\ns 1 900.0 300 bac\n", "its times are not in seconds"),
        ("s 1 a 0.0 2000.0 le bac\n", "s 1 0.1 0.2 le\n", "the reference's times are not in seconds"),
    ],
)
def test_what_cannot_be_told_is_refused(tmp_path, reference, hypothesis, message):
    with pytest.raises(UserError, match=message):
        counts(tmp_path, reference, hypothesis)


def test_the_user_may_say_whether_there_are_ids(tmp_path):
    write_files(tmp_path, ref="un le bac\nle il pleut\n", hyp="un le bar\nle il pleut\n")
    for flag, words in (("--lines", 6), ("--ids", 4)):
        score = json.loads(run("lebench", "score", "wer", "ref", "hyp", flag, "--json", cwd=tmp_path))
        assert (score["errors"], score["ref_tokens"]) == (1, words)
    with pytest.raises(UserError, match="start with ids, such as u1"):
        counts(tmp_path, "u1 oui\nu2 non\n", "u1 oui\nu2 si\n", by_line=True)


@pytest.mark.parametrize("optional", ["", "euh"])
def test_a_loop_is_scored_as_insertions(tmp_path, optional):
    """With an optional word, sclite aligns, which alone miscounts past 32,767 words."""
    found = counts(tmp_path, f"u1 merci bien à vous\nu2 oui {optional}", f"u1 merci{' bien' * 50_001} à vous\nu2 oui")
    assert found == (50_000, 5 + bool(optional))


def test_decomposed_accents_do_not_lower_bleu():
    text = "el niño comió más después"
    assert lebench.score("bleu", {"a": text}, {"a": unicodedata.normalize("NFD", text)})["value"] == pytest.approx(100)


@pytest.mark.parametrize("hypothesis", ["à <ville> Pau > pour <nuits> trois >", "à <ville> Pau <nuits> trois"])
def test_concepts_that_come_before_their_words(hypothesis):
    score = lebench.score("concepts", {"a": "à <ville> Pau > pour <nuits> deux >"}, {"a": hypothesis})
    assert (score["errors"], score["concept_value"]["errors"], score["ref_tokens"]) == (0, 1, 2)


@pytest.mark.parametrize("unit", [1000, 25, 4, 0.001])
def test_times_in_another_unit_are_refused(unit):
    times = np.arange(0, 60, 0.25)
    with pytest.raises(UserError, match="different spans of time"):
        lebench.score("ccc", {"r": (times, np.sin(times))}, {"r": (unit * times, np.sin(times))})
    assert lebench.score("ccc", {"r": (times, np.sin(times))}, {"r": (times[:9], np.sin(times[:9]))})["missing_points"]
