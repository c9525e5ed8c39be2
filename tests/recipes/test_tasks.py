"""Understanding, translation and adaptation, with models too small to score well."""

import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file
from support import Recipe, kill_when, run, table, write_files

from lebench.corpora.synthetic import media, mtedx

SIZES = {"train": 40, "dev": 4, "test": 4}


def losses(folder, phase="valid"):
    return [epoch[phase]["loss"] for epoch in torch.load(folder / "checkpoint.pth")["reporter"]["stats"].values()]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    mtedx.synthesise(folder := tmp_path_factory.mktemp("mtedx"), SIZES)
    return folder


@pytest.fixture
def talks(corpus, tmp_path):
    return Recipe("mtedx", tmp_path, "--corpus", corpus, "--preset", "small", "--max-epoch", 2, "--nj", 1)


def test_media_trains_in_three_steps_and_scores_concepts(tmp_path):
    media.synthesise(tmp_path / "corpus", SIZES)
    steps = "[{words_only: true, model_conf: {ctc_weight: 1.0}}, {model_conf: {ctc_weight: 1.0}}]"
    write_files(tmp_path, **{"quick.yaml": f"max_epoch: 2\nfirst_steps: {steps}\n"})
    recipe = Recipe("media", tmp_path, "--corpus", tmp_path / "corpus", "--preset", "small", "--labels", "full")
    recipe.command += ["--train-config", str(tmp_path / "quick.yaml")]
    kill_when(recipe, "exp/*/step2/1epoch.pth")
    words_step = next(tmp_path.glob("exp/*/step1/checkpoint.pth")).stat().st_mtime_ns
    recipe("--stop-stage", 4)
    folder = recipe.experiment("slu-full_spectrogram_*")
    assert (folder / "step1/checkpoint.pth").stat().st_mtime_ns == words_step
    words, concepts, joint = (losses(path, "train") for path in (folder / "step1", folder / "step2", folder))
    recipe()
    result = recipe.result()
    assert result["training_utterances"] == {"used": 40, "a wizard's turn": 4}
    assert not any("wizard" in key for key in table(tmp_path / "data/test/text"))
    assert words[-1] < words[0] and joint[-1] < joint[0]
    assert concepts[0] < 0.7 * words[0]  # it starts from the first step's model
    files = tmp_path / "data/test/text.concepts_full", folder / "decode_test/text"
    assert json.loads(run("lebench", "score", "concepts", *files, "--json")).items() <= result["scores"]["test"].items()

    # Once it is scored, the first steps' models are deleted, and more epochs do without them.
    recipe("--max-epoch", 3, "--stop-stage", 4)
    assert losses(folder, "train")[:-1] == joint
    assert not list(folder.glob("step*/*.pth"))


def test_the_pairs_share_their_audio_and_features(talks):
    talks("--stop-stage", 3)
    archives = talks.archives()
    talks("--tgt-lang", "pt")
    assert talks.archives() == archives
    score, folder = talks.result("st-pt_fbank*")["scores"]["test.fr-pt"], talks.experiment("st-pt_fbank*")
    chrf = run(
        "sacrebleu",
        "ref.txt",
        "-i",
        "hyp.txt",
        "-m",
        "chrf",
        "-b",
        "-w",
        4,
        cwd=folder / "decode_test.fr-pt/score_bleu",
    )
    assert score["chrf"]["value"] == pytest.approx(float(chrf), abs=1e-3)


@pytest.mark.parametrize("regime", ["ssl", pytest.param("asr", marks=pytest.mark.slow)])
def test_adaptation_learns_resumes_and_serves_every_pair(talks, pretrained, regime):
    settings = {
        "ssl": "max_epoch: 12\nbatch_bins: 600\noptim_conf: {lr: 5e-4}\n",
        "asr": "max_epoch: 6\noptim2_conf: {lr: 2e-3}\nscheduler2: null\n",
    }
    write_files(talks.home, **{f"{regime}.yaml": settings[regime]})
    recipe = Recipe("mtedx", talks.home)
    recipe.command = [
        *talks.command,
        "--ssl",
        str(pretrained),
        "--adapt",
        regime,
        "--adapt-config",
        f"{talks.home}/{regime}.yaml",
    ]
    kill_when(recipe, f"exp/adapt-{regime}_*/1epoch.pth")
    recipe()
    folder = talks.experiment(f"adapt-{regime}_*")
    assert "The training was resumed" in (folder / "train.log").read_text()
    assert losses(folder)[-1] < losses(folder)[0]
    name = "encoder.layers.0.attention.q_proj.weight"
    after = transformers.AutoModel.from_pretrained(folder / "adapted").state_dict()[name]
    assert not torch.allclose(after, load_file(pretrained / "model.safetensors")[f"wav2vec2.{name}"], atol=1e-4)
    assert talks.result(f"st-en_*adapt-{regime}*")["adapted"]["name"] == str(folder / "adapted")

    printed = recipe("--tgt-lang", "es", "--stop-stage", 3)
    assert f"{folder}: up to date" in printed and "0 utterances to extract" in printed


def test_a_checkpoint_without_a_quantiser_is_refused(talks, large_encoder):
    assert "has no quantiser" in talks("--ssl", large_encoder, "--adapt", "ssl", fails=True)


def test_an_evaluation_talk_cannot_be_adapted_on(corpus, large_encoder, tmp_path):
    corpus = shutil.copytree(corpus, tmp_path / "corpus")
    shutil.rmtree(corpus / "fr-es/data/test")
    shutil.copytree(corpus / "fr-es/data/train", corpus / "fr-es/data/test")
    recipe = Recipe("mtedx", tmp_path, "--corpus", corpus, "--tgt-lang", "es", "--preset", "small")
    assert "is in both train.fr-en and test.fr-es" in recipe("--ssl", large_encoder, "--adapt", "asr", fails=True)


@pytest.mark.parametrize(
    ("task", "metric"), [("slu", "concept_er"), pytest.param("st", "bleu", marks=pytest.mark.slow)]
)
def test_the_template_does_both_tasks_and_predicts(spoken_corpus, tmp_path, task, metric):
    for name in SIZES:
        rows = [line.split("\t") for line in (spoken_corpus / f"fr/{name}.tsv").read_text().splitlines()[1:]]
        lines = (f"{spoken_corpus}/fr/clips/{row[1]}\t{row[2]}\t{row[2]} <phrase>\t{row[2].upper()}\n" for row in rows)
        (tmp_path / f"{name}.tsv").write_text("audio\ttext\tconcepts\ten\n" + "".join(lines))
    write_files(
        tmp_path,
        **{"quick.yaml": "max_epoch: 2\nfirst_steps: []\nsearch: {beam_size: 2, ctc_weight: 0.3, penalty: 3}\n"},
    )
    recipe = Recipe("template", tmp_path, "--corpus", tmp_path, "--preset", "small", "--task", task, "--nj", 1)
    assert "give the corpus a column named" in recipe("--labels", "full", "--tgt-lang", "es", fails=True)
    recipe("--train-config", tmp_path / "quick.yaml")
    assert recipe.result()["scores"]["test"]["metric"] == metric
    key, clip = table(tmp_path / "data/test/wav.scp").popitem()
    expected = table(recipe.experiment() / "decode_test/text")[key]
    assert expected and run("lebench", "predict", recipe.experiment(), clip) == f"{clip}\t{expected}\n"
