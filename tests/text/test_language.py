import gzip
import random
import re

import pytest
from support import run

from lebench.corpora.synthetic.sentences import all_sentences
from lebench.errors import UserError
from lebench.text import g2p, ngram
from lebench.text.lexicon import Pronouncer, read_lexicon
from lebench.text.phones import PHONES


def test_pronunciations():
    lexicon = g2p.pronounce(["l'", "bonjour", "parking", "les", "12", "???", "a" * 500, "-v"])
    spelt = {word: ["".join(variant) for variant in variants] for word, variants in lexicon.items()}
    assert (spelt["l'"], spelt["bonjour"], spelt["les"], spelt["12"]) == (["l"], ["bɔ̃ʒuʁ"], ["le", "lez"], ["duz"])
    assert "???" not in lexicon
    assert {phone for variants in lexicon.values() for variant in variants for phone in variant} <= set(PHONES)


def spoken(*words):
    return {word: ["".join(variant) for variant in variants] for word, variants in g2p.pronounce(words).items()}


def test_french_words_are_not_read_as_english():
    usual = {"mythes": "mit", "menthe": "mɑ̃t", "jury": "ʒyʁi", "dos": "do", "ethnie": "ɛtni", "calife": "kalif"}
    usual |= {"parking": "paʁkiŋ", "gagner": "ɡaɲe", "oublier": "ublije", "absent": "apsɑ̃", "jouent": "ʒu"}
    assert {word: variants[0] for word, variants in spoken(*usual).items()} == usual


def test_variants_for_liaison_and_mute_e():
    expected = {"y": {"i", "j"}, "tous": {"tu", "tus"}, "dix": {"di", "dis", "diz"}, "fils": {"fis"}, "mm": {"m"}}
    expected |= {"semaine": {"səmɛn", "smɛn"}, "samedi": {"samdi", "samədi"}, "table": {"tabl", "tablə"}}
    expected |= {"petit": {"pti", "pətit"}, "autres": {"otʁ", "otʁəz"}}
    found = spoken(*expected, "vendredi")
    assert {word: variants & set(found[word]) for word, variants in expected.items()} == expected
    assert found["vendredi"] == ["vɑ̃dʁədi"]


def test_the_lexicon_command(tmp_path):
    assert run("lebench", "lexicon", stdin="les\nbon jour\n\nles ?\n").splitlines() == [
        *("bon b ɔ̃", "bon b ɔ n", "jour ʒ u ʁ", "les l e", "les l e z")
    ]
    (tmp_path / "mine").write_text("roue rr ou\n")
    assert run("lebench", "lexicon", "--lexicon", tmp_path / "mine", "--profile", "ester", stdin="Où ?") == "où ou\n"


@pytest.mark.parametrize("layout", ["{} {}", "{}\t1.0\t{}", "{}(2) {}", "{}\t0.99\t0.14\t1.0\t2.05\t{}"])
def test_a_users_lexicon_is_completed_in_its_own_phones(tmp_path, layout):
    entries = {"BON": "bb on", "jour": "jj ou rr", "<unk>": "SPN"}
    (tmp_path / "lexicon").write_text("".join(layout.format(*entry) + "\n" for entry in entries.items()))
    lexicon = Pronouncer(read_lexicon(tmp_path / "lexicon", str.lower)).lexicon(["bon", "bonjour"])
    assert lexicon == {"bon": [("bb", "on")], "bonjour": [("bb", "on", "jj", "ou", "rr")]}


def test_phones_must_be_apart(tmp_path):
    (tmp_path / "lexicon").write_text("bonjour\tbɔ̃ʒuʁ\n")
    with pytest.raises(UserError, match="expected spaces between the phones"):
        read_lexicon(tmp_path / "lexicon", str.lower)


def test_perplexity_equals_opengrms(tmp_path):
    sentences = [sentence.lower() for sentence in all_sentences(random.Random(0))]
    ngram.estimate(sentences[:150], tmp_path / "lm.arpa")
    (tmp_path / "text").write_text("\n".join(sentences[150:200]) + "\n")
    script = "ngramread --ARPA lm.arpa lm.fst; ngramsymbols < text > words; "
    script += "farcompilestrings --symbols=words --keep_symbols text | ngramperplexity lm.fst -"
    expected = float(re.search(r"perplexity = (\S+)", run("bash", "-ec", script, cwd=tmp_path))[1])
    (tmp_path / "lm.arpa.gz").write_bytes(gzip.compress((tmp_path / "lm.arpa").read_bytes()))
    assert ngram.evaluate(tmp_path / "lm.arpa.gz", sentences[150:200]) == pytest.approx(
        {"oov_rate": 0, "perplexity": expected}, rel=1e-3
    )
    assert ngram.evaluate(tmp_path / "lm.arpa", ["le facteur zozote un"])["oov_rate"] == 25


def test_a_cut_arpa_file_is_an_error(tmp_path):
    (tmp_path / "lm").write_text("\\data\\\nngram 1=2\n\n\\1-grams:\n-1 oui\n")
    with pytest.raises(UserError, match="not a whole ARPA model"):
        ngram.vocabulary(tmp_path / "lm")
