"""`--lang` in a recipe and in the probe, on German that espeak-ng speaks."""

import json
import random

import pytest
import soundfile
from own_recipes import CONFIGS, OwnRecipe
from support import BASE_MODEL, Recipe, run, write_files

import lebench
from lebench.corpora.synthetic.speech import VOICES, speak_varied
from lebench.text.language_codes import LanguageCode

PARTS = (
    ("Der Bäcker", "Die Ärztin", "Mein Nachbar", "Das Team", "Unsere Lehrerin", "Ein Kind"),
    ("kauft", "sucht", "bringt", "zählt", "findet", "malt"),
    ("2", "3", "7", "12", "20", "100"),
    ("Äpfel", "Bücher", "Zeitungen", "Stühle", "Würste", "Häuser"),
    ("am Montag", "in München", "nach der Schule", "im Garten", "für dich", "heute früh"),
)
SIZES = {"train": 160, "dev": 12, "test": 30}


def test_a_recipe_refuses_an_unknown_language_and_a_french_profile(tmp_path):
    recipe = Recipe("template", tmp_path)
    assert "--lang takes a language's code" in recipe("--lang", "german", fails=True)
    assert "ester is only for French" in recipe("--lang", "de", "--normalise", "ester", fails=True)


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    """No voice and no sentence is in two sets."""
    home, generator = tmp_path_factory.mktemp("german") / "recipe", random.Random(0)
    run("lebench", "new", home)
    write_files(home, **{"tiny.yaml": CONFIGS["hybrid"].replace("epochs: 2", "epochs: 8")})
    options = {"preset": "small", "train-config": "tiny.yaml", "system": "hybrid", "nj": 1, "ngpu": 0, "lang": "de"}
    recipe = OwnRecipe(home, options)
    sentences = iter(dict.fromkeys(" ".join(map(generator.choice, PARTS)) + "." for _ in range(1000)))
    for name, size in SIZES.items():
        rows = []
        for number in range(size):
            sentence, voice = next(sentences), generator.choice(VOICES[name])
            samples = speak_varied(sentence, voice, generator, 16000, LanguageCode("de"))
            soundfile.write(home / f"{name}{number}.wav", samples, 16000)
            rows.append({"audio": f"{name}{number}.wav", "speaker": voice, "text": sentence})
        recipe.write_table(name, rows)
    return recipe


def phones_of(lang):
    return [line for line in (lang / "phones.txt").read_text().splitlines() if not line.startswith("#")]


@pytest.mark.slow
def test_the_hybrid_system_learns_german(german):
    # The last line has phones that no training word has.
    lines = [f"{subject} {verb} {number} Pfirsiche" for subject, verb, number in zip(*PARTS[:3], strict=True)]
    write_files(german.home, **{"more.txt": "\n".join([*lines, "Schöne Journalisten joggen"]) + "\n"})
    german("--lm-text", "more.txt")
    score = german.scores["test"]
    print("WER", score["value"], score["ci95"])
    assert score["value"] < 15
    assert score["normaliser"] == "basic-2-de"

    data = german.home / "data"
    assert "zwölf ts v œ l f\n" in (data / "lang/lexicon.txt").read_text()
    assert "journalisten " in (data / "lang_lm_large/lexicon.txt").read_text()
    assert phones_of(data / "lang") == phones_of(data / "lang_lm_train") == phones_of(data / "lang_lm_large")

    assert "--normalise basic --lang de" in (german.experiment / "run.sh").read_text()
    model = (german.experiment / "final.mdl").stat().st_mtime_ns
    run(german.experiment / "run.sh")
    assert (german.experiment / "final.mdl").stat().st_mtime_ns == model


@pytest.mark.slow
def test_another_language_gets_another_lexicon_of_the_same_words(german, tmp_path):
    recipe, lexicons = german.copy(tmp_path / "copy"), []
    recipe.edit("run.sh", "step lang lm gmm ivectors supervision", "step lang")
    for lang in ("de", "nl", "fr"):
        recipe("--lang", lang, "--normalise", "commonvoice", "--stop-stage", 2)
        lexicons.append((recipe.home / "data/lang/lexicon.txt").read_text())
    assert len(set(lexicons)) == 3


@pytest.mark.slow
def test_the_probe_ranks_encoders_on_german(german, base_encoder, tmp_path):
    table, options = german.home / "train.tsv", ["--minutes", 2, "--out", tmp_path, "--nj", 1, "--ngpu", 0, "--json"]
    found = json.loads(
        run("lebench", "probe", table, "--lang", "de", "--ssl", "none", base_encoder, BASE_MODEL, *options)
    )
    best = {each["encoder"]: each for each in reversed(found["results"])}
    print(*best.values(), sep="\n")
    assert best[BASE_MODEL]["ci95"][1] < min(best[name]["ci95"][0] for name in ("none", str(base_encoder)))
    assert lebench.probe(table, "none", minutes=2, out=tmp_path, lang="de")["sample"] == found["sample"]
    refusal = run("lebench", "probe", table, "--lang", "wo", "--ssl", "none", *options, fails=True)
    assert "cannot pronounce the language wo" in refusal


@pytest.mark.slow
def test_the_best_layer_is_chosen_on_german_phones(german, base_encoder):
    german("--system", "e2e", "--train-config", "", "--ssl", base_encoder, "--layer", "best", "--stop-stage", 3)
    (sample,) = german.home.glob("exp/probe/sample_*")
    phones = {name for timed in json.loads((sample / "phones.json").read_text()).values() for name, _ in timed}
    assert {"ç", "ts", "aɪ"} <= phones
