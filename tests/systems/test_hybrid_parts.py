import json

import kaldiio
import numpy as np
import pytest
from support import ROOT, noise, relative_error, run

from lebench.errors import UserError
from lebench.frontend.spectral import SpectralFeatures
from lebench.jobs.launch import Launcher
from lebench.systems.hybrid import config
from lebench.systems.hybrid.features import HIRES
from lebench.systems.hybrid.feed import at_ten_milliseconds
from lebench.systems.hybrid.kaldi import JobDirectory
from lebench.systems.hybrid.lang import compose_with_grammar, make_grammar, make_lang
from lebench.systems.hybrid.pronunciations import START, Probabilities, estimate, junctions_in
from lebench.systems.hybrid.shards import Item, divide, frames_in, join_short
from lebench.systems.hybrid.unknown import UNKNOWN, chance_of_unknown
from lebench.text import ngram

PAPER = ROOT / "egs/template/conf/asr_paper_hybrid.yaml"


@pytest.mark.parametrize("samples", [400, 719, 720, 16000, 16160])
def test_encoder_frames_are_doubled_to_the_count_of_the_mfcc(samples):
    frames = len(SpectralFeatures("mfcc", {})([noise(samples / 16000)])[0])
    assert frames_in(samples / 16000) == frames
    doubled = at_ten_milliseconds(np.arange((samples - 400) // 320 + 1), frames)
    assert doubled.tolist() == [index // 2 for index in range(frames)]


@pytest.mark.parametrize("period", [0.005, 0.024, 0.025, 0.08])
def test_encoder_frames_of_any_period_keep_their_times(period):
    frame_times = at_ten_milliseconds(np.arange(0, 10, period), 1000)
    assert np.abs(frame_times - np.arange(1000) / 100).max() <= period


@pytest.mark.parametrize(
    ("usage", "option"), [("--cuda-use-tf32-compute : Enable", " --cuda-use-tf32-compute=true"), ("", "")]
)
def test_gpu_training_uses_tf32_only_if_the_binary_has_the_option(tmp_path, usage, option):
    program = tmp_path / "trainer"
    program.write_text(f'#!/bin/sh\nif [ "$1" = --help ]; then echo "{usage}" >&2; exit 1; fi\necho "$@"\n')
    program.chmod(0o755)
    directory = JobDirectory(tmp_path, Launcher(gpus=1))
    assert directory.run("train", directory.format_training_command(str(program))) == f"--use-gpu=wait{option}\n"


def test_a_change_of_volume_equals_scaling_the_waveform(tmp_path):
    quiet, loud = SpectralFeatures("mfcc", HIRES.options | {"dither": 0})([noise(1), 1.7 * noise(1)])
    kaldiio.save_mat(str(tmp_path / "quiet"), quiet)
    (tmp_path / "feed").write_text(
        json.dumps([{"key": "a", "speaker": "s", "parts": [[f"{tmp_path}/quiet", 98]], "gain": 1.7}])
    )
    run("bash", "-c", "python -m lebench.systems.hybrid.feed feed > ark", cwd=tmp_path)
    assert relative_error(dict(kaldiio.load_ark(str(tmp_path / "ark")))["a"], loud) < 1e-5


@pytest.mark.parametrize("has_a_constant_column", [False, True])
def test_the_input_transform_is_kaldis(tmp_path, has_a_constant_column):
    """Each row's sign is arbitrary, and so is the choice among rows of equal weight: the product M'M has neither."""
    generator = np.random.default_rng(0)
    classes = generator.integers(0, 9, 2000) * 2  # the odd classes are never seen
    features = 3 + 0.5 * generator.normal(size=(18, 12))[classes] + generator.normal(size=(2000, 12))
    features = (features * np.geomspace(0.02, 2, 12)).astype(np.float32)
    if has_a_constant_column:
        features[:, 5] = 0
    (tmp_path / "config").write_text("input-node name=input dim=12\noutput-node name=output input=input\n")
    for half in (0, 1):
        kaldiio.save_ark(str(tmp_path / f"features.{half}"), {"a": features[half::2].copy()})
        (tmp_path / f"classes.{half}").write_text("a " + " ".join(f"[ {each} 1 ]" for each in classes[half::2]) + "\n")
    JobDirectory(tmp_path, Launcher()).run(
        "transforms",
        """
        nnet3-init config raw
        for half in 0 1; do
          nnet3-get-egs --num-pdfs=18 --num-frames=10 ark:features.$half ark:classes.$half ark:- |
            nnet3-acc-lda-stats raw ark:- acc.$half
        done
        input_transform ours acc.0 acc.1
        sum-lda-accs acc acc.0 acc.1
        nnet-get-feature-transform kaldis acc
        """,
    )
    ours, kaldis = (kaldiio.load_mat(str(tmp_path / name)) for name in ("ours", "kaldis"))
    assert relative_error(ours.T @ ours, kaldis.T @ kaldis) < 1e-4
    assert np.linalg.norm(ours[:, :-1], 2) == pytest.approx(5)  # the ceiling was reached


def test_joining_and_dividing_lose_nothing_and_mix_no_speakers():
    generator = np.random.default_rng(0)
    items = [Item(f"{n:03d}", f"s{n % 7}", ((f"{n:03d}", generator.uniform(0.2, 3)),), f"{n:03d}") for n in range(200)]
    shards = divide(join_short(items, 1.55), for_training=True)
    joined = [item for shard in shards for item in shard]
    assert min(item.seconds for item in joined) >= 1.55
    assert sorted(word for item in joined for word in item.text.split()) == [item.key for item in items]
    assert all(f"s{int(key) % 7}" == item.speaker for item in joined for key, _ in item.parts)
    assert sum(len({item.speaker for item in shard}) for shard in shards) == 7


@pytest.mark.parametrize("how", ["run", "jobs"])
def test_a_failed_binary_shows_its_own_error_and_log(tmp_path, how):
    with pytest.raises(UserError, match=r"ERROR \(gmm-info.*absent\.mdl.*log/broken.*\.log"):
        getattr(JobDirectory(tmp_path, Launcher()), how)("broken", "gmm-info absent.mdl | cat")


def test_the_published_schedules():
    training = config.load([PAPER]).training
    assert [training.dropout_at(done) for done in (0, 0.2, 0.35, 0.5, 1)] == pytest.approx([0, 0, 0.25, 0.5, 0])
    assert [training.rate_at(done) for done in (0, 1)] == pytest.approx([2 * 2.5e-4, 2 * 2.5e-5])


@pytest.mark.parametrize("text", ["leaves: $(touch made)", "gmm: {tri1: [5]}", "network: {depth: 3}"])
def test_a_config_holds_only_known_numbers(tmp_path, text):
    (tmp_path / "variant.yaml").write_text(text)
    with pytest.raises(UserError, match=r"variant\.yaml"):
        config.load([PAPER, tmp_path / "variant.yaml"])


def test_only_gpu_jobs_take_the_cuda_build(tmp_path, monkeypatch):
    (tmp_path / "cuda bin").mkdir()
    (tmp_path / "cuda bin/nnet3-chain-train").touch(0o755)
    monkeypatch.setenv("KALDI_CUDA_BIN", str(tmp_path / "cuda bin"))
    for gpu in (False, True):
        JobDirectory(tmp_path, Launcher(gpus=int(gpu))).jobs("which", "command -v nnet3-chain-train > found")
        assert ("cuda bin" in (tmp_path / "found").read_text()) == gpu


def test_probabilities_of_pronunciations_and_pauses(tmp_path):
    """The values are worked out by hand from the formulas of Chen et al."""
    lexicon = {"le": [("l", "ə"), ("l",)], "a": [("a",)], "rare": [("ʁ", "a", "ʁ")]}
    heard = ["SIL l_B ə_E a_S SIL", "SIL l_B ə_E SIL a_S", "l_S a_S SIL"]
    found = estimate(lexicon, (each for phones in heard for each in junctions_in(["le", "a"], phones.split())))
    pause = (5 + 1) / (9 + 2)
    after_long, after_short = (1 + 2 * pause) / (2 + 2), (0 + 2 * pause) / (1 + 2)
    expected_before_a = 2 * after_long + after_short
    assert found.of(("le", ("l",)))[:2] == pytest.approx(((1 + 1) / (2 + 1), after_short))
    assert found.of(("a", ("a",))) == pytest.approx(
        (1, (2 + 2 * pause) / (3 + 2), (1 + 2) / (expected_before_a + 2), (2 + 2) / (3 - expected_before_a + 2))
    )
    assert found.of(("rare", ("ʁ", "a", "ʁ"))) == found.of(("autre", ("o",))) == pytest.approx((1, pause, 1, 1))
    found.write(JobDirectory(tmp_path, Launcher()))
    read = Probabilities.read(tmp_path)
    assert (read.of(("a", ("a",))), read.of(START)[1]) == (found.of(("a", ("a",))), found.of(START)[1])


def test_a_word_that_the_lexicon_lacks_has_a_path_of_its_own(tmp_path):
    lexicon = {"".join(phones): [phones] for phones in map(tuple, ("bal", "bak", "sal", "sak", "lak", "las", "bas"))}
    sentences = ["bal bak", "bal sal", "sak lak las bas"]
    assert chance_of_unknown(sentences) == pytest.approx(6 / (6 + 1))
    assert chance_of_unknown(2 * sentences) == 0
    ngram.estimate(sentences, tmp_path / "lm")
    work = JobDirectory(tmp_path, Launcher())
    ngram.add_word(tmp_path / "lm", UNKNOWN, 0.3, work.folder / "arpa")
    make_lang(work, "abkls", lexicon, "phones")
    make_grammar(work, gzipped=False)
    compose_with_grammar(work, "G.fst")
    work.write("heard", "0 1 l_B\n1 2 a_I\n2 3 l_E\n3 4 b_B\n4 5 a_I\n5 6 l_E\n6\n")
    words = work.run(
        "decode",
        """fstrmsymbols phones/disambig.int LG.fst | fstarcsort > graph
        fstcompile --acceptor --isymbols=phones.txt heard | fstcompose - graph | fstshortestpath | fsttopsort |
          fstprint --osymbols=words.txt | cut -s -f4""",
    )
    assert [word for word in words.split() if word != "<eps>"] == ["<unk>", "bal"]
