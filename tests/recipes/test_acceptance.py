"""Real encoders, trained to a useful score. About two hours on 2 cores."""

import re
import shutil

import pytest
from support import BASE_MODEL, ROOT, Recipe, table

pytestmark = pytest.mark.slow
ENCODER = ["--ssl", BASE_MODEL, "--layer", 6]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    recipe = Recipe("demo", home, "--corpus", home / "downloads")
    recipe.output = recipe()
    return recipe


def test_the_demo_learns(demo):
    assert "synthetic" in demo.output.splitlines()[-1]
    assert "Probe on" in demo.output and "A - B" in demo.output
    for name, most in (("*/asr_facebook*", 15), ("*/asr_fbank*", 50), ("*/asr_hybrid_mfcc*", 15)):
        assert demo.result(name)["scores"]["test"]["value"] < most


@pytest.mark.parametrize(
    ("name", "task", "is_good", "has_collapsed"),
    [
        ("media", "slu", lambda rate: rate < 20, lambda rate: rate > 70),
        ("mtedx", "st", lambda bleu: bleu > 40, lambda bleu: bleu < 15),
    ],
)
def test_the_other_tasks_learn_and_listen(demo, name, task, is_good, has_collapsed):
    test, pattern = "test" if name == "media" else "test.fr-en", f"{name}/{task}-*_facebook*"
    assert is_good(demo.result(pattern)["scores"][test]["value"])

    # Each utterance gets the next one's audio.
    shuffled = shutil.copytree(demo.home / "data" / name / test, demo.home / "data" / name / "shuffled")
    (shuffled / ".import.json").unlink()
    keys, spans = zip(*table(shuffled / "segments").items(), strict=True)
    (shuffled / "segments").write_text(
        "".join(f"{key} {span}\n" for key, span in zip(keys, spans[1:] + spans[:1], strict=True))
    )
    folders = ["--datadir", shuffled.parent, "--expdir", demo.home / "exp" / name]
    config = ["--preset", "small", "--train-config", next((ROOT / "egs/demo/conf").glob(f"{name}.yaml"), "")]
    Recipe(name, demo.home, *config, *ENCODER, *folders, "--corpus", "", "--test-sets", "shuffled")()
    assert has_collapsed(demo.result(pattern)["scores"]["shuffled"]["value"])


def test_emotion_is_learnt_from_the_audio(demo):
    for name in ("recola/emotion_facebook*", "recola/emotion_fbank*"):
        assert demo.result(name)["scores"]["test_arousal_gru-64"]["value"] > 0.6

    # Each training recording gets the next one's ratings.
    shuffled = shutil.copytree(demo.home / "data/recola/train", demo.home / "data/recola/shuffled")
    (shuffled / ".import.json").unlink()
    for path in shuffled.glob("utt2trace_*"):
        keys, lines = zip(*table(path).items(), strict=True)
        path.write_text("".join(f"{key} {line}\n" for key, line in zip(keys, lines[1:] + lines[:1], strict=True)))
    recipe = Recipe("recola", demo.home, "--preset", "small", *ENCODER, "--datadir", shuffled.parent)
    recipe("--train-set", "shuffled", "--tag", "shuffled")
    assert all(abs(score["value"]) < 0.3 for score in recipe.result("shuffled")["scores"].values())


def test_an_encoder_on_real_french_speech_frozen_and_fine_tuned(real_data, tmp_path):
    recipe = Recipe("template", tmp_path, "--corpus", real_data / "corpora/fr-mini", "--preset", "small")
    recipe("--stop-stage", 2)
    recipe("--stage", 3, *ENCODER)
    dev = recipe.result()["scores"]["dev"]
    assert dev["value"] < 60
    assert dev["character_error_rate"] < 22

    recipe("--stage", 3, *ENCODER, "--finetune", "true", "--max-epoch", 6, "--tag", "tuned")
    assert recipe.result("tuned")["scores"]["dev"]["value"] < min(dev["value"], 49)


def test_the_hybrid_system_on_real_french_speech(real_data, tmp_path):
    """Within 3 points of Kaldi's own scripts, on their text: lower case, no remarks, digits as they are."""
    for name in ("train", "dev", "test"):
        lines = ["audio\tspeaker\ttext"]
        for row in (real_data / f"corpora/fr-mini/{name}.tsv").read_text().splitlines()[1:]:
            audio, speaker, text = row.split("\t")[:3]
            text = re.sub(r"\([^)]*\)|\[[^]]*]|[^\w']|_", " ", text.lower().replace("’", "'")).replace("'", "' ")
            lines.append(f"{real_data / 'corpora/fr-mini' / audio}\t{speaker}\t{text}")
        (tmp_path / f"{name}.tsv").write_text("\n".join(lines))
    recipe = Recipe("template", tmp_path, "--corpus", tmp_path, "--preset", "small", "--system", "hybrid")
    gmms = map(float, re.findall(r"%WER (\S+)", recipe("--normalise", "none")))
    dev = recipe.result("asr_*")["scores"]["dev"]
    assert dev["ref_tokens"] == 642
    for ours, kaldis in zip([*gmms, dev["value"]], [41.4, 38.2, 36.5, 35.8, 33.3], strict=True):
        assert ours <= kaldis + 3
