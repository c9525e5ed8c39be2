"""Codes, profiles and pronunciations of other languages than French."""

import json
import random

import pytest
from support import run, write_files

import lebench
from lebench.errors import UserError
from lebench.tasks.translation import Translation
from lebench.text import figures, other_g2p
from lebench.text.language_codes import LanguageCode
from lebench.text.lexicon import Pronouncer, within_phone_set
from lebench.text.nearest_phones import nearest
from lebench.text.normalise import Normaliser


@pytest.mark.parametrize(
    ("typed", "normaliser", "in_whisper"),
    [
        ("fr", "ester-2", "fr"),
        ("fr-CA", "ester-2", "fr"),
        ("de", "basic-2-de", "de"),
        ("pt_BR", "basic-2-pt-br", "pt"),
        ("nb", "basic-2-nb", "no"),
    ],
)
def test_a_code_chooses_the_profile(typed, normaliser, in_whisper):
    assert (Normaliser(lang=typed).id, LanguageCode.parse(typed).in_whisper) == (normaliser, in_whisper)


@pytest.mark.parametrize("typed", ["", "xx", "german", "deu", "de-", "de+m1", "data/lang", "de\n"])
def test_an_unknown_code_is_refused(typed):
    with pytest.raises(UserError, match="--lang takes a language's code"):
        Normaliser(lang=typed)


def test_ester_is_only_for_french():
    with pytest.raises(UserError, match="ester is only for French"):
        Normaliser("ester", lang="de")


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("de", "1.200 Gäste, 3,05 % mehr", "eintausendzweihundert gäste drei komma null fünf prozent mehr"),
        ("de", "1990 waren es 10 000 <ah> MP3", "neunzehnhundertneunzig waren es zehntausend mp3"),
        ("en", "The 21st: 1,500.5 or 007", "the twenty first one thousand five hundred point five or zero zero seven"),
        ("en", "Rooms 3 101", "rooms three one hundred and one"),
        ("en", "I’m (not) M. Cœur, hum", "i'm not m cœur hum"),
        (
            "de",
            "-5 Grad (\u22122,5), A-4, 3-5, 3 -5",
            "minus fünf grad minus zwei komma fünf a vier drei fünf drei fünf",
        ),
        ("ru", "2,5", "два запятая пять"),
        ("es", "3,5", "tres coma cinco"),
        ("es-mx", "3.5", "tres punto cinco"),
        ("pt", "16", "dezasseis"),
        ("pt-br", "16, IRMÃ…", "dezesseis irmã"),
        ("it", "L'acqua", "l'acqua"),
        ("tr", "IŞIK İzmir'de", "ışık izmir'de"),
        ("ca", "Col·legi", "col·legi"),
        ("fr", "25 €", "25"),
    ],
)
def test_the_basic_profile_follows_the_language(lang, text, expected):
    assert lebench.normalise(text, "basic", lang) == expected


@pytest.mark.parametrize("lang", ["en", "de", "es", "pt-br", "tr", "ru", "uk", "cy", "sw"])
def test_a_second_pass_changes_nothing(lang):
    generator, normalise = random.Random(0), Normaliser(lang=lang).reference
    pieces = [*"0123456789 .,'’%-()<>Iİl·²٣\u00a0\u0301", "000", "th", "Wort", " ", "19"]
    for _ in range(400):
        text = "".join(generator.choices(pieces, k=generator.randrange(16)))
        assert normalise(normalise(text)) == normalise(text), text


def test_a_language_that_num2words_lacks_keeps_its_figures_and_says_so(monkeypatch):
    warnings = []
    monkeypatch.setattr(figures.log, "warning", lambda *message: warnings.append(message))
    assert lebench.normalise("Nit 25 ak 3", lang="wo") == "nit 25 ak 3"
    assert len(warnings) == 1


def spoken(lang, words):
    lexicon = other_g2p.pronounce(words.split(), LanguageCode.parse(lang))
    return [" | ".join(map(" ".join, variants)) for variants in lexicon.values()]


@pytest.mark.parametrize(
    ("lang", "words", "expected"),
    [
        ("de", "zeit team durch ???", ["ts aɪ t", "t iː m", "d ʊ ɾ ç"]),
        ("de", "des", ["d ɛ s"]),
        ("es", "les zapato", ["l e s", "θ a p a t o"]),
        ("es-ar", "zapato", ["s a p a t o"]),
        ("en", "car", ["k ɑː"]),
        ("en-us", "car a", ["k ɑːɹ", "ɐ | eɪ"]),
        ("ru", "в мать", ["v | v ɛ", "m ɑ tʲ"]),
        ("vi", "má mà", ["m aː3", "m aː2"]),
        ("zh", "妈 麻 马 骂", ["m ɑ55", "m ɑ35", "m ɑ214", "m ɑ51"]),
    ],
)
def test_pronunciations(lang, words, expected):
    assert spoken(lang, words) == expected


@pytest.mark.parametrize(
    ("phone", "expected"), [("aː", "a"), ("ɪ", "i"), ("θ", "s"), ("aɪ", "a i"), ("o51", "o55"), ("ʘ", "")]
)
def test_a_new_phone_becomes_the_nearest(phone, expected):
    assert nearest(phone, ["a", "i", "s", "t", "o55", "o214"]) == tuple(expected.split())


def test_new_words_keep_to_the_phones_of_the_training_words():
    generator, pronouncer = random.Random(0), Pronouncer({}, LanguageCode("de"))
    training = pronouncer.lexicon(["sieben", "katzen", "laufen", "durch", "morgen", "nebel"])
    phone_set = pronouncer.phone_set(training)
    words = {"".join(generator.choices("abcdefghijklmnopqrstuvwxyzäöüß", k=6)) for _ in range(200)}
    lexicon = pronouncer.lexicon(words)
    fitted = within_phone_set(lexicon, phone_set)
    assert set(pronouncer.phone_set(fitted)) <= set(phone_set) < set(pronouncer.phone_set(lexicon | training))
    assert fitted.keys() == words
    assert within_phone_set(training, phone_set) == training


def test_a_users_lexicon_is_completed_in_its_own_phones():
    pronouncer = Pronouncer({"zeit": [("TS", "AY", "T")], "mein": [("M", "AY", "N")]}, LanguageCode("de"))
    assert pronouncer.lexicon(["nein"]) == {"nein": [("N", "AY", "N")]}


def test_a_language_that_espeak_lacks_needs_a_lexicon():
    wolof, given = LanguageCode("wo"), {"waaw": [("w", "aa", "w")]}
    with pytest.raises(UserError, match="cannot pronounce the language wo"):
        Pronouncer({}, wolof)
    assert Pronouncer(given, wolof).lexicon(["waaw", "déedéet"]) == given


def test_a_translation_is_named_after_its_languages():
    runs = [{}, {"lang": "fr-ca"}, {"lang": "pt-br"}]
    assert [Translation.condition({"tgt_lang": "en"} | each, {}) for each in runs] == ["fr-en", "fr-en", "pt-en"]


def test_the_commands_take_the_language(tmp_path):
    assert run("lebench", "normalise", "--lang", "de", stdin="2 Äpfel\n") == "zwei äpfel\n"
    assert run("lebench", "lexicon", "--lang", "es", stdin="chico\n") == "chico tʃ i k o\n"
    write_files(tmp_path, ref="u1 2 Äpfel\nu2 3 Birnen\n", hyp="u1 zwei äpfel\nu2 drei beeren\n")
    options = ["--lang", "de", "--json"]
    score = json.loads(run("lebench", "score", "wer", "ref", "hyp", *options, cwd=tmp_path))
    assert (score["value"], score["normaliser"]) == (25, "basic-2-de")
    comparison = json.loads(run("lebench", "compare", "ref", "hyp", "--ref", "ref", *options, cwd=tmp_path))
    assert abs(comparison["difference"]) == 25
