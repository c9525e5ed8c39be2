"""The GPU's code paths, without a GPU. `pretend_gpu` says what that can show."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from pretend_gpu import trials
from support import ROOT

from lebench.errors import UserError
from lebench.selftest.encoders import NARROW
from lebench.systems.seq2seq import config

PUBLISHED = {  # by their settings, since a recipe's file may only name the template's
    config.load([path]).digest: (path.stem, path.parents[1].name)
    for system in ("baseline", "frozen", "finetune")
    for path in sorted(ROOT.glob(f"egs/*/conf/*_paper_{system}.yaml"))
}
SYSTEMS = [*PUBLISHED.values(), ("adapt_paper_ssl", "template"), ("adapt_paper_asr", "template")]


def quick_if_fine_tuned(name, recipe):
    """Each system takes up to a minute on a CPU that has no half precision of its own."""
    is_quick = (name, recipe) == ("asr_paper_finetune", "template")
    return pytest.param(name, recipe, marks=[] if is_quick else pytest.mark.slow)


@pytest.fixture(scope="module")
def process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), trials.start) as pool:
        yield pool


@pytest.fixture
def on_gpu(process, tmp_path):
    return lambda trial, *arguments: process.submit(trial, tmp_path, *arguments).result()


@pytest.mark.parametrize(("name", "recipe"), [quick_if_fine_tuned(*each) for each in SYSTEMS])
def test_every_paper_config_trains_and_searches_as_on_the_cpu(on_gpu, name, recipe):
    precision, outcomes = on_gpu(trials.train_and_search, "A100", name, recipe)
    assert precision == "bf16"
    assert {outcome.verdict for outcome in outcomes} == {"ok"}, outcomes


@pytest.mark.slow
@pytest.mark.parametrize("name", ["asr_paper_finetune", "asr_paper_frozen", "st_paper_frozen", "adapt_paper_ssl"])
def test_a_v100_trains_in_fp16(on_gpu, tmp_path, name):
    precision, outcomes = on_gpu(trials.train_and_search, "V100", name, "template")
    assert precision == "fp16"
    assert "max_cache_fd: 0" in (tmp_path / "device/config.yaml").read_text()  # else loaders mix their reads
    assert {outcome.verdict for outcome in outcomes} == {"ok"}, outcomes


def test_the_hubs_kernels_would_be_noticed(on_gpu):
    """A model that is loaded with transformers' defaults fails here as it does in a job on a real GPU."""
    with pytest.raises(ValueError, match="kernels-community"):
        on_gpu(trials.train_as_transformers_loads)


def test_what_a_card_cannot_do_is_refused(on_gpu):
    with pytest.raises(UserError, match="V100 has no bf16"):
        on_gpu(trials.choose_device, "V100", "bf16")
    with pytest.raises(UserError, match="--torch cu126"):
        on_gpu(trials.choose_device, "P100", "auto")


@pytest.mark.parametrize("family", NARROW)
@pytest.mark.parametrize("card", ["A100", "V100"])
def test_extraction_gives_transformers_features_in_half_precision(on_gpu, card, family):
    outcome = on_gpu(trials.extract, card, family)
    assert (outcome.verdict, "fp16" in outcome.found) == ("ok", True), outcome


@pytest.mark.parametrize("family", ["CTC", "Whisper"])
def test_recognizer_gives_the_cpus_logits_in_fp16(on_gpu, family):
    outcome = on_gpu(trials.check_recognizer, family)
    assert (outcome.verdict, "fp16" in outcome.found) == ("ok", True), outcome


def test_recognizer_falls_back_to_fp32(on_gpu):
    overflow_at_load, overflow_in_a_batch = on_gpu(trials.transcribe_with_overflows)
    assert overflow_at_load == {"uses_fp16": False, "matches_cpu": True}
    assert overflow_in_a_batch == {"uses_fp16": True, "matches_cpu": True}


@pytest.mark.parametrize("family", ["HuBERT", "data2vec", "WavLM", "w2v-BERT", "Whisper"])
def test_clips_share_their_matrix_products(on_gpu, family):
    assert on_gpu(trials.products_in_extraction, family, 3) == on_gpu(trials.products_in_extraction, family, 1) > 0


@pytest.mark.parametrize(("card", "kernel"), [("A100", "_flash_attention_forward"), ("V100", "efficient_attention")])
def test_a_step_waits_no_more_for_more_utterances(on_gpu, card, kernel):
    (_, few), (calls, many) = (on_gpu(trials.counts_of_a_step, card, count) for count in (2, 12))
    assert few == many
    assert many.total() == 8  # 4 in CTC, 2 in ESPnet's model, and 2 to read the gradient's norm and the loss
    assert [count for name, count in calls.items() if name.endswith(kernel)] == [2]  # one for each block


@pytest.mark.parametrize("name", ["asr_paper_finetune", "adapt_paper_asr"])
def test_a_batch_that_is_too_large_is_recomputed_with_the_same_gradient(on_gpu, name):
    assert on_gpu(trials.fit, name, 2.0) == (1, 0)
    kept, error = on_gpu(trials.fit, name, 0.9)
    assert kept < 1
    assert error < 0.01  # the convolutions' gradient is summed over other blocks, in bf16


def test_a_batch_that_cannot_fit_is_refused_before_training(on_gpu):
    with pytest.raises(UserError, match="the longest batch, of 4 utterances, does not fit"):
        on_gpu(trials.fit, "asr_paper_finetune", 0.1)
