"""Each published system learns the language of tones, with its own optimiser and search.

Only the widths and the schedule are cut down. The encoder is a narrow one that has learnt to give filterbanks.
"""

import itertools
import random

import jiwer
import pytest
import sacrebleu
import torch
import transformers
from support import Recipe, write_files

from lebench.corpora.synthetic.commonvoice import synthesise
from lebench.data.audio import from_int16
from lebench.data.sources import SAMPLE_RATE
from lebench.frontend.spectral import SpectralFeatures
from lebench.selftest import encoders, tones
from lebench.selftest.systems import System
from lebench.systems.seq2seq import files
from lebench.systems.seq2seq.recogniser import Recogniser

pytestmark = pytest.mark.slow

SLU_STEPS = [step | {"max_epoch": 5} for step in System.published("slu_paper_common").config.espnet["first_steps"]]
SLU = {"first_steps": SLU_STEPS, "max_epoch": 20, "scheduler_conf": {"warmup_steps": 50}}
ST = {"max_epoch": 40, "batch_bins": 1500, "accum_grad": 1, "scheduler_conf": {"warmup_steps": 200}}
# The published masks would hide the whole of a sentence that lasts a second, and of a tone that fills two bins.
NARROW_MASKS = {"specaug_conf": {"freq_mask_width_range": [0, 6], "time_mask_width_range": [0, 6]}}
SCHEDULES = {
    ("template", "asr_paper_baseline"): {"max_epoch": 20},
    ("template", "asr_paper_frozen"): {"max_epoch": 20},
    ("template", "asr_paper_finetune"): {"max_epoch": 20},
    ("commonvoice", "asr_paper_baseline"): NARROW_MASKS,
    ("commonvoice", "asr_paper_frozen"): {},
    **{("template", f"slu_paper_{system}"): SLU for system in ("baseline", "frozen", "finetune")},
    **{("template", f"st_paper_{system}"): ST for system in ("baseline", "frozen", "finetune")},
}
# Adadelta moves each weight by a set amount, so much narrower layers would need many more updates.
WIDTH = 192


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A stand-in for pre-training, which sees no transcript."""
    folder = encoders.save_random(tmp_path_factory.mktemp("narrow"), *encoders.NARROW["wav2vec 2.0 large"])
    model, filterbanks = (
        transformers.Wav2Vec2ForPreTraining.from_pretrained(folder),
        SpectralFeatures("fbank", {"num_mel_bins": 40}),
    )
    head = torch.nn.Linear(model.config.hidden_size, 40)
    optimiser = torch.optim.Adam([*model.wav2vec2.parameters(), *head.parameters()], 2e-3)
    for seed, sentence in enumerate(tones.sentences(600, seed=5)):
        clip = from_int16(tones.speak(sentence, seed))
        target = torch.from_numpy(filterbanks([clip])[0][::2])
        found = head(model.wav2vec2(torch.from_numpy(clip / clip.std())[None]).last_hidden_state[0])
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(found, (target - target.mean()) / target.std()).backward()
        optimiser.step()
    model.save_pretrained(folder)
    return folder


def trained(system, folder, encoder):
    """Returns the test sentences, none of which was trained on."""
    words = sorted(set(" ".join(tones.sentences(20, seed=0)).split()))
    counts = (2, 3) if system.task in ("asr", "slu") else (4,)  # BLEU needs four words, and adaptation a second
    said = [" ".join(each) for count in counts for each in itertools.permutations(words, count)]
    random.Random(0).shuffle(said)
    sets = system.write_sets(folder, encoder, train=(2 * said[52:])[:400], valid=said[40:52])
    system.train(folder / "model", encoder, sets, 0, "auto")
    return said[:40]


@pytest.mark.parametrize(("recipe", "name"), SCHEDULES)
def test_a_published_system_learns(tmp_path, encoder, recipe, name):
    system = (
        System.published(name, recipe)
        .narrow(WIDTH if name.startswith("asr") else 64)
        .changed(**SCHEDULES[recipe, name])
    )
    sentences = trained(system, tmp_path, encoder)
    recogniser = Recogniser(tmp_path / "model", system.frontend(encoder), False, system.config.search)
    clips = [tones.speak(sentence, 10_000 + number) for number, sentence in enumerate(sentences)]
    found = recogniser.transcribe([(recogniser.input_for(clip), len(clip) / SAMPLE_RATE) for clip in clips])
    expected = [tones.target(sentence, system.task) for sentence in sentences]
    errors, bleu = 100 * jiwer.wer(expected, found), sacrebleu.corpus_bleu(found, [expected]).score
    print(f"{recipe} {name}: {errors:.1f}% errors, {bleu:.1f} BLEU")
    assert bleu > 50 if system.task == "st" else errors < 20


ADAPTATION = {"batch_bins": 1000, "accum_grad": 1, "num_iters_per_epoch": None, "max_epoch": 20}


def by_epoch(folder, figure):
    epochs = torch.load(folder / "model" / files.CHECKPOINT)["reporter"]["stats"].values()
    return [epoch["valid"][figure] for epoch in epochs]


def test_adaptation_by_ctc_learns(tmp_path, encoder):
    schedule = {"optim_conf": {"lr": 1e-3}, "scheduler_conf": {"max_steps": 1200}}
    schedule |= {"optim2_conf": schedule["optim_conf"], "scheduler2_conf": schedule["scheduler_conf"]}
    system = System.published("adapt_paper_asr").changed(
        **ADAPTATION, **schedule, frontend_conf={"frozen_batches": 150}
    )
    trained(system, tmp_path, encoder)
    errors = 100 * by_epoch(tmp_path, "word_errors")[-1] / 4
    print(f"adapt_paper_asr: {errors:.1f}% errors")
    assert errors < 20


def test_more_pretraining_learns(tmp_path, encoder):
    """It has no transcripts to get wrong. A guess among the target and its 100 distractors would lose 4.6."""
    schedule = {"warmup_steps_list": [0, 1200], "warmup_lr_list": [1e-3, 0.0]}
    trained(System.published("adapt_paper_ssl").changed(**ADAPTATION, scheduler_conf=schedule), tmp_path, encoder)
    losses = by_epoch(tmp_path, "contrastive_loss")
    print(f"adapt_paper_ssl: a contrastive loss of {losses[0]:.2f}, then {losses[-1]:.2f}")
    assert losses[-1] < min(0.8 * losses[0], 3.5)


NARROW_HYBRID = """
gmm: {mono: 400, tri1: [200, 1000], tri2: [200, 1000], tri3: [200, 1000], mono_iterations: 15, iterations: 10}
ivectors: {size: 10, gaussians: 16, iterations: 3}
leaves: 200
network: {width: 128, bottleneck: 32, head_width: 64}
training: {epochs: 2, initial_rate: 2e-3, final_rate: 2e-4, minibatch: 32, frames_per_iteration: 50000}
"""


def test_the_published_hybrid_system_learns_synthetic_french(tmp_path):
    synthesise(tmp_path / "corpus", {"train": 400, "dev": 20, "test": 40})
    write_files(tmp_path, **{"narrow.yaml": NARROW_HYBRID})
    recipe = Recipe("commonvoice", tmp_path, "--corpus", tmp_path / "corpus", "--system", "hybrid")
    recipe("--train-config", tmp_path / "narrow.yaml")
    errors = recipe.result("asr_*")["scores"]["test"]["value"]
    print(f"asr_paper_hybrid: {errors:.1f}% errors")
    assert errors < 20
