import filecmp
import json
import re
import shutil
from dataclasses import replace

import pytest
import soundfile
from support import BASE_MODEL, ROOT, Recipe, assert_anonymous, kill_when, run, table, write_files

from lebench.corpora.synthetic.etape import synthesise
from lebench.jobs.launch import Launcher
from lebench.scoring.alignment import align
from lebench.systems.hybrid import config
from lebench.systems.hybrid.chain import ChainTrainer
from lebench.systems.hybrid.kaldi import JobDirectory

QUICK = """
gmm: {mono: 300, tri1: [150, 600], tri2: [150, 600], tri3: [150, 600], mono_iterations: 12, iterations: 7}
cleanup: {enabled: true}
augmentation: {speeds: [1.0, 1.1], volume: true}
ivectors: {enabled: true, size: 10, gaussians: 16, iterations: 2}
leaves: 150
network: {width: 96, bottleneck: 32, time_strides: [1, 0, 3], head_width: 48}
training: {epochs: 4, minibatch: 16}
search: {beam: 10, lattice_beam: 4, lm_weights: [9, 11], penalties: [0, 1]}
"""
WRONG = "le piano dessine la rue"


@pytest.fixture(scope="module")
def etape(tmp_path_factory):
    """Every part of the hybrid system is on. One training transcript is wrong, and the LM's text holds test."""
    home = tmp_path_factory.mktemp("JOB") / "l'été $HOME"
    synthesise(home / "corpus", {"train": 160, "dev": 12, "test": 12})
    show = next(home.glob("corpus/train/*.trs"))
    show.write_bytes(re.sub(rb"\n[^<\n]+ \.\n", f"\n{WRONG}\n".encode(), show.read_bytes(), count=1))
    (home / "quick.yaml").write_text(QUICK)
    recipe = Recipe(
        "etape", home, "--corpus", home / "corpus", "--preset", "small", "--train-config", home / "quick.yaml"
    )
    recipe.command += ["--lm-text", str(home / "corpus")]
    recipe.output = recipe()
    recipe.folder = recipe.experiment("asr_hybrid_mfcc_*")
    return recipe


@pytest.fixture
def copy(etape, tmp_path):
    recipe = etape.copy(tmp_path / "copy")
    recipe("--stop-stage", 2)
    return recipe


def test_every_model_learns(etape):
    gmms = re.findall(r"%WER (\S+) .*_(mono|tri\w+)/decode_dev/wer_", etape.output)
    assert [name for _, name in gmms] == ["mono", "tri1", "tri2", "tri3", "tri3_cleaned"]
    scores = etape.result(etape.folder.name)["scores"]
    assert list(scores) == ["dev", "test", "dev_large", "test_large"]
    assert max(float(wer) for wer, _ in gmms) < 10
    assert max(score["value"] for score in scores.values()) < 10


def test_what_is_left_out_is_reported(etape):
    assert re.search(
        r"train: kept [\d.]+ h; not transcribed [\d.]+ h; overlapped speech [\d.]+ h; no speech", etape.output
    )
    assert "160 sentences; 24 more were kept out as evaluation text" in etape.output
    text = table(etape.home / "data/train/text")
    assert [text[key].removesuffix(" [i]") for key in table(etape.experiment("*_cleanup") / "dropped")] == [WRONG]


def test_weights_are_chosen_on_dev_alone(etape):
    best = run("bash", "-c", f"grep WER decode_dev/wer_* | {ROOT}/utils/best_wer.sh", cwd=etape.folder)
    (on_test,) = etape.folder.glob("decode_test/wer_*")
    assert len(list(etape.folder.glob("decode_dev/wer_*"))) == 6
    assert best.startswith((etape.folder / "decode_dev" / on_test.name).read_text().splitlines()[0])


def test_the_ctm_scores_the_same_against_the_stm(etape):
    files = etape.home / "data/test/ref.stm", etape.folder / "decode_test/hyp.ctm"
    score = etape.result(etape.folder.name)["scores"]["test"]
    assert json.loads(run("lebench", "score", "wer", *files, "--json")).items() <= score.items()
    assert json.loads(run("lebench", "score", "wer", *files, "--json", "--normalise", "none")) == score["raw"]


def test_an_exported_model_predicts(etape, tmp_path):
    moved = tmp_path / "exported"
    assert "--with-lm true" in run("lebench", "export", etape.folder, moved, fails=True)
    run("lebench", "export", etape.folder, moved, "--with-lm", "true")
    assert_anonymous(moved, etape)
    key, segment = table(etape.home / "data/test/segments").popitem()
    show, start, end = segment.split()
    span = {"start": round(16000 * float(start)), "stop": round(16000 * float(end))}
    soundfile.write(tmp_path / "clip.wav", *soundfile.read(table(etape.home / "data/test/wav.scp")[show], **span))
    ctm = [
        line.split() for line in run("lebench", "predict", moved, tmp_path / "clip.wav", "--format", "ctm").splitlines()
    ]
    heard, starts = [fields[4] for fields in ctm], [float(fields[2]) for fields in ctm]
    assert 0 <= starts[0] < starts[-1] < float(end) - float(start)
    decoded = table(etape.folder / "decode_test/text")[key].split()
    # Alone, the clip has no earlier utterance to start its i-vector from.
    assert align(decoded, heard).errors <= len(decoded) // 2


def test_training_resumes_by_iteration(etape, copy):
    killed = copy
    killed.command += ["--stage", "4", "--stop-stage", "4", "--tag", "killed"]
    kill_when(killed, "exp/killed/2.mdl")
    first = (copy.home / "exp/killed/log/train.1.1.log").stat().st_mtime_ns
    killed()
    assert (copy.home / "exp/killed/log/train.1.1.log").stat().st_mtime_ns == first
    resumed, whole = (
        (folder / "train.log").read_text().split()[-6:] for folder in (copy.home / "exp/killed", etape.folder)
    )
    assert resumed[:-1] == whole[:-1]  # the last iteration and its rate
    assert float(resumed[-1]) == pytest.approx(float(whole[-1]), abs=0.01)
    killed("--max-epoch", 6)
    assert (copy.home / "exp/killed/log/train.1.1.log").stat().st_mtime_ns == first
    assert "already been trained for more epochs" in killed(fails=True)
    assert "epochs were added after training had ended" in killed("--max-epoch", 6, "--stop-stage", 6)


def test_an_encoder_and_another_lm_reuse_the_alignments(copy, large_encoder):
    supervision = {path: path.stat().st_mtime_ns for path in copy.home.glob("exp/kaldi_*/*")}
    shutil.copyfile(copy.home / "data/lang_lm_train/lm.arpa", copy.home / "own.arpa")
    copy("--ssl", large_encoder, "--layer", 1, "--lm-text", "", "--lm-arpa", copy.home / "own.arpa", "--lm-name", "own")
    scores = copy.result("asr_hybrid_large*")["scores"]
    assert scores["test_own"]["errors"] == scores["test"]["errors"]
    assert scores["test"]["value"] < 50  # even a random encoder keeps enough of the sound
    assert supervision == {path: path.stat().st_mtime_ns for path in supervision}


def test_the_end_to_end_system_has_the_same_references(etape, copy):
    copy("--system", "e2e", "--lm-text", "", "--train-config", "", "--max-epoch", 1)
    hybrid, e2e = (copy.result(name)["scores"]["test"] for name in (etape.folder.name, "asr_fbank_*"))
    assert all(hybrid[key] == e2e[key] for key in ("references", "ref_tokens", "normaliser", "aligner"))


def test_the_paper_network_has_the_published_shape_and_takes_a_step(etape, tmp_path):
    paper, supervision = (
        config.load([ROOT / "egs/template/conf/asr_paper_hybrid.yaml"]),
        etape.experiment("*_supervision"),
    )
    work = JobDirectory(tmp_path, Launcher(jobs=2))
    work.link(supervision=supervision)
    (tmp_path / "feats.1.json").write_text(json.dumps(json.loads((supervision / "hires.1.json").read_text())[:24]))
    trainer = ChainTrainer(work, work, paper.network, replace(paper.training, epochs=1, minibatch=4), 1, 10, seed=0)
    trainer.train(feature_size=40)

    info = work.run("info", "nnet3-am-copy --raw=true final.mdl - | nnet3-info -")
    assert "left-context: 28\nright-context: 28" in info
    assert re.search(r"name=tdnn1\.affine .*input-dim=130, output-dim=1024", info)  # 220 with the paper's i-vectors
    layers = re.findall(r"name=tdnnf\d+\.linear type=Tdnn.*input-dim=1024, output-dim=128,.*time-offsets=(\S+),", info)
    assert layers == ["-1,0"] * 3 + ["0"] + ["-3,0"] * 8
    assert re.search(r"name=prefinal-l type=Linear.*output-dim=256", info)
    assert re.search(r"name=output-xent\.affine .*learning-rate-factor=5", info)
    assert float(re.search(r"component name=output\.affine .*?linear-params-rms=([^,]+)", info)[1]) > 0  # it began at 0


def test_a_show_cannot_be_in_two_sets(etape, tmp_path):
    for name, split in (("train", "train"), ("dev", "dev"), ("test", "train")):
        (tmp_path / f"{name}.lst").write_text(sorted(etape.home.glob(f"corpus/{split}/*.wav"))[0].name)
    recipe = Recipe("etape", tmp_path, "--corpus", etape.home / "corpus", "--lists", tmp_path)
    assert "is in both train and test" in recipe(fails=True)
    assert "need --system e2e" in recipe("--ssl", "fr-3k-large", "--finetune", "true", fails=True)


def test_a_users_own_lang_directory_is_never_lost(etape, tmp_path):
    recipe = Recipe("etape", tmp_path, "--corpus", etape.home / "corpus", "--preset", "small", "--stop-stage", 2)
    lexicon = write_files(tmp_path / "data/lang", lexicon="oui w i\n") / "lexicon"
    assert "not a whole ARPA model" in recipe("--lexicon", lexicon, "--lm-arpa", etape.home / "quick.yaml", fails=True)
    assert lexicon.read_text() == "oui w i\n"


@pytest.mark.slow
def test_the_same_seed_gives_the_same_network(etape, copy):
    copy("--stage", 4, "--stop-stage", 4, "--tag", "again")
    assert filecmp.cmp(copy.experiment("again") / "final.mdl", etape.folder / "final.mdl", shallow=False)


@pytest.mark.slow
def test_the_system_learns_on_a_real_encoder(etape, tmp_path):
    """It is table 1's headline."""
    options = [
        "--corpus",
        etape.home / "corpus",
        "--preset",
        "small",
        "--train-config",
        ROOT / "egs/demo/conf/etape.yaml",
    ]
    recipe = Recipe("etape", tmp_path, *options)
    recipe("--ssl", BASE_MODEL, "--layer", 3)
    assert recipe.result("asr_*")["scores"]["test"]["value"] < 10
